"""Writing H.264 clips: a constant frame rate, square pixels, tagged BT.709."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from itertools import count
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
X264_PARAMETERS = "scenecut=0:bframes=0:cabac=0:aq-mode=0:psy=0:weightp=0:partitions=none"


def write_clip(
    path: Path, pictures: Iterable[Picture], size_px: tuple[int, int], crf: float, sound: Sound | None = None
) -> None:
    with open_clip(path, size_px, crf, sound=sound) as write:
        for picture in pictures:
            write(picture)


@contextmanager
def open_clip(
    path: Path, size_px: tuple[int, int], crf: float, fps: int | Fraction = FPS, sound: Sound | None = None
) -> Iterator[Callable[[Picture], None]]:
    """Yields the function that adds a picture."""
    with _open_h264(path, size_px, fps, "yuv420p", {"preset": "superfast", "crf": str(crf)}, sound) as write:
        yield lambda picture: write(picture.to_frame())


def write_full_chroma_clip(
    path: Path, yuv_planes: Iterable[Pixels], size_px: tuple[int, int], quantiser: int, fps: int = FPS
) -> None:
    """4:4:4 from (3, H, W) planes, for colour that is data. 4:2:0 alone would put normals up to 1.9 degrees off."""
    with _open_h264(path, size_px, fps, "yuv444p", {"preset": "ultrafast", "qp": str(quantiser)}, None) as write:
        for planes in yuv_planes:
            write(av.VideoFrame.from_dlpack(tuple(planes), format="yuv444p"))


@contextmanager
def _open_h264(
    path: Path,
    size_px: tuple[int, int],
    fps: int | Fraction,
    pixel_format: str,
    options: dict[str, str],
    sound: Sound | None,
) -> Iterator[Callable[[av.VideoFrame], None]]:
    with av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container:
        parameters = f"keyint={round(fps)}:{X264_PARAMETERS}"
        stream = container.add_stream("libx264", fps, options=options | {"x264-params": parameters})
        assert isinstance(stream, av.VideoStream)
        (stream.width, stream.height), stream.pix_fmt = size_px, pixel_format
        encoder = stream.codec_context
        encoder.thread_count = 1  # Workers supply the parallelism, and the bytes then never depend on it.
        encoder.sample_aspect_ratio = Fraction(1)
        encoder.colorspace, encoder.color_range = Colorspace.ITU709, ColorRange.MPEG
        encoder.color_primaries, encoder.color_trc = ColorPrimaries.BT709, ColorTrc.BT709
        if sound:
            _write_sound(container, sound)
        numbers = count()

        def write(frame: av.VideoFrame) -> None:
            frame.pts, frame.time_base = next(numbers), Fraction(1, fps)
            container.mux(stream.encode(frame))

        yield write
        container.mux(stream.encode())


def add_sound(silent_mp4: Path, sounds: Iterable[Sound], path: Path) -> None:
    """A copy with these stretches of sound, end to end. Only one is held at a time."""
    with (
        av.open(f"file:{silent_mp4}", format="mp4") as silent,
        av.open(f"file:{path}", "w", format="mp4", container_options={"movflags": "+faststart"}) as container,
    ):
        video, audio, position = container.add_stream_from_template(silent.streams.video[0]), None, 0
        packets = (packet for packet in silent.demux(video=0) if packet.pts is not None)

        def copy_pictures(until_s: float) -> None:
            for packet in packets:
                time_s, packet.stream = (packet.pts or 0) * packet.time_base, video
                container.mux(packet)
                if time_s >= until_s:
                    return

        for sound in sounds:
            audio = audio or _sound_stream(container, sound)
            container.mux(audio.encode(_sound_frame(sound, position)))
            position += sound.samples.shape[1]
            copy_pictures(position / sound.rate_hz)
        if audio:
            container.mux(audio.encode())
        copy_pictures(np.inf)


def _write_sound(container: OutputContainer, sound: Sound) -> None:
    stream = _sound_stream(container, sound)
    container.mux(stream.encode(_sound_frame(sound, 0)))
    container.mux(stream.encode())


def _sound_stream(container: OutputContainer, sound: Sound) -> av.AudioStream:
    channels = len(sound.samples)
    layout = "mono" if channels == 1 else "stereo"
    stream = container.add_stream("aac", sound.rate_hz, options={"aac_coder": "fast"}, layout=layout)
    assert isinstance(stream, av.AudioStream)
    stream.bit_rate = AAC_BITS_PER_CHANNEL_SECOND * channels
    return stream


def _sound_frame(sound: Sound, position: int) -> av.AudioFrame:
    layout = "mono" if len(sound.samples) == 1 else "stereo"
    frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(sound.samples, np.float32), format="fltp", layout=layout)
    frame.rate, frame.pts, frame.time_base = sound.rate_hz, position, Fraction(1, sound.rate_hz)
    return frame
