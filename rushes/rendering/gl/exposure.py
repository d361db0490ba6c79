"""One exposure for a whole scene, metered from all round the subject."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from rushes.geometry.cameras import centred_intrinsics
from rushes.geometry.rotations import rigid_transforms, rotation_matrices
from rushes.rendering.gl.batches import Batch
from rushes.rendering.gl.canvas import Canvas
from rushes.rendering.gl.resources import Resources
from rushes.schemas.arrays import Floats

METER_PX = 64
METER_VIEWS = 6
METER_DISTANCE_M = 1.2
MIDDLE_GREY = 0.22
TYPICAL_LIGHT = 0.92
DAYLIGHT_EXPOSURE = 1.5
EXPOSURE_RANGE = (0.05, 12)


def exposure_uniforms(
    resources: Resources, batches: Sequence[Batch], light: Mapping[str, Any], focus: Floats
) -> dict[str, float]:
    exposure = _metered(resources, batches, light, focus)
    # As with a graduated filter, sky and haze keep their colour when the subject stands in deep shade.
    return {"exposure": exposure, "sky_exposure": min(exposure, (DAYLIGHT_EXPOSURE * exposure) ** 0.5)}


def _metered(resources: Resources, batches: Sequence[Batch], light: Mapping[str, Any], focus: Floats) -> float:
    canvas = Canvas(resources, (METER_PX, METER_PX), samples=1, is_meter=True)
    views = []
    for turn in np.arange(METER_VIEWS) * 2 * np.pi / METER_VIEWS:
        rotation = rotation_matrices(np.array([0, turn, 0])) * [-1, -1, 1]
        pose = rigid_transforms(rotation, focus - METER_DISTANCE_M * rotation[:, 2])
        canvas.paint(batches, light, centred_intrinsics(METER_PX, METER_PX, 70), pose)
        views.append(canvas.readings())
    reflected, incident, is_actor, _ = np.nan_to_num(np.concatenate(views)).T
    if not len(reflected):
        return 1.0
    on_actors = incident[is_actor > 0] if is_actor.any() else incident
    # Reflected light alone would turn snow and coal alike to grey; incident light alone ignores how the picture looks.
    wishes = [
        MIDDLE_GREY / _typical(reflected),
        TYPICAL_LIGHT / _typical(incident),
        TYPICAL_LIGHT / _typical(on_actors),
    ]
    return float(np.clip(np.prod(np.power(wishes, [0.4, 0.25, 0.35])), *EXPOSURE_RANGE))


def _typical(values: Floats) -> float:
    """A mean that a few lamps or glints do not sway."""
    return max(float(np.minimum(values, np.quantile(values, 0.95)).mean()), 1e-6)
