"""Camera-space normal maps: (n + 1) / 2 with red to the right, green up and blue toward the viewer, on black."""

import numpy as np
from numba import njit

from rushes.geometry.rasteriser import Rasteriser
from rushes.schemas.arrays import Floats, Ints, Pixels


def render_normal_map(rasteriser: Rasteriser, camera_points: Floats, triangles: Ints, intrinsics: Floats) -> Pixels:
    rasteriser.draw(camera_points, triangles, intrinsics)
    planes = rasteriser.attribute_planes(corner_normals(camera_points, triangles))
    return _colour_normals(planes, rasteriser.triangle_ids)


def decode_normal_map(rgb: Pixels) -> tuple[Floats, Floats]:
    """Unit normals (right, up, toward the viewer), and their stored length: near 1 on a surface, 1.7 on black."""
    vectors = rgb / np.float32(127.5) - 1
    length = np.linalg.norm(vectors, axis=-1)
    return vectors / length[..., None], length


@njit(cache=True, error_model="numpy")
def corner_normals(points: Floats, triangles: Ints) -> Floats:
    """(F, 3, 3): the area-weighted unit normal of the vertex at each corner."""
    normals = np.zeros((len(points), 3), np.float32)
    for triangle in range(len(triangles)):
        a, b, c = triangles[triangle, 0], triangles[triangle, 1], triangles[triangle, 2]
        ux, uy, uz = points[b, 0] - points[a, 0], points[b, 1] - points[a, 1], points[b, 2] - points[a, 2]
        vx, vy, vz = points[c, 0] - points[a, 0], points[c, 1] - points[a, 1], points[c, 2] - points[a, 2]
        for vertex in (a, b, c):
            normals[vertex, 0] += uy * vz - uz * vy
            normals[vertex, 1] += uz * vx - ux * vz
            normals[vertex, 2] += ux * vy - uy * vx
    for vertex in range(len(points)):
        scale = 1 / np.sqrt(normals[vertex, 0] ** 2 + normals[vertex, 1] ** 2 + normals[vertex, 2] ** 2 + 1e-36)
        for axis in range(3):
            normals[vertex, axis] *= scale
    corners = np.empty((len(triangles), 3, 3), np.float32)
    for triangle in range(len(triangles)):
        for corner in range(3):
            for axis in range(3):
                corners[triangle, corner, axis] = normals[np.uint32(triangles[triangle, corner]), axis]
    return corners


@njit(cache=True, error_model="numpy", fastmath=True)
def _colour_normals(planes: Floats, triangle_ids: Ints) -> Pixels:
    height, width = triangle_ids.shape
    rgb = np.zeros((height, width, 3), np.uint8)
    for row in range(height):
        for column in range(width):
            if triangle_ids[row, column] >= 0:
                # Normalising makes the division by depth needless.
                at = np.uint32(triangle_ids[row, column])
                x = np.float32(planes[at, 0, 0] * column + planes[at, 0, 1] * row + planes[at, 0, 2])
                y = np.float32(planes[at, 1, 0] * column + planes[at, 1, 1] * row + planes[at, 1, 2])
                z = np.float32(planes[at, 2, 0] * column + planes[at, 2, 1] * row + planes[at, 2, 2])
                scale = np.float32(127.5) / np.sqrt(x * x + y * y + z * z + np.float32(1e-20))
                rgb[row, column, 0] = np.uint8(np.float32(128) + x * scale)
                rgb[row, column, 1] = np.uint8(np.float32(128) - y * scale)
                rgb[row, column, 2] = np.uint8(np.float32(128) - z * scale)
    return rgb
