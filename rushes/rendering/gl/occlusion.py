"""Ambient occlusion, baked into a grid in the world, so that every camera sees the same shading and none flickers.

Cells grow with their distance from the subject: a point's place in the grid is the asinh of its offset, axis by axis.
"""

from typing import Any

import numpy as np
from numba import njit

from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.resources import Resources
from rushes.schemas.arrays import Floats, Ints, Pixels

CELLS = np.array([128, 56, 128])
EVEN_WITHIN_M = np.array([2.5, 1.2, 2.5])
LOW_M, HIGH_M = np.array([-45, -2.5, -45]), np.array([45, 24, 45])
CELLS_PER_UNIT = CELLS / (np.arcsinh(HIGH_M / EVEN_WITHIN_M) - np.arcsinh(LOW_M / EVEN_WITHIN_M))
ORIGIN_CELL = np.round(-np.arcsinh(LOW_M / EVEN_WITHIN_M) * CELLS_PER_UNIT) - 0.3
"""The floor lies inside a layer of cells, near its top."""
DEEPEST_SPLIT = 96


def occlusion_uniforms(resources: Resources, scenery: Batch | None, floor_m: Floats, reach_m: float) -> dict[str, Any]:
    density = np.zeros(CELLS, np.float32)
    if scenery:
        _fill(scenery.vertices[:, :3] - floor_m, scenery.triangles, scenery.opacities(), density)
    x, y, z = (
        np.diff(np.sinh((np.arange(count + 1) - origin) / scale) * even_m) / reach_m
        for count, origin, scale, even_m in zip(CELLS, ORIGIN_CELL, CELLS_PER_UNIT, EVEN_WITHIN_M, strict=True)
    )
    grid = _occlusion(np.minimum(1.5 * density, 1), x, y, z)
    texture = resources.keep(resources.context.texture3d(tuple(CELLS[::-1].tolist()), 4, grid))
    texture.repeat_x = texture.repeat_y = texture.repeat_z = False
    return {
        "occlusion_grid": texture,
        "floor_point": floor_m,
        "grid_even_within": EVEN_WITHIN_M,
        "grid_scale": CELLS_PER_UNIT,
        "grid_origin": ORIGIN_CELL,
        "grid_cells": CELLS,
    }


@njit(cache=True, error_model="numpy")
def _fill(points_m: Floats, triangles: Ints, opacities: Floats, density: Floats) -> None:
    """Add to each cell the area that lies in it, by halving triangles until they are smaller than a cell."""
    stack = np.empty((DEEPEST_SPLIT, 3, 6))  # Each corner in metres, then in cells.
    for index in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                _place(stack, 0, corner, axis, points_m[triangles[index, corner], axis])
        top = 0 if opacities[index] else -1
        while top >= 0:
            is_outside, longest, start, area = _measure(stack, top)
            if is_outside:
                top -= 1
            elif longest < 0.6 or not area > 0.02 or top == DEEPEST_SPLIT - 1:
                x, y, z = _middle(stack, top, 3), _middle(stack, top, 4), _middle(stack, top, 5)
                if 0 <= x < CELLS[0] and 0 <= y < CELLS[1] and 0 <= z < CELLS[2]:
                    density[int(x), int(y), int(z)] += area * opacities[index]
                top -= 1
            else:
                end = (start + 1) % 3
                for corner in range(3):
                    for column in range(6):
                        stack[top + 1, corner, column] = stack[top, corner, column]
                for axis in range(3):
                    _place(stack, top, start, axis, (stack[top, start, axis] + stack[top, end, axis]) / 2)
                    stack[top + 1, end, axis] = stack[top, start, axis]
                    stack[top + 1, end, axis + 3] = stack[top, start, axis + 3]
                top += 1


@njit(inline="always")
def _place(stack: Floats, level: int, corner: int, axis: int, metres: float) -> None:
    stack[level, corner, axis] = metres
    size = abs(metres) / EVEN_WITHIN_M[axis]
    warped = np.copysign(np.log(size + np.sqrt(size * size + 1)), metres)
    stack[level, corner, axis + 3] = warped * CELLS_PER_UNIT[axis] + ORIGIN_CELL[axis]


@njit(inline="always")
def _middle(stack: Floats, level: int, column: int) -> float:
    return float(stack[level, 0, column] + stack[level, 1, column] + stack[level, 2, column]) / 3


@njit(inline="always")
def _measure(stack: Floats, level: int) -> tuple[bool, float, int, float]:
    """In cells: whether a triangle misses the grid, its longest side's square and first corner, and its area."""
    is_outside, ab, bc, ca = False, 0.0, 0.0, 0.0
    for axis in range(3):
        a, b, c = stack[level, 0, axis + 3], stack[level, 1, axis + 3], stack[level, 2, axis + 3]
        is_outside |= max(a, b, c) < 0 or min(a, b, c) > CELLS[axis]
        ab, bc, ca = ab + (a - b) ** 2, bc + (b - c) ** 2, ca + (c - a) ** 2
    longest = max(ab, bc, ca)
    area = np.sqrt(max(4 * ab * ca - (ab + ca - bc) ** 2, 0.0)) / 4
    return is_outside, longest, 0 if longest == ab else 1 if longest == bc else 2, area


@njit(cache=True, error_model="numpy")
def _occlusion(density: Floats, size_x: Floats, size_y: Floats, size_z: Floats) -> Pixels:
    """For each cell, the mean direction of what blocks its 26 lines of sight (xyz), and their blocked share (w)."""
    nx, ny, nz = density.shape
    sums = np.zeros((4, nx, ny, nz), np.float32)
    beyond = np.zeros((nx + 2, ny + 2, nz + 2), np.float32)
    squares_z = (size_z**2).astype(np.float32)
    for line in range(27):
        dx, dy, dz = line // 9 - 1, line // 3 % 3 - 1, line % 3 - 1
        if line == 13:
            continue
        length = np.sqrt(dx * dx + dy * dy + dz * dz)
        weights = np.array([dx / length, dy / length, dz / length, 1.0], np.float32) / np.float32(26)
        # Each cell takes over what its neighbour along the line has found, faded by the step between them.
        for x in range(nx - 1, -1, -1) if dx > 0 else range(0, nx, 1):
            for y in range(ny - 1, -1, -1) if dy > 0 else range(0, ny, 1):
                square = np.float32((dx * size_x[x]) ** 2 + (dy * size_y[y]) ** 2)
                for z in range(nz - 1, -1, -1) if dz > 0 else range(0, nz, 1):
                    fade = np.float32(1) / (np.float32(1) + np.sqrt(square + np.float32(dz * dz) * squares_z[z]))
                    found = beyond[x + 1 + dx, y + 1 + dy, z + 1 + dz]
                    beyond[x + 1, y + 1, z + 1] = density[x, y, z] + (np.float32(1) - density[x, y, z]) * found * fade
                for channel in range(4):
                    for z in range(nz):
                        sums[channel, x, y, z] += weights[channel] * beyond[x + 1 + dx, y + 1 + dy, z + 1 + dz]
    return _softened(sums, density)


@njit(cache=True, error_model="numpy")
def _softened(sums: Floats, density: Floats) -> Pixels:
    """So few lines leave streaks. Blur them, but not through surfaces."""
    nx, ny, nz = density.shape
    grid = np.empty((nx * ny * nz, 4), np.uint8)
    free = np.float32(1) - density.ravel()
    for channel in range(4):
        values = sums[channel].ravel()
        for stride in (1, nz, ny * nz, 1, nz, ny * nz):
            flow = (values[stride:] - values[:-stride]) * free[stride:] * free[:-stride] * np.float32(0.3)
            values[:-stride] += flow
            values[stride:] -= flow
        for cell in range(len(values)):
            grid[cell, channel] = np.uint8(min(max(values[cell] + (0.5 if channel < 3 else 0), 0), 1) * 255 + 0.5)
    return grid
