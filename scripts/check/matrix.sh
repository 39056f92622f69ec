#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: matrix.sh [ROW]...
# Compiles the series in the configurations of matrix.tsv: all, or those named
# here or in ROWS. A warning is an error. No kernel is linked.
# COMMITS=FIRST-LAST limits the row "patches", counting through all folders.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/check/lib/results.sh
. "$SCRIPTS/check/lib/results.sh"
# shellcheck source=scripts/check/lib/check-tree.sh
. "$SCRIPTS/check/lib/check-tree.sh"
[[ ${1:-} != -* ]] || usage
[[ ${COMMITS:=1-9999} =~ ^[1-9][0-9]*-[1-9][0-9]*$ ]] ||
	die "COMMITS must be a range such as 3-5, not '$COMMITS'"
row_table=$SCRIPTS/check/matrix.tsv

configure_row()
{
	local option

	configure_objects "$row" "$TOP/kconfig/matrix/werror.config" \
		"$TOP/kconfig/matrix/$row".confi[g]
	if ((${#arguments[@]})); then
		step "configuring for ${arguments[*]}" "$OBJECTS/log" \
			compile "${arguments[@]}" olddefconfig
	fi
	for option in ${expected//,/ }; do
		grep -qx "CONFIG_$option" "$OBJECTS/.config" ||
			die "CONFIG_$option did not take effect in $OBJECTS/.config"
	done
}

# build WHAT TARGET...
build()
{
	(step "compiling $1" "$OBJECTS/log" compile "${arguments[@]}" "${@:2}") ||
		fail "$row: cannot compile $1"
}

build_touched()
{
	local files

	mapfile -t files < <(touched_sources '*.c' | grep -vE -e "$left_out")
	((${#files[@]})) || die "the series touches no C file"
	build "${#files[@]} touched files$1" "${files[@]/%.c/.o}"
}

compile_touched()
{
	move_tree patched
	configure_row
	build_touched ''
}

# Those that include an RDMA header or name a struct that holds a GID reference.
outside_users()
{
	(cd "$TREE" && grep -rlE --include='*.c' --exclude-dir=infiniband \
		'#include <rdma/|struct (ib_(ah|gid_attr|qp)|rdma_(ah_attr|cm_id|dev_addr))\b' \
		block drivers fs kernel lib net security)
}

compile_users()
{
	local outside inside file unbuilt=()

	move_tree patched
	configure_row
	mapfile -t outside < <(outside_users)
	mapfile -t inside < <(cd "$TREE" && find drivers/infiniband -name '*.c')
	((${#outside[@]})) || die "found no user of RDMA outside drivers/infiniband"
	build "drivers/infiniband and ${#outside[@]} files outside it" \
		drivers/infiniband/ "${outside[@]/%.c/.o}"
	for file in "${inside[@]}"; do
		[[ -f $OBJECTS/${file%.c}.o ]] || unbuilt+=("$file")
	done
	((${#unbuilt[@]} == 0)) ||
		die "kconfig/matrix/$row.config leaves files out" "${unbuilt[@]}"
	echo "compiled all ${#inside[@]} files of drivers/infiniband and ${#outside[@]} outside"
}

commit_touches() { ! plain_git -C "$VARIANT" diff --quiet HEAD^ HEAD -- "$@"; }

build_selftests()
{
	build "the uapi headers" headers
	"$SCRIPTS/vm/build-selftests.sh" "$VARIANT" "$OBJECTS/usr/include" "$SCRATCH/selftests-$1"
	! grep ': warning: ' "$SCRATCH/selftests-$1.log" ||
		fail "$row: the selftests do not build cleanly at $2"
}

compile_each_patch()
{
	local commits commit subject

	mapfile -t commits < <(plain_git -C "$VARIANT" rev-list --reverse base..patched |
		sed -n "${COMMITS/-/,}p")
	((${#commits[@]})) || die "COMMITS=$COMMITS is beyond the series"
	for commit in "${commits[@]}"; do
		move_tree "$commit"
		subject=\"$(plain_git -C "$VARIANT" log -1 --format=%s)\"
		if [[ $commit == "${commits[0]}" ]] || commit_touches '*Kconfig*'; then
			configure_row
		fi
		if commit_touches ':!tools' ':!Documentation'; then
			build_touched " at $subject"
		fi
		if commit_touches tools; then
			build_selftests "$commit" "$subject"
		fi
	done
	echo "each of ${#commits[@]} patches builds"
}

run_row()
{
	local row what expected argument left_out arguments=()

	IFS=$'\t' read -r row what expected argument left_out < <(grep "^$1"$'\t' "$row_table")
	[[ $argument == - ]] || arguments=("$argument")
	[[ $left_out != - ]] || left_out='^$'
	[[ $argument != *clang-19 ]] || need clang-19
	apply_series
	open_tree matrix
	"compile_$what"
}

ROWS=${*:-${ROWS:-}}
mapfile -t names < <(table "$row_table" | cut -f1)
run_checks run_row ROWS "${names[@]}"
