"""Clocks that jump, several tracks, other containers, odd names, damage, and the limits."""

import av
import cv2
import numpy as np
import pytest
from PIL import Image

from rushes.media import source_video
from tests.cutting_kit import clicks, cut, ffmpeg, needs_ffmpeg, rgb_of, spans, ticks
from tests.footage import SHARED, built, decoded, needs_shared, scenery, stamp_of, stamped, timeline, write_video


@pytest.mark.parametrize("starts_s", [(10, 10, 10), (10, 5000, 2), (900, 20, 3000)])
def test_joined_recordings_follow_each_other_with_their_own_sound(tmp_path, starts_s):
    pictures, content = stamped(scenery(0, 225)), b""
    for part, start_s in enumerate(starts_s):
        how = {
            "sound": clicks([0.5 + part / 2], 2.7),
            "sound_start_s": start_s,
            "times_s": start_s + np.arange(75) / 25,
        }
        content += write_video(tmp_path / "part.ts", pictures[75 * part :][:75], **how).read_bytes()
    (tmp_path / "in.ts").write_bytes(content)
    pieces = cut(tmp_path / "in.ts")
    assert spans(pieces) == [(0, 3, "clip"), (3, 6, "clip"), (6, 9, "clip")]
    assert [stamp for piece in pieces for stamp in piece.stamps()] == list(range(225))
    assert cut(tmp_path / "in.ts", end_s=3)[0].mp4 == pieces[0].mp4
    (late,) = cut(tmp_path / "in.ts", start_s=6.4)
    assert late.stamps() == list(range(160, 225))
    heard_s = np.concatenate([piece.clicks_s() for piece in [*pieces, late]])
    assert heard_s == pytest.approx([0.5, 4, 7.5, 7.5], abs=0.002)


def test_a_long_pause_is_listed_and_keeps_the_clock(tmp_path):
    times_s = np.arange(150) / 25 + 7200 * (np.arange(150) >= 75)
    pieces = cut(write_video(tmp_path / "in.mkv", stamped(scenery(0, 150)), times_s=times_s))
    assert [reason for _, _, reason in spans(pieces)] == ["clip", "frozen", "gap", "clip"]
    assert pieces[-1].span == (7203, 7206, "clip") and pieces[-1].stamps() == list(range(75, 150))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    path = tmp_path_factory.mktemp("plain") / "plain.mp4"
    return write_video(path, stamped(scenery(0, 125)), sound=clicks([2, 3], 5), options={"g": "75"})


@needs_ffmpeg
def test_an_edit_list_hides_the_frames_before_its_start(tmp_path, plain):
    trimmed = ffmpeg("-ss", 1.2, "-i", plain, "-c", "copy", tmp_path / "in.mov")
    for start_s in (0, 0.4):
        (clip,) = cut(trimmed, start_s=start_s)
        assert clip.stamps() == list(range(30 + round(25 * start_s), 125))
        assert clip.clicks_s() == pytest.approx([0.8, 1.8], abs=0.002)
    (clip,) = cut(trimmed, start_s=1.8)
    assert clip.stamps() == list(range(75, 125))


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("cover.mp4", "-filter:v:0 trim=end_frame=1 -c:v:0 png -disposition:v:0 attached_pic"),
        ("still.mkv", "-filter:v:0 trim=end_frame=1 -c:v:0 mjpeg -disposition:v:0 default"),
        ("preview.mp4", "-s:v:0 64x48 -disposition:v:0 0 -disposition:v:1 default"),
        ("second angle.mkv", "-disposition:v:0 0 -disposition:v:1 default"),
        ("preview.ts", "-s:v:0 64x48 -c:v:0 libx264"),
    ],
)
def test_the_main_track_is_taken(tmp_path, plain, name, how):
    how = how.split()
    other = ["-f", "lavfi", "-i", "testsrc=size=320x240:duration=1"]
    path = ffmpeg(*other, "-i", plain, "-map", "0", "-map", "1:v", "-c:v:1", "copy", *how, tmp_path / name)
    assert [stamp_of(rgb_of(tick)[:, 32:]) for tick in ticks(path)] == list(range(125))


@needs_ffmpeg
def test_cover_art_alone_is_no_video(tmp_path, plain):
    how = "-map 0:a -map 0:v -filter:v trim=end_frame=1 -c:v png -disposition:v attached_pic"
    assert spans(cut(ffmpeg("-i", plain, *how.split(), tmp_path / "song.mp4"))) == [(0, 0, "no_video")]


@needs_ffmpeg
@pytest.mark.parametrize(
    ("name", "how"),
    [
        ("in.gif", "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse=dither=none"),
        ("in.webm", "-c:v libvpx-vp9 -deadline realtime -cpu-used 8 -b:v 1M"),
        ("in.mov", "-c:v prores -c:a pcm_s16le"),
        ("in.mpg", "-c:v mpeg2video -q:v 2 -bf 2 -colorspace bt709"),
        ("in.h264", "-c:v copy"),
    ],
)
def test_other_containers_keep_time_and_colour(tmp_path, plain, name, how):
    (clip,) = cut(ffmpeg("-i", plain, *how.split(), tmp_path / name), start_s=1.6)
    assert clip.stamps() == list(range(40, 125))
    exact = decoded((tmp_path / name).read_bytes())[40] if name == "in.gif" else rgb_of(ticks(plain, 40, 41)[0])
    errors = decoded(clip.mp4)[0].astype(int) - exact[:, 32:128]
    assert np.abs(cv2.resize(np.float32(errors), (6, 6), interpolation=cv2.INTER_AREA)).mean() < 2
    if clip.record.has_sound:
        with av.open(str(tmp_path / name)) as container:  # Some versions of ffmpeg start a WebM's pictures 7 ms late.
            late_s = next(container.decode(video=0)).time if name == "in.webm" else 0
        assert clip.clicks_s() + late_s == pytest.approx([2, 3], abs=0.002)
    assert clip.record.has_sound == (name not in ("in.gif", "in.h264"))


@pytest.mark.full
def test_odd_names_and_equal_names_stay_apart(tmp_path):
    names = [
        "a b.c.d.mp4",
        "-dash.mp4",
        "Clip+x+P0.MP4",
        "видео 映像.mkv",
        "http:%d[1]#?.mp4",
        "x/same.mp4",
        "y/same.mp4",
    ]
    for seed, name in enumerate(names):
        write_video(tmp_path / "plain" / f"{seed}{name[-4:]}", scenery(seed, 50))
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "plain" / f"{seed}{name[-4:]}").rename(tmp_path / "in" / name)
    dataset = built(tmp_path / "in", tmp_path / "out", workers=1)
    assert sorted(dataset.index["source"].to_pylist()) == sorted(str(tmp_path / "in" / name) for name in names)
    assert len({sample.read("mp4") for sample in dataset}) == len(names) and not len(dataset.rejects())


DAMAGED_KINDS = {
    "h264.mp4": {"options": {"g": "25"}},
    "h264.mkv": {"options": {"g": "25"}},
    "h264.ts": {"options": {"g": "25"}},
    "mpeg2.ts": {"codec": "mpeg2video", "options": {"g": "15", "bf": "2", "b": "600k"}},
    "mpeg4.avi": {"codec": "mpeg4", "options": {"g": "25", "b": "600k"}},
}


def spoiled_ticks(path, seed, size_bytes):
    """Of a copy with a hole in it: the ticks that differ from the whole file's and are not marked, and those marked."""
    whole, content = ticks(path), bytearray(path.read_bytes())
    start = int(len(content) * np.random.default_rng(seed).uniform(0.3, 0.6))
    content[start : start + size_bytes] = bytes(size_bytes)
    copy = path.with_stem("holed")
    copy.write_bytes(content)
    ours = ticks(copy)
    wrong = [t.number for t in ours if not t.is_damaged and not np.array_equal(t.picture.y, whole[t.number].picture.y)]
    return wrong, [tick.number for tick in ours if tick.is_damaged]


@pytest.mark.parametrize("name", DAMAGED_KINDS)
def test_no_frame_that_a_hole_spoils_passes_for_sound(tmp_path, name):
    path = write_video(tmp_path / name, scenery(0, 200, speed_px=1), **DAMAGED_KINDS[name])
    for seed in range(3):
        wrong, marked = spoiled_ticks(path, seed, 4096)
        assert not wrong and 0 < len(marked) <= 100


@pytest.mark.parametrize(
    ("size", "rate", "words"),
    [((8200, 16), 25, "8192 pixels a side"), ((8, 8), 25, "16 to"), ((32, 32), 2000, "1000 fps")],
)
def test_footage_past_the_limits_is_refused_early(tmp_path, monkeypatch, size, rate, words):
    black = np.zeros((*size[::-1], 3), np.uint8)
    path = write_video(tmp_path / "in.mp4", [black] * (rate // 8), rate)
    frames, timed = [], source_video.SourceVideo._timed
    monkeypatch.setattr(source_video.SourceVideo, "_timed", lambda *given: frames.append(1) or timed(*given))
    (piece,) = cut(path)
    assert piece.span[2] == "unsupported" and words in piece.record.detail and not frames


def test_a_stream_that_states_no_rate_is_refused_after_a_thousand_frames(tmp_path):
    pieces = cut(write_video(tmp_path / "in.ts", [np.zeros((32, 32, 3), np.uint8)] * 2000, 2000))
    assert pieces[-1].span[0] <= 0.52 and "1000 fps" in pieces[-1].record.detail


@needs_shared
@pytest.mark.full
def test_every_real_awkward_file_gives_its_whole_length(tmp_path):
    settings = {"video": {"width": 96, "height": 96}, "segment": {"min_seconds": 0.2}}
    folder = SHARED / "footage/awkward"
    found = timeline(built(folder, tmp_path, settings))
    for path in folder.iterdir():
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            times_s = [frame.time for frame in container.decode(stream)]
            assert found[path.name][-1][1] == pytest.approx(np.ptp(times_s) + 1 / stream.guessed_rate, abs=0.05)
    assert not {what for parts in found.values() for _, _, what in parts} & {"unsupported", "unreadable", "gap"}


@pytest.mark.parametrize("matrix", ["bt709", "bt470bg"])
@needs_ffmpeg
def test_vp8_has_the_matrix_that_its_container_names(tmp_path, matrix):
    colour = (200, 40, 60)
    Image.new("RGB", (160, 96), colour).save(tmp_path / "in.png")
    how = f"-vf scale=out_color_matrix={matrix},format=yuv420p -colorspace {matrix} -frames:v 3 -c:v libvpx"
    video = ffmpeg("-loop", "1", "-i", tmp_path / "in.png", *how.split(), tmp_path / "in.webm")
    assert np.abs(rgb_of(ticks(video, 0, 1)[0]).mean(axis=(0, 1)) - colour).max() < 4
