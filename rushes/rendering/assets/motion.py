"""Measuring a clip on a character: whether it is worth filming, and how to play it for any length of time.

Lengths are in the character's heights.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from rushes.rendering.assets.probes import Probes
from rushes.schemas.arrays import Floats

SAMPLES_PER_S = 30
MAX_SAMPLES = 600
MIN_DURATION_S = 0.5
MIN_LIVELINESS = 0.04
"""Heights a second: about a pixel a frame at 720p, for an adult 2 m from a 20 mm lens."""
MAX_STRAYING = 0.3
MIN_UPRIGHTNESS = 0.75
MIN_USUAL_UPRIGHTNESS = 0.83
"""The head's height as a share of its height at rest: at its lowest, and half of the time."""
MAX_FLOOR_OFFSET = 0.05
MAX_SINKING = 0.1
MAX_LEAP = 0.4
MAX_TRAVEL_SPEED = 0.9
"""Heights a second: a brisk walk. Anything faster would be out of the picture at once, and runs on the spot."""
MIN_TRAVEL_SPEED = 0.1
MAX_LOOP_GAP = 0.01
MAX_CLOSING_S = 0.07
"""Many loops end one frame before they repeat."""

Posing = Callable[[Floats], Floats]
"""From times in a clip to (T, J, 4, 4) skinning matrices."""


@dataclass(frozen=True, eq=False)
class Motion:
    duration_s: float
    loops: bool
    """If not, it plays there and back."""
    closing_s: float
    """The time that a loop takes from its last pose to its first."""
    drift: Floats
    """The steady velocity that is taken out of the clip."""
    origin: Floats
    """The point on the floor that it then stays around."""
    travel_speed: float
    """The speed along z that is given to it in return."""
    liveliness: Floats
    """For each step between samples, the speed of the liveliest fifth of the skin."""
    flaw: str | None
    """Why it is not worth filming."""

    @property
    def period_s(self) -> float:
        return self.duration_s + self.closing_s if self.loops else 2 * self.duration_s

    def clip_times(self, times_s: Floats) -> Floats:
        """Past `duration_s` while a loop closes."""
        phase_s = times_s % self.period_s
        return phase_s if self.loops else self.duration_s - np.abs(self.duration_s - phase_s)


def measure_motion(posing: Posing, duration_s: float, probes: Probes) -> Motion:
    steps = int(np.clip(round(duration_s * SAMPLES_PER_S), 4, MAX_SAMPLES))
    times_s, step_s = np.linspace(0, duration_s, steps + 1), max(duration_s, 1e-3) / steps
    skinning = posing(times_s)
    surface, extremes = probes.surface(skinning).astype(float), probes.extremes(skinning)
    lowest = extremes[..., 1].min(axis=1)
    floor = float(np.quantile(lowest, 0.25))

    drift = _steady_drift(surface.mean(axis=1), step_s)
    closing_s = _closing_time(surface - times_s[:, None, None] * drift, step_s)
    if closing_s is None:
        drift = np.zeros(3)
    surface -= times_s[:, None, None] * drift
    speeds = np.linalg.norm(np.diff(surface, axis=0), axis=2) / step_s
    liveliness = np.sort(speeds, axis=1)[:, -speeds.shape[1] // 5 :].mean(axis=1)

    travel = drift if drift.any() or closing_s is None else _treadmill_velocity(extremes[:, probes.is_sole], step_s)
    is_forward = MIN_TRAVEL_SPEED <= travel[2] <= MAX_TRAVEL_SPEED and abs(travel[0]) < 0.3 * travel[2]
    travel_speed = round(float(travel[2]), 4) if is_forward else 0

    centres = surface.mean(axis=1)
    origin = (centres.min(axis=0) + centres.max(axis=0)) / 2
    origin[1] = floor
    is_head = probes.rest_heights >= np.quantile(probes.rest_heights, 0.9)
    head = (surface[:, is_head, 1].mean(axis=1) - np.minimum(lowest, floor)) / probes.rest_heights[is_head].mean()
    flaws = {
        "hardly moves": max(np.quantile(liveliness, 0.75), travel_speed) < MIN_LIVELINESS,
        "is too short": duration_s < MIN_DURATION_S,
        "does not stay upright": head.min() < MIN_UPRIGHTNESS or np.median(head) < MIN_USUAL_UPRIGHTNESS,
        "leaves its place": np.linalg.norm((centres - origin)[:, [0, 2]], axis=1).max() > MAX_STRAYING,
        "is off the floor": min(abs(floor), abs(floor - probes.rest_floor)) > MAX_FLOOR_OFFSET
        or not -MAX_SINKING <= lowest.min() - floor <= lowest.max() - floor <= MAX_LEAP,
    }
    flaw = next((flaw for flaw, is_found in flaws.items() if is_found), None)
    return Motion(duration_s, closing_s is not None, closing_s or 0, drift, origin, travel_speed, liveliness, flaw)


def played(motion: Motion, posing: Posing, probes: Probes, height: float, times_s: Floats) -> Floats:
    """Skinning matrices in the file's units: on the floor, and at the origin halfway through `times_s`."""
    phases_s = motion.clip_times(times_s)
    within_s = np.append(np.minimum(phases_s, motion.duration_s), 0)
    skinning = posing(within_s)
    skinning[..., :3, 3] -= height * (motion.origin + within_s[:, None] * motion.drift)[:, None]
    skinning, first = skinning[:-1], skinning[-1]
    if motion.closing_s:
        closed = np.maximum(phases_s - motion.duration_s, 0) / motion.closing_s
        skinning += closed[:, None, None, None] * (first - skinning)
    skinning[..., 1, 3] -= height * np.minimum(probes.extremes(skinning)[..., 1].min(axis=1), 0)[:, None]
    skinning[..., 2, 3] += height * motion.travel_speed * (times_s - times_s.mean())[:, None]
    return skinning


def lively_start(motion: Motion, length_s: float, random: np.random.Generator) -> float:
    """A random time at which to begin, but not one that opens a still stretch of a long clip."""
    starts_s = random.uniform(0, motion.period_s, 32)
    phases_s = motion.clip_times(starts_s[:, None] + np.linspace(0, length_s, 64))
    steps = np.minimum(phases_s / motion.duration_s * len(motion.liveliness), len(motion.liveliness) - 1)
    moving = (motion.liveliness[steps.astype(int)] >= MIN_LIVELINESS).mean(axis=1)
    return float(starts_s[np.argmax(moving >= 0.7 * moving.max())])


def _steady_drift(centres: Floats, step_s: float) -> Floats:
    """The level velocity of a walk with root motion. A lunge has none: without its drift, the feet would slide."""
    whole = (centres[-1] - centres[0]) * [1, 0, 1]
    distance = np.linalg.norm(whole)
    if distance < 2 * MAX_LOOP_GAP:
        return np.zeros(3)
    progress = np.diff(centres, axis=0) @ whole / distance**2 * (len(centres) - 1)
    drift: Floats = whole / (step_s * (len(centres) - 1))
    return drift if np.quantile(progress, 0.2) > 0.4 else np.zeros(3)


def _closing_time(surface: Floats, step_s: float) -> float | None:
    """How long the way from the last pose to the first takes at the clip's own pace; None if it is no loop."""
    gap, first_step, last_step = np.linalg.norm(surface[[0, 1, -1]] - surface[[-1, 0, -2]], axis=2).max(axis=1)
    if gap < MAX_LOOP_GAP / 10:
        return 0
    closing_s = float(gap / max((first_step + last_step) / 2, 1e-9) * step_s)
    return min(closing_s, MAX_CLOSING_S) if closing_s <= MAX_CLOSING_S or gap < MAX_LOOP_GAP else None


def _treadmill_velocity(soles: Floats, step_s: float) -> Floats:
    """The velocity at which the planted foot of a walk on the spot would stand still."""
    heights = np.maximum(soles[1:, :, 1], soles[:-1, :, 1])
    steps, lowest = np.arange(len(heights)), heights.argmin(axis=1)
    is_planted = heights[steps, lowest] < np.quantile(heights[steps, lowest], 0.25) + 0.02
    velocities = (soles[steps, lowest] - soles[steps + 1, lowest])[is_planted] * [1, 0, 1] / step_s
    velocity: Floats = np.median(velocities, axis=0)
    return velocity if np.mean(velocities @ velocity > 0.3 * velocity @ velocity) >= 0.7 else np.zeros(3)
