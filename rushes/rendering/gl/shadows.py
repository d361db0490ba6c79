"""The sun's shadows, as blurred exponential variance maps: one filtered read gives a soft edge.

The maps are fixed in the world, so that shadows neither crawl nor differ between cameras.
"""

import math
from typing import Any

import moderngl
import numpy as np

from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.resources import Resources, fill_screen
from rushes.schemas.arrays import Floats

CASCADE_REACH_M = (5.0, 22.0, 110.0)
"""From the focus to the edge of each of the environment's maps."""
CASCADE_PX = 1024
ACTOR_MAP_PX = 512
LEAST_ACTOR_REACH_M = 1.5
DEPTH_REACH = 3
"""A map tells depths apart this many times as far as it reaches sideways."""
FARTHEST_CASTER_M = 2000


class Shadows:
    def __init__(
        self, resources: Resources, scenery: Batch | None, toward_sun: Floats, focus_m: Floats, detail: int
    ) -> None:
        self._resources, self._focus_m = resources, focus_m
        across = np.cross([0.0, 1.0, 0.0] if abs(toward_sun[1]) < 0.999 else [1.0, 0.0, 0.0], toward_sun)
        across /= np.linalg.norm(across)
        self._axes = np.stack([across, np.cross(toward_sun, across), -toward_sun])

        side = CASCADE_PX * detail
        cascades = resources.texture((side * len(CASCADE_REACH_M), side), 4, "f4", smooth=True)
        scratch = Resources()
        try:
            canvas = _Canvas(scratch, cascades, detail)
            for index, reach_m in enumerate(CASCADE_REACH_M):
                canvas.draw(scenery, self._to_map(np.zeros(3), reach_m), reach_m, index)
        finally:
            scratch.release()
        actor_map = resources.texture((ACTOR_MAP_PX * detail,) * 2, 4, "f4", smooth=True)
        self._actor_canvas = _Canvas(resources, actor_map, detail)
        self._actor_canvas.draw(None, np.eye(4), LEAST_ACTOR_REACH_M, 0)
        self.uniforms: dict[str, Any] = {
            "cascades": cascades,
            "actor_map": actor_map,
            "sun_axes": self._axes,
            "focus": focus_m,
            "cascade_reach": CASCADE_REACH_M,
            "cascade_texel": 2 / CASCADE_PX,
            "depth_reach": float(DEPTH_REACH),
            "actor_centre": np.zeros(3),
            "actor_reach": LEAST_ACTOR_REACH_M,
        }

    def follow(self, actors: Batch) -> None:
        """Draw the actors' map for their present pose."""
        points = (actors.vertices[:, :3] - self._focus_m) @ self._axes.T
        low, high = points.min(axis=0), points.max(axis=0)
        # The size seldom changes, and the map moves by whole texels: the shadow of a still limb stays still.
        needed_m = float((high - low)[:2].max()) / 2 * 1.05
        reach_m = LEAST_ACTOR_REACH_M * 1.25 ** max(math.ceil(math.log(needed_m / LEAST_ACTOR_REACH_M + 1e-9, 1.25)), 0)
        texel_m = 2 * reach_m / ACTOR_MAP_PX
        centre = np.round((low + high) / 2 / texel_m) * texel_m
        self._actor_canvas.draw(actors, self._to_map(centre, reach_m), reach_m, 0)
        self.uniforms |= {"actor_centre": centre, "actor_reach": reach_m}

    def _to_map(self, centre: Floats, reach_m: float) -> Floats:
        to_map = np.eye(4)
        to_map[:3, :3], to_map[:3, 3] = self._axes, -self._axes @ self._focus_m - centre
        to_map /= np.array([[reach_m], [reach_m], [FARTHEST_CASTER_M], [1]])
        return to_map


class _Canvas:
    """Draws casters, and blurs them into one square of a map."""

    def __init__(self, resources: Resources, target: moderngl.Texture, detail: int) -> None:
        self._context, self._side, self._detail = resources.context, target.height, detail
        size = (self._side, self._side)
        self._sharp, self._half = resources.texture(size, 1, "f4"), resources.texture(size, 4, "f4")
        self._sharp_buffer = resources.framebuffer(self._sharp, depth=resources.depth_buffer(size))
        self._half_buffer, self._target_buffer = resources.framebuffer(self._half), resources.framebuffer(target)

    def draw(self, casters: Batch | None, to_map: Floats, reach_m: float, square: int) -> None:
        self._sharp_buffer.use()
        self._sharp_buffer.clear(1.0)
        if casters:
            casters.draw("caster", to_map, {"depth_scale": FARTHEST_CASTER_M / (reach_m * DEPTH_REACH)})
        self._context.enable_only(moderngl.NOTHING)
        radius = f"RADIUS {2 * self._detail}"
        self._half_buffer.use()
        fill_screen("shadow_blur", {"source": self._sharp, "corner": (0, 0)}, radius, "FIRST_PASS")
        self._target_buffer.viewport = (square * self._side, 0, self._side, self._side)
        self._target_buffer.use()
        fill_screen("shadow_blur", {"source": self._half, "corner": (square * self._side, 0)}, radius)
