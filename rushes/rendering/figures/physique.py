"""One adult's body shape."""

from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from rushes.geometry.rotations import rotation_matrices
from rushes.rendering.figures.body_model import BodyModel
from rushes.rendering.figures.skeleton import HEIGHT_M, INDEX, SIDES, skinning_matrices
from rushes.rendering.figures.surfaces import Surface, new_surface
from rushes.schemas.arrays import Floats, Ints

ANCESTRIES = ("african", "asian", "caucasian")
SEXES = ("female", "male")
AGES = {"young": 25, "old": 90}
"""In years, as MakeHuman defines its targets."""
LEVELS = ("min", "average", "max")
SOLE_M = 0.018
SKIN_DEPTH_M = 0.009
"""How far inside the suit a point is sure to be under the skin."""


@dataclass(frozen=True)
class Traits:
    is_female: bool
    age_years: float
    ancestry: tuple[float, ...]
    muscle: float
    """From -1 to 1."""
    weight: float


@dataclass(frozen=True, eq=False)
class Physique:
    """A body with its feet under its hips, raised by the thickness of a sole."""

    model: BodyModel
    traits: Traits
    vertices: Floats

    def joint(self, name: str) -> Floats:
        return np.asarray(self.vertices[self.model.joint_vertices[INDEX[name]]].mean(axis=0))

    @property
    def joints_m(self) -> Floats:
        return np.asarray(self.vertices[self.model.joint_vertices].mean(axis=1))

    def surface(self, triangles: Ints, colours: Floats | float = 1.0) -> Surface:
        whole = new_surface(self.vertices, triangles, self.model.weights, colours)
        anchors = whole.positions - SKIN_DEPTH_M * whole.normals
        return replace(whole, reference=self.model.vertices, anchors=anchors).with_triangles(triangles)


def draw_traits(random: np.random.Generator) -> Traits:
    return Traits(
        is_female=bool(random.random() < 0.5),
        age_years=random.triangular(28, 38, 76),
        ancestry=tuple(random.dirichlet([0.3, 0.3, 0.35])),
        muscle=random.triangular(-0.7, -0.1, 0.6),
        weight=random.triangular(-0.8, 0, 1),
    )


def draw_physique(model: BodyModel, random: np.random.Generator) -> Physique:
    traits = draw_traits(random)
    sex = SEXES[not traits.is_female]
    oldness = (traits.age_years - AGES["young"]) / (AGES["old"] - AGES["young"])
    amounts = {"smile": random.uniform(0.1, 0.65), "brows": random.uniform(0, 0.4)}
    for age, age_share in zip(AGES, (1 - oldness, oldness), strict=True):
        for ancestry, part in zip(ANCESTRIES, traits.ancestry, strict=True):
            amounts[f"{ancestry}-{sex}-{age}"] = age_share * part
        for (muscle, first), (weight, second) in product(_levels(traits.muscle), _levels(traits.weight)):
            amounts[f"universal-{sex}-{age}-{muscle}muscle-{weight}weight"] = age_share * first * second
    names = model.target_names.tolist()
    amounts |= {name: random.triangular(-0.65, 0, 0.65) for name in names if name.startswith("feature")}
    vertices = model.vertices.copy()
    for name, amount in amounts.items():
        vertices += amount * model.targets[names.index(name)].astype(np.float32)

    vertices = _feet_under_hips(Physique(model, traits, vertices))
    vertices[:, 1] -= vertices[model.suit_triangles, 1].min()
    vertices *= (HEIGHT_M - SOLE_M) / vertices[model.skin_triangles, 1].max()
    vertices += [0, SOLE_M, -Physique(model, traits, vertices).joint("pelvis")[2]]
    return Physique(model, traits, vertices)


def _levels(amount: float) -> list[tuple[str, float]]:
    return [("average", 1 - abs(amount)), ("max" if amount > 0 else "min", abs(amount))]


def _feet_under_hips(body: Physique) -> Floats:
    leg = body.joint("foot_l") - body.joint("thigh_l")
    splay = np.arctan2(leg[0] - 0.015, -leg[1])
    turns: dict[str, Floats] = {"pelvis": np.eye(3)[None]}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        turns[f"thigh_{side}"] = rotation_matrices(np.array([[0, 0, -sign * splay]]))
        turns[f"foot_{side}"] = turns["pelvis"]
    skinning = skinning_matrices(body.joints_m, turns, body.joint("pelvis")[None])[0]
    weights = body.model.weights.copy()
    for index in INDEX.values():  # Markers must go with their joints, whatever MakeHuman binds them to.
        weights[body.model.joint_vertices[index]] = np.eye(len(INDEX))[index]
    blended = (weights @ skinning[:, :3].reshape(-1, 12)).reshape(-1, 3, 4)
    return np.asarray(np.einsum("vij,vj->vi", blended[:, :, :3], body.vertices) + blended[:, :, 3])
