"""What every metric looks like to the loop that feeds it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rushes.schemas.arrays import Floats, Pixels
from rushes.schemas.evaluation import VideoScore
from rushes.trainers.metrics.matching import Entry


@dataclass(frozen=True)
class Frames:
    """A few that follow each other."""

    rgb: Pixels
    """(N, H, W, 3)"""
    device: torch.device

    @cached_property
    def levels(self) -> Tensor:
        """(N, 3, H, W) uint8."""
        return torch.from_numpy(self.rgb).to(self.device).permute(0, 3, 1, 2).contiguous()

    @cached_property
    def shares(self) -> Tensor:
        """(N, 3, H, W) from 0 to 1."""
        return self.levels / 255


class Opening(NamedTuple):
    """The first frames, which are never scored: a method may simply copy the reference."""

    entry: Entry
    reference: Pixels
    generated: Frames | None


class SetScore(NamedTuple):
    value: float
    videos: int
    scored: int


class Estimator:
    """For each video: `begin`, `add` for each run of frames after the first, then `end`."""

    weights_sha256: str | None = None

    def begin(self, opening: Opening) -> None:
        pass

    def add(self, generated: Frames, real: Frames) -> None:
        pass

    def end(self) -> dict[str, VideoScore]:
        return {}


class FrameMean(Estimator):
    """A metric that is the mean of a value for each frame."""

    name: str

    def begin(self, opening: Opening) -> None:
        self._values: list[float] = []

    def add(self, generated: Frames, real: Frames) -> None:
        self._values += self.values(generated, real).flatten().tolist()

    def end(self) -> dict[str, VideoScore]:
        return {self.name: mean_score(self._values)}

    def values(self, generated: Frames, real: Frames) -> Tensor:
        raise NotImplementedError


def mean_score(values: Sequence[float] | Floats, has_face: Sequence[bool] | None = None) -> VideoScore:
    kept = np.asarray(values, np.float64)[slice(None) if has_face is None else np.array(has_face, bool)]
    if not np.isfinite(kept).all():
        raise FloatingPointError
    return VideoScore(value=kept.mean() if len(kept) else None, scored=len(kept), without_face=len(values) - len(kept))
