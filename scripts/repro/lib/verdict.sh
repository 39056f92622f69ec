# shellcheck shell=bash
# What a reproducer's run shows.

# show_reports SNAPSHOT DIR: each distinct report of a run, and the holders.
show_reports()
{
	"$SCRIPTS/repro/decode.sh" --reports "$1" <"$2/kernel.log" | tee "$2/report.txt"
}

# other_report DIR: prints a fault that is no warning of the kernel's, if there is one.
other_report()
{
	grep -m1 -oP '\] \Kinfiniband \S+ port \d+: netdev \S+ is waiting: .*' "$1/kernel.log" ||
		! grep -qx 'BUG: memory leak' "$1/output.log" || echo "the program reported a memory leak"
}

# faults DIR STATUS-OF-BOOT: one a line, the most telling first.
faults()
{
	python3 -B "$SCRIPTS/repro/lib/faults.py" "$1/kernel.log" "$REPORT"
	other_report "$1" | tr -d 0-9
	(($2 != EXIT_REPORT)) || echo 'a report'
}

# why_inconclusive DIR plain|syzkaller|log: prints nothing if the run was clean.
why_inconclusive()
{
	local status killed removal

	removal=$(grep -m1 -oP '\] \Kinfiniband \S+ removal is waiting: .*' "$1/kernel.log") || true
	status=$(told "$1" exit) killed=$(told "$1" killed)
	if [[ $(<"$1/verdict") != ok ]]; then
		cat "$1/verdict"
	elif grep -qE '\*\* [0-9]+ printk messages dropped \*\*$' "$1/console.log"; then
		echo "the kernel dropped messages, and a report may have been among them"
	elif [[ $(told "$1" tasks_left) ]]; then
		echo "$(told "$1" tasks_left) of the reproducer's tasks did not end when they were killed"
	elif [[ $removal ]]; then
		echo "$removal"
	elif [[ $(told "$1" failed_setups) != 0 ]]; then
		grep -m1 '^the set-up failed' "$1/output.log" || echo "the set-up failed"
	elif [[ $2 == syzkaller && $(told "$1" finished) == 0 ]]; then
		if ((${killed:-0})); then
			echo "the program's watchdog killed each of its $killed iterations; try a higher SLOWDOWN="
		else
			echo "no iteration of the program ran to its end"
		fi
	elif ((${status:-0})); then
		echo "the reproducer failed with exit status $status"
	elif [[ $2 == log && -z $status ]]; then
		echo "the time ran out before the programs had run; try a higher TIMEOUT="
	elif [[ $2 == log && $(told "$1" calls_dropped) != 0 ]]; then
		echo "$(told "$1" calls_dropped) calls were left out: they are cut off in the log," \
			"or your syzkaller does not know them"
	elif [[ $(told "$1" calls_not_reached) == [1-9]* ]]; then
		echo "the programs that use RDMA did not reach $(told "$1" calls_not_reached) of their calls"
	elif [[ $2 == log && $(told "$1" programs_run) != "$(told "$1" programs_asked)" ]]; then
		echo "some of the programs gave no result"
	elif [[ $(told "$1" rounds_left) ]]; then
		echo "the time ran out with $(told "$1" rounds_left) rounds to go; try a higher TIMEOUT="
	elif [[ $(told "$1" devices) != [1-9]* ]]; then
		echo "the reproducer made no RDMA device"
	elif [[ $(told "$1" stuck) ]]; then
		echo "the RDMA devices could not be removed and freed, so a leak could not show"
	fi
}

# what_was_reached DIR plain|syzkaller|log
what_was_reached()
{
	local devices finished freed=', and as many freed'

	devices=$(told "$1" devices) finished=$(told "$1" finished)
	[[ $devices ]] || return 0
	[[ $devices != 0 && -z $(told "$1" stuck) ]] || freed=''
	echo "  RDMA devices: $devices made$freed"
	case $2 in
	plain) echo "  rounds:       $(told "$1" rounds)" ;;
	log) echo "  programs:     $(told "$1" programs_run) ran, of $(told "$1" programs_asked) with the repeats" ;;
	syzkaller)
		echo "  iterations:   $finished finished, $(told "$1" killed) killed"
		((devices == 0 || devices >= finished)) ||
			echo "                at most $devices of them can have raced with a removal"
		;;
	esac
	[[ ! -f $1/programs.syz ]] || python3 -B "$SCRIPTS/repro/lib/errnos.py" "$1"/{programs.syz,told.log}
	awk '/ FAULT_INJECTION: forcing/ { n++ } END { if (n) print "  faults:       " n " injected" }' \
		"$1/kernel.log"
	if [[ $(told "$1" exit) ]]; then
		echo "  end:          it exited after $(told "$1" seconds) s"
	else
		echo "  end:          it was stopped after $(told "$1" seconds) s"
	fi
}

# print_verdict DIR KIND STATUS-OF-BOOT: fails unless it is "clean".
print_verdict()
{
	local reason

	echo
	reason=$(other_report "$1")
	(($3 != EXIT_REPORT)) || reason=$(<"$1/verdict")
	if [[ $reason ]]; then
		echo "report: $reason"
		what_was_reached "$1" "$2" | sed '/^  call /d'
		echo "The run showed a fault. Saved in $1/report.txt"
		return "$EXIT_FAILED"
	fi
	reason=$(why_inconclusive "$1" "$2")
	if [[ $reason ]]; then
		echo "inconclusive: $reason"
		what_was_reached "$1" "$2"
		echo "Logs: $1"
		return $(($3 == EXIT_ERROR ? EXIT_ERROR : EXIT_FAILED))
	fi
	echo "clean: this run showed no fault"
	what_was_reached "$1" "$2"
	echo "No leak and no other report. Logs: $1"
}
