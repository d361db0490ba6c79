"""Depth codes, their colours, and the videos that hold them."""

import shutil
import subprocess

import numpy as np
import pytest

from rushes.geometry.depth_codes import decode_depth, encode_depth
from rushes.geometry.depth_colours import DepthJitter, DepthRange, colour_depth, depth_range, random_jitter
from rushes.media.clip_reader import clip_shape, read_frames
from rushes.media.container import BadVideoError
from rushes.media.lossless import GreyEncoder, grey_shape, read_grey_frames
from rushes.media.picture import Picture
from rushes.media.writer import open_clip


@pytest.mark.parametrize(("near", "far"), [(0.05, 1000), (0.01, 10_000), (1, 10)])
def test_codes_follow_the_formats_formula_and_survive_a_round_trip(near, far):
    codes = np.arange(65536, dtype=np.uint16)
    depth_m = decode_depth(codes, near, far)
    assert depth_m[0] == 0
    np.testing.assert_allclose(depth_m[1:], near * (far / near) ** ((codes[1:] - 1.0) / 65534), rtol=1e-7)
    assert np.array_equal(encode_depth(depth_m, near, far), codes)


def test_depth_takes_the_nearest_code_and_is_clamped():
    depth_m = np.exp(np.random.default_rng(0).uniform(np.log(0.05), np.log(1000), (300, 500)))
    np.testing.assert_allclose(decode_depth(encode_depth(depth_m, 0.05, 1000), 0.05, 1000), depth_m, rtol=7.8e-5)
    assert encode_depth(np.array([0, -1, np.nan, 0.001, 1e9]), 0.05, 1000).tolist() == [0, 0, 0, 1, 65535]


@pytest.mark.parametrize(("nearest", "farthest", "scale"), [(1.2, 9, 1), (0.8, 900, 1), (2, 60, 1.7)])
def test_colours_are_those_of_depthdirectors_recipe_in_matplotlib(nearest, farthest, scale):
    spectral = pytest.importorskip("matplotlib").colormaps["Spectral_r"]
    depth_m = np.geomspace(0.1, 1000, 20_000)
    near = nearest / scale
    far = min(farthest, 50 * near)
    level = (np.log(depth_m.clip(near, far) + 0.5) - np.log(near)) / (np.log(far + 0.5) - np.log(near))
    expected = (spectral((level * 255).astype(np.uint8))[:, :3] * 255).astype(np.uint8)
    span, jitter = DepthRange(nearest, farthest), DepthJitter(scale)
    assert np.array_equal(colour_depth(depth_m, span, jitter), expected[:, ::-1])
    assert np.array_equal(colour_depth(depth_m, span, jitter, reverse_channels=False), expected)


def test_no_surface_is_coloured_as_far_and_a_shift_moves_along_the_map():
    span = DepthRange(1, 40)
    assert colour_depth(np.array([0.0, 40]), span).tolist() == [[66, 1, 158]] * 2
    farther_m = (5 + 0.5) * 40.5**0.2 - 0.5
    shifted = colour_depth(np.array([5.0]), span, DepthJitter(shift=0.2))
    assert np.array_equal(shifted, colour_depth(np.array([farther_m]), span))


def test_the_range_leaves_out_the_border_the_sky_and_what_is_masked():
    depth_m, mask = np.full((2, 72, 128), 5.0), np.full((2, 72, 128), 255, np.uint8)
    depth_m[0, 9, 60], depth_m[0, 30, 30], depth_m[1, 10, 10], depth_m[1, 40, 40] = 0.1, 0, 2, 90
    mask[1, 40, 40] = 0
    assert depth_range(depth_m, mask) == (2, 5)
    assert depth_range(depth_m) == (2, 90)
    assert depth_range(depth_m, mask * 0) == (0.1, 100)


def test_jitter_has_the_authors_spread_unless_asked_for_more():
    rng = np.random.default_rng(0)
    scales, shifts = np.transpose([random_jitter(rng) for _ in range(3000)])
    assert np.mean(scales == 1) == pytest.approx(2 / 3, abs=0.03) and not shifts.any()
    np.testing.assert_allclose(np.percentile(scales[scales > 1], [0, 50, 100]), [1, 1.5, 2], atol=0.05)
    _, shifts = np.transpose([random_jitter(rng, probability=1, max_shift=0.1) for _ in range(500)])
    np.testing.assert_allclose([shifts.min(), shifts.max()], [-0.1, 0.1], atol=0.005)


def write_grey(path, bits, fps=30, frames=35):
    values = np.random.default_rng(0).integers(0, 2**bits, (frames, 34, 50), dtype=f"uint{bits}")
    with GreyEncoder((50, 34), bits, fps).open(path) as write:
        for frame in values:
            write(frame)
    return values


@pytest.mark.parametrize(("bits", "fps"), [(8, 30), (16, 30), (16, 119), (8, 1)])
def test_grey_videos_are_exact_repeatable_and_seekable(tmp_path, bits, fps):
    values = write_grey(tmp_path / "a.mkv", bits, fps)
    write_grey(tmp_path / "b.mkv", bits, fps)
    mkv, wanted = (tmp_path / "a.mkv").read_bytes(), [34, 0, 17, 17, 3]
    assert mkv == (tmp_path / "b.mkv").read_bytes()
    read = read_grey_frames(mkv, wanted)
    assert read.dtype == values.dtype and np.array_equal(read, values[wanted])
    assert grey_shape(mkv, False, fps) == grey_shape(mkv, True, fps) == (35, 50, 34)
    with pytest.raises(IndexError):
        read_grey_frames(mkv, [35])
    with pytest.raises(BadVideoError, match="constant 25 fps"):
        grey_shape(mkv, False, 25)


def test_sharing_an_encoder_changes_no_byte(tmp_path):
    values, encoder = write_grey(tmp_path / "alone.mkv", 16), GreyEncoder((50, 34), 16, 30)
    with encoder.open(tmp_path / "other.mkv") as write_other, encoder.open(tmp_path / "shared.mkv") as write:
        for frame in values:
            write_other(frame // 3)
            write(frame)
    assert (tmp_path / "shared.mkv").read_bytes() == (tmp_path / "alone.mkv").read_bytes()


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg on PATH")
@pytest.mark.parametrize(("bits", "pixel_format"), [(8, "gray"), (16, "gray16le")])
def test_ffmpeg_reads_the_same_values(tmp_path, bits, pixel_format):
    values = write_grey(tmp_path / "a.mkv", bits)
    command = ["ffmpeg", "-i", tmp_path / "a.mkv", "-f", "rawvideo", "-pix_fmt", pixel_format, "-"]
    assert subprocess.run(command, capture_output=True, check=True).stdout == values.tobytes()


def test_damage_to_a_grey_video_is_noticed(tmp_path):
    write_grey(tmp_path / "a.mkv", 16)
    mkv = bytearray((tmp_path / "a.mkv").read_bytes())
    assert grey_shape(bytes(mkv[: len(mkv) // 2]), False, 30).frames < 35
    mkv[len(mkv) // 2] ^= 1
    for damaged in (bytes(mkv), b"", b"not a video" * 100):
        with pytest.raises(BadVideoError):
            grey_shape(damaged, True, 30)
        with pytest.raises(BadVideoError):
            read_grey_frames(damaged, range(35))


def test_a_frame_of_the_wrong_kind_is_refused(tmp_path):
    with GreyEncoder((50, 34), 16, 30).open(tmp_path / "a.mkv") as write:
        for wrong in (np.zeros((34, 50), np.uint8), np.zeros((50, 34), np.uint16)):
            with pytest.raises(ValueError, match="takes uint16"):
                write(wrong)


@pytest.mark.parametrize("fps", [1, 15, 30, 120])
def test_colour_clips_are_read_frame_for_frame_at_any_rate(tmp_path, fps):
    with open_clip(tmp_path / "a.mp4", (64, 48), 10, fps) as write:
        for index in range(40):
            write(Picture.from_rgb(np.full((48, 64, 3), 6 * index, np.uint8)))
    mp4, wanted = (tmp_path / "a.mp4").read_bytes(), [39, 0, 1, 31, 29, 30, 14]
    assert clip_shape(mp4, True, fps) == (40, 64, 48)
    assert np.round(read_frames(mp4, wanted).mean((1, 2, 3)) / 6).tolist() == wanted
