#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: FILE=x.c|x.syz|x.sh [ARGS=WORDS] [TIMEOUT=SECONDS] repro.sh
# Runs a reproducer in the guest, removes its RDMA devices, and prints each
# distinct report of the kernel, with the holders of leaked GIDs. The verdict
# is "report", "inconclusive" or "clean", and only the last succeeds.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/vm/lib/common.sh"
# shellcheck source=scripts/vm/lib/guest.sh
. "$SCRIPTS/vm/lib/guest.sh"
# shellcheck source=scripts/repro/lib/syzkaller.sh
. "$SCRIPTS/repro/lib/syzkaller.sh"
# shellcheck source=scripts/repro/lib/verdict.sh
. "$SCRIPTS/repro/lib/verdict.sh"

[[ ${FILE:-} ]] || die "say which reproducer: make repro FILE=x.c (or x.syz, or x.sh)"
file=$(user_file FILE "$FILE")
[[ -z ${TIMEOUT:-} ]] || require_number TIMEOUT "$TIMEOUT"
[[ -z ${SLOWDOWN:-} ]] || require_number SLOWDOWN "$SLOWDOWN"
select_kernel
"$SCRIPTS/vm/deps.sh"
make_scratch
program=$SCRATCH/reproducer kind=plain

# xargs knows quotes, and evaluates nothing.
printf %s "${ARGS:-}" | xargs -r printf '%s\0' >"$SCRATCH/arguments" ||
	die "ARGS cannot be split into words"
mapfile -d '' arguments <"$SCRATCH/arguments"

# compile GCC-ARGUMENT...
compile()
{
	"${CROSS}gcc" -O1 -g -pthread -iquote "$(dirname "$file")" -o "$program" "$@" 2>&1 |
		cat -v >&2 || die "$FILE does not compile"
}

compile_syzkaller_program()
{
	local flags

	mapfile -t flags < <(observed_program "$program.c" "$1")
	compile "${flags[@]}"
}

# prepare_c TEXT
prepare_c()
{
	local name=${file//\\/\\\\} libraries=()

	name=${name//[[:cntrl:]]/?}
	{ echo "#line 1 \"${name//\"/\\\"}\"" && cat "$1"; } >"$program.c"
	if is_from_syzkaller "$1"; then
		kind=syzkaller
		compile_syzkaller_program 1
		return
	fi
	if grep -qE '^\s*#\s*include\s*<(rdma/(rdma_cma|rdma_verbs|rsocket)|infiniband/verbs)\.h>' "$1"; then
		[[ -z $CROSS ]] || die "librdmacm and libibverbs are there for this machine's ARCH only"
		need librdmacm-dev libibverbs-dev
		libraries=(-lrdmacm -libverbs)
	fi
	compile "$program.c" "${libraries[@]}"
}

# prepare_script TEXT
prepare_script()
{
	install "$1" "$program"
	[[ $(head -c2 "$program") == '#!' ]] || sed -i '1i #!/bin/bash' "$program"
	if [[ $(head -n1 "$program") =~ [/\ ](ba)?sh( |$) ]]; then
		bash -O extglob -n "$program" 2>&1 | cat -v >&2 || die "$FILE has a syntax error"
	fi
}

# Before the kernel is built: a mistake should not take minutes to show.
# wget keeps the query of syzbot's links, and numbers a second download.
text=$SCRATCH/text name=${file##*/}
unix_text "$file" >"$text"
[[ ${name,,} =~ (\.|tag=repro)(c|syz|sh)(([?@\&]|%3f).*|\.[0-9]+|\.txt)?$ ]] ||
	die "FILE must be a .c, .syz or .sh file: $FILE"
case ${BASH_REMATCH[2]} in
c) prepare_c "$text" ;;
sh) prepare_script "$text" ;;
syz)
	syz_to_c "$text" >"$text.c"
	prepare_c "$text.c"
	;;
esac
[[ $kind == syzkaller || -z ${SLOWDOWN:-} ]] || die "SLOWDOWN is for syzkaller's programs only"
"${CROSS}gcc" -O2 -o "$SCRATCH/list-new-devices" "$SCRIPTS/repro/list-new-devices.c"

snapshot=$("$SCRIPTS/vm/build.sh")
choose_accelerator "$snapshot"
syzbot_timeouts
seconds=${TIMEOUT:-120} left_out=''
if [[ $kind == syzkaller ]]; then
	seconds=${TIMEOUT:-40}
	[[ $ACCEL == kvm* ]] || : "${SLOWDOWN:=10}"
	left_out=$(leave_out_setup "$program.c" "$snapshot/config")
	compile_syzkaller_program "${SLOWDOWN:-1}"
fi

dir=$(new_run_dir repro)
say "running ${name@Q} for up to $seconds s on $(snapshot_info "$snapshot" label)"
status=0
"$SCRIPTS/vm/boot.sh" --dir "$dir" --no-files --file "$program" --file "$SCRATCH/list-new-devices" \
	--timeout $((seconds + 2 * PATIENCE + 300)) --append "$KEEP_GOING" "$snapshot" \
	"run-reproducer $kind $seconds $PATIENCE \"\$JOB/reproducer\" ${arguments[*]@Q}" |
	{ grep --line-buffered -vx 'executing program' || true; } || status=$?
[[ -s $dir/verdict ]] || exit "$status"

show_reports "$snapshot" "$dir"
[[ -z $left_out ]] || printf '\n%s\n' "This guest lacks $left_out, so the program did not set that up."
print_verdict "$dir" "$kind" "$status"
