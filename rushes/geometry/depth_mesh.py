"""A depth map as a mesh: a vertex at each pixel centre, and two triangles to a cell.

Square blocks of cells that lie in one plane are merged, which leaves the surface as it was and removes most of the
triangles. The work is done on nearness, 1 / z, because a plane's nearness is linear in the picture.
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
    blocks, is_corner = _flat_blocks(nearness)
    points, vertex_ids = _vertices(nearness, is_corner, np.asarray(intrinsics, np.float64))
    smooth_step = STEEPEST_SLOPE / min(intrinsics[0, 0], intrinsics[1, 1])
    return DepthMesh(points, *_triangulate(nearness, blocks, is_corner, vertex_ids, len(points), float(smooth_step)))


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
def _flat_blocks(nearness: Floats) -> tuple[Ints, Bools]:
    """The largest flat blocks that tile the grid, as rows of (top, left, side); and which vertices are corners."""
    rows, columns = nearness.shape[0] - 1, nearness.shape[1] - 1
    is_flat, corners = [np.ones((rows, columns), np.bool_)], nearness
    for _ in range(LEVELS):
        is_flat.append(_flat_parents(corners, is_flat[-1]))
        corners = np.ascontiguousarray(corners[::2, ::2])
    blocks, count = np.empty((rows * columns, 3), np.int16), 0
    is_corner = np.zeros(nearness.shape, np.bool_)
    waiting = np.empty((3 * LEVELS + 1, 3), np.int64)
    for tile_top in range(0, rows, 1 << LEVELS):
        for tile_left in range(0, columns, 1 << LEVELS):
            waiting[0, 0], waiting[0, 1], waiting[0, 2] = tile_top, tile_left, LEVELS
            depth = 1
            while depth:
                depth -= 1
                top, left, level = waiting[depth, 0], waiting[depth, 1], waiting[depth, 2]
                side = 1 << level
                bottom, right = top + side, left + side
                if bottom <= rows and right <= columns and (level == 0 or is_flat[level][top >> level, left >> level]):
                    blocks[count, 0], blocks[count, 1], blocks[count, 2] = top, left, side
                    count += 1
                    is_corner[top, left] = is_corner[top, right] = True
                    is_corner[bottom, left] = is_corner[bottom, right] = True
                elif top < rows and left < columns:
                    for quarter in range(3, -1, -1):
                        waiting[depth, 0] = top + (quarter >> 1) * (side >> 1)
                        waiting[depth, 1], waiting[depth, 2] = left + (quarter & 1) * (side >> 1), level - 1
                        depth += 1
    return blocks[:count], is_corner


@njit(cache=True, nogil=True, error_model="numpy")
def _vertices(nearness: Floats, is_corner: Bools, intrinsics: Floats) -> tuple[Floats, Ints]:
    rows, columns = nearness.shape
    points = np.empty((np.count_nonzero(is_corner), 3), np.float32)
    vertex_ids, count = np.empty((rows, columns), np.int32), 0
    per_column, per_row = 1 / intrinsics[0, 0], 1 / intrinsics[1, 1]
    for row in range(rows):
        for column in range(columns):
            if is_corner[row, column]:
                # The ring's vertices move halfway in, to the picture's edge; for the others this changes nothing.
                inner_row, inner_column = min(max(row, 1), rows - 2), min(max(column, 1), columns - 2)
                z = 2 / (nearness[row, column] + nearness[inner_row, inner_column])
                points[count, 0] = ((column + inner_column - 1) / 2 - intrinsics[0, 2]) * per_column * z
                points[count, 1] = ((row + inner_row - 1) / 2 - intrinsics[1, 2]) * per_row * z
                points[count, 2] = z
                vertex_ids[row, column] = count
                count += 1
    return points, vertex_ids


@njit(cache=True, inline="always")
def _is_jump(nearness: Floats, at: int, stride: int, smooth_step: float) -> bool:
    """Whether depth jumps between two neighbours in the flattened grid."""
    start, end = nearness[at], nearness[at + stride]
    step = end - start
    if abs(step) <= smooth_step * min(start, end):
        return False
    if at >= stride and _continues(step, start - nearness[at - stride]):
        return False
    return not (at + 2 * stride < len(nearness) and _continues(step, nearness[at + 2 * stride] - end))


@njit(cache=True, inline="always")
def _next_corner(is_corner: Bools, at: int, turn: int, stride: int, stride_after_turn: int) -> int:
    step = stride if at < turn else stride_after_turn
    at += step
    while not is_corner[at]:
        at += step
    return at


@njit(cache=True, inline="always")
def _put(triangles: Ints, slot: int, vertex_ids: Ints, a: int, b: int, c: int) -> None:
    triangles[slot, 0], triangles[slot, 1], triangles[slot, 2] = vertex_ids[a], vertex_ids[b], vertex_ids[c]


@njit(cache=True, nogil=True)
def _triangulate(
    grid: Floats, blocks: Ints, corner_grid: Bools, id_grid: Ints, vertices: int, smooth_step: float
) -> tuple[Ints, int]:
    """Surface triangles fill the array from its start, and stretched ones from its end."""
    down = grid.shape[1]
    nearness, is_corner, ids = grid.ravel(), corner_grid.ravel(), id_grid.ravel()
    outline = corner_grid[0].sum() + corner_grid[-1].sum() + corner_grid[1:-1, 0].sum() + corner_grid[1:-1, -1].sum()
    triangles = np.empty((2 * vertices - outline - 2, 3), np.int32)  # Euler's formula.
    surfaces, stretched = 0, len(triangles)
    for block in range(len(blocks)):
        top_left, side = blocks[block, 0] * down + blocks[block, 1], int(blocks[block, 2])
        top_right, bottom_left = top_left + side, top_left + side * down
        bottom_right = bottom_left + side
        if side == 1:
            for corner, across, below in ((top_left, top_left, top_left), (bottom_right, bottom_left, top_right)):
                if _is_jump(nearness, across, 1, smooth_step) or _is_jump(nearness, below, down, smooth_step):
                    slot = stretched = stretched - 1
                else:
                    slot, surfaces = surfaces, surfaces + 1
                if corner == top_left:
                    _put(triangles, slot, ids, top_left, bottom_left, top_right)
                else:
                    _put(triangles, slot, ids, top_right, bottom_left, bottom_right)
            continue
        # Two walks round the block are laced together. They take in its neighbours' corners, so no crack opens.
        upper = _next_corner(is_corner, top_left, top_right, 1, down)
        lower = _next_corner(is_corner, top_left, bottom_left, down, 1)
        _put(triangles, surfaces, ids, top_left, lower, upper)
        next_upper = _next_corner(is_corner, upper, top_right, 1, down)
        next_lower = _next_corner(is_corner, lower, bottom_left, down, 1)
        surfaces += 1
        while next_upper != next_lower:
            if next_upper < next_lower:
                _put(triangles, surfaces, ids, upper, lower, next_upper)
                upper, next_upper = next_upper, _next_corner(is_corner, next_upper, top_right, 1, down)
            else:
                _put(triangles, surfaces, ids, upper, lower, next_lower)
                lower, next_lower = next_lower, _next_corner(is_corner, next_lower, bottom_left, down, 1)
            surfaces += 1
        _put(triangles, surfaces, ids, upper, lower, bottom_right)
        surfaces += 1
    return triangles, surfaces
