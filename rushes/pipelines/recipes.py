"""Recipes: the stages that a config asks for."""

from pathlib import Path
from typing import TYPE_CHECKING

from rushes.pipelines.caption_stage import CaptionStage
from rushes.pipelines.cut_stage import CutStage
from rushes.pipelines.stage import AnyStage
from rushes.pipelines.track_stage import TrackStage
from rushes.preprocessing.captions import choice
from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.config import ClipsConfig, PortraitConfig
from rushes.schemas.manifest import ModelVersion
from rushes.storage.work import WorkFolder

if TYPE_CHECKING:
    from rushes.shards.dataset import Dataset

CAPTION_MODEL_FILE = "caption-model.json"


def stages_of(config: ClipsConfig) -> list[AnyStage]:
    stages: list[AnyStage]
    if isinstance(config, PortraitConfig):
        stages = [CutStage(config.video, config.segment, config.face), TrackStage(config.track, config.video.width)]
    else:
        stages = [CutStage(config.video, config.segment)]
    return stages if config.caption.backend == "none" else [*stages, CaptionStage(config.caption)]


def settled_caption(caption: CaptionConfig, work: WorkFolder, previous: "Dataset | None") -> CaptionConfig:
    """The default model depends on the hardware, so a job keeps the one it began with unless told otherwise."""
    if caption.backend == "none":
        return caption
    note = work.root / CAPTION_MODEL_FILE
    recorded = previous.manifest.models.get("caption") if previous is not None else None
    if note.exists():
        recorded = ModelVersion.model_validate_json(note.read_bytes())
    if recorded and caption.model in (None, recorded.name) and caption.revision is None:
        # Naming a folder again takes it as it is now.
        revision = None if caption.model and Path(caption.model).is_dir() else recorded.revision
        caption = caption.model_copy(update={"model": recorded.name, "revision": revision})
    caption = choice.resolve(caption)
    with work.writing(note) as path:
        path.write_text(CaptionStage(caption).models()["caption"].model_dump_json(), encoding="utf-8")
    return caption
