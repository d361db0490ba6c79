"""Where each face point lies on the head's surface. `tools/derive_anchors.py` makes the table."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rushes.schemas.arrays import Floats, Ints

ANCHOR_TABLE = Path(__file__).with_name("anchors.csv")


@dataclass(frozen=True)
class Anchors:
    vertex_ids: Ints
    """(470, 3)"""
    shares: Floats
    """(470, 3) barycentric weights."""

    def on(self, vertex_values: Floats, points: list[int]) -> Floats:
        """(..., V, C) to (..., len(points), C)."""
        return self.blend(vertex_values[..., self.vertex_ids[points], :], points)

    def blend(self, corner_values: Floats, points: list[int]) -> Floats:
        """(..., len(points), 3, C) to (..., len(points), C)."""
        return np.asarray((corner_values * self.shares[points, :, None]).sum(axis=-2))


@cache
def load_anchors() -> Anchors:
    table = np.loadtxt(ANCHOR_TABLE, delimiter=",", skiprows=1, dtype=np.float32)
    shares = table[:, 3:6] / table[:, 3:6].sum(axis=1, keepdims=True)
    return Anchors(table[:, :3].astype(int), shares)
