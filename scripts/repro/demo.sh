#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: demo.sh
# Puts a real leak back into the kernel, provokes it, and shows the stack that the
# tracker prints for its holder.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/repro/lib/verdict.sh
. "$SCRIPTS/repro/lib/verdict.sh"
(($# == 0)) || usage
select_kernel

say "Putting a leak back: on path migration, ib_cm overwrites a path that holds a GID."
snapshot=$("$SCRIPTS/vm/build.sh" --patch "$TOP/selftests/leaks/path-migration.patch")
dir=$(new_run_dir demo)
say "booting $(snapshot_info "$snapshot" label)"
say "connecting over rxe, migrating the path and deleting the device"
# The kernel is meant to warn, so boot.sh has nothing good to say.
"$SCRIPTS/vm/boot.sh" --quiet --dir "$dir" --timeout "${TIMEOUT:-600}" \
	--append 'panic_on_warn=1 ignore_loglevel' "$snapshot" './gid_cm_migrate -v client' || true
[[ -e $dir/started ]] || die "$(cat "$dir/verdict" 2>/dev/null || echo 'not booted')" "logs: $dir"

show_reports "$snapshot" "$dir" >/dev/null
holder=$(sed -n '/ GID port [0-9]* index /,/ GID leak: /{/ GID leak: /q;p}' "$dir/report.txt")
if [[ $holder != *' users at'*cm_init_av_by_path* ]]; then
	say "FAIL: the kernel did not name the holder. Logs: $dir"
	exit 1
fi
printf '\n%s\n' "The whole report is in $dir/report.txt" "Without the tracker, Linux says only:"
grep -m1 -o 'GID entry ref leak.*' "$dir/kernel.log"
printf '\n%s\n%s\n' "With it, Linux also says who took the reference:" "$holder"
