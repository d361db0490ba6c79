"""A z-buffer rasteriser: perspective-correct, watertight, clipped at the near plane, sampled at pixel centres."""

import numpy as np
from numba import njit

from rushes.schemas.arrays import Floats, Ints

NEAR_M = 1e-3
NO_SURFACE, BACK_FACE = -1, -2

Triple = tuple[float, float, float]
"""A vertex on screen (column, row, 1 / z), one in homogeneous form (column * z, row * z, z), or a plane's terms."""


class Rasteriser:
    """Finds the nearest front face at each pixel. Its buffers are overwritten by the next `draw`."""

    def __init__(self, width: int, height: int) -> None:
        self.triangle_ids = np.empty((height, width), np.int32)
        """`NO_SURFACE` or `BACK_FACE` where there is no front face."""
        self.inverse_depth = np.empty((height, width), np.float32)
        """1 / planar z; 0 where there is no surface."""
        self.screen: Floats = np.empty((0, 3))
        """Each vertex as (column, row, 1 / z), with pixel centres at whole numbers; zeros behind the near plane."""
        self._points: Floats = np.empty((0, 3), np.float32)
        self._intrinsics: Floats = np.eye(3)
        self._triangles: Ints = np.empty((0, 3), np.int32)

    def draw(self, camera_points: Floats, triangles: Ints, intrinsics: Floats, two_sided: int = 0) -> None:
        """Front faces are counter-clockwise from outside. The first `two_sided` triangles occlude from behind too."""
        self._points, self._intrinsics = np.asarray(camera_points, np.float32), np.asarray(intrinsics, np.float64)
        self.screen = _to_screen(self._points, self._intrinsics)
        self._triangles = np.asarray(triangles, np.int32)
        self.triangle_ids.fill(NO_SURFACE)
        self.inverse_depth.fill(0)
        _fill_triangles(
            self._points,
            self._intrinsics,
            self.screen,
            self._triangles,
            two_sided,
            self.triangle_ids,
            self.inverse_depth,
        )

    def attribute_planes(self, corner_values: Floats) -> Floats:
        """(F, C, 3): value / z at pixel (row, column) is `a * column + b * row + c`. `corner_values` is (F, 3, C)."""
        values = np.asarray(corner_values, np.float32)
        return _attribute_planes(self._points, self._intrinsics, self.screen, self._triangles, values)

    def interpolate(self, corner_values: Floats) -> Floats:
        """An image (H, W, C) of values given at each triangle's corners (F, 3, C); 0 where there is no surface."""
        return _evaluate_planes(self.attribute_planes(corner_values), self.triangle_ids, self.inverse_depth)


@njit(cache=True, nogil=True, error_model="numpy")
def _to_screen(points: Floats, intrinsics: Floats) -> Floats:
    screen = np.zeros((len(points), 3))
    for i in range(len(points)):
        if points[i, 2] > NEAR_M:
            inverse_z = 1.0 / points[i, 2]
            screen[i, 0] = intrinsics[0, 0] * points[i, 0] * inverse_z + intrinsics[0, 2] - 0.5
            screen[i, 1] = intrinsics[1, 1] * points[i, 1] * inverse_z + intrinsics[1, 2] - 0.5
            screen[i, 2] = inverse_z
    return screen


@njit(cache=True, inline="always")
def _vertex(screen: Floats, index: int) -> Triple:
    at = np.uint32(index)  # Unsigned indices spare numba its wrap-around checks.
    return screen[at, 0], screen[at, 1], screen[at, 2]


@njit(cache=True, inline="always")
def _homogeneous(points: Floats, intrinsics: Floats, index: int) -> Triple:
    z = np.float64(points[index, 2])
    return (
        intrinsics[0, 0] * points[index, 0] + (intrinsics[0, 2] - 0.5) * z,
        intrinsics[1, 1] * points[index, 1] + (intrinsics[1, 2] - 0.5) * z,
        z,
    )


@njit(cache=True, inline="always")
def _front_area(a: Triple, b: Triple, c: Triple) -> float:
    """Twice the area on screen; negative for a back face."""
    return (c[0] - a[0]) * (b[1] - a[1]) - (b[0] - a[0]) * (c[1] - a[1])


@njit(cache=True, inline="always", error_model="numpy")
def _plane(a: Triple, b: Triple, c: Triple, at_a: float, at_b: float, at_c: float, inverse_area: float) -> Triple:
    """The function, linear on screen, that takes the given values at three vertices."""
    to_b, to_c = (at_b - at_a) * inverse_area, (at_c - at_a) * inverse_area
    per_column = to_c * (b[1] - a[1]) - to_b * (c[1] - a[1])
    per_row = to_b * (c[0] - a[0]) - to_c * (b[0] - a[0])
    return per_column, per_row, at_a - per_column * a[0] - per_row * a[1]


@njit(cache=True, error_model="numpy")
def _crossing_plane(a: Triple, b: Triple, c: Triple, at_a: float, at_b: float, at_c: float) -> tuple[Triple, float]:
    """Value / z on screen from homogeneous vertices, which may lie behind the camera; and a front face's sign."""
    bc = b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]
    ca = c[1] * a[2] - c[2] * a[1], c[2] * a[0] - c[0] * a[2], c[0] * a[1] - c[1] * a[0]
    ab = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
    at_a, at_b, at_c = at_a / volume, at_b / volume, at_c / volume
    per_column = at_a * bc[0] + at_b * ca[0] + at_c * ab[0]
    per_row = at_a * bc[1] + at_b * ca[1] + at_c * ab[1]
    return (per_column, per_row, at_a * bc[2] + at_b * ca[2] + at_c * ab[2]), -volume


@njit(cache=True, inline="always", error_model="numpy")
def _near_crossing(inside: Triple, outside: Triple) -> Triple:
    """Where an edge meets the near plane. Both triangles at that edge get the same bits."""
    along = (inside[2] - NEAR_M) / (inside[2] - outside[2])
    column = (inside[0] + along * (outside[0] - inside[0])) / NEAR_M
    return column, (inside[1] + along * (outside[1] - inside[1])) / NEAR_M, 1 / NEAR_M


@njit(cache=True, inline="always", error_model="numpy")
def _fill(a: Triple, b: Triple, c: Triple, plane: Triple, label: int, labels: Ints, inverse_depth: Floats) -> None:
    height, width = labels.shape
    per_column, per_row, offset = plane
    # Every edge is walked from its top end, so two triangles agree to the bit on an edge that they share.
    if a[1] > b[1]:
        a, b = b, a
    if b[1] > c[1]:
        b, c = c, b
    if a[1] > b[1]:
        a, b = b, a
    x_top, x_middle, x_bottom = a[0], b[0], c[0]
    y_top, y_middle, y_bottom = a[1], b[1], c[1]
    long_slope = (x_bottom - x_top) / (y_bottom - y_top)
    upper_slope = (x_middle - x_top) / (y_middle - y_top)
    lower_slope = (x_bottom - x_middle) / (y_bottom - y_middle)
    for row in range(int(np.ceil(max(y_top, 0.0))), int(np.ceil(min(y_bottom, height)))):
        x_long = x_top + (row - y_top) * long_slope
        x_short = x_top + (row - y_top) * upper_slope if row < y_middle else x_middle + (row - y_middle) * lower_slope
        row_offset = per_row * row + offset
        first = np.uint32(np.ceil(min(max(min(x_long, x_short), 0.0), width)))
        stop = np.uint32(np.ceil(min(max(max(x_long, x_short), 0.0), width)))
        line = np.uint32(row)
        for column in range(first, stop):
            nearness = np.float32(per_column * column + row_offset)
            if nearness > inverse_depth[line, column]:
                inverse_depth[line, column] = nearness
                labels[line, column] = label


@njit(cache=True, inline="always")
def _is_off_screen(a: Triple, b: Triple, c: Triple, width: int, height: int) -> bool:
    is_beside = (max(a[0], b[0], c[0]) < 0) | (min(a[0], b[0], c[0]) > width)
    return is_beside | (max(a[1], b[1], c[1]) < 0) | (min(a[1], b[1], c[1]) > height)


@njit(cache=True, nogil=True, error_model="numpy")
def _fill_triangles(
    points: Floats,
    intrinsics: Floats,
    screen: Floats,
    triangles: Ints,
    two_sided: int,
    ids: Ints,
    inverse_depth: Floats,
) -> None:
    height, width = ids.shape
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        a, b, c = _vertex(screen, i), _vertex(screen, j), _vertex(screen, k)
        if min(a[2], b[2], c[2]) > 0:
            area = _front_area(a, b, c)
            if (area > 0 or (area < 0 and triangle < two_sided)) and not _is_off_screen(a, b, c, width, height):
                plane = _plane(a, b, c, a[2], b[2], c[2], 1.0 / area)
                _fill(a, b, c, plane, triangle if area > 0 else BACK_FACE, ids, inverse_depth)
        elif max(a[2], b[2], c[2]) > 0:
            _fill_clipped(points, intrinsics, screen, (i, j, k), triangle, triangle < two_sided, ids, inverse_depth)


@njit(cache=True, error_model="numpy")
def _fill_clipped(
    points: Floats,
    intrinsics: Floats,
    screen: Floats,
    corners: tuple[int, int, int],
    triangle: int,
    is_two_sided: bool,
    ids: Ints,
    inverse_depth: Floats,
) -> None:
    """Fill the part of a triangle that lies beyond the near plane: one triangle or two."""
    i, j, k = corners
    while not (screen[i, 2] > 0 and screen[k, 2] == 0):
        i, j, k = j, k, i
    a, b, c = (
        _homogeneous(points, intrinsics, i),
        _homogeneous(points, intrinsics, j),
        _homogeneous(points, intrinsics, k),
    )
    plane, facing = _crossing_plane(a, b, c, 1.0, 1.0, 1.0)
    if not (facing > 0 or (facing < 0 and is_two_sided)):
        return
    is_quad = screen[j, 2] > 0
    second = _vertex(screen, j) if is_quad else _near_crossing(a, b)
    third = _near_crossing(b, c) if is_quad else _near_crossing(a, c)
    first = _vertex(screen, i)
    for _ in range(1 + is_quad):
        if not _is_off_screen(first, second, third, ids.shape[1], ids.shape[0]):
            _fill(first, second, third, plane, triangle if facing > 0 else BACK_FACE, ids, inverse_depth)
        second, third = third, _near_crossing(a, c)


@njit(cache=True, error_model="numpy")
def _attribute_planes(
    points: Floats, intrinsics: Floats, screen: Floats, triangles: Ints, corner_values: Floats
) -> Floats:
    planes = np.empty((len(triangles), corner_values.shape[2], 3))
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        a, b, c = _vertex(screen, i), _vertex(screen, j), _vertex(screen, k)
        area, is_whole = _front_area(a, b, c), min(a[2], b[2], c[2]) > 0
        if is_whole and not area > 0:
            continue
        if not is_whole:
            a, b = _homogeneous(points, intrinsics, i), _homogeneous(points, intrinsics, j)
            c = _homogeneous(points, intrinsics, k)
        for channel in range(corner_values.shape[2]):
            at_a, at_b = corner_values[triangle, 0, channel], corner_values[triangle, 1, channel]
            at_c = corner_values[triangle, 2, channel]
            if is_whole:
                plane = _plane(a, b, c, at_a * a[2], at_b * b[2], at_c * c[2], 1.0 / area)
            else:
                plane, _ = _crossing_plane(a, b, c, float(at_a), float(at_b), float(at_c))
            planes[triangle, channel, 0], planes[triangle, channel, 1], planes[triangle, channel, 2] = plane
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
