"""Flow matching, as Wan learned it: x = (1 - sigma) * clean + sigma * noise, and the velocity is noise - clean."""

import math
from functools import cache

import numpy as np
import torch
from torch import Tensor

TIMESTEPS = 1000


def shifted(level: float, shift: float) -> float:
    return shift * level / (1 + (shift - 1) * level)


def sigma_schedule(steps: int, shift: float) -> list[float]:
    """From 1 to 0, both included."""
    return [shifted(1 - step / steps, shift) for step in range(steps + 1)]


def noised(clean: Tensor, noise: Tensor, sigma: Tensor | float) -> Tensor:
    return (1 - sigma) * clean + sigma * noise


def bell_weight(sigma: float, shift: float) -> float:
    """DepthDirector's weight of the loss. It is 0 at pure noise, and averages 1 over training's sigmas."""
    return _bell(sigma) / _mean_bell(shift)


def seeded_noise(shape: tuple[int, ...], chance: np.random.Generator, device: torch.device) -> Tensor:
    generator = torch.Generator(device).manual_seed(int(chance.integers(2**63)))
    return torch.randn(shape, generator=generator, device=device)


def _bell(sigma: float) -> float:
    return math.exp(-2 * (sigma - 0.5) ** 2) - math.exp(-0.5)


@cache
def _mean_bell(shift: float) -> float:
    return sum(map(_bell, sigma_schedule(TIMESTEPS, shift)[:-1])) / TIMESTEPS
