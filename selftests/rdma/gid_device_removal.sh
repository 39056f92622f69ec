#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# Delete an RDMA device while rping holds one of its GIDs. The kernel warns if
# a reference is left when the device is freed; for iWARP, only with
# CONFIG_INFINIBAND_GID_REFCNT_TRACKER.

# shellcheck source=/dev/null
source "$(dirname "$0")/lib.sh"

# start_rping DRIVER listener|connection: sets rping_pids.
start_rping()
{
	link_add "$DEV" "$1" veth0 &&
	spawn rping -s -a "$ADDR" && rping_pids=($!) &&
	expect 1 count_cm_ids "$DEV" LISTEN || return
	[[ $2 == connection ]] || return 0

	spawn rping -c -a "$ADDR" && rping_pids+=($!) &&
	expect 2 count_connected_qps "$DEV"
}

is_listed()
{
	rdma dev show | grep -c " $DEV:"
}

# On RoCE, the QPs and the CM's paths hold the GID too.
delete_rxe_under()
{
	start_rping rxe "$1" &&
	link_del "$DEV"
}

# siw cannot take a verbs context away, so the deletion waits for rping to exit.
delete_siw_under()
{
	local deletion

	start_rping siw "$1" || return
	link_del "$DEV" & deletion=$!
	expect 0 is_listed || return
	kill "${rping_pids[@]}" 2>/dev/null
	wait "$deletion"
}

# iWARP takes its one GID before it finds that the address is not its own.
after_refused_bind()
{
	local said

	link_add "$DEV" siw veth0 &&
	adf_ip_addr_add veth1 198.51.100.1/24 || return

	said=$(LC_ALL=C timeout "$WAIT_TIMEOUT" rping -s -a 198.51.100.1 2>&1)
	[[ $said == *"rdma_bind_addr: No such device"* ]] ||
		fail "the bind was not refused for want of a device: $said"
}

require_tools rping
require_modules rdma_rxe siw
run_cases after_refused_bind \
	"delete_siw_under listener" "delete_siw_under connection" \
	"delete_rxe_under connection" "delete_rxe_under listener"
