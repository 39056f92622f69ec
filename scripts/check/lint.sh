#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: lint.sh [CHECK]...
# Runs every checker, or those named here or in CHECKS. A checker that is missing
# or blind to a planted fault is an error.

# shellcheck source=scripts/lib/common.sh
. "$(dirname "$0")/../lib/common.sh"
# shellcheck source=scripts/check/lib/run.sh
. "$SCRIPTS/check/lib/run.sh"
# shellcheck source=scripts/check/lib/tree.sh
. "$SCRIPTS/check/lib/tree.sh"
# shellcheck source=scripts/check/lib/patches.sh
. "$SCRIPTS/check/lib/patches.sh"
# shellcheck source=scripts/check/lib/sources.sh
. "$SCRIPTS/check/lib/sources.sh"
[[ ${1:-} != -* ]] || usage

check_shellcheck()
{
	local files

	need shellcheck:shellcheck
	cd "$TOP"
	mapfile -t files < <(find .ci examples scripts -type f \( -name '*.sh' -o -name '*.bats' \
		-o -name '*.bash' -o -name run -o -name init -o -path '*/guest/*/*' \) | sort)
	shellcheck -x "${files[@]}" || fail "shellcheck has findings"
	echo "${#files[@]} scripts are clean"
}

run_check() { "check_${1//-/_}"; }

run_checks run_check \
	'shellcheck series fixes-tags checkpatch maintainers coccinelle kernel-doc sphinx sparse' \
	"${*:-${CHECKS:-}}"
