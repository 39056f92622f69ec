#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: old-kernel.sh LINE
# What a backport has to show: all that it touches compiles without a warning, a
# planted leak is named, and the selftests pass.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
(($# == 1)) || usage
export LINUX='' KERNEL=$1

"$SCRIPTS/check/matrix.sh" module
TESTS='' "$SCRIPTS/check/leaks.sh" --quick
"$SCRIPTS/selftests.sh" --all
