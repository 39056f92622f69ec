#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# Stands in for syz-execprog, and prints as it does. The only call that it makes is
# one that names rxe or siw, which adds such a device.

PATH=/usr/sbin:/usr/bin
[[ $* =~ -executor=([^ ]+).*-repeat=([0-9]+) && -x ${BASH_REMATCH[1]} ]] || exit 2
rounds=${BASH_REMATCH[2]}
for ((round = 0; round < rounds; round++)); do
	grep -v -e '^#' -e '^$' "${*: -1}" | while read -r call; do
		errno=0
		if [[ $call =~ rxe|siw ]]; then
			driver=${BASH_REMATCH[0]}
			ip link add "$driver" type dummy 2>/dev/null &&
				rdma link add "${driver}0" type "$driver" netdev "$driver" || errno=17
		fi
		printf '%s\n' '2026/01/01 00:00:00 executing program:' "$call" '' \
			"2026/01/01 00:00:01 CALL 0: signal 0, coverage 0 errno $errno"
	done
done
