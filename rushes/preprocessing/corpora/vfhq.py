"""VFHQ: clips as frame folders or videos, or whole YouTube videos, with a `meta_info` file for each clip."""

import re
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

from rushes.preprocessing.corpora.findings import MISSING, Entry, Findings, cause_of
from rushes.preprocessing.corpora.frames import add_frame_folder
from rushes.preprocessing.corpora.tree import (
    SOUND_SUFFIXES,
    Tree,
    in_threads,
    is_an_outage,
    name_of,
    numbered_frames,
    parent_of,
    read_text,
    stem_of,
)
from rushes.schemas.corpus_config import CorpusConfig, rate_of
from rushes.schemas.location import location_of
from rushes.schemas.sources import Labels, Reading, Window
from rushes.storage import objects

CORPUS = "vfhq"
NO_TEST_SET = "No VFHQ clip is held out as its test set, as none lies in the folder that corpus.vfhq_test_folder means"
_NAME = re.compile(r"Clip\+([\w-]+)\+P(\d+)\+C(\d+)\+F(\d+)-(\d+)")
_NESTED = re.compile(r"/([\w-]{11})/P(\d+)/C(\d+)$")
_TEST_ARCHIVE = re.compile(r"vfhq[-_ ]?(\d+[-_])?test(set)?([-_].*)?", re.IGNORECASE)
_DEGRADED = re.compile(r"/(?:Interval(?!1(?!\d))\d+[^/]*|(?:Blind|Bicubic)[^/]*|L[RQ](?:[-_]?x\d|[-_]Blind)?)/")
"""The test archive also holds every fifth frame, and spoilt copies to restore."""


class ClipName(NamedTuple):
    youtube_id: str
    person: int
    clip: int
    first: int
    last: int

    @classmethod
    def parse(cls, text: str) -> Self | None:
        match = _NAME.fullmatch(text)
        return cls(match[1], int(match[2]), int(match[3]), int(match[4]), int(match[5])) if match else None

    def __str__(self) -> str:
        return f"Clip+{self.youtube_id}+P{self.person}+C{self.clip}+F{self.first}-{self.last}"


@dataclass(frozen=True)
class Meta:
    rate: float
    window: Window | None

    @classmethod
    def read(cls, path: str) -> Self:
        text = read_text(path)
        lines = dict(re.findall(r"^[ \t]*(H|FPS|CROP)(.*)", text, re.MULTILINE))
        rate, height, crop = (re.findall(r"-?[\d./]+", lines.get(name, "")) for name in ("FPS", "H", "CROP"))
        if not rate:
            raise ValueError("it has no FPS line")
        window = None
        if height and len(crop) >= 4:
            left, top, right, bottom = map(float, crop[-4:])
            window = Window(
                left=left, top=top, right=right, bottom=bottom, unit="pixels", picture_height_px=int(height[-1])
            )
        return cls(rate_of(rate[-1]), window)


def read_vfhq(tree: Tree, config: CorpusConfig, findings: Findings) -> None:
    inside = _by_clip(tree.annotations)
    metas = _by_clip(path for folder in tree.paths_nearby("meta_info") for path in _files_in(folder)) | inside
    copies = _cut_clips(tree, sorted(metas))
    whole = tree.videos_by_stem
    present = {*copies, *(name for name in metas if name.youtube_id in whole)}
    files = [metas[name] for name in present if name in metas]
    read = dict(zip(files, in_threads(_meta_or_fault, files), strict=True))
    has_test = False
    for name in sorted({*inside, *present}):
        meta_file, places, raws = metas.get(name, ""), copies.get(name, []), whole.get(name.youtube_id, [])
        tree.videos.difference_update(raws)
        is_test = any(_is_test(path, tree, config) for path in [*places, meta_file])
        has_test |= is_test
        labels = Labels(
            corpus=CORPUS,
            name=str(name),
            person=f"{CORPUS}/{name.youtube_id}+P{name.person}",
            recording=f"youtube/{name.youtube_id}",
            split="test" if is_test else None,
            is_benchmark=is_test,
        )
        # Frames were never compressed. The archive's own folder has the size that papers measure at.
        usable = sorted(
            (path for path in places if not _DEGRADED.search("/".join(["", *path.split("/")[-4:]]))),
            key=lambda path: (path not in tree.pictures, "/GT/" not in path, "512x512" not in path, path),
        )
        findings.passed_over[CORPUS] += len(places) - len(usable[:1])
        pictures = {path: tree.pictures.pop(path, None) for path in places}
        if not usable and not raws:
            what = "has only thinned or degraded copies" if places else "was not downloaded"
            findings.refuse(Entry(next(iter(places), meta_file), labels=labels), MISSING, f"{name} {what}")
            continue
        path = (usable or raws)[0]
        meta = read.get(meta_file)
        if isinstance(meta, str):
            findings.refuse(Entry(path, labels=labels), "bad_annotation", meta)
            continue
        if names := pictures.get(path):
            add_frame_folder(findings, path, names, meta.rate if meta else None, labels)
        elif not meta:
            findings.remark("VFHQ videos with no meta_info file are read at their own frame rate", str(name))
            findings.entries.append(Entry(path, labels=labels))
        elif usable and "Clip+" not in path:
            findings.entries.append(Entry(path, labels=labels))
        elif usable:
            reading = Reading(frame_rate=meta.rate, true_duration_s=(name.last - name.first) / meta.rate)
            findings.entries.append(Entry(path, reading, labels))
        else:
            # The first and last frames that a name gives may belong to other shots.
            reading = Reading(start_s=(name.first + 1) / meta.rate, end_s=name.last / meta.rate, window=meta.window)
            findings.entries.append(Entry(path, reading, labels))
    if present and not has_test:
        findings.remark(NO_TEST_SET, config.vfhq_test_folder or "VFHQ-Test or test")


def _by_clip(paths: Iterable[str]) -> dict[ClipName, str]:
    return {name: path for path in sorted(paths) if path.endswith(".txt") and (name := ClipName.parse(stem_of(path)))}


def _files_in(folder: str) -> list[str]:
    with suppress(PermissionError):
        return [f"{folder}/{name}" for name in objects.names_in(location_of(folder))]
    return []


def _meta_or_fault(path: str) -> Meta | str:
    try:
        return Meta.read(path)
    except (OSError, ValueError) as error:
        if is_an_outage(path, error):
            raise
        return f"{path}: {cause_of(error)}"


def _cut_clips(tree: Tree, listed: list[ClipName]) -> dict[ClipName, list[str]]:
    """Every frame folder and video of each clip."""
    by_person = defaultdict(list)
    for known in listed:
        by_person[f"{known.youtube_id}_{known.person}"].append(known)
    found = defaultdict(list)
    for folder, pictures in tree.pictures.items():
        name = ClipName.parse(name_of(folder))
        if (match := _NESTED.search(folder)) and (frames := numbered_frames(pictures)[1]):
            own = ClipName(match[1], int(match[2]), int(match[3]), frames[0][0], frames[-1][0])
            same = [known for known in by_person.get(f"{match[1]}_{own.person}", ()) if known.clip == own.clip]
            name = min(same, key=lambda known: abs(known.first - own.first), default=own)
        if name:
            found[name].append(folder)
    for path in [path for path in tree.videos if by_person or "Clip+" in path]:
        name = ClipName.parse(stem_of(path)) or ClipName.parse(name_of(parent_of(path)))
        if clips := by_person.get(stem_of(path)):
            # One downloader names a clip after its person. It is cut by time, so which clip it is matters little.
            name = clips[0]
        if name:
            tree.videos.remove(path)
            if not path.lower().endswith(SOUND_SUFFIXES):
                found[name].append(path)
    return found


def _is_test(path: str, tree: Tree, config: CorpusConfig) -> bool:
    """A folder named `test` counts only inside an input or a VFHQ folder, as people keep all sorts under that name."""
    parts = path.split("/")
    if config.vfhq_test_folder:
        return name_of(config.vfhq_test_folder.rstrip("/")) in parts[:-1]
    for depth in reversed(range(1, len(parts) - 1)):
        part = parts[depth].lower()
        if _TEST_ARCHIVE.fullmatch(part):
            return True
        if part == "train" or part.startswith(CORPUS):
            return False
        if part in ("test", "testset"):
            is_inside = any("/".join(parts[:above]) in tree.roots for above in range(1, depth + 1))
            return parts[depth - 1].lower().startswith(CORPUS) or is_inside
    return False
