"""Square, turned patches of a picture, as the networks take them."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from rushes.media.picture import Picture
from rushes.schemas.arrays import Floats, Pixels


@dataclass(frozen=True, slots=True)
class Patch:
    centre_x: float
    centre_y: float
    side: float
    angle_rad: float = 0.0

    def to_picture(self) -> Floats:
        """(2, 3): from patch coordinates, 0 to 1, to picture pixels."""
        cos, sin = self.side * math.cos(self.angle_rad), self.side * math.sin(self.angle_rad)
        return np.array([[cos, -sin, self.centre_x - (cos - sin) / 2], [sin, cos, self.centre_y - (sin + cos) / 2]])

    def place(self, points: Floats) -> Floats:
        """Points (N, 2) in patch coordinates, as picture pixels."""
        matrix = self.to_picture()
        return points @ matrix[:, :2].T + matrix[:, 2]

    def shift_to(self, other: "Patch") -> float:
        """In sides of the other."""
        shift_px = math.hypot(other.centre_x - self.centre_x, other.centre_y - self.centre_y, other.side - self.side)
        return math.hypot(shift_px / other.side, self._turn_to(other) / 2)

    def toward(self, other: "Patch", share: float) -> "Patch":
        return Patch(
            self.centre_x + share * (other.centre_x - self.centre_x),
            self.centre_y + share * (other.centre_y - self.centre_y),
            self.side + share * (other.side - self.side),
            self.angle_rad + share * self._turn_to(other),
        )

    def _turn_to(self, other: "Patch") -> float:
        return math.remainder(other.angle_rad - self.angle_rad, math.tau)

    def rgb(self, picture: Picture, size_px: int) -> Pixels:
        """Black outside the picture. OpenCV converts by BT.601; the networks do not notice the slight tint."""
        matrix = self.to_picture()
        planes = [_warp(picture.y, matrix, size_px, border=16)]
        planes += [_warp(plane, matrix / 2, size_px // 2, border=128) for plane in (picture.u, picture.v)]
        packed = np.concatenate([plane.ravel() for plane in planes]).reshape(-1, size_px)
        return np.asarray(cv2.cvtColor(packed, cv2.COLOR_YUV2RGB_I420), np.uint8)


def patch_around(points: Floats, left: Floats, right: Floats, scale: float) -> Patch:
    """`scale` times the points' bounding square, turned so that `left` and `right` lie level."""
    (x0, y0), (x1, y1) = points.min(axis=0).tolist(), points.max(axis=0).tolist()
    angle_rad = math.atan2(right[1] - left[1], right[0] - left[0])
    return Patch((x0 + x1) / 2, (y0 + y1) / 2, scale * max(x1 - x0, y1 - y0, 1.0), angle_rad)


def _warp(plane: Pixels, unit_to_plane: Floats, size_px: int, border: int) -> Pixels:
    matrix = unit_to_plane / [size_px, size_px, 1]
    matrix[:, 2] += (matrix[:, 0] + matrix[:, 1] - 1) / 2  # OpenCV's pixel centres are whole numbers.
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(plane, matrix, (size_px, size_px), flags=flags, borderValue=(border,)), np.uint8)
