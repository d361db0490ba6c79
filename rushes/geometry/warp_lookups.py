"""Looking up one camera's surface points in another's picture: for their colours, or to compare depths."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from rushes.geometry.warp import Camera, Warp
from rushes.schemas.arrays import Floats, Ints, Pixels

DEPTH_NOISE = 6e-4
"""Relative: four steps of the default depth code."""
POSITION_NOISE_PX = 0.1


class SurfacePoints(NamedTuple):
    rows: Ints
    columns: Ints
    nearness: Floats
    """1 / z"""


class Residuals(NamedTuple):
    """Relative to each point's depth; NaN for a point outside the other camera's picture."""

    lead: Floats
    """How far the point lies in front of the surface seen there. Negative means that it may just be hidden."""
    noise: Floats
    """How large a lead the pixel grid alone could cause. It is large at edges."""


def reprojection(seen_from: Camera, into: Camera) -> Floats:
    """(3, 4): from (column, row, 1, 1 / z) to (column, row, 1) * z' / z, with pixel centres at whole numbers."""
    to_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    moved = to_centres @ into.intrinsics @ (np.linalg.inv(into.camera_to_world) @ seen_from.camera_to_world)[:3]
    return np.column_stack([moved[:, :3] @ np.linalg.inv(to_centres @ seen_from.intrinsics), moved[:, 3]])


def warp_colours(source_rgb: Pixels, source: Camera, target: Camera, warp: Warp) -> Pixels:
    """The source's colours at each pixel of a warp; black outside the mask."""
    return _sample_colours(source_rgb, reprojection(target, source), warp.depth_m, warp.mask)


def lattice(shape: tuple[int, ...], samples: int, phase: int = 0) -> tuple[slice, slice]:
    """About `samples` evenly spread pixels. Successive phases visit every pixel."""
    stride = max(1, round(math.sqrt(shape[0] * shape[1] / samples)))
    return np.s_[phase % stride :: stride, (phase + phase // stride) % stride :: stride]


def surface_points(codes: Ints, nearness_of_code: Floats, pixels: tuple[slice, slice]) -> SurfacePoints:
    nearness = nearness_of_code[codes[pixels]]
    rows, columns = np.nonzero(nearness > 0)
    down, across = pixels
    return SurfacePoints(rows * down.step + down.start, columns * across.step + across.start, nearness[rows, columns])


def residuals(points: SurfacePoints, matrix: Floats, other_codes: Ints, nearness_of_code: Floats) -> Residuals:
    return Residuals(*_residuals(*points, matrix, other_codes, nearness_of_code))


@njit(cache=True, nogil=True, error_model="numpy")
def _residuals(
    rows: Ints, columns: Ints, nearness: Floats, matrix: Floats, codes: Ints, table: Floats
) -> tuple[Floats, Floats]:
    height, width = codes.shape
    lead, noise = np.full(len(rows), np.nan, np.float32), np.full(len(rows), np.nan, np.float32)
    for i in range(len(rows)):
        x, y, moved = _reproject(matrix, columns[i], rows[i], nearness[i])
        if not (moved > 0 and 1 <= x < width - 2 and 1 <= y < height - 2):
            continue
        left, top = int(x), int(y)
        above, upper, lower, below = codes[top - 1], codes[top], codes[top + 1], codes[top + 2]
        a, b, c, d = table[upper[left]], table[upper[left + 1]], table[lower[left]], table[lower[left + 1]]
        along_upper, along_lower = a + (b - a) * (x - left), c + (d - c) * (x - left)
        seen = along_upper + (along_lower - along_upper) * (y - top)
        bend = max(
            max(abs(table[upper[left - 1]] + b - a - a), abs(table[lower[left + 2]] + c - d - d)),
            max(abs(table[above[left + 1]] + d - b - b), abs(table[below[left]] + a - c - c)),
            abs(a + d - b - c),
        )
        lead[i] = 1 - seen / moved
        noise[i] = DEPTH_NOISE + (bend + POSITION_NOISE_PX * (abs(b - a) + abs(c - a))) / moved
    return lead, noise


@njit(cache=True, nogil=True, error_model="numpy")
def _sample_colours(rgb: Pixels, to_source: Floats, depth_m: Floats, mask: Pixels) -> Pixels:
    warped = np.zeros((*mask.shape, 3), np.uint8)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if not mask[row, column]:
                continue
            x, y, _ = _reproject(to_source, column, row, 1 / depth_m[row, column] if depth_m[row, column] else 0.0)
            x, y = min(max(x, 0.0), rgb.shape[1] - 1.001), min(max(y, 0.0), rgb.shape[0] - 1.001)
            left, top = int(x), int(y)
            for channel in range(3):
                upper = rgb[top, left, channel] * (left + 1 - x) + rgb[top, left + 1, channel] * (x - left)
                lower = rgb[top + 1, left, channel] * (left + 1 - x) + rgb[top + 1, left + 1, channel] * (x - left)
                warped[row, column, channel] = int(upper + (lower - upper) * (y - top) + 0.5)
    return warped


@njit(cache=True, inline="always", error_model="numpy")
def _reproject(matrix: Floats, column: int, row: int, nearness: float) -> tuple[float, float, float]:
    """A pixel's column, row and 1 / z in the other camera of a `reprojection`."""
    scale = 1 / (matrix[2, 0] * column + matrix[2, 1] * row + matrix[2, 2] + matrix[2, 3] * nearness)
    x = matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2] + matrix[0, 3] * nearness
    y = matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2] + matrix[1, 3] * nearness
    return x * scale, y * scale, nearness * scale
