#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: backports.sh check|in-step|record
# in-step  Each mainline patch has a counterpart made from its present version,
#          or a reason in the table, and no file stands where a link would do.
# check    That, and each backport applies and is as "make export" writes it.
# record   Note in the table that every backport has caught up, as "make
#          refresh" does. This is for backports that were changed by hand.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/series/lib/backports.sh
. "$SCRIPTS/series/lib/backports.sh"
unset LINUX PATCH

problems()
{
	local line verdict patch target

	comm -23 <(mainline_versions | sort) <(recorded_versions | sort) |
		sed 's/\t.*/ has changed since it was backported/'
	for line in $(backport_lines); do
		unmatched_patches "$BACKPORTS/$line"
	done
	find "$BACKPORTS" -xtype l -printf '%P links to a patch that has moved\n'
	while IFS=$'\t' read -r verdict patch target; do
		case $verdict in
		same) echo "${patch#"$BACKPORTS"/} is a copy of ${target#"$TOP"/}" ;;
		reworded) echo "${patch#"$BACKPORTS"/} changes the changelog outside its note" ;;
		esac
	done < <(compare_backports "$BACKPORTS")
}

need git:git
case ${1:-} in
record)
	make_scratch
	record_versions
	;;
check | in-step)
	found=$(problems)
	if [[ $found ]]; then
		printf '%s\n' "FAIL: the backports are not in step:" "$found" \
			"run make refresh, or see Documentation/changing.md"
		exit 1
	fi
	if [[ $1 == check ]]; then
		for line in $(backport_lines); do
			KERNEL=$line "$SCRIPTS/series/drift.sh"
		done
	fi
	echo "the backports are in step"
	;;
*) usage ;;
esac
