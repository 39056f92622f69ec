#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: record.sh
# Writes Documentation/results.md: the last outcome of each stage on this machine.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/check/lib/stages.sh
. "$SCRIPTS/check/lib/stages.sh"
(($# == 0)) || usage
read_stages test-all
machine="$(nproc) × $(sed -n '/^model name/{s/.*: //p;q}' /proc/cpuinfo | grep . || uname -m)"

{
	cat <<-END
		# Results

		\`make record\` wrote this table on $(date +%F), from the last run of each stage on
		$machine. A stage's time includes whatever it had to build.

		| Stage | Result | Seconds | Date | Commit | Last line of its output |
		|---|---|---|---|---|---|
	END
	for name in "${names[@]}"; do
		row=$(last_outcome "\$2 \"\" == \"$name\" && \$6 != \"-\"" | cut -f2-7 | sed 's/|/,/g; s/\t/ | /g')
		echo "| ${row:-"$name | not run | | | |"} |"
	done
} >"$TOP/Documentation/results.md"
say "wrote Documentation/results.md"
