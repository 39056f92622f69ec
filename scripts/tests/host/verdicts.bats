#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# How logs are judged.

load ../helpers

# judge CONSOLE-LINE [STATUS [QEMU-STATUS]]
judge()
{
	printf '%s\n' 'started 1' "status ${2-0}" "taint ${TAINT:-0}" >told.log
	printf '%s\r\n' "${PRIORITY-<4>}[    1.000000][    T1] $1" >raw
	with_libs split_console raw .
	with_libs judge_run . "${3:-0}" ''
}

# verdict KIND TOLD...: of a run without a report, in which the guest told that.
verdict()
{
	echo "${BOOT:-ok}" >verdict
	touch output.log kernel.log console.log
	printf '%s\n' 'devices 1' 'finished 9' 'killed 0' 'failed_setups 0' 'seconds 40' "${@:2}" >told.log
	with_libs print_verdict . "$1" 0
}

# leak_verdict HEADER-END FRAME...
leak_verdict()
{
	{
		echo "infiniband rxe0: GID port 1 index 2 ::1 ref=1 $1"
		echo 'ref_tracker: rdma_gid-0-1-2@0 has 1/1 users at'
		printf '     %s+0x1/0x2\n' "${@:2}"
		echo 'WARNING: cache.c:1 at gid_table_release_one+0x1/0x2'
	} | sed 's/^/[    1.000000][    T9] /' |
		HOLDER=guilty INNOCENT=innocent awk -f "$SCRIPTS/check/lib/leak-verdict.awk"
}

selftest_row()
{
	printf '%s\n' '# selftests: rdma: gid_x' "$@" >log
	KERNEL=7.3 ARCH=x86_64 bash -c 'for lib in vm/lib/common check/lib/{results,kselftest}; do . "$0/$lib.sh"; done
		kselftest_results log gid_x; print_results title logs' "$SCRIPTS"
}

@test "every kind of kernel report fails a run" {
	run -0 judge 'nothing of note'
	for line in 'WARNING: possible recursive locking detected' 'BUG: KASAN: use-after-free' \
		'INFO: task x:1 blocked for more than 120 seconds' 'Kernel panic - not syncing' \
		'unregister_netdevice: waiting for veth0 to become free'; do
		run -3 judge "$line"
		says "$line"
	done
}

@test "a guest that fails, dies or hangs fails the run" {
	run -1 judge quiet 1
	run -4 judge quiet ''
	says died
	run -4 judge quiet '' 124
	says hung
}

@test "a leak counts as named only if its holder is, and nobody else" {
	run -0 leak_verdict untracked=0 guilty
	run -1 leak_verdict untracked=0 somebody
	run -1 leak_verdict untracked=0 guilty innocent
	run -1 leak_verdict untracked=1 guilty
	mapfile -t frames < <(yes caller | head -n 50)
	run -1 leak_verdict untracked=0 guilty "${frames[@]}"
	says 'more than 50 lines'
}

@test "a skipped or silent selftest is no pass" {
	run -0 selftest_row '# ok 1 case' 'ok 1 selftests: rdma: gid_x'
	run -1 selftest_row '# ok 1 case # SKIP no reason' 'ok 1 selftests: rdma: gid_x'
	run -1 selftest_row '# ok 1 case'
}

@test "TESTS takes a shell test with or without its suffix" {
	mkdir kselftest
	printf 'rdma:%s\n' gid_a gid_b.sh gid_c.sh gid_d.sh >kselftest/kselftest-list.txt
	# shellcheck disable=SC2016
	TESTS=gid_a,gid_b,gid_c.sh run -0 bash -c 'for lib in vm/lib/common check/lib/{results,kselftest}; do
		. "$0/$lib.sh"; done; chosen_tests . quick' "$SCRIPTS"
	[[ $output == $'gid_a\ngid_b.sh\ngid_c.sh' ]]
}

@test "a test of the tracker may skip only where the series has none" {
	skipped=('# 1..0 # SKIP needs CONFIG_INFINIBAND_GID_REFCNT_TRACKER' 'ok 1 selftests: rdma: gid_x # SKIP')
	run -1 selftest_row "${skipped[@]}"
	SERIES=fixes run -0 selftest_row "${skipped[@]}"
	says '0 passed, 0 failed, 1 skipped'
}

@test "a test that needs KASAN may skip only in a flavour without it" {
	skipped=('# 1..0 # SKIP needs CONFIG_KASAN' 'ok 1 selftests: rdma: gid_x # SKIP')
	run -1 selftest_row "${skipped[@]}"
	FLAVOUR=nokasan run -0 selftest_row "${skipped[@]}"
	says '0 passed, 0 failed, 1 skipped'
}

@test "a record that the console printed twice counts once" {
	printf '<4>%s\r\n' '[1.0] earlier' '[2.0] first' '[2.0] sec' >raw
	printf '%s\r\n' '** replaying previous printk message **' '<4>[2.0] '{first,second} >>raw
	with_libs split_console raw .
	[[ $(xargs <console.log) == '[1.0] earlier [2.0] first [2.0] second' ]]
}

@test "only the kernel's own messages count" {
	PRIORITY='<12>' run -0 judge 'WARNING: written to /dev/kmsg <4>[ 2.0] WARNING: x'
	grep -q 'written to /dev/kmsg' console.log
	PRIORITY='' run -0 judge 'WARNING: written to /dev/console'
	run -0 judge 'infiniband WARNING:: set active'
	PRIORITY='a prompt without a newline<4>' run -3 judge 'WARNING: from the kernel'
}

@test "a warning that the console missed still fails a run" {
	TAINT=512 run -3 judge quiet
}

@test "what the guest tells is a number or nothing" {
	# shellcheck disable=SC2016
	TAINT='mask[$(touch evaluated)]' run -0 judge quiet
	# shellcheck disable=SC2016
	run -4 judge quiet 'mask[$(touch evaluated)]'
	[[ ! -e evaluated ]]
}

@test "of the guest's files only plain new ones come back" {
	mkdir guest host
	echo mine >host/input
	(cd guest && echo result >result.log && echo theirs | tee input verdict >outside &&
		ln -s "$WORK/target" link && truncate -s 1G sparse &&
		tar -cSPf ../files.tar --transform 's,outside,../outside,' ./*)
	python3 -B "$SCRIPTS/vm/lib/unpack_guest_files.py" files.tar host verdict
	[[ $(echo host/*) == 'host/input host/result.log' && $(<host/input) == mine && ! -e outside ]]
}

@test "a clean run says what it reached" {
	run -0 verdict syzkaller 'killed 2'
	says 'clean:'
	says '1 made'
	says '9 finished, 2 killed'
	says 'at most 1 of them can have raced with a removal'
	says 'stopped after 40 s'
}

@test "a run that could not have shown a leak is inconclusive" {
	while IFS='|' read -r reason first second; do
		run -1 verdict syzkaller "$first" "$second"
		says 'inconclusive: '
		says "$reason"
		[[ $output != *'No leak'* ]]
	done <<-END
		made no RDMA device|devices 0
		set-up failed|failed_setups 1
		killed each of its 3 iterations|finished 0|killed 3
		no iteration|finished 0
		exit status 3|exit 3
		could not be removed|stuck 1
		with 4 rounds to go|rounds_left 4
		2 of the reproducer's tasks did not end|tasks_left 2
	END
	BOOT='the guest died' run -1 verdict plain
	says 'inconclusive: the guest died'
}

@test "a log is clean only if all its programs and calls ran" {
	whole=('exit 0' 'calls_dropped 0' 'programs_run 6' 'programs_asked 6')
	run -0 verdict log "${whole[@]}"
	says '6 ran, of 6'
	run -1 verdict log "${whole[@]:1}"
	says 'inconclusive: the time ran out'
	run -1 verdict log "${whole[@]}" 'calls_dropped 2'
	says 'inconclusive: 2 calls were left out'
	run -1 verdict log "${whole[@]}" 'calls_not_reached 3'
	says 'did not reach 3 of their calls'
	run -1 verdict log "${whole[@]}" 'programs_run 5'
	says 'inconclusive: some of the programs gave no result'
}

@test "a single program's calls are shown with their errnos" {
	# shellcheck disable=SC2016
	printf '%s\n' '# executing program 0:' 'r0 = open$a(0x0)' 'write(r0)' 'read(r0)' 'close(r0)' >programs.syz
	run -0 verdict syzkaller 'errno_0 0' 'errno_1 2' 'errno_1 19' 'errno_2 998'
	# shellcheck disable=SC2016
	for call in 'open$a: ok' 'write: errno 19 ENODEV' 'read: did not return' 'close: no result'; do
		says "$call"
	done
}

@test "a run is not clean if its log has a gap, something is stuck, or memory has leaked" {
	while IFS='|' read -r file line expected; do
		rm -f ./*.log && echo "$line" >"$file"
		run -1 verdict plain
		says "$expected"
	done <<-END
		console.log|** 7 printk messages dropped **|inconclusive: the kernel dropped
		kernel.log|[ 1.0] infiniband rxe0: removal is waiting: client cma|inconclusive: infiniband rxe0: removal
		kernel.log|[ 1.0] infiniband rxe0: port 1: netdev v is waiting: GID|report: infiniband rxe0: port 1: netdev
		output.log|BUG: memory leak|report: the program reported a memory leak
	END
}

@test "a program of syzkaller's is known without its comment" {
	known() { bash -c '. "$0/repro/lib/syzkaller.sh"; is_from_syzkaller /dev/stdin' "$SCRIPTS" <<<"$1"; }
	known 'syscall(__NR_mmap, /*addr=*/0x200000000000ul, /*len=*/0x1000000ul,'
	known 'syscall(__NR_mmap, 0x20000000ul, 0x1000000ul, 7ul, 0x32ul, -1, 0ul);'
	run ! known 'syscall(__NR_mmap, NULL, 4096, PROT_READ, MAP_PRIVATE, fd, 0);'
}
