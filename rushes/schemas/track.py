"""The contents of `track.npz`."""

from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import BinaryIO, Self

import numpy as np

from rushes.schemas.arrays import Floats, Ints

FRAME_ARRAYS = ("expression", "neck", "head_to_camera", "intrinsics", "confidence", "landmarks_px")


@dataclass(frozen=True)
class Track:
    """A head over T frames. Head axes: x toward the subject's left, y up, z out of the face; metres."""

    head_model: str
    identity: Floats
    """(I,) weights of the head model's shape modes. FLAME's may be followed by an offset for each vertex."""
    expression: Floats
    """(T, E) weights of its expressions, eyelids and gaze included. FLAME's jaw and eye rotations are among them."""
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

    def frames_at(self, rows: Ints | slice) -> Self:
        return replace(self, **{name: getattr(self, name)[rows] for name in FRAME_ARRAYS})

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, allow_pickle=False, **vars(self))

    @classmethod
    def load(cls, file: BinaryIO | Path) -> Self:
        with np.load(file, allow_pickle=False) as stored:
            arrays = {field.name: stored[field.name] for field in fields(cls)}
        return cls(head_model=str(arrays.pop("head_model")), **arrays)
