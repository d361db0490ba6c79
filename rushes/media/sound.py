"""A source's sound, cut by timestamp."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.stream import Discard, Disposition

from rushes.media.container import INDEXED_CONTAINERS, ignoring_bad_data
from rushes.media.packets import MAX_STEP_BACK_S
from rushes.schemas.arrays import Floats

KEPT_RATES_HZ = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
# Containers round timestamps, some to a millisecond. Obeying smaller slips than this would only add clicks.
MAX_SLIP_S = 0.01
WARM_UP_S = 2
"""Longer than any packet, and than a decoder needs to settle."""
MIN_SEEK_S = 5
INTERLEAVING_BYTES = 2**21


@dataclass(frozen=True)
class Sound:
    samples: Floats
    """(channels, length), mono or stereo."""
    rate_hz: int


class _Chunk(NamedTuple):
    position: int
    """In samples, on the file's clock."""
    values: Floats
    byte: int


class SourceSound:
    """Reads from its own container, so that neither memory nor sync depends on how the file is interleaved."""

    def __init__(self, container: InputContainer) -> None:
        tracks = [stream for stream in container.streams.audio if stream.codec_context and stream.rate]
        self._container = container
        self._stream = max(tracks, key=lambda track: bool(track.disposition & Disposition.default), default=None)
        self._rate_hz = self._stream.rate if self._stream and self._stream.rate in KEPT_RATES_HZ else 48_000
        self._channels = 1 if self._stream and self._stream.channels == 1 else 2
        self._chunks: Iterator[_Chunk] | None = None
        self._held: _Chunk | None = None
        self._wanted_from_s, self._end_byte = 0.0, math.inf

    def silence(self, duration_s: float) -> Sound:
        return Sound(np.zeros((self._channels, round(duration_s * self._rate_hz)), np.float32), self._rate_hz)

    def between(self, start_s: float, end_s: float, first_byte: int = 0, end_byte: float = math.inf) -> Sound | None:
        """Times are the file's own. They hold within these bytes, and calls must move forward. Gaps are silent."""
        start = round(start_s * self._rate_hz)
        samples = self.silence(end_s - start_s).samples
        end = start + samples.shape[1]
        self._wanted_from_s, self._end_byte = start_s - WARM_UP_S, end_byte
        self._chunks = self._chunks or self._decoded()
        found, previous = False, start
        while chunk := self._held or next(self._chunks, None):
            self._held = None
            position, values, byte = chunk
            # Sound that lies just after a jump of the pictures' clock may still be on the clock before.
            is_stale = first_byte and byte < first_byte + INTERLEAVING_BYTES and position > end + self._rate_hz
            if byte < first_byte or is_stale:
                continue
            is_next_clock = byte >= end_byte or (found and position < previous - MAX_STEP_BACK_S * self._rate_hz)
            previous = position
            first, last = max(position, start), min(position + values.shape[1], end)
            if first < last and not is_next_clock:
                samples[:, first - start : last - start] = values[:, first - position : last - position]
                found = True
            if position + values.shape[1] > end or is_next_clock:
                self._held = chunk
                break
        return Sound(np.nan_to_num(samples, posinf=0, neginf=0), self._rate_hz) if found else None

    def _decoded(self) -> Iterator[_Chunk]:
        layout: tuple[object, ...] = ()
        position = 0
        expected_s: float | None = None
        for frame, byte in self._frames():
            time_s = frame.time if frame.time is not None else expected_s or 0.0
            frame_layout = (frame.format.name, frame.layout.name, frame.rate)
            if frame_layout != layout or expected_s is None or abs(time_s - expected_s) > MAX_SLIP_S:
                speakers = "mono" if self._channels == 1 else "stereo"
                # Without the cap, surround sound mixed down in floating point overloads.
                resampler = av.AudioResampler("fltp", speakers, self._rate_hz, options={"rematrix_maxval": "1"})
                layout, expected_s, position = frame_layout, time_s, round(time_s * self._rate_hz)
            expected_s += frame.samples / frame.rate
            for resampled in resampler.resample(frame):
                yield _Chunk(position, resampled.to_ndarray().astype(np.float32, copy=False), byte)
                position += resampled.samples

    def _frames(self) -> Iterator[tuple[av.AudioFrame, int]]:
        """Each with its place in the file. What lies well before the wanted time is not decoded."""
        if self._stream is None:
            return
        if self._container.format.name in INDEXED_CONTAINERS:
            with ignoring_bad_data():
                if self._wanted_from_s > MIN_SEEK_S and self._is_interleaved():
                    self._container.seek(round((self._wanted_from_s - MIN_SEEK_S) * av.time_base))
            for stream in self._container.streams.video:
                stream.discard = Discard.all
        byte, time_s = 0, -math.inf
        # Unreadable sound becomes silence. The pictures decide what is kept.
        with ignoring_bad_data():
            for packet in self._container.demux(self._stream):
                byte = max(byte, packet.pos or 0)
                previous_s, time_s = time_s, math.inf if packet.pts is None else float(packet.pts * packet.time_base)
                is_new_clock = byte >= self._end_byte or time_s < previous_s - MAX_STEP_BACK_S
                if is_new_clock or time_s >= self._wanted_from_s:
                    with ignoring_bad_data():
                        yield from ((frame, byte) for frame in packet.decode())

    def _is_interleaved(self) -> bool:
        """An index leads to the pictures for a time, and their sound must lie near them. Reads the first seconds."""
        kinds = set()
        first_s: float | None = None
        for packet in self._container.demux():
            kinds.add(packet.stream.type)
            if kinds >= {"audio", "video"}:
                return True
            if packet.pts is not None:
                time_s = float(packet.pts * packet.time_base)
                first_s = time_s if first_s is None else first_s
                if time_s > min(first_s + MIN_SEEK_S, self._wanted_from_s):
                    break
        return False
