"""Choosing where the subject stands and which path each camera takes. It knows no renderer."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import numpy as np

from rushes.geometry.rotations import transform_points
from rushes.rendering.planning.clearance import ActorShape, PathCheck, Surroundings
from rushes.rendering.planning.poses import lens_intrinsics, subject_to_world
from rushes.schemas.arrays import Floats
from rushes.schemas.errors import RushesError
from rushes.schemas.scene_plan import CameraSlot, Placement, ScenePlan

PLACEMENTS_TRIED = 600
PLACEMENTS_COMPARED = 16
SPARE_COST = 0.02
BYSTANDER_WORTH = 0.15
VIEW_WORTH = 0.5
VIEW_REACH_M = 60
VIEW_GRID = (12, 7)
TryEach = Callable[[Callable[[Placement], Any], Iterator[Placement]], Iterable[Any]]
"""Like `map`. A renderer whose traces are dear one by one may try several placements side by side."""


class NoRoomError(RushesError):
    """The environment has no place for this subject and the starts of its cameras."""


@dataclass(frozen=True)
class _Option:
    placement: Placement
    present: list[int]
    checks: list[PathCheck]
    score: float


def choose_placement(
    plan: ScenePlan, spots_m: Floats, surroundings: Surroundings, actors: list[ActorShape], try_each: TryEach = map
) -> ScenePlan:
    """The resolved plan. Of the first placements that work, the best keeps the wanted paths and has a deep view."""
    options = list(islice(_options(plan, spots_m, surroundings, actors, try_each), PLACEMENTS_COMPARED))
    if not options:
        raise NoRoomError(
            f"none of {PLACEMENTS_TRIED} placements in {plan.environment} has room for the subject and its cameras"
        )
    best = max(options, key=lambda option: option.score)
    wanted, taken = (slot.paths[0] for slot in plan.cameras[1:]), (check.path for check in best.checks[1:])
    if any(path.family != "center" for path in wanted) and all(path.family == "center" for path in taken):
        raise NoRoomError(
            f"no target can make even a part of its move in {plan.environment}: each is blocked or loses the subject"
        )
    return plan.model_copy(
        update={
            "placement": best.placement,
            "actors": [plan.actors[number] for number in best.present],
            "cameras": [CameraSlot(paths=[check.path]) for check in best.checks],
        }
    )


def _options(
    plan: ScenePlan, spots_m: Floats, surroundings: Surroundings, actors: list[ActorShape], try_each: TryEach
) -> Iterator[_Option]:
    @cache
    def check_of(camera: int, rank: int) -> PathCheck:
        return PathCheck(plan, plan.cameras[camera].paths[rank], actors)

    def first_clear(camera: int, to_world: Floats, present: list[int]) -> int | None:
        ranks = range(len(plan.cameras[camera].paths))
        return next((rank for rank in ranks if check_of(camera, rank).is_clear(surroundings, to_world, present)), None)

    cameras = range(len(plan.cameras))
    bystanders = [
        number for number in range(1, len(actors)) if all(check_of(camera, -1).suits([0, number]) for camera in cameras)
    ]

    def option_at(placement: Placement) -> _Option | None:
        to_world = subject_to_world(placement)
        if not actors[0].has_room(surroundings, to_world):
            return None
        present = [0, *(number for number in bystanders if actors[number].has_room(surroundings, to_world))]
        checks, kept = [], []
        for camera in cameras:
            if (rank := first_clear(camera, to_world, present)) is None:
                return None
            checks.append(check := check_of(camera, rank))
            is_wanted_family = check.path.family == plan.cameras[camera].paths[0].family
            kept.append(is_wanted_family * check.path.extent - SPARE_COST * rank)
        views = to_world @ np.stack([checks[0].poses[0], *(check.poses[-1] for check in checks[1:])])
        depth = _depth_scores(plan, surroundings, views)
        score = 2 * np.mean(kept) + BYSTANDER_WORTH * len(present) + VIEW_WORTH * (depth[0] + depth[1:].mean())
        return _Option(placement, present, checks, float(score))

    return filter(None, try_each(option_at, _candidates(spots_m, plan.placement_seed)))


def _candidates(spots_m: Floats, seed: int) -> Iterator[Placement]:
    random = np.random.default_rng(seed)
    for spot in np.resize(random.permutation(len(spots_m)), PLACEMENTS_TRIED if len(spots_m) else 0):
        yield Placement(position_m=spots_m[spot].tolist(), heading_deg=round(random.uniform(0, 360), 1))


def _depth_scores(plan: ScenePlan, surroundings: Surroundings, camera_to_world: Floats) -> Floats:
    """For each view, about 1 if things stand at many depths, and 0 or less for bare ground or a wall close by."""
    columns, rows = np.meshgrid(*((np.arange(count) + 0.5) / count for count in VIEW_GRID))
    pixels = np.stack([columns * plan.width, rows * plan.height, np.ones_like(rows)], axis=-1).reshape(-1, 3)
    ends_m = transform_points(camera_to_world, VIEW_REACH_M * pixels @ np.linalg.inv(lens_intrinsics(plan)).T)
    shares = surroundings.free_shares(camera_to_world[:, None, :3, 3], ends_m)
    depth_m = np.maximum(VIEW_REACH_M * shares, 0.01).reshape(-1, *rows.shape)
    # Inverse depth is linear across a plane, so its second difference along a row is zero except at an edge.
    edges = (np.abs(np.diff(1 / depth_m, 2, axis=2)) * depth_m[..., 1:-1] > 0.15).mean(axis=(1, 2))
    far = ((depth_m > 4) & (depth_m < VIEW_REACH_M)).mean(axis=(1, 2))
    return np.asarray(np.minimum(1.5 * edges, 0.6) + np.minimum(far, 0.4) - 2 * (depth_m < 1).mean(axis=(1, 2)))
