"""Every option, declared once. `--set`, YAML validation and the reference page derive from these classes."""

from typing import ClassVar, Literal, Self

from pydantic import Field, model_validator

from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.conventions import FPS
from rushes.schemas.corpus_config import CorpusConfig
from rushes.schemas.runner_config import RunnerConfig
from rushes.schemas.section import Section
from rushes.schemas.selection_config import CAPTION_AGREEMENT, FootageSplitsConfig, SelectionConfig
from rushes.schemas.track_config import TrackConfig


class VideoConfig(Section):
    width: int = Field(default=512, ge=64, le=2048, multiple_of=2, description="Clip width in pixels.")
    height: int = Field(default=512, ge=64, le=2048, multiple_of=2, description="Clip height in pixels.")
    crf: float = Field(default=21.5, ge=1, le=40, description="x264 rate factor. Lower is better and larger.")
    sound: bool = Field(default=True, description="Keep the source's sound, as AAC.")
    remove_bars: bool = Field(default=True, description="Leave black bars around the picture out of clips.")
    deinterlace: Literal["auto", "always", "never"] = Field(
        default="auto", description="`auto` deinterlaces frames that are marked as interlaced or show combing."
    )


class SegmentConfig(Section):
    min_seconds: float = Field(default=2, ge=0.2, le=30, description="Shortest clip.")
    max_seconds: float = Field(default=10, ge=0.2, le=30, description="Longest clip. A worker's memory grows with it.")
    cut_ratio: float = Field(
        default=3, gt=1, description="A change this many times larger than in the frames around it is a cut."
    )
    max_shake: float = Field(
        default=0.015, gt=0, description="Largest camera shake: median distance from a smooth path, in picture heights."
    )
    part_seconds: float = Field(
        default=120, ge=30, description="A long source is shared among workers in parts of about this length."
    )

    @property
    def min_frames(self) -> int:
        return round(self.min_seconds * FPS)

    @property
    def max_frames(self) -> int:
        return round(self.max_seconds * FPS)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.min_seconds > self.max_seconds:
            raise ValueError("min_seconds exceeds max_seconds")
        return self


class FaceConfig(Section):
    min_size_px: int = Field(default=128, ge=24, description="Smallest face, forehead to chin, in source pixels.")
    crop_scale: float = Field(
        default=1.25, ge=1, le=2, description="Side of the crop, in head sizes, when the head does not move."
    )


class ShardConfig(Section):
    max_samples: int = Field(default=500, ge=1, description="Most samples in a shard.")
    max_megabytes: float = Field(default=1000, gt=0, description="A shard is closed before it passes this size.")
    drop_unlisted: bool = Field(
        default=False,
        description="Let a run remove stored samples whose source is left out or went bad, or replace other scenes.",
    )


class ClipsConfig(Section):
    """Options of `rushes clips`."""

    kind: ClassVar[str] = "clips"

    corpus: CorpusConfig = CorpusConfig()
    video: VideoConfig = VideoConfig()
    segment: SegmentConfig = SegmentConfig()
    caption: CaptionConfig = CaptionConfig(backend="none")
    selection: SelectionConfig = SelectionConfig()
    splits: FootageSplitsConfig = FootageSplitsConfig()
    shards: ShardConfig = ShardConfig()
    runner: RunnerConfig = RunnerConfig()

    @property
    def drops_duplicates(self) -> bool:
        asked = self.selection.drop_duplicates
        return self.kind == "portrait" if asked is None else asked

    @property
    def scores_captions(self) -> bool:
        asked = self.selection.score_captions
        by_default = self.kind == "portrait" or CAPTION_AGREEMENT in self.selection.named_scores
        return by_default if asked is None else asked


class PortraitConfig(ClipsConfig):
    """Options of `rushes portrait` and `rushes demo`."""

    kind: ClassVar[str] = "portrait"

    caption: CaptionConfig = CaptionConfig()
    face: FaceConfig = FaceConfig()
    track: TrackConfig = TrackConfig()

    @model_validator(mode="after")
    def _square(self) -> Self:
        if self.video.width != self.video.height:
            raise ValueError("portrait clips are square: give video.width and video.height the same value")
        return self
