"""Draws one scene, from any camera and at any frame."""

from collections.abc import Sequence
from typing import Self

import moderngl
import numpy as np

from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.canvas import Canvas
from rushes.rendering.gl.cast import Cast
from rushes.rendering.gl.contact import ContactShade
from rushes.rendering.gl.context import current_context, is_software
from rushes.rendering.gl.exposure import exposure_uniforms
from rushes.rendering.gl.lighting import light_uniforms
from rushes.rendering.gl.occlusion import occlusion_uniforms
from rushes.rendering.gl.resources import Resources
from rushes.rendering.gl.shadows import Shadows
from rushes.rendering.gl.sky import Sky, computed_sky, photographed_sky
from rushes.rendering.meshes import Body, Environment
from rushes.rendering.renderer import View
from rushes.schemas.arrays import Floats
from rushes.schemas.errors import SetupError
from rushes.schemas.scene_plan import Light

FINE_SAMPLES = 3
MOST_SAMPLES_PER_PICTURE = 40_000_000
OCCLUSION_REACH_INDOORS_M = 1.3
OCCLUSION_REACH_OUTDOORS_M = 3.5


class Painter:
    """Holds GL objects until it is closed.

    `actors` pairs each body with its (4, 4) transform to the world. Shadows are sharpest at `focus_m`, and exposure is
    metered there. `seed` shapes the clouds. `is_fine` asks for supersampling, anisotropic filtering and larger shadow
    maps, which by default only a GPU gets.
    """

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
        is_fine: bool | None = None,
    ) -> None:
        self._actors = actors
        sky = computed_sky(light, seed) if hdri is None else photographed_sky(light, hdri)
        with current_context() as context:
            self._resources = Resources()
            try:
                is_fine = not is_software(context.info["GL_RENDERER"]) if is_fine is None else is_fine
                self._canvas = Canvas(self._resources, (width, height), _samples(context, width, height, is_fine))
                self._prepare(environment, sky, np.asarray(focus_m, float), is_fine)
            except BaseException:
                self._resources.release()
                raise

    def pose(self, frame: int) -> None:
        """Move the actors and their shadows, once for all the cameras."""
        with current_context():
            self._pose(frame)

    def draw(self, intrinsics: Floats, camera_to_world: Floats) -> View:
        with current_context():
            self._canvas.paint(self._batches, self._light, intrinsics, camera_to_world)
            return self._canvas.view()

    def close(self) -> None:
        with current_context():
            self._resources.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _prepare(self, environment: Environment, sky: Sky, focus_m: Floats, is_fine: bool) -> None:
        resources = self._resources
        anisotropy = 8 if is_fine else 1
        has_triangles = any(len(mesh.triangles) for mesh in environment.meshes)
        scenery = Batch(resources, environment.meshes, focus_m, anisotropy, is_actor=False) if has_triangles else None
        self._cast = Cast(resources, self._actors, anisotropy) if self._actors else None
        self._batches = [batch for batch in (self._cast.batch if self._cast else None, scenery) if batch]

        floor_m = np.array([focus_m[0], self._floor_height_m(environment, focus_m), focus_m[2]])
        reach_m = OCCLUSION_REACH_INDOORS_M if environment.is_indoor else OCCLUSION_REACH_OUTDOORS_M
        self._shadows = Shadows(resources, scenery, sky.toward_sun, focus_m, detail=2 if is_fine else 1)
        self._contact = ContactShade(resources, floor_m)
        self._light = light_uniforms(resources, environment, sky, focus_m)
        self._light |= occlusion_uniforms(resources, scenery, floor_m, reach_m)
        self._pose(min((len(body.skinning) for body, _ in self._actors), default=0) // 2)
        self._light |= exposure_uniforms(resources, self._batches, self._light, focus_m)
        self._pose(0)

    def _floor_height_m(self, environment: Environment, focus_m: Floats) -> float:
        if self._actors:
            return float(self._actors[0][1][1, 3])
        spots_m = environment.spots_m
        return float(spots_m[np.linalg.norm(spots_m - focus_m, axis=1).argmin(), 1]) if len(spots_m) else 0.0

    def _pose(self, frame: int) -> None:
        if self._cast:
            self._cast.pose(frame)
            self._shadows.follow(self._cast.batch)
            self._contact.follow(self._cast.batch.vertices[:, :3])
        self._light |= self._shadows.uniforms | self._contact.uniforms


def _samples(context: moderngl.Context, width: int, height: int, is_fine: bool) -> int:
    longest_px = min(context.info["GL_MAX_TEXTURE_SIZE"], context.info["GL_MAX_RENDERBUFFER_SIZE"])
    if max(width, height) > longest_px:
        raise SetupError(f"{context.info['GL_RENDERER']} draws at most {longest_px} pixels a side: {width}x{height}")
    fits = max(width, height) * FINE_SAMPLES <= longest_px
    return FINE_SAMPLES if is_fine and fits and width * height * FINE_SAMPLES**2 <= MOST_SAMPLES_PER_PICTURE else 1
