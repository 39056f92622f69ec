#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: configure.sh TREE OUTPUT FRAGMENT...
# Writes OUTPUT/.config: tinyconfig plus the fragments, of which the last wins.
# Fails if an option did not take effect, unless absent.tsv expects that.
# A whole .config among them takes tinyconfig's place, and may lose options.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
# shellcheck source=scripts/vm/lib/kconfig.sh
. "$SCRIPTS/vm/lib/kconfig.sh"
(($# >= 3)) || usage
select_kernel
need dos2unix
tree=$(realpath "$1") output=$(realpath -m "$2")
shift 2

generate()
{
	if [[ ! -f $output/$base ]]; then
		kbuild "$tree" O="$output" tinyconfig || return
		mv "$output/.config" "$output/tiny.config"
	fi
	(cd "$output" && "$tree/scripts/kconfig/merge_config.sh" -m \
		"$base" requested.config) &&
		kbuild "$tree" O="$output" olddefconfig
}

# Rows of: option, value.
settings()
{
	sed -nE -e 's/^CONFIG_(\w+)=/\1\t/p' \
		-e 's/^# CONFIG_(\w+) is not set$/\1\tn/p' "$1"
}

expected_absent()
{
	table "$SCRIPTS/vm/absent.tsv" | awk -F'\t' -v line="$(known_line)" -v arch="$ARCH" \
		'$1 "" == line "" && ($2 == "*" || $2 == arch) { print $3 }'
}

# lost_options CONFIG: those of its options that the result does not have.
lost_options()
{
	awk -F'\t' '
		kind == "absent" { absent[$1] }
		kind == "got" { got[$1] = $2 }
		kind == "wanted" && !($1 in absent) {
			value = $1 in got ? got[$1] : "n"
			if (value != $2) print "CONFIG_" $1 ": wanted " $2 ", got " value
		}' kind=absent <(expected_absent) kind=got <(settings "$output/.config") \
		kind=wanted <(settings "$1")
}

mkdir -p "$output"
base=tiny.config
: >"$output/fragments.config"
for fragment; do
	config_lines "$fragment" >"$output/next.config"
	if is_whole_config "$output/next.config"; then
		base=whole.config
		mv "$output/next.config" "$output/$base"
	else
		cat "$output/next.config" >>"$output/fragments.config"
	fi
done
tac "$output/fragments.config" | awk -F'[ =]' '!seen[$1 == "#" ? $2 : $1]++' | tac \
	>"$output/requested.config"
step "configuring Linux $(tree_version "$tree")" "$output/configure.log" generate

mapfile -t lost < <(lost_options "$output/requested.config")
((${#lost[@]} == 0)) || die "requested options did not take effect" "${lost[@]}"
if [[ $base == whole.config ]]; then
	lost_options "$output/$base" >"$output/changed.txt"
	say "note: $(wc -l <"$output/changed.txt") options of the .config differ for this compiler," \
		"kernel or guest: $output/changed.txt"
fi
