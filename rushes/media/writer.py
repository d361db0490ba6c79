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
from rushes.schemas.arrays import Pixels
from rushes.schemas.conventions import FPS

AAC_BITS_PER_CHANNEL_SECOND = 64_000
# A key frame each second, no B-frames and no CABAC make any window cheap to decode. The psycho-visual tools are
# off because they spend time and bits on moving away from the source, and a trainer is not a viewer.
X264_PARAMETERS = f"keyint={FPS}:scenecut=0:bframes=0:cabac=0:aq-mode=0:psy=0:weightp=0:partitions=none"


def write_clip(
    path: Path, pictures: Iterable[Picture], size_px: tuple[int, int], crf: float, sound: Sound | None = None
) -> None:
    frames = (picture.to_frame() for picture in pictures)
    _write(path, frames, size_px, "yuv420p", {"preset": "superfast", "crf": str(crf)}, sound)


def write_full_chroma_clip(path: Path, yuv_planes: Iterable[Pixels], size_px: tuple[int, int], quantiser: int) -> None:
    """4:4:4 from (3, H, W) planes, for colour that is data. 4:2:0 alone would put normals up to 1.9 degrees off."""
    frames = (av.VideoFrame.from_dlpack(tuple(planes), format="yuv444p") for planes in yuv_planes)
    _write(path, frames, size_px, "yuv444p", {"preset": "ultrafast", "qp": str(quantiser)}, sound=None)


def _write(
    path: Path,
    frames: Iterable[av.VideoFrame],
    size_px: tuple[int, int],
    pixel_format: str,
    options: dict[str, str],
    sound: Sound | None,
) -> None:
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        stream = container.add_stream("libx264", FPS, options=options | {"x264-params": X264_PARAMETERS})
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt = size_px, pixel_format
        encoder = stream.codec_context
        encoder.thread_count = 1  # Workers supply the parallelism, and the bytes then never depend on it.
        encoder.sample_aspect_ratio = Fraction(1)
        encoder.colorspace, encoder.color_range = Colorspace.ITU709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        if sound:
            _write_sound(container, sound)
        for index, frame in enumerate(frames):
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
