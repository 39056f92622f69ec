# shellcheck shell=bash disable=SC2034
# The virtual machine, and how a run in it is judged.

# What boot.sh exits with, besides 0 and EXIT_ERROR.
EXIT_FAILED=1
EXIT_REPORT=3
EXIT_HUNG=4

# How the first line of a report begins.
REPORT='(WARNING:|(watchdog: )?BUG:|kernel BUG at|Oops|UBSAN:|general protection fault'
REPORT+='|Unable to handle kernel|Internal error:|Kernel panic|unregister_netdevice: waiting for'
REPORT+='|(rcu: )?INFO: (task .{1,64} blocked|rcu_|trying to register))'
# Bad page, oops and soft lockup; and a warning.
TAINT_FATAL=$((1 << 5 | 1 << 7 | 1 << 14))
TAINT_WARN=$((1 << 9))
# Emulated, removing two rxe devices at once can outlast the default of 10 s.
NETDEV_TIMEOUT=sysctl.net.core.netdev_unregister_timeout_secs=30

# qemu_machine SNAPSHOT: sets qemu and CONSOLE for ARCH and ACCEL.
qemu_machine()
{
	local cpu

	# Without ACPI, the BIOS shows one CPU of each socket.
	qemu=("qemu-system-$MACHINE" -accel "$ACCEL" -smp "2,sockets=2" -m 2G -nic none
		-nodefaults -display none -no-reboot -kernel "$1/image")
	case $ARCH in
	x86_64) CONSOLE=ttyS0 cpu=max,la57=off ;;
	arm64)
		# Emulating the pointer authentication of newer cores is slow.
		CONSOLE=ttyAMA0 cpu=cortex-a72
		qemu+=(-machine "virt,gic-version=max")
		;;
	esac
	[[ $ACCEL != kvm ]] || cpu=host
	qemu+=(-cpu "$cpu")
}

# boots SNAPSHOT ACCEL SECONDS: /dev/kvm can open while no guest ever starts.
boots()
{
	ACCEL=$2 "$SCRIPTS/vm/boot.sh" --quiet --dir "$SCRATCH/probe" --timeout "$3" "$1" true || true
	[[ -e $SCRATCH/probe/started ]]
}

# choose_accelerator SNAPSHOT: sets ACCEL unless the user has. KVM is tried once
# for each start of this machine.
choose_accelerator()
{
	local known

	[[ ${ACCEL:-tcg} =~ ^(kvm|tcg) ]] || die "ACCEL must be kvm or tcg, not '$ACCEL'"
	[[ -z ${ACCEL:-} ]] || return 0
	export ACCEL=tcg
	[[ -z $CROSS && -w ${KVM_DEVICE:-/dev/kvm} ]] || return 0

	known=$CACHE/runs/probed-$(</proc/sys/kernel/random/boot_id)
	if [[ -s $known ]]; then
		ACCEL=$(<"$known")
		return
	fi
	if boots "$1" kvm "${KVM_PROBE_SECONDS:-20}"; then
		ACCEL=kvm
	elif boots "$1" tcg 300; then
		say "KVM does not boot here; emulating"
	else
		# That tells nothing about KVM. The run itself will say what is wrong.
		return 0
	fi
	mkdir -p "$CACHE/runs"
	echo "$ACCEL" >"$known"
}

# Prints what an x86 guest needs on its command line to keep time.
clock_options()
{
	[[ $ARCH == x86_64 && -z $CROSS ]] || return 0
	gcc -O2 -o "$SCRATCH/tsc-khz" "$SCRIPTS/vm/lib/tsc-khz.c"
	echo "tsc=reliable tsc_early_khz=$("$SCRATCH/tsc-khz")"
}

# Sets PATIENCE, the seconds after which syzbot takes a wait for a hang, and
# KEEP_GOING, the kernel's options for running on after a report.
syzbot_timeouts()
{
	[[ $ACCEL == kvm* ]] && PATIENCE=140 || PATIENCE=420
	KEEP_GOING="ignore_loglevel kasan_multi_shot panic_on_warn=0 sysctl.kernel.panic_on_oops=0"
	KEEP_GOING+=" sysctl.kernel.hung_task_panic=0 sysctl.kernel.hung_task_check_interval_secs=10"
	KEEP_GOING+=" sysctl.kernel.hung_task_timeout_secs=$PATIENCE"
	KEEP_GOING+=" sysctl.net.core.netdev_unregister_timeout_secs=$PATIENCE"
	# Time for the kernel to report the hang before the guest gives up.
	PATIENCE=$((PATIENCE + 30))
}

# without_prefix [FILE]: the console without the time and the caller.
without_prefix() { sed -E 's/^\[ *[0-9.]+\](\[ *[TC][0-9]+\])? //' "$@"; }

# told DIR NAME: the number that the guest gave for NAME, or nothing. Whatever
# else it wrote never reaches the shell.
told() { sed -nE "s/^$2 (0|[1-9][0-9]{0,9})\$/\\1/p" "$1/told.log" | tail -n1; }

# judge_run DIR QEMU-STATUS EXPECTED: prints the verdict and returns its code.
judge_run()
{
	local dir=$1 expected=$3 timed_out='' report status taint mask=$TAINT_FATAL

	[[ $2 != 124 && $2 != 137 ]] || timed_out=yes
	report=$(without_prefix "$dir/kernel.log" | grep -aE "^$REPORT" |
		grep -avE -m1 "${expected:-^\$}") || true
	status=$(told "$dir" status) taint=$(told "$dir" taint)
	[[ $expected ]] || mask=$((mask | TAINT_WARN))

	if [[ -z $(told "$dir" started) ]]; then
		echo "the guest did not start${timed_out:+ in time}:" \
			"${report:-$(tail -qn1 "$dir/console.log" "$dir/qemu.log" | tail -n1)}"
		return "$EXIT_ERROR"
	elif [[ $report ]]; then
		echo "$report"
		return "$EXIT_REPORT"
	elif ((${taint:-0} & mask)); then
		echo "the kernel warned (taint $taint)"
		return "$EXIT_REPORT"
	elif [[ $2 == "$((128 + $(kill -l XFSZ)))" ]]; then
		echo "the guest wrote more than it may"
		return "$EXIT_HUNG"
	elif [[ -z $status ]]; then
		if [[ $timed_out ]]; then echo "the guest hung"; else echo "the guest died"; fi
		return "$EXIT_HUNG"
	elif ((status)); then
		echo "exit status $status"
		return "$EXIT_FAILED"
	fi
	echo ok
}

# split_console RAW DIR: writes DIR/console.log and, of the kernel's own
# messages alone, DIR/kernel.log. Control characters become visible text.
split_console()
{
	sed 's/\r$//' "$1" | cat -v |
		CONSOLE_LOG=$2/console.log awk -f "$SCRIPTS/vm/lib/console.awk" >"$2/kernel.log"
}
