"""Picks the triangles that can show in a view. This costs a small part of what llvmpipe spends to reject them."""

import numpy as np
from numba import njit

from rushes.schemas.arrays import Bools, Floats, Ints

BEFORE_NEAR_PLANE = 16
SNAP_PX = 0.02
"""More than a rasteriser moves a vertex when it rounds it."""


@njit(cache=True, nogil=True)
def visible_triangles(
    vertices: Floats, triangles: Ints, starts: Ints, is_double_sided: Bools, to_clip: Floats, width: int, height: int
) -> tuple[Ints, Ints]:
    """The triangles that are left, in order, and where each group now starts."""
    pixels = np.zeros((len(vertices), 2), np.float32)
    outside = np.empty(len(vertices), np.uint8)
    for vertex in range(len(vertices)):
        x, y = _row(to_clip, 0, vertices, vertex), _row(to_clip, 1, vertices, vertex)
        z, w = _row(to_clip, 2, vertices, vertex), _row(to_clip, 3, vertices, vertex)
        outside[vertex] = (x < -w) + 2 * (x > w) + 4 * (y < -w) + 8 * (y > w) + BEFORE_NEAR_PLANE * (z < -w)
        if z >= -w:
            # Whole numbers are pixel centres.
            pixels[vertex, 0], pixels[vertex, 1] = (x / w + 1) * width / 2 - 0.5, (y / w + 1) * height / 2 - 0.5

    kept = np.empty_like(triangles)
    kept_starts = np.zeros_like(starts)
    count = 0
    for group in range(len(is_double_sided)):
        for index in range(starts[group], starts[group + 1]):
            a, b, c = triangles[index, 0], triangles[index, 1], triangles[index, 2]
            if outside[a] & outside[b] & outside[c]:
                continue
            if not (outside[a] | outside[b] | outside[c]) & BEFORE_NEAR_PLANE:
                ax, bx, cx = pixels[a, 0], pixels[b, 0], pixels[c, 0]
                ay, by, cy = pixels[a, 1], pixels[b, 1], pixels[c, 1]
                if not is_double_sided[group] and (bx - ax) * (cy - ay) - (by - ay) * (cx - ax) > 1:
                    continue
                if _misses_centres(ax, bx, cx) or _misses_centres(ay, by, cy):
                    continue
            kept[count, 0], kept[count, 1], kept[count, 2] = a, b, c
            count += 1
        kept_starts[group + 1] = count
    return kept[:count], kept_starts


@njit(inline="always")
def _row(matrix: Floats, row: int, vertices: Floats, vertex: int) -> float:
    x, y, z = vertices[vertex, 0], vertices[vertex, 1], vertices[vertex, 2]
    return float(matrix[row, 0] * x + matrix[row, 1] * y + matrix[row, 2] * z + matrix[row, 3])


@njit(inline="always")
def _misses_centres(a: float, b: float, c: float) -> bool:
    return bool(np.ceil(min(a, b, c) - SNAP_PX) > max(a, b, c) + SNAP_PX)
