#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: backports.sh
# Checks that each backport was made from the present mainline patches, has each of
# them or a reason, applies, and is as "make export" writes it.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/series/lib/backports.sh
. "$SCRIPTS/series/lib/backports.sh"
(($# == 0)) || usage
need git

found=$(
	mainline_versions | diff -N - "$CARRIED" | sed -n 's/^[<>].*\t\(.*\)/\1 has changed/p' | sort -u || true
	for line in $(backport_lines); do
		unmatched_patches "$BACKPORTS/$line"
	done
)
if [[ $found ]]; then
	printf '%s\n' "FAIL: the backports are not in step:" "$found" \
		"run make refresh, or see Documentation/changing.md"
	exit 1
fi
for line in $(backport_lines); do
	KERNEL=$line "$SCRIPTS/series/drift.sh"
done
echo "the backports are in step"
