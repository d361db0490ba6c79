"""Options of the depth warp and of the geometry check."""

from typing import Self

from pydantic import Field, model_validator

from rushes.schemas.section import Section


class WarpConfig(Section):
    depth_near_m: float = Field(default=0.05, ge=0.01, description="Nearest stored depth. Nearer ones are clamped.")
    depth_far_m: float = Field(default=1000, le=10_000, description="Farthest stored depth. Farther ones are clamped.")
    thickness: float | None = Field(
        default=0.05,
        ge=0,
        description="How far behind an outline its stretched triangles hide what the source saw, as a share of the "
        "outline's depth. null: all the way, as in DepthDirector.",
    )
    rgb: bool = Field(default=False, description="Also store the source's colours as each target sees them.")

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.depth_near_m >= self.depth_far_m:
            raise ValueError("depth_near_m must be less than depth_far_m")
        return self


class CheckConfig(Section):
    max_median_error: float = Field(
        default=0.002, gt=0, description="Largest median relative error of warped depth, where both cameras see."
    )
    min_within_one_percent: float = Field(
        default=0.97, ge=0, le=1, description="Least share of those pixels whose warped depth is right to 1 %."
    )
    min_mask_coverage: float = Field(
        default=0.9, ge=0, le=1, description="Least share of those pixels that is in the mask."
    )
    max_contradicted: float = Field(
        default=0.05, ge=0, le=1, description="Largest share of one camera's points that the other sees through."
    )
    max_out_of_step: float = Field(
        default=0.6, gt=0, le=1, description="Largest share of moving pixels that may disagree with their own frame."
    )
    black_level: int = Field(
        default=4, ge=0, le=255, description="A frame is black if 99 % of its pixels are no brighter than this."
    )
