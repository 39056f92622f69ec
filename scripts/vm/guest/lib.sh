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

has_warned()
{
	local taint

	read -r taint </proc/sys/kernel/tainted
	((taint & (1 << 7 | 1 << 9)))
}

# Starting sleep would take longer than this.
nap()
{
	[[ -p /run/silence ]] || mkfifo /run/silence
	read -rt 0.2 <>/run/silence || true
}

# Returns once every device has been released. One that is on its way out has
# left sysfs already, but its driver cannot be unloaded until it is gone.
release_devices()
{
	local driver devices entries

	until devices=(/sys/class/infiniband/*) && ((${#devices[@]} == 0)); do
		remove_links
	done
	for driver in rdma_rxe siw; do
		while [[ -e /sys/module/$driver/refcnt ]]; do
			rmmod "$driver" || sleep 1
		done
	done
	# A GID entry that is still there is reported when the last user of its device has gone.
	while entries=(/sys/kernel/debug/ref_tracker/rdma_gid-*) && ((${#entries[@]})) && ! has_warned; do
		sleep 1
	done
	# For the releases that are deferred, and for drivers that are built in.
	sleep 2
}

# within SECONDS COMMAND: fails, and tells the host, if that was too short. Once the
# kernel has warned the devices may never go, and the wait is shorter.
within()
{
	local start=$SECONDS seconds=$1

	"$2" &>/dev/null &
	while [[ -d /proc/$! ]]; do
		nap
		! has_warned || seconds=$(($1 / 3))
		((SECONDS - start <= seconds)) || { tell stuck 1 && return 1; }
	done
}
