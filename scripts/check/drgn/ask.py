# SPDX-License-Identifier: GPL-2.0
"""For drgn: runs gid_owners.py in several ways, with the debug information loaded once."""

import io
import json
import runpy
import sys
import time
from contextlib import redirect_stderr, redirect_stdout

QUESTIONS = [
    "--json", "", "0", "1", "2", "7 --device rxe1", "192.0.2.1 --device rxe0",
    "--device siw0", "--device none",
]


def ask(script: str, question: str) -> dict[str, object]:
    sys.argv = [script, *question.split()]
    output, status, start = io.StringIO(), None, time.monotonic()
    with redirect_stdout(output), redirect_stderr(output):
        try:
            runpy.run_path(script, {"prog": globals()["prog"]}, "__main__")
        except SystemExit as end:
            status = end.code
    return {"output": output.getvalue(), "status": status, "seconds": time.monotonic() - start}


SCRIPT = sys.argv[1]
print(json.dumps({question: ask(SCRIPT, question) for question in QUESTIONS}))
