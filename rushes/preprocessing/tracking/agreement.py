"""Confidence in a track that we did not fit: whether it lies on the face points that we found ourselves."""

from dataclasses import replace

import numpy as np

from rushes.preprocessing.faces import topology
from rushes.preprocessing.tracking.tracker import ClipEvidence
from rushes.schemas.track import Track

SHARP_FEATURES = slice(31, 68)
"""Nostrils, eyes and lips. Sets of landmarks disagree on where jaw, brows and the nose's bridge lie."""
HALF_CONFIDENCE_ERROR_M = 0.006
"""More than for our own fit, which is made to match these very points."""
FACE_CENTRE_M = np.array([0, 0.02, 0.09, 1])
"""Near enough, in head axes, for the scale of a pixel."""


def judged(track: Track, clip: ClipEvidence) -> Track:
    """The track, with a confidence no higher than the evidence allows."""
    seen_px = clip.face_points_px[:, topology.USUAL_68[SHARP_FEATURES], :2]
    depth_m = track.head_to_camera[:, 2] @ FACE_CENTRE_M
    focal_px = track.intrinsics[:, None, [0, 1], [0, 1]]
    with np.errstate(all="ignore"):
        rays = (track.landmarks_px[:, SHARP_FEATURES] - seen_px) / focal_px
        errors_m = np.linalg.norm(rays, axis=2).mean(axis=1) * depth_m
        agreement = np.nan_to_num(clip.presence / (1 + (errors_m / HALF_CONFIDENCE_ERROR_M) ** 4))
    is_in_view = (depth_m > 0) & (focal_px > 0).all(axis=(1, 2))
    return replace(track, confidence=np.minimum(track.confidence, agreement * is_in_view).astype(np.float32))
