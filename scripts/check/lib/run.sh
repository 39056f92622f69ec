# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running named checks to the end and summing them up.

# As in kselftest.
EXIT_SKIP=4

# fail MESSAGE [LINE]...: the check ran and found something.
fail()
{
	printf 'FAIL: %s\n' "$1"
	shift
	(($# == 0)) || printf '  %s\n' "$@"
	exit 1
}

# run_checks RUNNER KNOWN CHOSEN: calls RUNNER with each name in CHOSEN, by default
# with all the words of KNOWN, and returns the worst result.
run_checks()
{
	local runner=$1 known=$2 names name start status result
	local worst=0 passed=0 summary=()

	IFS=' ,' read -ra names <<<"$3"
	((${#names[@]})) || read -ra names <<<"$known"
	for name in "${names[@]}"; do
		[[ " $known " == *" $name "* ]] || die "there is no '$name'" "choose from: $known"
	done
	for name in "${names[@]}"; do
		say "== $name"
		start=$SECONDS
		# Behind || the runner would lose errexit.
		set +e
		(set -e; "$runner" "$name")
		status=$?
		set -e
		case $status in
		0) result=ok passed=$((passed + 1)) ;;
		1) result=FAILED worst=$((worst ? worst : 1)) ;;
		"$EXIT_SKIP") result='not checked' ;;
		*) result='COULD NOT RUN' worst=$EXIT_ERROR ;;
		esac
		summary+=("$name" "$result" $((SECONDS - start)))
	done
	printf '%-12s %-14s %4d s\n' "${summary[@]}"
	echo "$passed of ${#names[@]} checks passed"
	return "$worst"
}
