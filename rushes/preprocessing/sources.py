"""From the paths on a command line to fingerprinted sources."""

import filecmp
import hashlib
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from rushes.schemas.conventions import WORK_MARKER_FILE
from rushes.schemas.errors import UsageError
from rushes.schemas.sources import Source
from rushes.storage.files import file_sha256

VIDEO_SUFFIXES = (
    ".3gp .asf .avi .dv .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m"
)
# Taken too, so that a download which came out as sound alone is listed and not passed over.
SOUND_SUFFIXES = ".aac .flac .m4a .mka .mp3 .ogg .opus .wav"
SUFFIXES = frozenset(f"{VIDEO_SUFFIXES} {SOUND_SUFFIXES}".split())
FINGERPRINT_BLOCKS = 16
FINGERPRINT_BLOCK_BYTES = 64 * 1024
KEY_DIGITS = 16


@dataclass
class Inputs:
    sources: list[Source] = field(default_factory=list)
    copies: list[Source] = field(default_factory=list)
    """Files with the same bytes as one of `sources`."""
    unreadable: dict[Path, str] = field(default_factory=dict)
    """With the cause."""


def find_sources(paths: Sequence[Path]) -> Inputs:
    """Files are taken as they are. Folders are searched, in depth, for the usual suffixes."""
    inputs = Inputs()
    files: set[Path] = set()
    for path in paths:
        if not os.path.lexists(path):
            raise UsageError(f"{path}: no such file or folder")
        absolute = path.resolve() if path.is_dir() else path.parent.resolve() / path.name
        files.update(_files_under(absolute, inputs.unreadable) if path.is_dir() else [absolute])
    if not files and not inputs.unreadable:
        raise UsageError(f"no video files in {', '.join(map(str, paths))} (looked for {VIDEO_SUFFIXES})")

    by_key: dict[str, Source] = {}
    for file in sorted(files):
        try:
            source = _source_at(file)
            twin = by_key.get(source.key)
            if twin and not filecmp.cmp(twin.path, file, shallow=False):
                source = source.model_copy(update={"key": file_sha256(file)[:KEY_DIGITS]})
        except OSError as error:
            inputs.unreadable[file] = error.strerror or str(error)
            continue
        if by_key.setdefault(source.key, source) is not source:
            inputs.copies.append(source)
    inputs.sources = [by_key[key] for key in sorted(by_key)]
    return inputs


def _files_under(root: Path, unreadable: dict[Path, str]) -> Iterator[Path]:
    def note(error: OSError) -> None:
        unreadable[Path(error.filename)] = error.strerror or str(error)

    visited: set[Path] = set()
    for name, folders, files in os.walk(root, onerror=note, followlinks=True):
        folder = Path(name)
        # A build's own work folder holds clips, which are not new footage.
        if folder.resolve() in visited or WORK_MARKER_FILE in files:
            folders.clear()
            continue
        visited.add(folder.resolve())
        folders[:] = sorted(child for child in folders if not child.startswith("."))
        yield from (folder / file for file in files if file[0] != "." and Path(file).suffix.lower() in SUFFIXES)


def _source_at(path: Path) -> Source:
    """The key hashes the size and evenly spaced blocks, first and last included: all of a file up to 1 MiB."""
    size_bytes = path.stat().st_size
    if not path.is_file():
        raise OSError("not a regular file")
    fingerprint = hashlib.sha256(str(size_bytes).encode())
    with path.open("rb") as file:
        for block in range(FINGERPRINT_BLOCKS):
            file.seek(max(size_bytes - FINGERPRINT_BLOCK_BYTES, 0) * block // (FINGERPRINT_BLOCKS - 1))
            fingerprint.update(file.read(FINGERPRINT_BLOCK_BYTES))
    return Source(key=fingerprint.hexdigest()[:KEY_DIGITS], path=path, size_bytes=size_bytes)
