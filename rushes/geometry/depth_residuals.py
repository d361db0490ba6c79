"""How one camera's surface points sit against what another camera saw."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from rushes.geometry.warp import reproject
from rushes.schemas.arrays import Floats, Ints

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


def lattice(shape: tuple[int, ...], samples: int, phase: int = 0) -> tuple[slice, slice]:
    """About `samples` evenly spread pixels. Successive phases visit every pixel."""
    stride = max(1, round(math.sqrt(shape[0] * shape[1] / samples)))
    return np.s_[phase % stride :: stride, (phase + phase // stride) % stride :: stride]


def surface_points(codes: Ints, nearness_of_code: Floats, pixels: tuple[slice, slice]) -> SurfacePoints:
    nearness = nearness_of_code[codes[pixels]]
    rows, columns = np.nonzero(nearness > 0)
    down, across = pixels
    return SurfacePoints(rows * down.step + down.start, columns * across.step + across.start, nearness[rows, columns])


def residuals(points: SurfacePoints, reprojection: Floats, other_codes: Ints, nearness_of_code: Floats) -> Residuals:
    return Residuals(*_residuals(*points, reprojection, other_codes, nearness_of_code))


@njit(cache=True, nogil=True, error_model="numpy")
def _residuals(
    rows: Ints, columns: Ints, nearness: Floats, reprojection: Floats, codes: Ints, table: Floats
) -> tuple[Floats, Floats]:
    height, width = codes.shape
    lead, noise = np.full(len(rows), np.nan, np.float32), np.full(len(rows), np.nan, np.float32)
    for i in range(len(rows)):
        x, y, moved = reproject(reprojection, columns[i], rows[i], nearness[i])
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
