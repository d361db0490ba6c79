"""Linear blend skinning, done once for each frame and shared by every camera and the shadow map."""

import numpy as np
from numba import njit

from rushes.rendering.meshes import SkinnedMesh
from rushes.schemas.arrays import Floats, Ints


def posed_vertices(part: SkinnedMesh, joint_transforms: Floats) -> Floats:
    """(V, 6): position and normal under (J, 4, 4) transforms. Normals are not of unit length."""
    if part.joints.size and not 0 <= part.joints.min() <= part.joints.max() < len(joint_transforms):
        raise ValueError(f"a vertex names a joint outside the skeleton's {len(joint_transforms)}")
    posed = np.zeros((len(part.joints), 6), np.float32)
    _blend(
        np.ascontiguousarray(part.mesh.positions, np.float32),
        np.ascontiguousarray(part.mesh.normals, np.float32),
        np.ascontiguousarray(part.joints, np.int32),
        np.ascontiguousarray(part.weights, np.float32),
        np.ascontiguousarray(joint_transforms, np.float32),
        posed,
    )
    return posed


@njit(cache=True, nogil=True)
def _blend(positions: Floats, normals: Floats, joints: Ints, weights: Floats, transforms: Floats, out: Floats) -> None:
    for vertex in range(len(positions)):
        for slot in range(joints.shape[1]):
            weight, joint = weights[vertex, slot], joints[vertex, slot]
            if weight == 0:
                continue
            for row in range(3):
                out[vertex, row] += weight * transforms[joint, row, 3]
                for column in range(3):
                    share = weight * transforms[joint, row, column]
                    out[vertex, row] += share * positions[vertex, column]
                    out[vertex, 3 + row] += share * normals[vertex, column]
