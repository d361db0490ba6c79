"""The options of `rushes evaluate`, and its report."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from rushes.schemas.generation_config import AnimateConfig, RecameraConfig, ResultConfig
from rushes.schemas.scene_plan import Family
from rushes.schemas.section import CommaSeparated, Section

ProtocolName = Literal["self", "cross", "recamera"]
MetricName = Literal[
    "psnr",
    "ssim",
    "lpips",
    "fid",
    "fvd",
    "csim",
    "rs",
    "ifs",
    "aed",
    "apd",
    "akd",
    "re",
    "te",
    "cammc",
    "subject_consistency",
    "background_consistency",
    "musiq",
    "clip_iqa",
]
TEN_TRAJECTORIES: tuple[Family, ...] = (
    "pan_left_right",
    "rotate_left_right",
    "zoom_out",
    "center",
    "wide_arc",
    "orbit",
    "orbit_ascend",
    "helix_in",
    "s_curve_dolly",
    "parabola_dive",
)
_AnyCase = BeforeValidator(lambda name: name.lower().replace("-", "_") if isinstance(name, str) else name)


class ProtocolConfig(Section):
    split: Literal["train", "val", "test"] = Field(default="test", description="The part of a dataset that is scored.")
    seed: int = Field(default=0, ge=0, description="Of the cross pairs, and of the choice that `max_videos` makes.")
    max_videos: int | None = Field(default=None, ge=1, description="Score a seeded choice of so many. Unset: all.")
    frames: int | None = Field(default=None, ge=2, description="Score so many frames of each video. Unset: all.")
    width: int | None = Field(
        default=None, ge=16, le=8192, multiple_of=2, description="Scale and centre-crop to this. Unset: no scaling."
    )
    height: int | None = Field(default=None, ge=16, le=8192, multiple_of=2, description="Goes with `width`.")
    has_first_frame: bool = Field(
        default=True, description="False if the method leaves out the first frame, and its videos are one shorter."
    )
    check_rate: bool = Field(default=True, description="False if the frames correspond though the stated rates differ.")
    trajectories: Annotated[tuple[Family, ...], CommaSeparated] = Field(
        default=TEN_TRAJECTORIES, min_length=1, description="`recamera` on videos: the camera moves, for each video."
    )

    @model_validator(mode="after")
    def _has_both_sides(self) -> Self:
        if (self.width is None) != (self.height is None):
            raise ValueError("give width and height together")
        return self

    def at_size(self, size_px: tuple[int, int]) -> Self:
        return self.model_copy(update={"width": size_px[0], "height": size_px[1]})

    @property
    def size_px(self) -> tuple[int, int] | None:
        return (self.width, self.height) if self.width and self.height else None


class MetricsConfig(Section):
    names: Annotated[tuple[Annotated[MetricName, _AnyCase], ...], CommaSeparated] = Field(
        default=(), description="Separated by commas. Unset: those that the protocol's paper reports."
    )
    cameras: Path | None = Field(default=None, description="The folder of cameras estimated from the generated videos.")
    lpips_network: Literal["vgg", "alex"] = Field(default="vgg", description="`alex` needs `weights.alexnet`.")
    device: str | None = Field(default=None, description="Of the metrics' networks. Unset: a GPU if there is one.")


class WeightsConfig(Section):
    arcface: Path | None = Field(default=None, description="CSIM, RS and IFS: an InsightFace recognition model, .onnx.")
    inception: Path | None = Field(default=None, description="FID: torch-fidelity's Inception.")
    i3d: Path | None = Field(default=None, description="FVD: `i3d_pretrained_400.pt`.")
    musiq: Path | None = Field(default=None, description="Imaging quality: pyiqa's MUSIQ, trained on SPAQ.")
    alexnet: Path | None = Field(default=None, description="LPIPS: torchvision's AlexNet.")
    vgg: Path | None = Field(default=None, description="LPIPS: torchvision's VGG-16. Unset: from the hub.")
    dino: Path | None = Field(default=None, description="Subject consistency: DINO ViT-B/16. Unset: from the hub.")
    clip: Path | None = Field(default=None, description="open_clip's ViT-B/32 by OpenAI. Unset: from the hub.")


class ScoringConfig(Section):
    protocol: ProtocolConfig = ProtocolConfig()
    metrics: MetricsConfig = MetricsConfig()
    weights: WeightsConfig = WeightsConfig()


class EvaluateConfig(AnimateConfig, RecameraConfig, ScoringConfig):
    """Options of `rushes evaluate`. Those of `animate` and `recamera` apply when it generates."""

    output: ResultConfig = ResultConfig(crf=4, sound=False)
    """Compression would count against the model."""


class Generation(Section):
    """`generation.json`: what made the videos in its folder."""

    checkpoint_sha256: str
    step: int
    size_px: tuple[int, int]
    settings: dict[str, str]
    """A digest of each group of options that shapes the videos."""
    inputs: dict[str, str]
    """A digest of what each video is made from."""


class VideoScore(Section):
    value: float | None
    """None if nothing in the video could be scored."""
    scored: int
    """Frames; for IFS, pairs of frames."""
    without_face: int = 0
    """Those left out because a face was not found, in the generated picture or in what it is compared with."""


class VideoResult(Section):
    name: str
    file: str
    reference: str
    real: str
    frames: int
    """The first one included."""
    scores: dict[str, VideoScore]


class MetricResult(Section):
    value: float | None = None
    """The mean of the videos' values; FID and FVD are of the whole set."""
    not_computed: str | None = None
    """Why `value` is None."""
    better: Literal["higher", "lower"]
    unit: str
    estimator: str
    differs_from_paper: list[str]
    """If there is anything here, the figure is not comparable with the paper's."""
    weights_sha256: str | None = None
    videos: int = 0
    """That have a part in `value`."""
    scored: int = 0
    """Frames, pairs of frames or, for FVD, clips."""
    without_face: int = 0


class Report(Section):
    version: Literal[1] = 1
    protocol: ProtocolName
    real: str
    generated: str
    config: ScoringConfig
    generation: Generation | None
    """Of videos that were made from a checkpoint here."""
    packages: dict[str, str]
    notes: list[str]
    metrics: dict[str, MetricResult]
    videos: list[VideoResult]
