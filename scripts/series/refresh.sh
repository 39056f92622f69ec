#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: refresh.sh
# Carries the changes of the mainline patches to every backport. At a conflict
# it changes no patch, and leaves the files to be resolved in conflicts/.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/series/lib/backports.sh
. "$SCRIPTS/series/lib/backports.sh"
# shellcheck source=scripts/series/lib/merge.sh
. "$SCRIPTS/series/lib/merge.sh"
(($# == 0)) || usage
unset LINUX KERNEL PATCH
need git:git
make_scratch
REPO=$SCRATCH/repo
CONFLICTS=$TOP/conflicts
NOTE_START='^\[ [0-9]+\.[0-9]+(:|,| and )'
# Commits by present slug: of mainline as the table recorded it and as it is now,
# and of a line as it was. forked has the slugs that were no link to mainline.
declare -A old_mainline new_mainline old_backport forked

# The table names each former patch by its blob, which is in the history of this
# checkout or was kept by export.sh.
recover_former_patches()
{
	local name version

	keep_mainline_patches
	{
		echo "$KEPT_PATCHES/objects"
		git -C "$TOP" rev-parse --path-format=absolute --git-path objects 2>/dev/null || true
	} >"$REPO/.git/objects/info/alternates"
	mkdir "$SCRATCH/former"
	while IFS=$'\t' read -r name version; do
		former_patches+=("$SCRATCH/former/0000-$name.patch")
		in_repo cat-file blob "$version" >"${former_patches[-1]}" 2>/dev/null ||
			die "the version of $name that was backported is not in this checkout's history" \
				"put that patch back, and make the change with make tree and make export"
	done < <(recorded_versions)
}

# import_base LINE: commits its unpatched files as the branch base-LINE.
import_base()
{
	local source

	source=$(KERNEL=$1 "$SCRIPTS/vm/fetch.sh")
	in_repo switch -q --orphan "base-$1"
	copy_named "$source" "$REPO" <"$SCRATCH/touched"
	in_repo add -Af
	in_repo commit -qm "Linux $1"
}

# stack ARRAY LINE PATCH...: applies them to its base, and notes their commits.
# shellcheck disable=SC2034
stack()
{
	local -n commits=$1
	local line=$2 commit name

	shift 2
	in_repo switch -q --detach "base-$line"
	am_patches "$REPO" "$@"
	(($(in_repo rev-list --count "base-$line..") == $#)) ||
		die "Linux $line already has one of its patches"
	for commit in $(in_repo rev-list --reverse "base-$line.."); do
		name=${1##*/????-} name=${name%.patch}
		commits[${renamed[$name]:-$name}]=$commit
		shift
	done
}

# Each link stands for what mainline had then, wherever it points now.
stack_old_backport()
{
	local patch name patches=()

	old_backport=() forked=()
	for patch in "$BACKPORTS/$line"/*.patch; do
		name=$(slug "$patch")
		if [[ $(readlink "$patch") == ../../* ]]; then
			patches+=("$SCRATCH/former/0000-$name.patch")
			continue
		fi
		patches+=("$patch")
		name=${renamed[$name]:-$name}
		forked[$name]=yes
		[[ $name == - || ${new_mainline[$name]:-} ]] || is_backports_own "$name" ||
			die "Linux $line has its own version of $name, which mainline no longer has" \
				"say what became of that patch in scripts/vm/slugs.tsv"
	done
	stack old_backport "$line" "${patches[@]}"
}

# merge_patch SLUG: merge_trees' answer for that patch on top of HEAD.
merge_patch()
{
	local old=${old_mainline[$1]:-} new=${new_mainline[$1]:-} ours=${old_backport[$1]:-}
	local before after

	if [[ -z $new ]]; then
		before=$ours^ after=$ours
	elif [[ -z ${forked[$1]:-} || -z $old ]]; then
		before=$new^ after=$new
	else
		# The backport with mainline's changes, before this patch and after it. A
		# conflict that belongs to another patch is in both, and so cancels out.
		before=$(merged_tree "$old^" "$ours^" "$new^")
		after=$(merged_tree "$old" "$ours" "$new")
	fi
	merge_trees "$before" HEAD "$after" diff3
}

# resolve SLUG: replaces tree and note by those that the user has left for this
# very conflict, or lays it out for them and ends the line's refresh.
resolve()
{
	local dir key

	key=$(in_repo rev-parse 'HEAD^{tree}' ${new_mainline[$1]:+"${new_mainline[$1]}^{tree}"} \
		${old_backport[$1]:+"${old_backport[$1]}^{tree}"} | digest)
	dir=$CONFLICTS/$line-${key:0:8}
	if [[ ! -d $dir ]]; then
		mkdir -p "$SCRATCH"/conflict/{linux,before}
		in_repo archive HEAD | tar -xm -C "$SCRATCH/conflict/before" --no-same-owner
		[[ -z ${old_backport[$1]:-} ]] ||
			in_repo show "${old_backport[$1]}" >"$SCRATCH/conflict/former.patch"
		in_repo archive "$tree" | tar -xm -C "$SCRATCH/conflict/linux" --no-same-owner
		printf '%s' "${note:+$note$'\n'}" >"$SCRATCH/conflict/note"
		printf '%s\n' "$conflicts" >"$SCRATCH/conflict/unresolved"
		publish "$SCRATCH/conflict" "$dir"
	fi
	if [[ -e $dir/unresolved ]]; then
		say "FAIL: on Linux $line, $1 conflicts in ${dir#"$TOP"/}"
		sed 's/^/  /' "$dir/unresolved" >&2
		exit 1
	fi
	tree=$(in_repo --work-tree="$dir/linux" add -Af ':!*.orig' ':!*~' && in_repo write-tree)
	[[ -z $(marked_files HEAD "$tree") ]] || die "$dir/linux still has conflict markers"
	note=$(<"$dir/note")
	[[ -z $note || ($note =~ $NOTE_START && $note == *' ]') ]] ||
		die "$dir/note must be empty, or of the form: [ $line: what differs, and why. ]"
	echo "$dir" >>"$SCRATCH/resolved"
}

# carry SLUG: commits that patch, with mainline's changelog and our note.
carry()
{
	local model=${new_mainline[$1]:-${old_backport[$1]}} merged tree conflicts parent commit note=

	if [[ -z ${forked[$1]:-} ]]; then
		! in_repo cherry-pick "$model" &>/dev/null || return 0
		in_repo reset -q --hard
	fi
	if [[ ${forked[$1]:-} && ${new_mainline[$1]:-} ]]; then
		note=$(in_repo log -1 --format=%B "${old_backport[$1]}" |
			awk "/$NOTE_START/ { inside = 1 } inside; / \]\$/ { inside = 0 }")
	fi
	merged=$(merge_patch "$1")
	tree=${merged%%$'\n'*} conflicts=${merged:${#tree}+1}
	[[ $conflicts ]] || conflicts=$(marked_files HEAD "$tree")
	[[ -z $conflicts ]] || resolve "$1"
	! in_repo diff --quiet HEAD "$tree" ||
		die "on Linux $line, $1 changes nothing" "leave it out in ${BACKPORT_TABLE#"$TOP"/}"
	parent=$(in_repo rev-parse HEAD)
	commit=$(in_repo cat-file commit "$model" | NOTE=$note awk -v tree="$tree" -v parent="$parent" '
		NR == 1 { $2 = tree }
		NR == 2 { $2 = parent }
		/^Assisted-by:/ && ENVIRON["NOTE"] != "" && !noted++ { print ENVIRON["NOTE"] }
		{ print }
		END { if (ENVIRON["NOTE"] != "" && !noted) print ENVIRON["NOTE"] }' |
		in_repo hash-object -w -t commit --stdin)
	in_repo reset -q --hard "$commit"
}

# carry_own PLACE: the line's patches that mainline does not have.
carry_own()
{
	local name

	for name in $(table "$BACKPORT_TABLE" | awk -F'\t' -v place="$1" '$2 == place { print $1 }'); do
		[[ -z ${old_backport[$name]:-} ]] || is_omitted "$name" "$line" || carry "$name"
	done
}

refresh_line()
{
	local folder patch name

	import_base "$line"
	stack_old_backport
	in_repo switch -qc "refreshed-$line" "base-$line"
	for folder in $(postings); do
		carry_own "before:$folder"
		for patch in "$TOP/patches/$folder"/*.patch; do
			name=${patch##*/????-} name=${name%.patch}
			is_omitted "$name" "$line" || carry "$name"
		done
	done
	carry_own last
	in_repo format-patch -q --zero-commit --no-signature --abbrev=12 --no-numbered \
		-o "$new/backports/$line" "base-$line.."
}

# git am places a linked patch by its context, which might be found elsewhere too.
verify_line()
{
	in_repo switch -q --detach "base-$line"
	am_patches "$REPO" "$new/backports/$line"/*.patch
	in_repo diff --quiet "refreshed-$line" ||
		die "on Linux $line, a linked patch applies in the wrong place" \
			"$(in_repo diff "refreshed-$line")"
}

read_backport_table
declare -A renamed=()
for name in "${!recorded[@]}"; do
	is_backports_own "$name" && [[ ${recorded[$name]} == before:* &&
		! -d $TOP/patches/${recorded[$name]#before:} ]] &&
		die "the table puts $name ${recorded[$name]}, but there is no such folder"
	renamed[$name]=$(present_slug "$name")
	lacking[${renamed[$name]}]=${lacking[${renamed[$name]}]:-${lacking[$name]}}
done

plain_git init -q "$REPO"
echo '*.[ch] diff=cpp' >"$REPO/.git/info/attributes"
former_patches=() patches=("$TOP"/patches/[0-9]-*/*.patch)
recover_former_patches
mapfile -t files < <(find "$BACKPORTS" -type f -name '*.patch')
touched_files "${former_patches[@]}" "${patches[@]}" "${files[@]}" >"$SCRATCH/touched"
import_base "$(newest_line)"
stack old_mainline "$(newest_line)" "${former_patches[@]}"
stack new_mainline "$(newest_line)" "${patches[@]}"

# A stand-in for patches/, in which the new links can be followed.
new=$SCRATCH/patches
mkdir -p "$new/backports"
ln -s "$TOP"/patches/[0-9]-* "$new"
stopped=
for line in $(backport_lines); do
	# Behind || it would lose errexit.
	set +e
	(set -e; refresh_line)
	status=$?
	set -e
	((status <= 1)) || exit "$status"
	((status == 0)) || stopped=yes
done
if [[ $stopped ]]; then
	say "No patch was changed. In each of those directories, resolve the files in linux/," \
		"say in note what differs from mainline, and delete unresolved. Or leave the patch" \
		"out in ${BACKPORT_TABLE#"$TOP"/}. Then run make refresh again." 2>&1 | fmt >&2
	exit 1
fi
link_same_patches "$new/backports"
for line in $(backport_lines); do
	verify_line
done

for line in $(backport_lines); do
	rm -f "$BACKPORTS/$line"/*.patch
	cp -RP "$new/backports/$line" "$BACKPORTS"
	say "$line: $(find "$BACKPORTS/$line" -type l | wc -l) links," \
		"$(find "$BACKPORTS/$line" -type f | wc -l) files"
done
record_versions
[[ ! -f $SCRATCH/resolved ]] || xargs -d'\n' rm -rf <"$SCRATCH/resolved"
[[ ! -d $CONFLICTS ]] || rmdir --ignore-fail-on-non-empty "$CONFLICTS"
