"""From a seed to a scene plan. A scene does not depend on how many others there are."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from difflib import get_close_matches
from enum import IntEnum
from functools import cache

import numpy as np

from rushes.rendering.planning.casting import MAX_TRAVEL_M, draw_bystanders, draw_role
from rushes.rendering.planning.own_paths import read_own_paths
from rushes.rendering.planning.placing import NoRoomError
from rushes.rendering.planning.shots import deal_moves, draw_slot, draw_start
from rushes.schemas.errors import UsageError
from rushes.schemas.multicam_config import MulticamConfig, ScenesConfig
from rushes.schemas.scene_plan import Catalogue, EnvironmentEntry, Lens, Light, ScenePlan
from rushes.storage.files import digest_of

SUN_ELEVATION_RANGE_DEG = (15, 65)
TRAVEL_LIMITS_M = (MAX_TRAVEL_M, MAX_TRAVEL_M, MAX_TRAVEL_M / 2, 0, 0)
"""For each attempt at a scene. One that found no room is drawn again, with a subject that needs less."""


class _Stream(IntEnum):
    """Each has its own random numbers, so that an option about cameras, say, leaves the actors as they were."""

    DEAL, SEEDS, SUBJECT, BYSTANDERS, LIGHT, LENS, START, MOVES, CAMERA = range(9)


def resolve_scene(
    config: MulticamConfig, catalogue: Catalogue, index: int, settle: Callable[[ScenePlan], ScenePlan]
) -> ScenePlan:
    """The first plan of this scene that a renderer can settle. Raises NoRoomError if there is none."""
    *early, last = range(len(TRAVEL_LIMITS_M))
    for attempt in early:
        with suppress(NoRoomError):
            return settle(plan_scene(config, catalogue, index, attempt))
    return settle(plan_scene(config, catalogue, index, last))


def plan_scene(config: MulticamConfig, catalogue: Catalogue, index: int, attempt: int = 0) -> ScenePlan:
    def random(stream: _Stream, number: int = 0) -> np.random.Generator:
        return np.random.default_rng([config.scenes.seed, stream, index, attempt, number])

    video, cameras = config.video, config.cameras
    (environment,) = deal_environments(config.scenes, catalogue, [index])
    duration_s = (video.frames - 1) / video.fps
    subject = draw_role(catalogue, duration_s, TRAVEL_LIMITS_M[attempt], random(_Stream.SUBJECT))
    focal_mm = random(_Stream.LENS).uniform(config.lens.focal_mm, config.lens.max_focal_mm or config.lens.focal_mm)
    lens = Lens(focal_mm=round(focal_mm, 2))
    half_view = lens.sensor_width_mm / 2 / lens.focal_mm * np.array([1, video.height / video.width])
    source_start = draw_start(cameras, subject, half_view, random(_Stream.START))

    slots = []
    own_paths = read_own_paths(cameras.paths) if cameras.paths else []
    for number, move in enumerate(deal_moves(cameras, own_paths, index, random(_Stream.MOVES))):
        start = source_start
        if number and not cameras.shared_start:
            start = draw_start(cameras, subject, half_view, random(_Stream.START, number), beside=source_start)
        slots.append(draw_slot(move, start, video.frames, cameras.eased_share, random(_Stream.CAMERA, number)))

    actors, crowd = [subject.actor], random(_Stream.BYSTANDERS)
    if crowd.random() < config.scenes.bystander_share:
        actors += draw_bystanders(catalogue, duration_s, subject, source_start, crowd)
    environment_seed, placement_seed = random(_Stream.SEEDS).integers(2**31, size=2).tolist()
    return ScenePlan(
        seed=config.scenes.seed,
        index=index,
        width=video.width,
        height=video.height,
        frames=video.frames,
        fps=video.fps,
        environment=environment.name,
        environment_seed=environment_seed,
        actors=actors,
        light=_draw_light(
            [] if environment.is_indoor else catalogue.skies, config.scenes.hdri_share, random(_Stream.LIGHT)
        ),
        lens=lens,
        cameras=slots,
        placement_seed=placement_seed,
    )


def deal_environments(config: ScenesConfig, catalogue: Catalogue, indices: Iterable[int]) -> list[EnvironmentEntry]:
    """Those of the scenes with these numbers. They are dealt like cards: none comes again before all have come."""
    deck = _environments_in_use(config, catalogue)

    @cache
    def shuffled(round_number: int) -> list[EnvironmentEntry]:
        order = np.random.default_rng([config.seed, _Stream.DEAL, round_number]).permutation(len(deck))
        return [deck[place] for place in order]

    return [shuffled(index // len(deck))[index % len(deck)] for index in indices]


def _environments_in_use(config: ScenesConfig, catalogue: Catalogue) -> list[EnvironmentEntry]:
    known = {entry.name: entry for entry in catalogue.environments}
    for name in config.environments:
        if name not in known:
            hint = ", ".join(get_close_matches(name, known, n=3) or known)
            raise UsageError(f"scenes.environments: there is no environment {name!r}. Did you mean one of: {hint}?")
    # In the order of a hash, so that a limit takes some of every kind.
    names = sorted(set(config.environments or known), key=lambda name: digest_of("deal", name))
    return [known[name] for name in names[: config.max_environments]]


def _draw_light(skies: list[str], hdri_share: float, random: np.random.Generator) -> Light:
    return Light(
        sun_azimuth_deg=round(random.uniform(0, 360), 1),
        sun_elevation_deg=round(random.uniform(*SUN_ELEVATION_RANGE_DEG), 1),
        cloudiness=round(random.beta(0.8, 1.6), 3),
        sky=skies[random.integers(len(skies))] if skies and random.random() < hdri_share else None,
    )
