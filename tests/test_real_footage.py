"""Real footage, against its known cuts, ffmpeg, and face models that the product does not use."""

import json
import shutil
import subprocess
from pathlib import Path

import av
import cv2
import numpy as np
import pytest

import rushes
from benchmarks.judges import Judges
from benchmarks.tracking_scores import score
from rushes.media.container import open_container
from rushes.media.picture import RgbConverter
from rushes.media.source_video import SourceVideo
from tests.footage import SHARED, SMALL, built, needs_shared, timeline

pytestmark = [needs_shared, pytest.mark.full]
FOOTAGE = SHARED / "footage"


@pytest.fixture(scope="module")
def talking(tmp_path_factory):
    return built(FOOTAGE / "talking", tmp_path_factory.mktemp("talking"), {}, rushes.PortraitConfig)


def test_nine_tenths_of_the_talking_footage_is_kept(talking):
    spans = timeline(talking)
    for path in (FOOTAGE / "talking").glob("*.mp4"):
        with av.open(str(path)) as container:
            stream = container.streams.video[0]
            assert spans[path.name][-1][1] == pytest.approx(float(stream.duration * stream.time_base), abs=0.05)
    assert spans.pop("carphone_pristine.mp4") == [(0, 4, "face_too_small")]
    kept_s = [end - start for parts in spans.values() for start, end, what in parts if what == "clip"]
    assert sum(kept_s) >= 0.9 * sum(parts[-1][1] for parts in spans.values())
    assert all(50 <= frames <= 250 for frames in talking.index["frames"].to_pylist())


def test_the_judges_find_every_track_on_its_face(talking):
    judges = Judges(SHARED / "judges")
    scores = [score(sample, judges) for sample in talking]
    assert not any(row["off_face"] for row in scores)
    assert max(row["distance_%"] for row in scores) < 5 and max(row["normal_deg"] for row in scores) < 1.5
    assert min(row["lips_r"] for row in scores) > 0.75 and np.median([row["lips_lag"] for row in scores]) == 0


def test_no_clip_crosses_a_known_cut(tmp_path):
    known = json.loads((FOOTAGE / "cuts/cuts.json").read_text())
    cuts_s = {
        "bikes.mp4": np.divide(known["bikes.mp4"]["cuts"], 25),
        "goldeneye-vfr-drop3.mp4": known["goldeneye-vfr-drop3.mp4"]["seconds"],
        "testvideo.mp4": np.divide(known["testvideo.mp4"]["cuts"], 29.97),
    }
    spans = timeline(built(FOOTAGE / "cuts", tmp_path, SMALL | {"segment": {"min_seconds": 1}}))
    for name, times_s in cuts_s.items():
        clips = [(start, end) for start, end, what in spans[name] if what == "clip"]
        assert not [cut for cut in times_s for start, end in clips if start + 0.02 < cut < end - 0.02]
    assert spans["goldeneye-vfr-drop3.mp4"] == [(0, 3.76, "clip"), (3.76, 8.76, "clip"), (8.76, 10, "clip")]
    assert sum(end - start for start, end, what in spans["bikes.mp4"] if what == "clip") > 7
    assert {what for _, _, what in spans["fades.mp4"]} == {"blank"}


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs ffmpeg to compare with")
@pytest.mark.parametrize(
    "name",
    ["sideways movie.mov", "sample_rotate_and_reflect.mp4", "mv_with_2_top_shots.mp4", "bt601.mov", "bbb_960*.webm"],
)
def test_a_phones_picture_matches_ffmpegs(tmp_path, name):
    (path,) = Path(FOOTAGE, "awkward").glob(name)
    subprocess.run(["ffmpeg", "-i", path, "-map", "0:v:0", "-frames:v", "1", tmp_path / "first.png"], check=True)
    with open_container(path) as container:
        ours = RgbConverter()(next(SourceVideo(container).ticks()).picture.to_frame())
    assert cv2.PSNR(ours, cv2.imread(str(tmp_path / "first.png"), cv2.IMREAD_COLOR_RGB)) > 38
