"""The stage that tracks a portrait's head."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

from rushes.pipelines.stage import Outputs, RecordStage
from rushes.preprocessing.head.cached import ANNY_VERSION, HEAD_MODEL_NAME, ensure_head_model
from rushes.schemas.conventions import FPS
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.records import Clip, Rejection
from rushes.schemas.track_config import TrackConfig
from rushes.storage.task_context import TaskContext

if TYPE_CHECKING:
    from rushes.preprocessing.tracking.tracker import Tracker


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
