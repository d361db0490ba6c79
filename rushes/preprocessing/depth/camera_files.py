"""Cameras in an .npz, as a dataset's `cameras.npz` holds them."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from zipfile import BadZipFile, ZipFile

import numpy as np

from rushes.geometry.rotations import nearest_rotations
from rushes.media.container import BadVideoError
from rushes.schemas.arrays import Floats
from rushes.schemas.errors import UsageError

MAX_BYTES = 200_000_000
TOLERANCE = 0.01


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError, EOFError, FileNotFoundError, BadZipFile, BadVideoError, zlib.error) as error:
        raise UsageError(f"{file}: {error}") from None


def read_poses(file: Path) -> Floats | None:
    """(C, T, 4, 4). One camera may be stored without the first axis."""
    if (poses := _matrices(file, "camera_to_world", 4)) is None:
        return None
    if np.abs(poses[..., 3, :] - [0, 0, 0, 1]).max() > TOLERANCE:
        raise UsageError(f"{file}: camera_to_world has a last row that is not 0, 0, 0, 1. Is it transposed?")
    if np.abs(nearest_rotations(poses[..., :3, :3].copy()) - poses[..., :3, :3]).max() > TOLERANCE:
        raise UsageError(f"{file}: camera_to_world scales or mirrors. Axes are x right, y down, z forward.")
    return poses


def read_intrinsics(file: Path, size_px: tuple[int, int]) -> Floats | None:
    """(C, T, 3, 3), for pictures of this size."""
    if (intrinsics := _matrices(file, "intrinsics", 3)) is None:
        return None
    if np.abs(intrinsics[..., 2, :] - [0, 0, 1]).max() > TOLERANCE or intrinsics[..., [0, 1], [0, 1]].min() <= 0:
        raise UsageError(f"{file}: intrinsics must have positive focal lengths and a last row of 0, 0, 1.")
    if np.abs(intrinsics[..., :2, 2] / size_px - 0.5).max() > 0.1:
        centre, size = "({:g}, {:g})".format(*intrinsics[0, 0, :2, 2]), "{}x{}".format(*size_px)
        raise UsageError(f"{file}: intrinsics must be in pixels of the {size} video, but their centre is {centre}.")
    return intrinsics


def _matrices(file: Path, name: str, side: int) -> Floats | None:
    with blaming(file):
        with ZipFile(file) as archive:
            if f"{name}.npy" not in archive.namelist():
                return None
            if archive.getinfo(f"{name}.npy").file_size > MAX_BYTES:
                raise ValueError(f"{name} is larger than the limit of {MAX_BYTES:,} bytes")
            with archive.open(f"{name}.npy") as member:
                values = np.lib.format.read_array(member, allow_pickle=False).astype(np.float64)
        if values.shape[-2:] != (side, side) or values.ndim > 4 or not values.size or not np.isfinite(values).all():
            raise ValueError(f"{name} must be finite {side}x{side} matrices, and is {values.shape}")
        return values.reshape((1,) * (4 - values.ndim) + values.shape)
