"""Places the user's own objects. Kits come at any scale, so a word in the name settles an object's size if it can."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from rushes.geometry.rotations import rotation_matrices
from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.layout.footprints import footprint, overlaps
from rushes.rendering.environments.layout.stage import Stage, Standing
from rushes.rendering.meshes import Material, Mesh, Prop
from rushes.schemas.arrays import Floats

MOST_PROPS = 18
MOST_BUILDINGS = 3
MOST_TRIANGLES = 20_000
MOST_MATERIALS = 32
LARGE_M = 3.2
"""A prop longer than this stays outdoors."""


BUILDING_M = 7
"""A prop longer than this stands well back, and off roads and paths."""


class Kind(NamedTuple):
    words: str
    longest_side_m: float
    is_for_indoors: bool
    is_for_outdoors: bool


KINDS = (
    Kind("road street floor ground terrain wall rug carpet picture pictureframe painting", 0, False, False),
    Kind("building tower watertower church castle inn", 12, False, True),
    Kind("house barn cabin hut", 8, False, True),
    Kind("tree palm pine", 6.5, False, True),
    Kind("car taxi van truck boat gazebo streetlight trafficlight", 4.4, False, True),
    Kind("cart stall stand marketstand well fence dumpster", 2.7, False, True),
    Kind("rock stone bush shrub", 1.3, False, True),
    Kind("grass flower hydrant firehydrant", 0.7, False, True),
    Kind("bed couch sofa wardrobe bookcase", 2.1, True, False),
    Kind("table desk cabinet shelf lamp", 1.6, True, False),
    Kind("chair armchair stool", 1, True, False),
    Kind("bench statue", 1.7, True, True),
    Kind("barrel crate box plant cactus", 0.85, True, True),
)


def place_props(stage: Stage, props: Sequence[Prop]) -> list[Mesh]:
    """Stands a random choice of them around the clearings, in place of any built-in object of like size."""
    suited = [(prop, size_m) for prop in props if (size_m := _size_m(prop, is_indoor=stage.room_m is not None))]
    if not suited:
        return []
    meshes: list[Mesh] = []
    order, buildings = stage.look.rng.permutation(len(suited)), 0
    for index in np.resize(order, min(MOST_PROPS // (2 if stage.room_m else 1), 3 * len(suited))):
        prop, size_m = suited[index]
        buildings += size_m > BUILDING_M
        if size_m > BUILDING_M and buildings > MOST_BUILDINGS:
            continue
        together = meshes + prop.meshes
        materials: set[Material] = {mesh.material for mesh in together}
        if sum(len(mesh.triangles) for mesh in together) <= MOST_TRIANGLES and len(materials) <= MOST_MATERIALS:
            meshes += _place(stage, prop, size_m * stage.look.between(0.95, 1.05))
    return meshes


def _bounds(prop: Prop) -> Floats:
    positions = np.concatenate([mesh.positions for mesh in prop.meshes])
    return np.array([positions.min(0), positions.max(0)], float)


def _size_m(prop: Prop, *, is_indoor: bool) -> float:
    """What its longest side should be; 0 for a prop that does not belong here."""
    if not any(len(mesh.triangles) for mesh in prop.meshes):
        return 0
    longest = float(np.ptp(_bounds(prop), axis=0).max())
    if not 0 < longest < np.inf:
        return 0
    # The file name's last known word decides: a "wall_lamp" is no wall.
    for word in reversed(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", prop.name.rpartition("/")[2])):
        for kind in KINDS:
            if word.lower() in kind.words.split():
                return kind.longest_side_m * (kind.is_for_indoors if is_indoor else kind.is_for_outdoors)
    if 0.4 <= longest <= 25:
        return longest * (longest <= LARGE_M or not is_indoor)
    return 1.2


def _place(stage: Stage, prop: Prop, size_m: float) -> list[Mesh]:
    scale = size_m / np.ptp(_bounds(prop), axis=0).max()
    bounds = _bounds(prop) * scale
    reach_m = float(np.ptp(bounds[:, ::2], axis=0).max())
    for attempt in range(60):
        near_m = 2.4 + (1.2 * size_m if size_m > BUILDING_M else reach_m / 2)
        x, z = stage.anywhere(near_m, near_m + (1 + attempt / 20) * max(size_m, 1))
        heading_deg = 90 * round(np.degrees(np.arctan2(-x, -z)) / 90)
        base = footprint(bounds[:, ::2], x, z, heading_deg)
        met = np.flatnonzero(overlaps(base, stage.footprints)).tolist()
        # Free floor is tried first; only then is anything put out of the way.
        is_blocked = (met and attempt < 15) or any(stage.standing[index].is_fixed for index in met)
        displaced_m2 = 4 * np.prod(stage.footprints[met, 2:4], axis=1).sum()
        if is_blocked or displaced_m2 > 3 * reach_m**2 or overlaps(base, stage.clearings).any():
            continue
        floor_m = _floor_m(stage, x, z, reach_m, is_building=size_m > BUILDING_M)
        if floor_m is None:
            continue
        stage.remove(met)
        stage.stand(Standing(Model(), base, is_fixed=True))
        turn = rotation_matrices(np.array([0, np.radians(heading_deg), 0])).T
        offset = (x, floor_m - bounds[0, 1], z)
        return [
            replace(
                mesh,
                positions=np.asarray(mesh.positions * scale @ turn + offset, np.float32),
                normals=np.asarray(mesh.normals @ turn, np.float32),
            )
            for mesh in prop.meshes
        ]
    return []


def _floor_m(stage: Stage, x: float, z: float, reach_m: float, *, is_building: bool) -> float | None:
    """The height at which a prop of that reach stands there, if the ground suits it."""
    corners = np.array([x, z]) + reach_m / 2 * np.array([(0, 0), (-1, -1), (-1, 1), (1, -1), (1, 1)])
    heights_m, zones = stage.ground.heights_m(*corners.T), stage.ground.zone_indices(*corners.T)
    is_unfit = (
        np.ptp(heights_m) > (0.05 * reach_m if stage.ground.relief else 0)
        or any(stage.ground.zones[zone].paint.surface is s.WATER for zone in zones)
        or (is_building and zones.any())
        or (stage.room_m is not None and (abs(corners[0]) > stage.room_m).any())
    )
    return None if is_unfit else float(heights_m.min())
