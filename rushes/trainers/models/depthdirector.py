"""DepthDirector: warped depth and its mask are added to the target's tokens, and the source's tokens follow them."""

from typing import Any

import torch
from torch import Tensor, nn

from rushes.schemas.sampling_config import SamplingConfig
from rushes.schemas.train_config import DepthDirectorModelConfig
from rushes.trainers.models.base import TEXT, ConditionedPatches, Conditions, VideoModel, zeroed_patch_embedding

SOURCE, MASK = "source", "mask"
VIEW_SIGNALS = {"depth": "warp", "rgb": "warped_video"}


class DepthDirector(VideoModel):
    """As in the authors' code, the source's positions carry on from the target's, and it has the target's timestep."""

    guided = (TEXT,)

    def __init__(self, transformer: Any, keeps_first_frame: bool, config: DepthDirectorModelConfig) -> None:
        super().__init__(transformer, keeps_first_frame)
        self.view, self.content_stream = VIEW_SIGNALS[config.view], config.content_stream
        self.signals = self.signals_of(config)
        base = transformer.patch_embedding
        projection = _view_projection(base, config.view_width)
        transformer.patch_embedding = ConditionedPatches(base, projection, first_half_only=self.content_stream)

    @staticmethod
    def signals_of(config: DepthDirectorModelConfig) -> tuple[str, ...]:
        return VIEW_SIGNALS[config.view], MASK, *([SOURCE] if config.content_stream else [])

    def inputs(self, noisy: Tensor, conditions: Conditions) -> Tensor:
        target = torch.cat([noisy, conditions[self.view], conditions[MASK]], dim=1)
        if not self.content_stream:
            return target
        unused = torch.zeros_like(noisy)
        return torch.cat([target, torch.cat([conditions[SOURCE], unused, unused], dim=1)], dim=2)

    def input_frames(self, latent_frames: int) -> int:
        return 2 * latent_frames if self.content_stream else latent_frames

    def guidance_scales(self, sampling: SamplingConfig) -> tuple[float, ...]:
        return (1.0 if sampling.text_guidance is None else sampling.text_guidance,)

    def longest_clean_prefix(self, latent_frames: int) -> int:
        return min(int(self.keeps_first_frame), latent_frames - 1)


def _view_projection(base: nn.Conv3d, width: int) -> nn.Module:
    channels = 2 * base.in_channels
    if not width:
        return zeroed_patch_embedding(channels, base, True)
    return nn.Sequential(
        nn.Conv3d(channels, width, 1),
        nn.SiLU(),
        nn.Conv3d(width, width, 1),
        nn.SiLU(),
        nn.Conv3d(width, width, 1),
        zeroed_patch_embedding(width, base, True),
    )
