"""The check that every scene must pass, whatever rendered it. It sees each frame once and keeps only the last three."""

from collections.abc import Sequence
from itertools import chain

import numpy as np

from rushes.geometry.warp import Camera
from rushes.rendering.recording.pair_check import PairCheck
from rushes.rendering.recording.picture_check import PictureCheck
from rushes.rendering.renderer import View
from rushes.schemas.arrays import Floats
from rushes.schemas.geometry_report import Fault, GeometryReport
from rushes.schemas.warp_config import CheckConfig, WarpConfig

MAX_SKEW = 1e-3
"""Of a rotation matrix's terms. Poses written with six digits pass."""


class GeometryCheck:
    def __init__(self, paths: Sequence[Sequence[Camera]], warp: WarpConfig, limits: CheckConfig) -> None:
        self._limits, self._frames = limits, len(paths[0])
        self._pictures = [PictureCheck(camera, self._frames, limits) for camera in range(len(paths))]
        self.pairs = {camera: PairCheck(camera, paths[0], paths[camera], warp) for camera in range(1, len(paths))}
        """By target."""

    def look_at(self, frame: int, views: Sequence[View], shape: tuple[int, ...]) -> Fault | None:
        """A fault that makes the frame unfit to store."""
        if frame >= self._frames:
            return missing_frames(0, frame + 1, f"there are more than the {self._frames} frames planned")
        if len(views) != (cameras := len(self._pictures)):
            return missing_frames(
                min(len(views), cameras - 1), frame, f"frame {frame} has {len(views)} of {cameras} views"
            )
        for camera, (view, check) in enumerate(zip(views, self._pictures, strict=True)):
            if view.depth_m.shape != shape or view.rgb.shape != (*shape, 3):
                sizes = f"colour {view.rgb.shape} and depth {view.depth_m.shape}, not {shape}"
                return missing_frames(camera, frame, f"camera {camera}: frame {frame} has {sizes}")
            if fault := check.add(frame, view):
                return fault
        return None

    def report(self) -> GeometryReport:
        faults = chain(
            *(pair.faults(self._limits) for pair in self.pairs.values()), *(check.faults() for check in self._pictures)
        )
        return GeometryReport(cameras=[pair.figures() for pair in self.pairs.values()], fault=next(faults, None))


def missing_frames(camera: int, frames: int, detail: str) -> Fault:
    return Fault(reason="missing_frames", camera=camera, figure=frames, detail=detail)


def camera_fault(intrinsics: Floats, camera_to_world: Floats) -> Fault | None:
    """Cameras that are not finite, rigid and right-handed cannot be right, whatever the pictures show."""
    for camera, (lenses, poses) in enumerate(zip(intrinsics, camera_to_world, strict=True)):
        rotations = poses[:, :3, :3]
        if not (np.isfinite(lenses).all() and np.isfinite(poses).all()):
            figure, what = 0.0, "its matrices are not finite"
        elif (figure := float(lenses[:, [0, 1], [0, 1]].min())) <= 0:
            what = f"its focal length is {figure:g} px"
        elif (figure := float(abs(rotations @ rotations.swapaxes(1, 2) - np.eye(3)).max())) > MAX_SKEW:
            what = f"its rotation is {figure:.2g} from orthonormal"
        elif (figure := float(np.linalg.det(rotations).min())) < 0:
            what = f"its rotation has determinant {figure:.0f}, so an axis is flipped"
        elif (figure := float(abs(poses[:, 3] - (0, 0, 0, 1)).max())) > MAX_SKEW:
            what = f"its pose's last row is off by {figure:.2g}; it may be transposed"
        elif (figure := float(abs(lenses[:, [0, 1, 2, 2, 2], [1, 0, 0, 1, 2]] - (0, 0, 0, 0, 1)).max())) > MAX_SKEW:
            what = f"its intrinsics are {figure:.2g} from a pinhole's; they may be skewed or transposed"
        else:
            continue
        return Fault(reason="bad_cameras", camera=camera, figure=figure, detail=f"camera {camera}: {what}")
    return None
