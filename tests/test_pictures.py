"""Clips are upright, undistorted and rightly coloured."""

import struct
from fractions import Fraction

import cv2
import numpy as np
import pytest

from rushes.media.container import open_container
from rushes.media.picture import RgbConverter
from rushes.media.source_video import SourceVideo
from tests.footage import built, decoded, scenery, write_video

COLOURS = np.uint8([[200, 30, 30], [30, 190, 40], [40, 50, 210], [225, 170, 140], [10, 10, 10], [245, 245, 245]])


def first_picture(path):
    with open_container(path) as container:
        return RgbConverter()(next(SourceVideo(container).ticks()).picture.to_frame())


@pytest.mark.parametrize(
    "how",
    [
        {},
        {"colorspace": 6},
        {"colorspace": 2},  # Untagged and small: BT.601.
        {"color_range": 2},
        {"colorspace": 5, "color_range": 2},
        {"pix_fmt": "yuv444p"},
        {"pix_fmt": "yuv422p10le"},
        {"pix_fmt": "rgb24", "codec": "png", "color_range": 2, "colorspace": 0},
    ],
    ids=str,
)
def test_colours_survive(tmp_path, how):
    pictures = scenery(0, 50, (96, 96))
    for rgb in pictures:
        rgb[:32] = np.repeat(COLOURS, 16, axis=0)
    (sample,) = built(write_video(tmp_path / "in.mov", pictures, **how), tmp_path / "out")
    assert np.abs(decoded(sample.read("mp4"))[10, 16, 8::16].astype(int) - COLOURS).max() <= 5


# An MP4's matrix takes the stored point (x, y) to (a x + c y, b x + d y).
@pytest.mark.parametrize(
    ("a", "b", "c", "d"),
    [
        (1, 0, 0, 1),
        (0, 1, -1, 0),
        (-1, 0, 0, -1),
        (0, -1, 1, 0),
        (-1, 0, 0, 1),
        (1, 0, 0, -1),
        (0, 1, 1, 0),
        (0, -1, -1, 0),
    ],
)
def test_the_display_matrix_is_obeyed(tmp_path, a, b, c, d):
    rgb = np.zeros((96, 160, 3), np.uint8)
    rgb[60:68, 126:134] = 255
    content = bytearray(write_video(tmp_path / "in.mp4", [rgb] * 3).read_bytes())
    struct.pack_into(">5i", content, content.rindex(b"tkhd") + 44, a << 16, b << 16, 0, c << 16, d << 16)
    (tmp_path / "in.mp4").write_bytes(content)
    shown = first_picture(tmp_path / "in.mp4")[..., 0]
    down, across = np.argwhere(shown > 128).mean(axis=0) + 0.5 - np.array(shown.shape) / 2
    assert (across, down) == (a * 50 + c * 16, b * 50 + d * 16)


def test_a_circle_in_wide_pixels_comes_out_round(tmp_path):
    rgb = cv2.ellipse(np.zeros((96, 80, 3), np.uint8), (40, 48), (15, 30), 0, 0, 360, (255, 255, 255), -1)
    shown = first_picture(write_video(tmp_path / "in.mp4", [rgb] * 3, sample_aspect_ratio=Fraction(2)))
    assert shown.shape == (96, 160, 3)
    assert np.ptp(np.argwhere(shown[..., 0] > 128), axis=0) == pytest.approx([60, 60], abs=1)


def test_the_crop_is_central_and_has_the_clips_shape(tmp_path):
    pictures = scenery(1, 50, (321, 181))
    source = write_video(tmp_path / "in.mkv", pictures, pix_fmt="yuv444p")
    (sample,) = built(source, tmp_path / "out", {"video": {"width": 64, "height": 96}})
    assert sample.metadata()["crop"] == {"x": 100, "y": 0, "width": 120, "height": 180}
    expected = cv2.resize(pictures[20][:180, 100:220], (64, 96), interpolation=cv2.INTER_AREA)
    assert np.abs(sample.video([20])[0] - expected.astype(int)).mean() < 4
