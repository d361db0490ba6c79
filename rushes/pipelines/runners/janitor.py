"""Clears up after a private Ray cluster, however its driver ends.

When a driver is killed, Ray's agents go on for a minute, trying to report it, and its temporary folder stays for good.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

MAX_SOCKET_FOLDER_CHARS = 25
"""A Unix socket's path has at most 107, and Ray adds about 80."""


@contextmanager
def swept_folder() -> Iterator[tuple[Path, Callable[[], None]]]:
    """A temporary folder, and a function that marks the processes that have been started in it to go with it."""
    parent = "/tmp" if os.name == "posix" and len(tempfile.gettempdir()) > MAX_SOCKET_FOLDER_CHARS else None
    folder = tempfile.mkdtemp(prefix="ray", dir=parent)
    command = [sys.executable, "-P", __file__, folder]
    with subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0, start_new_session=True) as janitor:

        def tell(line: object) -> None:
            assert janitor.stdin
            with suppress(OSError):
                janitor.stdin.write(f"{line}\n".encode())

        def mark_processes() -> None:
            for process in psutil.Process().children():
                with suppress(psutil.Error):
                    if process.pid != janitor.pid and any(folder in word for word in process.cmdline()):
                        for member in (process, *process.children(recursive=True)):
                            tell(member.pid)

        try:
            yield Path(folder), mark_processes
        finally:
            tell("")  # A fork of this program may hold the pipe open.


def sweep(folder: str) -> None:
    processes = []
    while line := sys.stdin.readline().strip():
        with suppress(psutil.Error):
            processes.append(psutil.Process(int(line)))
    for process in processes:
        with suppress(psutil.Error):
            process.kill()  # It spares a newer process that has the same number.
    psutil.wait_procs(processes, timeout=1)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    sweep(sys.argv[1])
