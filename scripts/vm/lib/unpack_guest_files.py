# SPDX-License-Identifier: GPL-2.0
"""usage: unpack_guest_files.py ARCHIVE DIR [RESERVED-NAME]...

Copies the files that the guest made in $JOB to DIR. The archive is not
trusted: only plain files with plain names are taken, and nothing is replaced.
"""

import re
import shutil
import sys
import tarfile
from pathlib import Path

PLAIN_PATH = re.compile(r"\./(\w[\w.+-]*(?:/\w[\w.+-]*){0,7})", re.ASCII)
MAX_FILES = 1000


def unpack(archive: tarfile.TarFile, target: Path, reserved: set[str]) -> None:
    for _, member in zip(range(MAX_FILES), archive):
        name = PLAIN_PATH.fullmatch(member.name)
        # A sparse file or a link would let a small archive fill the disk.
        if not name or not member.isreg() or member.issparse():
            continue
        path = target / name[1]
        content = archive.extractfile(member)
        if not content or name[1].split("/")[0] in reserved or path.exists():
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb") as copy:
            shutil.copyfileobj(content, copy)


def main() -> None:
    try:
        with tarfile.open(sys.argv[1], "r:") as archive:
            unpack(archive, Path(sys.argv[2]), set(sys.argv[3:]))
    except (tarfile.TarError, OSError) as error:
        sys.exit(f"cannot take the guest's files: {ascii(error)}")


if __name__ == "__main__":
    main()
