#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# make tree, export and refresh, on a series of three patches to kernels of one file.

load ../helpers

FILE=drivers/infiniband/core/cache.c

# toy_kernel DIR VERSION [SED]: FILE has the lines "line 1" to "line 60", but for SED.
toy_kernel()
{
	mkdir -p "$1/${FILE%/*}"
	# shellcheck disable=SC2086
	printf 'VERSION = %s\nPATCHLEVEL = %s\nSUBLEVEL = %s\n' ${2//./ } >"$1/Makefile"
	seq -f 'line %g' 60 | sed "${3:-}" >"$1/$FILE"
}

# commit SUBJECT SED
commit()
{
	sed -i "$2" "linux/$FILE"
	test_git -C linux commit -qam "$1" -m 'Why it is needed.' -m 'Assisted-by: LLM'
}

# The two older kernels differ beside the second patch, and share a version with a note.
setup_file()
{
	local line version older

	cd "$BATS_FILE_TMPDIR" || return
	export XDG_CACHE_HOME=$PWD/cache
	while read -r line version _; do
		[[ $line == 6.* ]] && older='s/^line 28$/older 28/' || older=
		toy_kernel "cache/rdma-gid-tracker/sources/$version" "$version" "$older"
	done < <(grep -v '^#' "$SCRIPTS/vm/kernels.tsv")
	mkdir -p project/patches/{1-fixes,2-tracker,backports}
	cp -r "$SCRIPTS" project
	echo '# The table' >project/patches/backports/table.tsv
	TREE=linux project/scripts/series/tree.sh
	git -C linux checkout -q 1-fixes
	commit First 's/^line 10$/first/'
	commit Second 's/^line 30$/second/; s/^line 40$/second again/'
	git -C linux checkout -qB 2-tracker
	commit Third 's/^line 50$/third/'
	TREE=linux project/scripts/series/export.sh
	project/scripts/series/refresh.sh
	sed -i 's/^Assisted-by:/[ 6.12 and 6.1: a note\n  of two lines. ]\n&/' project/patches/backports/6.12/0002-*
}

setup()
{
	mkdir -p "$WORK"
	cd "$WORK" || return
	cp -a "$BATS_FILE_TMPDIR"/{project,linux} .
	PATH=$WORK/project/scripts:$PATH
}

# amend_second SED [MESSAGE]: changes the second patch in the tree, and exports it.
amend_second()
{
	git -C linux checkout -q 1-fixes
	sed -i "$1" "linux/$FILE"
	test_git -C linux commit -qa --amend -m "${2:-$(git -C linux log -1 --format=%B)}"
	test_git -C linux rebase -q --onto 1-fixes 2-tracker^ 2-tracker
	TREE=linux export.sh
}

# patched LINE: its FILE, as git am of the backport leaves it.
patched()
{
	rm -rf applied
	KERNEL=$1 apply.sh applied && cat "applied/$FILE"
}

@test "a patch is a link unless it differs, and a change reaches every line" {
	amend_second 's/^second again$/corrected/'
	run -1 backports.sh in-step
	says 'Second has changed since it was backported'
	refresh.sh
	backports.sh check
	[[ $(cd project/patches/backports && echo */*.patch | wc -w) == 9 ]]
	[[ $(cd project/patches/backports && find . -type f -name '*.patch' | sort | xargs) == \
		./6.12/0002-Second.patch ]]
	for line in 7.2 6.12 6.1; do
		patched "$line" | grep -x corrected
	done
}

@test "a new changelog and title reach a patch that differs, which keeps its note" {
	amend_second '' $'Retitled\n\nA better reason.\n\nAssisted-by: LLM'
	run -2 refresh.sh
	says 'has its own version of Second, which mainline no longer has'
	printf 'Second\tRetitled\n' >>project/scripts/vm/slugs.tsv
	refresh.sh
	[[ $(<project/patches/backports/6.12/0002-Retitled.patch) == \
		*$'A better reason.\n\n[ 6.12 and 6.1: a note\n  of two lines. ]\nAssisted-by: LLM'* ]]
	WITHOUT=Second patched 6.12 | grep -x 'line 30'
}

@test "a conflict changes no patch, and its resolution is taken and outlasts the next change" {
	amend_second 's/^line 28$/mainline 28/'
	before=$(fingerprint project/patches)
	run -1 refresh.sh
	says 'on Linux 6.12, Second conflicts in conflicts/6.12-'
	[[ $(fingerprint project/patches) == "$before" ]]

	rm project/conflicts/*/unresolved
	run -2 refresh.sh
	says 'still has conflict markers'
	for dir in project/conflicts/*; do
		sed -i '/^<<<<<<< /,/^>>>>>>> /c resolved 28' "$dir/linux/$FILE"
		echo '[ 6.12 and 6.1: resolved. ]' >"$dir/note"
	done
	refresh.sh
	[[ ! -e project/conflicts ]]
	[[ $(readlink project/patches/backports/6.1/0002-*) == ../6.12/0002-Second.patch ]]

	amend_second 's/^second again$/corrected/'
	refresh.sh
	[[ $(patched 6.1 | grep -cxE 'resolved 28|corrected|third') == 3 ]]
}

@test "a patch is left out only with a reason" {
	rm project/patches/backports/7.2/0003-*
	run -1 backports.sh in-step
	says '7.2: Third has no counterpart and no reason'
	sed -i '/^Third/s/$/\t7.2\tit has no such bug/' project/patches/backports/table.tsv
	refresh.sh
	backports.sh in-step
	patched 7.2 | grep -x 'line 50'
}

@test "a backport's tree is exported with its links, unless mainline has moved on" {
	KERNEL=7.2 TREE=old tree.sh
	sed -i 's/^third$/adapted/' "old/$FILE"
	test_git -C old commit -qa --amend --no-edit
	TREE=old export.sh
	[[ -L project/patches/backports/7.2/0001-First.patch ]]
	amend_second 's/^second again$/corrected/'
	refresh.sh
	run -2 env TREE=old export.sh
	says 'mainline has changed since'
	[[ $(patched 7.2 | grep -cxE 'adapted|corrected') == 2 ]]
}

@test "a tree that lacks a folder's branch exports nothing" {
	mkdir project/patches/1-more
	git -C linux format-patch -q -1 -o "$WORK/project/patches/1-more"
	before=$(fingerprint project)
	run -2 env TREE=linux export.sh
	says 'has no branch 1-more'
	[[ $(fingerprint project) == "$before" ]]
}

@test "a tree of an unlisted line gets the nearest backport that applies" {
	toy_kernel older 6.6.1 's/^line 28$/older 28/'
	LINUX=older run -0 apply.sh
	says 'taking it to be like 6.1'
	toy_kernel newer 6.6.1
	LINUX=newer run -0 apply.sh
	says 'taking it to be like 7.2'
	LINUX=newer LIKE=6.12 run -2 apply.sh
	says '6.12/0002-Second.patch does not apply'
	toy_kernel future 7.9.0 's/^line 28$/older 28/'
	LINUX=future run -2 apply.sh
	says '1-fixes/0002-Second.patch does not apply'
}
