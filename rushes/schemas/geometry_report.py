"""What the geometry check found in a scene."""

from typing import Literal

from rushes.schemas.section import Section

FaultReason = Literal[
    "bad_cameras", "bad_depth", "black_frames", "missing_frames", "unsynchronized", "depth_mismatch", "mask_coverage"
]


class Fault(Section):
    reason: FaultReason
    camera: int
    figure: float
    detail: str
    """A sentence that gives the figure and its limit."""


class PairFigures(Section):
    """The source against one target, over all frames. Shared pixels show a surface that both cameras see."""

    camera: int
    shared_fraction: float
    """Of the target's pixels that show a surface."""
    median_error: float
    """Relative, of the warped depth, on shared pixels in the mask, away from the source's outlines."""
    within_tolerance: float
    """The share of those pixels with an error under 1 %."""
    mask_coverage: float
    """The share of shared pixels in the mask, leaving out those that a stretched triangle hides."""
    hidden_fraction: float
    """The share of shared pixels that a stretched triangle hides."""
    contradicted: float
    """The share of either camera's points that lie where the other sees empty space."""
    out_of_step: float
    """The share of moving pixels that disagree with the source's frame of the same number."""


class GeometryReport(Section):
    cameras: list[PairFigures]
    """Empty if a fault ended the recording early."""
    fault: Fault | None = None
