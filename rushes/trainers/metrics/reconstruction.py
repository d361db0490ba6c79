"""PSNR, SSIM and LPIPS: each frame against the true one."""

import torch
from torch import Tensor
from torchmetrics.functional.image import peak_signal_noise_ratio, structural_similarity_index_measure

from rushes.schemas.evaluation import ScoringConfig
from rushes.trainers.metrics.estimator import FrameMean, Frames
from rushes.trainers.metrics.weights import Weights

MAX_PSNR_DB = 100
"""Equal frames would give infinity, and hide all the others."""
SSIM_RADIUS_PX = 5


class Psnr(FrameMean):
    name = "psnr"

    def values(self, generated: Frames, real: Frames) -> Tensor:
        decibels = peak_signal_noise_ratio(generated.shares, real.shares, 1.0, reduction="none", dim=(1, 2, 3))
        return decibels.clamp(max=MAX_PSNR_DB)


class Ssim(FrameMean):
    name = "ssim"

    def values(self, generated: Frames, real: Frames) -> Tensor:
        _, maps = structural_similarity_index_measure(
            generated.shares, real.shares, data_range=1.0, reduction="none", return_full_image=True
        )
        # torchmetrics mirrors the picture at its edges. Wang et al. count only windows that lie inside it.
        inside = slice(SSIM_RADIUS_PX, -SSIM_RADIUS_PX)
        return maps[..., inside, inside].mean(dim=(1, 2, 3))


class Lpips(FrameMean):
    name = "lpips"

    def __init__(self, config: ScoringConfig, device: torch.device) -> None:
        # The public class can only download its backbone. This one ships with the linear layers, and takes ours.
        from torchmetrics.functional.image.lpips import _NoTrainLpips

        network = config.metrics.lpips_network
        weights = Weights.find("alexnet" if network == "alex" else network, config.weights)
        self._lpips = _NoTrainLpips(net=network, pnet_rand=True)
        # Its layers keep torchvision's numbers, within slices of its own.
        stored, backbone = weights.tensors(), self._lpips.net
        names = {own: "features." + ".".join(own.split(".")[-2:]) for own in backbone.state_dict()}
        weights.load_into(backbone, {own: stored[name] for own, name in names.items() if name in stored})
        self._lpips.to(device)
        self.weights_sha256 = weights.sha256

    def values(self, generated: Frames, real: Frames) -> Tensor:
        # One pair at a time: VGG's features take 0.5 GB for each at 512x512.
        pairs = zip(generated.shares.split(1), real.shares.split(1), strict=True)
        return torch.cat([self._lpips(one, other, normalize=True) for one, other in pairs])
