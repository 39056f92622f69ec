# SPDX-License-Identifier: GPL-2.0
# Cutting a log into reports, and decoding it. A small program stands in for the kernel.

load ../helpers

# Sets FRAME to a frame of that kernel.
make_kernel()
{
	mkdir kernel
	printf '%s\n' 'int main(void) { return 0; }' 'void holder(void)' '{' '}' >kernel/source.c
	gcc -g -no-pie -o kernel/vmlinux kernel/source.c
	printf '%s\n' arch=x86_64 line=7.3 >kernel/info
	FRAME=holder+0x1/0x$(nm -S kernel/vmlinux | awk '$4 == "holder" { sub(/^0*/, "", $2); print $2 }')
}

# from TASK LINE...
from() { printf "[   10.000000][    T$1] %s\n" "${@:2}"; }

# leak REFERENCES
leak()
{
	from 9 "infiniband rxe0: GID port 1 index 2 ::1 ref=$1 untracked=0 leaked" \
		"infiniband rxe0: GID holder (entries=1 shown=1) has $1/$1 users at" \
		"     $FRAME" '     caller+0x1/0x2 [ib_core]' "infiniband rxe0: GID leak: entries=1 refs=$1"
}

warning() { from "$1" '------------[ cut here ]------------' "WARNING: x.c:1 at $2, CPU#0: a/$1"; }

@test "a long, a cut and an interleaved report hide no other, and a repeat is counted" {
	make_kernel
	{
		warning 5 first && mapfile -t lines < <(yes filler | head -n 500) && from 5 "${lines[@]}"
		from 5 'BUG: KASAN: use-after-free in second'
		warning 6 first
		leak 3 | sed '2a [   10.000000][    T7] veth0: link is up'
		warning 9 third
		leak 4
	} >log
	run -0 "$SCRIPTS/repro/decode.sh" --reports kernel <log
	says 'more lines are in the log'
	says '2 x WARNING: x.c:1 at first'
	says '1 x BUG: KASAN: use-after-free in second'
	says '1 x WARNING: x.c:1 at third'
	says '7 x holder < caller'
	says 'source.c:3'
	[[ $(grep -c 'GID port' <<<"$output") == 1 && $output != *'link is up'* ]]
}

@test "make decode reads a log as dmesg, syslog and a mail have it" {
	make_kernel
	for prefix in '' '[   10.000000] ' '<3>[   10.000000] ' '[Sat Dec 26 06:00:00 2026] ' \
		'Dec 26 06:00:00 host kernel: ' '> [   10.000000][    T9] '; do
		leak 3 | sed -e "s/^.*T9\] /$prefix/" -e 's/$/\r/' >'my log'
		run -0 make -C "$TOP" decode LOG="$WORK/my log" VMLINUX="$WORK/kernel/vmlinux"
		says 'source.c:3'
		says '3 x holder < caller'
	done
}

@test "an owner is shown with its stack, and is not taken for the leak that follows" {
	make_kernel
	{
		from 9 'infiniband rxe0: port 1: ::1 gets GID index 3, as deleted index 2 (::1) is held by QP 17 (job, pid 7)' \
			'infiniband rxe0: GID port 1 index 2 ::1 ref=1 untracked=0 held' \
			'infiniband rxe0: GID holder (entries=1 shown=1) has 1/1 users at' '     pinner+0x1/0x2'
		leak 3
	} >log
	run -0 "$SCRIPTS/repro/decode.sh" --reports kernel <log
	says 'QP 17 (job, pid 7)'
	grep -A1 '^Leaked' <<<"$output" | grep -q '3 x holder < caller'
	grep -A1 '^Pinning' <<<"$output" | grep -q '1 x pinner'
}

@test "a frame of another build gets no line" {
	make_kernel
	echo ' holder+0x1/0x900' >log
	LOG=log VMLINUX=kernel/vmlinux run -0 "$SCRIPTS/repro/decode.sh"
	says 'frames are left as they are'
	says 'names no holder'
	[[ $output != *source.c* ]]
}

@test "a log is neither evaluated nor let loose on the terminal" {
	make_kernel
	# shellcheck disable=SC2016
	printf '%s\n' '"==0{}BEGIN{system("touch${IFS}evaluated")}$3=="+0x1/0x2' \
		'holder+a[$(touch${IFS}evaluated)]+0x1/0x2' $'\e[2J' >log
	run -0 "$SCRIPTS/repro/decode.sh" kernel <log
	says '^[[2J'
	[[ ! -e evaluated ]]
}
