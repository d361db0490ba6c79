"""The flow-matching loss of both models."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from rushes.schemas.train_config import FlowConfig
from rushes.trainers.flow import bell_weight, noised, seeded_noise, shifted
from rushes.trainers.models.base import Conditions, VideoModel, joined, without


class Example(NamedTuple):
    """One window, as batches of one."""

    latents: Tensor
    conditions: Conditions
    empty_text: Tensor


class Draw(NamedTuple):
    """All that is random about an example's part in a step."""

    sigma: float
    weight: float
    dropped: tuple[str, ...]
    clean_frames: int
    noise: Tensor


def draw(model: VideoModel, latents: Tensor, flow: FlowConfig, step: int, place: int) -> Draw:
    """It follows from the step and the place in the global batch, so no rank has a random state to save."""
    chance = np.random.default_rng([flow.seed, step, place])
    sigma = shifted(1 - chance.random(), flow.shift)
    dropped = tuple(name for name in model.guided if chance.random() < flow.condition_dropout)
    longest = model.longest_clean_prefix(latents.shape[2])
    clean_frames = int(chance.integers(longest)) + 1 if longest and chance.random() < flow.prefix_chance else 0
    weight = bell_weight(sigma, flow.shift) if flow.weighting == "bell" else 1
    return Draw(sigma, weight, dropped, clean_frames, seeded_noise(latents.shape, chance, latents.device))


def losses(velocity_of: Callable[..., Tensor], examples: Sequence[Example], draws: Sequence[Draw]) -> Tensor:
    """(B,) weighted mean squared errors, over the target's noisy frames alone."""
    clean, noise = torch.cat([one.latents for one in examples]).float(), torch.cat([one.noise for one in draws])
    numbers = [(one.sigma, one.weight, one.clean_frames) for one in draws]
    sigma, weight, clean_frames = torch.tensor(numbers, dtype=torch.float32, device=clean.device).unbind(1)
    is_noisy = torch.arange(clean.shape[2], device=clean.device) >= clean_frames[:, None]
    conditions = [
        without(one.conditions, its.dropped, one.empty_text) for one, its in zip(examples, draws, strict=True)
    ]
    noisy = noised(clean, noise, (sigma[:, None] * is_noisy)[:, None, :, None, None])
    errors = (velocity_of(noisy, sigma, clean_frames, joined(conditions)) - (noise - clean)).square().mean((1, 3, 4))
    return weight * (errors * is_noisy).sum(1) / is_noisy.sum(1)
