"""Finding the user's FLAME files. They are read where they lie, and never copied: their licence forbids sharing."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Self, TypeAlias

from rushes.schemas.errors import SetupError
from rushes.schemas.track_config import FlameVersion
from rushes.storage.files import file_sha256

FlamePlaces: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None
FLAME_VARIABLE = "RUSHES_FLAME"
MODEL_FILES: dict[FlameVersion, str] = {
    "flame-2020": "generic_model.pkl",
    "flame-2023": "flame2023.pkl",
    "flame-2023-no-jaw": "flame2023_no_jaw.pkl",
}
MICA_FOLDER = "src/pixel3dmm/preprocessing/MICA"
EYELID_FOLDER = "src/pixel3dmm/tracking/flame/blendshapes"
EYELID_FILES = ("l_eyelid.npy", "r_eyelid.npy")
# As FLAME's archives unpack, and where Pixel3DMM and VHAP keep things.
SUBFOLDERS = (
    *("", "FLAME2020", "FLAME2023", "asset/flame", "assets"),
    *(f"{MICA_FOLDER}/data/FLAME2020", f"{MICA_FOLDER}/data/FLAME2023", EYELID_FOLDER),
)


def is_flame(head_model: str) -> bool:
    return head_model.startswith("flame-")


@dataclass(frozen=True)
class FlameFiles:
    places: tuple[Path, ...]

    @classmethod
    def at(cls, places: FlamePlaces) -> Self:
        """Files or folders; by default, those in RUSHES_FLAME."""
        listed = [places] if isinstance(places, str | os.PathLike) else places
        given = listed or filter(None, os.environ.get(FLAME_VARIABLE, "").split(os.pathsep))
        paths = tuple(Path(place).expanduser().absolute() for place in given)
        for path in paths:
            if not path.exists():
                raise SetupError(f"{path} is given as a place of FLAME's files, but does not exist")
        return cls(paths)

    def model_name(self, version: FlameVersion) -> str:
        """The version and the start of the file's SHA-256, since weights mean nothing with any other file."""
        return f"{version}@{_short_digest(self.require(MODEL_FILES[version], about='FLAME itself'))}"

    def model_names(self) -> dict[FlameVersion, str]:
        return {version: self.model_name(version) for version, name in MODEL_FILES.items() if any(self.find(name))}

    def model_file(self, name: str) -> Path:
        version, _, digest = name.partition("@")
        usual_name = dict[str, str](MODEL_FILES.items()).get(version)
        if usual_name is None:
            raise SetupError(f"this release has no head model named {name!r}")
        candidates = [*self.find(usual_name), *filter(Path.is_file, self.places)]
        for path in candidates or [self.require(usual_name, about="FLAME itself")]:
            if _short_digest(path) == digest:
                return path
        raise SetupError(
            f"{candidates[0]} is not the file that this track was fitted with: "
            f"that is the {usual_name} whose SHA-256 starts with {digest}"
        )

    def find(self, *names: str) -> Iterator[Path]:
        folders = [folder for place in self.places for folder in _folders_around(place)]
        paths = (folder / inner / name for folder in folders for inner in SUBFOLDERS for name in names)
        yield from (place for place in self.places if place.name in names)
        yield from filter(Path.is_file, paths)

    def require(self, *names: str, about: str) -> Path:
        for path in self.find(*names):
            return path
        searched = f"is not in {', '.join(map(str, self.places))}" if self.places else "is needed"
        raise SetupError(
            f"{' or '.join(names)} ({about}) {searched}. Name the folder that holds it, or the tracker's checkout, "
            f"in track.flame, `flame=` or {FLAME_VARIABLE}."
        )


def _folders_around(place: Path) -> list[Path]:
    """A file stands for its folder, and anything inside a Pixel3DMM checkout also for the checkout."""
    checkouts = [parent for parent in place.parents if place.is_relative_to(parent / MICA_FOLDER)]
    return [place if place.is_dir() else place.parent, *checkouts]


def _short_digest(path: Path) -> str:
    status = path.stat()
    return _digest_when(path, status.st_size, status.st_mtime_ns)


@lru_cache(16)
def _digest_when(path: Path, _size_bytes: int, _changed_ns: int) -> str:
    return file_sha256(path)[:12]
