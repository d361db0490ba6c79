"""The rasteriser's compiled loops."""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from rushes.geometry.rasteriser_lanes import LANES, MIRROR_BITS, YIELDED, choose, fill_lanes, least, most
from rushes.schemas.arrays import Floats, Ints

NEAR_M = 1e-3
NO_SURFACE, BACK_FACE = -1, -2
BATCH_SIZE = 136
BATCH = np.dtype(
    [(name, np.float64, (3, BATCH_SIZE)) for name in ("columns", "rows", "nearness", "yields")]  # At the corners.
    + [(name, np.float64, (3, BATCH_SIZE)) for name in ("plane", "yielding", "slopes")]
    + [
        ("ends", np.float64, (4, BATCH_SIZE)),
        ("first_row", np.float64, BATCH_SIZE),
        ("stop_row", np.float64, BATCH_SIZE),
    ]
    + [("triangle", np.int64, BATCH_SIZE), ("drawn", np.uint32, BATCH_SIZE)]
)
"""Triangles on their way to the canvas. With all in one record, LLVM can see that the arrays do not overlap."""

Triple = tuple[float, float, float]
"""A vertex on screen (column, row, 1 / z), one in homogeneous form (column * z, row * z, z), or a plane's terms."""


class Canvas(NamedTuple):
    """Flat buffers, with `LANES` values to spare at the end."""

    triangle_ids: Ints
    inverse_depth: Floats
    width: int
    height: int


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
def _homogeneous(scene: Projected, index: int) -> Triple:
    points, intrinsics = scene.points, scene.intrinsics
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
def _crossing_plane(a: Triple, b: Triple, c: Triple, at_a: float, at_b: float, at_c: float) -> Triple:
    """Value / z on screen from homogeneous vertices, which may lie behind the camera."""
    bc = b[1] * c[2] - b[2] * c[1], b[2] * c[0] - b[0] * c[2], b[0] * c[1] - b[1] * c[0]
    ca = c[1] * a[2] - c[2] * a[1], c[2] * a[0] - c[0] * a[2], c[0] * a[1] - c[1] * a[0]
    ab = a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
    volume = a[0] * bc[0] + a[1] * bc[1] + a[2] * bc[2]
    at_a, at_b, at_c = at_a / volume, at_b / volume, at_c / volume
    per_column = at_a * bc[0] + at_b * ca[0] + at_c * ab[0]
    per_row = at_a * bc[1] + at_b * ca[1] + at_c * ab[1]
    return per_column, per_row, at_a * bc[2] + at_b * ca[2] + at_c * ab[2]


@njit(cache=True, nogil=True, error_model="numpy")
def fill_triangles(scene: Projected, two_sided: int, yields: Floats, canvas: Canvas, batch: Any) -> None:
    """`yields` has a row of corner values for each triangle from `two_sided` on, or no rows."""
    screen, triangles = scene.screen, scene.triangles
    count = np.uint32(0)
    for triangle in range(len(triangles)):
        has_yields = two_sided <= triangle < two_sided + len(yields)
        behind = 0
        for corner in range(3):
            column, row, nearness = _vertex(screen, triangles[triangle, corner])
            batch.columns[corner, count], batch.rows[corner, count] = column, row
            batch.nearness[corner, count] = nearness
            batch.yields[corner, count] = yields[np.uint32(triangle - two_sided), corner] if has_yields else 0
            behind += nearness == 0
        batch.triangle[count] = triangle
        if behind == 0:
            count = np.uint32(count + 1)
        elif behind < 3:
            count = np.uint32(count + _clip(scene, batch, count))
        if count >= BATCH_SIZE - 1 or triangle == len(triangles) - 1:
            _set_up(batch, two_sided, canvas.width, canvas.height)
            _fill(batch, count, canvas)
            count = np.uint32(0)


@njit(cache=True, error_model="numpy")
def _clip(scene: Projected, batch: Any, slot: np.uint32) -> int:
    """Replace a triangle in the batch by its part beyond the near plane. Returns how many triangles that takes."""
    vertices, polygon, sides = scene.triangles[batch.triangle[slot]], np.empty((4, 4)), 0
    start = int(np.argmax(batch.nearness[:, slot] > 0))  # A true corner comes first, which keeps the planes exact.
    for step in range(3):
        corner, following = (start + step) % 3, (start + step + 1) % 3
        is_inside = batch.nearness[corner, slot] > 0
        if is_inside:
            polygon[sides, 0], polygon[sides, 1], polygon[sides, 2] = _vertex(scene.screen, vertices[corner])
            polygon[sides, 3], sides = batch.yields[corner, slot], sides + 1
        if is_inside != (batch.nearness[following, slot] > 0):
            # Always from the inside out, so that both triangles at this edge get the same bits.
            inside, outside = (corner, following) if is_inside else (following, corner)
            a, b = _homogeneous(scene, vertices[inside]), _homogeneous(scene, vertices[outside])
            along = (a[2] - NEAR_M) / (a[2] - b[2])
            for axis in range(2):
                polygon[sides, axis] = (a[axis] + along * (b[axis] - a[axis])) / NEAR_M
            polygon[sides, 2] = 1 / NEAR_M
            polygon[sides, 3] = (1 - along) * batch.yields[inside, slot] + along * batch.yields[outside, slot]
            sides += 1
    for part in range(sides - 2):
        at = int(slot) + part
        batch.triangle[at] = batch.triangle[slot]
        for corner, point in enumerate((polygon[0], polygon[part + 1], polygon[part + 2])):
            batch.columns[corner, at], batch.rows[corner, at] = point[0], point[1]
            batch.nearness[corner, at], batch.yields[corner, at] = point[2], point[3]
    return sides - 2


@njit(cache=True, inline="always")
def _downward(x: float, y: float, other_x: float, other_y: float) -> tuple[float, float, float, float]:
    is_swapped = y > other_y
    return other_x if is_swapped else x, least(y, other_y), x if is_swapped else other_x, most(y, other_y)


@njit(cache=True, error_model="numpy")
def _set_up(batch: Any, two_sided: int, width: int, height: int) -> None:
    """With no branches and no look-ups, this loop takes several triangles at once. Unused slots do no harm."""
    for i in range(BATCH_SIZE):
        a = batch.columns[0, i], batch.rows[0, i], batch.nearness[0, i]
        b = batch.columns[1, i], batch.rows[1, i], batch.nearness[1, i]
        c = batch.columns[2, i], batch.rows[2, i], batch.nearness[2, i]
        area = _front_area(a, b, c)
        batch.plane[0, i], batch.plane[1, i], batch.plane[2, i] = _plane(a, b, c, a[2], b[2], c[2], 1.0 / area)
        at_a, at_b, at_c = batch.yields[0, i] * a[2], batch.yields[1, i] * b[2], batch.yields[2, i] * c[2]
        batch.yielding[0, i], batch.yielding[1, i], batch.yielding[2, i] = _plane(a, b, c, at_a, at_b, at_c, 1.0 / area)
        # Every edge is walked from its top end, so two triangles agree to the bit on an edge that they share.
        x_top, y_top, x_middle, y_middle = _downward(a[0], a[1], b[0], b[1])
        x_middle, y_middle, x_bottom, y_bottom = _downward(x_middle, y_middle, c[0], c[1])
        x_top, y_top, x_middle, y_middle = _downward(x_top, y_top, x_middle, y_middle)
        batch.ends[0, i], batch.ends[1, i], batch.ends[2, i], batch.ends[3, i] = x_top, y_top, x_middle, y_middle
        batch.slopes[0, i] = (x_bottom - x_top) / (y_bottom - y_top)
        batch.slopes[1, i] = (x_middle - x_top) / (y_middle - y_top)
        batch.slopes[2, i] = (x_bottom - x_middle) / (y_bottom - y_middle)
        left, right = least(least(a[0], b[0]), c[0]), most(most(a[0], b[0]), c[0])
        is_drawn = (area > 0) | ((area < 0) & (batch.triangle[i] < two_sided))
        is_drawn &= _next_centre(left, width) < _next_centre(right, width)
        batch.first_row[i] = _next_centre(y_top, height)
        batch.stop_row[i] = _next_centre(y_bottom, height) if is_drawn else 0.0
        batch.triangle[i] = batch.triangle[i] if area > 0 else BACK_FACE


@njit(cache=True, inline="always")
def _column(values: Floats, i: int) -> Triple:
    return values[0, i], values[1, i], values[2, i]


@njit(cache=True, inline="always")
def _next_centre(position: float, size: int) -> float:
    return float(np.ceil(least(most(position, 0.0), float(size))))


@njit(cache=True, error_model="numpy")
def _fill(batch: Any, count: np.uint32, canvas: Canvas) -> None:
    drawn = np.uint32(0)
    for slot in range(count):
        batch.drawn[drawn], drawn = slot, np.uint32(drawn + (batch.first_row[slot] < batch.stop_row[slot]))
    ids, inverse_depth, width, _ = canvas
    for rank in range(drawn):
        i = batch.drawn[rank]
        label = np.int32(batch.triangle[i])
        x_top, y_top, x_middle, y_middle = batch.ends[0, i], batch.ends[1, i], batch.ends[2, i], batch.ends[3, i]
        long_slope, upper_slope, lower_slope = _column(batch.slopes, i)
        plane, side = _column(batch.plane, i), _column(batch.yielding, i)
        for row in range(int(batch.first_row[i]), int(batch.stop_row[i])):
            x_long, x_upper = x_top + (row - y_top) * long_slope, x_top + (row - y_top) * upper_slope
            x_short = choose(row < y_middle, x_upper, x_middle + (row - y_middle) * lower_slope)
            first = int(_next_centre(least(x_long, x_short), width))
            stop = int(_next_centre(most(x_long, x_short), width))
            nearness, yielding = (plane[0], plane[1] * row + plane[2]), (side[0], side[1] * row + side[2])
            column = first - ((row * width + first) & (LANES - 1))
            while True:  # Once even if the span is empty: on a fine mesh, that is too random to branch on.
                columns = np.int32(column), np.int32(first), np.int32(stop)
                fill_lanes(inverse_depth, ids, row * width + column, columns, nearness, yielding, label)
                column += LANES
                if column >= stop:
                    break


@njit(cache=True, nogil=True)
def restore_yielded(inverse_depth: Floats) -> None:
    bits, limit = inverse_depth.ravel().view(np.int32), np.float32(YIELDED).view(np.int32)
    for i in range(len(bits)):
        bits[i] = MIRROR_BITS - bits[i] if 0 < bits[i] < limit else bits[i]


@njit(cache=True, error_model="numpy")
def attribute_planes(scene: Projected, corner_values: Floats) -> Floats:
    screen, triangles = scene.screen, scene.triangles
    planes = np.empty((len(triangles), corner_values.shape[2], 3))
    for triangle in range(len(triangles)):
        i, j, k = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        a, b, c = _vertex(screen, i), _vertex(screen, j), _vertex(screen, k)
        area, is_whole = _front_area(a, b, c), min(a[2], b[2], c[2]) > 0
        if is_whole and not area > 0:
            continue
        if not is_whole:
            a, b = _homogeneous(scene, i), _homogeneous(scene, j)
            c = _homogeneous(scene, k)
        for channel in range(corner_values.shape[2]):
            at_a, at_b = corner_values[triangle, 0, channel], corner_values[triangle, 1, channel]
            at_c = corner_values[triangle, 2, channel]
            if is_whole:
                plane = _plane(a, b, c, at_a * a[2], at_b * b[2], at_c * c[2], 1.0 / area)
            else:
                plane = _crossing_plane(a, b, c, float(at_a), float(at_b), float(at_c))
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
