"""Thinning a mesh where it is finer than a camera can see."""

from collections import defaultdict

import numpy as np

from rushes.schemas.arrays import Floats, Ints

LEAST_NORMAL_COSINE = 0.6


def collapse_short_edges(points: Floats, triangles: Ints, shortest_m: Floats) -> Ints:
    """Merge the ends of edges shorter than `shortest_m` at both, shortest first. No vertex moves."""
    triangles = triangles.copy()
    fans: dict[int, set[int]] = defaultdict(set)
    for face, corners in enumerate(triangles.tolist()):
        for vertex in corners:
            fans[vertex].add(face)

    def collapse(gone: int, kept: int) -> bool:
        shared, moved = fans[gone] & fans[kept], sorted(fans[gone] - fans[kept])
        if len(shared) != 2 or len(np.intersect1d(triangles[list(fans[gone])], triangles[list(fans[kept])])) != 4:
            return False  # The surface would pinch.
        after = np.where(triangles[moved] == gone, kept, triangles[moved])
        corners = points[np.stack([triangles[moved], after])]
        old, new = np.cross(corners[:, :, 1] - corners[:, :, 0], corners[:, :, 2] - corners[:, :, 0])
        if (
            (old * new).sum(axis=1) <= LEAST_NORMAL_COSINE * np.sqrt((old**2).sum(axis=1) * (new**2).sum(axis=1))
        ).any():
            return False
        for face in shared:
            for vertex in triangles[face].tolist():
                fans[vertex].discard(face)
        triangles[moved] = after
        fans[kept] |= fans.pop(gone)
        return True

    for fraction in (0.5, 0.8, 1):
        alive = triangles[sorted(set().union(*fans.values()))]
        edges = np.unique(np.sort(np.stack([alive, np.roll(alive, 1, axis=1)], axis=2).reshape(-1, 2)), axis=0)
        lengths = np.linalg.norm(points[edges[:, 0]] - points[edges[:, 1]], axis=1)
        order = np.argsort(lengths, kind="stable")
        for first, second in edges[order][(lengths < fraction * shortest_m[edges].min(axis=1))[order]].tolist():
            if not collapse(first, second):
                collapse(second, first)
    return triangles[sorted(set().union(*fans.values()))]
