# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Choosing selftests, and reading what kselftest's runner prints.

# installed_tests SNAPSHOT
installed_tests() { sed -n 's/^rdma://p' "$1/kselftest/kselftest-list.txt" 2>/dev/null || true; }

# tests_of_kind SNAPSHOT KINDS: those that tests.tsv gives one of the kinds. What it
# does not list is of the kind "existing": the kernel had it before the series.
tests_of_kind()
{
	installed_tests "$1" | awk -F'\t' -v wanted=" $2 " '
		NR == FNR { kind[$1] = $2; next }
		index(wanted, " " ($1 in kind ? kind[$1] : "existing") " ")' "$SCRIPTS/check/tests.tsv" -
}

# chosen_tests SNAPSHOT KINDS: those in TESTS, with or without ".sh", else those of the kinds.
chosen_tests()
{
	local names picked

	if [[ -z ${TESTS:-} ]]; then
		tests_of_kind "$1" "$2" | grep . || die "this kernel has no $2 selftests"
		return
	fi
	mapfile -t names < <(installed_tests "$1" | sed -n 'p; s/\.sh$//p')
	picked=$(pick TESTS "${names[@]}")
	installed_tests "$1" | grep -xFf <(sed 'p; s/$/.sh/' <<<"$picked")
}

# Of a run's output, the lines that show how far it is.
show_results() { grep --line-buffered -aE '^# ((not )?ok |selftests: )' || true; }

# kselftest_command SNAPSHOT SECONDS TEST...: runs them, each for that long at most.
kselftest_command()
{
	local runner=$1/kselftest/run_kselftest.sh seconds=$2

	shift 2
	# shellcheck disable=SC2016
	printf '%s' '"$SNAPSHOT"/kselftest/run_kselftest.sh'
	if grep -q override-timeout "$runner"; then
		printf ' -o %s' "$seconds"
	fi
	printf ' -t rdma:%s' "$@"
}

# kselftest_results LOG TEST...: a row for each. One that has no result failed.
kselftest_results()
{
	local log=$1 test verdict output cases skips problem

	shift
	for test; do
		verdict=$(grep -aE -m1 "^(not )?ok [0-9]+ selftests: rdma: $test( |\$)" "$log") || true
		output=$(sed -nE "/^# selftests: rdma: $test\$/,/^(not )?ok /s/^# //p" "$log")
		cases=$(grep -cE '^ok [0-9]' <<<"$output") || true
		skips=$(grep -c '# SKIP' <<<"$output") || true
		problem=$(unexpected_skip "$test" <<<"$output")

		if [[ -z $verdict ]]; then
			result FAIL "$test" "no result"
		elif [[ $verdict == not* ]] || grep -q '^not ok ' <<<"$output"; then
			result FAIL "$test" "$(grep -m1 '^not ok ' <<<"$output" || echo "${verdict##*# }")"
		elif [[ $problem || ($verdict == *'# SKIP'* && $skips == 0) ]]; then
			result FAIL "$test" "${problem:-skipped: $(tail -n1 <<<"$output")}"
		elif ((skips && cases <= skips)); then
			result skip "$test" "$(sed -n 's/.*# SKIP *//p' <<<"$output" | sed -n 1p)"
		elif ((skips)); then
			result pass "$test" "$((cases - skips)) of $cases cases, $skips skipped"
		else
			result pass "$test" "$( ((cases == 0)) || echo "$cases of $cases cases")"
		fi
	done
}
