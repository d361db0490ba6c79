"""Pixels to normalised latents, and back."""

from typing import Any, Self

import torch
from torch import Tensor

from rushes.schemas.errors import UsageError
from rushes.trainers.wan.loading import load_part


class Vae:
    """Wan 2.1's autoencoder or 2.2's. Latents are float32 (B, C, t, h, w) on its device."""

    def __init__(self, autoencoder: Any) -> None:
        self.autoencoder = autoencoder.requires_grad_(False)
        self.autoencoder.enable_slicing()  # One clip at a time: memory is flat, and no clip depends on its batch.
        config = autoencoder.config
        self.channels: int = config.z_dim
        self.pixels_per_latent: int = config.scale_factor_spatial
        self.frames_per_latent: int = config.scale_factor_temporal
        self._mean, self._std = (
            torch.tensor(values, device=autoencoder.device).view(1, -1, 1, 1, 1)
            for values in (config.latents_mean, config.latents_std)
        )

    @classmethod
    def load(cls, model: str, device: torch.device | str = "cpu", dtype: torch.dtype = torch.float32) -> Self:
        from diffusers import AutoencoderKLWan

        return cls(load_part(AutoencoderKLWan, model, "vae", dtype).to(device))

    @property
    def size_multiple_px(self) -> int:
        """The transformer's tokens are 2x2 latents."""
        return 2 * self.pixels_per_latent

    def check_shape(self, frames: int, height_px: int, width_px: int) -> None:
        """The autoencoder itself would drop the surplus without a word."""
        if frames % self.frames_per_latent != 1:
            raise UsageError(f"Wan takes {self.frames_per_latent}k+1 frames, such as 49 or 81, not {frames}.")
        if height_px % self.size_multiple_px or width_px % self.size_multiple_px:
            raise UsageError(
                f"This Wan model takes sizes that are multiples of {self.size_multiple_px}, not {width_px}x{height_px}."
            )

    @torch.no_grad()
    def encode(self, pictures: Tensor) -> Tensor:
        """Of uint8 (B, T, H, W, 3), or of a bool mask (B, T, H, W). Takes the distribution's mode."""
        pictures = pictures.to(self.autoencoder.device)
        if pictures.dtype == torch.bool:
            pictures = (pictures.to(torch.uint8) * 255)[..., None].expand(*pictures.shape, 3)
        if pictures.dtype != torch.uint8 or pictures.ndim != 5 or pictures.shape[-1] != 3:
            raise ValueError(f"expected uint8 (B, T, H, W, 3), not {pictures.dtype} {tuple(pictures.shape)}")
        self.check_shape(*pictures.shape[1:4])
        signed = (pictures.permute(0, 4, 1, 2, 3).float() / 127.5 - 1).to(self.autoencoder.dtype).contiguous()
        latents: Tensor = self.autoencoder.encode(signed).latent_dist.mode()
        return (latents.float() - self._mean) / self._std

    @torch.no_grad()
    def decode(self, latents: Tensor) -> Tensor:
        """uint8 (B, T, H, W, 3), on the CPU."""
        raw = latents.to(self._mean.device, torch.float32) * self._std + self._mean
        signed: Tensor = self.autoencoder.decode(raw.to(self.autoencoder.dtype)).sample
        levels = ((signed.float() + 1) * 127.5).round().clamp(0, 255).to(torch.uint8)
        return levels.permute(0, 2, 3, 4, 1).contiguous().cpu()
