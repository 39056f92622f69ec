# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Turns a build tree into another variant, touching only the files that differ.
# The tree shares its files with the cached source, so they are replaced and
# never written to. Every step can be interrupted and run again.

# copy_if_different FROM TO: a FROM that does not exist removes TO.
copy_if_different()
{
	if [[ ! -e $1 ]]; then
		rm -f "$2"
	elif ! cmp -s "$1" "$2"; then
		mkdir -p "$(dirname "$2")"
		cp --remove-destination "$1" "$2"
	fi
}

# changed_files VARIANT: the paths in which it differs from its base.
changed_files()
{
	plain_git -C "$1" -c core.quotePath=off diff --name-only --no-renames base HEAD | sort
}

# remember LIST FILE: adds the lines of FILE to LIST.
remember()
{
	touch "$1"
	sort -u "$1" "$2" >"$1.new"
	mv "$1.new" "$1"
}

# By content and with fresh times: a file that went back to an older version
# must be built again. Files that the variant replaces are left to it.
mirror_own_tree()
{
	local tree=$1 source=$2

	say "copying $source"
	mkdir -p "$tree"
	remember "$tree.files" "$SCRATCH/files"
	comm -23 "$tree.files" "$SCRATCH/files" | comm -23 - "$SCRATCH/changed" |
		(cd "$tree" && xargs -r -d'\n' rm -f --)
	comm -23 "$SCRATCH/files" "$SCRATCH/changed" |
		rsync --links --executability --checksum --files-from=- "$source/" "$tree/"
}

# update_build_tree TREE SOURCE VARIANT
update_build_tree()
{
	local tree=$1 source=$2 variant=$3 path

	changed_files "$variant" >"$SCRATCH/changed"
	if [[ ${LINUX:-} ]]; then
		mirror_own_tree "$tree" "$source"
	elif [[ ! -d $tree ]]; then
		link_or_copy "$source" "$SCRATCH/tree"
		publish "$SCRATCH/tree" "$tree"
	fi

	remember "$tree.patched" "$SCRATCH/changed"
	while read -r path; do
		copy_if_different "$source/$path" "$tree/$path"
	done < <(comm -23 "$tree.patched" "$SCRATCH/changed")
	while read -r path; do
		copy_if_different "$variant/$path" "$tree/$path"
	done <"$SCRATCH/changed"
}

# selftests_tree TREE SOURCE VARIANT: just enough to build the rdma selftests.
selftests_tree()
{
	local path

	(cd "$2" && rsync -aR --ignore-missing-args Makefile scripts/subarch.include \
		tools/{arch,build,include,scripts} "$SELFTESTS" \
		tools/testing/selftests/{Makefile,*.h,*.mk,*.sh,kselftest,net/lib.sh,net/lib} "$1")
	while read -r path; do
		copy_if_different "$3/$path" "$1/$path"
	done < <(changed_files "$3" | grep '^tools/')
}
