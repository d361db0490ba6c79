"""What the two models share: a Wan transformer with more inputs, as a velocity field."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping
from contextlib import AbstractContextManager, nullcontext
from typing import Any, TypeAlias

import torch
from torch import Tensor, nn

from rushes.schemas.sampling_config import SamplingConfig
from rushes.trainers.flow import TIMESTEPS

TEXT = "text"
Conditions: TypeAlias = Mapping[str, Tensor]
"""Latents (B, C, t, h, w) under the loader's signal names, and `text` (B, 512, width)."""


def computing_in(dtype: torch.dtype, device: torch.device) -> AbstractContextManager[object]:
    if not torch.amp.is_autocast_available(device.type):  # The meta device.
        return nullcontext()
    return torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16)


class ConditionedPatches(nn.Module):
    """Takes the place of Wan's patch embedding. Channels past Wan's own are embedded apart and added.

    With a plain convolution as `added`, that is one wider convolution, whose new weights can be trained alone.
    """

    def __init__(self, base: nn.Conv3d, added: nn.Module, first_half_only: bool = False) -> None:
        super().__init__()
        self.base, self.added, self._first_half_only = base, added, first_half_only

    def forward(self, latents: Tensor) -> Tensor:
        own, others = latents.tensor_split([self.base.in_channels], dim=1)
        frames = latents.shape[2] // 2 if self._first_half_only else latents.shape[2]
        added = nn.functional.pad(self.added(others[:, :, :frames]), (0, 0, 0, 0, 0, latents.shape[2] - frames))
        tokens: Tensor = self.base(own) + added
        return tokens


def zeroed_patch_embedding(in_channels: int, like: nn.Conv3d, bias: bool) -> nn.Conv3d:
    kernel: Any = like.kernel_size
    embedding = nn.Conv3d(in_channels, like.out_channels, kernel, kernel, bias=bias)
    for weights in embedding.parameters():
        nn.init.zeros_(weights)
    return embedding


class VideoModel(nn.Module, ABC):
    signals: tuple[str, ...]
    """The pictures that it is conditioned on."""
    guided: tuple[str, ...]
    """The conditions that training drops, in the order in which guidance adds them."""

    def __init__(self, transformer: Any, keeps_first_frame: bool) -> None:
        super().__init__()
        self.transformer, self.keeps_first_frame = transformer, keeps_first_frame
        self.compute_dtype = torch.float32

    @abstractmethod
    def inputs(self, noisy: Tensor, conditions: Conditions) -> Tensor:
        """What the transformer takes. The noisy latents come first, along channels and along frames."""

    @abstractmethod
    def guidance_scales(self, sampling: SamplingConfig) -> tuple[float, ...]:
        """For each of `guided`."""

    @abstractmethod
    def longest_clean_prefix(self, latent_frames: int) -> int:
        """How many of a window's first latent frames may be given without noise."""

    def input_frames(self, latent_frames: int) -> int:
        return latent_frames

    def forward(self, noisy: Tensor, sigma: Tensor, clean_frames: Tensor, conditions: Conditions) -> Tensor:
        """The velocity, in float32. `sigma` and `clean_frames` are (B,)."""
        inputs = self.inputs(noisy, conditions).to(self.compute_dtype)
        timestep = sigma * TIMESTEPS
        if self.keeps_first_frame:
            _, patch_height, patch_width = self.transformer.config.patch_size
            frames, height, width = inputs.shape[2:]
            is_noisy = torch.arange(frames, device=noisy.device) >= clean_frames[:, None]
            timestep = (timestep[:, None] * is_noisy).repeat_interleave(
                height * width // patch_height // patch_width, 1
            )
        with computing_in(self.compute_dtype, noisy.device):
            velocity: Tensor = self.transformer(inputs, timestep, conditions[TEXT].to(self.compute_dtype)).sample
        return velocity[:, :, : noisy.shape[2]].float()

    def trained(self) -> dict[str, nn.Parameter]:
        return {name: weights for name, weights in self.named_parameters() if weights.requires_grad}

    def compile_blocks(self) -> None:
        """They share one graph, so this takes a thirtieth of the time that the whole model would."""
        for block in self.transformer.blocks:
            block.compile()


def without(conditions: Conditions, names: Collection[str], empty_text: Tensor) -> dict[str, Tensor]:
    """Training and guidance must leave a condition out in the same way: zero latents, or the empty prompt."""
    return {
        name: value if name not in names else empty_text.expand_as(value) if name == TEXT else torch.zeros_like(value)
        for name, value in conditions.items()
    }


def joined(several: Collection[Conditions]) -> dict[str, Tensor]:
    return {name: torch.cat([conditions[name] for conditions in several]) for name in next(iter(several))}
