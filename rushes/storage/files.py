"""Atomic writes and content hashes."""

import hashlib
import json
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

PARTIAL_SUFFIX = ".rushes-partial"
_sorted_json = json.JSONEncoder(sort_keys=True, check_circular=False).encode


@contextmanager
def atomic_path(destination: Path, scratch: Path | None = None) -> Iterator[Path]:
    """Yield a path to write, which becomes `destination` on success. `scratch` must be on the same file system."""
    destination.parent.mkdir(parents=True, exist_ok=True)
    partial = (scratch or destination.parent) / f"{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
    try:
        yield partial
        with partial.open("rb+") as written:
            os.fsync(written.fileno())  # Or a power cut could leave the new name with no content.
        partial.replace(destination)
    finally:
        partial.unlink(missing_ok=True)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def digest_of(*parts: object) -> str:
    """A stable 128-bit key for JSON values."""
    return hashlib.sha256(_sorted_json(parts).encode()).hexdigest()[:32]


def content_id_of(sha256: str) -> int:
    """Its first 60 bits, which a signed column holds."""
    return int(sha256[:15], 16)
