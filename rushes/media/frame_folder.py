"""A folder of numbered pictures, as pictures at exactly 25 fps."""

import math
from collections.abc import Iterator

import av

from rushes.media.container import DECODER_LIMITS, BadVideoError, ignoring_bad_data
from rushes.media.frame_files import frame_files
from rushes.media.packets import MAX_FPS, too_fast
from rushes.media.ticks import Tick, TimedFrame, ticks_of
from rushes.media.timing import first_tick
from rushes.media.view import View
from rushes.schemas.conventions import FPS
from rushes.schemas.location import Location

DECODERS = {b"\x89P": "png", b"\xff\xd8": "mjpeg", b"RI": "webp", b"BM": "bmp", b"II": "tiff", b"MM": "tiff"}
"""By a file's first two bytes."""


class FrameFolder:
    has_sound, entered_by = False, "index"
    origin_s: float | None = 0.0

    def __init__(self, folder: Location, pattern: str, frame_rate: float, view: View) -> None:
        if frame_rate > MAX_FPS:
            raise too_fast()
        self._files = frame_files(folder, pattern)
        if not self._files:
            if not any(folder.iterdir()):  # Unlike a glob, this raises on a machine that cannot read the folder.
                raise FileNotFoundError(f"{folder} has lost its pictures")
            raise BadVideoError("empty", f"no picture in the folder matches {pattern}")
        self._frame_s, self._view = 1 / frame_rate, view
        self.declared_s = self.length_s = len(self._files) / frame_rate
        self.fraction_read = 0.0
        self.pixels = 0
        """Of a frame, once one is decoded."""

    def ticks(self, start: int = 0, end: float = math.inf) -> Iterator[Tick]:
        return ticks_of(self._frames(start), self._view, start, end)

    def _frames(self, start: int) -> Iterator[TimedFrame]:
        """Only those that a tick shows are read. The one before stands in for a bad one, marked as damaged."""
        frame, last = None, len(self._files) - 1
        for index in range(min(max(int(start / FPS / self._frame_s) - 1, 0), last), last + 1):
            before_s, time_s, after_s = ((index + step) * self._frame_s for step in (-1, 0, 1))
            if index == last or first_tick(before_s, time_s) < first_tick(time_s, after_s):
                decoded = _decoded(self._files[index].read_bytes())
                if frame := decoded or frame:
                    self.fraction_read, self.pixels = index / len(self._files), frame.width * frame.height
                    yield TimedFrame(frame, time_s, self._frame_s, is_damaged=decoded is None)
        if frame is None:
            raise BadVideoError("unreadable", "none of its pictures could be decoded")


def _decoded(content: bytes) -> av.VideoFrame | None:
    if name := DECODERS.get(content[:2]):
        decoder = av.CodecContext.create(name, "r")
        assert isinstance(decoder, av.VideoCodecContext)
        decoder.thread_count, decoder.options = 1, DECODER_LIMITS | {"err_detect": "explode"}
        with ignoring_bad_data():
            frames = decoder.decode(av.Packet(content)) or decoder.decode(None)
            return frames[0] if frames else None
    return None
