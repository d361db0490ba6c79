"""Trousers, shorts and skirts."""

from dataclasses import replace

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.figures.fabrics import PLAIN, TILE_M, draw_colour, linear
from rushes.rendering.figures.outfit import HIP_Y, SKIRT_WAIST_Y, WAIST_Y, Outfit
from rushes.rendering.figures.skeleton import ARM, bound_to, share
from rushes.rendering.figures.surfaces import Piece, join, loft, ramp
from rushes.rendering.figures.tailoring import AROUND, LEVELS_M, Dummy, creased, patch, within
from rushes.schemas.arrays import Floats

TROUSER_LEG = ("thigh", "calf", "foot")
LEATHER = "1f1c1b 4a2e1c 6e4526"
SKIRT_ROWS = 16


def trousers(dummy: Dummy, outfit: Outfit, random: np.random.Generator) -> list[Piece]:
    cloth = dummy.draped(dummy.radii)
    x, y, z = cloth.reference.T
    # The cloth spans the fork and the kneecaps, and shows the shape of neither.
    on_fork = ramp(abs(x), 0.12, 0.05) * ramp(y, 0.92, 0.86) * ramp(y, 0.68, 0.76)
    positions = cloth.positions + ramp(y, 0.86, 0.8)[:, None] * (cloth.smoothed(cloth.positions, 2) - cloth.positions)
    for _ in range(12):
        positions[:, 2] += on_fork * ramp(z, -0.02, 0.04) * (cloth.smoothed(positions, 2) - positions)[:, 2]
    cloth = cloth.moved_to(positions)
    cloth = cloth.raised(0.006 + ramp(y, 0.82, 0.65) * 0.006 * outfit.looseness)
    hem_m, knee_m = 0.048 + 0.018 * outfit.looseness, 0.056 + 0.018 * outfit.looseness
    radii = np.interp(y, [0.1, 0.45, 0.75], [hem_m, knee_m, knee_m + 0.014])
    cloth = dummy.widened(cloth, radii, ramp(y, 0.76, 0.62), *TROUSER_LEG)
    cloth = creased(cloth, 0.005 * ramp(y, 0.8, 0.62), random)
    cloth = replace(cloth, normals=unit(cloth.normals + 4 * on_fork[:, None] * cloth.smoothed(cloth.normals, 10)))
    top_y = WAIST_Y if outfit.is_tucked else HIP_Y + 0.07
    cloth = cloth.where(share(cloth.weights, *ARM) < 0.3).cut(within(1, 0, top_y)[1], outfit.above_leg_hem)

    parts = [cloth, cloth.hem(), patch(cloth, random.choice([0.8, 1.3]), lambda c: 0.025 - outfit.above_leg_hem(c))]
    pieces = []
    if outfit.is_tucked and not outfit.jacket_fabric:
        parts.append(patch(cloth, 0.85, *within(2, -1, -0.02), *within(0, 0.04, 0.125), *within(1, 0.81, 0.9)))
    if outfit.is_tucked:
        belt = patch(cloth, 1, *within(1, WAIST_Y - 0.034, WAIST_Y - 0.004), height_m=0.004)
        sides = (lambda c: 0.02 - c.reference[:, 0], lambda c: 0.02 + c.reference[:, 0])
        buckle = patch(
            cloth, 1, *within(2, 0.04, 1), *sides, *within(1, WAIST_Y - 0.036, WAIST_Y - 0.002), height_m=0.007
        )
        pieces = [(belt.tinted(draw_colour(random, LEATHER)), PLAIN), (buckle.tinted(linear("b0aa98")), PLAIN)]
    return [(dummy.wound_on_limbs(join(parts), 2, *TROUSER_LEG), outfit.leg_fabric), *pieces]


def skirt(dummy: Dummy, outfit: Outfit, random: np.random.Generator) -> list[Piece]:
    """It is closed underneath by a lining, which the legs pass through."""
    waist_y, hip_y, hem_y = (dummy.level(y) for y in (SKIRT_WAIST_Y, HIP_Y, outfit.leg_hem_y))
    heights = np.linspace(waist_y, hem_y, SKIRT_ROWS)
    radii = np.array([np.interp(-heights, -LEVELS_M, column) for column in dummy.hanging_radii(waist_y, 0.02).T]).T
    fall = (hip_y - heights).clip(0)[:, None]
    pleats = np.sin(np.arange(len(AROUND)) * np.pi / 2 + random.uniform(-0.7, 0.7, len(AROUND)))
    swell = fall * random.uniform(0.015, 0.04) * pleats
    radii += 0.007 + 0.006 * ramp(heights, waist_y, hip_y)[:, None] + fall * random.uniform(0.07, 0.17) + swell
    rings = dummy.axis + radii[..., None] * AROUND + np.outer(heights, [0, 1, 0])[:, None]
    weights = _skirt_weights(dummy, rings)
    cloth = loft(rings, weights, (0.92 + 9 * swell)[..., None])
    cloth = cloth.wrapped(cloth.uvs[:, 0], 5, -cloth.positions[:, 1] / TILE_M)

    inward = (dummy.axis - rings[-1]) * [1, 0, 1]
    lining = rings[-1] + np.array(
        [0 * inward, *(part * inward + [0, 0.02 + 0.04 * part, 0] for part in (0.06, 0.35, 0.7, 1))]
    )
    band = rings[0] + np.array([-0.04 * AROUND, 0.003 * AROUND, 0.003 * AROUND, -0.01 * AROUND])
    band[2:] += (rings[1] - rings[0]) * 0.7
    has_belt = outfit.kind == "dress"
    return [
        (join([cloth, loft(lining, _skirt_weights(dummy, lining), 0.25)]), outfit.leg_fabric),
        (
            loft(band, _skirt_weights(dummy, band), draw_colour(random, LEATHER) if has_belt else 0.75),
            PLAIN if has_belt else outfit.leg_fabric,
        ),
    ]


def _skirt_weights(dummy: Dummy, rings: Floats) -> Floats:
    """The suit's at the waist; lower down each side goes with its leg, and the middle with both."""
    x, y = rings[..., 0], rings[..., 1]
    trunk = dummy.suit.where(abs(dummy.suit.reference[:, 1] - 0.93) < 0.16)
    trunk = trunk.where(share(trunk.weights, *ARM) < 0.1)
    nearness = (((rings[..., None, :] - trunk.positions) ** 2).sum(axis=-1) + 1e-5) ** -3
    fitted = nearness @ trunk.weights / nearness.sum(axis=-1, keepdims=True)
    hip_y, knee_y = dummy.body.joint("thigh_l")[1], dummy.body.joint("calf_l")[1]
    left, calf = ramp(x, -0.15, 0.15), 0.7 * ramp(y, knee_y + 0.14, knee_y - 0.16)
    hanging = bound_to(
        thigh_l=left * (1 - calf), thigh_r=(1 - left) * (1 - calf), calf_l=left * calf, calf_r=(1 - left) * calf
    )
    return np.asarray(fitted + ramp(y, hip_y + 0.03, hip_y - 0.16)[..., None] * (hanging - fitted))
