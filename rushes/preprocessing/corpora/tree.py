"""The files under the inputs, listed once. Paths are text, as there may be millions: absolute, or URLs."""

import json
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from rushes.preprocessing.corpora.findings import cause_of
from rushes.schemas.conventions import WORK_MARKER_FILE
from rushes.schemas.errors import UsageError
from rushes.schemas.location import LocationLike, location_of
from rushes.storage import objects

VIDEO_SUFFIXES = (
    ".3gp .asf .avi .dv .flv .gif .m2ts .m4v .mkv .mov .mp4 .mpeg .mpg .mts .mxf .ogv .ts .vob .webm .wmv .y4m"
)
# Taken too, so that a download which came out as sound alone is listed and not passed over.
SOUND_SUFFIXES = (".aac", ".flac", ".m4a", ".mka", ".mp3", ".ogg", ".opus", ".wav")
SUFFIXES = (*VIDEO_SUFFIXES.split(), *SOUND_SUFFIXES)
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp", ".tif", ".tiff")
ANNOTATION_SUFFIXES = (".txt", ".json", ".csv")
MAX_ANNOTATION_BYTES = 1_000_000_000
FOLDERS_ABOVE = 3
"""How far above an input its corpus's annotations are looked for."""
MAX_FOLDERS_ASKED = 64
CHUNKS = 256
_TITLED = re.compile(r".*\[([\w-]{11})\]")
"""How yt-dlp names a download unless told otherwise. It counts under the video's id."""
_WITH_SECRET = re.compile(r"[a-z0-9+]+://[^/]*:[^/]*@|https?://([^/]*@|.*\?)", re.IGNORECASE)

ItemT = TypeVar("ItemT")
ResultT = TypeVar("ResultT")


class Stamp(NamedTuple):
    """What changes when a file does."""

    size_bytes: int
    version: str
    """The time of its last write, or an object's ETag."""
    change: str = ""
    """The time of any change to it. No program can set that back, but `chmod` moves it too."""


@dataclass
class Tree:
    """A reader removes from `videos` and `pictures` whatever belongs to its corpus."""

    roots: set[str] = field(default_factory=set)
    """The folders among the inputs."""
    named: set[str] = field(default_factory=set)
    """The files among them."""
    videos: set[str] = field(default_factory=set)
    pictures: dict[str, list[str]] = field(default_factory=dict)
    """File names, by folder."""
    annotations: list[str] = field(default_factory=list)
    unreadable: dict[str, str] = field(default_factory=dict)
    _stamps: dict[str, Stamp] = field(default_factory=dict)
    """Of objects, whose listing brings them along."""
    _resolved: dict[str, str] = field(default_factory=dict)

    def add(self, given: LocationLike) -> str:
        """Returns the text that stands for it. Raises FileNotFoundError if there is no such file or folder."""
        place = location_of(given)
        if not isinstance(place, Path):
            path = str(place).rstrip("/")
            is_folder = not path.lower().endswith(SUFFIXES) and not objects.exists(place)
            folders = self._list_objects(path) if is_folder else []
            if not is_folder:
                self.stamp(path)
        elif is_folder := place.is_dir():
            path = place.resolve().as_posix()
            folders = self._walk(path)
        else:
            place.lstat()
            if (parent := self._resolved.get(above := str(place.parent))) is None:
                parent = self._resolved[above] = place.parent.resolve().as_posix().rstrip("/")
            path, folders = f"{parent}/{place.name}", []
        for folder, names in folders:
            self._sort(folder, names)
        (self.roots if is_folder else self.named).add(path)
        if not is_folder:
            self.videos.add(path)
        return path

    def stamp(self, path: str) -> Stamp:
        if is_remote(path):
            if path not in self._stamps:
                place: Any = location_of(path)
                self._stamps[path] = _stamp_of_object(objects.stat_of(place))
            return self._stamps[path]
        status = os.stat(path)  # noqa: PTH116 (making a Path takes longer than the call)
        if not stat.S_ISREG(status.st_mode):
            raise OSError("not a regular file")
        return Stamp(status.st_size, str(status.st_mtime_ns), str(status.st_ctime_ns))

    @cached_property
    def videos_by_stem(self) -> dict[str, list[str]]:
        """As first asked, so that two corpora can cut one download. Sound files of the same name are left out."""
        found = defaultdict(list)
        for path in sorted(self.videos):
            if not path.lower().endswith(SOUND_SUFFIXES):
                stem = stem_of(path)
                titled = stem.endswith("]") and _TITLED.fullmatch(stem)
                found[titled[1] if titled else stem].append(path)
        return dict(found)

    def nearby(self, *names: str) -> list[str]:
        """The files with one of these names in or a little above an input, deepest first."""
        return [path for path in self.paths_nearby(*names) if exists(path)]

    def paths_nearby(self, *names: str) -> list[str]:
        folders = level = self.roots | {parent_of(path) for path in self.named}
        for _ in range(FOLDERS_ABOVE):
            level = {above for above in map(parent_of, level) if above and not above.endswith(":/")}
            folders = folders | level
        # A list may name thousands of folders, and annotations lie in the few above them.
        highest = sorted(folders, key=lambda folder: (folder.count("/"), folder))[:MAX_FOLDERS_ASKED]
        return [f"{folder}/{name}" for folder in reversed(highest) for name in names]

    def _sort(self, folder: str, names: Iterable[str]) -> None:
        pictures = []
        for name in names:
            lower = name.lower()
            if name[0] == ".":
                continue
            if lower.endswith(PICTURE_SUFFIXES):
                pictures.append(name)
            elif lower.endswith(SUFFIXES):
                self.videos.add(f"{folder}/{name}")
            elif lower.endswith(ANNOTATION_SUFFIXES):
                self.annotations.append(f"{folder}/{name}")
        if pictures:
            self.pictures[folder] = pictures

    def _walk(self, root: str) -> Iterable[tuple[str, list[str]]]:
        def note(error: OSError) -> None:
            self.unreadable[error.filename] = cause_of(error)

        visited = set()
        for folder, folders, files in os.walk(root, onerror=note, followlinks=True):
            status = Path(folder).stat()
            # A build's own work folder holds clips, which are not new footage.
            if (status.st_dev, status.st_ino) in visited or WORK_MARKER_FILE in files:
                folders.clear()
                continue
            visited.add((status.st_dev, status.st_ino))
            folders[:] = sorted(child for child in folders if not child.startswith("."))
            yield folder.replace(os.sep, "/").rstrip("/"), files

    def _list_objects(self, root: str) -> Iterable[tuple[str, list[str]]]:
        folders = defaultdict(list)
        listing = objects.listing(location_of(root))
        if not listing:
            raise FileNotFoundError(root)
        for relative, facts in listing.items():
            path = f"{root}/{relative}"
            if "/." not in parent_of(f"/{relative}"):
                self._stamps[path] = _stamp_of_object(facts)
                folders[parent_of(path)].append(name_of(path))
        work_folders = tuple(f"{folder}/" for folder, names in folders.items() if WORK_MARKER_FILE in names)
        return ((folder, names) for folder, names in folders.items() if not f"{folder}/".startswith(work_folders))


def _stamp_of_object(facts: objects.Stat) -> Stamp:
    """Its ETag if it has one, which an upload of the same bytes keeps, and which listings spell alike."""
    first_word = facts.stamp.partition(" ")[0]
    return Stamp(facts.size_bytes, first_word if first_word.startswith('"') else facts.stamp)


def is_remote(path: str) -> bool:
    return "://" in path


def check_has_no_secret(url: str) -> None:
    """A source's address is published with its samples. The message must not quote it either."""
    if _WITH_SECRET.match(url):
        raise ValueError("its URL has a password or a query, which would be published in the index")


def parent_of(path: str) -> str:
    return path.rpartition("/")[0]


def name_of(path: str) -> str:
    return path.rpartition("/")[2]


def stem_of(path: str) -> str:
    name = name_of(path)
    return name.rpartition(".")[0] or name


def exists(path: str) -> bool:
    """Whether it is a file that we may see."""
    with suppress(PermissionError):
        return objects.exists(location_of(path))
    return False


def read_annotation(path: str) -> bytes:
    place = location_of(path)
    if (objects.size_of(place) or 0) > MAX_ANNOTATION_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_ANNOTATION_BYTES:,} bytes")
    return objects.read_bytes(place)


def is_an_outage(path: str, error: Exception) -> bool:
    """A store that does not answer stops the run: it is no fault of the file."""
    return is_remote(path) and isinstance(error, OSError) and not isinstance(error, FileNotFoundError | PermissionError)


def read_text(path: str) -> str:
    """UTF-8 or UTF-16, with or without a byte order mark."""
    data = read_annotation(path)
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise ValueError(f"line {line} is not UTF-8 text; save the file as UTF-8") from None


@contextmanager
def annotations_needed(path: str) -> Iterator[None]:
    """Without them a corpus's downloads would pass for plain footage, and be cut from end to end."""
    try:
        yield
    except (OSError, ValueError, RecursionError) as error:
        if is_an_outage(path, error):
            raise
        raise UsageError(f"{path}: cannot be read as a corpus's annotations: {cause_of(error)}") from None


def numbered_frames(names: Iterable[str]) -> tuple[str, list[tuple[int, str]]]:
    """The largest series among `names` that differs only in its last number: its glob, and its members in order."""
    series = defaultdict(list)
    for name in names:
        if match := re.fullmatch(r"(.*?)(\d+)(\D*\.[^.]+)", name):
            series[match[1], match[3]].append((int(match[2]), name))
    if not series:
        return "", []
    (head, tail), members = max(sorted(series.items()), key=lambda item: len(item[1]))
    widths = {len(name) - len(head) - len(tail) for _, name in members}
    digits = "[0-9]" * widths.pop() if len(widths) == 1 else "[0-9]*"
    return _escaped(head) + digits + _escaped(tail), sorted(members)


def _escaped(text: str) -> str:
    return re.sub(r"([*?[])", r"[\1]", text)


def first_gap(numbers: Sequence[int], step: int) -> str:
    """Empty if the numbers rise evenly."""
    pairs = pairwise(numbers)
    return next((f"frame {a} is followed by frame {b}" for a, b in pairs if b - a != step), "")


def in_threads(work: Callable[[ItemT], ResultT], items: Sequence[ItemT]) -> list[ResultT]:
    """For work that waits on a disk or a network."""
    size = len(items) // CHUNKS + 1
    chunks = objects.side_by_side(lambda at: list(map(work, items[at : at + size])), range(0, len(items), size))
    return [result for chunk in chunks for result in chunk]
