"""Whose fault a failure is: the record's, or the machine's."""

import signal
import traceback
from dataclasses import dataclass

from rushes.schemas.errors import RushesError

WINDOWS_CRASH_CODES = 0xC0000000
CRASH_SIGNALS = ("SIGSEGV", "SIGABRT", "SIGFPE")
NETWORK_PACKAGES = ("aiobotocore", "aiohttp", "botocore", "fsspec", "http", "httpcore", "httpx", "urllib3")
MACHINE_WORDS = ("CUDA", "cuDNN", "out of memory", "allocate memory", "Insufficient memory", "bad_alloc", "new thread")
"""Python, torch and OpenCV raise a general error for these."""


@dataclass(frozen=True)
class Fault:
    message: str
    blames_record: bool = False
    may_pass: bool = False
    """Whether it is worth another try, in a fresh process."""


def fault_of_error(error: Exception) -> Fault:
    if isinstance(error, RushesError):
        return Fault(str(error))
    if isinstance(error, OSError | MemoryError):
        return Fault(str(error) or ("out of memory" if isinstance(error, MemoryError) else repr(error)), may_pass=True)
    place = traceback.extract_tb(error.__traceback__)[-1]
    message = f"{type(error).__name__}: {error} (in {place.name}, line {place.lineno})"
    package = type(error).__module__.partition(".")[0]
    is_native = isinstance(error, RuntimeError) or package == "cv2"
    if package in NETWORK_PACKAGES or (is_native and any(words in str(error) for words in MACHINE_WORDS)):
        return Fault(message, may_pass=True)
    return Fault(message, blames_record=not isinstance(error, ImportError))


def fault_of_exit(status: int) -> Fault:
    if status >= WINDOWS_CRASH_CODES:
        return Fault(f"the worker crashed with status {status:#x}", blames_record=True, may_pass=True)
    if status >= 0:
        return Fault(f"a worker ended with status {status}", may_pass=True)
    death = next((known.name for known in signal.Signals if known == -status), f"signal {-status}")
    if death in CRASH_SIGNALS:
        return Fault(f"the worker crashed with {death}", blames_record=True, may_pass=True)
    return Fault(f"a worker was stopped by {death}. If memory ran out, lower --workers", may_pass=True)


def fault_of_hang(silent_s: float, is_waiting_for_disk: bool) -> Fault:
    if is_waiting_for_disk:
        return Fault(f"a file system gave a worker no answer for {silent_s:g} s", may_pass=True)
    message = f"the worker hung: no progress for {silent_s:g} s (runner.stall_timeout_s)"
    return Fault(message, blames_record=True, may_pass=True)


def stopped_by(stage_name: str, cause: str) -> RushesError:
    return RushesError(f"{stage_name} failed: {cause}. Finished work is kept; run the command again.")
