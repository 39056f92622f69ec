#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: prune.sh [--all]
# Removes what has not been used for a week: snapshots, logs and the leftovers
# of killed runs. --all removes every build and log. The sources always stay.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/lib/common.sh"

case ${1:-} in
'') ;;
--all)
	own_build_root
	for build in "$BUILD_ROOT"/build/*/; do
		lock "$build/lock" "building in $build"
		find "$build" -mindepth 1 -maxdepth 1 ! -name lock -exec rm -rf {} +
	done
	rm -rf "$BUILD_ROOT/snapshots" "$CACHE"/{runs,ccache,results}
	;;
*) usage ;;
esac

make_scratch
for dir in "$BUILD_ROOT"/{snapshots,tmp} "$CACHE/runs"; do
	[[ -d $dir ]] || continue
	# Moved first, so that nobody finds half a snapshot.
	find "$dir" -mindepth 1 -maxdepth 1 -mtime +7 -exec mv -t "$SCRATCH" {} + \
		2>/dev/null || true
done
