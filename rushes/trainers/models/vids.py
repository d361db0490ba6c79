"""ViDS: the reference's and the control video's latents join the noisy ones along channels."""

from typing import Any

import torch
from torch import Tensor

from rushes.schemas.sampling_config import SamplingConfig
from rushes.schemas.train_config import VidsModelConfig
from rushes.trainers.models.base import TEXT, ConditionedPatches, Conditions, VideoModel, zeroed_patch_embedding

REFERENCE = "reference"
TEXT_GUIDANCE = 6.0


class Vids(VideoModel):
    def __init__(self, transformer: Any, keeps_first_frame: bool, config: VidsModelConfig) -> None:
        super().__init__(transformer, keeps_first_frame)
        self.control = config.control
        self.signals = self.signals_of(config)
        self.guided = (*self.signals, TEXT)
        base = transformer.patch_embedding
        transformer.patch_embedding = ConditionedPatches(
            base, zeroed_patch_embedding(2 * base.in_channels, base, False)
        )

    @staticmethod
    def signals_of(config: VidsModelConfig) -> tuple[str, ...]:
        return REFERENCE, config.control

    def inputs(self, noisy: Tensor, conditions: Conditions) -> Tensor:
        return torch.cat([noisy, conditions[REFERENCE].expand_as(noisy), conditions[self.control]], dim=1)

    def guidance_scales(self, sampling: SamplingConfig) -> tuple[float, ...]:
        text = TEXT_GUIDANCE if sampling.text_guidance is None else sampling.text_guidance
        return sampling.reference_guidance, sampling.control_guidance, text

    def longest_clean_prefix(self, latent_frames: int) -> int:
        return latent_frames - 1  # A tail-aligned window may be nearly all overlap.
