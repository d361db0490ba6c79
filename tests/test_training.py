"""The training loop on one rank: what it writes, stopping, resuming, and what it refuses."""

import json
import os
import pickle
import shutil
import signal
from functools import partial
from io import BytesIO

import numpy as np
import pytest
import torch
from filelock import FileLock
from PIL import Image
from safetensors.torch import load_file

from benchmarks import gpu
from rushes.cli.main import main
from rushes.schemas.errors import DatasetError, RushesError, UsageError
from rushes.trainers.models import stored
from rushes.trainers.sampling.generator import Generator
from rushes.trainers.training import learner as learner_module
from rushes.trainers.training.feed import Feed
from rushes.trainers.training.learner import Learner
from rushes.trainers.training.loop import train
from rushes.trainers.training.report import Report
from rushes.trainers.training.world import World
from tests import loader_sets
from tests.tiny_training import (
    METHODS,
    PLAIN,
    change_manifest,
    logged,
    random_example,
    small_set,
    tiny_config,
    tiny_model,
)

ALONE = World(0, 1, torch.device("cpu"))
SHORT = ("optimiser.steps=5", "output.checkpoint_every=2", "output.checkpoints_kept=2", "system.device=cpu")


@pytest.fixture(scope="module")
def sets(tmp_path_factory):
    return {method: small_set(tmp_path_factory.mktemp(method), method) for method in METHODS}


@pytest.fixture(scope="module")
def runs(sets, tmp_path_factory):
    folders = {method: tmp_path_factory.mktemp(f"run-{method}") for method in METHODS}
    options = ("output.sample_every=3", "sampling.steps=2", "system.peak_tflops=0.5")
    for method, folder in folders.items():
        assert main(command(method, sets[method], folder, *options)) == 0
    return folders


@pytest.fixture
def copied_run(runs, tmp_path):
    return shutil.copytree(runs["vids"], tmp_path / "run")


def command(method, dataset, run, *assignments):
    options = [f"--set={assignment}" for assignment in (*PLAIN, *SHORT, *assignments)]
    return ["train", method, str(dataset), "-o", str(run), "--config", "tiny", *options]


def after_step(monkeypatch, wanted, action):
    plain = Report.step

    def step(report, number, figures):
        plain(report, number, figures)
        if number == wanted:
            monkeypatch.setattr(Report, "step", plain)
            action()

    monkeypatch.setattr(Report, "step", step)


def same_weights(one, other):
    first, second = (load_file(run / "weights.safetensors") for run in (one, other))
    return first.keys() == second.keys() and all(torch.equal(first[name], second[name]) for name in first)


@pytest.mark.parametrize(("method", "fps"), [("vids", 25), ("depthdirector", 30)])
def test_a_run_leaves_weights_checkpoints_figures_and_videos(runs, method, fps):
    run = runs[method]
    assert [path.name for path in sorted((run / "checkpoints").iterdir())] == ["step-0000004", "step-0000005"]
    for tag in ("loss", "gradient_norm", "learning_rate", "step_s", "data_wait_s", "mfu"):
        assert list(logged(run, tag)) == [1, 2, 3, 4, 5] and min(logged(run, tag).values()) > 0
    assert logged(run, "mfu")[5] == pytest.approx(logged(run, "tflops_per_rank")[5] / 0.5)
    gif = Image.open(BytesIO(logged(run, "sample")[5]))
    assert (gif.n_frames, gif.size) == (5, (4 * 32, 32))
    assert sorted(path.name for path in (run / "samples").iterdir()) == ["step-0000003.mp4", "step-0000005.mp4"]
    record, weights = stored.read_record(run), load_file(run / "weights.safetensors")
    assert (record.step, record.data.fps, record.data.frames, record.data.width_px) == (5, fps, 5, 32)
    if method == "vids":
        assert (record.data.tracker, record.data.crop_scale) == ("landmarks", 1.25) and record.data.head_model
    else:
        assert record.data.depth_colouring and all("lora" in name or "added" in name for name in weights)
    for path in (run, run / "checkpoints/step-0000005"):
        loaded = Generator.load(path, "cpu").model.trained()
        assert loaded.keys() == weights.keys() and all(torch.equal(loaded[name], weights[name]) for name in weights)


@pytest.mark.parametrize(
    ("method", "number"), [("vids", signal.SIGTERM), ("depthdirector", signal.SIGUSR1), ("vids", signal.SIGUSR2)]
)
def test_a_signal_saves_and_the_run_goes_on_as_if_undisturbed(sets, runs, method, number, tmp_path, monkeypatch):
    step = 1 if number == signal.SIGUSR2 else 3  # Within an epoch, and at its end.
    after_step(monkeypatch, step, lambda: os.kill(os.getpid(), number))
    before = signal.getsignal(number)
    assert main(command(method, sets[method], tmp_path)) == 128 + number
    assert stored.read_record(tmp_path).step == step and signal.getsignal(number) == before
    for name in ("load", "loads", "Unpickler"):
        monkeypatch.setattr(pickle, name, None)
    assert main(command(method, sets[method], tmp_path)) == 0
    assert logged(tmp_path) == logged(runs[method]) and same_weights(tmp_path, runs[method])


def test_a_signal_cuts_a_sample_video_short(sets, tmp_path, monkeypatch):
    def sampled(model, example, config, on_step):
        os.kill(os.getpid(), signal.SIGTERM)
        on_step()
        raise AssertionError("it sampled on")

    monkeypatch.setattr("rushes.trainers.training.loop.sampled_latents", sampled)
    assert train(sets["vids"], tmp_path, tiny_config("vids", *SHORT, "output.sample_every=1")) == (1, signal.SIGTERM)
    assert stored.read_record(tmp_path).step == 1


def test_a_crash_while_saving_costs_only_the_steps_since_the_last_checkpoint(sets, runs, tmp_path, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    with monkeypatch.context() as patch:
        after_step(patch, 4, lambda: patch.setattr(stored, "write_checkpoint_record", full_disk))
        assert main(command("vids", sets["vids"], tmp_path)) == 1
    assert stored.read_record(tmp_path).step == 2
    assert main(command("vids", sets["vids"], tmp_path)) == 0
    assert same_weights(tmp_path, runs["vids"]) and len(list((tmp_path / "checkpoints").iterdir())) == 2


def test_a_finished_run_can_be_trained_further_on_a_changed_dataset_if_told(sets, copied_run, tmp_path):
    fewer = shutil.copytree(sets["vids"], tmp_path / "set")
    assert train(fewer, copied_run, tiny_config("vids", *SHORT)) == (5, None)
    loader_sets.change_index(fewer, lambda table: table.slice(1))
    with pytest.raises(DatasetError, match=r"has changed.*data\.accept_changes=true"):
        train(fewer, copied_run, tiny_config("vids", *SHORT, "optimiser.steps=6"))
    train(fewer, copied_run, tiny_config("vids", *SHORT, "optimiser.steps=6", "data.accept_changes=true"))
    assert stored.read_record(copied_run / "weights.safetensors").step == 6
    config = json.loads((fewer / "dataset.json").read_text())["config"]
    change_manifest(fewer, config=config | {"face": {"crop_scale": 2}})
    with pytest.raises(UsageError, match=r"crop_scale = 1\.25, not 2"):
        train(fewer, copied_run, tiny_config("vids", *SHORT, "optimiser.steps=7", "data.accept_changes=true"))


@pytest.mark.parametrize(
    ("method", "dataset", "assignment", "message"),
    [
        ("vids", "vids", "model.lora_rank=4", "was begun with model.lora_rank = None, not 4"),
        ("vids", "vids", "model.base=tiny-2.2", "was begun with a base whose transformer"),
        ("vids", "vids", "data.batch_size=3", "global batch = 2, not 3"),
        ("vids", "vids", "data.frames=8", "must be 4k+1"),
        ("vids", "vids", "optimiser.step=8", "Did you mean optimiser.steps?"),
        ("vids", "depthdirector", "flow.seed=0", "vids trains on a portrait dataset"),
        ("depthdirector", "depthdirector", "flow.seed=0", "is a run of vids"),
    ],
)
def test_another_run_or_a_wrong_option_is_bad_usage(sets, copied_run, method, dataset, assignment, message, capsys):
    assert main(command(method, sets[dataset], copied_run, assignment)) == 2
    assert message in capsys.readouterr().err


def test_a_damaged_taken_or_checkpointless_run_is_left_alone(sets, copied_run):
    def resume():
        train(sets["vids"], copied_run, tiny_config("vids", *SHORT))

    with FileLock(copied_run / ".lock"), pytest.raises(RushesError, match="Another job"):
        resume()
    loader_sets.overwrite(copied_run / "checkpoints/step-0000005/rank-00000.safetensors", 500_000)
    with pytest.raises(RushesError, match=r"step-0000005/rank-00000\.safetensors is damaged"):
        resume()
    shutil.rmtree(copied_run / "checkpoints")
    with pytest.raises(UsageError, match="has weights, which would be lost"):
        resume()


def test_gradients_that_are_not_finite_never_reach_the_weights(sets, runs, copied_run, monkeypatch):
    plain = learner_module.losses
    monkeypatch.setattr(learner_module, "losses", lambda *arguments: plain(*arguments) * torch.nan)
    with pytest.raises(RushesError, match="not finite for 10 steps"):
        train(sets["vids"], copied_run, tiny_config("vids", *SHORT, "optimiser.steps=30"))
    weights = load_file(runs["vids"] / "weights.safetensors")
    with stored.open_tensors(stored.checkpoints_of(copied_run)[-1]) as last:
        assert all(torch.equal(last.read(name), values) for name, values in weights.items())


def gradients(method, *assignments):
    config = tiny_config(method, *assignments)
    learner = Learner(tiny_model(config, is_trained=True), config, ALONE)
    learner.accumulate([random_example(learner.model, seed) for seed in range(3)], step=0)
    return {name: weights.grad for name, weights in learner.weights.items()}


@pytest.mark.parametrize("method", METHODS)
def test_accumulation_and_activation_checkpointing_leave_the_gradients_alone(method):
    frugal = gradients(method, "system.micro_batch=2", "system.activation_checkpointing=true")
    torch.testing.assert_close(frugal, gradients(method, "system.micro_batch=3"))


@pytest.mark.full
@pytest.mark.parametrize("method", METHODS)
def test_compiled_blocks_share_one_graph_and_give_the_same_gradients(method, monkeypatch):
    from torch._dynamo.utils import counters

    torch.compiler.reset()
    counters.clear()
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend="aot_eager"))  # C++ would take minutes.
    compiled = gradients(method, "system.micro_batch=3", "system.activation_checkpointing=true", "system.compile=true")
    torch.testing.assert_close(compiled, gradients(method, "system.micro_batch=3"), atol=1e-4, rtol=1e-3)
    assert counters["stats"]["unique_graphs"] == 1 and not counters["graph_break"]


def test_updates_are_adamws_with_clipping_and_the_schedule():
    schedule = ("optimiser.warmup_steps=2", "optimiser.later_from_step=2", "optimiser.later_learning_rate=1e-3")
    config = tiny_config("vids", *schedule, "optimiser.max_gradient_norm=0.1")
    learner, twin = Learner(tiny_model(config), config, ALONE), tiny_model(config)
    optimiser = torch.optim.AdamW(twin.parameters(), weight_decay=0.01)
    for step, rate in enumerate([1.5e-3, 3e-3, 1e-3]):
        learner.accumulate([random_example(twin, step)], step)
        for name, weights in twin.named_parameters():
            weights.grad = learner.weights[name].grad.clone()
        norm = torch.nn.utils.clip_grad_norm_(twin.parameters(), 0.1)
        optimiser.param_groups[0]["lr"] = rate
        optimiser.step()
        assert learner.update(step) == pytest.approx(norm.item()) and norm > 0.1
    torch.testing.assert_close(learner.weights, twin.trained())


def test_shrunk_signals_stay_aligned(tmp_path):
    root = loader_sets.scenes(tmp_path, 1, cameras=3, frames=5, size=(160, 96))
    feed = Feed(root, tiny_config("depthdirector", "data.shrink=2"), ALONE)
    batch = next(iter(feed.loader))
    for name in ("video", "source", "warp", "mask"):
        levels = batch[name].numpy()[:, :, 16:80, 16:144].reshape(2, 5, 32, 2, 64, 2, -1).mean((3, 5))
        found = feed._pictures(batch)[name].numpy().reshape(levels.shape)
        assert np.abs(found - levels).max() <= 0.5


def test_the_gpu_benchmark_runs_at_a_tiny_size(capsys):
    assert gpu.main(["--tiny", "--set=system.precision=bfloat16", "--set=sampling.steps=2"]) == 0
    printed = capsys.readouterr().out
    assert "Training step" in printed and "Sampling, 2 steps" in printed and "met" not in printed.split()
