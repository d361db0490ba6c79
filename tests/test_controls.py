"""ViDS's other control signals, drawn from the released portrait set's tracks."""

from pathlib import Path

import numpy as np
import pytest
import torch

import rushes
from rushes.preprocessing.tracking.controls import render_control
from rushes.schemas.errors import UsageError
from rushes.trainers.models.data_record import data_record
from rushes.trainers.training.feed import Feed
from rushes.trainers.training.world import World
from tests.tiny_training import tiny_config

RELEASED = Path(__file__).parent / "released"


@pytest.fixture(scope="module")
def sample():
    return rushes.open_dataset(RELEASED / "portrait-1")[0]


def drawn(sample, control):
    return np.array(list(render_control(sample.track().frames_at(np.array([0, -1])), control)))


def test_surfaces_cover_what_the_stored_normal_map_does(sample):
    normals = sample.normals([0, sample.row["frames"] - 1])
    covered = normals.max(-1) > 60
    for control in ("normals", "uv", "grey"):
        assert (drawn(sample, control).any(-1) != covered).mean() < 0.01
    assert np.corrcoef(drawn(sample, "grey")[covered][:, 0], normals[covered][:, 2])[0, 1] > 0.95


def test_a_point_of_the_face_keeps_its_uv_and_lies_on_the_landmarks_lines(sample):
    columns, rows = sample.track().landmarks_px[[0, -1]].astype(int).transpose(2, 0, 1)
    at_points = np.s_[[[0], [1]], rows[:, 17:], columns[:, 17:]]
    first, last = drawn(sample, "uv")[at_points].astype(int)
    assert np.median(np.abs(first - last)[:, :2]) <= 3 and first[:, :2].std(0).min() > 3
    lines = drawn(sample, "landmarks")
    assert lines[at_points].any(-1).all() and lines.any(-1).mean() < 0.25


def test_training_draws_them_for_the_loaders_window():
    alone = World(0, 1, torch.device("cpu"))
    feed = Feed(RELEASED / "portrait-1", tiny_config("vids", "model.control=grey", "data.batch_size=1"), alone)
    batch = next(iter(feed.loader))
    track, start = feed.loader.dataset[batch["key"][0]].track(), int(batch["start"])
    expected = np.array(list(render_control(track.frames_at(slice(start, start + 5)), "grey")))
    (example,) = feed.examples(batch)
    assert torch.equal(example.conditions["grey"], feed.vae.encode(torch.from_numpy(expected)[None]).bfloat16())
    with pytest.raises(UsageError, match="no cached latents"):
        Feed(RELEASED / "portrait-1", tiny_config("vids", "model.control=uv", "data.latents=true"), alone)


def test_released_sets_say_how_they_were_made():
    portraits, scenes = (
        data_record(rushes.open_dataset(RELEASED / name).manifest, 5, (64, 64)) for name in ("portrait-1", "multicam-1")
    )
    assert (portraits.tracker, portraits.tracker_settings) == ("landmarks", {"field_of_view_deg": 18})
    assert "anny" in portraits.head_model.revision and scenes.warp_thickness == 0.05
