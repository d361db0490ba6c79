"""Metrics of a generated video alone: VBench's two consistencies, and picture quality."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor
from torchvision.transforms.functional import InterpolationMode, center_crop, normalize, resize

from rushes.preprocessing.selection.embeddings import ARCHITECTURE
from rushes.schemas.evaluation import ScoringConfig
from rushes.trainers.metrics.estimator import FrameMean, Frames, Opening
from rushes.trainers.metrics.weights import NotComputedError, Weights

SIDE_PX, DINO_PATCH_PX, MUSIQ_LONGEST_PX = 224, 16, 512
IMAGENET_LEVELS = ([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
"""Each channel's mean, then its deviation."""
QUALITY_PROMPTS = ["Good photo.", "Bad photo."]
CLIP_LOGIT_SCALE = 100


class Consistency(FrameMean):
    """Each frame's likeness to the first and to the one before, averaged, with neither below zero."""

    def __init__(self, name: str, embed: Callable[[Tensor], Tensor], weights_sha256: str) -> None:
        self.name, self._embed, self.weights_sha256 = name, embed, weights_sha256

    def begin(self, opening: Opening) -> None:
        super().begin(opening)
        self._first = self._last = self._unit(opening.generated) if opening.generated else None

    def values(self, generated: Frames, real: Frames) -> Tensor:
        features = self._unit(generated)
        if self._first is None or self._last is None:
            self._first, self._last, features = features[:1], features[:1], features[1:]
        chain = torch.cat([self._last, features])
        self._last = chain[-1:]
        to_first, to_last = ((features * other).sum(dim=1).clamp(min=0) for other in (self._first, chain[:-1]))
        return (to_first + to_last) / 2

    def _unit(self, frames: Frames) -> Tensor:
        return torch.nn.functional.normalize(self._embed(frames.levels), dim=1)


def subject_consistency(config: ScoringConfig, device: torch.device) -> Consistency:
    import timm

    weights = Weights.find("dino", config.weights)
    with torch.device("meta"):
        empty = timm.create_model("vit_base_patch16_224.dino", num_classes=0, dynamic_img_size=True)
    dino = weights.load_into(empty.to_empty(device=device))

    def embed(levels: Tensor) -> Tensor:
        # VBench does not crop, nor filter. DINO's own first layer drops what is left over from whole patches.
        small = resize(levels, [SIDE_PX], antialias=False)
        height, width = (side - side % DINO_PATCH_PX for side in small.shape[2:])
        return torch.as_tensor(dino(normalize(small[..., :height, :width] / 255, *IMAGENET_LEVELS)))

    return Consistency("subject_consistency", embed, weights.sha256)


class Clip:
    def __init__(self, config: ScoringConfig, device: torch.device) -> None:
        import open_clip

        weights = Weights.find("clip", config.weights)
        settings = open_clip.get_model_config(ARCHITECTURE)
        self._model: Any = weights.load_into(open_clip.CLIP(**settings)).to(device)
        self._levels = list(open_clip.OPENAI_DATASET_MEAN), list(open_clip.OPENAI_DATASET_STD)
        self.prompts: Tensor = self._model.encode_text(open_clip.tokenize(QUALITY_PROMPTS).to(device), normalize=True)
        self.weights_sha256 = weights.sha256

    def embed(self, levels: Tensor, antialias: bool = False) -> Tensor:
        small = center_crop(resize(levels, [SIDE_PX], InterpolationMode.BICUBIC, antialias=antialias), [SIDE_PX])
        return torch.as_tensor(self._model.encode_image(normalize(small / 255, *self._levels), normalize=True))


class ClipIqa(FrameMean):
    name = "clip_iqa"

    def __init__(self, clip: Clip) -> None:
        self._clip, self.weights_sha256 = clip, clip.weights_sha256

    def values(self, generated: Frames, real: Frames) -> Tensor:
        likeness = self._clip.embed(generated.levels, antialias=True) @ self._clip.prompts.T
        return (CLIP_LOGIT_SCALE * likeness).softmax(dim=1)[:, 0]


class Musiq(FrameMean):
    name = "musiq"

    def __init__(self, config: ScoringConfig, device: torch.device) -> None:
        install = "pip install pyiqa (for non-commercial use)"
        try:
            weights = Weights.find("musiq", config.weights)
        except NotComputedError as error:
            raise NotComputedError(str(error) if find_spec("pyiqa") else f"{error}, and {install}") from None
        try:
            from pyiqa.archs.musiq_arch import MUSIQ
        except ImportError as error:
            raise NotComputedError(f"{error}: {install}") from None
        self._musiq = weights.load_into(MUSIQ(pretrained=False)).to(device)
        self.weights_sha256 = weights.sha256

    def values(self, generated: Frames, real: Frames) -> Tensor:
        shares, sides_px = generated.shares, generated.shares.shape[2:]
        if (scale := MUSIQ_LONGEST_PX / max(sides_px)) < 1:
            shares = resize(shares, [int(scale * side) for side in sides_px], antialias=False)
        return torch.as_tensor(self._musiq(shares))
