"""Options of `rushes encode`."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from rushes.schemas.loader_config import WindowFrames
from rushes.schemas.runner_config import RunnerConfig
from rushes.schemas.section import CommaSeparated, Section


class LatentsConfig(Section):
    model: str | None = Field(
        default=None,
        description="Wan's short name, hub name or folder. The same as `--model`. "
        "Unset: the cache's own, else `wan2.1-1.3b` for footage and `wan2.2-5b` for scenes.",
    )
    frames: WindowFrames | None = Field(
        default=None, description="Of a window, 4k+1. Unset: the cache's own, else 49 for footage and 81 for scenes."
    )
    windows: int | None = Field(
        default=None, ge=1, le=1000, description="Of each sample, evenly spread. Unset: enough to cover it."
    )
    augmentations: int = Field(
        default=3, ge=0, le=64, description="Scaled and shifted versions of each warp, beside the plain one."
    )
    width: int | None = Field(default=None, ge=16, description="Of the centre crop. Unset: as `Loader` crops.")
    height: int | None = Field(default=None, ge=16, description="Of the centre crop.")
    signals: Annotated[tuple[str, ...] | None, CommaSeparated] = Field(
        default=None, description="Which to cache, by `Loader`'s names. Unset: those that it gives by default."
    )
    seed: int = Field(default=0, ge=0, description="Of the augmentations.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="`auto` takes GPUs if there are any.")
    shard_samples: int = Field(default=32, ge=1, le=1000, description="Most samples in a file, which is also a task.")
    replace: bool = Field(default=False, description="Let a run replace a cache made with other models or options.")

    @property
    def crop_px(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None

    @model_validator(mode="after")
    def _both_sides(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give both width and height, or neither")
        return self


class EncodeConfig(Section):
    """Options of `rushes encode`."""

    encode: LatentsConfig = LatentsConfig()
    runner: RunnerConfig = RunnerConfig()
