"""Recipes: the stages that a config asks for."""

from typing import TYPE_CHECKING

from rushes.pipelines.caption_stage import CaptionStage
from rushes.pipelines.cut_stage import CutStage
from rushes.pipelines.stage import AnyStage
from rushes.pipelines.track_stage import TrackStage
from rushes.schemas.config import ClipsConfig, PortraitConfig

if TYPE_CHECKING:
    pass


def stages_of(config: ClipsConfig) -> list[AnyStage]:
    stages: list[AnyStage]
    if isinstance(config, PortraitConfig):
        stages = [CutStage(config.video, config.segment, config.face), TrackStage(config.track, config.video.width)]
    else:
        stages = [CutStage(config.video, config.segment)]
    return stages if config.caption.backend == "none" else [*stages, CaptionStage(config.caption)]
