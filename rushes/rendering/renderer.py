"""What every renderer does."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from rushes.schemas.arrays import Floats, Pixels
from rushes.schemas.scene_plan import ScenePlan


class View(NamedTuple):
    rgb: Pixels
    """(H, W, 3) sRGB, top row first."""
    depth_m: Floats
    """(H, W) planar z at pixel centres; 0 where there is no surface."""


class Renderer(Protocol):
    def settle(self, plan: ScenePlan) -> ScenePlan:
        """Place the subject, and keep for each camera the first of its paths that is clear."""

    def film(self, resolved: ScenePlan) -> Iterator[Sequence[View]]:
        """For each frame in turn, what every camera sees."""

    def device(self) -> str:
        """What draws the pictures."""
