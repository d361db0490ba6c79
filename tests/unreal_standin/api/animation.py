"""Skeletons, skeletal meshes, clips, and poses sampled from them."""

from __future__ import annotations

import numpy as np

from .. import figures
from ..engine import engine
from ..solids import Solid, angles_of
from .assets import Asset
from .core import Transform, vector
from .strict import Array, Name, Object, Property, StructBase, declare_enum

AdditiveAnimationType = declare_enum(
    "AdditiveAnimationType", "AAT_NONE AAT_LOCAL_SPACE_BASE AAT_ROTATION_OFFSET_MESH_SPACE"
)
AnimDataEvalType = declare_enum("AnimDataEvalType", "SOURCE RAW COMPRESSED")
AnimPoseSpaces = declare_enum("AnimPoseSpaces", "LOCAL WORLD")


class BoxSphereBounds(StructBase):
    origin = Property("Vector", ())
    box_extent = Property("Vector", ())
    sphere_radius = Property("float", 0.0)


def bounds_of(solids):
    corners = np.concatenate([solid.corners() for solid in solids]) if solids else np.zeros((1, 3))
    extent = np.ptp(corners, axis=0) / 2
    return BoxSphereBounds(vector(corners.min(0) + extent), vector(extent), float(np.linalg.norm(extent)))


class Skeleton(Asset):
    compatible_skeletons = Property("Array[Skeleton]", (), assignable=False)
    _is_humanoid = True


def _skeleton_tag(asset):
    return {"Skeleton": f"/Script/Engine.Skeleton'{asset.get_editor_property('skeleton').get_path_name()}'"}


class SkeletalMesh(Asset):
    skeleton = Property("Skeleton", writable=False)
    _stature, _colour = 1.0, (0.9, 0.12, 0.08)
    _tags = _skeleton_tag

    def _solids(self, clip=None, time_s=0.0):
        if not self.skeleton._is_humanoid:
            return [Solid("box", np.array([0.0, 0.0, 20.0]), np.full(3, 20.0))]
        if clip is None or clip.get_editor_property("skeleton") is not self.skeleton:
            pose = figures.local_pose(None, 0.0, self._stature)
        else:
            pose = clip._pose(time_s, self._stature)
        return figures.flesh(figures.component_pose(pose), self._stature, self._colour)

    def get_bounds(self):
        return bounds_of(self._solids())

    def get_imported_bounds(self):
        return self.get_bounds()


class AnimationAsset(Asset):
    skeleton = Property("Skeleton", attribute=False, writable=False)

    def get_play_length(self):
        return self.sequence_length


class AnimSequenceBase(AnimationAsset):
    sequence_length = Property("float32", 0.0, writable=False)
    rate_scale = Property("float32", 1.0, attribute=False)


class AnimSequence(AnimSequenceBase):
    additive_anim_type = Property("AdditiveAnimationType", AdditiveAnimationType.AAT_NONE, attribute=False)
    enable_root_motion = Property("bool", False, attribute=False)
    force_root_lock = Property("bool", False, attribute=False)

    def _tags(self):
        additive = "AAT_LocalSpaceBase" if self._values["additive_anim_type"].value else "AAT_None"
        return _skeleton_tag(self) | {"SequenceLength": f"{self.sequence_length:f}", "AdditiveAnimType": additive}

    def _pose(self, time_s, stature, extracts_root=False, ignores_lock=False):
        locked = self._values["force_root_lock"] or (extracts_root and self._values["enable_root_motion"])
        return figures.local_pose(self.get_name(), time_s, stature, locked and not ignores_lock)


class AnimPoseEvaluationOptions(StructBase):
    evaluation_type = Property("AnimDataEvalType", AnimDataEvalType.RAW)
    should_retarget = Property("bool", True)
    extract_root_motion = Property("bool", False)
    incorporate_root_motion_into_pose = Property("bool", True)
    optional_skeletal_mesh = Property("SkeletalMesh")
    retrieve_additive_as_full_pose = Property("bool", True)
    evaluate_curves = Property("bool", True)


class AnimPose(StructBase):
    _spaces = ({}, {})
    _stature = 1.0

    def is_valid(self):
        return bool(self._spaces[0])

    def get_bone_names(self) -> Array[Name]:
        return list(self._spaces[0])

    def get_bone_pose(self, bone_name: Name, space: AnimPoseSpaces = AnimPoseSpaces.LOCAL):
        found = self._spaces[space.value].get(str(bone_name).lower())
        if found is None:
            engine.log("LogAnimationPoseScripting", f"No bone with name {bone_name} was found", "Warning")
            return Transform()
        return Transform(vector(found[0]), angles_of(found[1]))

    def get_ref_bone_pose(self, bone_name: Name, space: AnimPoseSpaces = AnimPoseSpaces.LOCAL):
        return _anim_pose(figures.local_pose(None, 0.0, self._stature)).get_bone_pose(bone_name, space)


def _anim_pose(local, stature=1.0):
    pose = AnimPose()
    pose._spaces, pose._stature = (local, figures.component_pose(local)), stature
    return pose


class AnimPoseExtensions(Object):
    @staticmethod
    def get_anim_pose_at_time(
        animation_sequence_base: AnimSequenceBase, time: float, evaluation_options: AnimPoseEvaluationOptions
    ):
        """Without a mesh the pose has the skeleton's proportions, not the character's."""
        mesh = evaluation_options.optional_skeletal_mesh
        stature = mesh._stature if mesh and evaluation_options.should_retarget else 1.0
        if not 0 <= np.float32(time) <= animation_sequence_base.sequence_length:
            engine.log("LogAnimationPoseScripting", f"Invalid time value {time:f}", "Warning")
            return AnimPose()
        ignores_lock = evaluation_options.incorporate_root_motion_into_pose
        local = animation_sequence_base._pose(time, stature, evaluation_options.extract_root_motion, ignores_lock)
        return _anim_pose(local, stature)

    @staticmethod
    def get_reference_pose(skeleton: Skeleton):
        pose = figures.local_pose(None, 0.0)
        return _anim_pose(pose if skeleton._is_humanoid else {"root": pose["root"]})

    @staticmethod
    def is_valid(pose: AnimPose):
        return pose.is_valid()

    @staticmethod
    def get_bone_names(pose: AnimPose):
        return pose.get_bone_names()

    @staticmethod
    def get_bone_pose(pose: AnimPose, bone_name: Name, space: AnimPoseSpaces = AnimPoseSpaces.LOCAL):
        return pose.get_bone_pose(bone_name, space)

    @staticmethod
    def get_ref_bone_pose(pose: AnimPose, bone_name: Name, space: AnimPoseSpaces = AnimPoseSpaces.LOCAL):
        return pose.get_ref_bone_pose(bone_name, space)
