"""Camera-space normal maps: (n + 1) / 2 with red to the right, green up and blue toward the viewer, on black."""

import numpy as np
from numba import njit

from rushes.geometry.rasteriser import Rasteriser
from rushes.schemas.arrays import Floats, Ints, Pixels

KEEP_RGB = np.eye(3, 4)


def render_normal_map(
    rasteriser: Rasteriser, camera_points: Floats, triangles: Ints, intrinsics: Floats, from_rgb: Floats = KEEP_RGB
) -> Pixels:
    """Three planes (3, H, W). `from_rgb` (3, 4) is an affine change of colour space, made before rounding."""
    rasteriser.draw(camera_points, triangles, intrinsics)
    planes = rasteriser.attribute_planes(corner_normals(camera_points, triangles))
    return _colour_normals(planes, rasteriser.triangle_ids, from_rgb.astype(np.float32))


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
def _colour_normals(planes: Floats, triangle_ids: Ints, from_rgb: Floats) -> Pixels:
    height, width = triangle_ids.shape
    colours = np.empty((3, height, width), np.uint8)
    red, green, blue = np.zeros(width, np.float32), np.zeros(width, np.float32), np.zeros(width, np.float32)
    half = np.float32(127.5)
    for row in range(height):  # Only the first loop over a row has to look things up; the others vectorise.
        ids = triangle_ids[row]
        for column in range(width):
            if ids[column] >= 0:
                at = np.uint32(ids[column])
                red[column] = planes[at, 0, 0] * column + planes[at, 0, 1] * row + planes[at, 0, 2]
                green[column] = planes[at, 1, 0] * column + planes[at, 1, 1] * row + planes[at, 1, 2]
                blue[column] = planes[at, 2, 0] * column + planes[at, 2, 1] * row + planes[at, 2, 2]
        for column in range(width):
            x, y, z = red[column], green[column], blue[column]
            scale = half / np.sqrt(x * x + y * y + z * z + np.float32(1e-20))  # Also undoes the planes' 1 / z.
            is_covered = ids[column] >= 0
            red[column] = half + x * scale if is_covered else np.float32(0)
            green[column] = half - y * scale if is_covered else np.float32(0)
            blue[column] = half - z * scale if is_covered else np.float32(0)
        for channel in range(3):
            line, offset = colours[channel, row], from_rgb[channel, 3] + np.float32(0.5)
            per_red, per_green, per_blue = from_rgb[channel, 0], from_rgb[channel, 1], from_rgb[channel, 2]
            for column in range(width):
                line[column] = np.int32(
                    per_red * red[column] + per_green * green[column] + per_blue * blue[column] + offset
                )
    return colours
