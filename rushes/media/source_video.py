"""One pass over a source, as pictures at exactly 25 fps."""

import re
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeAlias, cast

import av
from av.container import InputContainer
from av.stream import Disposition

from rushes.media.conform import Conformer
from rushes.media.container import BadVideoError, ignoring_bad_data
from rushes.media.picture import Picture
from rushes.media.timing import REORDER_DEPTH, first_tick, flag_unshown
from rushes.schemas.conventions import FPS

Packet: TypeAlias = "av.Packet[av.VideoStream]"
MAX_SIDE_PX = 8192
MAX_GAP_S = 600
TRUNCATION_SLACK_S = 0.5


@dataclass(frozen=True, slots=True)
class Tick:
    picture: Picture
    is_repeat: bool
    """The source had no newer frame."""
    is_damaged: bool


class SourceVideo:
    def __init__(self, container: InputContainer) -> None:
        videos = [stream for stream in container.streams.video if not stream.disposition & Disposition.attached_pic]
        if not videos:
            raise BadVideoError("no_video", "the file has only sound" if container.streams.audio else "no video track")
        self._container = container
        self._stream = max(videos, key=lambda stream: bool(stream.disposition & Disposition.default))
        if self._stream.codec_context is None:
            raise BadVideoError("unsupported", "there is no decoder for its video track")
        width, height = self._stream.width, self._stream.height
        if max(width * (self._stream.sample_aspect_ratio or 1), width, height) > MAX_SIDE_PX:
            raise BadVideoError("unsupported", f"{width}x{height} is past the limit of {MAX_SIDE_PX} pixels a side")
        self._stream.codec_context.thread_count = 1
        self._time_base_s = float(self._stream.time_base or 0)
        self._frame_s = 1 / float(self._stream.guessed_rate or self._stream.average_rate or FPS)
        self.origin_s: float | None = None
        """The file's own time for the first frame shown, once that is decoded."""
        self.fraction_read = 0.0
        self.pixels = width * height
        self.has_sound = bool(container.streams.audio)
        self.declared_s = self._declared_duration_s()

    def ticks(self) -> Iterator[Tick]:
        """Raises BadVideoError after the last sound picture if the file cannot be read to its end."""
        conform = Conformer(self._stream.sample_aspect_ratio)
        tick = 0
        for frame, is_damaged, end_tick in self._frames_with_end_ticks():
            if end_tick > tick:
                try:
                    picture = conform(frame)
                except av.ArgumentError:
                    raise BadVideoError("unsupported", f"cannot convert its {frame.format.name} pictures") from None
                yield from (Tick(picture, repeat > 0, is_damaged) for repeat in range(end_tick - tick))
                tick = end_tick
        if tick / FPS < self.declared_s - TRUNCATION_SLACK_S:
            raise BadVideoError(
                "truncated", f"the pictures end at {tick / FPS:.2f} s, but the file declares {self.declared_s:.2f} s"
            )
        if tick == 0:
            raise BadVideoError("unreadable", "no picture could be decoded")

    def _frames_with_end_ticks(self) -> Iterator[tuple[av.VideoFrame, bool, int]]:
        held: tuple[av.VideoFrame, bool] | None = None
        held_s = 0.0
        packets = self._packets()
        for frame, file_time_s, is_damaged in self._decoded(packets):
            if self.origin_s is None:
                self.origin_s = file_time_s or 0.0
            time_s = held_s + self._frame_s if file_time_s is None else file_time_s - self.origin_s
            if held:
                if not -1 < time_s - held_s < MAX_GAP_S:
                    # The file's own length cannot be trusted now. Some of the rest is already read ahead.
                    self.declared_s = held_s + (REORDER_DEPTH + sum(1 for _ in packets)) * self._frame_s
                    raise BadVideoError("damaged", f"the timestamps jump from {held_s:.2f} s to {time_s:.2f} s")
                if time_s <= held_s:
                    continue
                yield *held, first_tick(held_s, time_s)
                held_s = time_s
            held = frame, is_damaged
        if held:
            last_s = min(held[0].duration * self._time_base_s or self._frame_s, MAX_GAP_S)
            yield *held, max(1, round((held_s + last_s) * FPS))

    def _decoded(self, packets: Iterator["Packet | None"]) -> Iterator[tuple[av.VideoFrame, float | None, bool]]:
        """Frames in display order, their times, and whether damage since the last key frame may show in them."""
        decoder = self._stream.codec_context
        # AVI stores no display times: its n-th frame shown takes the time of its n-th packet.
        packet_times: deque[int] | None = deque() if self._container.format.name == "avi" else None
        # In H.264 alone, nothing can depend on a frame marked as not being a reference.
        may_skip = decoder.name == "h264" and packet_times is None
        is_damaged = False
        for packet, is_unshown in flag_unshown((self._since_origin_s(packet), packet) for packet in packets):
            if may_skip:
                decoder.skip_frame = "NONREF" if is_unshown and self.origin_s is not None else "DEFAULT"
            if packet_times is not None and packet and packet.dts is not None:
                packet_times.append(packet.dts)
            frames = None
            with ignoring_bad_data():
                frames = decoder.decode(packet)
            is_damaged = is_damaged or frames is None
            while packet and packet_times and len(packet_times) > decoder.reorder_depth + len(frames or ()):
                packet_times.popleft()  # A packet that gave no frame takes its time with it.
            for frame in frames or ():
                is_damaged = frame.is_corrupt or (is_damaged and not frame.key_frame)
                stamp = packet_times.popleft() if packet_times else frame.pts
                yield frame, None if stamp is None else stamp * self._time_base_s, is_damaged

    def _since_origin_s(self, packet: "Packet | None") -> float | None:
        if packet is None or packet.pts is None or self.origin_s is None:
            return None
        return packet.pts * self._time_base_s - self.origin_s

    def _packets(self) -> Iterator["Packet | None"]:
        """As many as can be read, then None to drain the decoder."""
        size_bytes = max(self._container.size or 0, 1)
        # These may give one length for all their tracks. Then the file is short only if none of them reaches it.
        has_one_length = not self.declared_s and self._container.format.name in ("flv", "matroska,webm")
        last_s = 0.0
        with ignoring_bad_data():  # What is missing shows against the declared duration.
            for packet in self._container.demux(None if has_one_length else self._stream):
                if has_one_length and packet.pts is not None and packet.time_base:
                    last_s = max(last_s, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.size and packet.stream_index == self._stream.index:
                    self.fraction_read = max(self.fraction_read, (packet.pos or 0) / size_bytes)
                    yield cast(Packet, packet)
        if has_one_length and last_s < (self._container.duration or 0) / av.time_base - TRUNCATION_SLACK_S:
            self.declared_s = (self._container.duration or 0) / av.time_base - (self.origin_s or 0)
        yield None

    def _declared_duration_s(self) -> float:
        """What the file says of its video track alone, since the sound may well run longer; 0 if it does not say."""
        stream = self._stream
        if self._container.format.name == "avi":  # Its duration is scaled down to fit a short file.
            return stream.frames * self._time_base_s
        if stream.duration:
            return stream.duration * self._time_base_s
        start_s = (stream.start_time or 0) * self._time_base_s
        if clock := re.fullmatch(r"(\d+):(\d+):(\d+\.?\d*)", stream.metadata.get("DURATION", "")):
            return int(clock[1]) * 3600 + int(clock[2]) * 60 + float(clock[3]) - start_s
        if len(self._container.streams) == 1 and self._container.duration:
            return float(self._container.duration / av.time_base - start_s)
        return 0.0
