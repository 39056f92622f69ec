# SPDX-License-Identifier: GPL-2.0
"""usage: judge.py ANSWERS HOLDERS [DEBUGFS]

Compares what ask.py wrote with what holders.c did, and with the kernel's own list.
Prints a row for each check: pass or FAIL, its name, and what is wrong."""

import json
import re
import sys
from pathlib import Path
from typing import Any, Iterator

# A check's name, what it expects and what it got.
Check = tuple[str, object, object]
SAYINGS = {
    "": r"\Arxe.\n  port 1 index \d: \S+ roce_v2, deleted and still held\n    QP \d+ \(",
    "0": r"rxe1 port 1: index 0 is link-local .*\n.*: 203.0.113.1 is at index 2 ",
    "1": r"rxe0 port 1: index 1 is deleted, and was 192.0.2.1\n",
    "2": r"rxe0 port 1: 198.51.100.1 is at index 2 \(roce_v2 on eth1\)",
    "7 --device rxe1": r"\Arxe1 port 1: index 7 is empty\n.*: 203.0.113.1 is at index 2 .*\n\Z",
    "192.0.2.1 --device rxe0": r"192.0.2.1 is at index 3 .*\n.*: it was at index 1 ",
    "--device none": r"\Aerror: there is no RDMA device called none\n\Z",
}


def owners_in(devices: list[Any]) -> Iterator[tuple[str, int, Any, Any]]:
    for device in devices:
        waited_for = device["removal"]["waits_for"] if device["removal"] else []
        for entry in [*device["entries"], {"index": -1, "owners": waited_for}]:
            for owner in entry["owners"]:
                for process in owner["processes"] or [{"pid": owner["module"]}]:
                    yield device["name"], entry["index"], owner, process


def checks(answers: Any, holders: str, debugfs: str | None) -> Iterator[Check]:
    if answers["--json"]["status"] == 2:
        yield "it runs", "", answers["--json"]["output"]
        return
    devices = json.loads(answers["--json"]["output"].partition("\n")[0])["devices"]
    found = list(owners_in(devices))
    rows = [row.split("\t") for row in holders.splitlines()]
    expected = {(device, int(index), pid, kind)
                for device, index, pid, kinds in rows for kind in kinds.split(",")}
    named = {(device, index, str(process["pid"]), owner["type"])
             for device, index, owner, process in found}
    yield "the holders were set up", True, len(rows) >= 15
    yield "every holder is named", set(), expected - named
    yield "nobody else is", set(), named - expected
    yield "no reference is left over", 0, sum(
        entry["other"] for device in devices for entry in device["entries"])
    yield "a pid in a container is given", {("contained", 1)}, {
        (process["comm"], process["container_pid"])
        for *_, process in found if process.get("container_pid")}
    yield "a name is escaped", True, r"(a\x20b\x0a\x1b[2J, pid " in answers[""]["output"]
    yield "the exit status", [1, 2], [answers[key]["status"] for key in ("", "--device none")]
    for question, saying in SAYINGS.items():
        output = answers[question]["output"]
        yield f"the answer to '{question}'", saying, saying if re.search(saying, output) else output

    if "siw0" in holders:
        yield "the removal waits for uverbs", (0, True), (
            answers["--device siw0"]["status"],
            "client uverbs\n    which waits for fd " in answers["--device siw0"]["output"])
    if debugfs is not None:
        # The two number AHs differently.
        listed = {(f"rxe{device}", int(index), kind, 0 if kind == "AH" else int(number))
                  for device, index, kind, number in re.findall(
                      r"(\d+):owner port=1 index=(\d+) type=(\S+) id=(\d+)", debugfs)}
        yield "debugfs lists owners", True, len(listed) >= 15
        yield "all of those are named", set(), listed - {
            (device, index, owner["type"], 0 if owner["type"] == "AH" else owner["id"])
            for device, index, owner, _ in found}


def main() -> None:
    answers, holders, *debugfs = (Path(path).read_text() for path in sys.argv[1:])
    asked = json.loads(answers)
    for name, expected, got in checks(asked, holders, debugfs[0] if debugfs else None):
        print("pass" if got == expected else "FAIL", name,
              "" if got == expected else ascii(got)[:300], sep="\t")
    print("pass", "it answered", f"in {asked['']['seconds']:.2f} s", sep="\t")


if __name__ == "__main__":
    main()
