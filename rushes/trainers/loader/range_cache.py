"""A folder of fetched ranges that never outgrows its limit, however many processes share it."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from filelock import FileLock

from rushes.storage.files import digest_of
from rushes.storage.objects import read_range

BLOCK_BYTES = 4096
SHARE_KEPT = 0.9
"""Eviction lists the whole folder, so it makes room for many more."""


class RangeCache:
    """Only a convenience: whatever goes wrong with the disk is a miss."""

    def __init__(self, folder: Path, limit_bytes: int) -> None:
        self._folder, self._limit_bytes = folder, limit_bytes
        self._tally = folder / "used-bytes"
        self._has_warned = False

    def get(self, name: str, offset: int = 0, size: int = -1) -> bytes | None:
        path = self._path(name)
        try:
            os.utime(path)
            return read_range(path, offset, size)
        except OSError:
            return None

    def put(self, name: str, content: bytes) -> None:
        needed = _on_disk(len(content))
        if needed > self._limit_bytes:
            return
        try:
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with FileLock(self._folder / "lock").acquire(timeout=10, poll_interval=0.005):
                used = self._used_bytes()
                if used is None or used + needed > self._limit_bytes:
                    used = self._evict_down_to(int(self._limit_bytes * SHARE_KEPT) - needed)
                # Counted first, so that a kill can only make the tally too high. Eviction counts afresh.
                self._tally.write_text(str(used + needed))
                partial = self._folder / "partial.range"
                partial.write_bytes(content)
                partial.replace(self._path(name))
        except OSError as error:
            if not self._has_warned:
                self._has_warned = True
                logging.getLogger("rushes").warning("Reading on without caching in %s: %s", self._folder, error)

    def discard(self, name: str) -> None:
        with suppress(OSError):
            self._path(name).unlink()

    def _path(self, name: str) -> Path:
        return self._folder / f"{digest_of(name)}.range"

    def _used_bytes(self) -> int | None:
        try:
            return int(self._tally.read_bytes())
        except (FileNotFoundError, ValueError):
            return None

    def _evict_down_to(self, target_bytes: int) -> int:
        entries = []
        for path in self._folder.glob("*.range"):
            with suppress(FileNotFoundError):
                status = path.stat()
                entries.append((status.st_mtime_ns, _on_disk(status.st_size), path))
        used = sum(size for _, size, _ in entries)
        for _, size, path in sorted(entries):
            if used <= target_bytes:
                break
            path.unlink(missing_ok=True)
            used -= size
        return used


def _on_disk(size_bytes: int) -> int:
    return -(-size_bytes // BLOCK_BYTES) * BLOCK_BYTES
