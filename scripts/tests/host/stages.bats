# SPDX-License-Identifier: GPL-2.0
# Going on with "make test-all" where it stopped. Small commands stand in for the stages.

load ../helpers

# A project with a stage that has the name of a real one, and so its inputs.
# It prints the file "says", and exits as "status" tells it to.
project_with()
{
	copy_project
	rm -f "$COPY/Documentation/results.md"
	export XDG_CACHE_HOME=$WORK/cache WORK
	echo 0 >status
	echo '1 passed, 0 failed' >says
	for name; do
		# shellcheck disable=SC2016
		printf '%s\ttest\tguest\t%s\n' "$name" \
			"echo $name"' >>"$WORK/ran"; cat "$WORK/says"; exit "$(<"$WORK/status")"'
	done >"$COPY/scripts/check/stages.tsv"
}

# runs STAGES MAKE-ARGUMENT...: exactly those are run.
runs()
{
	: >ran
	run make -C "$COPY" "${@:2}"
	[[ $(xargs <ran) == "$1" ]] || { echo "ran: $(<ran)" "$output" && false; }
}

@test "a second run repeats only what a change touches" {
	project_with kunit leaks
	runs 'kunit leaks' test-all
	runs '' test-all
	says 'not run again'
	((status == 0))

	echo >>"$COPY/README.md"
	sed -i '0,/^$/s//\nAnother changelog./' "$COPY"/patches/1-fixes/0001-*
	echo '# changed' >>"$COPY/selftests/leaks/ah.patch"
	runs leaks test-all
	sed -i '0,/^+\t/s//+\t\t/' "$COPY"/patches/1-fixes/0001-*
	runs 'kunit leaks' test-all
}

# change_test FILE: adds a line to the first diff of that selftest.
change_test()
{
	local header="^diff --git a/tools/testing/selftests/rdma/$1 " patches

	mapfile -t patches < <(grep -l "$header" "$COPY"/patches/[1-5]-*/*.patch)
	sed -i "\\|$header|a +changed" "${patches[0]}"
}

@test "a change to a selftest repeats only the stages that could run it" {
	project_with kunit selftests hunt suites
	runs 'kunit selftests hunt suites' test-all
	change_test gid_smc_peer.c
	runs selftests test-all
	change_test gid_fuzz.c
	runs hunt test-all
	change_test lib/verbs.c
	runs 'selftests hunt suites' test-all

	runs selftests test-all STAGES=selftests TESTS=gid_fuzz
	change_test gid_fuzz.c
	runs selftests test-all STAGES=selftests TESTS=gid_fuzz
}

@test "a config, a script that no table names and a variable each count" {
	project_with kunit
	runs kunit test-all
	echo '# changed' >>"$COPY/kconfig/debug.config"
	runs kunit test-all
	touch "$COPY/scripts/lib/new.sh"
	runs kunit test-all
	echo CONFIG_A=y >my.config
	runs kunit test-all CONFIG="$WORK/my.config"
	echo CONFIG_B=y >my.config
	runs kunit test-all CONFIG="$WORK/my.config"
}

@test "FORCE and make test run everything, and a failure or a skip takes back a pass" {
	project_with kunit
	runs kunit test
	runs kunit test
	echo 1 >status
	runs kunit test-all FORCE=yes
	((status))
	echo 0 >status
	echo '0 passed, 0 failed, 1 skipped' >says
	runs kunit test-all
	says '0 passed, 0 failed, 1 skipped'
	runs kunit test-all
}

@test "a stage that is interrupted, or whose inputs change under it, is not kept" {
	project_with kunit
	# shellcheck disable=SC2016
	sed -i 's/; exit/; [[ ! -e $WORK\/once ]] || . "$WORK\/once"&/' "$COPY/scripts/check/stages.tsv"
	echo 'kill -INT 0' >once
	run setsid --wait env --default-signal=INT make -C "$COPY" test-all
	((status))
	echo 'touch scripts/new.sh' >once
	runs kunit test-all
	rm once "$COPY/scripts/new.sh"
	runs kunit test-all
	runs '' test-all
}

@test "the table lets another machine go on" {
	project_with kunit leaks
	runs kunit test-all STAGES=kunit
	make -C "$COPY" record
	grep -q '^| kunit | pass | 1 passed' "$COPY/Documentation/results.md"
	grep -q '^| leaks | not run |' "$COPY/Documentation/results.md"
	XDG_CACHE_HOME=$WORK/elsewhere runs leaks test-all
}
