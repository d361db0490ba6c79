"""A jointed figure with the mannequin's bone names. Like the engine's, it faces +Y, with its left side at +X."""

import numpy as np

from .solids import Solid, axes_of

# name: (parent, offset from it in cm, radius of the flesh between the two)
BONES = {
    "root": (None, (0, 0, 0), 0),
    "pelvis": ("root", (0, 0, 96), 0),
    "spine_01": ("pelvis", (0, 0, 12), 15),
    "spine_03": ("spine_01", (0, 0, 30), 18),
    "neck_01": ("spine_03", (0, 0, 14), 7),
    "head": ("neck_01", (0, 0, 10), 6),
}
for side, sign in (("l", 1), ("r", -1)):
    BONES |= {
        f"upperarm_{side}": ("spine_03", (19 * sign, 0, 6), 7),
        f"lowerarm_{side}": (f"upperarm_{side}", (4 * sign, 0, -28), 6),
        f"hand_{side}": (f"lowerarm_{side}", (2 * sign, 0, -27), 5.5),
        f"thigh_{side}": ("pelvis", (10 * sign, 0, -3), 0),
        f"calf_{side}": (f"thigh_{side}", (0, 0, -43), 9),
        f"foot_{side}": (f"calf_{side}", (0, 0, -42), 7),
        f"ball_{side}": (f"foot_{side}", (0, 15, -4), 4),
    }
CLIP_SECONDS = {"Wave": 4.0, "Dance": 3.0, "Walk": 5.0}
WALK_CM_PER_S = 30.0


def _motion(clip, time_s):
    """The root's travel, and (roll, pitch, yaw) of each joint that moves."""
    beat = np.sin(2 * np.pi * time_s)
    sway = np.sin(2 * np.pi * time_s / CLIP_SECONDS.get(clip, 1))
    if clip == "Wave":
        arm = {"upperarm_r": (0, -100 - 30 * beat, 0), "lowerarm_r": (0, -40 - 35 * beat, 0)}
        return (0, 0, 0), {**arm, "spine_01": (0, 14 * sway, 20 * beat)}
    if clip == "Dance":
        arms = {"upperarm_l": (0, 70 + 55 * beat, 0), "upperarm_r": (0, -70 + 55 * beat, 0)}
        return (0, 0, 0), {**arms, "pelvis": (0, 0, 45 * sway), "spine_01": (0, 18 * beat, 0)}
    if clip == "Walk":
        swings = {"thigh_l": 25, "thigh_r": -25, "upperarm_l": -40, "upperarm_r": 40}
        return (0, WALK_CM_PER_S * time_s, 0), {bone: (angle * beat, 0, 0) for bone, angle in swings.items()}
    return (0, 0, 0), {}


def local_pose(clip, time_s, stature=1.0, root_locked=False):
    """Each bone's (position, axes) relative to its parent."""
    travel, turns = _motion(clip, time_s)
    pose = {
        bone: (np.array(offset) * stature, axes_of(*turns[bone]) if bone in turns else np.eye(3))
        for bone, (_, offset, _) in BONES.items()
    }
    return pose | {"root": (np.zeros(3) if root_locked else np.array(travel, float), np.eye(3))}


def component_pose(local):
    pose = {}
    for bone, (position, axes) in local.items():
        parent_position, parent_axes = pose.get(BONES[bone][0], (np.zeros(3), np.eye(3)))
        pose[bone] = (parent_position + parent_axes @ position, parent_axes @ axes)
    return pose


def flesh(pose, stature, colour):
    """The figure's solids in its own space. The nose shows which way it faces."""
    solids = []
    for bone, (parent, _, radius) in BONES.items():
        if radius:
            start, (end, axes) = pose[parent][0], pose[bone]
            length = np.linalg.norm(end - start)
            along = (end - start) / length
            across = np.cross(along, axes @ (0.6, 0.7, 0.39))
            across /= np.linalg.norm(across)
            limb_axes = np.stack([across, np.cross(along, across), along], axis=1)
            half_size = np.array([radius * stature, radius * stature, length / 2 + radius * stature * 0.7])
            solids.append(Solid("ball", (start + end) / 2, half_size, limb_axes, colour, pattern_cm=45))
    position, axes = pose["head"]
    for offset, radius, tint in (((0, 0, 7), 11, (0.8, 0.55, 0.4)), ((0, 11, 6), 4, (0.1, 0.9, 0.1))):
        solids.append(Solid("ball", position + axes @ offset * stature, np.full(3, radius * stature), axes, tint))
    return solids
