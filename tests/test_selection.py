"""Scores, filters and the best N, and the labels that go with a sample."""

import json
import shutil
from collections import Counter
from pathlib import Path

import cv2
import numpy as np
import pyarrow.parquet as pq
import pytest

import rushes
from rushes.cli.main import main
from rushes.cli.summary_text import summary_text
from rushes.media.picture import Picture
from rushes.preprocessing.captions.served import _CONTROL_QUESTION
from rushes.preprocessing.selection.measures import measure_clip
from rushes.preprocessing.selection.pool import Pool
from rushes.preprocessing.selection.ranking import best_first, failed_filters
from rushes.schemas.config_loading import load_config
from rushes.schemas.records import Clip, Crop, StoredFile
from rushes.schemas.selection_config import Filter
from rushes.schemas.sources import Labels, Source
from rushes.shards.samples import sample_of
from tests.caption_server import CaptionServer, completion
from tests.footage import SMALL, shard_bytes, timeline, write_video
from tests.moving_footage import performance

VIDS = Path(__file__).parents[1] / "configs/vids.yaml"


def scores_of(rgb):
    return measure_clip([Picture.from_rgb(rgb)]).scores


def test_sharpness_falls_with_blur_and_not_with_darkness_nor_rises_with_noise():
    rgb = np.full((256, 256, 3), 60, np.uint8)
    for line in range(5):
        cv2.putText(rgb, "rushes", (30, 50 + 45 * line), cv2.FONT_HERSHEY_SIMPLEX, 2, (200, 200, 200), 6)
    blurs = [scores_of(cv2.GaussianBlur(rgb, (0, 0), sigma))["sharpness"] for sigma in (0.5, 1.5, 3)]
    assert blurs[1] < 0.75 * blurs[0] and blurs[2] < 0.75 * blurs[1]
    assert scores_of(rgb // 3)["sharpness"] == pytest.approx(scores_of(rgb)["sharpness"], rel=0.05)
    noisy = cv2.GaussianBlur(rgb, (0, 0), 3) + np.random.default_rng(0).normal(0, 4, (256, 256, 1))
    assert scores_of(noisy.astype(np.uint8))["sharpness"] < 1.2 * blurs[2]


def test_exposure_is_the_mean_brightness_and_clipping_is_counted():
    rgb = np.full((64, 64, 3), 51, np.uint8)
    rgb[:16] = 255
    assert scores_of(rgb)["exposure"] == pytest.approx(0.75 * 0.2 + 0.25, abs=0.005)
    assert scores_of(rgb)["clipped_share"] == 0.25


def pool_of(labels, **scores):
    """A source for each clip."""
    sources = [
        Source(key=f"{number:04d}", path="x.mp4", size_bytes=1, labels=Labels(corpus=corpus, person=person))
        for number, (corpus, person) in enumerate(labels)
    ]
    count, columns = len(sources), {name: np.array(values, float) for name, values in scores.items()}
    return Pool(
        sources, [x.key for x in sources], np.arange(count), np.zeros(count, int), np.full(count, 50), columns, []
    )


def test_the_best_are_balanced_over_corpora_and_then_people():
    labels = [("big", "star")] * 60 + [("big", f"p{n // 2}") for n in range(20)] + [("small", "")] * 12
    pool = pool_of(labels, sharpness=np.arange(92, 0, -1))
    order = best_first(pool, np.arange(92), ()).tolist()
    assert sorted(order) == list(range(92))
    assert sorted(order[:22]) == [0, *range(60, 80, 2), *range(80, 91)]
    assert Counter(labels[clip][0] for clip in order[:50]) == {"small": 12, "big": 38}


def test_a_minus_prefers_less_and_a_missing_score_ranks_last_and_fails_filters():
    pool = pool_of([("", "")] * 3, camera_motion=[0.3, np.nan, 0.1])
    assert best_first(pool, np.arange(3), ["-camera_motion"]).tolist() == [2, 0, 1]
    failures = failed_filters(
        pool, [Filter.parse("camera_motion <= .1"), Filter.parse("duration_s>=2")], np.ones(3, bool)
    )
    assert failures == {0: "needs camera_motion<=0.1, has 0.3", 1: "needs camera_motion<=0.1, has none"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("filters=sharpnes>1", "Did you mean sharpness?"),
        ("filters=sharpness=1", "one of < <= > >="),
        ("filters=face_px>100", "only `rushes portrait` measures"),
        ("rank_by=caption_agreement", "there are no captions"),
        ("best=0", "selection.best"),
    ],
)
def test_a_choice_that_cannot_work_is_refused_before_any_work(tmp_path, capsys, option, message):
    (tmp_path / "a.mp4").write_bytes(b"never opened")
    assert main(["clips", str(tmp_path / "a.mp4"), "-o", str(tmp_path / "out"), "--set", f"selection.{option}"]) == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_calibration_reaches_the_row_and_the_json():
    calibration = {"camera": "222200037", "intrinsics": np.eye(3).tolist()}
    source = Source(key="k", path="/a/cam.mp4", size_bytes=1, labels=Labels(calibration=calibration))
    video, crop = StoredFile(path="v", size_bytes=1, sha256="0"), Crop(x=0, y=0, width=8, height=8)
    clip = Clip(source_key="k", start_frame=0, frames=50, crop=crop, has_sound=False, video=video, scores={})
    sample, row = sample_of(clip, source, rushes.ClipsConfig().video)
    assert (
        json.loads(row["calibration"]) == json.loads(json.loads(sample.members["json"])["calibration"]) == calibration
    )


def build(inputs, output, **settings):
    return rushes.build(inputs, output, rushes.ClipsConfig.model_validate(SMALL | settings), workers=1)


@pytest.fixture(scope="module")
def first_build(tmp_path_factory):
    """Four listed videos, one of them dark, and a dark sequence of VFHQ's test set."""
    folder = tmp_path_factory.mktemp("selection")
    for seed, name in enumerate(["ann1", "ann2", "bob", "dark"]):
        write_video(folder / f"{name}.mp4", [rgb // (3 if name == "dark" else 1) for rgb in performance(seed)])
    frames = folder / "VFHQ-Test/GT/Interval1_512x512_LANCZOS4/Clip+1qf8dZpLED0+P2+C1+F5731-5855"
    frames.mkdir(parents=True)
    for number, rgb in enumerate(performance(9, frames=20, size=(96, 96))):
        cv2.imwrite(str(frames / f"{number:08d}.png"), rgb // 4)
    (folder / "talks.csv").write_text(
        "path,person,caption\nann1.mp4,ann,Ann speaks.\nann2.mp4,ann,Ann nods.\nbob.mp4,bob,Bob.\ndark.mp4,cy,Dark.\n"
    )
    inputs, corpus = [folder / "talks.csv", folder / "VFHQ-Test"], {"frame_rate": 25}
    build(inputs, folder / "out", corpus=corpus)
    return inputs, folder / "out", corpus


@pytest.fixture
def again(first_build, tmp_path):
    inputs, output, corpus = first_build
    shutil.copytree(output, tmp_path / "out")
    return lambda *more, **settings: build([*inputs, *more], tmp_path / "out", corpus=corpus, **settings)


def by_file(folder, column):
    return {Path(row["source"]).stem[:4]: row[column] for row in rushes.open_dataset(folder).index.to_pylist()}


def test_labels_and_the_lists_captions_reach_the_index_and_the_shards(first_build):
    samples = {Path(sample.row["source"]).stem: sample for sample in rushes.open_dataset(first_build[1])}
    sample = samples["ann2"]
    assert sample.read("txt") == b"Ann nods."
    for facts in (sample.row, sample.metadata()):
        assert (facts["corpus"], facts["caption"]) == ("talks", "Ann nods.") and facts["person"].endswith("ann")
        assert {"sharpness", "exposure", "camera_motion"} <= set(facts["scores"])


def test_a_filter_and_the_best_n_decode_nothing_spare_the_benchmark_and_can_be_undone(again, tmp_path):
    output = tmp_path / "out"
    digests = by_file(output, "digest")
    summary = again(selection={"filters": ["exposure>0.3"], "best": 2, "paper": "vids"})
    assert summary.stages["cut"].reused == summary.stages["cut"].total == 5
    splits = by_file(output, "split")
    assert splits.pop("Clip") == "test" and by_file(output, "frames")["Clip"] == 20
    assert sorted(name[:3] for name in splits) == ["ann", "bob"]
    assert timeline(rushes.open_dataset(output))["dark.mp4"] == [(0, 3, "filtered")]
    scores = pq.read_table(output / "scores.parquet").to_pylist()
    assert Counter(row["outcome"] for row in scores) == {"train": 2, "test": 1, "filtered": 1, "not_best": 1}
    assert all((row["exposure"] < 0.3) == (row["outcome"] in ("filtered", "test")) for row in scores)

    table = {line.split()[0]: line.split()[1:] for line in summary_text(summary).splitlines()}
    assert table["talks"] == ["4", "0", "2", "4", "3.00", "2", "0"]
    assert table["all"][3:] == ["4", "(39,927)", "3.00", "(14.21)", "2", "(30,000)", "1", "(50)"]
    again()
    assert by_file(output, "digest") == digests and not rushes.verify(output)


def test_stored_clips_keep_their_split_until_it_is_reassigned(again, tmp_path):
    output = tmp_path / "out"
    before = shard_bytes(output)
    for name, seed in (("more", 5), ("newb", 6)):
        write_video(tmp_path / f"{name}.mp4", performance(seed))
    (tmp_path / "talks.csv").write_text("path,person\nmore.mp4,ann\nnewb.mp4,newbie\n")
    again(tmp_path / "talks.csv", splits={"val_share": 1})
    assert before.items() <= shard_bytes(output).items()
    splits = by_file(output, "split")
    assert (splits["ann1"], splits["more"], splits["newb"]) == ("train", "train", "val")

    summary = again(tmp_path / "talks.csv", splits={"val_share": 1, "reassign": True})
    assert Counter(by_file(output, "split").values()) == {"val": 6, "test": 1} and not rushes.verify(output)
    assert any("5 stored source(s) changed split" in notice for notice in summary.notices)


def test_a_dataset_without_a_source_table_keeps_its_splits(again, tmp_path):
    (tmp_path / "out/sources.parquet").unlink()
    before = shard_bytes(tmp_path / "out")
    summary = again(splits={"val_share": 1})
    assert shard_bytes(tmp_path / "out") == before
    assert any("val split is empty" in notice for notice in summary.notices)


def test_a_run_whose_sources_all_have_captions_loads_no_captioner(first_build, tmp_path):
    shutil.copytree(first_build[1], tmp_path / "out")
    caption = {"backend": "local", "model": str(tmp_path / "no-such-model")}
    summary = build(first_build[0][0], tmp_path / "out", caption=caption, shards={"drop_unlisted": True})
    assert summary.samples == 4 and "caption" not in summary.stages


def test_only_sources_without_a_caption_are_captioned_and_a_benchmark_survives_a_refusal(again, tmp_path):
    write_video(tmp_path / "bare.mp4", performance(8))

    def says_nothing_of_clips(number, colour):
        return None if _CONTROL_QUESTION in str(server.seen[number]["messages"]) else completion("")

    with CaptionServer(says_nothing_of_clips) as server:
        summary = again(tmp_path / "bare.mp4", caption={"backend": "openai", "url": server.url, "patience_s": 20})
    assert summary.stages["caption"].total == 2
    assert [(Path(span.source).name, span.reason) for span in summary.rejected] == [("bare.mp4", "no_caption")]
    captions = by_file(tmp_path / "out", "caption")
    assert (captions["ann1"], captions["Clip"]) == ("Ann speaks.", "")


def test_the_papers_recipe_keeps_30000_for_training():
    config = load_config(rushes.PortraitConfig, VIDS)
    assert (config.selection.best, config.segment.min_seconds, config.video.width) == (30_000, 2, 512)
    assert config.splits.shares(39_927, has_benchmark=True) == {"val": 0, "test": 0}


def test_a_lost_benchmark_sequence_is_reported_and_its_video_still_stays_out_of_training(tmp_path):
    (tmp_path / "in/VFHQ-Test").mkdir(parents=True)
    (tmp_path / "in/VFHQ-Test/Clip+abcdefghijk+P0+C0+F0-50.mp4").write_bytes(b"a broken download")
    write_video(tmp_path / "in/train/Clip+abcdefghijk+P0+C1+F100-175.mp4", performance(0))
    write_video(tmp_path / "in/other.mp4", performance(1))
    summary = rushes.build(tmp_path / "in", tmp_path / "out", rushes.ClipsConfig.model_validate(SMALL), workers=1)
    assert sorted(span.reason for span in summary.rejected) == ["in_benchmark", "unreadable"]
    assert "1 benchmark sequence(s), such as Clip+abcdefghijk+P0+C0+F0-50, are lost" in summary_text(summary)
