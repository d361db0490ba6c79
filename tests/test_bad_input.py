"""A bad file is listed with its cause, and stops nothing."""

import os
import shutil
import signal
from dataclasses import dataclass

import av
import numpy as np
import pytest

import rushes
from rushes.pipelines.footage_stages import CutStage
from rushes.pipelines.local_runner import LocalRunner
from rushes.pipelines.output_folder import held_for_building
from rushes.pipelines.progress import Progress
from rushes.preprocessing.sources import find_sources
from rushes.schemas.records import Rejection
from tests.footage import decoded, run, scenery, stamp_of, stamped, timeline, write_sound, write_video


def cut_short(path, share):
    os.truncate(path, int(path.stat().st_size * share))


@pytest.fixture(scope="module")
def outcome(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bad") / "in"
    good = write_video(folder / "good.mp4", scenery(0, 60))
    shutil.copy(good, folder / "same again.mp4")
    write_video(folder / "other.mp4", scenery(1, 60)).rename(folder / os.fsdecode(b"caf\xe9.mp4"))
    (folder / "empty.mp4").touch()
    (folder / "page.mp4").write_text("<html>Not found</html>")
    (folder / "playlist.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    (folder / "dangling.mp4").symlink_to("nowhere.mp4")
    os.mkfifo(folder / "pipe.mp4")
    with av.open(str(folder / "sound.mp4"), "w") as container:
        write_sound(container, np.zeros(48_000))
    cut_short(write_video(folder / "no index.mp4", scenery(2, 200)), 0.6)
    cut_short(write_video(folder / "half.mkv", scenery(3, 200), options={"g": "25"}), 0.6)
    write_video(folder / "huge.mkv", [np.zeros((16, 8200, 3), np.uint8)] * 2)
    write_video(folder / "hdr.mp4", scenery(4, 60), color_trc=16)

    scratched = write_video(folder / "scratched.mp4", stamped(scenery(5, 200)), options={"g": "25", "bf": "0"})
    with av.open(str(scratched)) as container:
        packet = list(container.demux(video=0))[100]
    with scratched.open("r+b") as file:
        file.seek(packet.pos + packet.size // 2)
        file.write(bytes(packet.size // 3))
    result = run("clips", folder, "-o", folder.parent / "out", "--set", "video.width=96", "--set", "video.height=96")
    assert result.returncode == 0, result.stderr
    return result, rushes.open_dataset(folder.parent / "out")


@pytest.mark.parametrize(
    ("name", "reason"),
    [
        ("empty.mp4", "empty"),
        ("page.mp4", "unreadable"),
        ("playlist.mp4", "unreadable"),
        ("dangling.mp4", "unreadable"),
        ("pipe.mp4", "unreadable"),
        ("sound.mp4", "no_video"),
        ("no index.mp4", "truncated"),
        ("huge.mkv", "unsupported"),
        ("hdr.mp4", "unsupported"),
    ],
)
def test_an_unusable_file_is_listed(outcome, name, reason):
    result, dataset = outcome
    assert [what for _, _, what in timeline(dataset)[name]] == [reason]
    assert f"{name}: {reason}: " in result.stdout


def test_the_good_files_are_kept_once(outcome):
    spans = timeline(outcome[1])
    assert spans["good.mp4"] == spans["caf\\xe9.mp4"] == [(0, 2.4, "clip")]
    assert spans["same again.mp4"] == [(0, 2.4, "duplicate")]
    assert not rushes.verify(outcome[1].root)


def test_a_truncated_file_gives_what_it_has(outcome):
    (_, kept_s, what), *_, (_, end_s, reason) = timeline(outcome[1])["half.mkv"]
    assert (what, reason, end_s) == ("clip", "truncated", 8) and 3 < kept_s < 5


def test_no_clip_holds_a_damaged_frame(outcome):
    assert timeline(outcome[1])["scratched.mp4"] == [(0, 4, "clip"), (4, 5, "damaged"), (5, 8, "clip")]
    after = [sample for sample in outcome[1] if sample.row["start_s"] == 5]
    assert list(map(stamp_of, decoded(after[0].read("mp4")))) == list(range(125, 200))


@dataclass(frozen=True)
class Fragile(CutStage):
    """Goes wrong in the way that a source's name says."""

    def process(self, tools, record, context):
        if record.path.stem.startswith("SIG"):
            os.kill(os.getpid(), signal.Signals[record.path.stem])
        if record.path.stem == "bug":
            raise ValueError("a fault of ours")
        if record.path.stem == "disk":
            raise OSError(28, "No space left on device")
        return super().process(tools, record, context)


def run_fragile(folder, names):
    for seed, name in enumerate(names):
        write_video(folder / f"in/{name}.mp4", scenery(seed, 60))
    config = rushes.ClipsConfig()
    with held_for_building(folder / "out") as work, LocalRunner(work, 1, Progress()) as runner:
        return runner.run([Fragile(config.video, config.segment)], find_sources([folder / "in"]).sources)


def test_a_crash_costs_only_its_own_source(tmp_path):
    outcome = run_fragile(tmp_path, ["good", "SIGSEGV", "bug", "fine"])
    assert len(outcome.records) == 2
    assert all(isinstance(rejection, Rejection) and rejection.reason == "crashed" for rejection in outcome.rejections)
    assert sorted(rejection.detail[:20] for rejection in outcome.rejections) == [
        "ValueError: a fault ",
        "the worker crashed w",
    ]


@pytest.mark.parametrize(("name", "words"), [("disk", "No space left"), ("SIGKILL", "lower --workers")])
def test_a_fault_of_the_machine_rejects_no_footage(tmp_path, name, words):
    with pytest.raises(rushes.RushesError, match=words):
        run_fragile(tmp_path, [name])
