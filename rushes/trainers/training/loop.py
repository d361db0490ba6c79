"""The training loop of both models."""

import logging
import math
import time
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import torch

from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.location import Location, LocationLike, location_of
from rushes.schemas.model_record import CheckpointRecord, ModelRecord
from rushes.schemas.train_config import TrainConfig
from rushes.schemas.wan_names import TINY_NAMES
from rushes.shards.dataset import open_dataset
from rushes.trainers.loader.batch import Batch
from rushes.trainers.models import stored
from rushes.trainers.models.building import base_versions, load_model
from rushes.trainers.models.data_record import data_record
from rushes.trainers.models.flops import peak_tflops, training_flops
from rushes.trainers.training import checkpoints, run_folder
from rushes.trainers.training.feed import Feed
from rushes.trainers.training.learner import Learner
from rushes.trainers.training.objective import Example
from rushes.trainers.training.preview import sampled_latents, side_by_side
from rushes.trainers.training.report import Report, StepFigures
from rushes.trainers.training.stopping import StopRequest, noting_signals
from rushes.trainers.training.world import World, joined_world

MAX_BAD_STEPS_IN_A_ROW = 10
log = logging.getLogger("rushes")


class Outcome(NamedTuple):
    step: int
    stop_signal: int | None
    """What stopped the run before its end."""


def train(dataset: LocationLike, run: Path | str, config: TrainConfig) -> Outcome:
    """Every rank calls it. Calling it again goes on from the last checkpoint."""
    root, folder = location_of(dataset), location_of(run)
    if not isinstance(folder, Path):
        raise UsageError(f"A run is kept in a folder that all ranks share, not at a URL such as {run}.")
    if (kind := open_dataset(root).manifest.kind) != config.dataset_kind:
        raise UsageError(f"{config.method} trains on a {config.dataset_kind} dataset, and {root} is a {kind} one.")
    on_cpu = config.model.base in TINY_NAMES and not torch.cuda.is_available()
    device_type = config.system.device or ("cpu" if on_cpu else "cuda")
    with joined_world(device_type) as world, run_folder.held(folder, world) as last:
        try:
            return _prepared(root, folder, config, world, last).run()
        except torch.OutOfMemoryError as error:
            advice = "Try system.activation_checkpointing=true, system.parallel=fsdp, or `rushes encode`."
            raise RushesError(f"{error}\n{advice}") from None


@dataclass
class _Training:
    folder: Path
    record: ModelRecord
    feed: Feed
    learner: Learner
    preview: Example

    def run(self) -> Outcome:
        config, world, step, signal_number = self.record.config, self.learner.world, self.record.step, 0
        steps, bad_steps = config.optimiser.steps, 0
        with ExitStack() as stack:
            stop, batches = stack.enter_context(noting_signals()), stack.enter_context(closing(self.feed.batches()))
            report = stack.enter_context(closing(Report(self.folder, config, step))) if world.is_first else None
            while step < steps and not signal_number:
                started = time.perf_counter()
                figures = self._step(next(batches), step, started)
                step += 1
                if report:
                    report.step(step, figures)
                bad_steps = 0 if math.isfinite(figures.gradient_norm) else bad_steps + 1
                self._check_progress(step, bad_steps)
                signal_number = world.highest(stop.signal_number)
                if signal_number or step == steps or step % config.output.checkpoint_every == 0:
                    self._save(step)
                every = config.output.sample_every
                if every and not signal_number and (step == steps or step % every == 0):
                    signal_number = self._sample(step, stop, report)
                    if signal_number:
                        self._save(step)
            if step >= steps:
                self._finish(step)
                return Outcome(step, None)
        self._say(f"Stopped at step {step}, which is saved. Run the same command again to go on.")
        return Outcome(step, signal_number)

    def _step(self, batch: Batch, step: int, started: float) -> StepFigures:
        config, world, wait_s = self.record.config, self.learner.world, time.perf_counter() - started
        examples = self.feed.examples(batch)
        loss = self.learner.accumulate(examples, step)
        norm = self.learner.update(step)
        losses, waits_s = world.gathered(torch.stack([loss, loss.new_tensor(wait_s)])).unbind(1)
        step_s = time.perf_counter() - started
        tflops = len(examples) * training_flops(self.learner.model, examples[0].latents.shape[2:]) / step_s / 1e12
        peak = config.system.peak_tflops or peak_tflops(world.device)
        rate, mfu = config.optimiser.rate_at(step), tflops / peak if peak else None
        return StepFigures(float(losses.mean()), norm, rate, step_s, float(waits_s.max()), tflops, mfu)

    def _check_progress(self, step: int, bad_steps: int) -> None:
        if bad_steps >= MAX_BAD_STEPS_IN_A_ROW:
            raise RushesError(f"The gradient was not finite for {bad_steps} steps up to {step}. Try a lower rate.")
        if bad_steps:
            self._say(f"Step {step} changed nothing: its gradient was not finite.", logging.WARNING)

    def _save(self, step: int) -> None:
        if step > self.record.step:
            self.record = self.record.model_copy(update={"step": step})
            checkpoints.save(self.folder, self.learner, self.record, self.feed.loader.state_dict())

    def _sample(self, step: int, stop: StopRequest, report: Report | None) -> int:
        """It takes minutes, so it gives way to a signal, and returns its number."""
        model, world = self.learner.model, self.learner.world

        def give_way() -> None:
            if world.highest(stop.signal_number):
                raise InterruptedError

        with suppress(InterruptedError):
            latents = sampled_latents(model, self.preview, self.record.config, give_way)
            if report:
                try:
                    report.video(step, side_by_side(model, self.preview, latents, self.feed.vae), self.record.data.fps)
                except torch.OutOfMemoryError:
                    self._say(f"Step {step} has no sample video: decoding it ran out of memory.", logging.WARNING)
        return world.highest(stop.signal_number)

    def _finish(self, step: int) -> None:
        weights = self.folder / stored.WEIGHTS_FILE
        if self.learner.world.is_first:
            checkpoints.export_weights(stored.checkpoint_folder(self.folder, step), weights)
        self.learner.world.barrier()
        self._say(f"Finished at step {step}: {weights}")

    def _say(self, line: str, level: int = logging.INFO) -> None:
        if self.learner.world.is_first:
            log.log(level, "%s", line)


def _prepared(root: Location, folder: Path, config: TrainConfig, world: World, last: Path | None) -> _Training:
    """Whatever can be refused is refused before the transformer is loaded."""
    saved = stored.read_checkpoint(last) if last else None
    if saved:
        run_folder.require_same_options(folder, saved.model.config, config)
        if config.data.latents is None and not config.data.accept_changes:
            config = _with_latents(config, saved.model.config.data.latents)  # A cache made since is no reason to stop.
    feed = Feed(root, config, world)
    config = _with_latents(config, feed.is_cached)
    if saved:
        _resume_loader(feed, saved, config)
    bases = base_versions(config.model.base)
    feed.loader.check_models(bases)
    preview = feed.fixed_example()
    height_px, width_px = (side * feed.vae.pixels_per_latent for side in preview.latents.shape[3:])
    feed.vae.check_shape(feed.frames, height_px, width_px)
    data = data_record(feed.loader.dataset.manifest, feed.frames, (width_px, height_px))
    step = saved.model.step if saved else 0
    record = ModelRecord(method=config.method, config=config, bases=bases, data=data, step=step)
    if saved:
        run_folder.require_same_inputs(folder, saved.model, record)
    learner = Learner(
        load_model(config, config.model.base, getattr(torch, config.system.precision), True), config, world
    )
    if last:
        checkpoints.restore(last, learner)
    if world.is_first:
        log.info(
            "%s %s weights of %s on %d %s rank(s), from %s: %d windows of %dx%dx%d a step, %d steps an epoch.",
            f"From step {step}, training" if step else "Training",
            f"{sum(weights.numel() for weights in learner.weights.values()):,}",
            *(config.model.base, world.size, world.device.type, "cached latents" if feed.is_cached else "pixels"),
            *(config.data.batch_size, data.frames, width_px, height_px, len(feed.loader)),
        )
    return _Training(folder, record, feed, learner, preview)


def _with_latents(config: TrainConfig, latents: bool | None) -> TrainConfig:
    return config.model_copy(update={"data": config.data.model_copy(update={"latents": latents})})


def _resume_loader(feed: Feed, saved: CheckpointRecord, config: TrainConfig) -> None:
    try:
        feed.loader.load_state_dict(saved.loader)
    except RushesError as error:
        if not config.data.accept_changes:
            cause = str(error).partition(" To go on")[0]
            raise type(error)(f"{cause} To go on with a new epoch: --set data.accept_changes=true") from None
        feed.loader.set_epoch(saved.loader["epoch"] + 1)
