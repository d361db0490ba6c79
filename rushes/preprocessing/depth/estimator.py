"""What a depth estimator is given, and what it gives."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import cv2
import numpy as np

from rushes.geometry.cameras import centred_intrinsics
from rushes.media.playback import Playback
from rushes.schemas.arrays import Floats
from rushes.schemas.records import Crop
from rushes.storage.spool import Spool

FIRST_POSE = np.diag([1.0, -1.0, -1.0, 1.0])
"""Where an estimated video's first camera is put: level, at the origin of a world whose y is up."""
EDGE_STEP, EDGE_WIDTH_PX = 0.15, 5
"""Nearness that changes by this share within these pixels of an estimate is an outline, and not a slope."""


@dataclass(frozen=True)
class Shown:
    """A video as the model is shown it."""

    pictures: Spool
    """RGB: `crop` of each of the video's frames, scaled to `size_px`."""
    size_px: tuple[int, int]
    video: Playback
    video_size_px: tuple[int, int]
    crop: Crop

    def intrinsics_from(self, video_intrinsics: Floats) -> Floats:
        """Those of the whole video's pictures, as those of ours."""
        scale = np.divide(self.size_px, (self.crop.width, self.crop.height))
        to_ours = np.diag([*scale, 1.0])
        to_ours[:2, 2] = -scale * (self.crop.x, self.crop.y)
        return np.asarray(to_ours @ video_intrinsics)

    def assumed_intrinsics(self, field_of_view_deg: float) -> Floats:
        width, height = self.video_size_px
        half_height = math.tan(math.radians(field_of_view_deg) / 2) * height / max(width, height)
        return self.intrinsics_from(centred_intrinsics(width, height, 2 * math.degrees(math.atan(half_height))))


class DepthFrame(NamedTuple):
    depth: Floats
    """(H, W) planar z at the pictures' size; 0 for sky."""
    intrinsics: Floats
    camera_to_world: Floats
    """OpenCV axes, in the unit of `depth`."""


class DepthEstimator(Protocol):
    @property
    def is_metric(self) -> bool:
        """Whether its unit is the metre. Any other must stay the same throughout a video."""

    def estimate(self, shown: Shown) -> Iterator[DepthFrame]:
        """One for each picture."""


def inverse(values: Floats) -> Floats:
    """Depth to nearness or back. Whatever is not positive and finite is sky, which is 0 in both."""
    with np.errstate(all="ignore"):
        inverted = 1 / np.asarray(values, np.float32)
    return np.where(np.isfinite(inverted) & (inverted > 0), inverted, np.float32(0))


def depth_at_size(nearness: Floats, size_px: tuple[int, int]) -> Floats:
    """Slopes are interpolated and outlines made sharp: the warp would take a blurred one for a surface."""
    window = np.ones((EDGE_WIDTH_PX, EDGE_WIDTH_PX), np.uint8)
    nearness = np.ascontiguousarray(nearness, np.float32)
    far, near = (
        cv2.resize(extreme(nearness, window), size_px, interpolation=cv2.INTER_NEAREST_EXACT)
        for extreme in (cv2.erode, cv2.dilate)
    )
    smooth = cv2.resize(nearness, size_px, interpolation=cv2.INTER_LINEAR)
    sharp = np.where(2 * smooth > near + far, near, far)
    # Far away, a level floor's nearness changes by a large share from row to row, but by little in all.
    is_outline = near - far > EDGE_STEP * np.maximum(near, np.median(nearness[::4, ::4]))
    return inverse(np.where(is_outline, sharp, smooth))
