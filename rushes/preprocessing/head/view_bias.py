"""How the face network errs as a head turns: its outline slides, its far side is a guess, its depth is not to scale.

`tools/derive_anchors.py` measures that on renders of the default head.
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

import numpy as np

from rushes.geometry.rotations import nearest_rotations
from rushes.preprocessing.faces import topology
from rushes.preprocessing.head.model import FACING_CAMERA
from rushes.schemas.arrays import Floats

VIEW_BIAS_TABLE = Path(__file__).with_name("view_bias.csv")
YAW_KNOTS_RAD = np.radians([-60, -45, -30, -15, 0, 15, 30, 45, 60])
MAX_PITCH_RAD = np.radians(30)
RIGID_POINTS = [*topology.NOSE, *topology.CHEEKS_AND_BROW_RIDGE, *topology.OUTLINE]


@dataclass(frozen=True)
class Seeming:
    """The average face, moved and scaled onto the network's points as they are."""

    rotations: Floats
    """(T, 3, 3), head to camera."""
    px_per_m: Floats
    yaw_shares: Floats
    """(T, K): of each knot."""
    terms: Floats
    """(T, 2K): those, and those times the pitch."""

    @classmethod
    def of(cls, points_px: Floats, average_m: Floats) -> Self:
        seen, average = points_px[:, RIGID_POINTS], average_m[RIGID_POINTS] - average_m[RIGID_POINTS].mean(axis=0)
        seen = seen - seen.mean(axis=1, keepdims=True)
        rotations = nearest_rotations(seen.transpose(0, 2, 1) @ average)
        px_per_m = np.sqrt((seen**2).sum(axis=(1, 2)) / (average**2).sum()) + 1e-9
        x, y, z = (FACING_CAMERA @ rotations)[:, 2].T  # Toward the camera, in head axes.
        yaw, pitch = np.arctan2(-x, z), np.arcsin(y.clip(-1, 1)).clip(-MAX_PITCH_RAD, MAX_PITCH_RAD)
        shares = np.column_stack([np.interp(yaw, YAW_KNOTS_RAD, knot) for knot in np.eye(len(YAW_KNOTS_RAD))])
        return cls(rotations, px_per_m, shares, np.hstack([shares, shares * pitch[:, None]]))


@dataclass(frozen=True)
class ViewBias:
    offsets_m: Floats
    """(2K, 470, 3) in head axes, from the anchor to the network's point."""
    spreads_m: Floats
    """(K, 470, 2): the RMS error that is left, across the view and in depth."""

    def offsets_px(self, seeming: Seeming, points: list[int]) -> Floats:
        offsets_m = np.tensordot(seeming.terms, self.offsets_m[:, points], 1)
        return np.asarray(offsets_m @ seeming.rotations.transpose(0, 2, 1) * seeming.px_per_m[:, None, None])

    def spreads_at_m(self, seeming: Seeming, points: list[int]) -> Floats:
        return np.tensordot(seeming.yaw_shares, self.spreads_m[:, points], 1)


@cache
def load_view_bias() -> ViewBias:
    table_m = np.loadtxt(VIEW_BIAS_TABLE, delimiter=",") / 1000
    offsets_m, spreads_m = np.split(table_m, [6 * len(YAW_KNOTS_RAD)], axis=1)
    return ViewBias(
        offsets_m.reshape(len(table_m), -1, 3).transpose(1, 0, 2),
        spreads_m.reshape(len(table_m), -1, 2).transpose(1, 0, 2),
    )
