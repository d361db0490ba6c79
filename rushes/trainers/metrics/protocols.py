"""What each protocol asks a method to generate."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rushes.schemas import scene_members
from rushes.schemas.conventions import INDEX_FILE, MULTICAM_KIND
from rushes.schemas.errors import UsageError
from rushes.schemas.evaluation import ProtocolConfig, ProtocolName
from rushes.schemas.location import Location
from rushes.shards.dataset import Dataset, StoredSample, open_dataset
from rushes.storage.files import digest_of
from rushes.trainers.loader.items import item_key
from rushes.trainers.metrics.videos import Video, only_one, stored_video, video_at, videos_in

JOINER = "__"
UNUSABLE_NAME = re.compile(r"^\.|[/\\\0\ud800-\udfff]")
"""Hidden, a path, or not UTF-8."""
INPUTS_FOLDER = "inputs"
"""Among the generated videos."""


class Take(NamedTuple):
    """A real video."""

    name: str
    video: Video
    person: str
    sample: StoredSample | None = None


@dataclass(frozen=True)
class Case:
    """One video to generate."""

    name: str
    reference: Take
    """Its first frame shows who is in the video. For `recamera`, it is the source."""
    real: Take
    """It has a frame for each of the generated video's: the truth, or else the driving or source video."""
    is_real_the_truth: bool
    frames: int
    size_px: tuple[int, int]
    camera: int = 0
    """Of a scene."""
    trajectory: str | None = None

    @property
    def prompt(self) -> str | None:
        """A driving video's person is not the one to be shown, so only its motion is described."""
        if (sample := self.real.sample) is None:
            return None
        return sample.caption if self.camera else sample.row.get("motion") or ""


def dataset_at(real: Location) -> Dataset | None:
    """None for a folder of videos."""
    if isinstance(real, Path) and not real.exists():
        raise UsageError(f"{real} does not exist")
    return None if isinstance(real, Path) and not (real / INDEX_FILE).exists() else open_dataset(real)


def cases_of(protocol: ProtocolName, real: Dataset | Path, options: ProtocolConfig) -> list[Case]:
    """In order of name. They depend on the real videos and the options alone."""

    def case(name: str, reference: Take, take: Take, camera: int = 0, trajectory: str | None = None) -> Case:
        shape = take.video.shape
        if shape.frames < 2:
            raise UsageError(f"{take.video.label} has one frame, which is the reference: nothing is left to score")
        frames, size_px = min(shape.frames, options.frames or shape.frames), options.size_px or shape.size_px
        return Case(name, reference, take, protocol == "self" or camera > 0, frames, size_px, camera, trajectory)

    if isinstance(real, Dataset) and real.manifest.kind == MULTICAM_KIND:
        if protocol != "recamera":
            raise UsageError(f"{real.root} holds scenes, which are for `recamera`. `{protocol}` needs portraits")
        scenes = [list(_views_of(sample)) for sample in _samples(real, options.split)]
        cases = [case(view.name, views[0], view, n) for views in scenes for n, view in enumerate(views) if n]
    else:
        takes = _takes_in(real) if isinstance(real, Path) else list(map(_take_of, _samples(real, options.split)))
        if protocol == "self":
            cases = [case(take.name, take, take) for take in takes]
        elif protocol == "cross":
            pairs = cross_pairs(takes, options.seed)
            cases = [case(f"{portrait.name}{JOINER}{driver.name}", portrait, driver) for portrait, driver in pairs]
        else:
            moves = [(take, move) for take in takes for move in dict.fromkeys(options.trajectories)]
            cases = [case(f"{take.name}{JOINER}{move}", take, take, trajectory=move) for take, move in moves]
    if unsafe := [case.name for case in cases if UNUSABLE_NAME.search(case.name)]:
        raise UsageError(f"{unsafe[0]!r} cannot be the name of a generated video")
    chosen = sorted(cases, key=lambda case: digest_of(options.seed, case.name))[: options.max_videos]
    return sorted(chosen, key=lambda case: case.name)


def cross_pairs(takes: Sequence[Take], seed: int) -> list[tuple[Take, Take]]:
    """Each take gives the portrait once, and is driven by another person.

    With each person's takes side by side, a shift by the most that anyone has leads to someone else, and lets
    each take drive once too. If one person has over half of the takes, some of the others must drive again.
    """
    by_person = defaultdict(list)
    for take in sorted(takes, key=lambda take: digest_of(seed, take.name)):
        by_person[take.person].append(take)
    if len(by_person) < 2:
        raise UsageError(f"Cross-reenactment needs two people, and all {len(takes)} video(s) show the same one")
    most, *others = sorted(by_person.values(), key=len, reverse=True)
    rest = [take for own in others for take in own]
    if len(most) > len(rest):
        return [(take, rest[n % len(rest)]) for n, take in enumerate(most)] + list(zip(rest, most, strict=False))
    return list(zip(most + rest, rest + most, strict=True))


def _samples(dataset: Dataset, split: str) -> list[StoredSample]:
    splits = dataset.index["split"].to_pylist()
    if split not in splits:
        held = ", ".join(sorted(set(splits))) or "nothing"
        raise UsageError(f"{dataset.root} has no {split} split. It has {held}: choose with --set protocol.split=NAME")
    return [dataset[position] for position, own in enumerate(splits) if own == split]


def _take_of(sample: StoredSample) -> Take:
    person = next((sample.row[label] for label in ("person", "recording", "source_key") if sample.row.get(label)), "")
    return Take(sample.key, stored_video(sample, "mp4"), person or sample.key, sample)


def _views_of(scene: StoredSample) -> Iterator[Take]:
    for camera in range(scene.row["cameras"]):
        video = stored_video(scene, scene_members.camera_member(camera, scene_members.COLOUR))
        yield Take(item_key(scene.key, camera), video, scene.key, scene)


def _takes_in(folder: Path) -> list[Take]:
    found = videos_in(folder) if folder.is_dir() else {folder.stem: [folder]}
    if not found:
        raise UsageError(f"{folder} is not a dataset, and holds no video and no folder of pictures")
    return [Take(name, video_at(only_one(paths)), name) for name, paths in found.items()]
