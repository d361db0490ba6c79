"""A run's numbers and sample videos, for TensorBoard and the terminal."""

import logging
from io import BytesIO
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

from rushes.media.picture import Picture
from rushes.media.writer import open_clip
from rushes.schemas.arrays import Pixels
from rushes.schemas.train_config import TrainConfig
from rushes.storage.files import atomic_path

TENSORBOARD_FOLDER, SAMPLES_FOLDER = "tensorboard", "samples"
SAMPLE_CRF = 18
MAX_GIF_WIDTH_PX = 1536


class StepFigures(NamedTuple):
    loss: float
    gradient_norm: float
    learning_rate: float
    step_s: float
    """With the wait for data; without checkpoints and sample videos."""
    data_wait_s: float
    """Of the rank that waited longest."""
    tflops_per_rank: float
    mfu: float | None


class Report:
    def __init__(self, run: Path, config: TrainConfig, steps_done: int) -> None:
        from torch.utils.tensorboard import SummaryWriter

        self._run, self._config = run, config
        # A killed run logged steps past its last checkpoint, which are now run again.
        self._writer = SummaryWriter(str(run / TENSORBOARD_FOLDER), purge_step=steps_done + 1, flush_secs=30)
        self._unprinted: list[StepFigures] = []

    def step(self, step: int, figures: StepFigures) -> None:
        for name, value in figures._asdict().items():
            if value is not None:
                self._writer.add_scalar(name, value, step)
        self._unprinted.append(figures)
        steps = self._config.optimiser.steps
        if step % self._config.output.print_every == 0 or step == steps:
            loss, step_s, wait_s, mfu = (
                fmean(getattr(one, name) or 0 for one in self._unprinted)
                for name in ("loss", "step_s", "data_wait_s", "mfu")
            )
            line = f"step {step}/{steps}  loss {loss:.4f}  {step_s:.2f} s a step, {wait_s:.2f} s of it waiting for data"
            logging.getLogger("rushes").info("%s%s", line, f"  MFU {mfu:.0%}" if mfu else "")
            self._unprinted.clear()

    def video(self, step: int, frames: Pixels, fps: int) -> None:
        height, width = frames.shape[1:3]
        path = self._run / SAMPLES_FOLDER / f"step-{step:07d}.mp4"
        with atomic_path(path) as partial, open_clip(partial, (width, height), SAMPLE_CRF, fps) as write:
            for frame in frames:
                write(Picture.from_rgb(frame))
        self._add_gif(step, frames, fps)

    def close(self) -> None:
        self._writer.close()

    def _add_gif(self, step: int, frames: Pixels, fps: int) -> None:
        """What `add_video` writes, without the old moviepy that it needs."""
        from PIL import Image
        from tensorboard.compat.proto.summary_pb2 import Summary  # type: ignore[import-untyped]

        factor, gif = -(-frames.shape[2] // MAX_GIF_WIDTH_PX), BytesIO()
        first, *rest = (Image.fromarray(frame).reduce(factor) for frame in frames)
        first.save(gif, "GIF", save_all=True, append_images=rest, duration=1000 / fps, loop=0)
        image = Summary.Image(height=first.height, width=first.width, colorspace=3, encoded_image_string=gif.getvalue())
        self._writer._get_file_writer().add_summary(Summary(value=[Summary.Value(tag="sample", image=image)]), step)
