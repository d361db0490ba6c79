"""A motion fitted to one body: the joints' matrices in every frame."""

from dataclasses import dataclass

import numpy as np

from rushes.geometry.rotations import rotation_matrices
from rushes.geometry.vectors import unit
from rushes.rendering.figures.motion import Arm, Foot, Motion
from rushes.rendering.figures.skeleton import FINGERS, INDEX, MIRROR, SIDES, skinning_matrices
from rushes.rendering.figures.surfaces import ramp
from rushes.schemas.arrays import Floats

X, Y, Z = np.eye(3)
TOE_OUT_DEG = 4
LONGEST_LEG = 0.997
"""Of thigh and calf together. A knee that locks would snap."""
PALM_M = np.array([-0.03, -0.075, 0])
"""From the wrist of a hanging left hand to where it meets the other in a clap."""
PALM_M_PER_TWIST_DEG = 0.006


@dataclass(frozen=True, eq=False)
class Build:
    """What posing needs to know of a dressed body. Bodies are symmetric, so it is measured on the left."""

    joints_m: Floats
    heel_z_m: float
    arm_spread_deg: float
    """How far out an arm must hang to clear the clothes."""

    def __getitem__(self, joint: str) -> Floats:
        return np.asarray(self.joints_m[INDEX[joint]])


def pose(build: Build, motion: Motion) -> Floats:
    """(T, J, 4, 4) skinning matrices."""
    facing = _about(Y, motion.heading)
    turns: dict[str, Floats] = {"pelvis": facing @ _turn(motion.hips)}
    for name, part in (("spine_01", 0.25), ("spine_02", 0.6), ("spine_03", 1)):
        turns[name] = turns["pelvis"] @ _turn(part * motion.spine)
    chest = turns["spine_03"]
    turns["neck_01"], turns["head"] = chest @ _turn(0.45 * motion.head), chest @ _turn(motion.head)
    turns |= {name: turns["head"] @ turn for name, turn in _face(motion).items()}
    for side, arm in zip(SIDES, motion.arms, strict=True):
        flip = np.outer(MIRROR, MIRROR) if side == "r" else 1
        turns |= {f"{name}_{side}": chest @ (flip * turn) for name, turn in _left_arm(build, arm).items()}

    over_feet = [0, 0, build["foot_l"][2] + 0.035]
    pelvis = motion.root_m + _apply(facing, build["pelvis"] + motion.shift_m + over_feet)
    ankles, hips = {}, {}
    for side, foot in zip(SIDES, motion.feet, strict=True):
        ankles[side], turns[f"foot_{side}"], turns[f"ball_{side}"] = _place_foot(build, foot, side)
        hips[side] = turns["pelvis"] @ (build[f"thigh_{side}"] - build["pelvis"])
    pelvis[:, 1] -= _drop_to_reach(build, [pelvis + hips[side] - ankles[side] for side in SIDES])
    for side in SIDES:
        knee_axis = (2 * turns[f"foot_{side}"] + turns["pelvis"]) @ X
        turns |= _leg(build, side, ankles[side] - pelvis - hips[side], knee_axis)
    return skinning_matrices(build.joints_m, turns, pelvis)


def _place_foot(build: Build, foot: Foot, side: str) -> tuple[Floats, Floats, Floats]:
    """The ankle's position and the turns of foot and toes. A foot rolls on its heel, or bends at its ball."""
    ankle = build[f"foot_{side}"]
    level = _about(Y, foot.heading + np.sign(ankle[0]) * TOE_OUT_DEG)
    tilted = level @ _about(X, foot.pitch)
    pivot = np.where(foot.pitch[:, None] > 0, build[f"ball_{side}"], [ankle[0], 0, build.heel_z_m])
    planted = foot.position_m + abs(ankle[0]) * 0.9 * foot.stance + _apply(level, pivot - [ankle[0], 0, 0])
    toes = level @ _about(X, np.minimum(foot.pitch, 0))
    return planted + _apply(tilted, ankle - pivot), tilted, toes


def _leg_lengths(build: Build) -> tuple[float, float]:
    thigh, calf = np.linalg.norm([build["calf_l"] - build["thigh_l"], build["foot_l"] - build["calf_l"]], axis=1)
    return thigh, calf


def _drop_to_reach(build: Build, ankles_to_hips: list[Floats]) -> Floats:
    """How far the pelvis must sink for both feet to reach; a smooth maximum, so that the height has no kinks."""
    softness_m, longest = 0.004, LONGEST_LEG * sum(_leg_lengths(build))
    drops = [leg[:, 1] - np.sqrt(longest**2 - leg[:, 0] ** 2 - leg[:, 2] ** 2) for leg in ankles_to_hips]
    return np.asarray(softness_m * np.logaddexp.reduce(np.array([0 * drops[0], *drops]) / softness_m))


def _leg(build: Build, side: str, hip_to_ankle: Floats, knee_axis: Floats) -> dict[str, Floats]:
    thigh, calf = _leg_lengths(build)
    distance = np.linalg.norm(hip_to_ankle, axis=1, keepdims=True)
    along = (distance**2 + thigh**2 - calf**2) / (2 * distance)
    knee = along * hip_to_ankle / distance + np.sqrt(thigh**2 - along**2) * unit(np.cross(hip_to_ankle, knee_axis))
    hip_m, knee_m, ankle_m = (build[f"{name}_{side}"] for name in ("thigh", "calf", "foot"))
    return {
        f"thigh_{side}": _bone_axes(knee, knee_axis) @ _bone_axes(knee_m - hip_m, X).T,
        f"calf_{side}": _bone_axes(hip_to_ankle - knee, knee_axis) @ _bone_axes(ankle_m - knee_m, X).T,
    }


def _left_arm(build: Build, channels: Floats) -> dict[str, Floats]:
    """Turns from the rest pose, in the chest's axes."""
    arm = dict(zip(Arm._fields, channels.T, strict=True))
    upper, lower = build["lowerarm_l"] - build["upperarm_l"], build["hand_l"] - build["lowerarm_l"]
    palm = build["middle_01_l"] - build["hand_l"]
    rest_upper, rest_lower = _bone_axes(upper, np.cross(lower, upper)), _bone_axes(lower, np.cross(lower, upper))
    rest_hand = _bone_axes(palm, np.cross(build["index_01_l"] - build["pinky_01_l"], palm))

    raised = np.hypot(arm["forward"], arm["outward"])
    outward = arm["outward"] + build.arm_spread_deg * ramp(raised, 110, 15)
    swing = rotation_matrices(np.radians(np.c_[-arm["forward"], 0 * raised, outward]))
    clavicle = _about(Z, arm["shrug"] - 8 + 32 * ramp(raised, 5, 160)) @ _about(Y, -0.1 * arm["forward"])
    shoulder = build["clavicle_l"] + clavicle @ (build["upperarm_l"] - build["clavicle_l"])

    def chain(twist: Floats, bend: Floats) -> tuple[Floats, Floats, Floats]:
        """The axes of upper arm, forearm and hand."""
        first = swing @ _about(Y, -twist)
        second = first @ _about(X, -arm["elbow"])
        return first, second, second @ _about(Y, -arm["pronation"]) @ _about(Z, -bend)

    twist, bend = arm["inward_twist"], arm["wrist"]
    for _ in range(12 if arm["meeting"].any() else 0):
        first, second, third = chain(twist, bend)
        wrist = shoulder - np.linalg.norm(upper) * first @ Y - np.linalg.norm(lower) * second @ Y
        twist = twist + (wrist + third @ PALM_M)[:, 0] / PALM_M_PER_TWIST_DEG
        bend = bend - np.degrees(third[:, 0, 1])
    twist, bend = (
        arm[name] + arm["meeting"] * (met - arm[name]) for name, met in (("inward_twist", twist), ("wrist", bend))
    )
    first, second, third = chain(twist, bend)
    thumb_side = rest_lower.T @ rest_hand @ Z
    roll = -arm["pronation"] - np.degrees(np.arctan2(thumb_side[0], thumb_side[2]))
    turns = {
        "clavicle": clavicle,
        "deltoid": swing @ _about(Y, -0.35 * twist) @ rest_upper.T,
        "upperarm": first @ rest_upper.T,
        "lowerarm": second @ _about(Y, 0.15 * roll) @ rest_lower.T,
        "twist": second @ _about(Y, 0.85 * roll) @ rest_lower.T,
        "hand": third @ rest_hand.T,
    }
    return turns | {name: turns["hand"] @ turn for name, turn in _left_fingers(build, rest_hand, arm).items()}


def _left_fingers(build: Build, rest_hand: Floats, arm: dict[str, Floats]) -> dict[str, Floats]:
    back, up, thumbward = rest_hand.T
    turns: dict[str, Floats] = {}
    for number, finger in enumerate(FINGERS):
        direction = unit(build[f"{finger}_02_l"] - build[f"{finger}_01_l"])
        if finger == "thumb":
            # The model's thumb stands far out from the palm, where it would dig into the thigh.
            resting = unit(0.55 * thumbward - 0.8 * up - 0.3 * back)
            whole = np.degrees(np.arccos(direction @ resting))
            closed = _about(unit(np.cross(direction, resting)), np.full_like(arm["curl"], 0.9 * whole))
            axis, bends = (
                unit(np.cross(direction, -0.5 * back - thumbward)),
                [part * arm["curl"] for part in (0.2, 0.6, 1.3)],
            )
        else:
            # The model's fingers are spread, and already a little bent.
            closed = _about(back, np.degrees(np.arcsin(direction @ thumbward)) * (0.65 + arm["curl"] / 200))
            curl = arm["curl"] * (1 - arm["pointing"] * (finger == "index")) + 2.5 * number - 12
            axis, bends = unit(np.cross(direction, -back)), [part * curl for part in (1, 2.4, 3.3)]
        turns |= {f"{finger}_0{bone}": closed @ _about(axis, bend) for bone, bend in enumerate(bends, 1)}
    return turns


def _face(motion: Motion) -> dict[str, Floats]:
    """Eyes go a little further than the head, and blink."""
    gaze = motion.head * [0.25, 0.25, 0] + np.outer(motion.drift(1.9), [0, 4, 0])
    period_s = motion.random.uniform(2.5, 4.5)
    blink = ramp(abs(motion.beats(period_s, period_s) % 1 - 0.5) * period_s, 0.12, 0.02)
    lid = _about(X, 0.7 * gaze[:, 0] * (1 - blink) + 30 * blink + 3)
    return {"jaw": _about(X, motion.jaw), "eye_l": _turn(gaze), "eye_r": _turn(gaze), "lid_l": lid, "lid_r": lid}


def _bone_axes(direction: Floats, hinge: Floats) -> Floats:
    """The rotation that takes -y to a bone's direction, and x as near to its hinge as can be."""
    up = -unit(direction)
    forward = unit(np.cross(hinge, up))
    return np.stack([np.cross(up, forward), up, forward], axis=-1)


def _about(axis: Floats, angles_deg: Floats) -> Floats:
    return rotation_matrices(np.outer(np.radians(angles_deg), axis))


def _turn(angles_deg: Floats) -> Floats:
    return _about(Y, angles_deg[:, 1]) @ _about(X, angles_deg[:, 0]) @ _about(Z, angles_deg[:, 2])


def _apply(rotations: Floats, vectors: Floats) -> Floats:
    return np.asarray(np.einsum("tij,tj->ti", rotations, vectors))
