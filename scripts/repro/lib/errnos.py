# SPDX-License-Identifier: GPL-2.0
"""Prints how each call of a syzkaller program ended, the last time that it ran."""

import errno
import re
import sys
from pathlib import Path

# syzkaller's own number for it.
UNFINISHED = 998


def outcome(number: int) -> str:
    if number == UNFINISHED:
        return "did not return"
    return f"errno {number} {errno.errorcode.get(number, '')}".rstrip() if number else "ok"


def main() -> None:
    program, told = (Path(path).read_text("ascii", "replace") for path in sys.argv[1:])
    errnos = dict(re.findall(r"^errno_(\d+) (\d{1,10})$", told, re.MULTILINE))
    calls = re.findall(r"^(?:r\d+ = )?([\w$]+)\(", program, re.MULTILINE)
    for index, call in enumerate(calls if errnos else []):
        number = errnos.get(str(index))
        print(f"  call {index:2}:      {call}: {outcome(int(number)) if number else 'no result'}")


if __name__ == "__main__":
    main()
