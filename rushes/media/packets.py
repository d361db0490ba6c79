"""A file's main video track, as packets on one unbroken clock."""

import math
import re
from collections import deque
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from rushes.media.container import (
    INDEXED_CONTAINERS,
    MATROSKA,
    TRANSPORT_STREAM,
    BadVideoError,
    check_size,
    ignoring_bad_data,
)
from rushes.media.timing import FIRST_CLOCK, Clock
from rushes.schemas.conventions import FPS

Packet: TypeAlias = "av.Packet[av.VideoStream]"
MAX_FPS = 1000
MAX_STEP_BACK_S, MAX_STEP_ON_S = 0.5, 600
"""Past these a stream's clock has been reset, as where two recordings were joined."""
TRUNCATION_SLACK_S = 0.5
MAX_WAITING_BYTES = 64 * 2**20
MAX_HEADER_BYTES = 256
MAX_STILLS_SHARE = 0.1
"""Of the frames of the longest track. A phone stores its best few pictures, larger, beside the video."""
STILLS = Disposition.still_image | Disposition.timed_thumbnails


class VideoTrack:
    def __init__(self, container: InputContainer) -> None:
        self._container = container
        self.stream = stream = _main_stream(container)
        self.is_indexed = container.format.name in INDEXED_CONTAINERS
        self.time_base_s = float(stream.time_base or 0)
        self.frame_s = 1 / float(stream.guessed_rate or stream.average_rate or FPS)
        self.declared_s = self._declared_duration_s()
        """0 if the file does not say, or once its word has proved worthless."""
        self.fraction_read = 0.0
        self.clocks = [(-math.inf, FIRST_CLOCK)]
        """Those met so far, each with the shifted time at which it starts."""
        if stream.width and stream.height:
            check_size(round(stream.width * (stream.sample_aspect_ratio or 1)), stream.height)
        if stream.frames > MAX_FPS * self.declared_s + 1 > 1 and container.format.name != "avi":
            raise too_fast()

    def packets(self, from_s: float | None = None) -> Iterator[Packet]:
        """From the last key frame that is shown by `from_s`, a time of the file's own."""
        if from_s is None:
            return self._demuxed()
        if self.is_indexed:
            return self._from_key_frame(self._after_seeking(from_s), from_s)
        return self._from_key_frame(self._demuxed(), from_s)

    def _after_seeking(self, time_s: float) -> Iterator[Packet]:
        """An index may go by decoding times, or be coarse, and so lead past the frame that was asked for."""
        start_s = (self.stream.start_time or 0) * self.time_base_s
        back_s = 0.0
        while True:
            with ignoring_bad_data():
                self._container.seek(round(max(time_s - back_s, start_s) / self.time_base_s), stream=self.stream)
            packets = self._demuxed()
            first = next(packets, None)
            if time_s - back_s <= start_s or (first and first.is_keyframe and self._is_shown_by(first, time_s)):
                return chain([first] if first else [], packets)
            back_s = 4 * back_s + 0.5

    def _from_key_frame(self, packets: Iterator[Packet], time_s: float) -> Iterator[Packet]:
        waiting: list[Packet] = []
        size_bytes = 0
        for packet in packets:
            if packet.is_keyframe and self._is_shown_by(packet, time_s):
                waiting, size_bytes = [], 0
            waiting.append(packet)
            size_bytes += packet.size
            if size_bytes > MAX_WAITING_BYTES or (packet.dts is not None and packet.dts * self.time_base_s > time_s):
                break
        yield from waiting
        yield from packets

    def _is_shown_by(self, packet: Packet, time_s: float) -> bool:
        stamp = packet.dts if packet.pts is None else packet.pts
        return stamp is not None and stamp * self.time_base_s <= time_s

    def _demuxed(self) -> Iterator[Packet]:
        packets = self._within_rate(self._readable())
        if self._container.format.name == TRANSPORT_STREAM:
            packets = _forgiving_joins(packets)
        return packets if self.is_indexed else self._on_one_clock(packets)

    def _within_rate(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        recent_s: deque[float] = deque(maxlen=MAX_FPS + 1)
        for packet in packets:
            if packet.dts is not None and packet.dts * self.time_base_s > (recent_s[-1] if recent_s else -math.inf):
                recent_s.append(packet.dts * self.time_base_s)
                if len(recent_s) > MAX_FPS and recent_s[-1] - recent_s[0] < 0.99:
                    raise too_fast()
            yield packet

    def _on_one_clock(self, packets: Iterator[Packet]) -> Iterator[Packet]:
        shift, last_dts, last_pts = 0, None, None
        for packet in packets:
            if packet.dts is not None and packet.pts is not None:
                step_s = 0 if last_dts is None else (packet.dts - last_dts) * self.time_base_s
                if last_pts is not None and not -MAX_STEP_BACK_S < step_s < MAX_STEP_ON_S:
                    start = last_pts + round(self.frame_s / self.time_base_s)
                    shift, self.declared_s = start - packet.pts, 0.0
                    self.clocks.append((start * self.time_base_s, Clock(shift * self.time_base_s, packet.pos or 0)))
                last_dts = packet.dts
                last_pts = packet.pts + shift if last_pts is None else max(last_pts, packet.pts + shift)
            if shift:
                packet.pts, packet.dts = (
                    None if stamp is None else stamp + shift for stamp in (packet.pts, packet.dts)
                )
            yield packet

    def _readable(self) -> Iterator[Packet]:
        container = self._container
        size_bytes = max(container.size or 0, 1)
        # These may give one length for all their tracks. Then the file is short only if none of them reaches it.
        has_one_length = not self.declared_s and container.format.name in ("flv", MATROSKA)
        is_matroska = container.format.name == MATROSKA
        last_s, next_byte, has_skipped = 0.0, None, False
        with ignoring_bad_data():  # What is missing shows against the declared duration.
            for packet in container.demux(None if has_one_length or is_matroska else self.stream):
                # Matroska's reader passes over damage without a word, which shows only in the bytes left out.
                if is_matroska and packet.pos is not None:
                    has_skipped |= next_byte is not None and packet.pos > next_byte + MAX_HEADER_BYTES
                    extra_bytes = sum(side.data_size for side in packet.iter_sidedata())
                    next_byte = max(next_byte or 0, packet.pos) + packet.size + extra_bytes
                if has_one_length and packet.pts is not None and packet.time_base:
                    last_s = max(last_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream_index == self.stream.index:
                    self.fraction_read = max(self.fraction_read, (packet.pos or 0) / size_bytes)
                    packet.is_corrupt, has_skipped = packet.is_corrupt or has_skipped, False
                    yield cast(Packet, packet)
        if has_one_length and last_s < self.whole_s - TRUNCATION_SLACK_S:
            self.declared_s = self.whole_s - (self.stream.start_time or 0) * self.time_base_s

    @property
    def whole_s(self) -> float:
        """The length of the file's longest track; 0 if unknown."""
        return (self._container.duration or 0) / av.time_base

    def _declared_duration_s(self) -> float:
        """What the file says of its video track alone, since the sound may well run longer."""
        stream = self.stream
        if self._container.format.name == "avi":  # Its duration is scaled down to fit a short file.
            return stream.frames * self.time_base_s
        if (
            stream.duration and self._container.format.name != MATROSKA
        ):  # There it is a guess, which may be the end time.
            return stream.duration * self.time_base_s
        start_s = (stream.start_time or 0) * self.time_base_s
        if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) - start_s
        return self.whole_s - start_s if len(self._container.streams) == 1 and self.whole_s else 0.0


def _forgiving_joins(packets: Iterator[Packet]) -> Iterator[Packet]:
    """Where two transport streams are joined, the break in their counters marks the last whole packets as corrupt."""
    recent: deque[Packet] = deque()
    for packet in packets:
        if packet.is_keyframe:
            for earlier in recent:
                earlier.is_corrupt = False
        recent.append(packet)
        if len(recent) > 2:
            yield recent.popleft()
    yield from recent


def too_fast() -> BadVideoError:
    return BadVideoError("unsupported", f"its frame rate is past the limit of {MAX_FPS} fps")


def _main_stream(container: InputContainer) -> av.VideoStream:
    """One that moves and can be decoded; of those the default, or else the largest."""
    videos = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
    if not videos:
        raise BadVideoError("no_video", "the file has only sound" if container.streams.audio else "no video track")
    decodable = [stream for stream in videos if stream.codec_context is not None]
    if not decodable:
        raise BadVideoError("unsupported", "there is no decoder for its video track")

    most_frames = max(stream.frames for stream in decodable)

    def rank(stream: av.VideoStream) -> tuple[bool, bool, int]:
        # Matroska counts no frames, but its writers note each track's length.
        is_brief = stream.metadata.get("DURATION", "").startswith("00:00:00.0")
        is_still = is_brief or stream.frames < MAX_STILLS_SHARE * most_frames or bool(stream.disposition & STILLS)
        return not is_still, bool(stream.disposition & Disposition.default), stream.width * stream.height

    return max(decodable, key=rank)
