"""Ray and distance queries against a triangle soup. Both sides of a triangle count."""

from typing import TypeAlias

import numpy as np
from numba import njit

from rushes.schemas.arrays import Bools, Floats

LEAF_TRIANGLES = 4
MAX_TREE_DEPTH = 64
Point: TypeAlias = tuple[float, float, float]


class Obstacles:
    """A complete binary tree of boxes in an array: node 1 is the root, and node n has children 2n and 2n + 1."""

    def __init__(self, corners_m: Floats) -> None:
        """`corners_m` is (F, 3, 3): triangle, corner, axis."""
        self._corners, self._boxes = _build(np.ascontiguousarray(corners_m, np.float64))

    def free_shares(self, starts_m: Floats, ends_m: Floats) -> Floats:
        """How much of each segment lies before its first hit: 1 if it hits nothing. (..., 3) arrays broadcast."""
        starts_m, ends_m = np.broadcast_arrays(starts_m, ends_m)
        return _free_shares(self._corners, self._boxes, _rows(starts_m), _rows(ends_m)).reshape(starts_m.shape[:-1])

    def are_clear(self, points_m: Floats, radius_m: float) -> Bools:
        """Whether each point of (..., 3) is farther than `radius_m` from every triangle."""
        return _are_clear(self._corners, self._boxes, _rows(points_m), float(radius_m)).reshape(points_m.shape[:-1])


def _rows(points: Floats) -> Floats:
    return np.array(points, np.float64, order="C").reshape(-1, 3)


def _build(corners: Floats) -> tuple[Floats, Floats]:
    """The triangles in leaf order, and each node's lowest and highest corner."""
    if not len(corners):
        return np.zeros((LEAF_TRIANGLES, 3, 3)), np.full((2, 2, 3), np.inf)
    leaves = 1 << ((len(corners) - 1) // LEAF_TRIANGLES).bit_length()
    # Some triangles are repeated to fill the tree, so that each level is sorted in one call.
    order = np.linspace(0, len(corners) - 1, leaves * LEAF_TRIANGLES).round().astype(np.int64)
    centres = np.ascontiguousarray(corners.mean(axis=1).T)
    for level in range(leaves.bit_length() - 1):
        order = order.reshape(1 << level, -1)
        grouped = centres[:, order]
        along_longest = grouped[np.ptp(grouped, axis=2).argmax(axis=0), np.arange(len(order))]
        order = np.take_along_axis(order, along_longest.argpartition(order.shape[1] // 2, axis=1), axis=1)
    corners = corners[order.ravel()]
    boxes = np.zeros((2 * leaves, 2, 3))
    by_leaf = corners.reshape(leaves, -1, 3)
    boxes[leaves:, 0], boxes[leaves:, 1] = by_leaf.min(axis=1) - 1e-9, by_leaf.max(axis=1) + 1e-9
    while leaves := leaves // 2:
        children = boxes[2 * leaves : 4 * leaves].reshape(leaves, 4, 3)
        boxes[leaves : 2 * leaves, 0], boxes[leaves : 2 * leaves, 1] = children.min(axis=1), children.max(axis=1)
    return corners, boxes


@njit(cache=True, error_model="numpy")
def _free_shares(corners: Floats, boxes: Floats, starts: Floats, ends: Floats) -> Floats:
    shares, leaves, stack = np.ones(len(starts)), len(boxes) // 2, np.empty(MAX_TREE_DEPTH, np.int64)
    for ray in range(len(starts)):
        start = _point(starts[ray])
        step = _minus(_point(ends[ray]), start)
        stack[0], height = 1, 1
        while height:
            height -= 1
            node = stack[height]
            enters, exits = 0.0, shares[ray]
            for axis in range(3):
                inverse = 1 / (step[axis] or 1e-30)
                low, high = (
                    (boxes[node, 0, axis] - start[axis]) * inverse,
                    (boxes[node, 1, axis] - start[axis]) * inverse,
                )
                enters, exits = max(enters, min(low, high)), min(exits, max(low, high))
            if enters > exits:
                continue
            if node < leaves:
                stack[height], stack[height + 1] = 2 * node, 2 * node + 1
                height += 2
                continue
            for triangle in range((node - leaves) * LEAF_TRIANGLES, (node - leaves + 1) * LEAF_TRIANGLES):
                shares[ray] = min(shares[ray], _crossing(corners[triangle], start, step))
    return shares


@njit(cache=True, error_model="numpy")
def _are_clear(corners: Floats, boxes: Floats, points: Floats, radius: float) -> Bools:
    clear, leaves, stack = np.ones(len(points), np.bool_), len(boxes) // 2, np.empty(MAX_TREE_DEPTH, np.int64)
    for index in range(len(points)):
        point = _point(points[index])
        stack[0], height = 1, 1
        while height and clear[index]:
            height -= 1
            node = stack[height]
            gap_squared = 0.0
            for axis in range(3):
                gap_squared += max(boxes[node, 0, axis] - point[axis], point[axis] - boxes[node, 1, axis], 0.0) ** 2
            if gap_squared > radius**2:
                continue
            if node < leaves:
                stack[height], stack[height + 1] = 2 * node, 2 * node + 1
                height += 2
                continue
            for triangle in range((node - leaves) * LEAF_TRIANGLES, (node - leaves + 1) * LEAF_TRIANGLES):
                if _distance_squared(corners[triangle], point) <= radius**2:
                    clear[index] = False
    return clear


@njit(cache=True, error_model="numpy")
def _crossing(triangle: Floats, start: Point, step: Point) -> float:
    """Möller and Trumbore's test. The slack keeps a ray from slipping between two triangles along their edge."""
    corner = _point(triangle[0])
    first, second = _minus(_point(triangle[1]), corner), _minus(_point(triangle[2]), corner)
    across, offset = _cross(step, second), _minus(start, corner)
    determinant, turned = _dot(first, across), _cross(offset, first)
    if abs(determinant) < 1e-14:
        return 1.0
    u, v = _dot(offset, across) / determinant, _dot(step, turned) / determinant
    share = _dot(second, turned) / determinant
    return share if min(u, v, 1 - u - v) >= -1e-9 and share >= 0 else 1.0


@njit(cache=True, error_model="numpy")
def _distance_squared(triangle: Floats, point: Point) -> float:
    corner = _point(triangle[0])
    normal = _cross(_minus(_point(triangle[1]), corner), _minus(_point(triangle[2]), corner))
    is_over_face, nearest = _dot(normal, normal) > 1e-24, np.inf
    for side in range(3):
        tail = _point(triangle[side])
        edge, offset = _minus(_point(triangle[(side + 1) % 3]), tail), _minus(point, tail)
        is_over_face = is_over_face and _dot(_cross(edge, offset), normal) >= 0
        along = min(max(_dot(offset, edge) / max(_dot(edge, edge), 1e-30), 0.0), 1.0)
        gap = _minus(offset, (along * edge[0], along * edge[1], along * edge[2]))
        nearest = min(nearest, _dot(gap, gap))
    return _dot(_minus(point, corner), normal) ** 2 / _dot(normal, normal) if is_over_face else nearest


@njit(cache=True)
def _point(values: Floats) -> Point:
    return values[0], values[1], values[2]


@njit(cache=True)
def _minus(a: Point, b: Point) -> Point:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@njit(cache=True)
def _dot(a: Point, b: Point) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@njit(cache=True)
def _cross(a: Point, b: Point) -> Point:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]
