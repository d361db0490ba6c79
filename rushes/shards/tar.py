"""Plain WebDataset tars whose bytes depend on their samples alone."""

import hashlib
import tarfile
from collections.abc import Iterable
from io import BytesIO
from pathlib import Path

from rushes.schemas.errors import RushesError
from rushes.schemas.records import MemberSpan, Sample, StoredFile
from rushes.storage.work import WorkFolder


def write_shard(path: Path, samples: Iterable[Sample], work: WorkFolder) -> None:
    with tarfile.open(path, "w", format=tarfile.USTAR_FORMAT) as tar:
        for sample in samples:
            for name, member in sorted(sample.members.items()):
                content = member.encode() if isinstance(member, str) else _checked_bytes(member, work)
                header = tarfile.TarInfo(f"{sample.key}.{name}")  # Its time and owner are zero.
                header.size = len(content)
                tar.addfile(header, BytesIO(content))


def member_spans(path: Path) -> dict[str, list[MemberSpan]]:
    """By sample key, in shard order."""
    spans: dict[str, list[MemberSpan]] = {}
    with tarfile.open(path, "r:") as tar:
        for header in tar:
            key, _, name = header.name.partition(".")
            spans.setdefault(key, []).append(MemberSpan(name=name, offset=header.offset_data, size=header.size))
    return spans


def _checked_bytes(file: StoredFile, work: WorkFolder) -> bytes:
    path = work.path_of(file)
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != file.sha256:
        path.unlink()
        raise RushesError(f"{path} changed on disk after it was made, and has been removed")
    return content
