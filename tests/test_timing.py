"""Frames that carry their own numbers, and a click track, through the whole `clips` recipe."""

from fractions import Fraction
from io import BytesIO
from pathlib import Path

import av
import numpy as np
import pytest

from tests.footage import SOUND_RATE_HZ, built, decoded, scenery, stamp_of, stamped, timeline, write_video

SECONDS = 12
CLICKS_S = np.arange(0.7, SECONDS - 0.5, 0.9)


def steady(rate, start_s=0):
    return start_s + np.arange(round(SECONDS * rate)) / float(rate)


def uneven():
    times_s = np.cumsum([0, *np.random.default_rng(0).choice([1 / 60, 1 / 30, 1 / 15], 600)])
    return times_s[times_s < SECONDS]


NTSC = Fraction(30_000, 1001)
# By name: each frame's time, when the sound starts, and how to write the file.
CASES = {
    "15.mp4": (steady(15), 0, {"rate": 15}),
    "23.976.mp4": (steady(NTSC * 4 / 5), 0, {"rate": NTSC * 4 / 5}),
    "25.mp4": (steady(25), 0, {}),
    "29.97.mov": (steady(NTSC), 0, {"rate": NTSC}),
    "30.avi": (steady(30), 0, {"rate": 30, "options": {"bf": "0"}}),
    "50.mkv": (steady(50), 0, {"rate": 50}),
    "73.mp4": (steady(73), 0, {"rate": 73}),
    "120.mp4": (steady(120), 0, {"rate": 120}),
    "uneven.mkv": (uneven(), 0, {"times_s": uneven()}),
    "late.ts": (steady(30, 10), 10, {"rate": 30, "times_s": steady(30, 10)}),
    "sound-first.mkv": (steady(30, 0.43), 0, {"rate": 30, "times_s": steady(30, 0.43)}),
    "sound-last.mkv": (steady(30), 0.31, {"rate": 30}),
}


def click_track(first_frame_s, start_s):
    samples = np.zeros(round((SECONDS + first_frame_s - start_s) * SOUND_RATE_HZ))
    pulse = np.hanning(49)
    for time_s in CLICKS_S + first_frame_s - start_s:
        samples[round(time_s * SOUND_RATE_HZ) - 24 :][: len(pulse)] = 0.8 * pulse
    return samples


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timing")
    for seed, (name, (times_s, sound_start_s, how)) in enumerate(CASES.items()):
        pictures = stamped(scenery(seed, len(times_s), speed_px=150 / len(times_s)))
        sound = click_track(times_s[0], sound_start_s)
        write_video(folder / "in" / name, pictures, sound=sound, sound_start_s=sound_start_s, **how)
    return built(folder / "in", folder / "out")


def samples_of(dataset, name):
    samples = [sample for sample in dataset if Path(sample.row["source"]).name == name]
    assert len(samples) == 2
    return samples


@pytest.mark.parametrize("name", CASES)
def test_every_second_is_kept(dataset, name):
    spans = timeline(dataset)[name]
    assert {what for _, _, what in spans} == {"clip"}
    assert spans[-1][1] == pytest.approx(SECONDS, abs=0.05)


@pytest.mark.parametrize("name", CASES)
def test_each_frame_is_the_one_shown_at_its_time(dataset, name):
    times_s = CASES[name][0] - CASES[name][0][0]
    for sample in samples_of(dataset, name):
        numbers = np.array([stamp_of(rgb) for rgb in decoded(sample.read("mp4"))])
        ticks_s = sample.row["start_s"] + np.arange(sample.row["frames"]) / 25
        # The nearest frame, of those not more than half a tick ahead. Matroska rounds times to a millisecond.
        ahead_s = times_s - ticks_s[:, None]
        nearest_s = np.where(ahead_s < 0.019, np.abs(ahead_s), np.inf).min(axis=1)
        assert (np.abs(times_s[numbers] - ticks_s) <= nearest_s + 0.0011).all()


@pytest.mark.parametrize("name", CASES)
def test_clicks_sound_at_their_time(dataset, name):
    for sample in samples_of(dataset, name):
        with av.open(BytesIO(sample.read("mp4"))) as container:
            frames = list(container.decode(audio=0))
        loudness = np.abs(np.concatenate([frame.to_ndarray()[0] for frame in frames]))
        times_s = sample.row["start_s"] + frames[0].time + np.arange(len(loudness)) / frames[0].rate
        clicks_s = CLICKS_S[np.abs(CLICKS_S - times_s.mean()) < np.ptp(times_s) / 2 - 0.05]
        assert len(clicks_s) >= 2
        for click_s in clicks_s:
            near = np.abs(times_s - click_s) < 0.3
            assert times_s[near][loudness[near].argmax()] == pytest.approx(click_s, abs=0.002)


def test_clips_declare_their_format(dataset):
    with av.open(BytesIO(dataset[0].read("mp4"))) as container:
        stream = container.streams.video[0]
        frame = next(container.decode(stream))
        assert (stream.name, stream.average_rate, stream.sample_aspect_ratio) == ("h264", 25, 1)
        assert (frame.colorspace, frame.color_primaries, frame.color_trc, frame.color_range) == (1, 1, 1, 1)
        assert frame.time == 0
