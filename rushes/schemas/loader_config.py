"""The arguments of `rushes.Loader`, which docs/loader.md describes."""

from typing import Annotated, Any, Self, TypeVar

from pydantic import AfterValidator, NonNegativeFloat, NonNegativeInt, PositiveInt, model_validator

from rushes.schemas.section import Section

FRAMES_PER_LATENT = 4
FramesT = TypeVar("FramesT", int, Any)
"""A number, or an array of them."""


def whole_latents(frames: FramesT) -> FramesT:
    """The most frames, up to `frames`, of which Wan's VAE drops none."""
    return frames - (frames - 1) % FRAMES_PER_LATENT


def _check_window(frames: int) -> int:
    if (fewer := whole_latents(frames)) != frames:
        raise ValueError(f"must be 4k+1, such as {fewer} or {fewer + FRAMES_PER_LATENT}")
    return frames


WindowFrames = Annotated[PositiveInt, AfterValidator(_check_window)]


class LoaderOptions(Section):
    split: str
    frames: WindowFrames
    batch_size: PositiveInt
    seed: NonNegativeInt
    workers: NonNegativeInt
    rank: NonNegativeInt
    world_size: PositiveInt
    latents: bool
    signals: tuple[str, ...] | None
    crop: tuple[PositiveInt, PositiveInt] | None
    weights: dict[str, NonNegativeFloat] | None
    fixed: bool
    pad: bool
    cache_gb: NonNegativeFloat

    @property
    def global_batch(self) -> int:
        return self.batch_size * self.world_size

    @model_validator(mode="after")
    def _check_rank(self) -> Self:
        if self.rank >= self.world_size:
            raise ValueError(f"rank {self.rank} is not one of {self.world_size}, counted from 0")
        return self
