"""Filming a scene from each of its cameras."""

from collections.abc import Callable
from pathlib import Path

import unreal

from . import assets, describing, render_queue
from .formats import Findings, JobError, Pause, RenderJob, SetupFault, Shoot, Steps
from .levels import Levels, require_idle_editor
from .performance import Performance
from .sequences import Shot


def render(levels: Levels, job: RenderJob) -> Steps[Findings]:
    require_ready(job)
    yield from levels.open(job["level"])
    cast = []
    for role in job["actors"]:
        performance = Performance(role, job["frames"], job["fps"])
        poses = [performance.mesh_pose(frame, role["location_cm"], role["yaw_deg"]) for frame in range(job["frames"])]
        cast.append((performance, poses))

    def stage(shot: Shot, _camera: unreal.CineCameraComponent) -> None:
        for performance, poses in cast:
            shot.add_actor(performance, poses)
        if job.get("settings", {}).get("lock_exposure", True):
            shot.hold_exposure()

    with assets.generated_folder() as folder:
        return (yield from film(job, job["level"], folder, stage))


def require_ready(shoot: Shoot) -> None:
    if problems := describing.describe({})["problems"]:
        raise SetupFault("; ".join(problems))
    require_idle_editor()
    if not Path(shoot["folder"]).is_absolute():
        raise JobError(f"the folder for the frames, {shoot['folder']}, is not an absolute path")
    if not shoot["cameras"] or any(len(poses) != shoot["frames"] for poses in shoot["cameras"]):
        raise JobError(f"there must be cameras, each with a pose for all {shoot['frames']} frames")


def film(
    shoot: Shoot, level: str, asset_folder: str, stage: Callable[[Shot, unreal.CineCameraComponent], None]
) -> Steps[Findings]:
    """`stage` puts into each camera's shot whatever is not part of the level."""
    sequences = {}
    for number, poses in enumerate(shoot["cameras"]):
        name = f"cam{number:02d}"
        shot = Shot(asset_folder, name, shoot)
        stage(shot, shot.add_camera(poses))
        sequences[name] = shot.sequence
        yield Pause.PROGRESS
    yield from render_queue.render(sequences, level, shoot)
    return {"files": sum(len(list(Path(shoot["folder"], name).glob("*.exr"))) for name in sequences)}
