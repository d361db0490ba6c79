"""One window's latents, by Euler steps along a guided velocity."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import torch
from torch import Tensor

from rushes.schemas.sampling_config import SamplingConfig
from rushes.trainers.flow import noised, sigma_schedule
from rushes.trainers.models.base import Conditions, VideoModel, joined, without


def branch_weights(scales: Sequence[float]) -> list[float]:
    """v0 + s1 (v1 - v0) + s2 (v2 - v1) + ..., as the weight of each v. Branch n has the first n conditions."""
    return [scale - following for scale, following in pairwise([1, *scales, 0])]


class GuidedVelocity:
    """Of one window. A branch whose weight is 0 is not run."""

    def __init__(self, model: VideoModel, conditions: Conditions, empty_text: Tensor, sampling: SamplingConfig) -> None:
        branches = [
            (weight, without(conditions, model.guided[given:], empty_text))
            for given, weight in enumerate(branch_weights(model.guidance_scales(sampling)))
            if weight
        ]
        self._model, self._batches = model, []
        for first in range(0, len(branches), sampling.branches_at_once):
            weights, batch = zip(*branches[first : first + sampling.branches_at_once], strict=True)
            self._batches.append((torch.tensor(weights, device=empty_text.device).view(-1, 1, 1, 1, 1), joined(batch)))

    def __call__(self, latents: Tensor, sigma: float, clean_frames: int) -> Tensor:
        total = torch.zeros_like(latents)
        for weights, conditions in self._batches:
            sigmas, cleans = (latents.new_full([len(weights)], value) for value in (sigma, clean_frames))
            velocities = self._model(latents.expand(len(weights), -1, -1, -1, -1), sigmas, cleans, conditions)
            total += (weights * velocities).sum(0, keepdim=True)
        return total


@torch.no_grad()
def denoise(
    velocity: Callable[[Tensor, float, int], Tensor],
    noise: Tensor,
    sampling: SamplingConfig,
    prefix: Tensor | None = None,
    clean_frames: int = 0,
    on_step: Callable[[], object] = lambda: None,
) -> Tensor:
    """The result starts with `prefix` exactly. The model sees its first `clean_frames` as they are, and any others
    under the step's noise, since it never learned to tell those from noisy ones."""
    prefix = noise[:, :, :0] if prefix is None else prefix
    fixed = prefix.shape[2]
    clean_frames = min(clean_frames, fixed)

    def with_prefix(latents: Tensor, sigma: float) -> Tensor:
        rest = noised(prefix[:, :, clean_frames:], noise[:, :, clean_frames:fixed], sigma)
        return torch.cat([prefix[:, :, :clean_frames], rest, latents[:, :, fixed:]], dim=2)

    latents = with_prefix(noise, 1)
    for sigma, following in pairwise(sigma_schedule(sampling.steps, sampling.shift)):
        latents = with_prefix(latents + (following - sigma) * velocity(latents, sigma, clean_frames), following)
        on_step()
    return latents
