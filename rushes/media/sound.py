"""A source's sound, cut by timestamp."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import av
import numpy as np
from av.container import InputContainer
from av.stream import Disposition

from rushes.media.container import ignoring_bad_data
from rushes.schemas.arrays import Floats

KEPT_RATES_HZ = (16_000, 22_050, 24_000, 32_000, 44_100, 48_000)
# Containers round timestamps, some to a millisecond. Obeying smaller slips than this would only add clicks.
MAX_SLIP_S = 0.01


@dataclass(frozen=True)
class Sound:
    samples: Floats
    """(channels, length), mono or stereo."""
    rate_hz: int


class SourceSound:
    """Reads from its own container, so that neither memory nor sync depends on how the file is interleaved."""

    def __init__(self, container: InputContainer) -> None:
        tracks = [stream for stream in container.streams.audio if stream.codec_context and stream.rate]
        self._container = container
        self._stream = max(tracks, key=lambda track: bool(track.disposition & Disposition.default), default=None)
        self._rate_hz = self._stream.rate if self._stream and self._stream.rate in KEPT_RATES_HZ else 48_000
        self._channels = 1 if self._stream and self._stream.channels == 1 else 2
        self._chunks = self._decoded()
        self._held: deque[tuple[int, Floats]] = deque()

    def between(self, start_s: float, end_s: float) -> Sound | None:
        """Times are the file's own and must move forward from call to call. Gaps are silent."""
        start = round(start_s * self._rate_hz)
        samples = np.zeros((self._channels, round((end_s - start_s) * self._rate_hz)), np.float32)
        end = start + samples.shape[1]
        found = False
        while chunk := self._held.popleft() if self._held else next(self._chunks, None):
            position, values = chunk
            first, last = max(position, start), min(position + values.shape[1], end)
            if first < last:
                samples[:, first - start : last - start] = values[:, first - position : last - position]
                found = True
            if position + values.shape[1] > end:
                self._held.append(chunk)
                break
        return Sound(np.nan_to_num(samples, posinf=0, neginf=0), self._rate_hz) if found else None

    def _decoded(self) -> Iterator[tuple[int, Floats]]:
        """Runs of samples, each with its position on the file's clock."""
        layout: tuple[object, ...] = ()
        position = 0
        expected_s: float | None = None
        for frame in self._frames():
            time_s = frame.time if frame.time is not None else expected_s or 0.0
            frame_layout = (frame.format.name, frame.layout.name, frame.rate)
            if frame_layout != layout or expected_s is None or abs(time_s - expected_s) > MAX_SLIP_S:
                speakers = "mono" if self._channels == 1 else "stereo"
                # Without the cap, surround sound mixed down in floating point overloads.
                resampler = av.AudioResampler("fltp", speakers, self._rate_hz, options={"rematrix_maxval": "1"})
                layout, expected_s, position = frame_layout, time_s, round(time_s * self._rate_hz)
            expected_s += frame.samples / frame.rate
            for resampled in resampler.resample(frame):
                yield position, resampled.to_ndarray().astype(np.float32, copy=False)
                position += resampled.samples

    def _frames(self) -> Iterator[av.AudioFrame]:
        if self._stream is None:
            return
        # Unreadable sound becomes silence. The pictures decide what is kept.
        with ignoring_bad_data():
            for packet in self._container.demux(self._stream):
                with ignoring_bad_data():
                    yield from packet.decode()
