"""A depth map as a mesh: a vertex at each pixel centre, and two triangles to a cell.

Square blocks of cells that lie in one plane are merged, which leaves the surface as it was and removes most of the
triangles. The work is done on nearness, 1 / z, because a plane's nearness is linear in the picture. Indices
are unsigned, which spares numba its wrap-around checks, and lists grow by "write, then count if wanted", which spares
the processor branches that it cannot predict.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit

from rushes.schemas.arrays import Bools, Floats, Ints

SKY_M = 1e7
"""Where pixels without a surface are put: too far for any camera's move to shift them."""
FLAT_TOLERANCE = 2.5e-4
"""Relative. Just above what rounding to depth codes does to a plane."""
LEVELS = 6
"""The largest block is 2 ** LEVELS cells wide."""
STEEPEST_SLOPE = 6.0
"""A step in depth of up to this many pixel widths is always a surface."""
SLOPE_AGREEMENT = 0.15
"""A larger step is a surface too, seen at a grazing angle, if the next or the last one is this close to it."""


@dataclass(frozen=True, eq=False)
class DepthMesh:
    points: Floats
    """(V, 3), in the camera's axes."""
    triangles: Ints
    """(F, 3): those on surfaces and sky, then the stretched ones, which span a jump in depth."""
    surface_triangles: int


def mesh_from_depth(depth_m: Floats, intrinsics: Floats) -> DepthMesh:
    """`depth_m` (H, W) is planar z, with 0 for no surface."""
    if depth_m.ndim != 2 or min(depth_m.shape) < 3:
        raise ValueError(f"a depth map must be (H, W) and at least 3x3, not {depth_m.shape}")
    nearness = _padded_nearness(np.ascontiguousarray(depth_m, np.float32))
    (cells, *blocks), is_corner = _flat_blocks(nearness)
    points, vertex_ids = _vertices(nearness, is_corner, np.asarray(intrinsics, np.float64))
    outline = is_corner[[0, -1]].sum() + is_corner[1:-1, [0, -1]].sum()
    triangles = np.empty((2 * len(points) - outline - 2, 3), np.int32)  # Euler's formula.
    merged = _add_blocks(triangles, np.concatenate(blocks), is_corner, vertex_ids)
    smooth_step = float(STEEPEST_SLOPE / min(intrinsics[0, 0], intrinsics[1, 1]))
    return DepthMesh(points, triangles, _add_cells(triangles, merged, nearness, cells, vertex_ids, smooth_step))


@njit(cache=True, inline="always")
def _continues(step: float, other_step: float) -> bool:
    return abs(step - other_step) <= SLOPE_AGREEMENT * abs(step)


@njit(cache=True, inline="always")
def _beyond(border: float, inner: float, innermost: float) -> float:
    step = border - inner
    return border + step if _continues(step, inner - innermost) and border + step > 0 else border


@njit(cache=True, nogil=True, error_model="numpy")
def _padded_nearness(depth_m: Floats) -> Floats:
    """A ring is added, so that the mesh can reach the picture's edge, half a pixel past the last centres."""
    height, width = depth_m.shape
    grid = np.empty((height + 2, width + 2), np.float32)
    sky_m = np.float32(SKY_M)
    for row in range(height):
        depths, line = depth_m[row], grid[row + 1, 1:]
        for column in range(width):
            line[column] = np.float32(1) / (min(depths[column], sky_m) if depths[column] > 0 else sky_m)
        grid[row + 1, 0] = _beyond(line[0], line[1], line[2])
        line[width] = _beyond(line[width - 1], line[width - 2], line[width - 3])
    for column in range(width + 2):
        grid[0, column] = _beyond(grid[1, column], grid[2, column], grid[3, column])
        grid[-1, column] = _beyond(grid[-2, column], grid[-3, column], grid[-4, column])
    return grid


@njit(cache=True, inline="always")
def _is_midway(middle: float, one_end: float, other_end: float) -> bool:
    return bool(abs(one_end + other_end - middle - middle) <= np.float32(2 * FLAT_TOLERANCE) * middle)


@njit(cache=True, nogil=True, error_model="numpy")
def _flat_parents(nearness: Floats, is_flat: Bools) -> Bools:
    """Which blocks of 2x2 flat cells are flat as a whole. `nearness` is given at the cells' corners."""
    parents = np.empty((is_flat.shape[0] // 2, is_flat.shape[1] // 2), np.bool_)
    for row in range(parents.shape[0]):
        top, middle, bottom = nearness[2 * row], nearness[2 * row + 1], nearness[2 * row + 2]
        upper, lower, line = is_flat[2 * row], is_flat[2 * row + 1], parents[row]
        for column in range(len(line)):
            left, centre, right = 2 * column, 2 * column + 1, 2 * column + 2
            line[column] = (
                (upper[left] & upper[centre] & lower[left] & lower[centre])
                & _is_midway(top[centre], top[left], top[right])
                & _is_midway(bottom[centre], bottom[left], bottom[right])
                & _is_midway(middle[left], top[left], bottom[left])
                & _is_midway(middle[right], top[right], bottom[right])
                & _is_midway(middle[centre], top[left], bottom[right])
                & _is_midway(middle[centre], top[right], bottom[left])
            )
    return parents


@njit(cache=True, nogil=True)
def _unmerged(is_flat: Bools, parents: Bools, side: int, is_corner: Bools) -> Ints:
    """The flat blocks of one size that no larger one holds, as rows of (top, left, side). Marks their corners."""
    blocks, count = np.empty((is_flat.size + 1, 3), np.uint16), np.uint32(0)
    open_columns, opened = np.empty(is_flat.shape[1] + 1, np.uint32), np.uint32(0)
    for row in range(is_flat.shape[0]):
        if row % 2 == 0:
            opened = np.uint32(0)
            for column in range((is_flat.shape[1] + 1) // 2):
                is_merged = row // 2 < parents.shape[0] and column < parents.shape[1] and parents[row // 2, column]
                open_columns[opened], opened = 2 * column, np.uint32(opened + (not is_merged))
        for start in open_columns[:opened]:
            for child in (start, np.uint32(start + 1)):
                blocks[count, 0], blocks[count, 1], blocks[count, 2] = row * side, child * side, side
                count = np.uint32(count + (child < is_flat.shape[1] and is_flat[row, child]))
    for block in range(count):
        top, left = blocks[block, 0], blocks[block, 1]
        bottom, right = np.uint32(top + side), np.uint32(left + side)
        is_corner[top, left] = is_corner[top, right] = is_corner[bottom, left] = is_corner[bottom, right] = True
    return blocks[:count]


def _flat_blocks(nearness: Floats) -> tuple[list[Ints], Bools]:
    """The largest flat blocks that tile the grid, by size from single cells up; and which vertices are corners."""
    is_flat: Bools = np.ones(np.subtract(nearness.shape, 1), bool)
    blocks, is_corner = [], np.zeros(nearness.shape, bool)
    for level in range(LEVELS + 1):
        corners = np.ascontiguousarray(nearness[:: 1 << level, :: 1 << level])
        parents = _flat_parents(corners, is_flat) if level < LEVELS else np.empty((0, 0), bool)
        blocks.append(_unmerged(is_flat, parents, 1 << level, is_corner))
        is_flat = parents
    return blocks, is_corner


@njit(cache=True, nogil=True, error_model="numpy")
def _vertices(nearness: Floats, is_corner: Bools, intrinsics: Floats) -> tuple[Floats, Ints]:
    rows, columns = nearness.shape
    points = np.empty((np.count_nonzero(is_corner), 3), np.float32)
    vertex_ids, count = np.empty((rows, columns), np.int32), np.uint32(0)
    per_column, per_row = 1 / intrinsics[0, 0], 1 / intrinsics[1, 1]
    used = np.empty(columns + 1, np.uint32)
    for row in range(rows):
        found = np.uint32(0)
        for column in range(columns):
            used[found], found = column, np.uint32(found + is_corner[row, column])
        for column in used[:found]:
            # The ring's vertices move halfway in, to the picture's edge; for the others this changes nothing.
            inner_row, inner_column = np.uint32(min(max(row, 1), rows - 2)), np.uint32(min(max(column, 1), columns - 2))
            z = 2 / (nearness[row, column] + nearness[inner_row, inner_column])
            points[count, 0] = ((column + inner_column - 1) / 2 - intrinsics[0, 2]) * per_column * z
            points[count, 1] = ((row + inner_row - 1) / 2 - intrinsics[1, 2]) * per_row * z
            points[count, 2] = z
            vertex_ids[row, column], count = count, np.uint32(count + 1)
    return points, vertex_ids


@njit(cache=True, inline="always")
def _is_jump(before: float, start: float, end: float, after: float, smooth_step: float) -> bool:
    """Whether depth jumps between the middle two of four nearnesses in a line."""
    step = end - start
    is_grazing = _continues(step, start - before) | _continues(step, after - end)
    return (abs(step) > smooth_step * min(start, end)) & (not is_grazing)


@njit(cache=True, nogil=True)
def _add_cells(triangles: Ints, count: int, grid: Floats, cells: Ints, ids: Ints, smooth_step: float) -> int:
    """Surface triangles go on from `count`, and stretched ones back from the array's end. Returns where they meet."""
    last_row, last_column = grid.shape[0] - 1, grid.shape[1] - 1
    free_end = len(triangles)
    for cell in range(len(cells)):
        top, left = np.uint32(cells[cell, 0]), np.uint32(cells[cell, 1])
        above, bottom, below = (
            np.uint32(max(int(top) - 1, 0)),
            np.uint32(top + 1),
            np.uint32(min(int(top + 2), last_row)),
        )
        before, right, after = (
            np.uint32(max(int(left) - 1, 0)),
            np.uint32(left + 1),
            np.uint32(min(int(left + 2), last_column)),
        )
        for row, column, first, last in ((top, left, right, left), (bottom, right, left, right)):
            # The two sides that meet at its right angle fix a triangle's plane.
            is_stretched = _is_jump(
                grid[row, before], grid[row, left], grid[row, right], grid[row, after], smooth_step
            ) | _is_jump(grid[above, column], grid[top, column], grid[bottom, column], grid[below, column], smooth_step)
            free_end -= is_stretched
            slot = np.uint32(free_end if is_stretched else count)
            count += not is_stretched
            triangles[slot, 0], triangles[slot, 1] = ids[row, first], ids[row, last]
            triangles[slot, 2] = ids[np.uint32(top + bottom - row), column]
    return count


@njit(cache=True, nogil=True)
def _add_blocks(triangles: Ints, blocks: Ints, is_corner: Bools, ids: Ints) -> int:
    """Two walks round each block are laced together. They take in its neighbours' corners, so no crack opens."""
    upper, lower = np.empty((2 << LEVELS) + 1, np.int32), np.empty((2 << LEVELS) + 1, np.int32)
    count = np.uint32(0)
    for block in range(len(blocks)):
        top, left, side = blocks[block, 0], blocks[block, 1], blocks[block, 2]
        upper[0] = lower[0] = ids[top, left]
        uppers = lowers = np.uint32(1)
        for way in range(1, 2 * side):
            first, then = min(way, side), max(way - side, 0)
            row, column = np.uint32(top + then), np.uint32(left + first)
            upper[uppers], uppers = ids[row, column], np.uint32(uppers + is_corner[row, column])
            row, column = np.uint32(top + first), np.uint32(left + then)
            lower[lowers], lowers = ids[row, column], np.uint32(lowers + is_corner[row, column])
        upper[uppers] = lower[lowers] = ids[np.uint32(top + side), np.uint32(left + side)]
        on_upper, on_lower = np.uint32(0), np.uint32(1)
        for _ in range(uppers + lowers - 2):
            next_upper, next_lower = upper[np.uint32(on_upper + 1)], lower[np.uint32(on_lower + 1)]
            triangles[count, 0], triangles[count, 1] = upper[on_upper], lower[on_lower]
            triangles[count, 2], count = min(next_upper, next_lower), np.uint32(count + 1)
            takes_upper = next_upper < next_lower  # Vertices are numbered in reading order.
            on_upper, on_lower = np.uint32(on_upper + takes_upper), np.uint32(on_lower + (not takes_upper))
    return int(count)
