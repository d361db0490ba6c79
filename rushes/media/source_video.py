"""One pass over a video file, as pictures at exactly 25 fps."""

import math
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import Literal

import av
from av.container import InputContainer

from rushes.media.conform import MATRIX_NAMES
from rushes.media.container import BadVideoError, ignoring_bad_data
from rushes.media.deinterlacing import Deinterlace, Deinterlacer
from rushes.media.packet_notes import Note, PacketNotes
from rushes.media.packets import TRUNCATION_SLACK_S, VideoTrack
from rushes.media.ticks import Tick, TimedFrame, ticks_of
from rushes.media.timing import flag_unshown
from rushes.media.view import View
from rushes.schemas.conventions import FPS

LEAD_IN_S = 0.1
"""Deinterlacing looks at the frame before."""


class SourceVideo:
    def __init__(
        self,
        container: InputContainer,
        view: View | None = None,
        deinterlace: Deinterlace = "auto",
        frame_rate: float | None = None,
        origin_s: float | None = None,
        tick_rate: int = FPS,
    ) -> None:
        """With `frame_rate`, frames are counted and timestamps ignored. With `origin_s`, decoding may start late."""
        self.track = VideoTrack(container)
        self._view, self._deinterlacer, self._frame_rate = view or View(), Deinterlacer(deinterlace), frame_rate
        self._format = container.format.name
        self._stretch = tick_rate / FPS
        """Ticks lie 1/25 s apart, so another rate is had by stretching time."""
        self.origin_s = origin_s
        """The file's own time for the first frame shown, once that is decoded."""
        self.pixels = self.track.stream.width * self.track.stream.height
        self.has_sound = bool(container.streams.audio) and not frame_rate
        self.track.stream.codec_context.thread_count = 1

    @property
    def declared_s(self) -> float:
        if self._frame_rate:
            return self.track.stream.frames / self._frame_rate if self.track.is_indexed else 0.0
        return self.track.declared_s

    @property
    def length_s(self) -> float:
        """The best guess, even where the track states none."""
        return self.declared_s or self.track.whole_s

    @property
    def entered_by(self) -> Literal["index", "reading", "decoding"]:
        """What it takes to get to a late tick."""
        return "decoding" if self._frame_rate else "index" if self.track.is_indexed else "reading"

    @property
    def fraction_read(self) -> float:
        return self.track.fraction_read

    def find_origin_s(self) -> float | None:
        """Uses the file up."""
        next(self._decoded(None), None)
        return self.origin_s

    def ticks(self, start: int = 0, end: float = math.inf) -> Iterator[Tick]:
        """Raises BadVideoError after the last sound picture if the file cannot be read as far as it should."""
        may_skip = start > 0 and not self._frame_rate and self.origin_s is not None
        from_s = (self.origin_s or 0) + start / FPS / self._stretch - LEAD_IN_S if may_skip else None
        reached_s = 0.0

        def noted(frames: Iterator[TimedFrame]) -> Iterator[TimedFrame]:
            nonlocal reached_s
            for timed in frames:
                reached_s = timed.time_s + timed.duration_s
                yield timed._replace(time_s=timed.time_s * self._stretch, duration_s=timed.duration_s * self._stretch)

        yield from ticks_of(noted(self._deinterlacer(self._decoded(from_s))), self._view, start, end)
        if reached_s < min(self.declared_s - TRUNCATION_SLACK_S, (end - 1) / FPS / self._stretch):
            detail = f"the pictures end at {reached_s:.2f} s, but the file declares {self.declared_s:.2f} s"
            raise BadVideoError("truncated", detail)
        if not reached_s:
            raise BadVideoError("unreadable", "no picture could be decoded")

    def _decoded(self, from_s: float | None) -> Iterator[TimedFrame]:
        """In display order."""
        track, decoder = self.track, self.track.stream.codec_context
        # AVI stores no display times: its n-th frame shown takes the time of its n-th packet.
        packet_times: deque[int] | None = deque() if self._format == "avi" else None
        # In H.264 alone, nothing can depend on a frame marked as not being a reference.
        may_skip = decoder.name == "h264" and packet_times is None and not self._frame_rate
        notes = PacketNotes(track.stream)
        # VP8 cannot name a matrix, so its decoder reports BT.601 in place of what the container says.
        matrix = decoder.colorspace if decoder.name == "vp8" else None
        time_s = None
        stamped = ((self._since_origin_s(packet.pts), packet) for packet in track.packets(from_s))
        timed_packets = ((since_s and since_s * self._stretch, packet) for since_s, packet in stamped)
        for packet, is_unshown in chain(flag_unshown(timed_packets), [(None, False)]):
            if may_skip:
                decoder.skip_frame = "NONREF" if is_unshown and not self._deinterlacer.is_active else "DEFAULT"
            if packet_times is not None and packet and packet.dts is not None:
                packet_times.append(packet.dts)
            frames = None
            with ignoring_bad_data():
                frames = decoder.decode(packet)
            if packet:
                notes.add(packet, has_failed=frames is None)
            while packet and packet_times and len(packet_times) > decoder.reorder_depth + len(frames or ()):
                packet_times.popleft()  # A packet that gave no frame takes its time with it.
            for frame in frames or ():
                if matrix in MATRIX_NAMES:
                    frame.colorspace = matrix
                stamp = packet_times.popleft() if packet_times else frame.pts
                if self.origin_s is None:
                    self.origin_s = (stamp or 0) * track.time_base_s
                time_s = self._time_s(stamp, time_s)
                yield self._timed(frame, time_s, notes.of(frame))

    def _time_s(self, stamp: int | None, previous_s: float | None) -> float:
        time_s = None if self._frame_rate else self._since_origin_s(stamp)
        if time_s is not None:
            return time_s
        step_s = 1 / self._frame_rate if self._frame_rate else self.track.frame_s
        return 0.0 if previous_s is None else previous_s + step_s

    def _timed(self, frame: av.VideoFrame, time_s: float, note: Note) -> TimedFrame:
        track = self.track
        duration_s = 1 / self._frame_rate if self._frame_rate else frame.duration * track.time_base_s or track.frame_s
        place = bisect_right(track.clocks, time_s + (self.origin_s or 0) + 1e-6, key=lambda entry: entry[0])
        return TimedFrame(frame, time_s, duration_s, *note, track.clocks[place - 1][1])

    def _since_origin_s(self, stamp: int | None) -> float | None:
        return None if stamp is None or self.origin_s is None else stamp * self.track.time_base_s - self.origin_s
