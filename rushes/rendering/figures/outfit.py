"""What a figure wears, and where on the neutral body each garment ends."""

from dataclasses import dataclass

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.figures.skeleton import ARM, share
from rushes.rendering.figures.surfaces import Surface, ramp
from rushes.rendering.meshes import Material
from rushes.schemas.arrays import Floats

NEUTRAL_ARM = np.array([[0.168, 1.341, 0.015], [0.313, 1.166, 0.013], [0.431, 1.062, 0.176]])
"""The left shoulder, elbow and wrist."""
WAIST_Y = 0.96
SKIRT_WAIST_Y = 1.02
HIP_Y = 0.87


@dataclass(frozen=True)
class Outfit:
    """Its methods are fields: roughly the distance into the cloth from one of its edges."""

    kind: str
    top_fabric: Material
    leg_fabric: Material
    jacket_fabric: Material | None
    sleeve: float
    """1 at the elbow, and 2 at the wrist."""
    neck_drop_m: float
    has_v_neck: bool
    is_tucked: bool
    has_skirt: bool
    leg_hem_y: float
    looseness: float
    """From 0 to 1."""

    def below_neckline(self, surface: Surface) -> Floats:
        x, _, z = surface.reference.T
        across = np.minimum(abs(x) / 0.06, 1) if self.has_v_neck else np.minimum(abs(x) / 0.085, 1) ** 2
        return np.asarray(below_collar(surface) - self.neck_drop_m * (1 - across) * ramp(z, 0, 0.06))

    def above_cuffs(self, surface: Surface) -> Floats:
        bone, fraction = divmod(self.sleeve, 1)
        start, end = NEUTRAL_ARM[int(bone) : int(bone) + 2]
        distance = (start + fraction * (end - start) - on_left(surface.reference)) @ unit(end - start)
        return np.asarray(np.where(share(surface.weights, *ARM) > 0.3, distance, np.maximum(distance, 0.1)))

    def above_leg_hem(self, surface: Surface) -> Floats:
        return surface.reference[:, 1] - self.leg_hem_y


def below_collar(surface: Surface) -> Floats:
    x, y, z = surface.reference.T
    return np.asarray(1.407 - 0.42 * np.minimum(z, 0.1) + 0.05 * ramp(abs(x), 0.05, 0.15) * (y < 1.44) - y)


def on_left(points: Floats) -> Floats:
    return np.asarray(np.c_[abs(points[:, 0]), points[:, 1:]])
