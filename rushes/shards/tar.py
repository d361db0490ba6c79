"""Plain WebDataset tars whose bytes depend on their samples alone."""

import hashlib
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import TypeAlias

from rushes.schemas.records import MemberSpan
from rushes.storage.files import content_id_of

Member: TypeAlias = tuple[str, str, bytes]
"""Its sample's key, its name and its content."""


def write_shard(path: Path, members: Iterable[Member]) -> dict[str, list[MemberSpan]]:
    """Returns where they lie: by sample key, in shard order."""
    spans: dict[str, list[MemberSpan]] = {}
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for key, name, content in members:
            header = tarfile.TarInfo(f"{key}.{name}")  # Its time and owner are zero.
            header.size = len(content)
            spans.setdefault(key, []).append(span_of(name, tar.offset + tarfile.BLOCKSIZE, content))
            tar.addfile(header, BytesIO(content))
    return spans


def read_shard(path: Path) -> Iterator[tuple[Member, int]]:
    """Each member, and its offset."""
    with tarfile.open(path, "r:") as tar:
        for header in tar:
            key, _, name = header.name.partition(".")
            file = tar.extractfile(header) if header.isreg() else None
            yield (key, name, file.read() if file else b""), header.offset_data


def span_of(name: str, offset: int, content: bytes) -> MemberSpan:
    content_id = content_id_of(hashlib.sha256(content).hexdigest())
    return MemberSpan(name=name, offset=offset, size=len(content), crc32=zlib.crc32(content), content_id=content_id)
