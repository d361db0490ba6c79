"""The figures' joints. Parents come before their children, and every joint's rest axes are the body's."""

import numpy as np

from rushes.geometry.rotations import rigid_transforms
from rushes.schemas.arrays import Floats

HEIGHT_M = 1.7
"""Figures are dressed and animated at this height, from sole to crown, and scaled afterwards."""
SIDES = ("l", "r")
MIRROR = np.array([-1.0, 1, 1])
FINGERS = ("thumb", "index", "middle", "ring", "pinky")


def _side(side: str) -> dict[str, tuple[str, str]]:
    joints = {
        "eye": ("head", "eye"),
        "lid": ("head", "eye"),
        "clavicle": ("spine_03", "clavicle"),
        "upperarm": ("clavicle", "shoulder"),
        "deltoid": ("clavicle", "shoulder"),
        "lowerarm": ("upperarm", "elbow"),
        "twist": ("lowerarm", "elbow"),
        "hand": ("lowerarm", "hand"),
        "thigh": ("pelvis", "upper-leg"),
        "calf": ("thigh", "knee"),
        "foot": ("calf", "ankle"),
        "ball": ("foot", "foot-1"),
    }
    for number, finger in enumerate(FINGERS, 1):
        for bone in (1, 2, 3):
            joints[f"{finger}_0{bone}"] = (f"{finger}_0{bone - 1}" if bone > 1 else "hand", f"finger-{number}-{bone}")
    return {
        f"{name}_{side}": (f"{parent}_{side}" if parent in joints else parent, f"{side}-{marker}")
        for name, (parent, marker) in joints.items()
    }


JOINTS = {
    "pelvis": ("pelvis", "pelvis"),
    "spine_01": ("pelvis", "spine-4"),
    "spine_02": ("spine_01", "spine-3"),
    "spine_03": ("spine_02", "spine-2"),
    "neck_01": ("spine_03", "neck"),
    "head": ("neck_01", "head"),
    "jaw": ("head", "mouth"),
    **_side("l"),
    **_side("r"),
}
"""Each joint's parent, and the marker in MakeHuman's mesh where it lies."""
INDEX = {name: index for index, name in enumerate(JOINTS)}
ARM = ("deltoid", "upperarm", "lowerarm", "twist", "hand", *FINGERS)


def share(weights: Floats, *prefixes: str) -> Floats:
    """How much each vertex follows the joints whose names start so."""
    return np.asarray(weights[:, [index for name, index in INDEX.items() if name.startswith(prefixes)]].sum(axis=1))


def bound_to(**shares: Floats | float) -> Floats:
    """Skin weights (..., J) from joints' names."""
    return np.asarray(sum(np.multiply.outer(part, np.eye(len(INDEX))[INDEX[name]]) for name, part in shares.items()))


def skinning_matrices(joints_m: Floats, turns: dict[str, Floats], pelvis_m: Floats) -> Floats:
    """(T, J, 4, 4) from rotations (T, 3, 3) in the body's axes. A joint without one turns with its parent."""
    skinning = np.zeros((len(pelvis_m), len(INDEX), 4, 4))
    for index, (name, (parent, _)) in enumerate(JOINTS.items()):
        above = skinning[:, INDEX[parent]]
        position = above[:, :3, :3] @ joints_m[index] + above[:, :3, 3] if index else pelvis_m
        turn = turns.get(name, above[:, :3, :3])
        skinning[:, index] = rigid_transforms(turn, position - turn @ joints_m[index])
    return skinning
