# SPDX-License-Identifier: GPL-2.0
"""usage: faults.py LOG FIRST-LINE-REGEX

Prints the leaks and then the reports of a log, in words that another run would repeat."""

import re
import sys

from kernel_log import Holder, Report, findings

NUMBERS = re.compile(r"\+0x.*|,? CPU#.*|\b(?:0x)?[0-9a-f]*\d[0-9a-f]*\b")


def main() -> None:
    with open(sys.argv[1]) as log:
        found = findings((line.rstrip() for line in log), sys.argv[2])
    for holder in found:
        if isinstance(holder, Holder) and holder.state == "leaked":
            print("a leak by", " < ".join(holder.functions[:5]) or "a holder with no stack")
    for report in found:
        if isinstance(report, Report):
            print(NUMBERS.sub("", report.title), "in", " < ".join(report.functions))


if __name__ == "__main__":
    main()
