"""Datasets stored by earlier releases open whole. The folders under `released/` are never made again."""

from pathlib import Path

import cv2
import numpy as np

import rushes


def test_a_portrait_set_of_format_1_opens_and_its_track_still_gives_its_normals():
    folder = Path(__file__).with_name("released") / "portrait-1"
    assert not rushes.verify(folder, decode=True)
    (sample,) = rushes.open_dataset(folder)
    assert sample.video().shape == (12, 128, 128, 3) and sample.metadata()["fps"] == 25
    again = rushes.render_normals(sample.track())
    assert min(cv2.PSNR(rgb, stored) for rgb, stored in zip(again, sample.normals(), strict=True)) > 38


def test_a_multicam_set_of_format_1_opens_whole():
    folder = Path(__file__).with_name("released") / "multicam-1"
    assert not rushes.verify(folder, decode=True)
    (scene,) = rushes.open_dataset(folder)
    assert scene.video(camera=1).shape == (3, 72, 128, 3) and scene.cameras()[1].shape == (2, 3, 4, 4)
    assert scene.plan().environment == scene.row["environment"]
    warp_m, depth_m = scene.warp(camera=1), scene.depth(camera=1)
    seen = scene.mask(camera=1) & (depth_m > 0)
    assert np.median(np.abs(warp_m[seen] / depth_m[seen] - 1)) < 0.002 and 1 < np.median(depth_m[seen]) < 30
