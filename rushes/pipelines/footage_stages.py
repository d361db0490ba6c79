"""The stages that turn footage into samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar

from rushes.pipelines.stage import BatchStage, Outputs, RecordStage, Resources
from rushes.preprocessing.captions import choice
from rushes.preprocessing.faces import weights
from rushes.preprocessing.head.cached import ANNY_VERSION, HEAD_MODEL_NAME, ensure_head_model
from rushes.schemas.caption_config import CaptionConfig
from rushes.schemas.config import FaceConfig, SegmentConfig, TrackConfig, VideoConfig
from rushes.schemas.conventions import FPS
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.records import Clip, Record, Rejection, Source
from rushes.schemas.scene_records import Scene
from rushes.storage.task_context import TaskContext
from rushes.storage.work import WorkFolder

if TYPE_CHECKING:
    from rushes.preprocessing.captions.captioner import Captioner
    from rushes.preprocessing.faces.networks import FaceNetworks
    from rushes.preprocessing.tracking.tracker import Tracker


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


@dataclass(frozen=True)
class TrackStage(RecordStage[Clip, "Tracker"]):
    """The 3D head, and its normal maps."""

    name, version, output = "track", 1, Clip
    packages = ("ai-edge-litert", "numba")

    track: TrackConfig
    size_px: int

    def models(self) -> dict[str, ModelVersion]:
        return {"head": ModelVersion(name=HEAD_MODEL_NAME, revision=f"anny {ANNY_VERSION}")}

    def prepare(self) -> None:
        ensure_head_model()

    def setup(self) -> "Tracker":
        from rushes.preprocessing.tracking.tracker import LandmarkTracker

        return LandmarkTracker(self.track)

    def process(self, tools: "Tracker", record: Clip, context: TaskContext) -> Outputs:
        import numpy as np

        from rushes.preprocessing.tracking.head_motion import describe_head_motion, track_scores
        from rushes.preprocessing.tracking.normals import write_normal_video
        from rushes.preprocessing.tracking.tracker import ClipEvidence

        assert record.face_points
        with np.load(context.work.path_of(record.face_points), allow_pickle=False) as arrays:
            track = tools.track(ClipEvidence(context.work.path_of(record.video), self.size_px, **arrays))
        worst = int(track.confidence.argmin())
        if track.confidence[worst] < self.track.min_confidence:
            detail = f"confidence falls to {track.confidence[worst]:.2f} at {record.start_s + worst / FPS:.2f} s"
            return [record.rejected(self.name, "doubtful_track", detail)]
        changes = {
            "track": context.store("track.npz", track.save),
            "normal_video": context.store(
                "normal.mp4", partial(write_normal_video, track, self.track.normal_quantiser)
            ),
            "head_motion": describe_head_motion(track),
            "scores": record.scores | track_scores(track),
        }
        return [record.model_copy(update=changes)]

    def rejection_after_crash(self, record: Clip, detail: str) -> Rejection:
        return record.rejected(self.name, "crashed", detail)


@dataclass(frozen=True)
class CaptionStage(BatchStage[Clip | Scene, "Captioner"]):
    name, version = "caption", 1
    output: ClassVar[type[Record]] = Clip
    packages = ("torch", "transformers")

    caption: CaptionConfig
    """With its model, revision and device resolved."""

    def settings(self) -> dict[str, Any]:
        """A job that moves to other hardware keeps its captions."""
        return self.caption.model_dump(exclude={"device", "batch_size"})

    def models(self) -> dict[str, ModelVersion]:
        return {"caption": ModelVersion(name=self.caption.model or "", revision=self.caption.revision or "")}

    def resources(self) -> Resources:
        return Resources(memory_gb=choice.memory_gb(self.caption), gpus=int(self.caption.device == "cuda"))

    def batch_size(self) -> int:
        return self.caption.batch_size

    def setup(self) -> "Captioner":
        from rushes.preprocessing.captions.local import LocalCaptioner

        return LocalCaptioner(self.caption)

    def process_batch(self, tools: "Captioner", records: Sequence[Clip | Scene], work: WorkFolder) -> list[Outputs]:
        from rushes.media.clip_reader import read_frames
        from rushes.preprocessing.captions.captioner import ClipView, Unusable, describe

        shown = self.caption.frames
        views = []
        for clip in records:
            middles = [(2 * part + 1) * clip.frames // (2 * shown) for part in range(shown)]
            head_motion = clip.head_motion if isinstance(clip, Clip) else None
            views.append(ClipView(read_frames(work.path_of(clip.video).read_bytes(), middles), head_motion))
        return [
            [clip.rejected(self.name, "no_caption", said.detail)]
            if isinstance(said, Unusable)
            else [clip.model_copy(update={"caption": said.text, "appearance": said.appearance, "motion": said.motion})]
            for clip, said in zip(records, describe(tools, self.caption, views), strict=True)
        ]
