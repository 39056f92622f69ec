#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: variables.sh check|help
# check  Refuses a name in GIVEN_VARIABLES that none of GIVEN_TARGETS uses.
# help   Lists the variables of make.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/vm/lib/common.sh"

declare -A used_by=([PATH]='*' [HOME]='*' [TMPDIR]='*')
while IFS=$'\t' read -r name targets meaning; do
	used_by[$name]=$targets
	[[ ${1:-} != help ]] || help+=$(printf '\n  %-15s %s' "$name" "$meaning")
done < <(table "$SCRIPTS/variables.tsv")

is_used()
{
	local target

	for target in "${goals[@]}"; do
		[[ ${used_by[$1]} != '*' && " ${used_by[$1]} " != *" $target "* ]] || return 0
	done
	return 1
}

case ${1:-} in
help) printf '%s\n' "$help" ;;
check)
	read -ra given <<<"${GIVEN_VARIABLES:-}"
	read -ra goals <<<"${GIVEN_TARGETS:-all}"
	for name in "${given[@]}"; do
		[[ ${used_by[$name]:-} ]] || die "there is no variable $name" "make help lists them"
		is_used "$name" ||
			die "make ${goals[*]} would ignore $name" "it is for: ${used_by[$name]}"
	done
	;;
*) usage ;;
esac
