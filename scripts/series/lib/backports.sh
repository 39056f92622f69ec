# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The table of the backports, and their links.

BACKPORTS=$TOP/patches/backports
BACKPORT_TABLE=$BACKPORTS/table.tsv
# The mainline patches as they were before each export, for refresh.sh.
KEPT_PATCHES=$CACHE/patches.git

backport_lines() { table "$SCRIPTS/vm/kernels.tsv" | awk -F'\t' '$3 ~ /^backports/ { print $1 }'; }

# Sets recorded, lacking and reason, each by slug, to the table's columns.
read_backport_table()
{
	local name version lines why

	declare -gA recorded=() lacking=() reason=()
	while IFS=$'\t' read -r name version lines why; do
		recorded[$name]=$version lacking[$name]=$lines reason[$name]=$why
	done < <(table "$BACKPORT_TABLE")
}

# is_omitted SLUG LINE
is_omitted() { [[ ,${lacking[$1]:-}, == *,"$2",* ]]; }

# is_backports_own SLUG: mainline has no such patch, and the table gives its place.
is_backports_own() { [[ ${recorded[$1]:-} == @(before:*|last) ]]; }

# Rows of: slug, and the id that git gives the patch's file.
mainline_versions()
{
	local patches=("$TOP"/patches/[0-9]-*/*.patch)

	paste <(printf '%s\n' "${patches[@]}" | sed -E 's,.*/[0-9]{4}-,,; s/\.patch$//') \
		<(plain_git -C / hash-object --no-filters "${patches[@]}" | cut -c1-12)
}

# The same, as the backports last caught up with them.
recorded_versions() { table "$BACKPORT_TABLE" | cut -f1,2 | grep -P '\t[0-9a-f]{12}$' || true; }

require_fresh_backports()
{
	[[ $(mainline_versions) == "$(recorded_versions)" ]] ||
		die "the backports are behind the mainline patches" "run: make refresh"
}

keep_mainline_patches()
{
	plain_git init -q --bare "$KEPT_PATCHES"
	plain_git -C "$KEPT_PATCHES" hash-object -w --no-filters \
		"$TOP"/patches/[0-9]-*/*.patch >/dev/null
}

# Notes in the table that the backports have caught up.
record_versions()
{
	local name version
	local -A former=()

	read_backport_table
	for name in "${!lacking[@]}"; do
		[[ -z ${lacking[$name]} ]] || former[$(present_slug "$name")]=$name
	done
	{
		grep '^#' "$BACKPORT_TABLE"
		while IFS=$'\t' read -r name version; do
			printf '%s\t%s' "$name" "$version"
			name=${former[$name]:-}
			[[ -z $name ]] || printf '\t%s\t%s' "${lacking[$name]}" "${reason[$name]}"
			echo
		done < <(mainline_versions)
		table "$BACKPORT_TABLE" | awk -F'\t' '$2 ~ /^(before:|last$)/'
	} >"$SCRATCH/table.tsv"
	keep_mainline_patches
	cp "$SCRATCH/table.tsv" "$BACKPORT_TABLE"
}

# unmatched_patches DIR: what a line's patches lack, or have too many.
unmatched_patches()
{
	local line=${1##*/} patch name counterpart

	read_backport_table
	for patch in "$TOP"/patches/[0-9]-*/*.patch; do
		name=${patch##*/????-} name=${name%.patch}
		counterpart=("$1"/[0-9][0-9][0-9][0-9]-"$name".patch)
		if ((${#counterpart[@]})); then
			! is_omitted "$name" "$line" || echo "$line: $name is both backported and omitted"
		elif ! is_omitted "$name" "$line" || [[ -z ${reason[$name]} ]]; then
			echo "$line: $name has no counterpart and no reason in the table"
		fi
	done
	for patch in "$1"/*.patch; do
		name=${patch##*/????-} name=${name%.patch}
		in_folders "$patch" '[0-9]-*' || is_backports_own "$name" ||
			echo "$line: $name has no mainline patch and no place in the table"
	done
}

# compare_backports DIR: same-patch.awk on the regular files of DIR/LINE/.
compare_backports()
{
	local line patch mainline=("$TOP"/patches/[0-9]-*/*.patch) files=()

	for line in $(backport_lines); do
		for patch in "$1/$line"/*.patch; do
			[[ -L $patch ]] || files+=("$patch")
		done
	done
	awk -v mainline="${#mainline[@]}" -f "$SCRIPTS/series/lib/same-patch.awk" \
		"${mainline[@]}" "${files[@]}"
}

# link_same_patches DIR: in a DIR that is to become patches/backports, replaces
# each file that is the same as mainline's, or as a newer line's, by a link.
link_same_patches()
{
	local verdicts verdict patch target

	verdicts=$(compare_backports "$1")
	while IFS=$'\t' read -r verdict patch target; do
		[[ $verdict == same ]] || continue
		case $target in
		"$1"/*) ln -sf "../${target#"$1"/}" "$patch" ;;
		*) ln -sf "../../${target#"$TOP"/patches/}" "$patch" ;;
		esac
	done <<<"$verdicts"
}
