"""The arithmetic that a step needs, for model FLOPs utilisation (MFU). Recomputation does not count."""

import math

import torch

from rushes.trainers.models.base import VideoModel
from rushes.trainers.wan.text import TEXT_TOKENS

PEAK_TFLOPS = {"H100 NVL": 835, "H100 PCIe": 756, "H100": 989, "H200 NVL": 835, "H200": 989, "A100": 312, "A800": 312}
"""Dense bfloat16, by the first part of a GPU's name that matches."""


def peak_tflops(device: torch.device) -> float | None:
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else ""
    return next((peak for part, peak in PEAK_TFLOPS.items() if part in name), None)


def forward_flops(model: VideoModel, latent_shape: tuple[int, ...]) -> tuple[int, int]:
    """Of the blocks' linear layers and of their attention, for one window of (t, h, w) latents."""
    config, (frames, *sides) = model.transformer.config, latent_shape
    tokens = model.input_frames(frames) * math.prod(sides) // math.prod(config.patch_size)
    width = config.num_attention_heads * config.attention_head_dim
    linear = 2 * width * (tokens * (6 * width + 2 * config.ffn_dim) + TEXT_TOKENS * 2 * width)
    attention = 4 * width * tokens * (tokens + TEXT_TOKENS)
    return config.num_layers * linear, config.num_layers * attention


def training_flops(model: VideoModel, latent_shape: tuple[int, ...]) -> int:
    linear, attention = forward_flops(model, latent_shape)
    is_frozen = not model.transformer.proj_out.weight.requires_grad
    return (2 if is_frozen else 3) * linear + 3 * attention
