"""What each kind of dataset can put in a batch, and the members that it comes from."""

from collections.abc import Sequence

from rushes.schemas import scene_members
from rushes.schemas.conventions import MULTICAM_KIND
from rushes.schemas.errors import UsageError
from rushes.schemas.manifest import Manifest

NORMALS_MEMBER, TRACK_MEMBER = "normal.mp4", "track.npz"
CAMERA_ARRAYS = ("intrinsics", "camera_to_world")
_OF_CLIPS = ("video", "normals", "reference", "track")
_OF_SCENES = ("video", "source", "warp", "mask", "cameras", "warped_video")
_ONLY_ON_REQUEST = ("track", "warped_video")


def members_of(signal: str, camera: int) -> list[str]:
    """`camera` is a pair's target, or 0 for a clip."""
    if not camera:
        return [{"normals": NORMALS_MEMBER, "track": TRACK_MEMBER}.get(signal, "mp4")]
    if signal == "cameras":
        return [scene_members.CAMERAS_MEMBER]
    if signal == "source":
        return [scene_members.camera_member(0, scene_members.COLOUR)]
    if signal == "warp":
        return [scene_members.camera_member(camera, scene_members.WARP), *members_of("mask", camera), "json"]
    kinds = {"video": scene_members.COLOUR, "mask": scene_members.MASK, "warped_video": scene_members.WARPED_COLOUR}
    return [scene_members.camera_member(camera, kinds[signal])]


def chosen_signals(manifest: Manifest, wanted: Sequence[str] | None) -> tuple[str, ...]:
    names, camera = (_OF_SCENES, 1) if manifest.kind == MULTICAM_KIND else (_OF_CLIPS, 0)
    stored = [name for name in names if set(members_of(name, camera)) <= set(manifest.members)]
    if wanted is None:
        unasked = (*_ONLY_ON_REQUEST, *([] if "normals" in stored else ["reference"]))
        return tuple(name for name in stored if name not in unasked)
    return checked_signals(wanted, stored, f"This {manifest.kind} dataset")


def checked_signals(wanted: Sequence[str], stored: Sequence[str], holder: str) -> tuple[str, ...]:
    if unknown := [name for name in wanted if name not in stored]:
        raise UsageError(f"{holder} has no signal {unknown[0]!r}. It has {', '.join(stored)}")
    return tuple(name for name in stored if name in wanted)
