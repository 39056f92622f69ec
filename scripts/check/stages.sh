#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: [STAGES=NAMES] [FORCE=yes] stages.sh check|test|test-all
# Runs the stages of stages.tsv, all of them even after a failure. Those of the
# "host" lane boot nothing, and take the CPU time that the others leave. Without
# FORCE, test-all passes over a stage that has passed with the same inputs.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/check/lib/results.sh
. "$SCRIPTS/check/lib/results.sh"
# shellcheck source=scripts/check/lib/stages.sh
. "$SCRIPTS/check/lib/stages.sh"
[[ ${1:-} =~ ^(check|test|test-all)$ ]] || usage
[[ ${FORCE:-yes} == yes ]] || die "FORCE must be yes or unset, not '$FORCE'"
set_name=$1

read_stages "$set_name"
# With no guest to run, that lane's processor takes the longest stage.
lane[quick-scripts]=guest
chosen=$(pick STAGES "${names[@]}")

# run_stage NAME NICENESS KEY: prints its state, seconds and summary.
run_stage()
{
	local start=$SECONDS log=$dir/$1.log state=pass summary

	say "== $1"
	nice -n "$2" bash -c "${command[$1]}" </dev/null 2>&1 | tee "$log" |
		show_progress "$1" || state=FAIL
	summary=$(tail -n1 "$log" | cat -v | tr '\t' ' ' | cut -c1-100)
	if [[ $state == FAIL ]]; then
		tail -n 40 "$log" | sed "s/^/  $1| /" >&2
	elif [[ $summary == '0 passed'* ]]; then
		state=skip
	fi
	# If a file has changed meanwhile, it is not known which version was tested.
	[[ $(stage_key "$1") != "$3" ]] ||
		keep_outcome "$1" "$3" "$state" $((SECONDS - start)) "$summary"
	printf '%s\t%5d s  %s\n' "$state" $((SECONDS - start)) "$summary"
}

# run_lane LANE NICENESS: leaves NAME.result for each of its stages.
run_lane()
{
	local name key

	for name in $chosen; do
		[[ ${lane[$name]} == "$1" ]] || continue
		key=$(stage_key "$name")
		if [[ $set_name == test-all && ! ${FORCE:-} &&
			$(last_outcome "$name" "$key") == "| $name | pass |"* ]]; then
			say "== $name has passed with these inputs"
			printf 'pass\t   kept  not run again, as it passed under the key %s\n' "$key"
		else
			run_stage "$name" "$2" "$key"
		fi >"$dir/$name.result"
	done
}

dir=$(new_run_dir "$set_name")
cd "$TOP"
# All at the start: a guest runs on this machine's files, and must not see them change.
"$SCRIPTS/vm/deps.sh"
need b4:b4 bats:bats coccinelle:spatch codespell:codespell curl:curl dwarves:pahole \
	flake8:flake8 git-filter-repo libpython3-dev mypy:mypy python3-git python3-ply \
	python3-sphinx:sphinx-build python3-yaml shellcheck:shellcheck
trap 'exit 130' INT
# A pipeline rather than a background job, which would ignore Ctrl-C.
run_lane host 19 | run_lane guest 0

for name in $chosen; do
	IFS=$'\t' read -r state detail <"$dir/$name.result"
	result "$state" "$name" "${detail:0:70}"
done
print_results "make $set_name" "$dir" | tee "$dir/summary.txt"
