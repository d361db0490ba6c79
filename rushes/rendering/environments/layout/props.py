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
MOST_TRIANGLES = 25_000
MOST_MATERIALS = 32
LARGE_M = 3.2
"""A prop longer than this stays outdoors."""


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
    suited = [(prop, scale) for prop in props if (scale := _scale(prop, is_indoor=stage.room_m is not None))]
    if not suited:
        return []
    meshes: list[Mesh] = []
    order = stage.look.rng.permutation(len(suited))
    for index in np.resize(order, min(MOST_PROPS // (2 if stage.room_m else 1), 3 * len(suited))):
        prop, scale = suited[index]
        together = meshes + prop.meshes
        materials: set[Material] = {mesh.material for mesh in together}
        if sum(len(mesh.triangles) for mesh in together) <= MOST_TRIANGLES and len(materials) <= MOST_MATERIALS:
            meshes += _place(stage, prop, scale * stage.look.between(0.95, 1.05))
    return meshes


def _bounds(prop: Prop) -> Floats:
    positions = np.concatenate([mesh.positions for mesh in prop.meshes])
    return np.array([positions.min(0), positions.max(0)], float)


def _scale(prop: Prop, *, is_indoor: bool) -> float:
    """0 for a prop that does not belong here."""
    if not any(len(mesh.triangles) for mesh in prop.meshes):
        return 0
    longest = float(np.ptp(_bounds(prop), axis=0).max())
    if not 0 < longest < np.inf:
        return 0
    # The file name's last known word decides: a "wall_lamp" is no wall.
    for word in reversed(re.findall("[A-Z]?[a-z]+|[A-Z]+(?![a-z])", prop.name.rpartition("/")[2])):
        for kind in KINDS:
            if word.lower() in kind.words.split():
                return kind.longest_side_m / longest * (kind.is_for_indoors if is_indoor else kind.is_for_outdoors)
    if 0.4 <= longest <= 25:
        return float(longest <= LARGE_M or not is_indoor)
    return 1.2 / longest


def _place(stage: Stage, prop: Prop, scale: float) -> list[Mesh]:
    bounds = _bounds(prop) * scale
    reach_m = float(np.ptp(bounds[:, ::2], axis=0).max())
    for attempt in range(60):
        near_m = 2.6 + reach_m * (0.5 if reach_m < 5 else 1.4)
        x, z = stage.anywhere() if stage.room_m else stage.anywhere(near_m, near_m + 3 + attempt / 4)
        heading_deg = 90 * round(np.degrees(np.arctan2(-x, -z)) / 90)
        base = footprint(bounds[:, ::2], x, z, heading_deg)
        met = np.flatnonzero(overlaps(base, stage.footprints)).tolist()
        # Free floor is tried first; only then is anything put out of the way.
        is_blocked = (met and attempt < 15) or any(stage.standing[index].is_fixed for index in met)
        displaced_m2 = 4 * np.prod(stage.footprints[met, 2:4], axis=1).sum()
        if is_blocked or displaced_m2 > 3 * reach_m**2 or overlaps(base, stage.clearings).any():
            continue
        corners = np.array([x, z]) + reach_m / 2 * np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])
        heights_m = stage.ground.heights_m(*corners.T)
        if np.ptp(heights_m) > 0.05 * reach_m or stage.ground.zone_at(x, z).paint.surface is s.WATER:
            continue
        stage.remove(met)
        stage.stand(Standing(Model(), base, is_fixed=True))
        turn = rotation_matrices(np.array([0, np.radians(heading_deg), 0])).T
        offset = (x, heights_m.min() - bounds[0, 1], z)
        return [
            replace(
                mesh,
                positions=np.asarray(mesh.positions * scale @ turn + offset, np.float32),
                normals=np.asarray(mesh.normals @ turn, np.float32),
            )
            for mesh in prop.meshes
        ]
    return []
