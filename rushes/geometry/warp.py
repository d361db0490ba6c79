"""The depth warp: what a source camera saw, drawn from a target camera."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from rushes.geometry.depth_mesh import SKY_M, DepthMesh, mesh_from_depth
from rushes.geometry.rasteriser import Rasteriser
from rushes.schemas.arrays import Floats, Ints, Pixels

OBSERVED = 255
SKY_NEARNESS = 100 / SKY_M
"""Anything farther is sky."""


class Camera(NamedTuple):
    intrinsics: Floats
    camera_to_world: Floats


class Warp(NamedTuple):
    depth_m: Floats
    """(H, W) planar z in the target; 0 for sky and outside the source's view."""
    mask: Pixels
    """(H, W): 255 where the source saw that surface or sky."""


class SourceFrame:
    """One frame of the source. Its mesh is built once, however many targets it is warped to."""

    def __init__(self, depth_m: Floats, camera: Camera, thickness: float | None = None) -> None:
        """Stretched triangles occlude for `thickness` times their front edge's depth; with None, all the way."""
        self.depth_m, self.camera, self._thickness = depth_m, camera, thickness

    @cached_property
    def mesh(self) -> DepthMesh:
        return mesh_from_depth(self.depth_m, self.camera.intrinsics)

    @cached_property
    def past_thickness_m(self) -> Floats | None:
        """How far each corner of each stretched triangle lies behind the part that occludes."""
        if self._thickness is None:
            return None
        mesh = self.mesh
        return _past_thickness(mesh.points, mesh.triangles[mesh.surface_triangles :], float(self._thickness))


class Warper:
    """Draws pictures of one size."""

    def __init__(self, width: int, height: int) -> None:
        self._rasteriser = Rasteriser(width, height)

    def warp(self, source: SourceFrame, target: Camera) -> Warp:
        shape = self._rasteriser.inverse_depth.shape
        if source.depth_m.shape == shape and all(map(np.array_equal, source.camera, target)):
            is_surface = (source.depth_m > 0) & (source.depth_m < 1 / SKY_NEARNESS)
            return Warp(np.where(is_surface, source.depth_m, 0).astype(np.float32), np.full(shape, OBSERVED, np.uint8))
        mesh, drawn = source.mesh, self._rasteriser
        points = _transformed(mesh.points, np.linalg.inv(target.camera_to_world) @ source.camera.camera_to_world)
        drawn.draw(points, mesh.triangles, target.intrinsics, mesh.surface_triangles, source.past_thickness_m)
        depth_m, mask = _resolve(drawn.triangle_ids, drawn.inverse_depth, mesh.surface_triangles)
        _keep_edge_samples(
            drawn.projected.screen, mesh.triangles, mesh.surface_triangles, drawn.triangle_ids, depth_m, mask
        )
        return Warp(depth_m, mask)


@njit(cache=True, nogil=True)
def _past_thickness(points: Floats, triangles: Ints, thickness: float) -> Floats:
    past_m = np.empty(triangles.shape, np.float32)
    for i in range(len(triangles)):
        depths_m = points[triangles[i, 0], 2], points[triangles[i, 1], 2], points[triangles[i, 2], 2]
        for corner in range(3):
            past_m[i, corner] = depths_m[corner] - min(depths_m) * (1 + thickness)
    return past_m


@njit(cache=True, nogil=True)
def _transformed(points: Floats, transform: Floats) -> Floats:
    moved = np.empty_like(points)
    for i in range(len(points)):
        x, y, z = points[i, 0], points[i, 1], points[i, 2]
        for axis in range(3):
            moved[i, axis] = (
                transform[axis, 0] * x + transform[axis, 1] * y + transform[axis, 2] * z + transform[axis, 3]
            )
    return moved


@njit(cache=True, inline="always", error_model="numpy")
def _depth_m(nearness: float) -> float:
    return float(np.float32(1) / nearness if nearness > np.float32(SKY_NEARNESS) else np.float32(0))


@njit(cache=True, nogil=True, error_model="numpy")
def _resolve(triangle_ids: Ints, inverse_depth: Floats, surface_triangles: int) -> tuple[Floats, Pixels]:
    depth_m, mask = np.empty(inverse_depth.shape, np.float32), np.empty(inverse_depth.shape, np.uint8)
    for row in range(len(mask)):
        for column in range(inverse_depth.shape[1]):
            depth_m[row, column] = _depth_m(inverse_depth[row, column])
            mask[row, column] = OBSERVED if 0 <= triangle_ids[row, column] < surface_triangles else 0
    return depth_m, mask


@njit(cache=True, nogil=True, error_model="numpy")
def _keep_edge_samples(
    screen: Floats, triangles: Ints, first_stretched: int, triangle_ids: Ints, depth_m: Floats, mask: Pixels
) -> None:
    """A stretched triangle's corners were seen, so the pixel that one lands in takes its depth and is observed."""
    height, width = mask.shape
    kept, count = np.empty(3 * (len(triangles) - first_stretched) + 1, np.uint32), np.uint32(0)
    for triangle in range(first_stretched, len(triangles)):
        for corner in range(3):
            vertex = np.uint32(triangles[np.uint32(triangle), corner])
            x, y = screen[vertex, 0] + 0.5, screen[vertex, 1] + 0.5
            if (screen[vertex, 2] > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height):
                kept[count], count = vertex, np.uint32(count + (triangle_ids[np.uint32(y), np.uint32(x)] == triangle))
    for vertex in kept[:count]:
        row, column = np.uint32(screen[vertex, 1] + 0.5), np.uint32(screen[vertex, 0] + 0.5)
        depth_m[row, column], mask[row, column] = _depth_m(screen[vertex, 2]), OBSERVED
