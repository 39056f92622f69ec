# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The checks that compare the patched sources with the unpatched ones.

COCCI_RULE=scripts/coccinelle/api/rdma_ah_attr_assign.cocci

# Of a log, the findings without what a patch may move or renumber.
findings()
{
	{ grep -iE '(warning|error):' || true; } |
		sed -E -e 's#^(\./)?\.\./##' -e 's/:[0-9]+(:[0-9]+)?(:| )/: /' | sort
}

# nothing_new TOOL FUNCTION: FUNCTION prints the tool's log for TREE as it stands.
nothing_new()
{
	local new

	move_tree patched
	"$2" | findings >"$SCRATCH/after"
	if [[ -s $SCRATCH/after ]]; then
		move_tree base
		"$2" | findings >"$SCRATCH/before"
		new=$(comm -13 "$SCRATCH/before" "$SCRATCH/after")
		[[ -z $new ]] || fail "new findings of $1" "$new"
	fi
	echo "no new finding of $1; $(wc -l <"$SCRATCH/after") old ones"
}

run_kernel_doc()
{
	local files

	mapfile -t files < <(touched_sources '*.[ch]')
	(cd "$TREE" && PYTHONDONTWRITEBYTECODE=1 scripts/kernel-doc -none -Wall "${files[@]}" "$@" 2>&1)
}

check_kernel_doc()
{
	apply_series
	open_tree check
	move_tree patched
	printf '%s\n' '/**' ' * f - Lacks its parameter' ' */' 'void f(int x);' >"$SCRATCH/bad.h"
	[[ $(run_kernel_doc "$SCRATCH/bad.h" | findings) == *bad.h* ]] ||
		die "kernel-doc misses an undescribed parameter"
	nothing_new kernel-doc run_kernel_doc
}

run_sphinx()
{
	local output=$TREE/.objects-docs

	rm -rf "$output"
	PATH=/usr/bin:$PATH kbuild "$TREE" O="$output" PYTHONDONTWRITEBYTECODE=1 \
		SPHINXDIRS=infiniband htmldocs >"$SCRATCH/sphinx.log" 2>&1 || rm -rf "$output"
	[[ -s $output/Documentation/output/infiniband/index.html ]] ||
		die "Sphinx did not build the pages" "$(tail "$SCRATCH/sphinx.log")"
	cat "$SCRATCH/sphinx.log"
}

check_sphinx()
{
	need python3-sphinx python3-yaml
	apply_series
	open_tree check
	nothing_new Sphinx run_sphinx
}

# Prints the path of a sparse that the kernel accepts. Debian 12's is too old.
usable_sparse()
{
	local source

	# shellcheck disable=SC2153
	if [[ $("$SOURCE/scripts/checker-valid.sh" sparse) == 1 ]]; then
		command -v sparse
		return
	fi
	on_debian || die "sparse is missing, or too old for this kernel: $(sparse --version 2>&1)" \
		"build it from https://git.kernel.org/pub/scm/devel/sparse/sparse.git"
	source=$(fetch_source_package sid sparse)
	[[ -x $source/sparse ]] ||
		step "building sparse" "$source.log" make -C "$source" -j"$(nproc)" sparse
	printf '%s\n' "$source/sparse"
}

# On the unpatched tree, only the files that had findings are compiled again.
run_compilers()
{
	local files log=$OBJECTS/log

	mapfile -t files < <(touched_sources '*.c' | sed 's/c$/o/')
	if [[ -f $SCRATCH/checked ]]; then
		mapfile -t files < <(printf '%s\n' "${files[@]}" | grep -xFf "$SCRATCH/checked")
		((${#files[@]})) || return 0
	fi
	(cd "$OBJECTS" && rm -f "${files[@]}")
	step "compiling ${#files[@]} files with W=1 and sparse" "$log" \
		compile W=1 C=1 CHECK="$sparse" "${files[@]}"
	awk '$1 == "CC" { object = $NF } tolower($0) ~ /(warning|error):/ { print object }' \
		"$log" >"$SCRATCH/checked"
	# With an unusable sparse, Kbuild only warns.
	(($(grep -c '^  CHECK ' "$log") >= ${#files[@]})) || die "sparse did not run" "log: $log"
	cat "$log"
}

check_sparse()
{
	local sparse

	apply_series
	open_tree check
	sparse=$(usable_sparse)
	move_tree patched
	configure_objects lint "$TOP/kconfig/fault-injection.config"
	step "preparing to compile" "$OBJECTS/log" compile prepare
	nothing_new "W=1 and sparse" run_compilers
}

# The files in which the rule finds something, once for each finding.
rule_findings()
{
	local files

	cd "$TREE" || exit
	mapfile -t files < <(grep -rl --include='*.[ch]' ah_attr drivers/infiniband)
	PATH=/usr/bin:$PATH spatch --very-quiet -D report --no-includes --no-show-diff \
		--cocci-file "$SCRATCH/rule.cocci" "${files[@]}" >"$SCRATCH/spatch.log" 2>&1 ||
		die "spatch failed" "$(tail "$SCRATCH/spatch.log")"
	sed -n 's#^drivers/infiniband/\([^:]*\):.*ERROR.*#\1#p' "$SCRATCH/spatch.log" | sort | xargs
}

check_coccinelle()
{
	local found known='core/cm.c hw/hfi1/qp.c sw/rdmavt/ah.c sw/rdmavt/qp.c'

	need coccinelle libpython3-dev
	apply_series
	open_tree check
	cp "$VARIANT/$COCCI_RULE" "$SCRATCH/rule.cocci"
	move_tree base
	found=$(rule_findings)
	[[ $found == "$known" ]] || fail "unpatched, the rule finds: ${found:-nothing}" "not: $known"
	move_tree patched
	found=$(rule_findings)
	[[ -z $found ]] || fail "after the series the rule still finds: $found"
	echo "the rule finds $known, and nothing after the series"
}
