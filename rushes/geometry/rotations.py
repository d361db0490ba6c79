"""Rotation vectors and matrices, over any leading axes."""

import numpy as np

from rushes.schemas.arrays import Floats


def rotation_matrices(vectors: Floats) -> Floats:
    angle = np.linalg.norm(vectors, axis=-1)[..., None, None]
    cross = np.cross(np.eye(3), vectors[..., None, :])
    # sinc keeps Rodrigues' formula exact at zero.
    matrices: Floats = (
        np.eye(3) + np.sinc(angle / np.pi) * cross + np.sinc(angle / (2 * np.pi)) ** 2 / 2 * cross @ cross
    )
    return matrices


def rotation_vectors(matrices: Floats) -> Floats:
    """For rotations of less than half a turn."""
    skew = (matrices - np.swapaxes(matrices, -1, -2)) / 2
    sine_axis = np.stack([skew[..., 2, 1], skew[..., 0, 2], skew[..., 1, 0]], axis=-1)
    cosine = (np.trace(matrices, axis1=-2, axis2=-1) - 1) / 2
    angle = np.arctan2(np.linalg.norm(sine_axis, axis=-1), cosine)
    vectors: Floats = sine_axis / np.sinc(angle / np.pi)[..., None]
    return vectors


def nearest_rotations(matrices: Floats) -> Floats:
    left, _, right = np.linalg.svd(matrices)
    left[..., 2] *= np.linalg.det(left @ right)[..., None]
    rotations: Floats = left @ right
    return rotations


def rigid_transforms(rotations: Floats, translations: Floats) -> Floats:
    transforms = np.zeros((*rotations.shape[:-2], 4, 4))
    transforms[..., :3, :3], transforms[..., :3, 3], transforms[..., 3, 3] = rotations, translations, 1
    return transforms


def transform_points(transforms: Floats, points: Floats) -> Floats:
    """(..., 4, 4) applied to (..., N, 3)."""
    return points @ np.swapaxes(transforms[..., :3, :3], -1, -2) + transforms[..., None, :3, 3]
