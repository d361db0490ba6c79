"""The rasteriser's compiled loops."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import intrinsic

from rushes.schemas.arrays import Floats, Ints

NEAR_M = 1e-3
NO_SURFACE, BACK_FACE = -1, -2
YIELDED = 2.0**-60
"""Times this, even the near plane's 1 / z loses to every real one, and no bit of it is lost."""

Triple = tuple[float, float, float]
"""A vertex on screen (column, row, 1 / z), one in homogeneous form (column * z, row * z, z), or a plane's terms."""
Index = int | np.uint32
Corners = tuple[Triple, Triple, Triple]


class Projected(NamedTuple):
    points: Floats
    intrinsics: Floats
    screen: Floats
    """Each vertex as (column, row, 1 / z), with pixel centres at whole numbers; zeros behind the near plane."""
    triangles: Ints


@njit(cache=True, nogil=True, error_model="numpy")
def to_screen(points: Floats, intrinsics: Floats) -> Floats:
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


@intrinsic  # type: ignore[untyped-decorator]
def _choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional expression that LLVM will not turn into a branch."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    return if_true(condition, if_true, if_false), generate


@njit(cache=True, inline="always")
def _downward(x: float, y: float, other_x: float, other_y: float) -> tuple[float, float, float, float]:
    is_swapped = y > other_y
    return other_x if is_swapped else x, min(y, other_y), x if is_swapped else other_x, max(y, other_y)


@njit(cache=True)
def _nearness(plane: Triple, yielding: Triple | None, row: int, column: Index) -> np.float32:
    nearness = np.float32(plane[0] * column + (plane[1] * row + plane[2]))
    if yielding is None:
        return nearness
    return nearness * np.float32(YIELDED if yielding[0] * column + (yielding[1] * row + yielding[2]) > 0 else 1)


@njit(cache=True, inline="always", error_model="numpy")
def _fill(
    corners: Corners, plane: Triple, yielding: Triple | None, label: int, ids: Ints, inverse_depth: Floats
) -> None:
    (height, width), (a, b, c) = ids.shape, corners
    # Every edge is walked from its top end, so two triangles agree to the bit on an edge that they share.
    x_top, y_top, x_middle, y_middle = _downward(a[0], a[1], b[0], b[1])
    x_middle, y_middle, x_bottom, y_bottom = _downward(x_middle, y_middle, c[0], c[1])
    x_top, y_top, x_middle, y_middle = _downward(x_top, y_top, x_middle, y_middle)
    long_slope = (x_bottom - x_top) / (y_bottom - y_top)
    upper_slope = (x_middle - x_top) / (y_middle - y_top)
    lower_slope = (x_bottom - x_middle) / (y_bottom - y_middle)
    for row in range(int(np.ceil(max(y_top, 0.0))), int(np.ceil(min(y_bottom, height)))):
        x_long = x_top + (row - y_top) * long_slope
        x_upper, x_lower = x_top + (row - y_top) * upper_slope, x_middle + (row - y_middle) * lower_slope
        x_short = x_upper if row < y_middle else x_lower
        first = np.uint32(np.ceil(min(max(min(x_long, x_short), 0.0), width)))
        stop = np.uint32(np.ceil(min(max(max(x_long, x_short), 0.0), width)))
        line = np.uint32(row)
        if stop - first <= 1:  # Most spans of a fine mesh. Whether they hold a pixel is too random to branch on.
            column = np.uint32(min(first, width - 1))
            nearness, held = (
                _nearness(plane, yielding, row, column) * np.float32(stop - first),
                inverse_depth[line, column],
            )
            inverse_depth[line, column] = _choose(nearness > held, nearness, held)
            ids[line, column] = _choose(nearness > held, np.int32(label), ids[line, column])
            continue
        for column in range(first, stop):
            nearness = _nearness(plane, yielding, row, column)
            if nearness > inverse_depth[line, column]:
                inverse_depth[line, column] = nearness
                ids[line, column] = label


@njit(cache=True, inline="always")
def _spans_a_centre(corners: Corners, width: int, height: int) -> bool:
    a, b, c = corners
    has_row = np.ceil(max(min(a[1], b[1], c[1]), 0.0)) < min(max(a[1], b[1], c[1]), height)
    return bool(has_row & (np.ceil(max(min(a[0], b[0], c[0]), 0.0)) < min(max(a[0], b[0], c[0]), width)))


@njit(cache=True, nogil=True, error_model="numpy")
def fill_triangles(
    scene: Projected,
    numbers: tuple[int, int],
    is_two_sided: bool,
    yields: Floats | None,
    ids: Ints,
    inverse_depth: Floats,
) -> None:
    """Fill the triangles in a range. Where `yields` (a row of corner values for each) is positive, scale by YIELDED."""
    _, _, screen, triangles = scene
    (height, width), (start, stop) = ids.shape, numbers
    for triangle in range(start, stop):
        row = np.uint32(triangle)
        i, j, k = triangles[row, 0], triangles[row, 1], triangles[row, 2]
        corners = a, b, c = _vertex(screen, i), _vertex(screen, j), _vertex(screen, k)
        if min(a[2], b[2], c[2]) > 0:
            area = _front_area(a, b, c)
            if ((area > 0) | ((area < 0) & is_two_sided)) & _spans_a_centre(corners, width, height):
                plane, label = _plane(a, b, c, a[2], b[2], c[2], 1.0 / area), triangle if area > 0 else BACK_FACE
                if yields is None:
                    _fill(corners, plane, None, label, ids, inverse_depth)
                else:
                    at_a, at_b, at_c = _vertex(yields, triangle - start)
                    yielding = _plane(a, b, c, at_a * a[2], at_b * b[2], at_c * c[2], 1.0 / area)
                    _fill(corners, plane, yielding, label, ids, inverse_depth)
        elif max(a[2], b[2], c[2]) > 0:
            values = (0.0, 0.0, 0.0) if yields is None else _vertex(yields, triangle - start)
            _fill_clipped(scene, triangle, is_two_sided, values, ids, inverse_depth)


@njit(cache=True, error_model="numpy")
def _fill_clipped(
    scene: Projected, triangle: int, is_two_sided: bool, yields: Triple, ids: Ints, inverse_depth: Floats
) -> None:
    """Fill the part of a triangle that lies beyond the near plane: one triangle or two."""
    points, intrinsics, screen, triangles = scene
    i, j, k = triangles[triangle]
    while not (screen[i, 2] > 0 and screen[k, 2] == 0):
        i, j, k, yields = j, k, i, (yields[1], yields[2], yields[0])
    a, b = _homogeneous(points, intrinsics, i), _homogeneous(points, intrinsics, j)
    c = _homogeneous(points, intrinsics, k)
    plane, facing = _crossing_plane(a, b, c, 1.0, 1.0, 1.0)
    yielding, _ = _crossing_plane(a, b, c, yields[0], yields[1], yields[2])
    if not (facing > 0 or (facing < 0 and is_two_sided)):
        return
    is_quad = screen[j, 2] > 0
    second = _vertex(screen, j) if is_quad else _near_crossing(a, b)
    third = _near_crossing(b, c) if is_quad else _near_crossing(a, c)
    for _ in range(1 + is_quad):
        corners = _vertex(screen, i), second, third
        if _spans_a_centre(corners, ids.shape[1], ids.shape[0]):
            _fill(corners, plane, yielding, triangle if facing > 0 else BACK_FACE, ids, inverse_depth)
        second, third = third, _near_crossing(a, c)


@njit(cache=True, nogil=True)
def restore_yielded(inverse_depth: Floats) -> None:
    values = inverse_depth.ravel()
    for i in range(len(values)):
        values[i] *= np.float32(1 / YIELDED if values[i] < np.float32(YIELDED / NEAR_M) else 1)


@njit(cache=True, error_model="numpy")
def attribute_planes(scene: Projected, corner_values: Floats) -> Floats:
    points, intrinsics, screen, triangles = scene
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
def evaluate_planes(planes: Floats, triangle_ids: Ints, inverse_depth: Floats) -> Floats:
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
