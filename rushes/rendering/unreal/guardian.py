"""A small process between a worker and its editor, so that the editor never outlives the worker.

`python guardian.py PROGRAM ARGUMENTS...` runs the program until it ends or until standard input closes, which happens
however the worker dies. It then kills what is left of the program's process tree.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from queue import Empty, SimpleQueue

import psutil

CENSUS_INTERVAL_S = 2
SHARED_SERVICES = ("zenserver", "unrealtraceserver")
"""The first editor starts these for all editors on the machine, and they end by themselves."""
PR_SET_PDEATHSIG = 1


def guard(command: list[str]) -> int:
    before_start = _die_with_parent if sys.platform == "linux" else None
    try:
        editor = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=before_start)
    except OSError as error:
        print(f"Error: {command[0]} cannot be run: {error}", flush=True)
        return 1
    endings: SimpleQueue[None] = SimpleQueue()

    def end_after_editor() -> None:
        editor.wait()
        endings.put(None)

    def end_after_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        endings.put(None)

    for wait in (end_after_editor, end_after_worker):
        threading.Thread(target=wait, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: endings.put(None))
    # A crashed editor's children pass to another parent, so they are noted while it lives.
    tree: list[psutil.Process] = []
    while True:
        with suppress(Empty):
            endings.get(timeout=CENSUS_INTERVAL_S)
            break
        tree = _with_descendants(tree)
    for process in _with_descendants(tree):
        with suppress(psutil.Error):
            if not process.name().lower().startswith(SHARED_SERVICES):
                process.kill()
    status = editor.wait()
    print(f"The editor ended with status {status}.", flush=True)
    return int(status != 0)


def _with_descendants(known: list[psutil.Process]) -> list[psutil.Process]:
    return list({*(process for process in known if process.is_running()), *psutil.Process().children(recursive=True)})


def _die_with_parent() -> None:
    """In case the guardian is itself killed."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))
