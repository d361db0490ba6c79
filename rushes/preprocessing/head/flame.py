"""FLAME as a head model. Its own axes are ours: x toward the subject's left, y up, z out of the face; metres."""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Self

import numpy as np

from rushes.geometry.rotations import rotation_matrices
from rushes.preprocessing.head.flame_files import EYELID_FILES, FlameFiles
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.errors import SetupError
from rushes.storage.pickles import PickleError, array_of, read_npy_object, read_pickle

SHAPE_MODES, EXPRESSION_MODES = 300, 100
# The columns of a track's `expression`. Rotations are vectors. Of eyes and lids, the subject's left comes first.
WEIGHTS, JAW_AND_EYES, EYELIDS = slice(0, 100), slice(100, 109), slice(109, 111)
ROOT, NECK = 0, 1
PARENTS = [ROOT, NECK, NECK, NECK]
"""Of the neck, the jaw and the two eyes."""


@dataclass(frozen=True)
class FlameHead:
    """One person's FLAME."""

    vertices: Floats
    expression_basis: Floats
    """(100, V, 3)"""
    pose_basis: Floats
    """(36, V, 3): corrections for the rotation matrices of the four joints below the root."""
    eyelid_basis: Floats
    """(2, V, 3)"""
    skin_weights: Floats
    """(V, 5)"""
    rest_joints: Floats
    joint_basis: Floats
    """(100, 5, 3): expressions move the joints too."""

    def joints(self, expression: Floats) -> Floats:
        """(T, 5, 3) in FLAME's space, before any rotation."""
        return np.asarray(self.rest_joints + np.tensordot(expression[:, WEIGHTS], self.joint_basis, 1))

    def posed(self, expression: Floats, neck: Floats) -> Floats:
        """(T, V, 3) in head axes: from the neck's joint, turning with the skull. `neck` undoes FLAME's neck pose."""
        expression, frames = expression.astype(np.float32), len(neck)
        vectors = np.concatenate([-neck[:, None], expression[:, JAW_AND_EYES].reshape(frames, 3, 3)], axis=1)
        turns = rotation_matrices(vectors).astype(np.float32)
        rest = self.vertices + np.tensordot(expression[:, WEIGHTS], self.expression_basis, 1)
        rest += np.tensordot((turns - np.eye(3, dtype=np.float32)).reshape(frames, -1), self.pose_basis, 1)
        joints = self.joints(expression)[:, :, None]
        pivot = joints[:, NECK]
        # Pixel3DMM adds the eyelids after skinning, so they stay in the axes of the neck's base.
        with_base = (rest - pivot) * self.skin_weights[:, ROOT, None]
        with_base += np.tensordot(expression[:, EYELIDS], self.eyelid_basis, 1)
        points: Floats = with_base @ turns[:, 0] + (rest - pivot) * self.skin_weights[:, NECK, None]
        for joint in range(NECK + 1, joints.shape[1]):
            turned = (rest - joints[:, joint]) @ turns[:, joint - 1].transpose(0, 2, 1) + joints[:, joint] - pivot
            points += turned * self.skin_weights[:, joint, None]
        return points

    def subset(self, vertex_ids: Ints) -> Self:
        return replace(
            self,
            vertices=self.vertices[vertex_ids],
            expression_basis=self.expression_basis[:, vertex_ids],
            pose_basis=self.pose_basis[:, vertex_ids],
            eyelid_basis=self.eyelid_basis[:, vertex_ids],
            skin_weights=self.skin_weights[vertex_ids],
        )


@dataclass(frozen=True)
class FlameModel:
    name: str
    files: FlameFiles
    vertices: Floats
    triangles: Ints
    basis: Floats
    """(400, V, 3): shape modes, then expressions."""
    pose_basis: Floats
    joint_regressor: Floats
    skin_weights: Floats

    def head(self, identity: Floats, with_eyelids: bool) -> FlameHead:
        vertices = self.vertices + np.tensordot(identity[:SHAPE_MODES].astype(np.float32), self.basis[:SHAPE_MODES], 1)
        if len(identity) > SHAPE_MODES:
            vertices += identity[SHAPE_MODES:].reshape(vertices.shape)
        expressions = self.basis[SHAPE_MODES:]
        return FlameHead(
            vertices=vertices,
            expression_basis=expressions,
            pose_basis=self.pose_basis,
            eyelid_basis=self.eyelids() if with_eyelids else np.zeros_like(expressions[:2]),
            skin_weights=self.skin_weights,
            rest_joints=self.joint_regressor @ vertices,
            joint_basis=self.joint_regressor @ expressions,
        )

    def eyelids(self) -> Floats:
        paths = [self.files.require(name, about="Pixel3DMM's eyelid shape") for name in EYELID_FILES]
        try:
            return np.stack([np.load(path).reshape(self.vertices.shape) for path in paths]).astype(np.float32)
        except (ValueError, EOFError) as error:
            raise SetupError(f"{paths[0]} and {paths[1].name} are not eyelid shapes of this FLAME: {error}") from None

    def landmarks(self) -> tuple[Ints, Floats]:
        """The corners (68, 3) around each of the usual points, and their shares."""
        names = ("landmark_embedding.npy", "landmark_embedding_with_eyes.npy")
        path = self.files.require(*names, about="the 68 points on FLAME, from MICA or VHAP")
        try:
            content = read_npy_object(path.read_bytes())
            triangles = array_of(content, "full_lmk_faces_idx").ravel()[:68].astype(int).reshape(68)
            return self.triangles[triangles], array_of(content, "full_lmk_bary_coords").reshape(-1, 3)[:68]
        except (ValueError, IndexError) as error:
            raise SetupError(f"{path} cannot be read as 68 points on FLAME: {error}") from None

    def corner_uv(self) -> Floats:
        """(F, 3, 2), from a template mesh that has texture coordinates. MICA's has none."""
        for path in self.files.find("head_template.obj", "head_template_mesh.obj"):
            rows = [line.split() for line in path.read_text(encoding="utf-8-sig").splitlines() if line.strip()]
            if uvs := [row[1:3] for row in rows if row[0] == "vt"]:
                corners = np.array([[c.split("/")[:2] for c in row[1:]] for row in rows if row[0] == "f"], int) - 1
                if not np.array_equal(corners[..., 0], self.triangles):
                    raise SetupError(f"{path} has other triangles than {self.name}")
                return np.asarray(np.array(uvs, np.float32)[corners[..., 1]])
        raise SetupError("FLAME's UV layout is in a Pixel3DMM or VHAP checkout: name one among the places of FLAME")


@lru_cache(2)
def load_flame(name: str, files: FlameFiles) -> FlameModel:
    path = files.model_file(name)
    try:
        return FlameModel(name, files, *_arrays_in(path))
    except PickleError as error:
        raise SetupError(f"{path} cannot be read as FLAME: {error}") from None


def _arrays_in(path: Path) -> tuple[Floats, Ints, Floats, Floats, Floats, Floats]:
    content = read_pickle(path.read_bytes())
    count = len(array_of(content, "v_template"))

    def checked(key: str, *shape: int) -> Floats:
        values = array_of(content, key)
        if values.shape != shape:
            raise PickleError(f"its {key} is {values.shape}, where {shape} is expected")
        if not np.isfinite(values).all():
            raise PickleError(f"its {key} is not finite")
        return np.ascontiguousarray(np.moveaxis(values, 2, 0) if values.ndim == 3 else values, np.float32)

    triangles = array_of(content, "f").astype(np.int32)
    if triangles.shape[1:] != (3,) or not triangles.size or not 0 <= triangles.min() <= triangles.max() < count:
        raise PickleError("its f is not a list of triangles")
    if checked("kintree_table", 2, 5)[0, 1:].tolist() != PARENTS:
        raise PickleError("its joints are not FLAME's root, neck, jaw and eyes")
    return (
        checked("v_template", count, 3),
        triangles,
        checked("shapedirs", count, 3, SHAPE_MODES + EXPRESSION_MODES),
        checked("posedirs", count, 3, 36),
        checked("J_regressor", 5, count),
        checked("weights", count, 5),
    )
