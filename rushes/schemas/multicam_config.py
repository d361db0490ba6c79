"""Options of `rushes multicam`."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self, get_args

from pydantic import Field, model_validator

from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.config import ShardConfig
from rushes.schemas.conventions import MULTICAM_KIND
from rushes.schemas.runner_config import RunnerConfig
from rushes.schemas.scene_plan import Family
from rushes.schemas.section import CommaSeparated, Section
from rushes.schemas.unreal_config import UnrealConfig
from rushes.schemas.warp_config import CheckConfig, WarpConfig

SMALL_SET_SCENES = 200
DEFAULT_HELD_OUT_SHARE = 0.05


class ScenesConfig(Section):
    count: int = Field(default=10, ge=1, le=100_000, description="Scenes in the set; `--scenes` sets it too.")
    seed: int = Field(default=0, ge=0, lt=2**32, description="Settles every scene; `--seed` sets it too.")
    environments: Annotated[tuple[str, ...], CommaSeparated] = Field(
        default=(), description="Names of the environments to use, separated by commas. Empty: all."
    )
    max_environments: int | None = Field(default=None, ge=1, description="Use no more than this many of them.")
    bystander_share: float = Field(
        default=0.3, ge=0, le=1, description="Share of the scenes that are planned with one or two bystanders."
    )
    hdri_share: float = Field(
        default=0.5, ge=0, le=1, description="Share of the outdoor scenes under an HDRI, if the assets hold any."
    )


class SceneVideoConfig(Section):
    width: int = Field(default=1280, ge=64, le=3840, multiple_of=2, description="Picture width in pixels.")
    height: int = Field(default=720, ge=64, le=3840, multiple_of=2, description="Picture height in pixels.")
    frames: int = Field(default=81, ge=2, le=600, description="Frames from each camera.")
    fps: int = Field(default=30, ge=1, le=120, description="Frames a second.")
    crf: float = Field(default=18, ge=1, le=40, description="x264 rate factor of the colour. Lower is better.")


class CamerasConfig(Section):
    count: int = Field(default=8, ge=2, le=32, description="Cameras in a scene: the source and its targets.")
    families: Annotated[tuple[Family, ...], CommaSeparated] = Field(
        default=get_args(Family),
        min_length=1,
        description="The moves dealt to the targets, separated by commas. Repeat a name to get more of it.",
    )
    paths: Path | None = Field(
        default=None,
        description="A JSON file of your own paths, or MultiCamVideo's `camera_extrinsics.json`. "
        "The targets follow these in turn, in place of `families`.",
    )
    shared_start: bool = Field(default=True, description="All the cameras of a scene start from one pose.")
    still_source_share: float = Field(
        default=0.8, ge=0, le=1, description="Share of the scenes whose source is still; in the others it arcs."
    )
    eased_share: float = Field(default=0.5, ge=0, le=1, description="Share of the moves that speed up or slow down.")
    min_distance_m: float = Field(default=1, ge=0.7, le=20, description="Nearest start, from the subject.")
    max_distance_m: float = Field(
        default=2.5, ge=0.7, le=20, description="Farthest start. Cameras go farther back if the subject needs it."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_distance_m > self.max_distance_m:
            raise ValueError("min_distance_m exceeds max_distance_m")
        return self


class LensConfig(Section):
    focal_mm: float = Field(default=20, ge=10, le=100, description="Focal length, on a sensor 36 mm wide.")
    max_focal_mm: float | None = Field(
        default=None, ge=10, le=100, description="If set, each scene draws a focal length from `focal_mm` to this."
    )

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.max_focal_mm is not None and self.focal_mm > self.max_focal_mm:
            raise ValueError("focal_mm exceeds max_focal_mm")
        return self


class RenderConfig(Section):
    backend: Literal["gl", "unreal"] = Field(
        default="gl", description="`gl` is OpenGL on EGL, and `unreal` your own project; `--renderer` sets it too."
    )
    assets: Path | None = Field(
        default=None, description="A folder of your glTF characters, props and HDRIs; `--assets` sets it too."
    )


class SplitsConfig(Section):
    val_share: float | None = Field(
        default=None,
        ge=0,
        le=1,
        description=f"Chance that an environment goes to `val`. With neither share set, it is {DEFAULT_HELD_OUT_SHARE} "
        f"in sets of {SMALL_SET_SCENES} scenes or more, and 0 in smaller ones.",
    )
    test_share: float | None = Field(default=None, ge=0, le=1, description="The same for `test`.")

    def shares(self, scenes: int) -> dict[str, float]:
        if self.val_share is None and self.test_share is None and scenes >= SMALL_SET_SCENES:
            return {"val": DEFAULT_HELD_OUT_SHARE, "test": DEFAULT_HELD_OUT_SHARE}
        return {"val": self.val_share or 0, "test": self.test_share or 0}

    @model_validator(mode="after")
    def _within_whole(self) -> Self:
        if (self.val_share or 0) + (self.test_share or 0) > 1:
            raise ValueError("val_share and test_share add up to more than 1")
        return self


class MulticamConfig(Section):
    """Options of `rushes multicam`."""

    kind: ClassVar[str] = MULTICAM_KIND

    scenes: ScenesConfig = ScenesConfig()
    video: SceneVideoConfig = SceneVideoConfig()
    cameras: CamerasConfig = CamerasConfig()
    lens: LensConfig = LensConfig()
    render: RenderConfig = RenderConfig()
    unreal: UnrealConfig = UnrealConfig()
    warp: WarpConfig = WarpConfig()
    check: CheckConfig = CheckConfig()
    caption: CaptionConfig = CaptionConfig()
    splits: SplitsConfig = SplitsConfig()
    shards: ShardConfig = ShardConfig()
    runner: RunnerConfig = RunnerConfig()
