"""A skeletal mesh as a few points that follow its bones, in the mesh's own axes and size."""

from __future__ import annotations

import math
import re
from typing import NamedTuple

import unreal

from . import assets
from .formats import JobError, Point

POINTS = 32
RADIUS_HEIGHTS = 0.08
FLOOR_TOLERANCE_HEIGHTS = 0.1
LOOP_TOLERANCE_HEIGHTS = 0.05
MANNEQUIN_FACING_DEG = 90
_NO_FLESH = re.compile(r"^(root|armature|interaction|center_of_mass)$|^vb |(^|_)ik(_|$)|attach|weapon|camera|prop")
_LEFT_AND_RIGHT = [(r"_l$", "_r"), (r"^l_", "r_"), (r"left", "right"), (r"([_ -])l([_ -])", r"\1r\2")]


class Clip(NamedTuple):
    asset: unreal.AnimSequence
    rate: float
    """The asset's own Rate Scale, which Sequencer obeys."""
    length_s: float
    """At that rate."""


def load_clip(path: str) -> Clip:
    asset = assets.load(path, unreal.AnimSequence)
    if asset.get_editor_property("additive_anim_type") != unreal.AdditiveAnimationType.AAT_NONE:
        raise JobError(f"{path} is additive")
    rate = assets.expect(asset.get_editor_property("rate_scale"), float, f"the rate of {path}")
    if rate <= 0 or asset.get_play_length() <= 0:
        raise JobError(f"{path} does not play forward")
    return Clip(asset, rate, asset.get_play_length() / rate)


def standing_height_cm(mesh: unreal.SkeletalMesh) -> float:
    bounds = mesh.get_imported_bounds()
    bottom_cm, top_cm = bounds.origin.z - bounds.box_extent.z, bounds.origin.z + bounds.box_extent.z
    if abs(bottom_cm) >= FLOOR_TOLERANCE_HEIGHTS * top_cm:
        name = assets.package_of(mesh.get_path_name())
        raise JobError(f"{name} does not stand on its origin: it reaches from z = {bottom_cm:.0f} to {top_cm:.0f} cm")
    return top_cm


class Body:
    def __init__(self, mesh: unreal.SkeletalMesh, any_clip: Clip) -> None:
        self.mesh, self.height_cm = mesh, standing_height_cm(mesh)
        self._options = unreal.AnimPoseEvaluationOptions()
        self._options.optional_skeletal_mesh = mesh
        self._options.incorporate_root_motion_into_pose = False  # Obey Force Root Lock, as playback does.

        poses, pose = unreal.AnimPoseExtensions, self._pose(any_clip, 0)
        names = [str(name) for name in poses.get_bone_names(pose) if not _NO_FLESH.search(str(name).lower())]
        rests = {name: poses.get_ref_bone_pose(pose, name, unreal.AnimPoseSpaces.WORLD) for name in names}
        joints = {name: _point(rest.translation) for name, rest in rests.items()}
        joints = {name: joint for name, joint in joints.items() if joint[2] <= self.height_cm}
        if not joints:
            raise JobError(f"{assets.package_of(mesh.get_path_name())} has no bones but its root and helpers")
        self.facing_deg = _facing_deg({name.lower(): joint for name, joint in joints.items()})

        # The highest joint is often at the base of the skull, so one more point rides on it, just under the crown.
        self._head = max(joints, key=lambda name: joints[name][2])
        crown = unreal.Vector(*joints[self._head][:2], (1 - RADIUS_HEIGHTS / 2) * self.height_cm)
        self._crown_on_head = rests[self._head].inverse_transform_location(crown)
        self._bones = _spread_out(joints, _point(crown), POINTS - 1)

    def points_cm(self, clip: Clip, time_s: float) -> list[Point]:
        """Any first few are spread over the whole body."""
        pose = self._pose(clip, time_s)
        head, *bones = (
            unreal.AnimPoseExtensions.get_bone_pose(pose, name, unreal.AnimPoseSpaces.WORLD)
            for name in [self._head, *self._bones]
        )
        return [_point(head.transform_location(self._crown_on_head)), *(_point(bone.translation) for bone in bones)]

    def travel(self, clip: Clip) -> tuple[Point, bool]:
        """How far over the floor one play of the clip carries it, and whether it ends in the pose that it began in."""
        firsts, lasts = self.points_cm(clip, 0), self.points_cm(clip, clip.length_s)
        moves = [(x1 - x0, y1 - y0, z1 - z0) for (x0, y0, z0), (x1, y1, z1) in zip(firsts, lasts)]
        travel_cm = (*centre_of(moves)[:2], 0.0)
        return travel_cm, max(math.dist(move, travel_cm) for move in moves) < LOOP_TOLERANCE_HEIGHTS * self.height_cm

    def _pose(self, clip: Clip, time_s: float) -> unreal.AnimPose:
        asset_time_s = min(time_s * clip.rate, clip.asset.get_play_length())
        return unreal.AnimPoseExtensions.get_anim_pose_at_time(clip.asset, asset_time_s, self._options)


def centre_of(points: list[Point]) -> Point:
    x, y, z = (sum(values) / len(points) for values in zip(*points))
    return x, y, z


def _facing_deg(joints: dict[str, Point]) -> float:
    """The yaw at which the mesh faces: a quarter turn on from its left side, which the names of its bones give."""
    leftward = [
        (joint[0] - joints[twin][0], joint[1] - joints[twin][1], 0.0)
        for name, joint in joints.items()
        for twin in (re.sub(left, right, name) for left, right in _LEFT_AND_RIGHT)
        if twin != name and twin in joints
    ]
    if not leftward:
        return MANNEQUIN_FACING_DEG
    x, y, _ = centre_of(leftward)
    return 90 * round(math.degrees(math.atan2(y, x)) / 90) + 90


def _spread_out(joints: dict[str, Point], start: Point, count: int) -> list[str]:
    """Each next joint is the farthest from `start` and from those before it."""
    gaps_cm = {name: math.dist(joint, start) for name, joint in joints.items()}
    chosen: list[str] = []
    while gaps_cm and len(chosen) < count:
        chosen.append(last := max(gaps_cm, key=gaps_cm.__getitem__))
        del gaps_cm[last]
        gaps_cm = {name: min(gap, math.dist(joints[name], joints[last])) for name, gap in gaps_cm.items()}
    return chosen


def _point(vector: unreal.Vector) -> Point:
    return vector.x, vector.y, vector.z
