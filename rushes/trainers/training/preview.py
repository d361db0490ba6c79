"""Sample videos during training."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from rushes.schemas.arrays import Pixels
from rushes.schemas.train_config import TrainConfig
from rushes.trainers.flow import seeded_noise
from rushes.trainers.models.base import VideoModel
from rushes.trainers.models.depthdirector import MASK, DepthDirector
from rushes.trainers.sampling.solver import GuidedVelocity, denoise
from rushes.trainers.training.objective import Example
from rushes.trainers.wan.vae import Vae


def sampled_latents(
    model: VideoModel, example: Example, config: TrainConfig, on_step: Callable[[], object] = lambda: None
) -> Tensor:
    """As a video's first window is sampled. Under FSDP, every rank must take part."""
    latents, sampling = example.latents.float(), config.sampling
    noise = seeded_noise(latents.shape, np.random.default_rng(sampling.seed), latents.device)
    is_given_first = isinstance(model, DepthDirector) and config.flow.prefix_chance > 0
    given = model.longest_clean_prefix(latents.shape[2]) if is_given_first else 0
    velocity = GuidedVelocity(model, example.conditions, example.empty_text, sampling)
    return denoise(velocity, noise, sampling, latents[:, :, :given], given, on_step)


def side_by_side(model: VideoModel, example: Example, sampled: Tensor, vae: Vae) -> Pixels:
    """The conditions, the sample, and the true video."""
    shown = [example.conditions[name] for name in model.signals if name != MASK]
    panels = [vae.decode(latents)[0] for latents in (*shown, sampled, example.latents)]
    return torch.cat([panel.expand_as(panels[-1]) for panel in panels], dim=2).numpy()
