"""Draws one scene: surfaces into a buffer, then light once for each pixel."""

from collections.abc import Sequence
from typing import Any, Self

import moderngl
import numpy as np

from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.lighting import light_uniforms, strongest_lamps
from rushes.rendering.gl.resources import Resources, fill_screen
from rushes.rendering.gl.shadows import Shadows
from rushes.rendering.gl.skinning import posed_vertices
from rushes.rendering.gl.sky import computed_sky, photographed_sky
from rushes.rendering.meshes import Body, Environment
from rushes.rendering.renderer import View
from rushes.schemas.arrays import Floats
from rushes.schemas.scene_plan import Light

NEAR_M = 0.05


class Painter:
    def __init__(
        self,
        environment: Environment,
        light: Light,
        width: int,
        height: int,
        actors: Sequence[tuple[Body, Floats]] = (),
        focus_m: Floats | Sequence[float] = (0, 1, 0),
        hdri: Floats | None = None,
        seed: int = 0,
    ) -> None:
        self._resources = resources = Resources()
        self._size = size = (width, height)
        self._actors = actors
        focus = np.asarray(focus_m, float)
        meshes = [part.mesh for body, _ in actors for part in body.parts]
        self._scenery = Batch(resources, environment.meshes, focus, 1, False) if environment.meshes else None
        self._cast = Batch(resources, meshes, focus, 1, True) if meshes else None
        sky = computed_sky(light, seed) if hdri is None else photographed_sky(light, hdri)
        self._shadows = Shadows(resources, self._scenery, sky.toward_sun, focus, 1)
        lamps = strongest_lamps(environment, focus)
        self._lamps = f"LAMPS {len(lamps)}"
        albedo, normals, self._depth, self._picture = (
            resources.texture(size, c, t) for c, t in [(4, "f1"), (4, "f1"), (1, "f4"), (4, "f1")]
        )
        depth = resources.depth_buffer(size)
        self._surfaces = resources.framebuffer(albedo, normals, self._depth, depth=depth)
        self._lit = resources.framebuffer(self._picture, depth=depth)
        self._lit.depth_mask = False
        self._light: dict[str, Any] = light_uniforms(environment, sky, lamps, focus)
        self._light |= {"albedos": albedo, "normals": normals, "depths": self._depth}
        self._light["exposure"] = 2.0 if environment.is_indoor else 1.2
        panorama = resources.texture(sky.panorama.shape[1::-1], 3, "f4", sky.panorama, smooth=True)
        panorama.repeat_x = True
        self._sky = {"panorama": panorama, "turn": sky.turn_rad, "exposure": self._light["exposure"]}
        self.pose(0)

    def pose(self, frame: int) -> None:
        if self._cast:
            posed = [posed_vertices(p, to @ body.skinning[frame]) for body, to in self._actors for p in body.parts]
            self._cast.move(np.concatenate(posed))
            self._shadows.follow(self._cast)

    def draw(self, intrinsics: Floats, camera_to_world: Floats) -> View:
        width, height = self._size
        context = self._resources.context
        projection = np.zeros((4, 4))
        projection[:2, :3] = intrinsics[:2] * [[2 / width], [2 / height]] - [0, 0, 1]
        projection[2:] = [[0, 0, 1, -2 * NEAR_M], [0, 0, 1, 0]]
        self._surfaces.use()
        self._surfaces.clear()
        for batch in filter(None, (self._cast, self._scenery)):
            batch.draw("surface", projection @ np.linalg.inv(camera_to_world), {})
        view = {"pixel_to_ray": camera_to_world[:3, :3] @ np.linalg.inv(intrinsics), "eye": camera_to_world[:3, 3]}
        self._lit.use()
        context.enable_only(moderngl.DEPTH_TEST)
        context.depth_func = ">"
        fill_screen("lighting", self._light | self._shadows.uniforms | view, self._lamps)
        context.depth_func = "<="
        fill_screen("sky", self._sky | view)
        context.depth_func = "<"
        rgba, depth = np.empty((height, width, 4), np.uint8), np.empty((height, width), np.float32)
        self._picture.read_into(rgba)
        self._depth.read_into(depth)
        return View(np.ascontiguousarray(rgba[..., :3]), depth)

    def close(self) -> None:
        self._resources.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
