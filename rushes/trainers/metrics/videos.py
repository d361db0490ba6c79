"""Videos to score or to score against: files, folders of pictures and members of a dataset, read a frame at a time."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import cv2
import numpy as np

from rushes.media.container import BadVideoError
from rushes.media.every_frame import VideoShape, every_frame, video_shape
from rushes.media.frame_files import frame_files
from rushes.schemas.arrays import Pixels
from rushes.schemas.conventions import FPS
from rushes.schemas.errors import RushesError
from rushes.shards.dataset import StoredSample

VIDEO_SUFFIXES = (".mp4", ".mov", ".m4v", ".mkv", ".webm", ".avi", ".gif", ".y4m")
PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".bmp")


@dataclass(frozen=True)
class Video:
    label: str
    """What a message calls it."""
    shape: VideoShape
    decode: Callable[[], Iterator[Pixels]]

    def frames(self, count: int, size_px: tuple[int, int]) -> Iterator[Pixels]:
        """Exactly its first `count`, fitted to that size."""
        read = 0
        try:
            for read, rgb in enumerate(islice(self.decode(), count), start=1):
                if rgb.shape[1::-1] != self.shape.size_px:
                    raise RushesError(f"{self.label}: its size changes at frame {read - 1}")
                yield fitted(rgb, size_px)
        except BadVideoError as error:
            raise RushesError(f"{self.label}: {error.detail}") from None
        if read < count:
            raise RushesError(f"{self.label}: only {read} of its {self.shape.frames} frames can be decoded")


def stored_video(sample: StoredSample, member: str) -> Video:
    row = sample.row
    shape = VideoShape(row["frames"], (row["width"], row["height"]), row.get("fps", FPS))
    return Video(f"{sample.key}.{member}", shape, lambda: every_frame(sample.read(member)))


def video_at(path: Path) -> Video:
    try:
        if not path.is_dir():
            return Video(str(path), video_shape(path), partial(every_frame, path))
        files = _pictures_in(path)
        height, width = _picture(files[0]).shape[:2]
        return Video(
            str(path), VideoShape(len(files), (width, height), None), lambda: map(_picture, _pictures_in(path))
        )
    except BadVideoError as error:
        raise RushesError(f"{path}: {error.detail}") from None


def videos_in(folder: Path) -> dict[str, list[Path]]:
    """By name: a file's stem, or the name of a folder of pictures. Several may share one."""
    found: dict[str, list[Path]] = {}
    for path in sorted(folder.iterdir()):
        is_video = bool(_pictures_in(path)) if path.is_dir() else path.suffix.lower() in VIDEO_SUFFIXES
        if is_video and not path.name.startswith("."):
            found.setdefault(path.name if path.is_dir() else path.stem, []).append(path)
    return found


def only_one(paths: list[Path]) -> Path:
    if len(paths) > 1:
        raise RushesError(f"{paths[0]} and {paths[1]} have the same name. Move one away")
    return paths[0]


def centre_of(whole_px: tuple[int, int], size_px: tuple[int, int]) -> tuple[slice, slice]:
    """The rows and columns of the largest centred part that has the proportions of `size_px`."""
    scale = min(whole_px[0] / size_px[0], whole_px[1] / size_px[1])
    width, height = (round(side * scale) for side in size_px)
    left, top = (whole_px[0] - width) // 2, (whole_px[1] - height) // 2
    return slice(top, top + height), slice(left, left + width)


def fitted(picture: Pixels, size_px: tuple[int, int]) -> Pixels:
    centre = picture[centre_of((picture.shape[1], picture.shape[0]), size_px)]
    if centre.shape[1::-1] == size_px:
        return np.ascontiguousarray(centre)
    interpolation = cv2.INTER_AREA if centre.shape[1] > size_px[0] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(centre, size_px, interpolation=interpolation), np.uint8)


def _pictures_in(folder: Path) -> list[Path]:
    return [Path(str(file)) for file in frame_files(folder, "*") if file.suffix.lower() in PICTURE_SUFFIXES]


def _picture(file: Path) -> Pixels:
    content = np.fromfile(file, np.uint8)
    if not len(content) or (rgb := cv2.imdecode(content, cv2.IMREAD_COLOR_RGB)) is None:
        raise BadVideoError("damaged", f"{file.name} is not a readable picture")
    return np.asarray(rgb, np.uint8)
