"""Jobs that are killed or interrupted, on each runner."""

import itertools
import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import rushes
from tests.footage import command, run, scenery, shard_bytes, write_video
from tests.runner_kit import RUNNERS, marked_environment, marked_processes, survivors, wait_until
from tests.toy_stages import Diary

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="uses Linux's signals")
KILLS = 20
SMALL = ["--set=video.width=64", "--set=video.height=64", "--set=shards.max_samples=2"]
STUCK_JOB = """
import sys
from pathlib import Path
from rushes.pipelines.runners import open_runner
from rushes.schemas.runner_config import RunnerConfig
from rushes.storage.work import WorkFolder
from tests.toy_stages import Diary, Split, notes

folder = Path(sys.argv[2])
try:
    with open_runner(RunnerConfig(backend=sys.argv[1]), WorkFolder(folder), workers=2) as runner:
        runner.run([Split(Diary(folder / "diary"))], notes(*(f"hang {number}" for number in range(6))))
except KeyboardInterrupt:
    sys.exit(130)
"""


def contents(folder):
    return shard_bytes(folder) | {name: (folder / name).read_bytes() for name in ("dataset.json", "index.parquet")}


def results_in(folder):
    """Files that mark a step of the job."""
    paths = {Path(parent, name) for parent, _, names in os.walk(folder) for name in names}
    return {path for path in paths if path.suffix in (".mp4", ".tar", ".json", ".parquet")}


@pytest.fixture(scope="module")
def undisturbed(tmp_path_factory):
    root = tmp_path_factory.mktemp("kills")
    for seed in range(7):
        write_video(root / f"in/{seed}.mp4", scenery(seed, 55) + scenery(seed + 10, 55))
    assert run("clips", root / "in", "-o", root / "out", *SMALL).returncode == 0
    return root


@pytest.mark.full
@pytest.mark.parametrize("backend", RUNNERS)
def test_after_sigkill_at_20_seeded_moments_the_dataset_is_that_of_an_undisturbed_run(undisturbed, tmp_path, backend):
    """Each moment is a number of steps into a resumed job, and a pause. A job that gets to its end starts afresh."""
    seeded, kills = random.Random(backend), 0
    outputs = (tmp_path / str(number) for number in itertools.count())
    output, environment = next(outputs), marked_environment(tmp_path)
    while True:
        goal = len(results_in(output)) + seeded.randint(1, 4)
        arguments = command("clips", undisturbed / "in", "-o", output, f"--runner={backend}", "--workers=1", *SMALL)
        with subprocess.Popen(arguments, env=environment) as job:
            while kills < KILLS and job.poll() is None and len(results_in(output)) < goal:
                time.sleep(0.005)
            if kills < KILLS:
                time.sleep(seeded.uniform(0, 0.02))
                job.kill()
        assert not survivors(tmp_path)
        assert job.returncode in (0, -signal.SIGKILL)
        kills += job.returncode != 0
        if (output / "index.parquet").exists():
            assert [len(sample.video([0])) for sample in rushes.open_dataset(output)] == [1] * 14
        if job.returncode == 0:
            assert contents(output) == contents(undisturbed / "out") and not rushes.verify(output)
            assert not list(output.rglob("*partial")) and not (output / "work/exchange").exists()
            if kills == KILLS:
                break
            output = next(outputs)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("backend", RUNNERS)
def test_a_stopped_job_ends_at_once_and_leaves_no_process_though_its_workers_hang(tmp_path, backend, how):
    diary, arguments = Diary(tmp_path / "diary"), [sys.executable, "-c", STUCK_JOB, backend, tmp_path]
    options = {"env": marked_environment(tmp_path), "cwd": Path(__file__).parents[1], "process_group": 0}
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True, **options) as job:
        try:
            wait_until(lambda: diary.read("start"))
            assert diary.read("start")[0]["pid"] in [process.pid for process in marked_processes(tmp_path)]
            (os.killpg if how == signal.SIGINT else os.kill)(job.pid, how)  # Ctrl-C reaches the whole group.
            job.wait(timeout=30)
        finally:
            left = survivors(tmp_path)
        errors = job.stderr.read()
    assert not left and "Traceback" not in errors
    assert job.returncode == (130 if how == signal.SIGINT else -how)
