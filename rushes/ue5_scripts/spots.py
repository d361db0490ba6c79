"""Finding where a character can stand, by a seeded walk over the floor from the level's Player Starts.

Walking keeps the spots off roofs and out of walls, as a NavMesh would. Unlike one, it needs no baking and repeats.
"""

from __future__ import annotations

import math
import random
from collections.abc import Iterator
from itertools import cycle, islice

import unreal

from . import assets, traces
from .formats import Findings, OpenLevelJob, Point, Steps
from .levels import Levels, settle

DEFAULT_COUNT = 200
TRIES_PER_SPOT = 20
MOST_STARTS = 16
START_DROP_CM = 1000
STEP_RANGE_CM = (60, 400)
RECENT_STEPS = 4
"""Going on from one of these, rather than from the last, gets the walk out of a corner."""
KNEE_CM = 50
ROAMING_CM = 3000
LOADED_REACH_CM = 10000
BODY_RADIUS_CM = 35
HEADROOM_CM = 200
LEVEL_NORMAL_Z = math.cos(math.radians(5))
WALKABLE_NORMAL_Z = math.cos(math.radians(40))
CEILING_REACH_CM = 2000


def open_level(levels: Levels, job: OpenLevelJob) -> Steps[Findings]:
    yield from levels.open(job["level"])
    chance = random.Random(job.get("seed", 0))
    player_starts = _locations_of(unreal.PlayerStart)[:MOST_STARTS]
    if _load_partitions(player_starts or [(0, 0, 0)]):
        yield from settle()
    world = levels.world()
    floors = (_floor_under(world, start, START_DROP_CM) for start in player_starts)
    homes = [floor for floor in floors if floor] or list(islice(_floors_among_meshes(world, chance), MOST_STARTS))
    spots = _walk(world, homes, job.get("count", DEFAULT_COUNT), chance)
    roofed = [traces.first_hit(world, _above(spot, HEADROOM_CM), _above(spot, CEILING_REACH_CM)) for spot in spots]
    return {"spots_cm": spots, "is_indoor": 2 * sum(hit is not None for hit in roofed) > len(spots)}


def _locations_of(kind: type[unreal.Actor]) -> list[Point]:
    actors = assets.subsystem(unreal.EditorActorSubsystem).get_all_level_actors()
    locations = [actor.get_actor_location() for actor in actors if isinstance(actor, kind)]
    return sorted((location.x, location.y, location.z) for location in locations)


def _load_partitions(centres_cm: list[Point]) -> bool:
    """A World Partition level opens nearly empty. Load what is near, and say whether it is such a level."""
    if not hasattr(unreal, "WorldPartitionBlueprintLibrary"):
        return False
    library, guids = unreal.WorldPartitionBlueprintLibrary, []
    for centre in centres_cm:
        low, high = (unreal.Vector(*(value + side * LOADED_REACH_CM for value in centre)) for side in (-1, 1))
        guids += [actor.guid for actor in library.get_intersecting_actor_descs(unreal.Box(low, high)) or ()]
    if guids:
        library.load_actors(guids)
    return bool(guids)


def _floors_among_meshes(world: unreal.World, chance: random.Random) -> Iterator[Point]:
    """Where to begin in a level that has no Player Start over a floor."""
    locations = _locations_of(unreal.StaticMeshActor) or [(0, 0, 0)]
    for _ in range(TRIES_PER_SPOT * MOST_STARTS):
        floor = _floor_under(world, _above(_step_from(chance.choice(locations), chance), HEADROOM_CM), START_DROP_CM)
        if floor and _can_stand(world, floor):
            yield floor


def _walk(world: unreal.World, homes: list[Point], count: int, chance: random.Random) -> list[Point]:
    spots = []
    for trail in islice(cycle([[home] for home in homes]), TRIES_PER_SPOT * count):
        knee = _above(chance.choice(trail[-RECENT_STEPS:]), KNEE_CM)
        ahead = _step_from(knee, chance)
        if math.dist(ahead, trail[0]) > ROAMING_CM or traces.first_hit(world, knee, ahead):
            continue
        floor = _floor_under(world, ahead, 2 * KNEE_CM)
        if floor is None:
            continue
        trail.append(floor)
        if _can_stand(world, floor):
            spots.append(floor)
            if len(spots) == count:
                break
    return spots


def _floor_under(
    world: unreal.World, point: Point, reach_cm: float, least_normal_z: float = WALKABLE_NORMAL_Z
) -> Point | None:
    hit = traces.first_hit(world, point, _above(point, -reach_cm))
    return _above(point, -reach_cm * hit.share) if hit and hit.normal_z >= least_normal_z else None


def _can_stand(world: unreal.World, floor: Point) -> bool:
    is_level = _floor_under(world, _above(floor, KNEE_CM), 2 * KNEE_CM, LEVEL_NORMAL_Z) is not None
    rise_cm = HEADROOM_CM - BODY_RADIUS_CM - KNEE_CM
    return is_level and traces.is_clear(world, _above(floor, KNEE_CM), BODY_RADIUS_CM, rise_cm)


def _step_from(point: Point, chance: random.Random) -> Point:
    angle, length_cm = chance.uniform(0, math.tau), chance.uniform(*STEP_RANGE_CM)
    return point[0] + length_cm * math.cos(angle), point[1] + length_cm * math.sin(angle), point[2]


def _above(point: Point, height_cm: float) -> Point:
    return point[0], point[1], point[2] + height_cm
