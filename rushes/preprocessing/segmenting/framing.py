"""A framer decides what part of the picture a clip shows, and keeps those pixels until the clip is known."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from rushes.media.picture import Picture, Resizer
from rushes.preprocessing.segmenting.glance import Glance
from rushes.preprocessing.segmenting.verdicts import Verdicts
from rushes.schemas.arrays import Bools, Floats
from rushes.schemas.config import VideoConfig
from rushes.schemas.records import Crop

KeptT = TypeVar("KeptT")


@dataclass(frozen=True)
class Framed:
    crop: Crop
    pictures: list[Picture]
    scores: dict[str, float] = field(default_factory=dict)
    face_arrays: dict[str, Floats] = field(default_factory=dict)
    """What a tracker needs to know of the face, in clip pixels."""
    fault: str = ""
    """The reason, if these frames make no clip after all."""


class Framer(Protocol[KeptT]):
    def keep(self, picture: Picture, glance: Glance) -> KeptT:
        """Called once for each new picture, in order."""

    def judge(self, kept: Sequence[KeptT], glances: Sequence[Glance], verdicts: Verdicts) -> None:
        """Add to the verdicts."""

    def can_frame(self, kept: Sequence[KeptT]) -> Bools:
        """[i, j]: whether one crop serves frames i to j."""

    def frame(self, kept: Sequence[KeptT]) -> Framed:
        """Make a clip of these frames."""


@dataclass(frozen=True, slots=True)
class CentreCut:
    crop: Crop
    picture: Picture


class CentreFramer:
    """The largest central part that has the clip's shape."""

    def __init__(self, video: VideoConfig) -> None:
        self._video = video
        self._resize = Resizer()

    def keep(self, picture: Picture, glance: Glance) -> CentreCut:
        aspect = self._video.width / self._video.height
        width = max(min(picture.width, 2 * round(picture.height * aspect / 2)), 2)
        height = max(min(picture.height, 2 * round(picture.width / aspect / 2)), 2)
        x, y = (picture.width - width) // 4 * 2, (picture.height - height) // 4 * 2
        resized = self._resize(picture.cropped(x, y, width, height), self._video.width, self._video.height)
        return CentreCut(Crop(x=x, y=y, width=width, height=height), resized)

    def judge(self, kept: Sequence[CentreCut], glances: Sequence[Glance], verdicts: Verdicts) -> None:
        """A centre crop suits any frame."""

    def can_frame(self, kept: Sequence[CentreCut]) -> Bools:
        return np.ones((len(kept), len(kept)), bool)

    def frame(self, kept: Sequence[CentreCut]) -> Framed:
        return Framed(kept[0].crop, [cut.picture for cut in kept])
