"""The kinds of track that can be imported, each as a track of the pictures that its tracker saw."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from rushes.geometry.rotations import rigid_transforms, rotation_matrices
from rushes.preprocessing.head.cached import HEAD_MODEL_NAME
from rushes.preprocessing.head.flame import EXPRESSION_MODES, EYELIDS, ROOT, SHAPE_MODES, load_flame
from rushes.preprocessing.head.flame_files import FlameFiles, is_flame
from rushes.preprocessing.head.model import load_head_model
from rushes.preprocessing.tracking.failure import TrackFailure, blaming
from rushes.preprocessing.tracking.flame_fit import OPENGL_TO_OPENCV, FlameFit, track_of
from rushes.preprocessing.tracking.importing.finding import FoundTrack
from rushes.preprocessing.tracking.pixel3dmm.checkout import CROP_FILE, MAX_FRAMES
from rushes.preprocessing.tracking.pixel3dmm.results import Results
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.track import Track
from rushes.schemas.track_config import FlameVersion

VHAP_FPS = 25
VHAP_WORLD_TO_CAMERA = OPENGL_TO_OPENCV @ rigid_transforms(np.eye(3), np.array([0, 0, -1.0]))
VHAP_WIDTHS = {"rotation": 3, "translation": 3, "neck_pose": 3, "jaw_pose": 3, "eyes_pose": 6}


@dataclass(frozen=True)
class Opened:
    numbers: Ints
    """Of the frames that were tracked, in order."""
    read: Callable[[Ints], Track]
    """Those at some places in `numbers`."""
    given_frames: int | None
    """How many its tracker was given, if that is known."""
    usual_fps: float | None = None
    """What its tracker converts a video to."""


def open_track(
    found: FoundTrack, picture_px: tuple[int, int], flame: FlameFiles, version: FlameVersion | None
) -> Opened:
    """`picture_px` is the size of the video, for a track that does not say what size it was given."""
    if found.kind == "pixel3dmm":
        return _open_pixel3dmm(found, picture_px, flame, version)
    if found.kind == "vhap":
        return _open_vhap(found.path, flame, version or "flame-2023")
    return _open_ours(found.path, flame)


def _open_pixel3dmm(
    found: FoundTrack, picture_px: tuple[int, int], flame: FlameFiles, version: FlameVersion | None
) -> Opened:
    if len(found.preprocessed) != 1:
        raise TrackFailure(
            "bad_track",
            f"{found.path} needs one {found.name}/{CROP_FILE}, and track.import_from holds {len(found.preprocessed)}. "
            "Pixel3DMM writes it under PIXEL3DMM_PREPROCESSED_DATA",
        )
    results = Results(found.path, found.preprocessed[0])
    if (first := results.preprocessed / "rgb/00000.jpg").exists():
        picture = cv2.imdecode(np.fromfile(first, np.uint8), cv2.IMREAD_GRAYSCALE) if first.stat().st_size else None
        if picture is None:
            raise TrackFailure("bad_track", f"{first} is not a picture")
        picture_px = picture.shape[1], picture.shape[0]
    numbers = results.frame_numbers()
    given_frames = sum(1 for _ in results.preprocessed.glob("cropped/*.jpg")) or _count_of(numbers)
    is_known = given_frames != MAX_FRAMES  # With its pictures deleted, that may be only where it stopped.
    return Opened(
        numbers,
        lambda rows: results.track(numbers[rows], picture_px, flame, version),
        given_frames if is_known else None,
    )


def _open_vhap(file: Path, flame: FlameFiles, version: FlameVersion) -> Opened:
    model = load_flame(flame.model_name(version), flame)
    with blaming(file), np.load(file, allow_pickle=False) as stored:
        if "focal_length" not in stored:
            raise ValueError(
                "it was fitted to calibrated cameras, which it does not hold. Only monocular fits are read"
            )
        if "dynamic_offset" in stored:
            raise ValueError("it has dynamic offsets, which a track cannot hold")
        numbers = stored["timestep_id"].astype(int)
        if numbers.ndim != 1 or (np.diff(numbers) <= 0).any():
            raise ValueError("its timestep_id does not count upward")
        count = len(numbers)
        values = {name: _checked(name, stored[name], count, width) for name, width in VHAP_WIDTHS.items()}
        weights = _checked("expr", _padded(stored["expr"], EXPRESSION_MODES), count, EXPRESSION_MODES)
        identity = _checked("shape", _padded(stored["shape"], SHAPE_MODES), SHAPE_MODES)
        if "static_offset" in stored:  # The teeth that VHAP adds come after FLAME's own vertices.
            offsets = _checked(
                "static_offset", stored["static_offset"][0, : len(model.vertices)], *model.vertices.shape
            )
            identity = np.concatenate([identity, offsets.ravel()])
        height, width = map(int, _checked("image_size", stored["image_size"], 2))
        focal_px = _checked("focal_length", stored["focal_length"], 1)[0] * max(width, height)
    expression = np.hstack([weights, values["jaw_pose"], values["eyes_pose"], np.zeros((count, 2))])
    intrinsics = np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])

    def read(rows: Ints) -> Track:
        turns = rotation_matrices(values["rotation"][rows])
        root = model.head(identity, with_eyelids=False).joints(expression[rows])[:, ROOT]
        to_world = rigid_transforms(turns, values["translation"][rows] + root - np.einsum("tij,tj->ti", turns, root))
        fit = FlameFit(
            identity=identity,
            expression=expression[rows],
            neck_pose=values["neck_pose"][rows],
            flame_to_camera=VHAP_WORLD_TO_CAMERA @ to_world,
            intrinsics=np.tile(intrinsics, (len(rows), 1, 1)),
            size_px=(width, height),
            confidence=np.ones(len(rows)),
        )
        return track_of(fit, model)

    return Opened(numbers, read, _count_of(numbers), VHAP_FPS)


def _open_ours(file: Path, flame: FlameFiles) -> Opened:
    with blaming(file):
        track = Track.load(file)
        identity_size, expression_size = _weight_counts(track, flame)
        count = len(track.confidence)
        shapes = {
            "identity": (identity_size,),
            "expression": (count, expression_size),
            "neck": (count, 3),
            "head_to_camera": (count, 4, 4),
            "intrinsics": (count, 3, 3),
            "image_size_px": (2,),
            "confidence": (count,),
            "landmarks_px": (count, 68, 2),
        }
        arrays: dict[str, Any] = {
            name: _checked(name, getattr(track, name), *shape).astype(np.float32) for name, shape in shapes.items()
        }
        turns = arrays["head_to_camera"][:, :3, :3]
        if not np.allclose(turns @ turns.transpose(0, 2, 1), np.eye(3), atol=1e-3) or (np.linalg.det(turns) < 0).any():
            raise ValueError("its head_to_camera scales or mirrors the head")
    return Opened(np.arange(count), replace(track, **arrays).frames_at, count)


def _count_of(numbers: Ints) -> int:
    return int(numbers.max(initial=-1)) + 1


def _weight_counts(track: Track, flame: FlameFiles) -> tuple[int, int]:
    if is_flame(track.head_model):
        offsets = load_flame(track.head_model, flame).vertices.size if track.identity.size > SHAPE_MODES else 0
        return SHAPE_MODES + offsets, EYELIDS.stop
    if track.head_model != HEAD_MODEL_NAME:
        raise ValueError(f"its head model, {track.head_model[:80]!r}, is neither {HEAD_MODEL_NAME} nor a FLAME")
    head = load_head_model()
    return len(head.identity_basis), len(head.expression_basis)


def _checked(name: str, values: Floats, *shape: int) -> Floats:
    if values.shape != shape:
        raise ValueError(f"its {name} is {values.shape}, where {shape} is expected")
    if not np.isfinite(values).all():
        raise ValueError(f"its {name} is not finite")
    return values.astype(float)


def _padded(weights: Floats, modes: int) -> Floats:
    """A fit may use only the first modes."""
    return np.pad(weights, [(0, 0)] * (weights.ndim - 1) + [(0, max(modes - weights.shape[-1], 0))])
