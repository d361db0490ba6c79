"""Pinhole cameras in OpenCV axes, with pixel centres at +0.5."""

import math

import numpy as np

from rushes.schemas.arrays import Floats


def centred_intrinsics(width: int, height: int, vertical_field_deg: float) -> Floats:
    focal_px = height / 2 / math.tan(math.radians(vertical_field_deg) / 2)
    return np.array([[focal_px, 0, width / 2], [0, focal_px, height / 2], [0, 0, 1]])


def project(intrinsics: Floats, camera_points: Floats) -> Floats:
    """(..., 3, 3) and (..., N, 3) to pixels (..., N, 2)."""
    homogeneous = camera_points @ np.swapaxes(intrinsics, -1, -2)
    return homogeneous[..., :2] / homogeneous[..., 2:]
