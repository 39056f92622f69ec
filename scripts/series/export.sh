#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: TREE=DIR export.sh [OUTPUT]
# Writes the commits of a tree made by tree.sh to patches/ and, unless it is a
# backport, the readable copies: selftests/rdma/, Documentation/infiniband/,
# scripts/gid_owners.py and MAINTAINERS-snippet. OUTPUT stands in for this checkout.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/series/lib/backports.sh
. "$SCRIPTS/series/lib/backports.sh"
[[ ${TREE:-} ]] || die "say which tree: make export TREE=dir"
tree=$(user_path "$TREE")
output=${1:-$TOP}
[[ -e $tree/.git ]] || die "TREE: '$tree' is not a git tree"
version=$(tree_version "$tree") || die "TREE: '$tree' is not a kernel source tree"
[[ ${KERNEL:=${version%.*}} == "${version%.*}" ]] ||
	die "KERNEL=$KERNEL, but TREE is Linux $version"
make_scratch
new=$SCRATCH/new

# A repository of our own on the tree's objects, so that neither the tree's
# configuration nor its attributes shape the patches.
plain_git init -q --bare "$SCRATCH/git"
git -C "$tree" rev-parse --path-format=absolute --git-path objects \
	>"$SCRATCH/git/objects/info/alternates"
printf '%s\n' '*.[ch] diff=cpp' >"$SCRATCH/git/info/attributes"
in_tree() { plain_git -C "$SCRATCH/git" "$@"; }

take_refs()
{
	local ref id previous=

	for ref; do
		id=$(git -C "$tree" rev-parse -q --verify "$ref^{commit}") ||
			die "$tree has no branch $ref, so nothing was written" \
				"if the tree is older than that folder, make a new one with make tree" \
				"and cherry-pick your changes to it"
		in_tree update-ref "refs/heads/$ref" "$id"
		[[ -z $previous ]] || in_tree merge-base --is-ancestor "$previous" "$ref" ||
			die "$ref is not on top of $previous; rebase it"
		previous=$ref
	done
}

# copy_files FILTER FROM TO: those below FROM that the series adds or modifies.
copy_files()
{
	local paths

	mkdir -p "$new/$3"
	mapfile -t paths < <(in_tree diff --name-only --no-renames --relative="$2" \
		--diff-filter="$1" base "$tip")
	((${#paths[@]})) || return 0
	in_tree -c tar.umask=022 archive "$tip:$2" "${paths[@]}" |
		tar -xm -C "$new/$3" --no-same-owner
}

# The other lines are written too, as they may link to the files of this one.
export_backport()
{
	local line made_from folders

	require_fresh_backports
	if made_from=$(git -C "$tree" config "$NAME.mainline"); then
		[[ $made_from == "$(digest <"$CARRIED")" ]] ||
			die "mainline has changed since $tree was made, and this would undo that" \
				"make a new tree and cherry-pick your changes to it"
	fi
	mapfile -t folders < <(postings)
	take_refs base "${folders[@]}"
	format_backport "$SCRATCH/git" '' "$new/patches/backports/$KERNEL"
	for line in $(backport_lines); do
		series+=("patches/backports/$line")
		[[ $line == "$KERNEL" ]] || cp -rL "$BACKPORTS/$line" "$new/patches/backports"
	done
	link_backports "$new/patches/backports"
}

# A branch with no folder yet is a new posting.
export_mainline()
{
	local branches branch

	mapfile -t branches < <({
		postings
		git -C "$tree" for-each-ref --format='%(refname:lstrip=2)' 'refs/heads/[0-9]-*'
	} | sort -u)
	take_refs base "${branches[@]}"
	series=("${branches[@]/#/patches/}") tip=base
	copies=(selftests/rdma Documentation/infiniband scripts/gid_owners.py MAINTAINERS-snippet)
	for branch in "${branches[@]}"; do
		mkdir -p "$new/patches/$branch"
		in_tree format-patch -q --zero-commit --no-signature --abbrev=12 --numbered \
			-o "$new/patches/$branch" "$tip..$branch"
		tip=$branch
	done
	copy_files AM "$SELFTESTS" selftests/rdma
	copy_files A Documentation/infiniband Documentation/infiniband
	copy_files A tools/rdma scripts
	in_tree diff base "$tip" -- MAINTAINERS |
		sed -n '/^@@/,$s/^+//p' >"$new/MAINTAINERS-snippet"
	[[ $output != "$TOP" ]] || mainline_versions >/dev/null
}

series=() copies=()
if [[ $(kernel_field "$KERNEL" 3) == backports/* ]]; then
	export_backport
elif git -C "$tree" config "$NAME.mainline" >/dev/null; then
	die "$tree holds a backport, but scripts/vm/kernels.tsv lists none for Linux $KERNEL"
else
	export_mainline
fi

# Only now, with everything in hand, is the old export replaced.
for dir in "${series[@]}"; do
	rm -f "$output/$dir"/*.patch
done
for path in "${copies[@]}"; do
	rm -rf "${output:?}/$path"
done
mkdir -p "$output"
cp -RP "$new/." "$output"
[[ $output != "$TOP" ]] || say "wrote ${series[*]} ${copies[*]}"
