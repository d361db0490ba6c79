"""Any change of colour, worked out once on a grid of YUV values and then looked up. Importing this loads numba."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rushes.media.picture import RGB_TO_YUV, Picture
from rushes.schemas.arrays import Floats, Pixels

CELLS = 64
"""Along each axis. Black and all greys then lie on the grid's lines."""


class ColourTable:
    def __init__(self, change: Callable[[Floats], Floats], luma_weights: Sequence[float]) -> None:
        """`change` takes (N, 3) R'G'B' of the matrix with these weights to BT.709 R'G'B', both from 0 to 1."""
        codes = np.linspace(0, 256, CELLS + 1, dtype=np.float32)
        chroma = (codes - 128) / 224
        blue_difference, red_difference, luma = np.meshgrid(chroma, chroma, (codes - 16) / 219, indexing="ij")
        of_red, of_green, of_blue = luma_weights
        red, blue = luma + 2 * (1 - of_red) * red_difference, luma + 2 * (1 - of_blue) * blue_difference
        rgb = np.stack([red, (luma - of_red * red - of_blue * blue) / of_green, blue], axis=-1)
        changed = change(rgb.reshape(-1, 3).clip(0, 1)).clip(0, 1)
        yuv = 255 * changed @ RGB_TO_YUV[:, :3].T + RGB_TO_YUV[:, 3]
        self._table = np.ascontiguousarray(yuv.T, np.float32)

    def applied(self, planes: Sequence[NDArray[Any]], width: int, height: int, bits: int = 8) -> Picture:
        """To limited-range 4:2:0 planes."""
        luma, chroma = np.empty((height, width), np.uint8), np.empty((2, height // 2, width // 2), np.uint8)
        y, u, v = (np.ascontiguousarray(plane) for plane in planes)
        _look_up(self._table, y, u, v, np.float32(CELLS / 2**bits), luma, chroma)
        return Picture(luma, *chroma)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _cell(position: np.float32) -> tuple[np.uint32, np.float32]:
    cell = np.uint32(min(int(position), CELLS - 1))
    return cell, position - np.float32(cell)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", inline="always")
def _blend(values: Floats, base: np.uint32, luma: np.float32, u_share: np.float32, v_share: np.float32) -> np.uint8:
    cell, share = _cell(luma)
    at, one, v_step, u_step = base + cell, np.uint32(1), np.uint32(CELLS + 1), np.uint32((CELLS + 1) ** 2)
    a, b, c, d = values[at], values[at + v_step], values[at + u_step], values[at + u_step + v_step]
    a += share * (values[at + one] - a)
    b += share * (values[at + v_step + one] - b)
    c += share * (values[at + u_step + one] - c)
    d += share * (values[at + u_step + v_step + one] - d)
    a, c = a + v_share * (b - a), c + v_share * (d - c)
    return np.uint8(a + u_share * (c - a) + np.float32(0.5))


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _look_up(
    table: Floats, y: NDArray[Any], u: NDArray[Any], v: NDArray[Any], scale: np.float32, luma: Pixels, chroma: Pixels
) -> None:
    lumas, blues, reds = table[0], table[1], table[2]
    for row in range(chroma.shape[1]):
        for column in range(chroma.shape[2]):
            u_cell, u_share = _cell(np.float32(u[row, column]) * scale)
            v_cell, v_share = _cell(np.float32(v[row, column]) * scale)
            base = np.uint32((u_cell * (CELLS + 1) + v_cell) * (CELLS + 1))
            total = np.float32(0)
            for down in range(2):
                for across in range(2):
                    position = np.float32(y[2 * row + down, 2 * column + across]) * scale
                    luma[2 * row + down, 2 * column + across] = _blend(lumas, base, position, u_share, v_share)
                    total += position
            mean = total * np.float32(0.25)
            chroma[0, row, column] = _blend(blues, base, mean, u_share, v_share)
            chroma[1, row, column] = _blend(reds, base, mean, u_share, v_share)
