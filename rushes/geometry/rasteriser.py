"""A z-buffer rasteriser: perspective-correct, watertight, sampled at pixel centres."""

import numpy as np
from numba import njit

from rushes.schemas.arrays import Floats, Ints

NEAR_M = 1e-3


class Rasteriser:
    """Finds the nearest front face at each pixel. Its buffers are overwritten by the next `draw`."""

    def __init__(self, width: int, height: int) -> None:
        self.triangle_ids = np.empty((height, width), np.int32)
        """-1 where there is no surface."""
        self.inverse_depth = np.empty((height, width), np.float32)
        """1 / planar z; 0 where there is no surface."""
        self._screen: Floats = np.empty((0, 3))
        self._triangles: Ints = np.empty((0, 3), np.int32)

    def draw(self, camera_points: Floats, triangles: Ints, intrinsics: Floats) -> None:
        """Front faces are counter-clockwise from outside. Triangles that cross the near plane are left out."""
        self._screen = _to_screen(np.asarray(camera_points, np.float32), np.asarray(intrinsics, np.float64))
        self._triangles = np.asarray(triangles, np.int32)
        self.triangle_ids.fill(-1)
        self.inverse_depth.fill(0)
        _fill_triangles(self._screen, self._triangles, self.triangle_ids, self.inverse_depth)

    def attribute_planes(self, corner_values: Floats) -> Floats:
        """(F, C, 3): value / z at pixel (row, column) is `a * column + b * row + c`. `corner_values` is (F, 3, C)."""
        return _attribute_planes(self._screen, self._triangles, np.asarray(corner_values, np.float32))

    def interpolate(self, corner_values: Floats) -> Floats:
        """An image (H, W, C) of values given at each triangle's corners (F, 3, C); 0 where there is no surface."""
        return _evaluate_planes(self.attribute_planes(corner_values), self.triangle_ids, self.inverse_depth)


@njit(cache=True, error_model="numpy")
def _to_screen(points: Floats, intrinsics: Floats) -> Floats:
    """Rows of (column, row, 1 / z), shifted so that pixel centres are whole numbers."""
    screen = np.zeros((len(points), 3))
    for i in range(len(points)):
        if points[i, 2] > NEAR_M:
            inverse_z = 1.0 / points[i, 2]
            screen[i, 0] = intrinsics[0, 0] * points[i, 0] * inverse_z + intrinsics[0, 2] - 0.5
            screen[i, 1] = intrinsics[1, 1] * points[i, 1] * inverse_z + intrinsics[1, 2] - 0.5
            screen[i, 2] = inverse_z
    return screen


@njit(cache=True, inline="always")
def _front_area(screen: Floats, a: int, b: int, c: int) -> float:
    """Twice the area on screen; not positive for a triangle that is not drawn."""
    if min(screen[a, 2], screen[b, 2], screen[c, 2]) <= 0:
        return 0.0
    return float(
        (screen[c, 0] - screen[a, 0]) * (screen[b, 1] - screen[a, 1])
        - (screen[b, 0] - screen[a, 0]) * (screen[c, 1] - screen[a, 1])
    )


@njit(cache=True, inline="always", error_model="numpy")
def _plane(
    screen: Floats, a: int, b: int, c: int, at_a: float, at_b: float, at_c: float, inverse_area: float
) -> tuple[float, float, float]:
    """The function, linear on screen, that takes the given values at three vertices."""
    to_b, to_c = (at_b - at_a) * inverse_area, (at_c - at_a) * inverse_area
    per_column = to_c * (screen[b, 1] - screen[a, 1]) - to_b * (screen[c, 1] - screen[a, 1])
    per_row = to_b * (screen[c, 0] - screen[a, 0]) - to_c * (screen[b, 0] - screen[a, 0])
    return per_column, per_row, at_a - per_column * screen[a, 0] - per_row * screen[a, 1]


@njit(cache=True, error_model="numpy")
def _fill_triangles(screen: Floats, triangles: Ints, triangle_ids: Ints, inverse_depth: Floats) -> None:
    height, width = triangle_ids.shape
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        area = _front_area(screen, a, b, c)
        if not area > 0:
            continue
        per_column, per_row, offset = _plane(screen, a, b, c, screen[a, 2], screen[b, 2], screen[c, 2], 1.0 / area)
        # Every edge is walked from its top end, so two triangles agree to the bit on an edge that they share.
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        if screen[b, 1] > screen[c, 1]:
            b, c = c, b
        if screen[a, 1] > screen[b, 1]:
            a, b = b, a
        x_top, x_middle, x_bottom = screen[a, 0], screen[b, 0], screen[c, 0]
        y_top, y_middle, y_bottom = screen[a, 1], screen[b, 1], screen[c, 1]
        long_slope = (x_bottom - x_top) / (y_bottom - y_top)
        upper_slope = (x_middle - x_top) / (y_middle - y_top)
        lower_slope = (x_bottom - x_middle) / (y_bottom - y_middle)
        for row in range(int(np.ceil(max(y_top, 0.0))), int(np.ceil(min(y_bottom, height)))):
            x_long = x_top + (row - y_top) * long_slope
            x_short = (
                x_top + (row - y_top) * upper_slope if row < y_middle else x_middle + (row - y_middle) * lower_slope
            )
            row_offset = per_row * row + offset
            first = np.uint32(np.ceil(min(max(min(x_long, x_short), 0.0), width)))
            stop = np.uint32(np.ceil(min(max(max(x_long, x_short), 0.0), width)))
            line = np.uint32(row)  # Unsigned indices spare numba its wrap-around checks.
            for column in range(first, stop):
                nearness = np.float32(per_column * column + row_offset)
                if nearness > inverse_depth[line, column]:
                    inverse_depth[line, column] = nearness
                    triangle_ids[line, column] = triangle


@njit(cache=True, error_model="numpy")
def _attribute_planes(screen: Floats, triangles: Ints, corner_values: Floats) -> Floats:
    planes = np.empty((len(triangles), corner_values.shape[2], 3))
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        area = _front_area(screen, a, b, c)
        if area > 0:
            for channel in range(corner_values.shape[2]):
                at_a = corner_values[triangle, 0, channel] * screen[a, 2]
                at_b = corner_values[triangle, 1, channel] * screen[b, 2]
                at_c = corner_values[triangle, 2, channel] * screen[c, 2]
                plane = _plane(screen, a, b, c, at_a, at_b, at_c, 1.0 / area)
                for term in range(3):
                    planes[triangle, channel, term] = plane[term]
    return planes


@njit(cache=True, error_model="numpy")
def _evaluate_planes(planes: Floats, triangle_ids: Ints, inverse_depth: Floats) -> Floats:
    height, width = triangle_ids.shape
    image = np.zeros((height, width, planes.shape[1]), np.float32)
    for row in range(height):
        for column in range(width):
            triangle = triangle_ids[row, column]
            if triangle >= 0:
                for channel in range(planes.shape[1]):
                    over_z = planes[triangle, channel, 0] * column + planes[triangle, channel, 1] * row
                    image[row, column, channel] = (over_z + planes[triangle, channel, 2]) / inverse_depth[row, column]
    return image
