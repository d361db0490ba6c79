"""Outdoor layouts: open country, streets and squares, and what closes their horizons."""

from collections.abc import Callable
from functools import partial

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look, Maker
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.kit.shapes import box, sheet
from rushes.rendering.environments.layout.ground import EDGE_M, waves
from rushes.rendering.environments.layout.stage import Stage
from rushes.rendering.environments.objects import buildings, plants
from rushes.schemas.arrays import Floats

KERB = s.CONCRETE(0xACAAA4)
ROAD_PAINT = s.PLAIN(0xD8D8D0)


def clearings(stage: Stage, reach_m: float = 6) -> None:
    """One at the origin and two beside it, so that the spots differ in what stands near them."""
    stage.keep_clear(width=5.2, depth=5.2)
    angle = stage.look.between(0, 2 * np.pi)
    for turn in (0, stage.look.between(2, 4.2)):
        stage.keep_clear(reach_m * np.sin(angle + turn), reach_m * np.cos(angle + turn), 4, 4)


def country(stage: Stage, paint: s.Paint, stain: int, hills_m: float = 6, level_within_m: float = 14) -> None:
    """Patchy ground that is level in the middle and rolls beyond."""
    rng = stage.look.rng
    near, far, patches = waves(rng, 45), waves(rng, 220), waves(rng, 8)

    def relief(x: Floats, z: Floats) -> Floats:
        beyond_m = np.maximum(np.hypot(x, z) - level_within_m, 0)
        rolling = 0.3 * np.tanh(beyond_m / 22) ** 2 * np.exp(-beyond_m / 120) * (near(x, z) + 0.7)
        heights_m: Floats = hills_m * (rolling + 1.5 * np.tanh(beyond_m / 170) ** 2 * (far(x, z) + 1))
        return heights_m

    stage.pave(paint)
    stage.ground.relief, stage.ground.cell_m = relief if hills_m else None, 0.7
    stage.ground.stains.append((paint.surface, s.linear(stain), lambda x, z: 0.3 + 0.7 * patches(x, z)))
    clearings(stage)


def trail(stage: Stage, colour: int) -> None:
    """A worn way that winds through the origin, along x."""
    sway_m, rate = stage.look.between(-3, 3), stage.look.between(0.12, 0.2)
    surface = stage.ground.zones[0].paint.surface
    stage.ground.stains.append((surface, s.linear(colour), lambda x, z: 2.2 - 1.4 * abs(z - sway_m * np.sin(rate * x))))
    for x in range(-24, 25, 2):
        stage.keep_clear(x, sway_m * np.sin(rate * x), 2, 1.6)


def mountains(
    stage: Stage, height_m: float, colour: int, snow_share: float = 0, arc_deg: tuple[float, float] = (0, 360)
) -> None:
    rng = stage.look.rng
    angles, radii = np.meshgrid(np.radians(np.linspace(*arc_deg, 110)), np.linspace(250, EDGE_M, 13))
    x, z = radii * np.sin(angles), -radii * np.cos(angles)
    ridges = 1.15 - 0.75 * abs(waves(rng, 420)(x, z)) - 0.22 * abs(waves(rng, 110)(x, z))
    shares = np.interp(radii, [250, 350, 530, 570, EDGE_M], [0, 0.2, 1, 0.85, 0]) * np.maximum(ridges, 0.1)
    if arc_deg != (0, 360):
        shares *= np.sqrt(abs(np.sin(np.linspace(0, np.pi, 110))))
    points = np.stack([x, height_m * shares - 3, z], -1)
    (part,) = sheet(s.SOIL(colour), points, np.stack([angles * 450, 1.4 * radii], -1) / 25).parts
    snow = np.clip((shares.reshape(-1, 1) - 1.1 + snow_share) * 6, 0, 1) * (snow_share > 0)
    # A sharp crest's mean normal can lean past one of its faces.
    normals = unit(np.add(part.normals, (0, 0.6, 0)))
    stage.add(Model((part._replace(normals=normals, colours=part.colours + (0.85 - part.colours) * snow),)))


def treeline(
    stage: Stage, make: Maker = plants.far_tree, count: int = 70, near_m: float = 30, far_m: float = 110
) -> None:
    stage.ring(make, count // 2, near_m, (2 * near_m + far_m) / 3)
    stage.scatter(make, count // 2, (2 * near_m + far_m) / 3, far_m)


def skyline(stage: Stage, near_m: float = 70, storeys: tuple[int, int] = (6, 22), glass_share: float = 0.35) -> None:
    make = partial(buildings.tower_block, storeys=storeys, glass_share=glass_share)
    stage.ring(make, 18, near_m, 1.6 * near_m)
    stage.ring(make, 34, 1.8 * near_m, 4 * near_m)


def view_from_room(stage: Stage, *, is_urban: bool = False) -> None:
    reach_m = float(np.hypot(*stage.room_m or (0, 0)))
    stage.ring(plants.far_tree, 8 if is_urban else 14, reach_m + 10, reach_m + 24)
    stage.ring(partial(plants.bush, size=2), 10, reach_m + 2.5, reach_m + 6)
    if is_urban:
        stage.ring(partial(buildings.tower_block, storeys=(3, 7), glass_share=0), 16, reach_m + 35, reach_m + 70)
    else:
        stage.ring(plants.far_tree, 26, reach_m + 30, reach_m + 60)


def frontage(
    stage: Stage, make: Callable[[Look, float], Model], reach_m: float, distance_m: float, heading_deg: float
) -> None:
    """Buildings shoulder to shoulder, that far from the origin and facing it."""
    widths = stage.look.rng.uniform(6, 10, max(round(reach_m / 4), 1))
    widths *= 2 * reach_m / widths.sum()
    for right, width in zip(np.cumsum(widths) - reach_m, widths, strict=True):
        model = make(stage.look, width + 0.02).moved(right - width / 2, 0, -distance_m - stage.look.between(0, 0.35))
        stage.fix(model, heading_deg=heading_deg)


def road(stage: Stage, middle_m: float, width_m: float) -> None:
    """Along x, a kerb's height below the ground."""
    stage.pave(s.ASPHALT(0x58585A), z_m=(middle_m - width_m / 2, middle_m + width_m / 2), level_m=-0.1)
    stage.add(box(KERB, (2 * EDGE_M, 0.2, 0.2), (0, -0.185, middle_m)).at(zs=[-width_m / 2, width_m / 2]))
    stage.add(box(ROAD_PAINT, (2, 0.012, 0.13), (0, -0.1, middle_m)).at(range(-60, 61, 5)))


def shore(stage: Stage, distance_m: float, water: int, drop_m: float, bank: s.Paint) -> None:
    """Water everywhere beyond that z."""
    stage.pave(s.WATER(water), z_m=(distance_m, EDGE_M), level_m=-drop_m)
    stage.add(box(bank, (2 * EDGE_M, drop_m + 0.22, 0.5), (0, -drop_m - 0.2, distance_m)))


def enclose(stage: Stage, make: Maker, half_width_m: float, half_depth_m: float, share: float = 1) -> None:
    """A rectangle of three-metre lengths; its sides are whole multiples of that."""
    for side in (-1, 1):
        stage.row(
            make,
            (1.5 - half_width_m, side * (half_depth_m + 0.4)),
            (half_width_m - 1.5, side * (half_depth_m + 0.4)),
            3,
            0,
            share,
        )
        stage.row(
            make,
            (side * (half_width_m + 0.4), 1.5 - half_depth_m),
            (side * (half_width_m + 0.4), half_depth_m - 1.5),
            3,
            90,
            share,
        )
