"""Starting, hearing and ending the process in which stages run."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import Future
from contextlib import suppress
from queue import Empty, SimpleQueue

import psutil

from rushes.pipelines.runners import messages
from rushes.pipelines.runners.faults import fault_of_exit

# The search path goes by argument: as PYTHONPATH it would reach Unreal's Python, and Pixel3DMM's.
PROGRAM = "import sys; sys.path[:] = sys.argv[1:]; from rushes.pipelines.runners.serving import serve; serve()"
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
    "RAYON_NUM_THREADS",
)


def thread_limits(threads: int) -> dict[str, str]:
    # Mesa's software renderer counts the threads that it adds.
    return dict.fromkeys(THREAD_VARIABLES, str(threads)) | {"LP_NUM_THREADS": "0"}


class StageProcess:
    def __init__(self, variables: Mapping[str, str], search_path: Sequence[str], directory: str | None) -> None:
        self._inbox: SimpleQueue[bytes | None] = SimpleQueue()
        self._has_spare_core = False
        started: Future[subprocess.Popen[bytes]] = Future()
        arguments = ([sys.executable, "-u", "-c", PROGRAM, *search_path], os.environ | dict(variables), directory)
        threading.Thread(target=self._start_and_listen, args=(started, *arguments), daemon=True).start()
        self._process = started.result()

    def _start_and_listen(
        self,
        started: "Future[subprocess.Popen[bytes]]",
        command: list[str],
        environment: dict[str, str],
        directory: str | None,
    ) -> None:
        """In one thread, because Linux ends the process with the thread that started it."""
        if hasattr(signal, "pthread_sigmask"):  # The process inherits this, so Ctrl-C cannot break into its start-up.
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            pipe = subprocess.PIPE
            process = subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment, cwd=directory)
        except OSError as error:
            started.set_exception(error)
            return
        started.set_result(process)
        assert process.stdout
        with process.stdout:
            while payload := messages.read_frame(process.stdout):
                self._inbox.put(payload)
        process.wait()
        self._inbox.put(None)

    def is_alive(self) -> bool:
        return self._process.poll() is None

    def is_waiting_for_disk(self) -> bool:
        with suppress(psutil.Error):
            return psutil.Process(self._process.pid).status() == psutil.STATUS_DISK_SLEEP
        return False

    def send(self, message: object) -> None:
        self._write(messages.packed(message))

    def offer_spare_core(self, has_spare_core: bool) -> None:
        if has_spare_core != self._has_spare_core:
            self._has_spare_core = has_spare_core
            self._write(messages.SPARE_CORE if has_spare_core else messages.NO_SPARE_CORE)

    def receive(self, timeout_s: float) -> object:
        """The next message, a Fault if the process has ended, or None if it has said nothing."""
        try:
            payload = self._inbox.get(timeout=timeout_s)
        except Empty:
            if self.is_alive():
                return None
            payload = None  # A fork of it holds the pipe open.
        return fault_of_exit(self._process.wait()) if payload is None else messages.unpacked(payload)

    def kill(self) -> None:
        """Everything that a stage writes is atomic, so there is nothing to wait for."""
        helpers: list[psutil.Process] = []
        with suppress(psutil.Error):
            helpers = psutil.Process(self._process.pid).children() if self.is_alive() else []
        self._process.kill()
        for helper in helpers if os.name == "posix" else []:  # A guardian takes this as its cue to clear up.
            with suppress(psutil.Error):
                helper.terminate()
        with suppress(subprocess.TimeoutExpired):  # A process that waits for a dead file system cannot end.
            self._process.wait(timeout=5)
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def _write(self, payload: bytes) -> None:
        assert self._process.stdin
        with suppress(OSError, ValueError):  # `receive` tells how it ended.
            messages.write_frame(self._process.stdin, payload)
