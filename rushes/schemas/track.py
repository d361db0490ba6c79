"""The contents of `track.npz`."""

from dataclasses import dataclass, fields
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from rushes.schemas.arrays import Floats


@dataclass(frozen=True)
class Track:
    """A head over T frames. Head axes: x toward the subject's left, y up, z out of the face; metres."""

    head_model: str
    identity: Floats
    """(I,) weights of the head model's shape modes."""
    expression: Floats
    """(T, E) weights of its expressions, eyelids and gaze included."""
    neck: Floats
    """(T, 3) rotation vector of the neck's base, in head axes."""
    head_to_camera: Floats
    """(T, 4, 4)"""
    intrinsics: Floats
    """(T, 3, 3)"""
    image_size_px: Floats
    """(2,) width and height."""
    confidence: Floats
    """(T,) from 0 to 1."""
    landmarks_px: Floats
    """(T, 68, 2)"""

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, file: BinaryIO | Path) -> Self:
        with np.load(file, allow_pickle=False) as stored:
            arrays = {field.name: stored[field.name] for field in fields(cls)}
        return cls(head_model=str(arrays.pop("head_model")), **arrays)
