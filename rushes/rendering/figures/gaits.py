"""What legs do: standing, walking, and stepping on the spot. A planted foot stays exactly where it was put."""

from collections.abc import Callable

import numpy as np

from rushes.rendering.figures.motion import Foot, Motion, pulse, sine
from rushes.rendering.figures.skeleton import HEIGHT_M
from rushes.rendering.figures.surfaces import ramp
from rushes.schemas.arrays import Floats

Route = Callable[[Floats], tuple[Floats, Floats]]
"""Position (T, 3) and heading, from a count of strides. A stride is a step with each foot."""
SWING = 0.36
"""The part of a stride that a foot spends in the air."""


def stand(motion: Motion, apart_m: float = 0.0, sway: float = 1.0) -> None:
    """Both feet planted, with the weight going from one to the other."""
    still, random = np.zeros_like(motion.times_s), motion.random
    for sign in (1, -1):
        place = np.array([sign * (apart_m + random.uniform(0, 0.03)), 0, random.uniform(-0.04, 0.04)])
        heading = still + sign * random.uniform(0, 8)
        motion.feet.append(Foot(still[:, None] + place, still[:, None] + [sign, 0, 0], heading, still))
    beats = motion.beats(2.4, 3.2)
    # The turn is a quarter of a cycle after the shift, so the body is never at rest.
    weight, turn = sway * sine(beats), sway * sine(beats + 0.25)
    motion.shift_m += np.outer(weight, [0.036, 0, 0]) + np.outer(turn, [0, 0, 0.016])
    motion.hips += np.outer(weight, [0, 0, 3]) + np.outer(turn, [0.8, 5, 0])
    motion.spine += np.outer(weight, [0, 0, -3]) + np.outer(turn, [0.8, 4, 0])


def walk(motion: Motion, speed_heights_per_s: float) -> None:
    speed = speed_heights_per_s * HEIGHT_M
    stride_s = (1.85 - 0.75 * speed) * motion.random.uniform(0.93, 1.07)
    strides = motion.beats(stride_s, stride_s)
    middle = (strides[0] + strides[-1]) / 2

    def route(count: Floats) -> tuple[Floats, Floats]:
        return np.outer((count - middle) * stride_s * speed, [0, 0, 1]), 0 * count

    _step(motion, strides, route, lift_m=0.03, roll=20 + 28 * speed)
    vigour = (0.45 + speed) * motion.random.uniform(0.8, 1.25)
    left_ahead = sine(strides + 0.25 - SWING - 0.06)
    motion.hips += np.outer(left_ahead, [0, -4.5 * vigour, 0]) + np.array([3, 0, 0])
    motion.spine[:, 1] += 8 * vigour * left_ahead
    motion.head[:, 1] -= 3.5 * vigour * left_ahead
    motion.shift_m[:, 1] -= 0.016 * speed * pulse(2 * (strides - SWING - 0.06) + 0.5)
    _swing_arms(motion, strides, 14 * vigour)


def turn(motion: Motion, sign: int) -> None:
    """Round and round, facing z in the middle of the clip."""
    strides, per_stride = motion.beats(1.15, 1.4), sign * motion.random.uniform(50, 68)
    middle = (strides[0] + strides[-1]) / 2
    _step(motion, strides, lambda count: (np.zeros((len(count), 3)), (count - middle) * per_stride), 0.035, 14)
    motion.spine[:, 1] += 7 * sign
    motion.head[:, 1] += 16 * sign
    _swing_arms(motion, strides, 6)


def turn_about(motion: Motion) -> None:
    """To one side, then the other."""
    strides, reach = motion.beats(1.1, 1.3), motion.random.uniform(42, 55)
    _step(motion, strides, lambda count: (np.zeros((len(count), 3)), reach * sine(count / 5)), 0.035, 14)
    motion.spine[:, 1] += 10 * sine(strides / 5 + 0.2)
    motion.head[:, 1] += 24 * sine(strides / 5 + 0.25)
    _swing_arms(motion, strides, 7)


def march(motion: Motion) -> None:
    strides = motion.beats(1.25, 1.5)
    _step(motion, strides, lambda count: (np.zeros((len(count), 3)), 0 * count), motion.random.uniform(0.1, 0.15), 22)
    motion.add_to_arms("elbow", 55)
    motion.add_to_arms("curl", 35)
    _swing_arms(motion, strides + SWING / 2 + 0.1, 24)


def side_step(motion: Motion) -> Floats:
    """Two steps to the left and two to the right. Returns the count of strides."""
    strides = motion.beats(1.0, 1.25)

    def route(count: Floats) -> tuple[Floats, Floats]:
        return np.outer(0.11 * sine(count / 4), [1, 0, 0]), 12 * sine(count / 4 + 0.25)

    _step(motion, strides, route, 0.04, 16, apart_m=0.035)
    motion.shift_m[:, 1] -= 0.025 * pulse(2 * strides - 0.4)
    return strides


def _step(motion: Motion, strides: Floats, route: Route, lift_m: float, roll: float, apart_m: float = -0.012) -> None:
    """Each foot lands where the route will be in the middle of its stay. The left one lifts on the whole count."""
    motion.root_m, motion.heading = route(strides)
    for sign, delay in ((1, 0.0), (-1, 0.5)):
        whole, phase = np.divmod(strides - delay, 1)
        landing = whole + delay + (1 + SWING) / 2 - 0.03
        (start, start_heading), (end, end_heading) = route(landing - 1), route(landing)
        progress = ramp(phase, 0.008, SWING - 0.008)  # Clear of the floor before it travels.
        heading = start_heading + progress * (end_heading - start_heading)
        stance = sign * np.c_[np.cos(np.radians(heading)), 0 * heading, -np.sin(np.radians(heading))]
        position = start + progress[:, None] * (end - start) + apart_m * stance
        position[:, 1] = lift_m * np.sin(np.pi * np.minimum(phase / SWING, 1)).clip(0) ** 1.5
        travel = np.linalg.norm(end - start, axis=1)
        heel_up = ramp(phase, 0.74, 1.06) + ramp(phase, -0.26, 0.06) * ramp(phase, 0.9 * SWING, 0.06)
        toes_up = ramp(phase, 0.5 * SWING, SWING) * ramp(phase, SWING + 0.13, SWING)
        motion.feet.append(Foot(position, stance, heading + 2 * sign, roll * heel_up - 17 * travel * toes_up))
    on_right = sine(strides + 0.25 - SWING / 2 - 0.03)
    motion.shift_m[:, 0] -= (0.028 + apart_m / 2) * on_right
    motion.hips[:, 2] -= 2.2 * on_right
    motion.spine[:, 2] += 2.8 * on_right


def _swing_arms(motion: Motion, strides: Floats, reach: float) -> None:
    for side in (0, 1):
        behind = strides + 0.25 - SWING - 0.08 + side / 2
        motion.add_to_arms("forward", -reach * sine(behind) - 2, side)
        motion.add_to_arms("elbow", reach * 0.6 * (1 - sine(behind - 0.08)) - 2, side)
