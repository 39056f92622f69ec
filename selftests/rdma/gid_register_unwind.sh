#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Let the registration of an rxe device run out of memory, later each time,
# while its netdev keeps changing. Netdev events fill the GID table from early
# on, so every error path has to stop them before it empties the table.

# shellcheck source=/dev/null
source "$(dirname "$0")/lib.sh"

FAILSLAB=/sys/kernel/debug/failslab

# set_failslab NAME VALUE: until the end of the case.
set_failslab()
{
	defer write "$FAILSLAB/$1" "$(<"$FAILSLAB/$1")"
	write "$FAILSLAB/$1" "$2"
}

write()
{
	echo "$2" >"$1"
}

# Each change of the MAC address replaces the GID of every IP address.
keep_changing_mac()
{
	exec ip -batch <(
		printf 'address add 198.51.100.%d/32 dev veth0\n' {1..32}
		while printf 'link set veth0 address 02:00:00:00:00:0%d\n' 1 2; do :; done
	)
}

# fault_in_files PID: reading a page from 9p allocates, and a failure kills PID.
fault_in_files()
{
	local range perms path start end

	while read -r range perms _ _ _ path; do
		[[ $perms == r* && $path == /* ]] || continue
		start=$((0x${range%-*})) end=$((0x${range#*-}))
		dd if="/proc/$1/mem" of=/dev/null bs=1M iflag=skip_bytes,count_bytes \
			skip="$start" count=$((end - start)) status=none || return
	done <"/proc/$1/maps"
}

# rdma has finished the first line when it complains about the second.
try_link_add()
{
	local line

	printf '%s\n' "link add $DEV type rxe netdev veth0" end_of_try >&"${COPROC[1]}"
	until [[ $line == *end_of_try* ]]; do
		read -r line <&"${COPROC[0]}" || return
	done
}

memory_runs_out()
{
	local bytes changer

	# One process for all tries, so that no failure hits its start.
	coproc { exec rdma -f -b - 2>&1; }
	defer kill_process "$COPROC_PID"
	defer link_del "$DEV"
	spawn keep_changing_mac && changer=$!

	set_failslab verbose 0
	set_failslab ignore-gfp-wait N
	set_failslab task-filter Y
	set_failslab times -1
	set_failslab space 0
	set_failslab probability 100
	echo end_of_try >&"${COPROC[1]}"
	read -r _ <&"${COPROC[0]}"
	fault_in_files "$COPROC_PID" || return
	write "/proc/$COPROC_PID/make-it-fail" 1

	# Twice what it takes to get past the GID table. Sysfs takes megabytes.
	for ((bytes = 512; bytes <= 48 * 1024; bytes += 512)); do
		write "$FAILSLAB/space" "$bytes"
		try_link_add || return
		[[ ! -e /sys/class/infiniband/$DEV ]] || fail "no allocation failed" || return
	done
	kill "$changer" || fail "the MAC address stopped changing" || return

	# It was only memory that the tries lacked.
	write "/proc/$COPROC_PID/make-it-fail" 0
	try_link_add && expect yes dev_exists "$DEV"
}

require_modules rdma_rxe
[[ -d $FAILSLAB ]] || skip_all "needs CONFIG_FAILSLAB and CONFIG_FAULT_INJECTION_DEBUG_FS"
run_cases memory_runs_out
