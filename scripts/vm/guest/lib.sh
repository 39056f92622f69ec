# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# For the programs in bin/, which load modules and delete devices.

if [[ ${JOB:-} != /run/job ]]; then
	echo "$0 runs only in the guest of boot.sh" >&2
	exit 2
fi
shopt -s nullglob
KSFT_SKIP=4

# tell NAME NUMBER: for the host, which reads it with told().
tell()
{
	local port=(/dev/vport*p1)

	echo "$1 $2" >"${port[0]}"
}

# add_link rxe|siw: an RDMA device named DRIVER0 on a veth with the address $ADDRESS.
ADDRESS=192.0.2.1
add_link()
{
	modprobe "${1/rxe/rdma_rxe}"
	ip -batch - <<-END && rdma link add "${1}0" type "$1" netdev veth0
		link add veth0 type veth peer name veth1
		address add $ADDRESS/24 dev veth0
		link set veth1 up
		link set veth0 up
	END
}

# A leak is reported only when its device is released.
remove_links()
{
	local device

	for device in /sys/class/infiniband/*; do
		rdma link delete "${device##*/}"
	done
	[[ ! -e /sys/class/net/veth0 ]] || ip link delete veth0
}

# Returns once every device has been released. One that is on its way out has
# left sysfs already, but its driver cannot be unloaded until it is gone.
release_devices()
{
	local driver devices

	until devices=(/sys/class/infiniband/*) && ((${#devices[@]} == 0)); do
		remove_links
	done
	for driver in rdma_rxe siw; do
		while [[ -e /sys/module/$driver/refcnt ]]; do
			rmmod "$driver" || sleep 1
		done
	done
	# For the releases that are deferred, and for drivers that are built in.
	sleep 2
} &>/dev/null

# release_devices_within SECONDS: tells the host if that was too short. Once the
# kernel has warned they may never go, and the wait is shorter.
release_devices_within()
{
	local start=$SECONDS taint

	release_devices &
	while [[ -d /proc/$! ]]; do
		sleep 1
		read -r taint </proc/sys/kernel/tainted
		if ((SECONDS - start > (taint & (1 << 7 | 1 << 9) ? $1 / 3 : $1))); then
			tell stuck 1
			return
		fi
	done
}
