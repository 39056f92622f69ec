#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: bats.sh [host|guest] [BATS-OPTION]...
# Runs the tests of these scripts: those that boot nothing, or those that do.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
need b4 bats curl git-filter-repo libssl-dev
"$SCRIPTS/vm/deps.sh"
bats "${@:2}" "$SCRIPTS/tests/${1:-host}"
