# SPDX-License-Identifier: GPL-2.0
"""Cuts a kernel log into its reports and its lists of GID holders."""

import re
from collections import Counter
from dataclasses import dataclass, field
from typing import Iterable, Optional

# What the console, dmesg, syslog and a mail's quoting put before a message.
PREFIX = re.compile(
    r"(?:> ?)*(?:<\d+>|kern +:\w+ *: |.*? kernel: )?"
    r"(?:\[ *(?P<time>\d+\.\d+)\]|\[[^]]*\d[^]]*\])?"
    r"(?:\[ *(?P<caller>[TC]\d+)\])? ?"
)
FRAME = re.compile(
    r"(?P<name>[A-Za-z_][\w.]*)\+(?P<offset>0x[0-9a-f]{1,8})"
    r"/(?P<size>0x[0-9a-f]{1,8})(?: \[(?P<module>\w+)(?: [0-9a-f]+)?\])?",
    re.ASCII,
)
HOLDER_LINE = re.compile(
    r"infiniband .*: (GID (port|holder|leak)|skipped rep|port \d+: .*GID index)"
)
# Of an entry that is in the way, and has not leaked.
PINNED = re.compile(r" (deleted|held)$|has no free slot|: port \d+: .*GID index")
HOLDER_DETAIL = re.compile(r"ref_tracker:|leaked reference|skipped rep|\s|$")
HOLDERS_END = re.compile(r"infiniband .*: GID (leak:|port \d+ has no free)")
STACK_HEADER = re.compile(
    r"has (\d{1,10})/\d+ users (?:at|with no stack)$|leaked reference\.$"
)
OOPS = re.compile(r"Oops|Internal error:")
REPORT_END = re.compile(r"---\[ end |={60,}$")
# What differs between two reports of one fault.
INCIDENTAL = re.compile(
    r"CPU: \d+|PID: \d+|CPU#\d+: .*|:\d+ blocked.*|Usage count.*|\[#\d+\]"
    r"|0x[0-9a-f]{9,}|[0-9a-f]{16}"
)
# Nothing marks the end of some reports. Their lines follow each other closely.
MAX_SECONDS_BETWEEN_LINES = 5


@dataclass
class Section:
    """A report, or a list of holders, as one task printed it."""

    holders: bool
    title: str = ""
    lines: list[str] = field(default_factory=list)
    last_time: float = 0

    def stacks(self) -> Counter[tuple[str, ...]]:
        """How many references were taken through which functions."""
        found: list[tuple[int, list[str]]] = []
        for line in self.lines:
            if header := STACK_HEADER.search(line):
                found.append((int(header[1] or 1), []))
            elif found and line[:1].isspace() and line.split():
                found[-1][1].append(re.split(r"[+\s]", line.strip())[0])
        counts: Counter[tuple[str, ...]] = Counter()
        for references, functions in found:
            counts[tuple(functions)] += references
        return counts

    def leaked(self) -> bool:
        return self.holders and not any(map(PINNED.search, self.lines))

    def identity(self) -> object:
        if self.holders:
            return self.leaked(), frozenset(self.stacks() or self.lines)
        return INCIDENTAL.sub("", self.title)


def continues(section: Section, text: str, time: float, title: bool) -> bool:
    if time - section.last_time > MAX_SECONDS_BETWEEN_LINES:
        return False
    if section.holders:
        if text.endswith(" leaked") and not section.leaked():
            return False
        return bool(HOLDER_LINE.match(text) or HOLDER_DETAIL.match(text))
    if "[ cut here ]" in text or HOLDER_LINE.match(text):
        return False
    if title and section.title:
        return bool(OOPS.match(text)) and not any(
            "Call " in line for line in section.lines
        )
    return True


def sections(log: Iterable[str], first_line: re.Pattern[str]) -> list[Section]:
    """Tasks print side by side, so each has its own open section."""
    found: list[Section] = []
    open_section: dict[Optional[str], Section] = {}

    for line in log:
        prefix = PREFIX.match(line)
        assert prefix
        text, caller = line[prefix.end():], prefix["caller"]
        time = float(prefix["time"] or 0)
        title = bool(first_line.match(text))

        section = open_section.pop(caller, None)
        if not section or not continues(section, text, time, title):
            holders = bool(HOLDER_LINE.match(text))
            if not (holders or title or "[ cut here ]" in text):
                continue
            section = Section(holders)
            found.append(section)
        if title and not section.title:
            section.title = text
        section.lines.append(text)
        section.last_time = time
        if not (REPORT_END.match(text) or HOLDERS_END.match(text)):
            open_section[caller] = section
    return [section for section in found if section.holders or section.title]
