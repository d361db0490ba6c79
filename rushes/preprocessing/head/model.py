"""A linear head with a bending neck. Axes: x toward the subject's left, y up, z out of the face; metres."""

from dataclasses import dataclass, fields, replace
from enum import IntEnum
from functools import cache
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rushes.geometry.rotations import rotation_matrices
from rushes.preprocessing.head.cached import HEAD_MODEL_NAME, ensure_head_model
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.errors import SetupError

FACING_CAMERA = np.diag([1.0, -1.0, -1.0])
"""The rotation from head axes to camera axes for an upright head that looks into the lens."""


class Part(IntEnum):
    SKIN = 0
    MOUTH_CAVITY = 1
    TONGUE = 2
    TEETH = 3
    SCLERA = 4
    IRIS = 5
    PUPIL = 6


@dataclass(frozen=True)
class HeadModel:
    """The origin is the joint between skull and neck."""

    vertices: Floats
    """(V, 3) of the average head at rest."""
    triangles: Ints
    identity_basis: Floats
    """(I, V, 3), scaled so that weights are about standard normal."""
    identity_names: NDArray[np.str_]
    expression_basis: Floats
    """(52, V, 3), for weights from 0 to 1."""
    expression_names: NDArray[np.str_]
    neck_weights: Floats
    """(V,): 0 moves with the skull, 1 with the base of the neck."""
    parts: Ints
    lip_weights: Floats
    """(V,): 1 on the red of the lips."""

    def shaped(self, identity: Floats) -> Floats:
        shape: Floats = self.vertices + np.tensordot(identity.astype(np.float32), self.identity_basis, 1)
        return shape

    def posed(self, shape: Floats, expression: Floats, neck: Floats) -> Floats:
        """(T, V, 3) in head axes, from a `shaped` head, expressions (T, 52) and neck rotation vectors (T, 3)."""
        points: Floats = shape + np.tensordot(expression.astype(np.float32), self.expression_basis, 1)
        bending = np.flatnonzero(self.neck_weights)
        turn = (rotation_matrices(neck) - np.eye(3)).astype(np.float32)
        points[:, bending] += points[:, bending] @ turn.transpose(0, 2, 1) * self.neck_weights[bending, None]
        return points

    def subset(self, vertex_ids: Ints) -> Self:
        """The same model at only these vertices, without triangles."""
        return replace(
            self,
            vertices=self.vertices[vertex_ids],
            triangles=self.triangles[:0],
            identity_basis=self.identity_basis[:, vertex_ids],
            expression_basis=self.expression_basis[:, vertex_ids],
            neck_weights=self.neck_weights[vertex_ids],
            parts=self.parts[vertex_ids],
            lip_weights=self.lip_weights[vertex_ids],
        )

    def expression_index(self, name: str) -> int:
        return int(self.expression_names.tolist().index(name))


@cache
def load_head_model(name: str = HEAD_MODEL_NAME) -> HeadModel:
    if name != HEAD_MODEL_NAME:
        raise SetupError(f"this release has no head model named {name!r}; it has {HEAD_MODEL_NAME!r}")
    with np.load(ensure_head_model(), allow_pickle=False) as stored:
        return HeadModel(**{field.name: stored[field.name] for field in fields(HeadModel)})
