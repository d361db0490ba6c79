"""The control signals that ViDS compares with normal maps, drawn from a track."""

from collections.abc import Iterator

import cv2
import numpy as np

from rushes.geometry.rasteriser import Rasteriser
from rushes.preprocessing.head.flame_files import FlamePlaces
from rushes.preprocessing.tracking.meshes import track_mesh
from rushes.preprocessing.tracking.normals import render_normals
from rushes.schemas.arrays import Pixels
from rushes.schemas.track import Track
from rushes.schemas.train_config import Control

_LINES = (
    (range(17), False, (255, 255, 255)),
    (range(17, 22), False, (255, 255, 0)),
    (range(22, 27), False, (0, 255, 255)),
    (range(27, 31), False, (255, 0, 255)),
    (range(31, 36), False, (255, 0, 255)),
    (range(36, 42), True, (0, 255, 0)),
    (range(42, 48), True, (0, 128, 255)),
    (range(48, 60), True, (255, 0, 0)),
    (range(60, 68), True, (255, 128, 0)),
)
"""Of the 68 points: which, whether they form a loop, and their colour."""
_SUBPIXEL_BITS = 4
_AMBIENT = 0.2


def render_control(track: Track, control: Control, flame: FlamePlaces = None) -> Iterator[Pixels]:
    """Each frame as RGB (H, W, 3), on black. For `flame`, see `track_mesh`."""
    if control == "landmarks":
        return _landmarks(track)
    if control == "uv":
        return _uv_maps(track, flame)
    normals = render_normals(track, flame)
    return map(_lit_from_camera, normals) if control == "grey" else normals


def _uv_maps(track: Track, flame: FlamePlaces) -> Iterator[Pixels]:
    """Red is u and green is v. Blue marks the surface."""
    mesh, rasteriser = track_mesh(track, flame), Rasteriser(*map(int, track.image_size_px))
    corners = 255 * np.pad(mesh.corner_uv(), ((0, 0), (0, 0), (0, 1)), constant_values=1)
    for points, intrinsics in zip(mesh.frames(), track.intrinsics, strict=True):
        rasteriser.draw(points, mesh.triangles, intrinsics)
        yield np.rint(rasteriser.interpolate(corners).clip(0, 255)).astype(np.uint8)


def _lit_from_camera(normals: Pixels) -> Pixels:
    facing = np.clip(normals[..., 2] / np.float32(127.5) - 1, 0, 1)
    grey = np.rint(255 * (_AMBIENT + (1 - _AMBIENT) * facing) * normals.any(axis=-1)).astype(np.uint8)
    return np.repeat(grey[..., None], 3, axis=-1)


def _landmarks(track: Track) -> Iterator[Pixels]:
    width, height = map(int, track.image_size_px)
    thickness = max(round(height / 256), 1)
    for points_px in track.landmarks_px:
        picture = np.zeros((height, width, 3), np.uint8)
        fixed = np.rint((points_px - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)  # OpenCV's pixel centres are whole.
        for points, is_loop, colour in _LINES:
            cv2.polylines(picture, [fixed[points]], is_loop, colour, thickness, cv2.LINE_AA, _SUBPIXEL_BITS)
        yield picture
