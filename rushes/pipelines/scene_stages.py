"""The stages that turn a seed into samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rushes.pipelines.footage_stages import CaptionStage
from rushes.pipelines.stage import AnyStage, Outputs, RecordStage, Resources
from rushes.preprocessing.head.cached import ANNY_VERSION
from rushes.rendering.figures.cached import BODY_MODEL_NAME, ensure_body_model
from rushes.schemas.conventions import PLAN_MEMBER
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.multicam_config import MulticamConfig
from rushes.schemas.records import Rejection
from rushes.schemas.scene_plan import Catalogue, ScenePlan
from rushes.schemas.scene_records import Scene, SceneOrder, SceneRejection
from rushes.storage.task_context import TaskContext

if TYPE_CHECKING:
    from rushes.rendering.renderer import Renderer

BASE_MEMORY_GB = 0.8
MEMORY_GB_PER_MEGAPIXEL = 0.08
"""Summed over the cameras, each of which has its own encoders."""
_WITHOUT_BEARING_ON_A_SCENE: Any = {
    **dict.fromkeys(("caption", "splits", "shards"), True),
    # A scene's seed and environment are in its order, and the two files count by their content.
    "scenes": {"count", "seed", "environments", "max_environments"},
    "cameras": {"paths"},
    "render": {"assets"},
}


@dataclass(frozen=True)
class RenderStage(RecordStage[SceneOrder, tuple["Renderer", Catalogue]]):
    """Plans, settles, draws, warps, checks and encodes a scene. Its pixels never leave the worker."""

    name, version, output, rejection = "render", 1, Scene, SceneRejection
    packages = ("av", "moderngl", "numba", "numpy")
    spoils_worker = True  # Once Mesa's LLVM is loaded, importing triton, as the captioner does, crashes the process.

    config: MulticamConfig
    fingerprint: str
    """Of the characters, the assets and the user's paths."""

    def settings(self) -> dict[str, Any]:
        return self.config.model_dump(exclude=_WITHOUT_BEARING_ON_A_SCENE) | {"fingerprint": self.fingerprint}

    def models(self) -> dict[str, ModelVersion]:
        return {"body": ModelVersion(name=BODY_MODEL_NAME, revision=f"anny {ANNY_VERSION}")}

    def resources(self) -> Resources:
        megapixels = self.config.cameras.count * self.config.video.width * self.config.video.height / 1e6
        return Resources(memory_gb=BASE_MEMORY_GB + MEMORY_GB_PER_MEGAPIXEL * megapixels)

    def prepare(self) -> None:
        ensure_body_model()

    def setup(self) -> tuple["Renderer", Catalogue]:
        from rushes.rendering.gl.catalogue import catalogue
        from rushes.rendering.gl.renderer import GlRenderer

        return GlRenderer(self.config.render.assets), catalogue(self.config.render.assets)

    def process(self, tools: tuple["Renderer", Catalogue], record: SceneOrder, context: TaskContext) -> Outputs:
        from rushes.rendering.planning.placing import NoRoomError
        from rushes.rendering.planning.planner import resolve_scene

        renderer, catalogue = tools
        try:
            resolved = resolve_scene(self.config, catalogue, record.index, renderer.settle)
        except NoRoomError as error:
            return [record.rejected("settle", "no_room", str(error))]
        return [self._filmed(renderer, resolved, record, context)]

    def rejection_after_crash(self, record: SceneOrder, detail: str) -> Rejection:
        return record.rejected(self.name, "crashed", detail)

    def _filmed(
        self, renderer: "Renderer", resolved: ScenePlan, order: SceneOrder, context: TaskContext
    ) -> Scene | Rejection:
        from rushes.rendering.planning.poses import scene_cameras
        from rushes.rendering.recording.scene_recorder import record_scene

        families = [slot.paths[0].family for slot in resolved.cameras]
        with context.work.scratch_folder() as folder:
            recording = record_scene(
                renderer.film(resolved),
                *scene_cameras(resolved),
                folder,
                fps=resolved.fps,
                crf=self.config.video.crf,
                warp=self.config.warp,
                check=self.config.check,
                has_spare_core=context.has_spare_core,
                report_fraction=context.report_fraction,
            )
            if fault := recording.report.fault:
                return order.rejected("check", fault.reason, fault.detail, families[fault.camera], fault.figure)
            (folder / PLAN_MEMBER).write_text(resolved.model_dump_json(), encoding="utf-8")
            files = recording.files | {PLAN_MEMBER: folder / PLAN_MEMBER}
            return Scene(
                **order.model_dump(),
                frames=resolved.frames,
                families=families,
                check=recording.report.cameras,
                depth_near_m=recording.depth_near_m,
                depth_far_m=recording.depth_far_m,
                device=_gl_device(),
                members={name: context.adopt(name, path) for name, path in files.items()},
            )


@dataclass(frozen=True)
class SceneCaptionStage(CaptionStage):
    output, rejection = Scene, SceneRejection


def _gl_device() -> str:
    from rushes.rendering.gl.context import current_context

    with current_context() as context:
        return str(context.info["GL_RENDERER"])


def scene_stages(config: MulticamConfig, fingerprint: str) -> list[AnyStage]:
    render = RenderStage(config, fingerprint)
    return [render] if config.caption.backend == "none" else [render, SceneCaptionStage(config.caption)]
