"""Finding tracks in the user's folders, and the clip or the video that each belongs to."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal
from zipfile import BadZipFile, ZipFile

import yaml

from rushes.preprocessing.tracking.pixel3dmm.checkout import CROP_FILE
from rushes.schemas.errors import UsageError
from rushes.schemas.section import Section
from rushes.schemas.sources import Source
from rushes.storage.files import digest_of, file_sha256

_PIXEL3DMM_OUTPUT = re.compile(r"(.+?)\.?_nV\d+(_\w+|\.\d+)*")  # It leaves the dot of a suffix such as `.webm`.
_VHAP_FILE = re.compile(r"tracked_flame_params(?:_(\d+))?\.npz")
_OUR_SUFFIX = ".track.npz"


class FoundTrack(Section):
    kind: Literal["pixel3dmm", "vhap", "rushes"]
    name: str
    """Of the video that was tracked, without its suffix."""
    path: Path
    preprocessed: tuple[Path, ...] = ()
    """Pixel3DMM's folders of that name which hold a crop file. One is needed."""

    def fingerprint(self) -> str:
        """Changes when the video is tracked again, and not when the files are moved or copied."""
        if self.kind == "pixel3dmm":
            frames = sorted((self.path / "checkpoint").glob("*.frame"))
            files = [*frames[:1], *frames[-1:], *(folder / CROP_FILE for folder in self.preprocessed)]
            return digest_of(len(frames), [file_sha256(file) for file in files])
        with suppress(BadZipFile), ZipFile(self.path) as archive:  # VHAP's files hold a large texture too.
            return digest_of([(member.filename, member.CRC) for member in archive.infolist()])
        return "damaged"


class Match(Section):
    tracks: tuple[FoundTrack, ...]
    """More than one leaves it open which is meant."""
    source: Source | None = None
    """The whole video that was tracked. None if that was the clip itself."""
    namesake: str | None = None
    """Another video with that name."""


def match_tracks(folders: Sequence[Path], sources: Sequence[Source]) -> dict[str, Match]:
    """By the key of a clip or of a source."""
    by_name = _tracks_by_name(folders)
    source_keys = {source.key for source in sources}
    matches = {name: Match(tracks=tracks) for name, tracks in by_name.items() if name.rpartition("_")[0] in source_keys}
    paths: dict[str, set[str]] = defaultdict(set)
    for source in sources:
        paths[_name_of(source)].add(str(source.path))
    for source in sources:
        if tracks := by_name.get(name := _name_of(source)):
            namesake = next((path for path in paths[name] if path != str(source.path)), None)
            matches[source.key] = Match(tracks=tracks, source=source, namesake=namesake)
    if sources and not matches:
        raise UsageError(
            f"track.import_from: none of the {len(by_name)} track name(s), such as {min(by_name)!r}, is that of an "
            f"input, such as {_name_of(sources[0])!r}, or the key of one of its clips"
        )
    return matches


def _name_of(source: Source) -> str:
    return source.path.name if source.reading.frame_pattern else source.path.stem


def _tracks_by_name(folders: Sequence[Path]) -> dict[str, tuple[FoundTrack, ...]]:
    found: dict[str, list[FoundTrack]] = defaultdict(list)
    crops: dict[str, list[Path]] = defaultdict(list)
    for folder, subfolders, files in _walk(folders):
        if CROP_FILE in files:
            crops[folder.name.removesuffix(".")].append(folder)
            subfolders.clear()  # Thousands of pictures.
        elif "checkpoint" in subfolders and (output := _PIXEL3DMM_OUTPUT.fullmatch(folder.name)):
            found[output[1]].append(FoundTrack(kind="pixel3dmm", name=output[1], path=folder))
            subfolders.clear()
        elif epochs := {int(file[1] or 2**31): file[0] for file in map(_VHAP_FILE.fullmatch, files) if file}:
            name = _vhap_sequence(folder)
            found[name].append(FoundTrack(kind="vhap", name=name, path=folder / epochs[max(epochs)]))
            subfolders.clear()
        for file in files:
            if file.endswith(_OUR_SUFFIX) and not file.startswith("."):
                name = file.removesuffix(_OUR_SUFFIX)
                found[name].append(FoundTrack(kind="rushes", name=name, path=folder / file))
    if not found:
        raise UsageError(
            f"track.import_from: no track is in {', '.join(map(str, folders))}. Expected are Pixel3DMM's "
            f"NAME_nV1_*/checkpoint, VHAP's tracked_flame_params_*.npz or NAME{_OUR_SUFFIX}"
        )
    return {
        name: tuple(track.model_copy(update={"preprocessed": tuple(crops[name])}) for track in tracks)
        for name, tracks in found.items()
    }


def _walk(folders: Sequence[Path]) -> Iterator[tuple[Path, list[str], list[str]]]:
    """Through links too, and each folder once."""

    def fail(error: OSError) -> None:
        raise UsageError(f"track.import_from: {error.filename} cannot be listed: {error.strerror}")

    seen = set()
    for root in folders:
        for folder, subfolders, files in os.walk(root.expanduser().absolute(), onerror=fail, followlinks=True):
            if (real := os.path.realpath(folder)) in seen:
                subfolders.clear()
                continue
            seen.add(real)
            subfolders.sort()
            yield Path(folder), subfolders, files


def _vhap_sequence(folder: Path) -> str:
    """From the config that it saves, read as plain text with its Python tags ignored. Else the folder's name."""
    with suppress(FileNotFoundError, yaml.YAMLError, KeyError, TypeError):
        return Path(yaml.load((folder / "config.yml").read_bytes(), yaml.BaseLoader)["data"]["sequence"]).name
    return folder.name
