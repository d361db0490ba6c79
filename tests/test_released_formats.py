"""Datasets stored by earlier releases open whole. The folders under `released/` are never made again."""

from pathlib import Path

import cv2

import rushes


def test_a_portrait_set_of_format_1_opens_and_its_track_still_gives_its_normals():
    folder = Path(__file__).with_name("released") / "portrait-1"
    assert not rushes.verify(folder, decode=True)
    (sample,) = rushes.open_dataset(folder)
    assert sample.video().shape == (12, 128, 128, 3) and sample.metadata()["fps"] == 25
    again = rushes.render_normals(sample.track())
    assert min(cv2.PSNR(rgb, stored) for rgb, stored in zip(again, sample.normals(), strict=True)) > 38
