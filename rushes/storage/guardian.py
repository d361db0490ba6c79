"""A small process between a worker and a program that it runs, so that the program never outlives the worker.

`python guardian.py PROGRAM ARGUMENTS...` runs the program until it ends or until standard input closes, which happens
however the worker dies. It then kills what is left of the program's process tree and group, and exits as a shell would:
with the program's status, or 128 plus the signal that ended it.
"""

import ctypes
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import Empty, SimpleQueue

import psutil

CENSUS_INTERVAL_S = 2
SHARED_SERVICES = ("zenserver", "unrealtraceserver")
"""The first Unreal editor starts these for all editors on the machine, and they end by themselves."""
PR_SET_PDEATHSIG = 1
SIGNALLED = 128


@contextmanager
def guarded(
    command: Sequence[str], output: Path, environment: Mapping[str, str], folder: Path | None = None
) -> Iterator["subprocess.Popen[bytes]"]:
    """The guardian of a running command. Leaving closes its input, and waits for it to clear up."""
    with (
        output.open("wb") as output_file,
        subprocess.Popen(
            [sys.executable, "-P", __file__, *command],
            stdin=subprocess.PIPE,
            stdout=output_file,
            stderr=subprocess.STDOUT,
            env=environment,
            cwd=folder,
            # Out of reach of Ctrl-C and of a signal to the job's group, so that it lives to clear up.
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        ) as process,
    ):
        yield process


def guard(command: list[str]) -> int:
    before_start = _die_with_parent if sys.platform == "linux" else None
    try:
        program = subprocess.Popen(command, stdin=subprocess.DEVNULL, preexec_fn=before_start)
    except OSError as error:
        print(f"Error: {command[0]} cannot be run: {error}", flush=True)
        return 1
    endings: SimpleQueue[None] = SimpleQueue()

    def end_after_program() -> None:
        program.wait()
        endings.put(None)

    def end_after_worker() -> None:
        os.read(sys.stdin.fileno(), 1)
        endings.put(None)

    for wait in (end_after_program, end_after_worker):
        threading.Thread(target=wait, daemon=True).start()
    signal.signal(signal.SIGTERM, lambda *_: endings.put(None))
    # A crashed program's children pass to another parent, so they are noted while it lives.
    tree: list[psutil.Process] = []
    while True:
        with suppress(Empty):
            endings.get(timeout=CENSUS_INTERVAL_S)
            break
        tree = _with_descendants(tree)
    for process in _with_descendants([*tree, *_rest_of_group()]):
        with suppress(psutil.Error):
            if not process.name().lower().startswith(SHARED_SERVICES):
                process.kill()
    status = program.wait()
    print(f"The program ended with status {status}.", flush=True)
    return status if status >= 0 else SIGNALLED - status


def _with_descendants(known: list[psutil.Process]) -> list[psutil.Process]:
    return list({*(process for process in known if process.is_running()), *psutil.Process().children(recursive=True)})


def _rest_of_group() -> list[psutil.Process]:
    """Those that lost their parent between two censuses are still in the group that the guardian leads."""
    members = []
    for process in psutil.process_iter() if hasattr(os, "getpgid") else ():
        with suppress(OSError):
            if process.pid != os.getpid() == os.getpgid(process.pid):
                members.append(process)
    return members


def _die_with_parent() -> None:
    """In case the guardian is itself killed."""
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, int(signal.SIGKILL))


if __name__ == "__main__":
    sys.exit(guard(sys.argv[1:]))
