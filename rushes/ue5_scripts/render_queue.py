"""Movie Render Queue jobs, in a queue of our own: the user's queue is left as it is.

Each job is a new Play In Editor session, which the executor steps at the sequence's rate from its first tick. Every
job has the same warm-up, so a frame has the same world time in all of them: that is what materials and wind go by.
"""

from __future__ import annotations

from pathlib import Path
from typing import TypeVar

import unreal

from . import assets, levels
from .formats import JobError, Pause, Shoot, Steps

DEPTH_MATERIAL = "/MovieRenderPipeline/Materials/MovieRenderQueue_WorldDepth"
PASSES = ("colour", "depth")
DEFAULT_WARM_UP_FRAMES = 32
DEFAULT_SPATIAL_SAMPLES = 2

_Setting = TypeVar("_Setting", bound="unreal.MoviePipelineSetting")


def depth_32_bit_switch() -> str | None:
    """Where this engine keeps it. The older switch may linger, without effect, beside the newer one."""
    if hasattr(unreal.MoviePipelinePostProcessPass(), "high_precision_output"):
        return "per_pass"
    return "per_job" if hasattr(unreal.MoviePipelineDeferredPassBase(), "use32_bit_post_process_materials") else None


def problems() -> list[str]:
    found = []
    if depth_32_bit_switch() is None:
        found.append("this engine's Movie Render Queue has neither known switch for 32-bit depth")
    if unreal.load_asset(assets.object_path(DEPTH_MATERIAL)) is None:
        found.append(f"the material {DEPTH_MATERIAL} is missing")
    return found


def render(sequences: dict[str, unreal.LevelSequence], level: str, shoot: Shoot) -> Steps[None]:
    """Both passes of each sequence, into the folder of its name."""
    queue = unreal.MoviePipelineQueue()
    try:
        for name, sequence in sequences.items():
            for render_pass in PASSES:
                job = queue.allocate_new_job(unreal.MoviePipelineExecutorJob)
                job.job_name = f"rushes {name} {render_pass}"
                job.map = unreal.SoftObjectPath(assets.object_path(level))
                job.sequence = unreal.SoftObjectPath(sequence.get_path_name())
                _set_output(job, Path(shoot["folder"], name), render_pass, shoot)
                _set_sampling(job, shoot, is_depth=render_pass == "depth")
        yield from _execute(queue)
    finally:
        queue.delete_all_jobs()


def _execute(queue: unreal.MoviePipelineQueue) -> Steps[None]:
    verdicts: list[bool] = []

    def on_finished(_executor: unreal.MoviePipelineExecutorBase, is_success: bool) -> None:
        verdicts.append(is_success)

    executor = unreal.MoviePipelinePIEExecutor()
    executor.on_executor_finished_delegate.add_callable_unique(on_finished)
    queues = assets.subsystem(unreal.MoviePipelineQueueSubsystem)
    if hasattr(queues, "render_queue_instance_with_executor_instance"):
        queues.render_queue_instance_with_executor_instance(queue, executor)
    else:
        executor.execute(queue)
    while not verdicts or levels.is_playing():  # Assets cannot be deleted during play.
        yield Pause.TICK
    if not all(verdicts):
        raise JobError("Movie Render Queue failed or was cancelled")


def _set_output(job: unreal.MoviePipelineExecutorJob, folder: Path, render_pass: str, shoot: Shoot) -> None:
    output = _setting(job, unreal.MoviePipelineOutputSetting)
    output.output_directory = unreal.DirectoryPath(folder.as_posix())
    output.file_name_format = render_pass + ".{frame_number}"
    output.output_resolution = unreal.IntPoint(shoot["width"], shoot["height"])
    output.zero_pad_frame_numbers = 4
    output.override_existing_output = True
    exr = _setting(job, unreal.MoviePipelineImageSequenceOutput_EXR)
    exr.multilayer = True  # Only then does the header record the camera.
    exr.compression = unreal.EXRCompressionFormat.ZIP


def _set_sampling(job: unreal.MoviePipelineExecutorJob, shoot: Shoot, is_depth: bool) -> None:
    settings = shoot.get("settings", {})
    sampling = _setting(job, unreal.MoviePipelineAntiAliasingSetting)
    sampling.temporal_sample_count = 1
    sampling.spatial_sample_count = 1 if is_depth else settings.get("spatial_samples", DEFAULT_SPATIAL_SAMPLES)
    sampling.use_camera_cut_for_warm_up = False
    sampling.render_warm_up_frames = True
    sampling.engine_warm_up_count = settings.get("warm_up_frames", DEFAULT_WARM_UP_FRAMES)
    sampling.render_warm_up_count = sampling.engine_warm_up_count

    # Its defaults give every camera the same, finest level of detail, and a game mode without a pawn or a HUD.
    _setting(job, unreal.MoviePipelineGameOverrideSetting)
    variables = dict(settings.get("console_variables", {}))
    deferred = _setting(job, unreal.MoviePipelineDeferredPassBase)
    if is_depth:  # Any blending of samples would put points in the air between a surface and what is behind it.
        sampling.override_anti_aliasing = True
        sampling.anti_aliasing_method = unreal.AntiAliasingMethod.AAM_NONE
        deferred.disable_multisample_effects = True
        variables["r.ScreenPercentage"] = 100
        _add_depth_layer(deferred)
    for name, value in variables.items():
        _setting(job, unreal.MoviePipelineConsoleVariableSetting).add_or_update_console_variable(name, float(value))


def _add_depth_layer(deferred: unreal.MoviePipelineDeferredPassBase) -> None:
    layer = unreal.MoviePipelinePostProcessPass(
        enabled=True, material=assets.load(DEPTH_MATERIAL, unreal.MaterialInterface)
    )
    if depth_32_bit_switch() == "per_pass":
        layer.high_precision_output = True
    else:
        deferred.use32_bit_post_process_materials = True
    deferred.additional_post_process_materials = [layer]


def _setting(job: unreal.MoviePipelineExecutorJob, kind: type[_Setting]) -> _Setting:
    return assets.expect(job.get_configuration().find_or_add_setting_by_class(kind), kind, "a render setting")
