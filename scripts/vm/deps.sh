#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: deps.sh
# Installs what it takes to build and boot a kernel for ARCH.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
select_kernel

packages=(bc:bc binutils:addr2line bison:bison ccache:ccache dos2unix:dos2unix
	file:file flex:flex gcc:gcc git:git iproute2:rdma iputils-ping:ping kmod:depmod libc6-dev
	libelf-dev make:make perl:perl procps:ps python3:python3 rsync:rsync
	xz-utils:xz ibverbs-providers ibverbs-utils:ibv_devinfo rdmacm-utils:rping)
# The guest needs it, and Debian has moved it out of util-linux.
[[ -x /usr/sbin/pivot_root ]] || packages+=(util-linux-extra:pivot_root)
case $ARCH in
x86_64) packages+=(qemu-system-x86:qemu-system-x86_64) ;;
arm64) packages+=(qemu-system-arm:qemu-system-aarch64) ;;
esac
if [[ $CROSS ]]; then
	packages+=("gcc-${MACHINE/_/-}-linux-gnu:${CROSS}gcc"
		"libc6-dev-$DEBIAN_ARCH-cross" mmdebstrap:mmdebstrap)
fi
need "${packages[@]}"
