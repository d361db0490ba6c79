"""What a head does, in terms that depend on neither its shape nor the camera's lens."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from rushes.geometry.cameras import project
from rushes.geometry.rotations import nearest_rotations
from rushes.geometry.vectors import unit
from rushes.preprocessing.head.flame_files import FlamePlaces
from rushes.preprocessing.tracking.closures import Closures
from rushes.schemas.arrays import Floats, Ints
from rushes.schemas.track import Track


@dataclass(frozen=True)
class Acting:
    turns: Floats
    """(T, 3, 3) from head axes to those of a camera that looks straight at the head."""
    place_px: Floats
    """(T, 2) of the joint between skull and neck."""
    px_per_m: Floats
    """(T,) there."""
    expression: Floats
    gaps_m: Floats
    """(T, 7) between lids and between lips."""
    shut: Floats
    """(T, 7): 1 where those touch, and 0 where they are well apart."""
    confidence: Floats

    def __len__(self) -> int:
        return len(self.turns)

    @classmethod
    def of(cls, track: Track, flame: FlamePlaces = None) -> Self:
        poses, closures = track.head_to_camera.astype(np.float64), Closures(track, flame)
        joints_m, gaps_m = poses[:, :3, 3], closures.gaps_m(track.expression)
        return cls(
            turns=sight_axes(joints_m).transpose(0, 2, 1) @ poses[:, :3, :3],
            place_px=project(track.intrinsics, joints_m[:, None])[:, 0],
            px_per_m=track.intrinsics[:, 1, 1] / joints_m[:, 2],
            expression=track.expression,
            gaps_m=gaps_m,
            shut=closures.shut(gaps_m),
            confidence=track.confidence,
        )

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def at(self, rows: Ints | slice) -> Self:
        return type(self)(*(values[rows] for values in vars(self).values()))

    def toward(self, other: Self, shares: Floats) -> Self:
        """Each frame, this share of the way to the other's."""
        mixed = type(self)(
            *(
                own + (others - own) * shares.reshape(-1, *[1] * (own.ndim - 1))
                for own, others in zip(vars(self).values(), vars(other).values(), strict=True)
            )
        )
        return replace(mixed, turns=nearest_rotations(mixed.turns))


def sight_axes(points_m: Floats) -> Floats:
    """(..., 3, 3): the axes of a camera that is turned, without roll, to look at each point."""
    forward = unit(points_m)
    right = unit(np.cross([0.0, 1.0, 0.0], forward))
    return np.stack([right, np.cross(forward, right), forward], axis=-1)
