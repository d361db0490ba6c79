"""What arms, back and head do. Each gesture adds to a motion whose legs are already set."""

import numpy as np

from rushes.rendering.figures.motion import Arm, Motion, mix, pulse, sine, through
from rushes.rendering.figures.surfaces import ramp
from rushes.schemas.arrays import Floats

HANGING = Arm()
TALKING = (
    Arm(8, 3, 5, 85, -45, -10, 10),
    Arm(14, 8, -22, 92, -65, -18, 5),
    Arm(20, 4, 20, 100, 0, -12, 14),
    Arm(6, 2, 12, 58, -15, 0, 20),
    Arm(24, 5, 8, 72, -55, -5, 8),
    Arm(16, 6, 6, 108, 20, -8, 42, 1),
    Arm(12, 8, 12, 82, 55, -22, 8),
)
OVERHEAD = Arm(125, 85, -25, 14, 20, -12, 6)
GUARD = Arm(32, 4, 14, 122, 5, 0, 72)


def wave(motion: Motion) -> None:
    side, sign = _choose_side(motion)
    beats, height = motion.beats(0.5, 0.68), 0.5 + 0.5 * motion.drift(3.5)
    motion.arms[side] = mix(Arm(28, 32, -38, 112, 60, -12, 4), Arm(45, 68, -55, 78, 50, -8, 2), height)
    motion.add_to_arms("inward_twist", 19 * sine(beats), side)
    motion.add_to_arms("elbow", 12 * height * sine(beats), side)
    motion.add_to_arms("outward", 4 * sine(beats + 0.25), side)
    motion.add_to_arms("outward", 3, 1 - side)
    motion.spine[:, 2] += 3 * sign + sine(beats)
    motion.head[:, 2] -= 5 * sign


def talk(motion: Motion) -> None:
    beats, stress = motion.beats(0.6, 0.85), motion.beats(0.45, 0.6)
    for side in (0, 1):
        motion.arms[side] = through(motion.shuffled(TALKING), beats + 0.4 * side)
        motion.add_to_arms("elbow", 4 * sine(stress), side)
    motion.head += np.c_[2.5 * sine(stress) + 2 * motion.drift(1.7), 9 * motion.drift(3), 3 * motion.drift(2.4)]
    _speak(motion)


def point(motion: Motion) -> None:
    side, sign = _choose_side(motion)
    beats = motion.beats(1.2, 1.5)
    bearing, rise = through(motion.shuffled([(-5, 80), (25, 105), (55, 85), (35, 70), (10, 112)]), beats).T
    motion.arms[side] = mix(Arm(0, 0, 0, 105, 25, 0, 50, 0.6), Arm(0, 0, 5, 10, 50, -3, 68, 1), 1 - pulse(beats))
    lift = rise * (1 - 0.65 * pulse(beats))
    motion.add_to_arms("forward", lift * np.cos(np.radians(0.7 * bearing)), side)
    motion.add_to_arms("outward", lift * np.sin(np.radians(0.7 * bearing)), side)
    motion.add_to_arms("elbow", 22 * pulse(beats + 0.25), 1 - side)
    motion.spine += np.c_[3 * sine(beats + 0.1), 0.3 * sign * bearing, 0 * rise]
    motion.head += np.c_[(90 - rise) / 2, 0.6 * sign * bearing, 0 * rise]


def present(motion: Motion) -> None:
    """Showing what is on either side, with an open hand."""
    beats = motion.beats(3, 3.8)
    for side in (0, 1):
        reach = ramp(sine(beats + side / 2), -0.9, 1.1)
        motion.arms[side] = mix(Arm(8, 2, 18, 70, -15, 0, 18), Arm(32, 42, -45, 28, -50, -14, 4), reach)
    motion.add_to_arms("elbow", 9 * sine(4 * beats))
    motion.spine[:, 1] += 16 * sine(beats - 0.08)
    motion.head[:, 1] += 24 * sine(beats + 0.1)
    _speak(motion)


def stretch(motion: Motion) -> None:
    beats = motion.beats(0.95, 1.25)
    keys = [Arm(8, 8), Arm(35, 20, 0, 120, 10, 10, 50), OVERHEAD, Arm(5, 88, -55, 12, 20, -15, 4)]
    for side in (0, 1):
        motion.arms[side] = through(keys, beats + 0.12 * side)
    motion.spine += through([(5, 0, 0), (2, 0, 0), (-10, 0, 0), (-5, 0, 0)], beats - 0.25)
    motion.head += through([(8, 0, 0), (2, 0, 0), (-16, 0, 0), (-4, 0, 0)], beats - 0.25)


def side_bend(motion: Motion) -> None:
    beats = motion.beats(3.2, 4)
    for side in (0, 1):
        reach = ramp(sine(beats + side / 2), -0.7, 1.15)
        motion.arms[side] = mix(Arm(4, 16), Arm(25, 138, -65, 42, 0, 10, 8), reach)
    motion.spine += np.c_[2 + 7 * sine(beats + 0.25), 0 * beats, 22 * sine(beats - 0.04)]
    motion.head[:, 2] += 7 * sine(beats - 0.15)
    motion.shift_m[:, 0] += 0.045 * sine(beats)


def twist(motion: Motion) -> None:
    beats = motion.beats(2, 2.8)
    motion.arms[:] = mix(Arm(22, 40, 5, 105, 20, 0, 55), Arm(12, 62, 0, 25, 10, 0, 8), pulse(beats / 2.5))
    motion.hips[:, 1] += 15 * sine(beats + 0.04)
    motion.spine[:, 1] += 30 * sine(beats)
    motion.head[:, 1] += 15 * sine(beats + 0.08)


def look_around(motion: Motion) -> None:
    beats = motion.beats(0.9, 1.2)
    views = motion.shuffled([(-6, 62, 0), (4, -60, 0), (-20, 22, 0), (14, -20, 0), (-14, -38, 0), (8, 40, 0)])
    motion.head += through(views, beats, hold=0.2) * [1, 0.65, 1]
    motion.spine += through(views, beats - 0.3) * [0.2, 0.36, 0]
    motion.spine[:, 0] += 2 * sine(beats / 2 + 0.25)
    motion.hips += through(views, beats - 0.5) * [0, 0.12, 0]
    motion.add_to_arms("elbow", 14 + 13 * sine(beats / 2))
    motion.add_to_arms("outward", 3)


def bow(motion: Motion) -> None:
    beats, depth = motion.beats(2.3, 3), motion.random.uniform(0.75, 1.1)
    down = depth * pulse(beats)
    motion.hips[:, 0] += 22 * down
    motion.spine[:, 0] += 18 * down
    motion.head[:, 0] += 14 * pulse(beats - 0.12) - 4
    motion.shift_m[:, 2] -= 0.11 * down
    side, _ = _choose_side(motion)
    motion.arms[side] = mix(Arm(10, 6, 10, 40), Arm(36, 14, 50, 92, -5, 5, 10), pulse(beats + 0.1))
    motion.arms[1 - side] = mix(HANGING, Arm(14, 32, -15, 18, -20, -10, 8), pulse(beats - 0.1))


def squat(motion: Motion) -> None:
    beats = motion.beats(2, 2.7)
    down = motion.random.uniform(0.75, 1) * pulse(beats)
    motion.shift_m += np.outer(down, [0, -0.25, -0.14])
    motion.hips[:, 0] += 24 * down
    motion.spine[:, 0] += 8 * down
    motion.head[:, 0] -= 22 * down
    motion.arms[:] = mix(Arm(12, 6, 10, 30), Arm(108, 12, 15, 14, 60, 0, 8), pulse(beats + 0.12))


def clap(motion: Motion) -> None:
    apart = pulse(motion.beats(0.42, 0.56))
    motion.arms[:] = mix(Arm(34, -4, 0, 84, 0, 0, -4, meeting=1), Arm(28, 4, 0, 84, -8, -10, 7, meeting=0.35), apart)
    motion.add_to_arms("elbow", 10 * motion.drift(3))
    motion.head[:, 0] += 2 * apart


def cheer(motion: Motion) -> None:
    beats, lag = motion.beats(0.75, 1), motion.random.choice([0.06, 0.5])
    for side in (0, 1):
        up = pulse(beats + side * lag)
        motion.arms[side] = mix(Arm(48, 38, -22, 115, 15, 0, 68), Arm(108, 85, -30, 30, 15, 0, 68), up)
    motion.shift_m[:, 1] -= 0.04 * pulse(beats + 0.6)
    motion.head[:, 0] -= 5 + 6 * pulse(beats)
    motion.jaw += 3 + 3 * pulse(beats)


def shrug(motion: Motion) -> None:
    beats = motion.beats(1.5, 2)
    for side in (0, 1):
        up = pulse(beats + 0.06 * side)
        motion.arms[side] = mix(Arm(4, 2, 12, 38), Arm(6, 8, -38, 98, -75, -25, 5, shrug=15), up)
    motion.head[:, 2] += 10 * sine(beats / 2 - 0.08)
    _speak(motion)


def beckon(motion: Motion) -> None:
    side, sign = _choose_side(motion)
    beats = motion.beats(0.8, 1.05)
    motion.arms[side] = mix(Arm(52, 14, 0, 38, -75, -12, 5), Arm(36, 12, 8, 112, -75, 25, 32), pulse(beats))
    motion.spine += np.outer(pulse(beats - 0.15), [-5, 6 * sign, 0]) + np.array([4, -10 * sign, 0])
    motion.head[:, 1] += 7 * sign
    motion.add_to_arms("elbow", 14 * pulse(beats + 0.25), 1 - side)


def box(motion: Motion) -> None:
    beats = motion.beats(1.45, 1.8)
    for side, sign in enumerate((1, -1)):
        punch = ramp(sine(beats + side / 2), 0, 1)
        motion.arms[side] = mix(GUARD, Arm(86, 14, 25, 20, 55, 0, 72), punch)
        motion.spine[:, 1] -= 16 * sign * punch
        motion.head[:, 1] += 16 * sign * punch
    motion.hips += np.outer(sine(beats + 0.05), [0, -8, 0]) + np.array([6, 0, 0])
    motion.shift_m[:, 1] -= 0.03 + 0.025 * pulse(2 * beats)


def groove(motion: Motion, beats: Floats) -> None:
    """Arms for dancing, with a cycle of the hips in each beat."""
    poses = [Arm(12, 10, 10, 95, 0, 0, 50), Arm(35, 35, -20, 105, 20, 0, 35), Arm(15, 30, 20, 65, 30, -10, 12)]
    keys = motion.shuffled([*poses, Arm(85, 65, -30, 60, 30, 0, 25)])
    for side in (0, 1):
        motion.arms[side] = through(keys, beats + side)
        motion.add_to_arms("forward", 14 * sine(beats + side / 2), side)
        motion.add_to_arms("elbow", 10 * sine(2 * beats), side)
    motion.spine += np.c_[2 * sine(2 * beats), 11 * sine(beats + 0.5), 4 * sine(beats + 0.25)]
    motion.head[:, 0] += 5 * sine(2 * beats - 0.15)


def dance(motion: Motion) -> None:
    beats = motion.beats(1, 1.3)
    motion.shift_m += np.c_[0.055 * sine(beats), -0.02 - 0.045 * pulse(2 * beats + 0.5), 0 * beats]
    motion.hips += np.c_[0 * beats, 9 * sine(beats + 0.1), 6 * sine(beats)]
    motion.spine[:, 2] -= 8 * sine(beats)
    groove(motion, beats)


def _choose_side(motion: Motion) -> tuple[int, int]:
    """Mostly the right: its index, and the sign of its x."""
    return (1, -1) if motion.random.random() < 0.7 else (0, 1)


def _speak(motion: Motion) -> None:
    motion.jaw += 4.5 * pulse(motion.beats(0.22, 0.3)) * ramp(motion.drift(1.3), -0.7, 0.5)
