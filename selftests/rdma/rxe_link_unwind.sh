#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# The rxe devices of a namespace share two UDP sockets. A link that cannot be
# added has to give up its share of them, and no more than that.

# shellcheck source=/dev/null
source "$(dirname "$0")/lib.sh"

# A siw device takes a name, but no socket. rxe finds that the name is taken
# only after it has set up its sockets.
TAKEN=${DEV}_siw

# Port 4791, over IPv4 and IPv6.
bound_sockets()
{
	cat /proc/net/udp /proc/net/udp6 | grep -c ':12B7 '
}

# A taken name gives ENFILE.
ADD_TAKEN="link add $TAKEN type rxe netdev veth1"
REFUSED="Too many open files in system"

fail_to_add()
{
	[[ $(LC_ALL=C rdma -b - <<<"$ADD_TAKEN" 2>&1) == *"$REFUSED"* ]] ||
		fail "the add was not refused for its name"
}

failed_add_alone()
{
	fail_to_add &&
	expect 0 bound_sockets
}

failed_add_beside_device()
{
	link_add "$DEV" rxe veth0 &&
	fail_to_add &&
	expect 2 bound_sockets &&
	link_del "$DEV" &&
	expect 0 bound_sockets
}

# The adds begin before the deletion, and go on until it is over.
failed_adds_race_with_delete()
{
	local said

	link_add "$DEV" rxe veth0 && said=$(mktemp) && defer rm "$said" || return
	LC_ALL=C rdma -f -b - < <(yes "$ADD_TAKEN") &>"$said" &
	defer kill_process $!
	expect 1 grep -cm1 "$REFUSED" "$said" &&
	link_del "$DEV" &&
	{ kill $! || fail "the adds ended before the deletion"; } || return
	wait $!
	expect 0 bound_sockets
}

require_modules rdma_rxe siw
link_add "$TAKEN" siw veth0 || ktap_exit_fail_msg "cannot add a siw device"
run_cases failed_add_alone failed_add_beside_device failed_adds_race_with_delete
