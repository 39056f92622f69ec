# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Three-way merges of whole trees in the repository REPO, with no checkout.

in_repo() { plain_git -C "$REPO" "$@"; }

# merge_trees BASE OURS THEIRS [STYLE]: prints the merged tree, which holds the
# markers of any conflict, and then git's messages about the conflicts.
merge_trees()
{
	local base ours theirs output

	# merge-tree takes a base of our choice only from git 2.40 on.
	base=$(in_repo commit-tree -m base "$1^{tree}")
	ours=$(in_repo commit-tree -m ours -p "$base" "$2^{tree}")
	theirs=$(in_repo commit-tree -m theirs -p "$base" "$3^{tree}")
	printf 'update refs/tags/%s %s\n' backport "$ours" mainline "$theirs" |
		in_repo update-ref --stdin
	output=$(in_repo -c merge.conflictStyle="${4:-merge}" \
		merge-tree --write-tree backport mainline) || (($? == 1)) ||
		die "git merge-tree failed; it needs git 2.38"
	sed -n '1p; /^CONFLICT/p' <<<"$output"
}

# merged_tree BASE OURS THEIRS: only the tree, conflicts or not.
merged_tree() { merge_trees "$@" | sed -n 1p; }

# marked_files PARENT TREE: the changed files in which a conflict is marked.
marked_files() { in_repo diff --name-only -G'^(<{7}|>{7}) ' "$1" "$2"; }
