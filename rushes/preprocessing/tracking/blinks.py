"""The network leaves a shut eye ajar, and guesses at its iris."""

import numpy as np

from rushes.preprocessing.faces import topology
from rushes.schemas.arrays import Floats

SHUT_AND_OPEN_SHARES = np.array([0.45, 0.75])
"""An eye is shut, and open, at these shares of its usual gap in the clip."""
USUAL_GAP_RANGE = (0.2, 0.3)
"""In eye widths, as is the next."""
LID_OVERLAP = 0.035


def with_eyes_shutting(face_points_px: Floats) -> Floats:
    """Bring the upper lid down by what is left open, and carry the gaze across each blink."""
    points = face_points_px.astype(np.float64)
    for eye, iris, side in ((topology.RIGHT_EYE, topology.RIGHT_IRIS, 1), (topology.LEFT_EYE, topology.LEFT_IRIS, -1)):
        lower, upper = eye[1 : topology.INNER_CORNER_SLOT], eye[topology.INNER_CORNER_SLOT + 1 :]
        outer, inner = points[:, eye[0]], points[:, eye[topology.INNER_CORNER_SLOT]]
        gaps = points[:, upper, :2] - points[:, lower, :2]
        width = np.linalg.norm(inner - outer, axis=1)
        opening = np.linalg.norm(gaps[:, len(lower) // 2], axis=1) / np.maximum(width, 1e-6)
        usual = np.clip(np.median(opening), *USUAL_GAP_RANGE)
        shut = np.interp(opening, usual * SHUT_AND_OPEN_SHARES, [1, 0])
        down = (inner - outer)[:, [1, 0]] * [-side, side]
        points[:, upper, :2] += shut[:, None, None] * (LID_OVERLAP * down[:, None] - gaps)

        middle, seen = (outer + inner) / 2, np.flatnonzero(shut == 0)
        gaze = np.zeros_like(middle)
        if len(seen):
            gaze = np.column_stack(
                [np.interp(range(len(shut)), seen, along) for along in (points[:, iris] - middle)[seen].T]
            )
        points[:, iris] = middle + gaze
    return points
