# SPDX-License-Identifier: GPL-2.0
"""Finds the reports and the GID holders in a log, whatever has put its stamps on it."""

import re
from dataclasses import dataclass, field
from typing import Iterable, Iterator, Optional, Union

MAX_LINES_OF_A_REPORT = 120
FRAMES_THAT_TELL_REPORTS_APART = 8
FRAMES_OF_A_HOLDER = 16
# Nothing marks the end of a stack, or of some reports. Their lines are close.
MAX_STRAY_LINES_IN_A_STACK = 3
MAX_SECONDS_BETWEEN_LINES = 5

# Every repetition is bounded or cannot begin twice, so a line takes linear time.
NAME = r"(?<![\w.])(?P<name>[A-Za-z_][\w.]{0,511})"
FRAME = re.compile(
    NAME + r"\+0x[0-9a-f]{1,8}/(?P<size>0x[0-9a-f]{1,8})"
    r"(?: \[(?P<module>\w{1,64})(?: [0-9a-f]{1,64})?\])?",
    re.ASCII,
)
SOURCE = r" \(?[\w./+-]{1,256}\.(?:[chS]|rs):\d"
# A line of a holder's stack: as printed, decoded, or cut down to its name.
HOLDER_FRAME = re.compile(rf"(?:\s\s|\t){NAME}(?:\+0x|{SOURCE}|$)", re.ASCII)
OURS = (
    r"infiniband (?P<device>\S{1,64}): (?:"
    r"GID port \d+ index \d+ \S{1,64} ref=\d+ untracked=-?\d+ (?P<state>leaked|deleted|held)"
    r"|GID holder \(entries=\d+ shown=\d+\) has (?P<references>\d{1,10})/"
    r"|(?P<closing>GID leak:|GID port \d+ has no free|skipped reports)"
    r"|(?P<owners>removal is waiting|port \d+: .{0,128}GID (?:index|reports|entries)))"
)
CUT_HERE = r"(?P<cut>(?:-{12})?\[ cut here \])"
# Unlike a word, or the tag of another program, this can come before a message.
END_OF_A_STAMP = re.compile(r"(?:^|[]\d>;|]|\dZ|\s:|kernel:)$")
CALLER = re.compile(r"(?:\[ {0,8}|caller=)([TC]\d{1,10})\b")
UPTIME = re.compile(r"\[ {0,8}(\d{1,10}\.\d{6})\]")
OOPS = re.compile(r"Oops|Internal error:")
REPORT_END = re.compile(r"---\[ end |={60}")
# Guessed frames, registers and machine code.
NOISE = re.compile(
    r" *\? |Code: |(R[A-Z0-9]{2}|[FC]S|[CD]R\d|x\d+) ?: +[0-9a-f]{4}[0-9a-f :]"
    r"[0-9a-f ]*[A-Z(x]"
)
CONSOLE_STAMP = re.compile(r"\[ *\d+\.\d+\](\[ *[TC]\d+\])? ")
# What differs between two reports of one fault.
INCIDENTAL = re.compile(
    r"CPU: \d+|PID: \d+|CPU#\d+: .*|:\d+ blocked.*|\[#\d+\]|0x[0-9a-f]{9,}|[0-9a-f]{16}"
    r"|\+0x[0-9a-f]+/0x.*"
)


@dataclass
class Report:
    """A warning, an oops or a hang."""

    stamp: str
    title: str = ""
    lines: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)
    lines_left_out: int = 0

    def add(self, line: str) -> None:
        if NOISE.match(line):
            return
        if len(self.lines) == MAX_LINES_OF_A_REPORT:
            self.lines_left_out += 1
            return
        self.lines.append(line)
        if len(self.functions) < FRAMES_THAT_TELL_REPORTS_APART:
            frame = FRAME.search(line)
            if frame and not line.endswith("? ", 0, frame.start()):
                self.functions.append(frame["name"])

    def kind(self) -> object:
        return INCIDENTAL.sub("", self.title), tuple(self.functions)

    def text(self) -> str:
        return self.title.partition("+0x")[0]


@dataclass
class Holder:
    """A stack that took references, with the tracker's lines round it."""

    stamp: str
    # Empty if the log lacks the line of its entry.
    state: str
    references: int
    heading: list[str]
    lines: list[str] = field(default_factory=list)
    functions: list[str] = field(default_factory=list)

    def kind(self) -> object:
        return self.state, tuple(self.functions)

    def text(self) -> str:
        return "\n".join(self.heading)


@dataclass
class Owners:
    """A line of the owners' log."""

    stamp: str
    line: str

    def kind(self) -> object:
        return self.line

    def text(self) -> str:
        return self.line


Finding = Union[Report, Holder, Owners]


@dataclass
class Task:
    """What one task is printing. A log without caller ids has only one."""

    report: Optional[Report] = None
    holder: Optional[Holder] = None
    stray_lines: int = 0
    last_time: float = 0
    # By device: the state and the lines of the entries that await their holder.
    entries: dict[str, tuple[str, list[str]]] = field(default_factory=dict)


def stamp_of(prefix: str) -> str:
    """What a quoted copy of a line has in common with it, and a repeat has not."""
    uptime = UPTIME.search(prefix)
    return uptime[1] if uptime else "".join(re.findall(r"\d+", prefix))


class Reader:
    def __init__(self, first_line: str) -> None:
        self.message = re.compile(rf"{OURS}|{CUT_HERE}|(?P<title>{first_line})", re.ASCII)
        self.tasks: dict[str, Task] = {}
        self.found: list[Finding] = []

    def read_ours(self, task: Task, match: re.Match[str], stamp: str, text: str) -> None:
        device = match["device"]
        if match["owners"]:
            self.found.append(Owners(stamp, text))
            return
        task.report = None
        if match["closing"]:
            if task.holder:
                task.holder.lines.append(text)
            task.stray_lines = MAX_STRAY_LINES_IN_A_STACK
        elif match["state"]:
            state, lines = task.entries.get(device, ("", []))
            lines = lines if state == match["state"] else []
            task.entries[device] = match["state"], [*lines[-3:], text]
            task.holder = None
        else:
            state, lines = task.entries.pop(device, ("", []))
            task.holder = Holder(stamp, state, int(match["references"]), [*lines, text])
            task.stray_lines = 0
            self.found.append(task.holder)

    def read_title(self, task: Task, stamp: str, title: str) -> None:
        """An empty title is a "cut here", after which the real one comes."""
        report, task.holder = task.report, None
        # syzbot repeats a title for each function that was inlined at that place.
        if report and title and (not report.title or " [inline]" in report.title):
            report.stamp, report.title = stamp, title
        elif not (report and OOPS.match(title) and "Call " not in "".join(report.lines)):
            task.report = Report(stamp, title)
            self.found.append(task.report)

    def read_frame(self, task: Task, holder: Holder, line: str) -> None:
        frame = HOLDER_FRAME.search(line)
        if "Call Trace:" in line or len(holder.functions) == FRAMES_OF_A_HOLDER:
            task.stray_lines = MAX_STRAY_LINES_IN_A_STACK
        elif not frame:
            task.stray_lines += 1
        else:
            holder.functions.append(frame["name"])
            holder.lines.append(f"     {line[frame.start('name'):]}")

    def read(self, line: str) -> None:
        match = self.message.search(line)
        prefix = line[:match.start()] if match else line[:256]
        if match and not match["device"] and not END_OF_A_STAMP.search(prefix.rstrip()[-8:]):
            match = None
        if not match and not self.tasks:
            return

        caller, uptime = CALLER.search(prefix), UPTIME.search(prefix)
        name = caller[1] if caller else ""
        task = self.tasks.pop(name, None) or Task()
        if uptime:
            if abs(float(uptime[1]) - task.last_time) > MAX_SECONDS_BETWEEN_LINES:
                task.report = task.holder = None
            task.last_time = float(uptime[1])

        if match:
            line = line[match.start():]
            if match["device"]:
                self.read_ours(task, match, stamp_of(prefix), line)
            else:
                self.read_title(task, stamp_of(prefix), line if match["title"] else "")
        elif task.holder and task.stray_lines < MAX_STRAY_LINES_IN_A_STACK:
            self.read_frame(task, task.holder, line)
        else:
            task.holder = None

        if task.report and not (match and match["device"]):
            stamp = CONSOLE_STAMP.match(line)
            task.report.add(line[stamp.end():] if stamp else line)
            if REPORT_END.search(line):
                task.report = None
        if task.report or task.holder or task.entries:
            self.tasks[name] = task


def once_each(found: list[Finding]) -> Iterator[Finding]:
    """Leaves out quoted copies: those with the same stamp, or with none."""
    stamped = {finding.text() for finding in found if finding.stamp}
    seen = set()
    for finding in found:
        key = finding.stamp, finding.text()
        if key not in seen and (finding.stamp or finding.text() not in stamped):
            seen.add(key)
            yield finding


def findings(log: Iterable[str], first_line: str) -> list[Finding]:
    reader = Reader(first_line)
    for line in log:
        reader.read(line)
    return list(once_each([finding for finding in reader.found if finding.text()]))
