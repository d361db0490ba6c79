"""Writing H.264 clips: 25 fps, square pixels, tagged BT.709."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.container import OutputContainer
from av.video.reformatter import ColorPrimaries, ColorRange, Colorspace, ColorTrc

from rushes.media.picture import Picture
from rushes.media.sound import Sound
from rushes.schemas.conventions import FPS

# A key frame each second and no B-frames make any window cheap to decode. The psycho-visual tools are off
# because they spend time and bits on moving away from the source, and a trainer is not a viewer.
_SEEKABLE = f"keyint={FPS}:scenecut=0:bframes=0:aq-mode=0:psy=0:weightp=0"
FOOTAGE_TUNING = f"{_SEEKABLE}:partitions=none"
# Two of a normal's three components lie in the chroma planes, so those get the finer quantiser.
NORMAL_MAP_TUNING = f"{_SEEKABLE}:partitions=none:chroma-qp-offset=-4"
AAC_BITS_PER_CHANNEL_SECOND = 64_000


def write_clip(
    path: Path,
    pictures: Iterable[Picture],
    size_px: tuple[int, int],
    crf: float,
    tuning: str = FOOTAGE_TUNING,
    sound: Sound | None = None,
) -> None:
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        options = {"preset": "superfast", "crf": str(crf), "x264-params": tuning}
        stream = container.add_stream("libx264", FPS, options=options)
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size_px
        encoder = stream.codec_context
        encoder.thread_count = 1  # Workers supply the parallelism, and the bytes then never depend on it.
        encoder.sample_aspect_ratio = Fraction(1)
        encoder.colorspace, encoder.color_range = Colorspace.ITU709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        if sound:
            _write_sound(container, sound)
        for index, picture in enumerate(pictures):
            frame = picture.to_frame()
            frame.pts, frame.time_base = index, Fraction(1, FPS)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())


def _write_sound(container: OutputContainer, sound: Sound) -> None:
    channels = len(sound.samples)
    layout = "mono" if channels == 1 else "stereo"
    stream = container.add_stream("aac", sound.rate_hz, options={"aac_coder": "fast"}, layout=layout)
    assert isinstance(stream, av.AudioStream)
    stream.bit_rate = AAC_BITS_PER_CHANNEL_SECOND * channels
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.samples, np.float32), format="fltp", layout=layout)
    frame.rate, frame.pts, frame.time_base = sound.rate_hz, 0, Fraction(1, sound.rate_hz)
    container.mux(stream.encode(frame))
    container.mux(stream.encode())
