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

# The older kernels differ beside the second patch, and share a version that has a note
# and a line of its own.
setup_file()
{
	local line version older

	cd "$BATS_FILE_TMPDIR" || return
	export XDG_CACHE_HOME=$PWD/cache
	while read -r line version _; do
		[[ $line == 6.* ]] && older='s/^line 28$/older 28/' || older=
		toy_kernel "cache/rdma-gid-tracker/sources/$version" "$version" "$older"
		[[ $line == 7.3 ]] || mkdir -p "project/patches/backports/$line"
	done < <(grep -v '^#' "$SCRIPTS/vm/kernels.tsv")
	mkdir -p project/patches/{1-fixes,2-tracker}
	cp -r "$SCRIPTS" project
	sed -i '/^7\.3\|^7\.2\|^6\.12\|^6\.1\t/!d' project/scripts/vm/kernels.tsv
	touch project/patches/backports/omitted.tsv
	TREE=linux project/scripts/series/tree.sh
	git -C linux checkout -q 1-fixes
	commit First 's/^line 10$/first/'
	commit Second 's/^line 30$/second/; s/^line 40$/second again/'
	git -C linux checkout -qB 2-tracker
	commit Third 's/^line 50$/third/'
	TREE=linux project/scripts/series/export.sh
	project/scripts/series/refresh.sh
	sed -i -e 's/^Assisted-by:/[ 6.12 and 6.1: a note\n  of two lines. ]\n&/' \
		-e 's/^+second$/+second, adapted/' project/patches/backports/6.12/*-Second.patch
}

setup()
{
	mkdir -p "$WORK"
	cd "$WORK" || return
	cp -a "$BATS_FILE_TMPDIR"/{project,linux} .
	PATH=$WORK/project/scripts/series:$WORK/project/scripts/vm:$PATH
	BACKPORTS=project/patches/backports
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

# resolve TEXT: in place of the conflict.
resolve()
{
	sed -i "/^<<<<<<< /,/^>>>>>>> /c $1" "project/conflicts/$FILE"
	git -C project/conflicts add -u
}

@test "a patch is a link unless it differs, and a change reaches every line" {
	amend_second 's/^second again$/corrected/'
	run -1 backports.sh
	says '1-fixes/0002-Second.patch has changed'
	refresh.sh
	backports.sh
	[[ $(cd "$BACKPORTS" && find . -type f -name '*.patch') == ./6.12/1-fixes-0002-Second.patch ]]
	[[ $(patched 7.2 | grep -cxE 'second|corrected|third') == 3 ]]
	[[ $(patched 6.1 | grep -cxE 'second, adapted|corrected|third') == 3 ]]
}

@test "a new patch changes no other entry, though the lines below it move" {
	cp -a "$BACKPORTS" before
	git -C linux checkout -qb 1-early base
	commit Early '/^line 2$/d'
	test_git -C linux rebase -q --update-refs 1-early 2-tracker
	TREE=linux export.sh
	refresh.sh
	diff -r --no-dereference -x '1-early-*' -x carried.tsv before "$BACKPORTS"
	[[ $(patched 6.1 | sed -n 2p) == 'line 3' ]]
}

@test "a new changelog and title reach a patch that differs, which keeps its note" {
	amend_second '' $'Retitled\n\nWhy it is needed.\n\nAssisted-by: LLM'
	refresh.sh
	[[ $(<"$BACKPORTS/6.12/1-fixes-0002-Retitled.patch") == \
		*$'needed.\n\n[ 6.12 and 6.1: a note\n  of two lines. ]\nAssisted-by: LLM'*'second, adapted'* ]]
	WITHOUT=Retitled patched 6.12 | grep -x 'line 30'
}

@test "a conflict changes no patch, is resolved once for all lines, and stays resolved" {
	amend_second 's/^line 28$/mainline 28/'
	before=$(fingerprint project/patches)
	run -1 refresh.sh
	says 'on Linux 6.12'
	says "UU $FILE"
	run -1 refresh.sh
	git -C project/conflicts add -u
	run -2 refresh.sh
	says 'still has conflict markers'
	[[ $(fingerprint project/patches) == "$before" ]]

	resolve 'resolved 28'
	GIT_EDITOR="sed -i 's/a note/a new note/'" test_git -C project/conflicts rebase --continue
	refresh.sh
	[[ ! -e project/conflicts ]]
	amend_second 's/^second again$/corrected/'
	refresh.sh
	[[ $(patched 6.1 | grep -cxE 'resolved 28|second, adapted|corrected|third') == 4 ]]
	grep -q 'a new note' "$BACKPORTS"/6.12/*-Second.patch
	run -1 grep -E '^;|What mainline' "$BACKPORTS"/6.12/*-Second.patch
}

@test "a conflict between two patches that mainline has resolved is not asked about again" {
	git -C linux checkout -qB 1-fixes 1-fixes^
	sed -i 's/^line 40$/first again/' "linux/$FILE"
	test_git -C linux commit -qa --amend --no-edit
	commit Second 's/^line 30$/second/; s/^first again$/both again/'
	test_git -C linux rebase -q --onto 1-fixes 2-tracker^ 2-tracker
	TREE=linux export.sh
	refresh.sh
	[[ $(patched 6.1 | grep -cxE 'second, adapted|both again') == 2 ]]
}

@test "a patch is left out only with a reason" {
	rm "$BACKPORTS"/7.2/*-Third.patch
	run -1 backports.sh
	says '7.2: Third is missing, and omitted.tsv gives no reason'
	printf 'Third\t7.2\tit has no such bug\n' >"$BACKPORTS/omitted.tsv"
	refresh.sh
	patched 7.2 | grep -x 'line 50'
	sed -i s/7.2/7.2,6.1/ "$BACKPORTS/omitted.tsv"
	run -1 backports.sh
	says '6.1: omitted.tsv names Third, which is backported'
}

@test "a backport's tree is exported with its own patch, unless mainline has moved on" {
	KERNEL=7.2 TREE=old tree.sh
	sed -i 's/^line 58$/own/' "old/$FILE"
	test_git -C old commit -qam Own
	TREE=old export.sh
	[[ -L $BACKPORTS/7.2/1-fixes-0001-First.patch && -f $BACKPORTS/7.2/2-tracker-0002-Own.patch ]]
	amend_second 's/^second again$/corrected/'
	refresh.sh
	run -2 env TREE=old export.sh
	says 'mainline has changed since'
	[[ $(patched 7.2 | grep -cxE 'own|corrected') == 2 ]]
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
	says '6.12/1-fixes-0002-Second.patch does not apply'
	toy_kernel future 7.9.0 's/^line 28$/older 28/'
	LINUX=future run -2 apply.sh
	says '1-fixes/0002-Second.patch does not apply'
}
