"""The project's levels, and its characters with the animations that each can play."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import unreal

from . import assets
from .body import Body, Clip, load_clip
from .formats import Findings, JobError, Pause, Steps, SurveyJob

EVERYWHERE = ["/Game"]
SPARE_S = 0.25
"""A clip that does not loop has to outlast the scene by a few frames."""


def survey(job: SurveyJob) -> Steps[Findings]:
    skipped: dict[str, str] = {}
    clips_by_skeleton: dict[str, dict[str, Clip]] = defaultdict(dict)
    for path in assets.find("AnimSequence", job.get("animations", EVERYWHERE)):
        with _skipping(path, skipped):
            clip = load_clip(path)
            clips_by_skeleton[_skeleton_of(clip.asset, path).get_path_name()][path] = clip
        yield Pause.PROGRESS

    characters = []
    for path in assets.find("SkeletalMesh", job.get("characters", EVERYWHERE)):
        with _skipping(path, skipped):
            mesh = assets.load(path, unreal.SkeletalMesh)
            skeleton = _skeleton_of(mesh, path)
            kin = [other.get_path_name() for other in [skeleton, *skeleton.compatible_skeletons] if other is not None]
            clips = {name: clip for other in kin for name, clip in clips_by_skeleton[other].items()}
            characters.append((yield from _character(path, mesh, clips, job.get("duration_s", 0), skipped)))
        yield Pause.PROGRESS

    return {
        "levels": assets.find("World", job.get("levels", EVERYWHERE)),
        "characters": characters,
        "skipped": [{"path": path, "reason": reason} for path, reason in sorted(skipped.items())],
    }


def _character(
    path: str, mesh: unreal.SkeletalMesh, clips: dict[str, Clip], duration_s: float, skipped: dict[str, str]
) -> Steps[Findings]:
    if not clips:
        raise JobError(f"{path} has no animation made for its skeleton or for a compatible one")
    body, animations = Body(mesh, clips[min(clips)]), []
    for name, clip in sorted(clips.items()):
        with _skipping(name, skipped):
            travel_cm, loops = body.travel(clip)
            if not loops and clip.length_s < duration_s + SPARE_S:
                raise JobError(f"{name} lasts only {clip.length_s:.2f} s and does not loop")
            speed = math.hypot(*travel_cm) / clip.length_s
            animations.append({"path": name, "length_s": clip.length_s, "speed_cm_per_s": round(speed, 2)})
        yield Pause.PROGRESS
    if not animations:
        raise JobError(f"{path} has no animation that loops or is long enough")
    return {"mesh": path, "height_cm": round(body.height_cm, 2), "animations": animations}


def _skeleton_of(asset: unreal.Object, path: str) -> unreal.Skeleton:
    return assets.expect(asset.get_editor_property("skeleton"), unreal.Skeleton, f"the skeleton of {path}")


@contextmanager
def _skipping(path: str, skipped: dict[str, str]) -> Iterator[None]:
    try:
        yield
    except JobError as error:
        skipped[path] = str(error)
