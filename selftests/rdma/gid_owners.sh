#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
#
# With CONFIG_INFINIBAND_GID_OWNERS, the log and debugfs name the process that
# pins a GID entry, and no other. Only names and addresses are sought in the log.

# shellcheck source=/dev/null
source "$(dirname "$0")/lib.sh"

PINNED=198.51.100.1
OWNERS=/sys/kernel/debug/rdma_gids
INIT_PID_NS='pid:[4026531836]'

# start NAME ARG...: rping, as a process of that name.
start()
{
	ln -sf "$(command -v rping)" "$links/$1" && spawn "$links/$1" "${@:2}"
}

# records PATTERN: how many records of $DEV match.
records()
{
	grep -cE "$1" "$OWNERS/$index"
}

# logged PATTERN: how many lines of the log match, since the case began.
logged()
{
	dmesg | sed -n "/$mark\$/,\$p" | grep -c -- "$1"
}

# add_device rxe|siw
add_device()
{
	mark="$DEV case $((++cases))"
	echo "$mark" >/dev/kmsg
	link_add "$DEV" "$1" veth0 && IFS=: read -r index _ < <(rdma dev show "$DEV")
}

# pin NETDEV: "culprit" listens on an address of it, and "bystander" on $ADDR.
pin()
{
	add_device rxe &&
	ip address add "$PINNED/24" dev "$1" &&
	{ [[ $1 != veth0 ]] || defer ip address del "$PINNED/24" dev veth0; } &&
	expect 1 records "gid=::ffff:$PINNED " &&
	start culprit -s -a "$PINNED" && start bystander -s -a "$ADDR" &&
	expect 2 records "^owner .* type=cm_id "
}

only_culprit_is_logged()
{
	expect 1 logged culprit && expect 0 logged bystander
}

address_returns()
{
	pin veth0 &&
	ip address del "$PINNED/24" dev veth0 &&
	ip address add "$PINNED/24" dev veth0 &&
	only_culprit_is_logged &&
	expect 1 records "gid=::ffff:$PINNED .* state=deleted refs=1 other=0"
}

# More often than the log has room for, new addresses skip the slot that
# bystander pins, and then its own address returns.
stale_entry_hides_no_move()
{
	local i

	pin veth0 && defer ip address replace "$ADDR/24" dev veth0 && {
		echo "address del $ADDR/24 dev veth0"
		for i in {1..12}; do
			echo "address add 203.0.113.$i/32 dev veth0"
			echo "address del 203.0.113.$i/32 dev veth0"
		done
		for i in {1..12}; do
			echo "address add $ADDR/24 dev veth0"
			echo "address del $ADDR/24 dev veth0"
		done
		echo "address del $PINNED/24 dev veth0"
		echo "address add $PINNED/24 dev veth0"
	} | ip -batch - &&
	expect 1 logged "$PINNED.*$PINNED.*culprit" &&
	expect 1 logged "203.0.113.*bystander"
}

# A netdev that had the same GID has come and gone, and culprit's is made again.
gid_is_shared()
{
	local add="link add upper0 link veth0 type macvlan
		link set upper0 addrgenmode none
		link set upper0 up"

	ip -batch - <<<"$add" && defer ip link delete upper0 && pin upper0 &&
	ip -batch - <<-EOF &&
		${add//upper0/upper1}
		address add $PINNED/32 dev upper1
	EOF
	expect 2 records "gid=::ffff:$PINNED " &&
	ip -batch - <<-EOF &&
		link delete upper1
		link delete upper0
		$add
		address add $PINNED/24 dev upper0
	EOF
	only_culprit_is_logged
}

# The pinned address takes the slot of the next, which has to move up too.
neighbour_is_pushed_up()
{
	pin veth0 &&
	adf_ip_addr_add veth0 203.0.113.1/32 &&
	ip -batch - <<-EOF &&
		address del 203.0.113.1/32 dev veth0
		address del $PINNED/24 dev veth0
		address add $PINNED/24 dev veth0
		address add 203.0.113.1/32 dev veth0
	EOF
	expect 1 logged "203.0.113.1.*culprit" && expect 0 logged bystander
}

netdev_changes_namespace()
{
	local pod=pod$$

	ip netns add "$pod" && defer ip netns delete "$pod" &&
	ip link add upper0 link veth0 type macvlan &&
	ip link set upper0 addrgenmode none && ip link set upper0 up &&
	pin upper0 &&
	ip link set upper0 netns "$pod" &&
	ip -n "$pod" address add 203.0.113.1/24 dev upper0 &&
	only_culprit_is_logged
}

bond_fails_over()
{
	ip -batch - <<-EOF && defer ip link delete bond9 || return
		link add bond9 type bond mode active-backup
		link set bond9 addrgenmode none
		link set veth0 down
		link set veth1 down
		link set veth0 master bond9
		link set veth1 master bond9
		link set bond9 up
		address add $PINNED/24 dev bond9
	EOF
	add_device rxe && ip link set bond9 type bond active_slave veth0 &&
	expect 1 records "gid=::ffff:$PINNED " &&
	start culprit -s -a "$PINNED" && expect 1 records "^owner " &&
	ip link set bond9 type bond active_slave veth1 &&
	ip link set bond9 type bond active_slave veth0 &&
	expect 1 logged "$PINNED.*$PINNED.*culprit"
}

connection_has_two_owners()
{
	add_device rxe &&
	start server -s -a "$ADDR" && expect 1 records "^owner " &&
	start client -c -a "$ADDR" && expect 2 count_connected_qps "$DEV" &&
	expect 1 records "^owner .* type=QP id=[0-9]+ pid=$! comm=client\$" &&
	expect 1 records "^owner .* type=cm_id id=[0-9]+ pid=$! comm=client\$"
}

name_cannot_forge_a_record()
{
	add_device siw &&
	start $'a\nowner pid=1' -s -a "$ADDR" &&
	expect 1 records "pid=$! "'comm=a\\x0aowner\\x20pid\\x3d1$' &&
	expect 1 records "^owner "
}

# siw cannot take a file away. The other process has only rdma_cm's open.
removal_waits_for_an_open_file()
{
	local node opener

	add_device siw || return
	for node in /sys/class/infiniband_verbs/uverbs*; do
		[[ $(<"$node/ibdev") != "$DEV" ]] || break
	done
	ln -s "$(command -v sleep)" "$links/opener" &&
	spawn "$links/opener" 600 3<"/dev/infiniband/${node##*/}" && opener=$! &&
	spawn sleep 600 3</dev/infiniband/rdma_cm &&
	spawn rdma link delete "$DEV" && defer kill_process "$opener" &&
	expect 1 logged "$DEV.*uverbs.* 3 (opener, pid $opener)\$"
}

require_tools rping dmesg
require_modules ib_uverbs rdma_rxe siw macvlan bonding
[[ -d $OWNERS ]] || skip_all "needs CONFIG_INFINIBAND_GID_OWNERS"
[[ ! -e /proc/self/ns/pid || $(readlink /proc/self/ns/pid) == "$INIT_PID_NS" ]] ||
	skip_all "needs the initial PID namespace, whose pids the kernel prints"
links=$(mktemp -d) && defer rm -r "$links"

# The bond leaves veth0 down, so it comes last.
run_cases address_returns stale_entry_hides_no_move gid_is_shared \
	neighbour_is_pushed_up netdev_changes_namespace connection_has_two_owners \
	name_cannot_forge_a_record removal_waits_for_an_open_file bond_fails_over
