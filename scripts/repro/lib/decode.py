# SPDX-License-Identifier: GPL-2.0
"""Adds file and line to the log on stdin, and sums up its reports and holders."""

import argparse
import functools
import os
import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

from kernel_log import FRAME, Section, sections

MAX_LINES_OF_A_REPORT = 120
MAX_FRAMES_DECODED = 500
FUNCTIONS_IN_A_SUMMARY = 5
# The kernel counts the padding after a function as part of it.
MAX_PADDING = 64
# Guessed frames, registers and machine code.
NOISE = re.compile(
    r" *\? |Code: |(R[A-Z0-9]{2}|[FC]S|[CD]R\d|x\d+) ?: +[0-9a-f]{4}[0-9a-f :]"
    r"[0-9a-f ]*[A-Z(x]"
)


class Kernel:
    def __init__(self, vmlinux: Path, decode_stacktrace: Path) -> None:
        self.vmlinux = vmlinux
        self.decode_stacktrace = decode_stacktrace
        self.objects = {
            path.stem.replace("-", "_"): path for path in vmlinux.parent.rglob("*.ko")
        }

    @functools.cache
    def function_sizes(self, module: str) -> dict[str, int]:
        path = self.objects.get(module) if module else self.vmlinux
        if not path:
            return {}
        symbols = subprocess.check_output(
            [os.environ.get("CROSS_COMPILE", "") + "nm", "-S", path], text=True
        )
        # Of two with one name, decode_stacktrace.sh takes the first.
        functions = re.findall(r"^\w+ (?:(\w+) )?[tTW] (\S+)$", symbols, re.MULTILINE)
        return {name: int(size or "0", 16) for size, name in reversed(functions)}

    def has(self, frame: re.Match[str]) -> bool:
        """A function of another size is from another build: its lines would lie."""
        size = self.function_sizes(frame["module"] or "").get(frame["name"])
        if not size:
            # Labels in assembly have none.
            return size == 0
        return 0 <= int(frame["size"], 16) - size < MAX_PADDING

    def decode(self, lines: list[str]) -> list[str]:
        frames = {f[0]: f for line in lines for f in FRAME.finditer(line)}
        # The script evaluates what it reads, so it gets nothing but FRAMEs.
        known = [text for text, f in frames.items() if self.has(f)]
        known = known[:MAX_FRAMES_DECODED]
        if len(known) < len(frames):
            print(
                f"note: {len(frames) - len(known)} of {len(frames)} frames are left "
                f"as they are; is {self.vmlinux} the kernel that printed them?",
                file=sys.stderr,
            )
        output = subprocess.check_output(
            [self.decode_stacktrace, self.vmlinux, "auto", self.vmlinux.parent],
            input="".join(f"{text}\n" for text in known),
            text=True,
        )
        # Our objects are built in .objects/, so the sources' paths lead through it.
        output = re.sub(r"[^ (]*/\.objects/(\./)?(\.\./)?", "", output)
        decoded = dict(zip(known, map(str.strip, output.splitlines())))
        return [FRAME.sub(lambda f: decoded.get(f[0], f[0]), line) for line in lines]


def distinct(found: list[Section]) -> list[tuple[Section, int]]:
    """The first of each kind, and how many there are like it."""
    alike: dict[object, list[Section]] = {}
    for section in found:
        alike.setdefault(section.identity(), []).append(section)
    return [(group[0], len(group)) for group in alike.values()]


def in_full(found: list[Section]) -> list[str]:
    lines: list[str] = []
    after_holders = False
    for section, _ in distinct(found):
        shown = [line for line in section.lines if not NOISE.match(line)]
        cut = 0 if section.holders else len(shown) - MAX_LINES_OF_A_REPORT
        if cut > 0:
            shown[-cut:] = [f"({cut} more lines are in the log)"]
        lines += shown if after_holders and not section.holders else ["", *shown]
        after_holders = section.holders
    return lines


def summary(found: list[Section]) -> list[str]:
    lines = []
    reports = distinct([section for section in found if not section.holders])
    if reports:
        lines += ["", "Reports:"]
        lines += [f"  {count:5} x {section.title}" for section, count in reports]

    leaked: Counter[tuple[str, ...]] = Counter()
    pinning: Counter[tuple[str, ...]] = Counter()
    for section in found:
        if section.leaked():
            leaked += section.stacks()
        elif section.holders:
            # A full table is reported again and again, with the same references.
            pinning |= section.stacks()
    for heading, stacks in ("Leaked", leaked), ("Pinning deleted entries", pinning):
        if stacks:
            lines += ["", f"{heading}, by where the GID references were taken:"]
        for stack, count in stacks.most_common():
            path = " < ".join(stack[:FUNCTIONS_IN_A_SUMMARY]) or "(no stack)"
            lines.append(f"  {count:5} x {path}")
    return lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["stacks", "log", "reports"])
    parser.add_argument("vmlinux", type=Path)
    parser.add_argument("decode_stacktrace", type=Path)
    parser.add_argument("report", help="matches a first line")
    args = parser.parse_args()

    lines = sys.stdin.read().splitlines()
    found = [] if args.what == "stacks" else sections(lines, re.compile(args.report))
    if args.what == "reports":
        lines = in_full(found)
    lines += summary(found)
    if args.what == "log" and not any(section.holders for section in found):
        lines += ["", "The log names no holder of a GID."]
    for line in Kernel(args.vmlinux, args.decode_stacktrace).decode(lines):
        print(line)


if __name__ == "__main__":
    main()
