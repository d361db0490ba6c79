"""What a figure does, as curves over time that suit any body. Angles are in degrees."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rushes.rendering.figures.surfaces import ramp
from rushes.schemas.arrays import Floats

CYCLE_KEYS = 24


class Arm(NamedTuple):
    """A pose of either arm. With all at 0 it hangs straight, just clear of the body, with its palm to the thigh."""

    forward: float = 0
    outward: float = 0
    inward_twist: float = 0
    elbow: float = 13
    pronation: float = 8
    wrist: float = 0
    """Toward the palm."""
    curl: float = 18
    """Of each finger joint."""
    pointing: float = 0
    """At 1 the index finger is straight."""
    shrug: float = 0
    meeting: float = 0
    """At 1 the arm twists and the wrist bends until the palm lies on the body's middle plane."""


class Foot(NamedTuple):
    """A foot's track, before the body's own stance width is added."""

    position_m: Floats
    """(T, 3); y is the lift of its lowest point."""
    stance: Floats
    """(T, 3): the direction in which the stance width is added."""
    heading: Floats
    pitch: Floats
    """Positive with the heel up."""


@dataclass
class Motion:
    """Turns are (T, 3): bending forward, turning to the left, and leaning to the right."""

    times_s: Floats
    random: np.random.Generator
    root_m: Floats = field(init=False)
    heading: Floats = field(init=False)
    shift_m: Floats = field(init=False)
    """Of the pelvis, in the axes of the heading."""
    hips: Floats = field(init=False)
    spine: Floats = field(init=False)
    head: Floats = field(init=False)
    jaw: Floats = field(init=False)
    arms: Floats = field(init=False)
    """(2, T, fields of Arm): left, then right."""
    feet: list[Foot] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.root_m, self.shift_m, self.hips, self.spine, self.head = np.zeros((5, len(self.times_s), 3))
        self.heading, self.jaw = np.zeros((2, len(self.times_s)))
        self.arms = np.tile(np.array(Arm(), float), (2, len(self.times_s), 1))

    def beats(self, shortest_s: float, longest_s: float) -> Floats:
        """A count that rises steadily, at a seeded pace and from a seeded start."""
        return self.times_s / self.random.uniform(shortest_s, longest_s) + self.random.uniform(0, CYCLE_KEYS)

    def drift(self, period_s: float) -> Floats:
        """Smooth noise, mostly between -1 and 1."""
        waves = [size * sine(self.beats(0.8 * period_s * size, 1.2 * period_s * size)) for size in (1, 0.55)]
        return np.asarray(0.75 * np.sum(waves, axis=0))

    def add_to_arms(self, name: str, values: Floats | float, sides: int | slice = slice(None)) -> None:
        self.arms[sides, :, Arm._fields.index(name)] += values

    def shuffled(self, poses: ArrayLike) -> Floats:
        """A cycle of the poses in a seeded order, none twice in a row."""
        choices = np.asarray(poses, float)
        while True:
            order = np.cumsum(self.random.integers(1, len(choices), CYCLE_KEYS)) % len(choices)
            if order[0] != order[-1]:
                return np.asarray(choices[order])


def sine(beats: Floats) -> Floats:
    return np.asarray(np.sin(2 * np.pi * beats))


def pulse(beats: Floats) -> Floats:
    """0 on the beat, and 1 between beats."""
    return np.asarray(np.sin(np.pi * beats) ** 2)


def through(keys: ArrayLike, beats: Floats, hold: float = 0) -> Floats:
    """Eases round a cycle of keys (K, C), one for each beat, resting at each for a fraction of the beat."""
    values, whole = np.asarray(keys, float), np.floor(beats).astype(int)
    before, after = values[whole % len(values)], values[(whole + 1) % len(values)]
    return np.asarray(before + ramp(beats - whole, hold, 1)[:, None] * (after - before))


def mix(first: ArrayLike, second: ArrayLike, fraction: Floats) -> Floats:
    return np.asarray(np.outer(1 - fraction, np.asarray(first)) + np.outer(fraction, np.asarray(second)))
