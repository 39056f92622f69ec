# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The backports' tables, and writing their patches.

BACKPORTS=$TOP/patches/backports
# The mainline patches that the backports were made from.
CARRIED=$BACKPORTS/carried.tsv
OMITTED=$BACKPORTS/omitted.tsv
# Their text, for when they have been replaced before they were committed.
KEPT_PATCHES=$CACHE/patches.git

backport_lines() { table "$SCRIPTS/vm/kernels.tsv" | awk -F'\t' '$3 ~ /^backports/ { print $1 }'; }

# omitted LINE: the slugs that it has a reason to leave out.
omitted() { table "$OMITTED" | awk -F'\t' -v line=",$1," '$3 && index("," $2 ",", line) { print $1 }'; }

# Rows of: git's id of a patch's file, and its path. The file is kept under that id.
mainline_versions()
{
	local patches=("$TOP"/patches/[0-9]-*/*.patch)

	plain_git init -q --bare "$KEPT_PATCHES"
	plain_git -C "$KEPT_PATCHES" hash-object -w --no-filters "${patches[@]}" |
		paste - <(printf '%s\n' "${patches[@]#"$TOP"/patches/}")
}

require_fresh_backports()
{
	mainline_versions | cmp -s - "$CARRIED" ||
		die "the backports are behind the mainline patches" "run: make refresh"
}

slugs_in() { find "$@" -name '*.patch' | sed -E 's,.*/,,; s/^(.*-)?[0-9]{4}-//; s/\.patch$//' | sort; }

# unmatched_patches DIR: each mainline patch must be in that line or be omitted.
unmatched_patches()
{
	local line=${1##*/}

	{ slugs_in "$1" && omitted "$line"; } | sort | comm -13 - <(slugs_in "$TOP"/patches/[0-9]-*) |
		sed "s/.*/$line: & is missing, and omitted.tsv gives no reason/"
	omitted "$line" | sort | comm -23 - <(comm -13 <(slugs_in "$1") <(slugs_in "$TOP"/patches/[0-9]-*)) |
		sed "s/.*/$line: omitted.tsv names &, which is backported or is no patch/"
}

# format_backport REPO PREFIX DIR: from the branches PREFIXbase and PREFIXFOLDER.
format_backport()
{
	local folder tip=base patch problems

	mkdir -p "$3"
	for folder in $(postings); do
		plain_git -C "$1" format-patch --zero-commit --no-signature --abbrev=12 --no-numbered \
			-o "$3" "$2$tip..$2$folder" >"$SCRATCH/formatted"
		while read -r patch; do
			mv "$patch" "$3/$folder-${patch##*/}"
		done <"$SCRATCH/formatted"
		tip=$folder
	done
	mapfile -t problems < <(unmatched_patches "$3")
	((${#problems[@]} == 0)) || die "no patch was changed, because" "${problems[@]}"
}

# link_backports DIR: DIR has every line as plain files, and is to become patches/backports.
link_backports()
{
	local lines

	mapfile -t lines < <(backport_lines)
	python3 -B "$SCRIPTS/series/lib/link_backports.py" "$TOP/patches" "$1" "${lines[@]}"
}
