#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: fetch.sh
# Prints the directory of the unpatched source of KERNEL, which it downloads and
# verifies the first time, or that of LINUX. Never write there.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/lib/common.sh"
select_kernel
if [[ ${LINUX:-} ]]; then
	printf '%s\n' "$LINUX"
	exit
fi

tested=$(kernel_field "$KERNEL" 2)
source_dir=$BUILD_ROOT/sources/$tested

# Rows of: upstream version, source package, Debian version.
debian_candidates()
{
	private_apt "$SCRATCH/deb-src" apt-cache showsrc --only-source \
		linux "linux-$KERNEL" 2>/dev/null |
		awk -v prefix="$KERNEL." '
			$1 == "Package:" { package = $2 }
			$1 == "Version:" && index($2, prefix) == 1 {
				upstream = $2
				sub(/-.*/, "", upstream)
				print upstream, package, $2
			}' | sort -urV
}

upstream_tarball()
{
	echo "Debian's source package $1 $2" >origin
	private_apt "$SCRATCH/deb-src" apt-get -qq source --download-only \
		--tar-only --only-source "$1=$2" &&
		mv ./*.orig.tar.xz linux.tar.xz
}

# The same release with Debian's patches, for when the tarball is gone.
packaged_tarball()
{
	echo "Debian's linux-source-$KERNEL $2, with Debian's patches" >origin
	[[ -d $SCRATCH/deb ]] || private_apt_update "$SCRATCH/deb" deb "${suites[@]}"
	private_apt "$SCRATCH/deb" apt-get -qq download "linux-source-$KERNEL=$2" &&
		dpkg-deb --fsys-tarfile ./*.deb |
		tar -xO "./usr/src/linux-source-$KERNEL.tar.xz" >linux.tar.xz
}

# The tested version, else the newest that is really there: mirrors list some
# that they do not have. apt checks each file against the signed index.
from_debian()
{
	local upstream method package version

	read -ra suites <<<"$(kernel_field "$KERNEL" 4)"
	private_apt_update "$SCRATCH/deb-src" deb-src "${suites[@]}"
	debian_candidates >candidates
	for upstream in $tested $(cut -d' ' -f1 candidates | uniq | grep -vxF "$tested"); do
		for method in upstream_tarball packaged_tarball; do
			while read -r _ package version; do
				"$method" "$package" "$version" </dev/null && return
			done < <(grep "^$upstream " candidates)
		done
	done
	echo "no Debian mirror had Linux $KERNEL"
	from_kernel_org
}

from_kernel_org()
{
	local url=${KERNEL_MIRROR:-https://cdn.kernel.org/pub/linux/kernel}/v${KERNEL%%.*}.x
	local file=linux-$tested.tar.xz

	echo "$url" >origin
	curl -fsSL -O "$url/sha256sums.asc" && curl -fsSL -O "$url/$file" &&
		grep " $file\$" sha256sums.asc | sha256sum -c &&
		mv "$file" linux.tar.xz && return
	echo "error: no verified $file from $url; try again, or give a tree as LINUX="
	return 1
}

download()
{
	local from=from_debian version

	need curl xz-utils
	on_debian || from=from_kernel_org
	cd "$SCRATCH"
	step "downloading Linux $KERNEL" "$source_dir.log" "$from"
	mkdir linux
	step "unpacking Linux $KERNEL" "$source_dir.log" \
		tar -xvf linux.tar.xz -C linux --strip-components=1 --no-same-owner
	version=$(tree_version linux)
	say "took Linux $version from $(<origin)"
	[[ $version == "$tested" ]] ||
		say "note: the series was tested on $tested, which could not be had"
	publish linux "$source_dir"
}

if [[ ! -d $source_dir ]]; then
	make_scratch
	lock "$source_dir.lock" "downloading Linux $KERNEL"
	[[ -d $source_dir ]] || download
fi
printf '%s\n' "$source_dir"
