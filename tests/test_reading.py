"""Spans, windows, true rates, frame folders, colour correction and benchmarks: all that a `Source` may ask for."""

from fractions import Fraction
from io import BytesIO

import cv2
import numpy as np
import pytest
from upath import UPath

import rushes
from rushes.media import frame_folder, packets
from rushes.media.colour_correction import CHEUNG_TERMS, corrected
from rushes.media.picture import Picture, RgbConverter
from rushes.schemas.sources import ColourCorrection, Window
from tests.cutting_kit import clicks, clips, cut, ffmpeg, needs_ffmpeg, rgb_of, spans, ticks
from tests.footage import SHARED, SMALL, decoded, needs_shared, scenery, stamped, write_video
from tests.s3_server import s3  # noqa: F401

CLICKS_S = np.arange(0.7, 19.5, 0.9)
NO_RANDOM_KEYS = "keyint=40:scenecut=0"
KINDS = {
    "b-frames.mp4": {"options": {"x264-params": NO_RANDOM_KEYS}},
    "open-gop.mp4": {"options": {"x264-params": f"{NO_RANDOM_KEYS}:open-gop=1:bframes=3:b-adapt=0"}},
    "late.mkv": {"times_s": 3 + np.arange(600) / 30, "sound_start_s": 3, "options": {"g": "40"}},
    "late.ts": {"times_s": 10 + np.arange(600) / 30, "sound_start_s": 10, "options": {"g": "40"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"bf": "2", "g": "15"}},
    "b-frames.avi": {"options": {"g": "40"}},
}


@pytest.fixture(scope="module")
def pictures():
    return stamped(scenery(0, 600, (96, 96)))


@pytest.fixture(scope="module")
def video(tmp_path_factory, pictures):
    path = tmp_path_factory.mktemp("reading") / "in.mp4"
    return write_video(path, pictures, 30, sound=clicks(CLICKS_S, 20), options={"g": "30"})


@pytest.mark.parametrize("name", [n if n.endswith("mp4") else pytest.param(n, marks=pytest.mark.full) for n in KINDS])
def test_a_span_has_the_frames_and_sound_that_the_whole_file_has_there(tmp_path, pictures, name):
    path = write_video(tmp_path / name, pictures, 30, sound=clicks(CLICKS_S, 20), **KINDS[name])
    whole = ticks(path)
    for start in (1, 33, 34, 99, 100, 101, 470):
        part = ticks(path, start, start + 8)
        assert [(tick.number, tick.is_damaged) for tick in part] == [(start + step, False) for step in range(8)]
        assert all(np.array_equal(tick.picture.y, whole[tick.number].picture.y) for tick in part)
    (clip,) = cut(path, start_s=14, end_s=17)
    assert clip.span == (14, 17, "clip")
    assert clip.stamps() == [round(tick * 30 / 25) for tick in range(350, 425)]
    if not name.endswith(".avi"):  # PyAV's AVI writer delays pictures with B-frames against the sound.
        assert clip.clicks_s() == pytest.approx([14.2, 15.1, 16, 16.9], abs=0.002)


def test_only_the_span_is_read(video, monkeypatch):
    read, readable = [], packets.VideoTrack._readable
    monkeypatch.setattr(packets.VideoTrack, "_readable", lambda track: (read.append(p) or p for p in readable(track)))
    assert spans(cut(video, start_s=15.01, end_s=17.01)) == [(15.04, 17.04, "clip")]
    assert len(read) < 150


def test_a_span_past_the_end_is_listed(video):
    assert spans(cut(video, start_s=17, end_s=25)) == [(17, 20, "clip"), (20, 25, "past_end")]
    assert spans(cut(video, start_s=17, end_s=20.3)) == [(17, 20, "clip")]
    assert spans(cut(video, start_s=30, end_s=35)) == [(30, 35, "past_end")]
    assert spans(cut(video, start_s=30)) == [(30, 30, "past_end")]


def test_a_window_is_scaled_to_the_download(tmp_path):
    pictures = scenery(1, 50, (320, 180))
    path = write_video(tmp_path / "in.mp4", pictures)
    window = Window(left=400, top=80, right=881, bottom=561, unit="pixels", picture_height_px=720)
    (clip,) = cut(path, window=window)
    assert clip.record.crop.model_dump() == {"x": 100, "y": 20, "width": 120, "height": 120}
    expected = cv2.resize(pictures[9][20:140, 100:220], (96, 96), interpolation=cv2.INTER_AREA)
    assert np.abs(decoded(clip.mp4)[9] - expected.astype(int)).mean() < 4
    outside = window.model_copy(update={"picture_height_px": None})
    assert spans(cut(path, window=outside)) == [(0, 2, "bad_window")]


def test_the_true_rate_replaces_a_wrong_one(video):
    (clip,) = cut(video, frame_rate=73, start_s=4, end_s=7)
    assert clip.stamps() == [round(tick * 73 / 25) for tick in range(100, 175)]
    assert not clip.record.has_sound
    assert cut(video, frame_rate=30, end_s=2)[0].record.has_sound
    assert ticks(video, frame_rate=60, true_duration_s=10)[-1].number == 249
    assert ticks(video, frame_rate=60, true_duration_s=20)[-1].number == 499


@pytest.mark.parametrize("suffix", ["png", "jpg"])
def test_a_frame_folder_is_read_in_numeric_order(tmp_path, pictures, monkeypatch, suffix):
    for number, rgb in enumerate(pictures[:300]):
        cv2.imwrite(str(tmp_path / f"{number + 1}.{suffix}"), rgb[..., ::-1])
    (tmp_path / f"._1.{suffix}").write_bytes(b"from a Mac")
    read, decode = [], frame_folder._decoded
    monkeypatch.setattr(frame_folder, "_decoded", lambda content: read.append(1) or decode(content))
    (clip,) = cut(tmp_path, frame_pattern=f"*.{suffix}", frame_rate=73, start_s=1, end_s=4)
    assert clip.stamps() == [round(tick * 73 / 25) for tick in range(25, 100)] and len(read) < 80
    assert np.abs(decoded(clip.mp4)[0] - pictures[73].astype(int)).mean() < 5

    bad = tmp_path / f"151.{suffix}"
    bad.write_bytes(bad.read_bytes()[: bad.stat().st_size // 2])
    assert spans(cut(tmp_path, frame_pattern=f"*.{suffix}", frame_rate=25)) == [
        (0, 6, "clip"),
        (6, 6.04, "damaged"),
        (6.04, 12, "clip"),
    ]


def test_a_source_may_lie_in_an_object_store(video):
    remote = UPath("memory://footage/in.mp4")
    remote.write_bytes(video.read_bytes())
    assert cut(remote, start_s=12, end_s=14)[0].mp4 == cut(video, start_s=12, end_s=14)[0].mp4
    remote.write_bytes(b"")
    assert spans(cut(remote)) == [(0, 0, "empty")]
    remote.unlink()
    with pytest.raises(FileNotFoundError):
        cut(remote)


def test_a_clip_has_the_corrected_colours(video, pictures):
    matrix = np.array([[0.8, 0.2, 0, 0.05], [0, 0.9, 0, 0], [0.1, 0, 0.6, 0.1]])
    (clip,) = cut(video, end_s=2, colour=ColourCorrection(kind="affine", matrix=matrix.tolist()))
    expected = pictures[0] @ matrix[:, :3].T + 255 * matrix[:, 3]
    assert np.abs(decoded(clip.mp4)[0] - expected).mean() < 4 < np.abs(pictures[0] - expected).mean() / 2


def test_a_polynomial_correction_works_on_linear_light():
    assert list(CHEUNG_TERMS) == [3, 4, 5, 7, 8, 10, 11, 14, 16, 17, 19, 20, 22, 35]
    random = np.random.default_rng(0)
    matrix = np.eye(3, 11) * 0.8 + random.uniform(0, 0.04, (3, 11))
    colours = random.integers(5, 250, (1, 64, 3), np.uint8)
    picture = Picture.from_rgb(colours.repeat(16, 0).repeat(16, 1))
    ours = RgbConverter()(corrected(picture, ColourCorrection(kind="cheung", matrix=matrix.tolist())).to_frame())
    r, g, b = np.where(colours[0] < 11, colours[0] / 255 / 12.92, ((colours[0] / 255 + 0.055) / 1.055) ** 2.4).T
    light = matrix @ [r, g, b, r * g, r * b, g * b, r * r, g * g, b * b, r * g * b, r**0]
    assert np.abs(ours[8, 8::16] - 255 * (1.055 * light.T.clip(0, 1) ** (1 / 2.4) - 0.055)).max() < 4


def test_a_benchmark_is_one_clip_whatever_it_shows(tmp_path):
    shots = scenery(1, 20) + [scenery(2, 1)[0]] * 40 + scenery(3, 300)
    path = write_video(tmp_path / "in.mp4", [np.pad(rgb, ((16, 16), (0, 0), (0, 0))) for rgb in shots])
    (clip,) = cut(path, is_benchmark=True)
    assert clip.span == (0, 14.4, "clip") and clip.record.is_benchmark and clip.record.crop.height == 128
    assert spans(cut(path, is_benchmark=True, end_s=0.04)) == [(0, 0.04, "clip")]


@needs_shared
@needs_ffmpeg
def test_a_benchmark_portrait_keeps_frames_without_a_face(tmp_path, video):
    hidden = "scale=192:192,drawbox=t=fill:c=gray:enable='between(n,10,14)'"
    face = ffmpeg("-i", SHARED / "footage/talking/WDA_KatieHill_000.mp4", "-vf", hidden, "-t", 1, tmp_path / "in.mp4")
    (clip,) = clips(cut(face, {"video": {"width": 192, "height": 192}}, rushes.PortraitConfig, is_benchmark=True))
    assert clip.span == (0, 1, "clip") and clip.record.face_points and clip.record.crop.width == 192
    assert 80 < clip.record.scores["face_px"] < 130
    assert spans(cut(video, SMALL, rushes.PortraitConfig, is_benchmark=True, end_s=1)) == [(0, 1, "no_face")]


def test_a_window_is_placed_after_pixels_are_made_square(tmp_path):
    rgb = np.full((64, 96, 3), 60, np.uint8)
    rgb[:32, 48:] = 220
    path = write_video(tmp_path / "in.mp4", [rgb] * 2, sample_aspect_ratio=Fraction(2))
    (tick, _) = ticks(path, window=Window(left=0.55, top=0, right=1, bottom=0.45, unit="picture"))
    assert tick.corner_px == (106, 0) and rgb_of(tick).min() > 210


@pytest.mark.full
def test_a_span_and_a_frame_folder_are_read_from_s3(s3, video, pictures):  # noqa: F811
    root = UPath(s3.url)
    (root / "a b+c.mp4").write_bytes(video.read_bytes())
    assert cut(root / "a b+c.mp4", start_s=12, end_s=14)[0].mp4 == cut(video, start_s=12, end_s=14)[0].mp4
    for number in range(12):
        (root / f"Clip+x/{number}.png").write_bytes(cv2.imencode(".png", pictures[number])[1].tobytes())
    (clip,) = cut(root / "Clip+x", frame_pattern="*.png", frame_rate=25, is_benchmark=True)
    assert clip.stamps() == list(range(12))


def test_a_store_that_fails_at_any_read_rejects_no_footage(video, monkeypatch):
    remote = UPath("memory://footage/flaky.mp4")
    reads, failing_read = [], None

    class Flaky(BytesIO):
        def read(self, size=-1):
            reads.append(size)
            if len(reads) == failing_read:
                raise ConnectionResetError
            return super().read(size)

    monkeypatch.setattr(type(remote), "open", lambda *_, **__: Flaky(video.read_bytes()))
    assert spans(cut(remote, start_s=12, end_s=12.4, is_benchmark=True)) == [(12, 12.4, "clip")]
    for failing_read in range(1, len(reads) + 1):  # noqa: B007
        reads.clear()
        with pytest.raises(ConnectionResetError):
            cut(remote, start_s=12, end_s=12.4, is_benchmark=True)


def test_a_frame_folder_that_this_machine_does_not_see_is_not_rejected(tmp_path):
    for folder in (tmp_path / "unmounted/clip", UPath("memory://footage/unmounted")):
        with pytest.raises(OSError, match="unmounted"):
            cut(folder, frame_pattern="*.png", frame_rate=25)


def test_a_copy_with_every_third_frame_keeps_its_own_rate(tmp_path):
    thinned = write_video(tmp_path / "in.mp4", stamped(scenery(0, 73)), rate=Fraction(243, 10))
    (clip,) = cut(thinned, frame_rate=73)
    assert clip.stamps() == [round(tick * 24.3 / 25) for tick in range(75)]
