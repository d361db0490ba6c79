"""A track of some pictures, as a track of a crop of them, or of other moments."""

from dataclasses import replace

import numpy as np

from rushes.geometry.rotations import nearest_rotations
from rushes.schemas.arrays import Floats
from rushes.schemas.track import FRAME_ARRAYS, Track


def cropped(track: Track, origin_px: Floats, extent_px: Floats, size_px: int) -> Track:
    """For a rectangle of the pictures, scaled to a square of `size_px`."""
    scale = size_px / extent_px
    to_crop = np.diag([*scale, 1.0])
    to_crop[:2, 2] = -origin_px * scale
    return replace(
        track,
        intrinsics=(to_crop @ track.intrinsics).astype(np.float32),
        landmarks_px=((track.landmarks_px - origin_px) * scale).astype(np.float32),
        image_size_px=np.full(2, size_px, np.float32),
    )


def resampled(track: Track, rows: Floats) -> Track:
    """At rows that may lie between two frames."""
    before, after = track.frames_at(np.floor(rows).astype(int)), track.frames_at(np.ceil(rows).astype(int))
    share, is_between = (rows % 1).astype(np.float32), rows % 1 > 0
    arrays = {}
    for name in FRAME_ARRAYS:
        start, end = getattr(before, name), getattr(after, name)
        arrays[name] = start + (end - start) * share.reshape(-1, *[1] * (start.ndim - 1))
    poses = arrays["head_to_camera"]
    poses[is_between, :3, :3] = nearest_rotations(poses[is_between, :3, :3])
    return replace(track, **arrays)
