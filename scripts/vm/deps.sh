#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: deps.sh [--no-boot]
# Installs what it takes to build and boot a kernel for ARCH, and refuses a machine
# that cannot boot it.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
select_kernel

if [[ ${1:-} != --no-boot ]]; then
	[[ -z $CROSS ]] || on_debian ||
		die "this machine cannot boot ARCH=$ARCH" "that guest is unpacked from Debian's packages"
	[[ /bin -ef /usr/bin ]] || die "the guest needs a host whose /bin is /usr/bin"
	[[ -d /usr/local && ! -L /usr/local ]] ||
		die "the guest needs a host whose /usr/local is a directory"
fi

packages=(bc binutils bison ccache coreutils diffutils dos2unix file findutils flex gcc git
	ibverbs-providers ibverbs-utils iproute2 iputils-ping kmod libc6-dev libelf-dev make mawk
	mount perl procps python3 rdmacm-utils rsync tar util-linux xz-utils)
# Debian has moved it out of util-linux.
compgen -G '/usr/*bin/pivot_root' >/dev/null || packages+=(util-linux-extra)
case $ARCH in
x86_64) packages+=(qemu-system-x86) ;;
arm64) packages+=(qemu-system-arm) ;;
esac
[[ -z $CROSS ]] || packages+=("gcc-${MACHINE/_/-}-linux-gnu" "libc6-dev-$DEBIAN_ARCH-cross")
need "${packages[@]}"
