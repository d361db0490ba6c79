"""Normal maps from a track alone."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rushes.geometry.normal_maps import KEEP_RGB, render_normal_map
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import transform_points
from rushes.media.picture import RGB_TO_YUV
from rushes.media.writer import write_full_chroma_clip
from rushes.preprocessing.head.model import load_head_model
from rushes.schemas.arrays import Floats, Pixels
from rushes.schemas.track import Track

FRAMES_PER_BLOCK = 25


def track_meshes(track: Track) -> Iterator[Floats]:
    """Each frame's vertices, in camera axes."""
    head = load_head_model(track.head_model)
    shape = head.shaped(track.identity)
    for start in range(0, len(track.expression), FRAMES_PER_BLOCK):
        block = slice(start, start + FRAMES_PER_BLOCK)
        points = head.posed(shape, track.expression[block], track.neck[block])
        yield from transform_points(track.head_to_camera[block].astype(np.float32), points)


def render_normals(track: Track) -> Iterator[Pixels]:
    """Each frame's RGB normal map, (H, W, 3)."""
    return (np.stack(list(planes), axis=-1) for planes in _normal_planes(track, KEEP_RGB))


def write_normal_video(track: Track, quantiser: int, path: Path) -> None:
    width, height = map(int, track.image_size_px)
    write_full_chroma_clip(path, _normal_planes(track, RGB_TO_YUV), (width, height), quantiser)


def _normal_planes(track: Track, from_rgb: Floats) -> Iterator[Pixels]:
    triangles = load_head_model(track.head_model).triangles
    rasteriser = Rasteriser(*map(int, track.image_size_px))
    for points, intrinsics in zip(track_meshes(track), track.intrinsics, strict=True):
        yield render_normal_map(rasteriser, points, triangles, intrinsics, from_rgb)
