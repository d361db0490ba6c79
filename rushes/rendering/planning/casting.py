"""Who is in a scene, what they do, and where they stand relative to the subject."""

from dataclasses import dataclass

import numpy as np

from rushes.geometry.rotations import transform_points
from rushes.geometry.trajectories import Start
from rushes.rendering.planning.poses import actor_to_subject
from rushes.schemas.arrays import Floats
from rushes.schemas.scene_plan import Actor, Catalogue

MAX_TRAVEL_M = 4.5
"""A subject that goes farther can only be kept in view from so far off that it is small."""
PERSONAL_SPACE_M = 1.2
BYSTANDER_RANGE_M = (1.6, 4.5)
BYSTANDER_SPREAD_DEG = 75
BYSTANDER_TRIES = 20


@dataclass(frozen=True)
class Role:
    actor: Actor
    travel_m: float

    def way_m(self) -> Floats:
        """Points on the floor along its travel, in subject axes."""
        along = np.linspace(-0.5, 0.5, 25)[:, None] * [0, 0, self.travel_m]
        return transform_points(actor_to_subject(self.actor), along)


def draw_role(catalogue: Catalogue, duration_s: float, max_travel_m: float, random: np.random.Generator) -> Role:
    character = catalogue.characters[random.integers(len(catalogue.characters))]
    height_m = round(random.uniform(*character.height_range_m), 3)
    travels_m = np.array([entry.speed_heights_per_s for entry in character.animations]) * height_m * duration_s
    chosen = random.choice(np.flatnonzero(np.abs(travels_m) <= max(max_travel_m, np.abs(travels_m).min())))
    animation, seed = character.animations[chosen].name, int(random.integers(2**31))
    actor = Actor(character=character.name, height_m=height_m, animation=animation, seed=seed)
    return Role(actor, float(travels_m[chosen]))


def draw_bystanders(
    catalogue: Catalogue, duration_s: float, subject: Role, start: Start, random: np.random.Generator
) -> list[Actor]:
    """One or two, beyond the subject as the source sees it, whose ways cross nobody's."""
    taken_m = np.concatenate([subject.way_m(), np.linspace(start.pose[:3, 3] * [1, 0, 1], 0, 25)])
    bystanders = []
    for _ in range(random.integers(1, 3)):
        role = draw_role(catalogue, duration_s, MAX_TRAVEL_M, random)
        for _ in range(BYSTANDER_TRIES):
            bearing = np.radians(start.azimuth_deg + 180 + random.uniform(-1, 1) * BYSTANDER_SPREAD_DEG)
            offset_m = random.uniform(*BYSTANDER_RANGE_M) * np.array([np.sin(bearing), 0, np.cos(bearing)])
            place = {"offset_m": tuple(offset_m.round(3).tolist()), "heading_deg": round(random.uniform(0, 360), 1)}
            actor = role.actor.model_copy(update=place)
            way_m = Role(actor, role.travel_m).way_m()
            if np.linalg.norm(way_m[:, None] - taken_m, axis=2).min() >= PERSONAL_SPACE_M:
                bystanders.append(actor)
                taken_m = np.concatenate([taken_m, way_m])
                break
    return bystanders
