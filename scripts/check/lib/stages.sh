# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The stages, and what came of them on this machine.

# Rows of: key, stage, state, seconds, date, commit, last line of output, log of a failure.
# The commit is "-" where variables changed what the stage does.
OUTCOMES=$CACHE/results/stages.tsv

# read_stages SET: sets names, and command and lane by name.
read_stages()
{
	local name sets where line

	declare -gA command=() lane=()
	names=()
	while IFS=$'\t' read -r name sets where line; do
		[[ " $sets " == *" $1 "* || ($1 == test-all && " $sets " == *' test '*) ]] || continue
		names+=("$name")
		command[$name]=$line lane[$name]=$where
	done < <(table "$SCRIPTS/check/stages.tsv")
}

# last_outcome AWK-CONDITION: the newest such row, if there is one.
last_outcome() { [[ ! -f $OUTCOMES ]] || awk -F'\t' "$1" "$OUTCOMES" | tail -n1; }
