"""A plan's cameras and actors as matrices."""

import numpy as np

from rushes.geometry.rotations import rigid_transforms, rotation_matrices
from rushes.schemas.arrays import Floats
from rushes.schemas.scene_plan import Actor, CameraPath, Placement, ScenePlan, Vector


def scene_cameras(resolved: ScenePlan) -> tuple[Floats, Floats]:
    """`intrinsics` (C, T, 3, 3) and `camera_to_world` (C, T, 4, 4)."""
    paths = np.stack([path_matrices(slot.paths[0]) for slot in resolved.cameras])
    return np.tile(lens_intrinsics(resolved), (*paths.shape[:2], 1, 1)), subject_to_world(_placement(resolved)) @ paths


def actor_to_world(resolved: ScenePlan, actor: Actor) -> Floats:
    return subject_to_world(_placement(resolved)) @ actor_to_subject(actor)


def actor_to_subject(actor: Actor) -> Floats:
    return _standing_at(actor.offset_m, actor.heading_deg)


def subject_to_world(placement: Placement) -> Floats:
    return _standing_at(placement.position_m, placement.heading_deg)


def lens_intrinsics(plan: ScenePlan) -> Floats:
    focal_px = plan.width * plan.lens.focal_mm / plan.lens.sensor_width_mm
    return np.array([[focal_px, 0, plan.width / 2], [0, focal_px, plan.height / 2], [0, 0, 1]])


def path_matrices(path: CameraPath) -> Floats:
    """Camera to subject, (T, 4, 4)."""
    rows = np.reshape(path.camera_to_subject, (-1, 3, 4))
    return rigid_transforms(rows[..., :3], rows[..., 3])


def _standing_at(position_m: Vector, heading_deg: float) -> Floats:
    return rigid_transforms(rotation_matrices(np.radians([0, heading_deg, 0])), np.array(position_m))


def _placement(resolved: ScenePlan) -> Placement:
    if resolved.placement is None:
        raise ValueError("The plan has no placement yet: settle it first.")
    return resolved.placement
