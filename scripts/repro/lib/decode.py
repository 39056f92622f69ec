# SPDX-License-Identifier: GPL-2.0
"""Adds file and line to a log, and sums up its reports and holders."""

import argparse
import re
from collections import Counter
from itertools import chain
from pathlib import Path
from typing import Iterator

from frames import Kernel
from kernel_log import Finding, Holder, Owners, Report, findings

MAX_LINES_OF_OWNERS = 20
FUNCTIONS_IN_A_SUMMARY = 5
HEADINGS = {
    "leaked": "Leaked",
    "deleted": "Pinning deleted entries",
    "held": "Held, and not leaked",
    "": "Of entries whose line is not in the log",
}
# As cat -v shows them.
COLOUR = re.compile(r"\^\[\[[0-9;]{0,32}m")


def lines_of(log: Path) -> Iterator[str]:
    with log.open() as file:
        for line in file:
            yield COLOUR.sub("", line).replace("^M", "").rstrip()


def distinct(found: list[Finding]) -> list[tuple[Finding, int]]:
    """The first of each kind, and how many there are like it."""
    alike: dict[object, list[Finding]] = {}
    for finding in found:
        alike.setdefault(finding.kind(), []).append(finding)
    return [(group[0], len(group)) for group in alike.values()]


def in_full(found: list[Finding]) -> Iterator[str]:
    owners_shown = 0
    after_report = True
    for finding, _ in distinct(found):
        if after_report:
            yield ""
        after_report = isinstance(finding, Report)
        if isinstance(finding, Report):
            yield from finding.lines
            if finding.lines_left_out:
                yield f"({finding.lines_left_out} more lines are in the log)"
        elif isinstance(finding, Holder):
            yield from finding.heading + finding.lines
        elif owners_shown < MAX_LINES_OF_OWNERS:
            owners_shown += 1
            yield finding.line
    left_out = sum(isinstance(finding, Owners) for finding in found) - owners_shown
    if left_out:
        yield f"({left_out} more lines about owners are in the log)"


def summary(found: list[Finding]) -> Iterator[str]:
    reports = [f"  {n:5} x {f.title}" for f, n in distinct(found) if isinstance(f, Report)]
    if reports:
        yield from ["", "Reports:", *reports]

    for state, heading in HEADINGS.items():
        stacks: Counter[tuple[str, ...]] = Counter()
        for holder in found:
            if isinstance(holder, Holder) and holder.state == state:
                stack = tuple(holder.functions)
                # An entry that is in the way is reported again, with the same references.
                earlier = stacks[stack] if state == "leaked" else 0
                stacks[stack] = max(stacks[stack], earlier + holder.references)
        if stacks:
            yield from ["", f"{heading}, by where the GID references were taken:"]
        for functions, count in stacks.most_common():
            path = " < ".join(functions[:FUNCTIONS_IN_A_SUMMARY]) or "(no stack)"
            yield f"  {count:5} x {path}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stacks", "log", "reports"])
    parser.add_argument("log", type=Path, help="read more than once, and never kept")
    parser.add_argument("vmlinux", type=Path)
    parser.add_argument("decode_stacktrace", type=Path)
    parser.add_argument("report", help="matches the start of a first line")
    args = parser.parse_args()

    found = [] if args.what == "stacks" else findings(lines_of(args.log), args.report)
    ending = list(summary(found))
    if args.what == "log" and all(isinstance(finding, Report) for finding in found):
        ending += ["", "The log names no holder of a GID."]

    def output() -> Iterator[str]:
        return chain(in_full(found) if args.what == "reports" else lines_of(args.log), ending)

    kernel = Kernel(args.vmlinux, args.decode_stacktrace)
    for line in output():
        kernel.note(line)
    kernel.resolve()
    for line in output():
        print(kernel.decode(line))


if __name__ == "__main__":
    main()
