"""Copies are found by their timing and dropped; other sentences from the same chair are not."""

import shutil
from collections import Counter

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

import rushes
from benchmarks.duplicates import outcomes, write_footage
from rushes.preprocessing.selection import overlaps
from rushes.preprocessing.selection.copies import timelines_of, worse_copies
from rushes.preprocessing.selection.neighbours import with_neighbours
from rushes.preprocessing.selection.overlaps import find_overlaps
from rushes.preprocessing.selection.pool import Pool
from rushes.preprocessing.selection.timing import THUMB_PX, timing_of
from rushes.schemas.selection_config import SCORES
from rushes.schemas.sources import Labels, Source
from tests.footage import SHARED, built, needs_shared, run, write_video
from tests.moving_footage import performance, write_copy


def thumbs_of(pictures, inset_px=0):
    return np.stack(
        [cv2.resize(rgb[inset_px:, inset_px:, 1], (THUMB_PX,) * 2, interpolation=cv2.INTER_AREA) for rgb in pictures]
    )


@pytest.fixture(scope="module")
def speech():
    return performance(0, frames=600, size=(96, 96))


def pool_of(speech, *sources):
    """Each source is its labels, its size and its clips' spans in `speech`. Larger numbers are cropped more."""
    clips = [(number, *span) for number, (_, _, spans) in enumerate(sources) for span in spans]
    numbers, starts, ends = np.array(clips).T
    return Pool(
        [Source(key=f"s{n}", path="x", size_bytes=size, labels=Labels(**x)) for n, (x, size, _) in enumerate(sources)],
        [f"s{number}_{start:07d}" for number, start, _ in clips],
        numbers,
        starts,
        ends - starts,
        {},
        [timing_of(thumbs_of(speech[start:end], 3 * number)) for number, start, end in clips],
    )


def dropped_keys(pool, published=(), is_eligible=None):
    timelines = timelines_of(with_neighbours(pool, find_overlaps(pool.timings, pool.families)))
    is_eligible = np.ones(len(pool), bool) if is_eligible is None else np.array(is_eligible)
    return sorted(pool.keys[clip] for clip in worse_copies(pool, timelines, is_eligible, published))


def test_a_copy_is_found_at_its_offset_and_no_other_stretch_of_the_speech_is(speech):
    timings = [timing_of(thumbs_of(speech[start : start + 60])) for start in range(0, 600, 60)]
    timings += ["", timing_of(thumbs_of([rgb // 2 for rgb in speech[127:180]], inset_px=8))]
    (overlap,) = find_overlaps(timings, np.arange(12))
    assert overlap[:4] == (2, 11, 7, 53) and overlap.is_certain


def test_still_pictures_are_not_copies_of_each_other(speech):
    still = timing_of(thumbs_of([speech[0]] * 60))
    assert not find_overlaps([still, still], np.arange(2)) and not find_overlaps([], np.arange(0))


def test_the_better_copy_is_kept_whole_although_the_two_were_divided_at_other_moments(speech):
    pool = pool_of(speech, ({}, 10, [(0, 200), (200, 400)]), ({}, 99, [(0, 120), (120, 290), (290, 400)]))
    assert dropped_keys(pool) == ["s0_0000000", "s0_0000200"]
    assert dropped_keys(pool, published=pool.keys[:2]) == pool.keys[2:]
    assert dropped_keys(pool, is_eligible=[True, True, False, False, False]) == []


def test_a_match_spreads_to_neighbours_that_share_no_hash(speech):
    spans = [(0, 100), (100, 200), (200, 300)]
    pool = pool_of(speech, ({}, 99, spans), ({}, 10, spans))
    for clip in (4, 5):
        pool.timings[clip] = ":" + pool.timings[clip].partition(":")[2]
    assert len(find_overlaps(pool.timings, pool.families)) == 1
    assert dropped_keys(pool) == pool.keys[3:]


def test_a_rigs_cameras_and_a_benchmark_are_never_dropped(speech):
    camera = ({"corpus": "nersemble", "recording": "take", "calibration": {}}, 10, [(0, 100)])
    assert dropped_keys(pool_of(speech, camera, camera, ({}, 999, [(0, 100)]))) == ["s2_0000000"]
    benchmark = ({"is_benchmark": True}, 10, [(0, 100)])
    assert dropped_keys(pool_of(speech, benchmark, benchmark, ({}, 999, [(0, 100)]))) == ["s2_0000000"]


def test_a_thousand_copies_are_joined_without_comparing_all_pairs(speech):
    found = find_overlaps([timing_of(thumbs_of(speech[:60]))] * 1000, np.arange(1000))
    assert len(found) <= overlaps.PARTNERS_PER_HASH * 1000
    assert [len(timeline) for timeline in timelines_of(found)] == [1000]


def test_clips_keeps_copies_but_in_one_split_and_without_torch(tmp_path):
    for seed in range(3):
        write_video(tmp_path / f"in/{seed}-original.mp4", performance(seed, look=0))
        write_copy(tmp_path / f"in/{seed}-copy.mp4", performance(seed, look=0))
    options = ["video.width=96", "video.height=96", "splits.val_share=0.4", "splits.test_share=0.3"]
    (tmp_path / "torch.py").write_text("raise SystemExit('torch was imported')")
    result = run("clips", "in", "-o", "out", "--workers", 1, *(f"--set={option}" for option in options), cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    sources = rushes.open_dataset(tmp_path / "out").index.select(["source", "split"]).to_pylist()
    assert len(sources) == 6 and len({(row["source"].rpartition("-")[0], row["split"]) for row in sources}) == 3
    groups = pq.read_table(tmp_path / "out/sources.parquet")["copy_groups"].to_pylist()
    assert sorted(Counter(map(tuple, groups)).values()) == [2, 2, 2]


@pytest.mark.full
@needs_shared
@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg")
def test_real_copies_are_dropped_other_sentences_kept_and_a_true_caption_agrees_best(tmp_path):
    (footage := tmp_path / "in").mkdir()
    kinds = ("re-encoded", "rescaled", "re-cropped")
    write_footage([SHARED / "footage/talking/liveportrait_d6.mp4"], footage, part_s=4, alterations=kinds, limit_s=12)
    (tmp_path / "captions.csv").write_text(
        "path,caption\n"
        "in/liveportrait_d6-0__original.mp4,A close-up of a person's face talking to the camera.\n"
        "in/liveportrait_d6-0__rescaled.mp4,A red tractor ploughs a field under a cloudy sky.\n"
    )
    settings = {"video": {"width": 224, "height": 224}}
    dataset = built([tmp_path / "captions.csv", footage], tmp_path / "out", settings, rushes.PortraitConfig)
    kept, dropped = outcomes(dataset)
    assert sorted(kept) == [(f"liveportrait_d6-{part}", "original") for part in range(3)]
    assert len(dropped) == 9 and all(part == other for part, _, other in dropped)

    scores = pq.read_table(tmp_path / "out/scores.parquet").to_pylist()
    agreement = {row["outcome"]: row["caption_agreement"] for row in scores if row["caption_agreement"] is not None}
    assert agreement["train"] > agreement["duplicate"] + 0.05
    assert [row["caption_agreement"] for row in dataset.index["scores"].to_pylist()].count(agreement["train"]) == 1
    assert set(SCORES) <= set(scores[0])


@pytest.mark.parametrize(("corpus", "dropped"), [("hdtf", 1), ("my-rig", 0)])
def test_a_corpus_clip_that_was_encoded_twice_is_kept_once(speech, corpus, dropped):
    clip = ({"corpus": corpus, "name": "WDA_Ada_0", "recording": "youtube/x"}, 10, [(0, 100)])
    assert len(dropped_keys(pool_of(speech, clip, clip))) == dropped
