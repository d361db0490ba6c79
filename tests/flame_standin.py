"""Files laid out as FLAME's are, made from the default head, and FLAME's skinning written out the long way."""

import pickle
import sys
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from unittest.mock import patch

import cv2
import numpy as np
import scipy.sparse

from rushes.preprocessing.faces import topology
from rushes.preprocessing.head.anchors import load_anchors
from rushes.preprocessing.head.model import Part, load_head_model
from rushes.preprocessing.tracking.meshes import track_mesh

ORIGIN_M = np.array([0, -0.02, -0.06])
"""Where the default head's origin lies in this FLAME."""
PARENTS = (None, 0, 1, 1, 1)
Ch = type("Ch", (), {"__module__": "chumpy.ch"})


@cache
def flame_arrays(seed=0):
    head, random = load_head_model(), np.random.default_rng(seed)
    points, count = head.vertices.astype(float), len(head.vertices)

    def smooth_modes(modes, size_m):
        return np.sin(points @ random.normal(0, 20, (3, modes)))[:, None] * random.normal(0, size_m, (3, modes))

    directions = smooth_modes(400, 1e-4).astype(np.float32)
    directions[..., : len(head.identity_basis)] = head.identity_basis.transpose(1, 2, 0)
    directions[..., 300:352] = head.expression_basis.transpose(1, 2, 0)

    is_eye = head.parts >= Part.SCLERA
    eyes = [is_eye & (points[:, 0] > 0), is_eye & (points[:, 0] < 0)]
    chin = load_anchors().on(points, [topology.CHIN])[0]
    jaw = np.clip(1 - np.linalg.norm(points - chin, axis=1) / 0.06, 0, 1) * (1 - head.neck_weights)
    weights = np.column_stack([head.neck_weights, np.zeros(count), jaw, *eyes])
    weights[:, 1] = 1 - weights.sum(axis=1)
    groups = [
        head.neck_weights > 0.8 * head.neck_weights.max(),
        np.linalg.norm(points, axis=1) < 0.07,
        jaw > 0.1,
        *eyes,
    ]
    return {
        "v_template": points + ORIGIN_M,
        "f": head.triangles.astype(np.uint32),
        "shapedirs": directions,
        "posedirs": smooth_modes(36, 5e-4),
        "J_regressor": np.array([group / group.sum() for group in groups]),
        "weights": weights,
        "kintree_table": np.array([[2**32 - 1, *PARENTS[1:]], range(5)], np.int64),
    }


def eyelid_shapes():
    head = load_head_model()
    return [head.expression_basis[head.expression_index(f"eyeBlink{side}")] for side in ("Left", "Right")]


@cache
def landmark_embedding():
    anchors = load_anchors()
    numbers = {frozenset(corners): number for number, corners in enumerate(load_head_model().triangles.tolist())}
    faces = np.array([numbers[frozenset(corners)] for corners in anchors.vertex_ids[topology.USUAL_68].tolist()])
    triangles = load_head_model().vertices[load_head_model().triangles[faces]].astype(float)
    points = anchors.on(load_head_model().vertices, topology.USUAL_68)
    return faces, np.array([np.linalg.lstsq(t.T, point)[0] for t, point in zip(triangles, points, strict=True)])


def write_model(path, seed=0, **changes):
    """As FLAME 2020 is pickled: with a chumpy array and a sparse matrix."""
    content = flame_arrays(seed) | {"bs_style": "lbs"}
    content["J_regressor"] = scipy.sparse.csc_matrix(content["J_regressor"])
    content["shapedirs"], values = Ch(), content["shapedirs"]
    content["shapedirs"].__dict__.update(x=values, _dirty_vars={"x"}, _itr=None)
    module = ModuleType("chumpy.ch")
    module.Ch = Ch
    path.parent.mkdir(parents=True, exist_ok=True)
    with patch.dict(sys.modules, {"chumpy": ModuleType("chumpy"), "chumpy.ch": module}):
        path.write_bytes(pickle.dumps(content | changes, protocol=3))
    return path


def write_landmarks(path):
    faces, shares = landmark_embedding()
    np.save(path, {"full_lmk_faces_idx": faces[None], "full_lmk_bary_coords": shares[None]})


def write_template(path):
    """Its UV layout is the front view. Returns each corner's UV."""
    points, triangles = flame_arrays()["v_template"], flame_arrays()["f"].astype(int)
    uvs = np.round((points[:, :2] - points[:, :2].min(axis=0)) / np.ptp(points[:, :2], axis=0), 5)
    lines = [f"v {x} {y} {z}" for x, y, z in points] + [f"vt {u} {v}" for u, v in uvs[::-1]]
    lines += ["f " + " ".join(f"{corner + 1}/{len(uvs) - corner}" for corner in face) for face in triangles]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines))
    return uvs[triangles]


def rigid(rotation_vector, translation):
    return np.block([[cv2.Rodrigues(np.array(rotation_vector, float))[0], np.c_[translation]], [0, 0, 0, 1]])


def moved(transform, points):
    return points @ transform[:3, :3].T + transform[:3, 3]


def skinned(shape, weights, pose, offsets=0, seed=0):
    """The vertices, and each joint's transform. `pose` is (5, 3) rotation vectors."""
    model = flame_arrays(seed)
    rest = model["v_template"] + model["shapedirs"] @ np.float32([*shape, *weights]) + offsets
    joints = model["J_regressor"] @ rest
    chain = []
    for joint, parent in enumerate(PARENTS):
        if parent is None:
            chain.append(rigid(pose[joint], joints[joint]))
        else:
            chain.append(chain[parent] @ rigid(pose[joint], joints[joint] - joints[parent]))
    transforms = np.array([link @ rigid([0, 0, 0], -joint) for link, joint in zip(chain, joints, strict=True)])
    rest = rest + model["posedirs"] @ np.ravel([cv2.Rodrigues(turn)[0] - np.eye(3) for turn in pose[1:]])
    return sum(model["weights"][:, [joint]] * moved(transforms[joint], rest) for joint in range(5)), transforms


@dataclass(frozen=True)
class KnownHead:
    """A performance of the default head, as FLAME's parameters, with a little of jaw and eyes added."""

    shape: np.ndarray
    weights: np.ndarray
    eyelids: np.ndarray
    poses: np.ndarray
    """(T, 5, 3), with the root at rest."""
    vertices: np.ndarray
    """(T, V, 3) in FLAME's space."""
    joint_transforms: np.ndarray
    to_camera: np.ndarray

    def in_camera(self):
        return np.array(list(map(moved, self.to_camera, self.vertices)))


def known_head(performance, jaw_rad=0.02, has_eyelids=True, offsets=0, seed=0):
    head, frames, random = load_head_model(), len(performance.turns), np.random.default_rng(1)
    shape = np.concatenate([performance.identity, random.normal(0, 0.3, 300 - len(performance.identity))])
    weights = np.hstack([performance.expression, random.normal(0, 0.2, (1, 48)).repeat(frames, axis=0)])
    eyelids = np.zeros((frames, 2))
    if has_eyelids:
        blinks = [head.expression_index(f"eyeBlink{side}") for side in ("Left", "Right")]
        eyelids, weights[:, blinks] = weights[:, blinks] + [0.15, -0.05], 0
    poses = np.zeros((frames, 5, 3))
    poses[:, 1], poses[:, 2], poses[:, 3:] = performance.turns, [jaw_rad, jaw_rad / 3, 0], [[0, 0.1, 0], [0.05, 0, 0]]
    meshes = [skinned(shape, *frame, offsets, seed) for frame in zip(weights, poses, strict=True)]
    vertices, transforms = map(np.array, zip(*meshes, strict=True))
    vertices += np.tensordot(eyelids, eyelid_shapes(), 1)
    to_camera = performance.head_to_camera @ rigid([0, 0, 0], -ORIGIN_M) @ np.linalg.inv(transforms[:, 1])
    return KnownHead(shape, weights, eyelids, poses, vertices, transforms, to_camera)


def pixels_of(intrinsics, camera_points):
    return camera_points[..., :2] / camera_points[..., 2:] * np.diag(intrinsics)[:2] + intrinsics[:2, 2]


def landmarks_of(vertices):
    faces, shares = landmark_embedding()
    return (vertices[:, flame_arrays()["f"][faces]] * shares[..., None]).sum(axis=2)


def reprojection_error_px(track, flame, head, intrinsics):
    """The worst of all vertices, and of the landmarks."""
    truth = head.in_camera()
    ours = np.array(list(map(pixels_of, track.intrinsics, track_mesh(track, flame).frames())))
    errors = ours - pixels_of(intrinsics, truth), track.landmarks_px - pixels_of(intrinsics, landmarks_of(truth))
    return max(np.linalg.norm(error, axis=2).max() for error in errors)
