#!/bin/bash
# SPDX-License-Identifier: GPL-2.0
# usage: record.sh
# Writes Documentation/results.md: what is known of each stage of "make test-all"
# with the files as they are now. stages.sh reads it back on any machine.

# shellcheck source=scripts/vm/lib/common.sh
. "$(dirname "$0")/../vm/lib/common.sh"
# shellcheck source=scripts/check/lib/stages.sh
. "$SCRIPTS/check/lib/stages.sh"
(($# == 0)) || usage
[[ -z $(given_variables) ]] ||
	die "the table is for the stages as they are, so unset $(given_variables | sed -n '1s/=.*//p')"
make_scratch
read_stages test-all

cat >"$SCRATCH/results.md" <<'END'
# Results

`make record` writes this table, and `make test-all` does not repeat a stage that
has passed under its present key. [testing.md](testing.md) says what the stages do.
A stage's time includes whatever it had to build.

| Stage | Result | Last line of its output | Seconds | Date | Machine | Key |
|---|---|---|---|---|---|---|
END
for name in "${names[@]}"; do
	row=$(last_outcome "$name" "$(stage_key "$name")")
	echo "${row:-"| $name | not run | | | | | |"}"
done >>"$SCRATCH/results.md"
cp "$SCRATCH/results.md" "$RECORD"
say "wrote ${RECORD#"$TOP"/}: $(grep -c '^| [^|]* | pass |' "$RECORD") of ${#names[@]} stages have passed"
