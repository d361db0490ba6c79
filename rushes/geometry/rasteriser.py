"""A z-buffer rasteriser: perspective-correct, watertight, clipped at the near plane, sampled at pixel centres."""

import numpy as np

from rushes.geometry import rasteriser_kernels as kernels
from rushes.geometry.rasteriser_kernels import NO_SURFACE, Projected
from rushes.schemas.arrays import Floats, Ints


class Rasteriser:
    """Finds the nearest front face at each pixel. Its buffers are overwritten by the next `draw`."""

    def __init__(self, width: int, height: int) -> None:
        self.triangle_ids = np.empty((height, width), np.int32)
        """`NO_SURFACE` (-1) or `BACK_FACE` (-2) where there is no front face."""
        self.inverse_depth = np.empty((height, width), np.float32)
        """1 / planar z; 0 where there is no surface."""
        self.projected = Projected(
            np.empty((0, 3), np.float32), np.eye(3), np.empty((0, 3)), np.empty((0, 3), np.int32)
        )

    def draw(
        self,
        camera_points: Floats,
        triangles: Ints,
        intrinsics: Floats,
        two_sided: int = 0,
        yields: Floats | None = None,
    ) -> None:
        """Front faces are counter-clockwise from outside. The first `two_sided` triangles occlude from behind too.

        `yields` (F - two_sided, 3) gives a value at each corner of the others. Where it is positive, a triangle hides
        nothing, and shows only in pixels that would otherwise be empty.
        """
        points, intrinsics = np.asarray(camera_points, np.float32), np.asarray(intrinsics, np.float64)
        scene = Projected(points, intrinsics, kernels.to_screen(points, intrinsics), np.asarray(triangles, np.int32))
        self.projected, buffers = scene, (self.triangle_ids, self.inverse_depth)
        self.triangle_ids.fill(NO_SURFACE)
        self.inverse_depth.fill(0)
        kernels.fill_triangles(scene, (0, two_sided), True, None, *buffers)
        kernels.fill_triangles(scene, (two_sided, len(triangles)), False, yields, *buffers)
        if yields is not None:
            kernels.restore_yielded(self.inverse_depth)

    def attribute_planes(self, corner_values: Floats) -> Floats:
        """(F, C, 3): value / z at pixel (row, column) is `a * column + b * row + c`. `corner_values` is (F, 3, C)."""
        return kernels.attribute_planes(self.projected, np.asarray(corner_values, np.float32))

    def interpolate(self, corner_values: Floats) -> Floats:
        """An image (H, W, C) of values given at each triangle's corners (F, 3, C); 0 where there is no surface."""
        return kernels.evaluate_planes(self.attribute_planes(corner_values), self.triangle_ids, self.inverse_depth)
