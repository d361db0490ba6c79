"""Depth as 16-bit codes: 0 is no surface, and 1 to 65535 run from near to far in equal ratios."""

import math

import numpy as np
from numpy.typing import NDArray

from rushes.schemas.arrays import Floats, Ints

LAST_CODE = 65535
_CACHED_VALUES = 1 << 16
"""Arrays are worked through in pieces of this size, which stay in the processor's cache from step to step."""


def encode_depth(depth_m: Floats, near_m: float, far_m: float) -> NDArray[np.uint16]:
    """The nearest code. Depths outside the range take its ends; whatever is not positive becomes 0."""
    codes_per_log = (LAST_CODE - 1) / math.log(far_m / near_m)
    depths = np.asarray(depth_m, np.float32).reshape(-1)
    codes = np.empty(len(depths), np.uint16)
    for start in range(0, len(depths), _CACHED_VALUES):
        piece = depths[start : start + _CACHED_VALUES]
        steps = np.clip(piece, near_m, far_m)
        steps *= 1 / near_m
        np.log(steps, out=steps)
        steps *= codes_per_log
        steps += 1.5
        with np.errstate(invalid="ignore"):
            np.multiply(steps.astype(np.uint16), piece > 0, out=codes[start : start + _CACHED_VALUES])
    return codes.reshape(np.shape(depth_m))


def depth_table(near_m: float, far_m: float) -> Floats:
    """The depth of every code, as float32."""
    table = near_m * (far_m / near_m) ** ((np.arange(LAST_CODE + 1) - 1) / (LAST_CODE - 1))
    table[0] = 0
    return np.asarray(table, np.float32)


def decode_depth(codes: Ints, near_m: float, far_m: float) -> Floats:
    """Planar z in metres, as float32; 0 where there is no surface."""
    return depth_table(near_m, far_m)[codes]
