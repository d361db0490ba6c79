"""From the parameters that FLAME trackers share to our track."""

from dataclasses import dataclass

import numpy as np

from rushes.geometry.cameras import project
from rushes.geometry.rotations import rigid_transforms, rotation_matrices, transform_points
from rushes.preprocessing.head.flame import EYELIDS, NECK, FlameModel
from rushes.schemas.arrays import Floats
from rushes.schemas.track import Track

OPENGL_TO_OPENCV = np.diag([1.0, -1.0, -1.0, 1.0])


@dataclass(frozen=True)
class FlameFit:
    identity: Floats
    expression: Floats
    """(T, 111), as in a track."""
    neck_pose: Floats
    """(T, 3): FLAME's rotation of the head about the neck's joint."""
    flame_to_camera: Floats
    """(T, 4, 4) for the skinned mesh with its root at rest, to OpenCV axes."""
    intrinsics: Floats
    size_px: tuple[int, int]
    confidence: Floats


def track_of(fit: FlameFit, model: FlameModel) -> Track:
    head = model.head(fit.identity, with_eyelids=bool(fit.expression[:, EYELIDS].any()))
    skull_to_flame = rigid_transforms(rotation_matrices(fit.neck_pose), head.joints(fit.expression)[:, NECK])
    head_to_camera = fit.flame_to_camera @ skull_to_flame
    corners, shares = model.landmarks()
    around = head.subset(corners.ravel()).posed(fit.expression, -fit.neck_pose).reshape(-1, *corners.shape, 3)
    landmarks_m = transform_points(head_to_camera, (around * shares[..., None]).sum(axis=2))
    return Track(
        head_model=model.name,
        identity=fit.identity.astype(np.float32),
        expression=fit.expression.astype(np.float32),
        neck=-fit.neck_pose.astype(np.float32),
        head_to_camera=head_to_camera.astype(np.float32),
        intrinsics=fit.intrinsics.astype(np.float32),
        image_size_px=np.array(fit.size_px, np.float32),
        confidence=fit.confidence.astype(np.float32),
        landmarks_px=project(fit.intrinsics, landmarks_m).astype(np.float32),
    )
