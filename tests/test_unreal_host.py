"""The host's parts that need no editor: batched traces, the mailbox, logs and the guardian."""

import json
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import psutil
import pytest

import rushes
from rushes.geometry.obstacles import Obstacles
from rushes.rendering.planning.clearance import ActorShape
from rushes.rendering.planning.placing import choose_placement
from rushes.rendering.planning.planner import plan_scene
from rushes.rendering.unreal import launching
from rushes.rendering.unreal.editor_log import log_excerpt
from rushes.rendering.unreal.session import EditorFailure, EditorSession
from rushes.rendering.unreal.traces import EditorSurroundings
from rushes.schemas.config_loading import load_config
from rushes.schemas.scene_plan import Catalogue
from rushes.storage import guardian
from tests.test_unreal_command import wait_until

CATALOGUE = Catalogue(
    environments=[{"name": "yard", "is_indoor": False}],
    characters=[{"name": "post", "height_range_m": (1.7, 1.7), "animations": [{"name": "stand"}]}],
)


class TracingEditor:
    """A floor and scattered panels, held in Unreal's axes and centimetres."""

    def __init__(self, triangles_m, crash_at=None):
        self.level = Obstacles(100 * triangles_m[..., [2, 0, 1]] * [1, -1, 1])
        self.jobs, self.crash_at = 0, crash_at

    def ask(self, job):
        self.jobs += 1
        if self.jobs == self.crash_at:
            raise EditorFailure("crashed", "gone")
        if "lines" in job:
            lines = np.reshape(job["lines"], (-1, 6))
            return {"free_shares": self.level.free_shares(lines[:, :3], lines[:, 3:]).tolist()}
        return {"are_clear": self.level.are_clear(np.reshape(job["points"], (-1, 3)), job["radius_cm"]).tolist()}


@pytest.fixture(scope="module")
def yard():
    random = np.random.default_rng(0)
    floor = np.array([[[-50.0, 0, -50], [50, 0, -50], [0, 0, 80]]])
    panels = random.uniform(-8, 8, (40, 1, 3)) * [1, 0, 1] + random.uniform([-1, 0, -1], [1, 2.5, 1], (40, 3, 3))
    plan = plan_scene(rushes.MulticamConfig(video={"frames": 9}, scenes={"bystander_share": 0}), CATALOGUE, 0)
    post = ActorShape(np.tile(np.linspace([0, 1.7, 0], [0, 0.05, 0], 30), (9, 1, 1)), 0.1)
    return plan, random.uniform(-8, 8, (50, 3)) * [1, 0, 1], np.concatenate([floor, panels]), [post]


def test_batched_traces_choose_what_direct_ones_do_in_far_fewer_round_trips(yard):
    plan, spots_m, triangles_m, actors = yard
    editor = TracingEditor(triangles_m)
    surroundings = EditorSurroundings(editor)
    batched = choose_placement(plan, spots_m, surroundings, actors, surroundings.try_each)

    class Counting:
        calls, level = 0, Obstacles(triangles_m)

        def __getattr__(self, name):
            self.calls += 1
            return getattr(self.level, name)

    direct = Counting()
    assert batched == choose_placement(plan, spots_m, direct, actors)
    assert editor.jobs < direct.calls / 2


@pytest.mark.parametrize("crash_at", [1, 9, 10, 11])
def test_a_crash_among_traces_leaves_no_thread_waiting(yard, crash_at):
    plan, spots_m, triangles_m, actors = yard
    threads, surroundings = threading.active_count(), EditorSurroundings(TracingEditor(triangles_m, crash_at))
    with pytest.raises(EditorFailure):
        choose_placement(plan, spots_m, surroundings, actors, surroundings.try_each)
    assert threading.active_count() == threads


def test_a_slow_render_is_no_hang_while_frames_keep_coming(tmp_path):
    mailbox, frames = tmp_path / "mailbox", tmp_path / "frames"
    mailbox.mkdir(), frames.mkdir()

    def render():
        for frame in range(25):
            (frames / f"{frame}.exr").touch()
            time.sleep(0.06)
        (mailbox / "draft").write_text(json.dumps({"ok": True, "files": 25}))
        (mailbox / "draft").rename(mailbox / "result-000001.json")

    editor = EditorSession(mailbox, lambda: True, [], timeout_s=0.8)
    threading.Thread(target=render).start()
    assert editor.ask({"kind": "render"}, watched=frames)["files"] == 25
    with pytest.raises(EditorFailure, match="no progress"):
        editor.ask({"kind": "render"}, watched=frames)


def test_the_excerpt_finds_the_cause_above_a_long_call_stack(tmp_path):
    lines = ["LogInit: fine"] * 50_000 + ["[2025.01.02-03.04.05:678][ 12]LogRHI: Error: Out of video memory\x1b[0m"]
    lines += [f"LogWindows: Error: [Callstack] 0x{depth:x} Engine.dll" for depth in range(60)] + ["LogExit: Bye"]
    (tmp_path / "log").write_text("\r\n".join(lines), encoding="utf-8-sig")
    excerpt = log_excerpt([tmp_path / "log", tmp_path / "absent"]).split("\n")
    assert (excerpt[0], excerpt[-1], len(excerpt)) == ("LogRHI: Error: Out of video memory[0m", "LogExit: Bye", 4)


@pytest.mark.parametrize("ending", ["input closes", pytest.param("editor crashes", marks=pytest.mark.full)])
def test_the_guardian_ends_the_editors_children_too(ending):
    life_s = 60 if ending == "input closes" else 2 * guardian.CENSUS_INTERVAL_S
    editor = (
        "import subprocess, sys, time\n"
        "child = subprocess.Popen([sys.executable, '-c', 'import time; time.sleep(60)'], start_new_session=True)\n"
        f"print(child.pid, flush=True); time.sleep({life_s})"
    )
    command = [sys.executable, "-P", guardian.__file__, sys.executable, "-c", editor]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        child = psutil.Process(int(process.stdout.readline()))
        if ending == "input closes":
            process.stdin.close()
        process.wait(20)
    wait_until(lambda: not child.is_running() or child.status() == psutil.STATUS_ZOMBIE, 10)


def test_scripts_under_a_folder_that_looks_like_a_script_run_from_a_copy(tmp_path, monkeypatch):
    (script := tmp_path / ".pyenv/ue5_scripts/serve.py").parent.mkdir(parents=True)
    script.write_text("served")
    monkeypatch.setattr(launching, "SERVER_SCRIPT", script)
    with launching._runnable_script() as runnable:
        assert (str(runnable).count(".py"), runnable.read_text()) == (1, "served")
    assert not runnable.exists()


def test_the_example_config_is_valid():
    config = load_config(rushes.MulticamConfig, Path(__file__).parents[1] / "configs/unreal.yaml")
    assert (config.render.backend, config.unreal.project.suffix) == ("unreal", ".uproject")
