#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0
# Other machines than ours: other distributions, architectures and disks.

load ../helpers

# stand_in COMMAND BODY
stand_in()
{
	mkdir -p bin
	printf '%s\n' '#!/bin/bash' "$2" >"bin/$1"
	chmod +x "bin/$1"
	export PATH=$WORK/bin:$PATH
}

distribution()
{
	printf '%s\n' "$@" >os-release
	export OS_RELEASE=$WORK/os-release
}

@test "off Debian, only what is missing is listed, by the distribution's names" {
	copy_project
	printf '%s\t%s\t%s\t%s\n' absent no-such-command for-fedora - \
		absent-dev '/usr/include/no-such-*.h' - for-arch >>"$COPY/scripts/vm/packages.tsv"
	while IFS='|' read -r id like expected; do
		distribution "ID=$id" "ID_LIKE=$like"
		SCRIPTS=$COPY/scripts run -2 with_libs need absent git iproute2 absent-dev
		[[ ${lines[0]} == 'error: not installed: no-such-command /usr/include/no-such-*.h' ]]
		[[ ${lines[1]} == *"$expected" ]]
	done <<-END
		ubuntu|debian|apt-get install absent absent-dev
		fedora||dnf install absent-dev for-fedora
		manjaro|arch|pacman -S absent for-arch
		other||of Debian's absent absent-dev
	END
}

@test "every package that a script asks for can be looked for" {
	asked=$(find "$SCRIPTS" -name '*.sh' -exec cat {} + | sed -z 's/\\\n//g' |
		sed -nE 's/^([^#]*\|\| |\s*)need ([a-z].*)/\2/p' | xargs -n1)
	asked+=$'\n'$(grep -Pzo 'packages\+?=\(\K[a-z][^)]*' "$SCRIPTS/vm/deps.sh" | tr '\0' ' ' | xargs -n1)
	[[ $asked == *rdmacm-utils* && $asked == *bats* ]]
	run -1 grep -vxFf <(cut -f1 "$SCRIPTS/vm/packages.tsv") <<<"$asked"
}

@test "the default architecture is the host's" {
	# shellcheck disable=SC2016
	HOSTTYPE=aarch64 ARCH='' run -0 with_libs eval 'select_kernel; echo "$ARCH:$CROSS"'
	[[ $output == arm64: ]]
}

@test "an architecture that this host cannot boot is refused before the build" {
	distribution ID=fedora
	HOSTTYPE=aarch64 ARCH=x86_64 run -2 "$SCRIPTS/selftests.sh"
	[[ ${lines[0]} == 'error: this machine cannot boot ARCH=x86_64' ]]
}

@test "a full disk is named with its path, also if it fills up on the way" {
	stand_in df "echo Avail; [[ -e '$WORK/full' ]] && echo 4 || echo 99999999"
	export XDG_CACHE_HOME=$BATS_TEST_TMPDIR
	run -2 with_libs eval 'make_scratch; touch full; step writing log false'
	says "the disk that holds $XDG_CACHE_HOME/rdma-gid-tracker is full"
	run -2 "$SCRIPTS/vm/apply.sh"
	[[ ${lines[0]} == 'error: the disk that holds '* ]]
}

@test "off Debian, a sparse that is too old is called so" {
	distribution ID=ubuntu
	# shellcheck disable=SC2016
	stand_in sparse '[[ $1 == --version ]] && echo 0.6.4 || echo "error: bad token"'
	# shellcheck disable=SC2016
	SOURCE=$("$SCRIPTS/vm/fetch.sh") run -2 with_libs eval \
		'. "$SCRIPTS/check/lib/check-sources.sh"; usable_sparse'
	says 'too old for this kernel: 0.6.4'
}

@test "a shallow clone is not taken to disprove the Fixes: tags" {
	small_kernel linux
	test_git -C linux commit -q --allow-empty -m second
	test_git -C linux commit -q --allow-empty -m third
	git clone -q --depth 2 "file://$WORK/linux" shallow
	LINUX=shallow run "$SCRIPTS/check/lint.sh" fixes-tags
	says 'needs LINUX= a clone with all its history'
}
