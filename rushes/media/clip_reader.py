"""Reading the clips that `writer` made."""

from collections.abc import Sequence
from io import BytesIO
from typing import NamedTuple

import av
import numpy as np

from rushes.media.container import BadVideoError
from rushes.media.picture import RgbConverter
from rushes.schemas.arrays import Pixels
from rushes.schemas.conventions import FPS


class ClipShape(NamedTuple):
    frames: int
    width: int
    height: int


def read_frames(mp4: bytes, indices: Sequence[int]) -> Pixels:
    """RGB frames (N, H, W, 3), decoding from the key frame before each wanted one."""
    to_rgb = RgbConverter()
    with av.open(BytesIO(mp4), "r", format="mp4") as container:
        stream = container.streams.video[0]
        stream.codec_context.thread_count = 1
        assert stream.time_base and stream.average_rate
        fps = round(stream.average_rate)
        pts_per_frame = round(1 / (fps * stream.time_base))
        pixels = np.empty((len(indices), stream.height, stream.width, 3), np.uint8)
        frames = container.decode(stream)
        following = 0
        for slot, index in enumerate(indices):
            if not 0 <= index < stream.frames:
                raise IndexError(f"frame {index} of a clip of {stream.frames}")
            if index < following or index // fps > following // fps:
                container.seek(index * pts_per_frame, stream=stream)
                frames = container.decode(stream)
            pixels[slot] = to_rgb(next(frame for frame in frames if frame.pts == index * pts_per_frame))
            following = index + 1
    return pixels


def clip_shape(mp4: bytes, decode: bool, fps: int = FPS) -> ClipShape:
    """Count the frames, checking that they lie exactly 1/fps s apart. With `decode`, count pictures, not packets."""
    try:
        with av.open(BytesIO(mp4), "r", format="mp4") as container:
            stream = container.streams.video[0]
            stream.codec_context.thread_count = 1
            units = container.decode(stream) if decode else container.demux(stream)
            ticks = [unit.pts * (stream.time_base or 0) * fps for unit in units if unit.pts is not None]
            shape = ClipShape(len(ticks), stream.width, stream.height)
    except (av.FFmpegError, IndexError) as error:
        raise BadVideoError("unreadable", f"cannot be decoded ({error})") from None
    if ticks != list(range(len(ticks))):
        raise BadVideoError("damaged", f"its frames are not at a constant {fps} fps")
    return shape
