"""The stage that cuts footage into clips."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rushes.pipelines.stage import AnyStage, Outputs, RecordStage
from rushes.preprocessing.faces import weights
from rushes.schemas.config import ClipsConfig, FaceConfig, PortraitConfig, SegmentConfig, VideoConfig
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.records import Clip, Rejection
from rushes.schemas.sources import Source
from rushes.storage.task_context import TaskContext

if TYPE_CHECKING:
    from rushes.preprocessing.faces.networks import FaceNetworks


@dataclass(frozen=True)
class CutStage(RecordStage[Source, "FaceNetworks | None"]):
    """Everything that needs the source's pixels. With `face`, the clips are portraits."""

    name, version, output = "cut", 1, Clip
    packages = ("av", "numpy")

    video: VideoConfig
    segment: SegmentConfig
    face: FaceConfig | None = None

    def models(self) -> dict[str, ModelVersion]:
        return {"face_points": ModelVersion(name="mediapipe", revision=weights.MEDIAPIPE_VERSION)} if self.face else {}

    def prepare(self) -> None:
        if self.face:
            weights.ensure_networks()

    def setup(self) -> "FaceNetworks | None":
        if self.face is None:
            return None
        from rushes.preprocessing.faces.networks import FaceNetworks

        return FaceNetworks()

    def process(self, tools: "FaceNetworks | None", record: Source, context: TaskContext) -> Outputs:
        from rushes.preprocessing.cutting import SourceCutter
        from rushes.preprocessing.segmenting.framing import CentreFramer, Framer

        framer: Framer[Any] = CentreFramer(self.video)
        if tools and self.face:
            from rushes.preprocessing.segmenting.face_framing import FaceFramer

            framer = FaceFramer(tools, self.face, self.video.width)
        return SourceCutter(record, framer, self.video, self.segment, context).cut()

    def rejection_after_crash(self, record: Source, detail: str) -> Rejection:
        return Rejection(source_key=record.key, stage="decode", reason="crashed", detail=detail)


def cut_stages(config: ClipsConfig) -> list[AnyStage]:
    """From sources to clips."""
    return [CutStage(config.video, config.segment, config.face if isinstance(config, PortraitConfig) else None)]
