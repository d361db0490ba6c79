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

    def __init__(self, depth_m: Floats, camera: Camera) -> None:
        self.depth_m, self.camera = depth_m, camera

    @cached_property
    def mesh(self) -> DepthMesh:
        return mesh_from_depth(self.depth_m, self.camera.intrinsics)


class Warper:
    """Draws pictures of one size."""

    def __init__(self, width: int, height: int) -> None:
        self._rasteriser = Rasteriser(width, height)

    def warp(self, source: SourceFrame, target: Camera) -> Warp:
        shape = self._rasteriser.inverse_depth.shape
        if source.depth_m.shape == shape and all(map(np.array_equal, source.camera, target)):
            return Warp(source.depth_m.astype(np.float32), np.full(shape, OBSERVED, np.uint8))
        mesh, drawn = source.mesh, self._rasteriser
        points = _transformed(mesh.points, np.linalg.inv(target.camera_to_world) @ source.camera.camera_to_world)
        drawn.draw(points, mesh.triangles, target.intrinsics, two_sided=mesh.surface_triangles)
        depth_m, mask = _resolve(drawn.triangle_ids, drawn.inverse_depth, mesh.surface_triangles)
        _keep_edge_samples(drawn.screen, mesh.triangles, mesh.surface_triangles, drawn.triangle_ids, depth_m, mask)
        return Warp(depth_m, mask)


def reprojection(seen_from: Camera, into: Camera) -> Floats:
    """(3, 4): from (column, row, 1, 1 / z) to (column, row, 1) * z' / z, with pixel centres at whole numbers."""
    to_centres = np.array([[1, 0, -0.5], [0, 1, -0.5], [0, 0, 1]])
    moved = to_centres @ into.intrinsics @ (np.linalg.inv(into.camera_to_world) @ seen_from.camera_to_world)[:3]
    return np.column_stack([moved[:, :3] @ np.linalg.inv(to_centres @ seen_from.intrinsics), moved[:, 3]])


def warp_colours(source_rgb: Pixels, source: Camera, target: Camera, warp: Warp) -> Pixels:
    """The source's colours at each pixel of a warp; black outside the mask."""
    return _sample_colours(source_rgb, reprojection(target, source), warp.depth_m, warp.mask)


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
        for column in range(mask.shape[1]):
            depth_m[row, column] = _depth_m(inverse_depth[row, column])
            mask[row, column] = OBSERVED if 0 <= triangle_ids[row, column] < surface_triangles else 0
    return depth_m, mask


@njit(cache=True, nogil=True, error_model="numpy")
def _keep_edge_samples(
    screen: Floats, triangles: Ints, first_stretched: int, triangle_ids: Ints, depth_m: Floats, mask: Pixels
) -> None:
    """A stretched triangle's corners were seen, so the pixel that one lands in takes its depth and is observed."""
    height, width = mask.shape
    for triangle in range(first_stretched, len(triangles)):
        for corner in range(3):
            vertex = np.uint32(triangles[triangle, corner])
            x, y, nearness = screen[vertex, 0] + 0.5, screen[vertex, 1] + 0.5, screen[vertex, 2]
            if nearness > 0 and 0 <= x < width and 0 <= y < height:
                row, column = np.uint32(y), np.uint32(x)
                if triangle_ids[row, column] == triangle:
                    depth_m[row, column], mask[row, column] = _depth_m(nearness), OBSERVED


@njit(cache=True, nogil=True, error_model="numpy")
def _sample_colours(rgb: Pixels, to_source: Floats, depth_m: Floats, mask: Pixels) -> Pixels:
    warped = np.zeros((*mask.shape, 3), np.uint8)
    for row in range(mask.shape[0]):
        for column in range(mask.shape[1]):
            if not mask[row, column]:
                continue
            x, y, _ = reproject(to_source, column, row, 1 / depth_m[row, column] if depth_m[row, column] else 0.0)
            x, y = min(max(x, 0.0), rgb.shape[1] - 1.001), min(max(y, 0.0), rgb.shape[0] - 1.001)
            left, top = int(x), int(y)
            for channel in range(3):
                upper = rgb[top, left, channel] * (left + 1 - x) + rgb[top, left + 1, channel] * (x - left)
                lower = rgb[top + 1, left, channel] * (left + 1 - x) + rgb[top + 1, left + 1, channel] * (x - left)
                warped[row, column, channel] = int(upper + (lower - upper) * (y - top) + 0.5)
    return warped


@njit(cache=True, inline="always", error_model="numpy")
def reproject(matrix: Floats, column: int, row: int, nearness: float) -> tuple[float, float, float]:
    """A pixel's column, row and 1 / z in the other camera of a `reprojection`."""
    scale = 1 / (matrix[2, 0] * column + matrix[2, 1] * row + matrix[2, 2] + matrix[2, 3] * nearness)
    x = matrix[0, 0] * column + matrix[0, 1] * row + matrix[0, 2] + matrix[0, 3] * nearness
    y = matrix[1, 0] * column + matrix[1, 1] * row + matrix[1, 2] + matrix[1, 3] * nearness
    return x * scale, y * scale, nearness * scale
