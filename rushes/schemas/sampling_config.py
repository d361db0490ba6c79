"""Options of the sampler."""

from pydantic import Field

from rushes.schemas.loader_config import WindowFrames
from rushes.schemas.section import Section


class SamplingConfig(Section):
    steps: int = Field(default=50, ge=1, le=1000, description="Euler steps for each window.")
    shift: float = Field(default=5, gt=0, le=100, description="Higher spends more of the steps at high noise.")
    seed: int = Field(default=0, ge=0, lt=2**63, description="Of the noise.")
    reference_guidance: float = Field(default=2.0, ge=0, description="ViDS: guidance toward the portrait.")
    control_guidance: float = Field(default=1.5, ge=0, description="ViDS: guidance toward the control video.")
    text_guidance: float | None = Field(
        default=None, ge=0, description="Guidance toward the prompt. Unset: 6 for ViDS; 1, or none, for DepthDirector."
    )
    window_frames: WindowFrames | None = Field(
        default=None, description="Frames made at a time, 4k+1. Unset: as many as in training."
    )
    overlap_frames: WindowFrames = Field(
        default=9, description="Frames that a window shares with the one before, 4k+1. Cut to fit a short window."
    )
    branches_at_once: int = Field(default=4, ge=1, description="Guidance branches in a batch. Fewer need less memory.")
    compile: bool = Field(default=False, description="Use `torch.compile`, which pays on a long video.")
