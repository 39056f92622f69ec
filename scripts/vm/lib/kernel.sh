# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Which kernel and architecture a run is about, and how to call Kbuild for it.

# table FILE: its rows, without comments.
table() { grep -v -e '^#' -e '^$' "$1" || true; }

# kernel_field LINE COLUMN: from kernels.tsv. Empty for a line not in it.
kernel_field()
{
	table "$SCRIPTS/vm/kernels.tsv" |
		awk -F'\t' -v line="$1" -v n="$2" '$1 "" == line "" { print $n }'
}

kernel_column() { table "$SCRIPTS/vm/kernels.tsv" | cut -f"$1" | paste -sd' '; }

newest_line() { kernel_column 1 | cut -d' ' -f1; }

# KERNEL or, if kernels.tsv does not know it, the line it is taken to be like.
known_line() { kernel_field "$KERNEL" 1 | grep . || echo "${LIKE:-$(newest_line)}"; }

# The listed lines by their distance from KERNEL, the newer first where two are
# equally far. A major version has 20 minor ones. No backport suits a line that
# is newer than mainline.
nearest_lines()
{
	kernel_column 1 | tr ' ' '\n' | awk -v ours="$KERNEL" '
		function place(line, part) { split(line, part, "."); return part[1] * 20 + part[2] }
		{ ahead = place($1) - place(ours); print (ahead < 0 ? -ahead : ahead), $1 }
		NR == 1 && ahead < 0 { exit }' | sort -sn -k1,1 | cut -d' ' -f2
}

# Sets LIKE, for a tree of an unlisted line, to the nearest whose patches apply.
choose_like()
{
	local lines line

	mapfile -t lines < <(nearest_lines)
	for line in "${lines[@]}"; do
		if ((${#lines[@]} == 1)) ||
			LIKE=$line PATCH='' WITHOUT='' "$SCRIPTS/vm/apply.sh" >/dev/null 2>&1; then
			export LIKE=$line
			say "note: Linux $KERNEL is not a tested line; taking it to be like $line"
			return
		fi
	done
	export LIKE=${lines[0]}
	say "note: the patches of none of ${lines[*]} apply to Linux $KERNEL;" \
		"going on with the nearest, $LIKE"
}

# tree_version DIR: as in 7.3.8.
tree_version()
{
	awk '$1 ~ /^(VERSION|PATCHLEVEL|SUBLEVEL)$/ && $2 == "=" && n++ < 3 {
		printf "%s%d", (n > 1 ? "." : ""), $3 }' "$1/Makefile"
}

# Checks LINUX, KERNEL and ARCH and fills in their defaults. With LINUX, KERNEL
# is that tree's line, and LIKE the listed one that stands in for an unlisted one.
select_kernel()
{
	local version

	if [[ ${LINUX:-} ]]; then
		LINUX=$(user_path "$LINUX")
		[[ -d $LINUX ]] || die "LINUX: '$LINUX' is not a directory"
		version=$(tree_version "$LINUX" 2>/dev/null) || true
		[[ $version == *.*.* && -d $LINUX/drivers/infiniband/core ]] ||
			die "LINUX: '$LINUX' is not a kernel source tree"
		[[ ${KERNEL:-${version%.*}} == "${version%.*}" ]] ||
			die "KERNEL=$KERNEL, but LINUX is Linux $version"
		KERNEL=${version%.*}
		[[ -z ${LIKE:-} || $(kernel_field "$LIKE" 1) ]] ||
			die "LIKE must be one of $(kernel_column 1), not '$LIKE'"
	else
		: "${KERNEL:=$(newest_line)}"
		[[ $(kernel_field "$KERNEL" 1) ]] ||
			die "KERNEL must be one of $(kernel_column 1), not '$KERNEL'" \
				"for any other, give its tree as LINUX="
	fi

	case ${ARCH:=$HOSTTYPE} in
	x86 | amd64) ARCH=x86_64 ;;
	aarch64) ARCH=arm64 ;;
	esac
	case $ARCH in
	x86_64) MACHINE=x86_64 DEBIAN_ARCH=amd64 IMAGE=arch/x86/boot/bzImage ;;
	arm64) MACHINE=aarch64 DEBIAN_ARCH=arm64 IMAGE=arch/arm64/boot/Image ;;
	*) die "ARCH must be x86_64 or arm64, not '$ARCH'" ;;
	esac
	CROSS=
	[[ $MACHINE == "$HOSTTYPE" ]] || CROSS=$MACHINE-linux-gnu-
	export LINUX KERNEL ARCH
	[[ ${LIKE:-} || $(kernel_field "$KERNEL" 1) ]] || choose_like
}

# tree_files DIR: the sources in a tree, without what was built in it. Debian's
# trees ignore /*, so the top level has rules of its own here.
tree_files()
{
	plain_git init -q --bare "$SCRATCH/empty.git"
	plain_git -C "$1" --git-dir="$SCRATCH/empty.git" --work-tree=. \
		-c core.quotePath=off ls-files --others \
		--exclude-per-directory=.gitignore -x '!/*' -x '/.*' -x '/*.a' \
		-x '/vmlinu*' -x '/modules.*' -x /Module.symvers -x /System.map |
		sed '/\/$/d' | sort
}

# kbuild DIR ARGS...: make in a clean environment. The fixed KBUILD_BUILD_*
# values keep vmlinux from being linked again when only a module has changed.
kbuild()
{
	env -i PATH="$PATH" HOME="$HOME" LC_ALL=C \
		CCACHE_DIR="$CACHE/ccache" CCACHE_DEPEND=1 CCACHE_NOHASHDIR=1 \
		CCACHE_SLOPPINESS=include_file_ctime,include_file_mtime,time_macros \
		KBUILD_BUILD_TIMESTAMP='Thu Jan  1 00:00:00 UTC 1970' \
		KBUILD_BUILD_USER=user KBUILD_BUILD_HOST="$NAME" KBUILD_BUILD_VERSION=1 \
		make -C "$1" -j"${JOBS:-$(nproc)}" ARCH="$ARCH" CROSS_COMPILE="$CROSS" \
		CC="ccache ${CROSS}gcc" LOCALVERSION= KCFLAGS=-g1 "${@:2}"
}

# snapshot_info SNAPSHOT KEY: arch, line, version, release or label.
snapshot_info() { sed -n "s/^$2=//p" "$1/info"; }
