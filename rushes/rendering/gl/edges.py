"""Anti-aliasing after the fact, for CPUs: follow each stair step to its ends, and blend by the slope that it implies.

The idea is FXAA's. As a shader it would run in full for every pixel on llvmpipe; here flat areas cost almost nothing.
"""

import cv2
import numpy as np
from numba import njit

from rushes.schemas.arrays import Pixels

LEAST_CONTRAST = 12
LONGEST_STEP_PX = 32
SPECK_BLEND = 0.45
"""How far a lone pixel moves toward its neighbour. More calms thin lines, and blurs textures."""


def smooth_edges(rgba: Pixels) -> Pixels:
    """(H, W, 4) to (H, W, 3)."""
    rgb = np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2RGB), np.uint8)
    luma = np.asarray(cv2.cvtColor(rgba, cv2.COLOR_RGBA2GRAY), np.uint8)
    contrast = cv2.morphologyEx(luma, cv2.MORPH_GRADIENT, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    # With a border, no walk along an edge has to test where it is.
    padded = np.pad(luma, LONGEST_STEP_PX, mode="edge")
    _blend(rgba, padded.ravel(), np.asarray(contrast), rgb)
    return rgb


@njit(cache=True, nogil=True, error_model="numpy")
def _blend(rgba: Pixels, luma: Pixels, contrast: Pixels, rgb: Pixels) -> None:
    height, width = contrast.shape
    row = width + 2 * LONGEST_STEP_PX
    for y in range(height):
        for x in range(width):
            if contrast[y, x] < LEAST_CONTRAST:
                continue
            at = (y + LONGEST_STEP_PX) * row + x + LONGEST_STEP_PX
            if contrast[y, x] * 8 < _read(luma, at):
                continue
            runs_sideways = _bend(luma, at, row, 1) >= _bend(luma, at, 1, row)
            across, along = (row, 1) if runs_sideways else (1, row)
            here = _read(luma, at)
            side = 1 if abs(_read(luma, at + across) - here) >= abs(_read(luma, at - across) - here) else -1
            share = max(_step_share(luma, at, side * across, along), _speck_share(luma, at, row, contrast[y, x]))
            other_y = min(max(y + side * runs_sideways, 0), height - 1)
            other_x = min(max(x + side * (not runs_sideways), 0), width - 1)
            for channel in range(3):
                own, other = np.float32(rgba[y, x, channel]), np.float32(rgba[other_y, other_x, channel])
                rgb[y, x, channel] = np.uint8(own + (other - own) * share + 0.5)


@njit(inline="always")
def _read(luma: Pixels, at: int) -> int:
    return np.int64(luma[np.uint64(at)])  # type: ignore[return-value]


@njit(inline="always")
def _bend(luma: Pixels, at: int, across: int, along: int) -> int:
    total = 0
    for offset in (-1, 0, 1):
        middle = at + offset * along
        bend = abs(_read(luma, middle - across) + _read(luma, middle + across) - 2 * _read(luma, middle))
        total += bend * (2 - abs(offset))
    return total


@njit(inline="always")
def _step_share(luma: Pixels, at: int, across: int, along: int) -> float:
    """How much of this pixel the straight edge behind the stair step gives to the neighbour across it."""
    here, there = _read(luma, at), _read(luma, at + across)
    back, back_change = _walk(luma, at, across, -along, here + there, abs(there - here))
    forth, forth_change = _walk(luma, at, across, along, here + there, abs(there - here))
    change = back_change if back < forth else forth_change
    if change * (there - here) <= 0:
        return 0.0
    return 0.5 - (min(back, forth) - 0.5) / (back + forth - 1)


@njit(inline="always")
def _walk(luma: Pixels, at: int, across: int, along: int, pair: int, step: int) -> tuple[int, int]:
    for distance in range(1, LONGEST_STEP_PX):
        place = at + distance * along
        change = _read(luma, place) + _read(luma, place + across) - pair
        if 2 * abs(change) >= step:
            return distance, change
    return LONGEST_STEP_PX, 0


@njit(inline="always")
def _speck_share(luma: Pixels, at: int, row: int, contrast: int) -> float:
    sides = _read(luma, at - 1) + _read(luma, at + 1) + _read(luma, at - row) + _read(luma, at + row)
    apart = min(abs(sides - 4 * _read(luma, at)) / (3.0 * contrast), 1.0)
    return SPECK_BLEND * apart * apart
