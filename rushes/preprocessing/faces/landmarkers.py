"""The networks that find a face's points in a patch."""

import math
from typing import Protocol

import numpy as np
from numba import njit

from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.litert import Network
from rushes.preprocessing.faces.patches import Patch
from rushes.schemas.arrays import Floats, Ints

FEATURE_CELLS, CLOSE_UP_CELLS, CLOSE_UP_SCALE = 48, 16, 1.5
V2_POINTS, V2_IRISES = 478, [468, 473]
V2_LOGIT_SCALE = 1.5
"""On the same pictures it is less sure than the default network, for which the thresholds are set."""


class Landmarker(Protocol):
    def __call__(self, picture: Picture, patch: Patch) -> tuple[Floats, float]:
        """(470, 3) in patch coordinates, and the logit of there being a face."""


class AttentionMesh:
    """MediaPipe's mesh network, which looks again at the lips and each eye, in close-ups of its own features.

    LiteRT lacks the operators that cut those out. So the network runs in two parts, and we cut between them.
    """

    def __init__(self, trunk: bytes, close_ups: bytes) -> None:
        self._trunk, self._close_ups = Network(trunk), Network(close_ups)
        lips, right_eye, left_eye = topology.AROUND_LIPS, topology.AROUND_RIGHT_EYE, topology.AROUND_LEFT_EYE
        self._regions = [np.array(points) for points in (lips, right_eye, left_eye)]
        self._levels = [(lips[0], lips[10]), (right_eye[0], right_eye[8]), (left_eye[8], left_eye[0])]
        self._found = [np.array(points) for points in (lips, right_eye, left_eye, *np.c_[topology.IRISES])]

    def __call__(self, picture: Picture, patch: Patch) -> tuple[Floats, float]:
        mesh, presence, features = self._trunk.look(picture, patch)
        points = np.empty((topology.FACE_POINTS, 3))
        points[: topology.MESH_POINTS] = mesh.reshape(-1, 3) / self._trunk.size_px
        features = features.reshape(FEATURE_CELLS, FEATURE_CELLS, -1)
        frames = [_frame(points, region, *level) for region, level in zip(self._regions, self._levels, strict=True)]
        outputs = self._close_ups.run([_close_up(features, frame) for frame in frames])
        units = CLOSE_UP_CELLS * self._trunk.size_px / FEATURE_CELLS
        for found, output, frame in zip(self._found, outputs, frames + frames[1:], strict=True):
            points[found, :2] = output.reshape(-1, 2)[: len(found)] / units @ frame[:2] + frame[2]
        for iris, lids in zip(topology.IRISES, (topology.RIGHT_EYE, topology.LEFT_EYE), strict=True):
            points[iris, 2] = points[lids, 2].mean()
        return points, float(presence[0])


class LandmarkerV2:
    def __init__(self, content: bytes) -> None:
        """Raises ValueError if this is another network."""
        self._network = Network(content)
        if self._network.output_sizes[:2] != [3 * V2_POINTS, 1]:
            raise ValueError("not Face Landmarker v2")

    def __call__(self, picture: Picture, patch: Patch) -> tuple[Floats, float]:
        raw, presence, *_ = self._network.look(picture, patch)
        points = raw.reshape(-1, 3).astype(np.float64) / self._network.size_px
        return np.vstack([points[: topology.MESH_POINTS], points[V2_IRISES]]), V2_LOGIT_SCALE * float(presence[0])


@njit(cache=True)
def _frame(points: Floats, region: Ints, left: int, right: int) -> Floats:
    """(3, 2): the top edge, left edge and first corner of a box around the region, with `left` and `right` level."""
    angle_rad = math.atan2(points[right, 1] - points[left, 1], points[right, 0] - points[left, 0])
    cos, sin = math.cos(angle_rad), math.sin(angle_rad)
    frame = np.zeros((3, 2))
    for axis, (x, y) in enumerate(((cos, sin), (-sin, cos))):
        along = points[region, 0] * x + points[region, 1] * y
        side = CLOSE_UP_SCALE * (along.max() - along.min())
        start = (along.max() + along.min() - side) / 2
        frame[axis, 0], frame[axis, 1] = side * x, side * y
        frame[2, 0] += start * x
        frame[2, 1] += start * y
    return frame


@njit(cache=True)
def _close_up(features: Floats, frame: Floats) -> Floats:
    """Bilinear samples at the centres of the box's cells; zero outside the features."""
    cells = np.zeros((CLOSE_UP_CELLS, CLOSE_UP_CELLS, features.shape[2]), np.float32)
    for row in range(CLOSE_UP_CELLS):
        for column in range(CLOSE_UP_CELLS):
            across, down = (column + 0.5) / CLOSE_UP_CELLS, (row + 0.5) / CLOSE_UP_CELLS
            x = (across * frame[0, 0] + down * frame[1, 0] + frame[2, 0]) * FEATURE_CELLS - 0.5
            y = (across * frame[0, 1] + down * frame[1, 1] + frame[2, 1]) * FEATURE_CELLS - 0.5
            if 0 <= x < FEATURE_CELLS - 1 and 0 <= y < FEATURE_CELLS - 1:
                i, j, out = int(y), int(x), cells[row, column]
                right, below = np.float32(x - j), np.float32(y - i)
                a, b, c, d = features[i, j], features[i, j + 1], features[i + 1, j], features[i + 1, j + 1]
                for k in range(len(out)):
                    upper = a[k] + right * (b[k] - a[k])
                    out[k] = upper + below * (c[k] + right * (d[k] - c[k]) - upper)
    return cells
