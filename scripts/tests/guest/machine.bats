# SPDX-License-Identifier: GPL-2.0
# The guest itself: the probe for KVM, its limits, and make shell.

load ../helpers

# stand_in_for_kvm COMMAND: what QEMU runs when it is asked for KVM.
stand_in_for_kvm()
{
	mkdir bin
	cat >bin/qemu-system-x86_64 <<-END
		#!/bin/bash
		qemu=$(command -v qemu-system-x86_64)
		[[ \$* == *'-accel kvm'* ]] || exit 1
		set -- "\${@/#kvm/tcg}"
		set -- "\${@/#host/max,la57=off}"
		exec $1
	END
	chmod +x bin/*
	SNAPSHOT=$("$SCRIPTS/vm/build.sh")
	export PATH=$WORK/bin:$PATH KVM_DEVICE=/dev/null XDG_CACHE_HOME=$BATS_TEST_TMPDIR SNAPSHOT
	unset ACCEL
}

# shellcheck disable=SC2016
probe() { with_libs eval 'select_kernel; make_scratch; choose_accelerator "$SNAPSHOT"; echo "$ACCEL"'; }

@test "KVM is chosen if a guest boots with it, and the answer is kept" {
	# shellcheck disable=SC2016
	stand_in_for_kvm '$qemu "$@"'
	[[ $(KVM_PROBE_SECONDS=300 probe) == kvm ]]
	[[ $(KVM_PROBE_SECONDS=1 probe) == kvm ]]
}

@test "KVM is not chosen if the guest never starts" {
	stand_in_for_kvm 'sleep 100'
	[[ $(KVM_PROBE_SECONDS=1 probe) == tcg ]]
}

@test "KVM is not blamed if emulation does no better" {
	stand_in_for_kvm false
	run -0 probe
	[[ $output != *KVM* && -z $(find "$XDG_CACHE_HOME" -name 'probed-*') ]]
}

@test "a guest that writes without end is stopped" {
	run -4 "$SCRIPTS/vm/boot.sh" --quiet --dir run "$("$SCRIPTS/vm/build.sh")" 'cat /dev/zero >/dev/vport*p3'
	[[ $(<run/verdict) == 'the guest wrote more than it may' ]]
}

@test "make shell has an rxe device ready, and its files come back" {
	# shellcheck disable=SC2016,SC2094
	{
		timeout 1200 sh -c 'until grep -qs "guest:.*#" typescript; do sleep 1; done'
		echo 'rdma link >$JOB/links; exit'
		timeout 600 sh -c 'until grep -q "^Logs" typescript; do sleep 1; done'
	} | TOP=$TOP script -qefc 'make -C "$TOP" shell' typescript
	grep 'rxe0/1 state ACTIVE' "$(sed -n 's/^Logs.*: \(.*\)\r/\1/p' typescript)/links"
}

@test "a virtme-ng from pip install --user finds its modules" {
	export XDG_CACHE_HOME=${XDG_CACHE_HOME:-$HOME/.cache} HOME=$WORK PATH=$WORK/bin:$PATH
	modules=$(/usr/bin/python3 -m site --user-site)
	mkdir -p bin "$modules"
	echo "open('$WORK/imported', 'w')" >"$modules/virtme_ng.py"
	printf '%s\n' '#!/usr/bin/python3' 'import virtme_ng' >bin/vng
	chmod +x bin/vng
	ACCEL=tcg run ! "$SCRIPTS/check/vng.sh"
	[[ -e imported ]]
}
