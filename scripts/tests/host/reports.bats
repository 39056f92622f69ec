# SPDX-License-Identifier: GPL-2.0
# Cutting a log into reports, and decoding it. A small program stands in for the kernel.

load ../helpers

# Sets FRAME to a frame of that kernel.
make_kernel()
{
	mkdir kernel
	printf '%s\n' 'char banner[] = "Linux version 7.3.8 (";' 'void holder(void)' '{' '}' \
		'int main(void) { return 0; }' >kernel/source.c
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

# decode LOG: what make decode adds to it.
decode() { LOG=$1 VMLINUX=kernel/vmlinux "$SCRIPTS/repro/decode.sh" | tail -n +"$(($(wc -l <"$1") + 1))"; }

@test "make decode gives one summary, whatever has stamped the log" {
	make_kernel
	{ leak 3 && warning 9 leak; } >plain
	expected=$(decode plain)
	[[ $expected == *'1 x WARNING: x.c:1 at leak'*'3 x holder < caller'* ]]
	for prefix in '' '<3>[   10.000000] ' '[Sat Dec 26 06:00:00 2026] ' '[   10.000000] [    T9] ' \
		'2026-12-26T06:00:00,000000+00:00 ' 'kern  :err   : ' '3,1234,10000000,-,caller=T9;' \
		'Dec 26 06:00:00 host kernel: ' '> > [   10.000000][    T9] ' \
		'[2026-12-26 06:00:00] [   10.000000] ' $'\e[32m[   10.000000] \e[0m\e[31m'; do
		sed -e "s/^.*T9\] /$prefix/" -e 's/$/ \r\r/' plain >'my log'
		[[ $(decode 'my log') == "$expected" ]]
	done
	run -0 make -C "$TOP" decode LOG="$WORK/my log" VMLINUX="$WORK/kernel/vmlinux"
	says 'source.c:3'
}

@test "neither prose nor another program's line is a report" {
	make_kernel
	printf '%s\n' 'I often see WARNING: x.c:1 here' 'Dec 26 06:00:00 host sshd[1]: WARNING: weak key' >log
	[[ $(decode log) != *Reports* ]]
}

@test "a stack has the state of its own entry" {
	make_kernel
	for state in leaked deleted held; do
		from 9 "infiniband rxe0: GID port 1 index 2 ::1 ref=1 untracked=0 $state" 'eth1: Link is Up' \
			'infiniband rxe0: GID holder (entries=1 shown=1) has 1/1 users at' "     is_$state+0x1/0x2" \
			'infiniband rxe1: port 1: ::2 gets GID index 3, as deleted index 2 (::2) is held by QP 17 (job, pid 7)'
	done >log
	run -0 decode log
	[[ $output == *$'\nLeaked'*'1 x is_leaked'*$'\nPinning'*'1 x is_deleted'*$'\nHeld'*'1 x is_held' ]]
}

@test "a quoted copy counts once, and reports that differ count apart" {
	make_kernel
	{ leak 3 && warning 9 leak; } >once
	{
		sed 's/^.*T9\] /  /' once && cat once && sed 's/^/> /' once
		from 7 'unregister_netdevice: waiting for eth1 to become free. Usage count = '{2,3}
		from 8 'WARNING: CPU: 0 PID: 8 at y.c:1 inner y.c:1 [inline]' 'WARNING: CPU: 0 PID: 8 at y.c:1 outer y.c:9'
	} >log
	run -0 decode log
	says ' 3 x holder < caller'
	[[ $(grep -c ' x [A-Zu]' <<<"$output") == 4 && $(grep -c ' 1 x [A-Zu]' <<<"$output") == 4 ]]
}

@test "the owners' lines that are not shown are counted" {
	make_kernel
	from 9 'infiniband rxe0: port 1: ::'{1..25}' gets GID index 3, as deleted index 2 (::1) is held by AH 1 (a, pid 7)' >log
	run -0 "$SCRIPTS/repro/decode.sh" --reports kernel <log
	[[ $(grep -c 'gets GID index' <<<"$output") == 20 ]]
	says '5 more lines about owners'
}

@test "a line of any length is read at once" {
	make_kernel
	{ head -c 2000000 /dev/zero | tr '\0' a && echo '+0x1' && leak 3; } >log
	LOG=log VMLINUX=kernel/vmlinux timeout 100 "$SCRIPTS/repro/decode.sh" >decoded
	grep -q '3 x holder < caller' decoded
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
	grep -A1 '^Held' <<<"$output" | grep -q '1 x pinner'
}

@test "no frame gets a line if the log shows that it is from another build" {
	make_kernel
	for sign in ' holder+0x1/0x900' 'CPU: 0 PID: 1 Comm: a Not tainted 6.18.0 #1'; do
		printf '%s\n' " $FRAME" "$sign" >log
		LOG=log VMLINUX=kernel/vmlinux run -0 "$SCRIPTS/repro/decode.sh"
		says 'frames are left as they are: '
		says 'names no holder'
		[[ $output != *source.c* ]]
	done
}

@test "a decoded frame is left alone, and still names its holder" {
	make_kernel
	leak 3 | sed "s,$FRAME,& other.c:7,; s,caller+.*,caller (other.c:9) ib_core," >log
	LOG=log VMLINUX=kernel/vmlinux run -0 "$SCRIPTS/repro/decode.sh"
	says '3 x holder < caller'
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
