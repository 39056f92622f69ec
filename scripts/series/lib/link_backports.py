# SPDX-License-Identifier: GPL-2.0
"""usage: link_backports.py PATCHES NEW LINE...

NEW/LINE/ has freshly written backports. Each that is the same as mainline's patch, or as
that of an earlier LINE, becomes a link to it. One that is the same as the file it replaces
keeps that file's text, so that a change touches only the patches that it is about.
"""
import re
import sys
from pathlib import Path

NOTE = re.compile(rb"^\[ \d+\.\d+(:|,| and ).*? \]\n", re.M | re.S)
# What moves when other patches change: the number in the series, blob ids and line numbers.
PLACE = re.compile(rb"^(Subject: )\[PATCH[^]]*\]|^index .*|^(@@ ).*", re.M)


def content(patch: Path) -> bytes:
    header, _, body = patch.read_bytes().partition(b"\n\n")
    return PLACE.sub(rb"\1\2", header.replace(b"\n ", b" ") + b"\n\n" + body)


def without_note(patch: Path) -> bytes:
    return NOTE.sub(b"", content(patch), count=1)


def main(patches: Path, new: Path, lines: list[str]) -> None:
    # A note is about a difference from mainline, and goes when that does.
    mainline = {without_note(patch): f"../../{patch.relative_to(patches)}"
                for patch in patches.glob("[0-9]-*/*.patch")}
    earlier: dict[bytes, str] = {}
    for line in lines:
        former = {content(patch): patch
                  for patch in (patches / "backports" / line).glob("*.patch")
                  if not patch.is_symlink()}
        for patch in sorted((new / line).glob("*.patch")):
            text, bare = content(patch), without_note(patch)
            if target := mainline.get(bare) or earlier.get(text):
                patch.unlink()
                patch.symlink_to(target)
                continue
            # The same change with no note of its own shares this one's.
            earlier[text] = earlier[bare] = f"../{line}/{patch.name}"
            if text in former:
                patch.write_bytes(former[text].read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:])
