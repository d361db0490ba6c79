"""Depth and cameras that the user brings: one of each for every frame of the video file."""

import json
import shutil
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

import numpy as np

from rushes.geometry.depth_codes import decode_depth
from rushes.media.frame_files import frame_files
from rushes.media.lossless import read_grey_frames
from rushes.preprocessing.depth.camera_files import blaming, read_intrinsics, read_poses
from rushes.preprocessing.depth.estimator import FIRST_POSE, DepthFrame, Shown, depth_at_size, inverse
from rushes.schemas.arrays import Floats
from rushes.schemas.errors import UsageError
from rushes.schemas.generation_config import DepthConfig

DEPTH_NAMES = ("depth", "depths")
SAME_SHAPE = 0.03
"""Estimators round their sizes to whole patches."""


class FileDepth:
    is_metric = True

    def __init__(self, config: DepthConfig) -> None:
        assert config.file
        self._config, self._file = config, config.file.expanduser()
        self._cameras = config.cameras.expanduser() if config.cameras else None
        for file in (self._file, self._cameras):
            if file and not file.exists():
                raise UsageError(f"{file} does not exist.")

    def estimate(self, shown: Shown) -> Iterator[DepthFrame]:
        rows, count = shown.video.own_frames()
        intrinsics, poses = self._own_cameras(shown, count)
        with blaming(self._file), ExitStack() as stack:
            maps, read = self._opened(stack)
            if maps != count:
                raise ValueError(f"holds {maps} depth maps, and {shown.video.path} has {count} frames")
            for row in rows.tolist():
                yield DepthFrame(_fitted(read(row), shown), intrinsics[row], poses[row])

    def _own_cameras(self, shown: Shown, count: int) -> tuple[Floats, Floats]:
        """Of several cameras, the first. An .npz of depth may hold them too."""
        file = self._cameras or (self._file if self._file.suffix.lower() == ".npz" else None)
        own, poses = (read_intrinsics(file, shown.video_size_px), read_poses(file)) if file else (None, None)
        if self._cameras and own is None and poses is None:
            raise UsageError(f"{file} holds neither `intrinsics` nor `camera_to_world`.")
        assumed = shown.assumed_intrinsics(self._config.field_of_view_deg)[None]
        intrinsics = assumed if own is None else shown.intrinsics_from(own[0])
        poses = FIRST_POSE[None] if poses is None else poses[0]
        if wrong := {len(intrinsics), len(poses)} - {1, count}:
            raise UsageError(f"{file} holds cameras for {wrong.pop()} frames, and {shown.video.path} has {count}.")
        return np.broadcast_to(intrinsics, (count, 3, 3)), np.broadcast_to(poses, (count, 4, 4))

    def _opened(self, stack: ExitStack) -> tuple[int, Callable[[int], Floats]]:
        """How many maps there are, and the function that reads one."""
        file, kind = self._file, self._file.suffix.lower()
        if file.is_dir():
            files = frame_files(file, "*.npy")
            return len(files), lambda row: np.load(str(files[row]), allow_pickle=False)
        if kind == ".mkv":
            return _stored_depth(file)
        if kind == ".npz":
            archive = stack.enter_context(ZipFile(file))
            names = [name for name in archive.namelist() if name.removesuffix(".npy").lower() in DEPTH_NAMES]
            if len(names := names or archive.namelist()) != 1:
                raise ValueError(f"needs one array named `depth`, and has {', '.join(names) or 'none'}")
            with archive.open(names[0]) as member:
                file = Path(stack.enter_context(TemporaryDirectory()), "depth.npy")  # To read it a frame at a time.
                with file.open("wb") as copy:
                    shutil.copyfileobj(member, copy)
        elif kind != ".npy":
            raise ValueError("depth must be an .npy, an .npz, a folder of .npy, or a dataset's .depth.mkv")
        maps = np.lib.format.open_memmap(file, "r")
        if maps.ndim < 3:
            raise ValueError(f"depth must be (frames, height, width), and is {maps.shape}")
        return len(maps), maps.__getitem__


def _stored_depth(file: Path) -> tuple[int, Callable[[int], Floats]]:
    """A member of an unpacked shard. The sample's json says what its codes mean."""
    facts_file = file.with_name(file.name.partition(".")[0] + ".json")
    facts = json.loads(facts_file.read_bytes()) if facts_file.is_file() else None
    if not (isinstance(facts, dict) and facts.keys() >= {"depth_near_m", "depth_far_m", "frames"}):
        raise ValueError(f"needs its sample's {facts_file.name} beside it, for depth_near_m and depth_far_m")
    mkv, span_m = file.read_bytes(), (facts["depth_near_m"], facts["depth_far_m"])

    def read(row: int) -> Floats:
        if (codes := read_grey_frames(mkv, [row])[0]).dtype != np.uint16:
            raise ValueError("is not 16-bit depth")
        return decode_depth(codes, *span_m)

    return facts["frames"], read


def _fitted(depth_m: Floats, shown: Shown) -> Floats:
    depth_m, (width, height), crop = np.squeeze(depth_m), shown.video_size_px, shown.crop
    if depth_m.ndim != 2 or depth_m.dtype.kind != "f":
        raise ValueError(f"a depth map must be (height, width) floats in metres, not {depth_m.dtype} {depth_m.shape}")
    if abs(depth_m.shape[1] / depth_m.shape[0] * height / width - 1) > SAME_SHAPE:
        raise ValueError(
            f"its {depth_m.shape[1]}x{depth_m.shape[0]} maps are not of the {width}x{height} video's shape"
        )
    if 0 <= min(np.subtract(depth_m.shape, (height, width))) <= max(np.subtract(depth_m.shape, (height, width))) <= 1:
        depth_m = np.where(np.isfinite(depth_m) & (depth_m > 0), depth_m, 0).astype(np.float32)
    else:
        depth_m = depth_at_size(inverse(depth_m), (width, height))
    depth_m = depth_m[crop.y : crop.y + crop.height, crop.x : crop.x + crop.width]
    return depth_m if depth_m.shape[::-1] == shown.size_px else depth_at_size(inverse(depth_m), shown.size_px)
