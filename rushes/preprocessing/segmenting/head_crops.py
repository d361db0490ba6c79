"""The geometry of a steady square crop around a moving head. Boxes are left, top, right, bottom, in source pixels."""

from dataclasses import dataclass

import numpy as np

from rushes.preprocessing.faces import topology
from rushes.schemas.arrays import Bools, Floats

# An ellipsoid around skull and hair: across, up and back, in face heights (top of the forehead's points to the chin).
SKULL_RADII = np.array([0.54, 0.72, 0.64])
SKULL_FROM_EARS = np.array([0, 0.22, 0.08])
FACE_MARGIN = 0.05
MAX_CROP_GROWTH = 1.6
"""A crop may be this much larger than any one frame alone would need."""
HELD_SHARE_OF_TIGHT_PICTURE = 0.75


@dataclass(frozen=True)
class HeadExtent:
    face_px: float
    """Forehead to chin, whatever the pose."""
    box: Floats
    """What a crop must hold."""
    centre: Floats
    wanted_side_px: float
    """Of a crop for this frame alone."""
    share_outside: float
    """Of the face's points, beyond the picture's edge."""


def head_extent(points: Floats, size_px: tuple[int, int], crop_scale: float) -> HeadExtent:
    up = points[topology.FOREHEAD] - points[topology.CHIN]
    face_px = float(np.sqrt(up @ up))
    ears = (points[topology.RIGHT_SIDE] + points[topology.LEFT_SIDE]) / 2
    across = points[topology.LEFT_SIDE] - points[topology.RIGHT_SIDE]
    across = across / np.sqrt(across @ across + 1e-9)
    back = up[[1, 2, 0]] * across[[2, 0, 1]] - up[[2, 0, 1]] * across[[1, 2, 0]]
    axes = np.array([across * face_px, up, back])[:, :2]
    skull, skull_reach = ears[:2] + SKULL_FROM_EARS @ axes, np.sqrt(SKULL_RADII**2 @ axes**2)
    flat = np.ascontiguousarray(points[:, :2].T)
    face_low, face_high = flat.min(axis=1), flat.max(axis=1)
    low = np.minimum(face_low - FACE_MARGIN * face_px, skull - skull_reach)
    high = np.maximum(face_high + FACE_MARGIN * face_px, skull + skull_reach)
    centre, wanted_side_px = (low + high) / 2, min(crop_scale * float((high - low).max()), *size_px)

    # In a close-up no square holds all of the head along the picture's long side. The face still has to be held.
    reach = HELD_SHARE_OF_TIGHT_PICTURE * min(size_px) / 2
    if (high - low).max() > min(size_px):
        middle = (face_low + face_high) / 2
        low, high = np.clip(middle - reach, low, face_low), np.clip(middle + reach, face_high, high)
    box = np.concatenate([np.clip(low, 0, size_px), np.clip(high, 0, size_px)])
    outside = (flat[0] < 0) | (flat[1] < 0) | (flat[0] > size_px[0]) | (flat[1] > size_px[1])
    return HeadExtent(face_px, box, centre, wanted_side_px, np.count_nonzero(outside) / len(outside))


@dataclass(frozen=True)
class SpanCrops:
    """For every span of frames; [i, j] runs from i to j, both included."""

    corners: Floats
    """(2, N, N) left and top."""
    sides: Floats
    holds_head: Bools

    def overlap(self, box: Floats, spans: tuple[slice, slice]) -> Bools:
        (left, top), side = self.corners[:, spans[0], spans[1]], self.sides[spans]
        return np.asarray((box[0] < left + side) & (box[2] > left) & (box[1] < top + side) & (box[3] > top))


def span_crops(heads: list[HeadExtent], limits: Floats, grid_px: int, starts: int | None = None) -> SpanCrops:
    """Each frame's crop must lie inside its box in `limits`. Those and the crops are multiples of `grid_px`.

    `starts` limits the work to spans that begin in that many first frames.
    """
    in_span = np.arange(len(heads)) >= np.arange(starts or len(heads))[:, None]

    def largest(values: Floats) -> Floats:
        return np.maximum.accumulate(np.where(in_span, values.astype(np.float32)[..., None, :], -1e9), axis=-1)

    boxes = np.clip(np.stack([head.box for head in heads]), np.tile(limits[:, :2], 2), np.tile(limits[:, 2:], 2)).T
    centres, wanted = np.stack([head.centre for head in heads]).T, np.array([head.wanted_side_px for head in heads])
    low = np.floor(-largest(-boxes[:2]) / grid_px) * grid_px
    high = np.ceil(largest(boxes[2:]) / grid_px) * grid_px
    room_low, room_high = largest(limits.T[:2]), -largest(-limits.T[2:])
    needed = (high - low).max(axis=0)
    sides = np.maximum(needed, np.round(largest(wanted) / grid_px) * grid_px)
    sides = np.minimum(sides, (room_high - room_low).min(axis=0))

    middle = (largest(centres) - largest(-centres)) / 2
    corners = np.clip(np.round((middle - sides / 2) / grid_px) * grid_px, high - sides, low)
    corners = np.clip(corners, room_low, room_high - sides)
    holds_head = ((corners <= low) & (corners + sides >= high)).all(axis=0)
    return SpanCrops(corners, sides, in_span & holds_head & (sides <= MAX_CROP_GROWTH * -largest(-wanted)))
