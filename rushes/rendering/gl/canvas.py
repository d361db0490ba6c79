"""The buffers of one picture, and the passes that fill them: surfaces first, then light once for each pixel."""

from collections.abc import Mapping, Sequence
from typing import Any

import moderngl
import numpy as np

from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.context import finish_drawing
from rushes.rendering.gl.edges import smooth_edges
from rushes.rendering.gl.resources import Resources, fill_screen
from rushes.rendering.renderer import View
from rushes.schemas.arrays import Floats

NEAR_M = 0.05


class Canvas:
    """With an odd number of samples across a pixel, the middle one lies at its centre and gives the depth."""

    def __init__(self, resources: Resources, size: tuple[int, int], samples: int, is_meter: bool = False) -> None:
        self._context, self._size, self._samples, self._is_meter = resources.context, size, samples, is_meter
        fine = (size[0] * samples, size[1] * samples)
        self._layers = {
            "albedos": resources.texture(fine, 4, "f1"),
            "normals": resources.texture(fine, 4, "f1"),
            "depths": resources.texture(fine, 1, "f4"),
        }
        self._colour, self._depth = resources.texture(fine, 4, "f4" if is_meter else "f1"), self._layers["depths"]
        depth_buffer = resources.depth_buffer(fine)
        self._surfaces = resources.framebuffer(*self._layers.values(), depth=depth_buffer)
        self._lit = resources.framebuffer(self._colour, depth=depth_buffer)
        self._lit.depth_mask = False
        if samples > 1:
            self._fine = {"colours": self._colour, "depths": self._depth}
            self._colour, self._depth = resources.texture(size, 4, "f1"), resources.texture(size, 1, "f4")
            self._resolved = resources.framebuffer(self._colour, self._depth)

    def paint(
        self, batches: Sequence[Batch], light: Mapping[str, Any], intrinsics: Floats, camera_to_world: Floats
    ) -> None:
        self._surfaces.use()
        self._surfaces.clear()
        to_clip = _projection(intrinsics, *self._size) @ np.linalg.inv(camera_to_world)
        for batch in batches:
            batch.draw("surface", to_clip, {})
        finish_drawing()

        to_ray = camera_to_world[:3, :3] @ np.linalg.inv(intrinsics) / [self._samples, self._samples, 1]
        uniforms = {**light, **self._layers, "pixel_to_ray": to_ray, "eye": camera_to_world[:3, 3]}
        self._lit.use()
        # The depth test hands each pixel to one of the two passes.
        self._context.enable_only(moderngl.DEPTH_TEST)
        self._context.depth_func = ">"
        fill_screen("lighting", uniforms, f"LAMPS {len(light['lamp_colours'])}", *["METER"] * self._is_meter)
        self._context.depth_func = "<="
        if not self._is_meter:
            fill_screen("sky", uniforms)
        self._context.depth_func = "<"
        finish_drawing()
        if self._samples > 1:
            self._resolved.use()
            self._context.enable_only(moderngl.NOTHING)
            fill_screen("resolve", self._fine, f"SAMPLES {self._samples}")

    def view(self) -> View:
        rgba = self._read(self._colour, np.uint8)
        rgb = smooth_edges(rgba) if self._samples == 1 else np.ascontiguousarray(rgba[..., :3])
        return View(rgb, self._read(self._depth, np.float32)[..., 0])

    def readings(self) -> Floats:
        """(N, 4): what a meter's canvas holds, for the pixels that show a surface."""
        readings: Floats = self._read(self._colour, np.float32)[self._read(self._depth, np.float32)[..., 0] > 0]
        return readings

    def _read(self, texture: moderngl.Texture, dtype: type) -> Any:
        pixels: Any = np.empty((texture.height, texture.width, texture.components), dtype)
        texture.read_into(pixels)
        return pixels


def _projection(intrinsics: Floats, width: int, height: int) -> Floats:
    """OpenCV's y is left pointing down, so that GL's first row is the top one. There is no far plane."""
    projection = np.zeros((4, 4))
    projection[:2, :3] = intrinsics[:2] * [[2 / width], [2 / height]] - [0, 0, 1]
    projection[2], projection[3] = (0, 0, 1, -2 * NEAR_M), (0, 0, 1, 0)
    return projection
