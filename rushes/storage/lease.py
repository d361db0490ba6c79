"""One job at a time in an object store, which has no locks.

A job claims the number after the highest with a write that fails if the name is taken, and then keeps changing a pulse
file. The highest claim holds. Whether its job is dead is judged by watching the pulse, so no clocks need agree.
"""

import json
import logging
import os
import secrets
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from rushes.schemas.errors import RushesError
from rushes.storage import objects

if TYPE_CHECKING:
    from upath import UPath

PULSE_S = 3
EXPIRY_S = 60
RELEASED = b"released"
_ended_claims: set[bytes] = set()
"""This process's own, in case the store never heard of their release."""


class HeldError(RushesError):
    """Another job has the lease."""


class Lease(NamedTuple):
    folder: "UPath"
    number: int
    claim: bytes

    def check(self) -> None:
        """Call it just before each change that readers can see."""
        if _highest(self.folder) != self.number or objects.read_if_present(self.file("claim")) != self.claim:
            raise HeldError(f"another job has taken over {self.folder.parent.parent}, so this one publishes nothing")

    def file(self, kind: str) -> "UPath":
        return self.folder / f"{self.number:09d}.{kind}"


@contextmanager
def leased(folder: "UPath") -> Iterator[Lease]:
    number = _highest(folder)
    busy = HeldError(f"another job is building in {folder.parent.parent}")
    if number and _is_alive(Lease(folder, number, b"")):
        raise busy
    claim = {"token": secrets.token_hex(16), "machine": _machine(), "process": os.getpid()}
    lease = Lease(folder, number + 1, json.dumps(claim).encode())
    objects.create(lease.file("claim"), lease.claim)
    try:
        lease.check()
    except HeldError:
        raise busy from None
    is_over = threading.Event()
    pulse = threading.Thread(target=_beat, args=(lease, is_over), daemon=True)
    pulse.start()
    try:
        objects.delete(*(folder / name for name in objects.names_in(folder) if 0 < _number(name) < lease.number))
        yield lease
    finally:
        is_over.set()
        _ended_claims.add(lease.claim)
        pulse.join(PULSE_S)  # A store that is down must not hold up Ctrl-C. The lease then expires.


def _beat(lease: Lease, is_over: threading.Event) -> None:
    for beat in count():
        is_last = is_over.wait(PULSE_S)
        with suppress(OSError):
            objects.write_bytes(lease.file("pulse"), RELEASED if is_last else str(beat).encode())
        if is_last:
            return


def _is_alive(other: Lease) -> bool:
    first = objects.read_if_present(other.file("pulse"))
    if first == RELEASED or _has_ended_here(objects.read_if_present(other.file("claim"))):
        return False
    logging.getLogger("rushes").info("Watching for up to %d s whether an earlier job still runs", EXPIRY_S)
    end_s = time.monotonic() + EXPIRY_S
    while time.monotonic() < end_s:
        time.sleep(PULSE_S / 6)
        if (pulse := objects.read_if_present(other.file("pulse"))) != first:
            return pulse != RELEASED
    return False


def _has_ended_here(claim: bytes | None) -> bool:
    try:
        fields = json.loads(claim or b"")
        if fields["machine"] == _machine() and os.name == "posix":
            os.kill(fields["process"], 0)  # This only asks whether it exists.
    except ProcessLookupError:
        return True
    except (ValueError, KeyError, TypeError, PermissionError):
        pass
    return claim in _ended_claims


def _machine() -> str:
    """Those that agree on it see the same processes. Containers may share a host name."""
    with suppress(OSError):
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {Path('/proc/self/ns/pid').readlink()}"
    return socket.gethostname()


def _highest(folder: "UPath") -> int:
    return max((_number(name) for name in objects.names_in(folder) if name.endswith(".claim")), default=0)


def _number(name: str) -> int:
    stem = name.partition(".")[0]
    return int(stem) if stem.isdecimal() else 0
