"""FID and FVD: the Fréchet distance between the features of all generated and all real videos."""

from io import BytesIO

import numpy as np
import torch
from torch import Tensor, nn
from torchmetrics.image.fid import FrechetInceptionDistance

from rushes.schemas.arrays import Pixels
from rushes.schemas.evaluation import ScoringConfig, VideoScore
from rushes.trainers.metrics.estimator import Estimator, Frames, Opening, SetScore
from rushes.trainers.metrics.weights import NotComputedError, Weights

INCEPTION_FEATURES, I3D_CLASSES = 2048, 400
CLIP_FRAMES = 16


class Frechet(Estimator):
    """It keeps sums, not features."""

    name: str
    samples: str

    def __init__(self, features: int) -> None:
        self._distance = FrechetInceptionDistance(_AsGiven(features))
        self._videos = self._scored = self._scored_before = 0

    def count(self, generated: Tensor, real: Tensor) -> None:
        self._distance.update(generated.double().cpu(), real=False)
        self._distance.update(real.double().cpu(), real=True)
        self._scored += len(generated)

    def end(self) -> dict[str, VideoScore]:
        self._videos += self._scored > self._scored_before
        self._scored_before = self._scored
        return {}

    def of_the_set(self) -> SetScore:
        if self._scored < 2:
            raise NotComputedError(f"It needs two or more {self.samples} after the first frames, not {self._scored}")
        if not all(sums.isfinite().all() for sums in self._distance.metric_state.values() if isinstance(sums, Tensor)):
            raise NotComputedError("Its network's features are not finite. Are its weights sound?")
        # A root of a singular covariance is a little off, enough to take equal sets below zero.
        return SetScore(max(float(self._distance.compute()), 0), self._videos, self._scored)


class Fid(Frechet):
    name, samples = "fid", "frames"

    def __init__(self, config: ScoringConfig, device: torch.device) -> None:
        from torch_fidelity.feature_extractor_inceptionv3 import FeatureExtractorInceptionV3

        weights = Weights.find("inception", config.weights)
        # torch-fidelity unpickles whatever it is given, so it gets a copy that holds tensors alone.
        torch.save(weights.tensors(), cleaned := BytesIO())
        cleaned.seek(0)
        try:
            self._inception = FeatureExtractorInceptionV3("inception", [str(INCEPTION_FEATURES)], cleaned).to(device)
        except RuntimeError:
            raise weights.unusable("holds another network's weights") from None
        super().__init__(INCEPTION_FEATURES)
        self.weights_sha256 = weights.sha256

    def add(self, generated: Frames, real: Frames) -> None:
        self.count(self._inception(generated.levels)[0], self._inception(real.levels)[0])


class Fvd(Frechet):
    name, samples = "fvd", f"runs of {CLIP_FRAMES} frames"

    def __init__(self, config: ScoringConfig, device: torch.device) -> None:
        weights = Weights.find("i3d", config.weights)
        from cdfvd.third_party.i3d.pytorch_i3d import InceptionI3d

        self._i3d, self._device = weights.load_into(InceptionI3d(I3D_CLASSES)).to(device), device
        super().__init__(I3D_CLASSES)
        self.weights_sha256 = weights.sha256

    def begin(self, opening: Opening) -> None:
        self._waiting: list[tuple[Pixels, Pixels]] = []

    def add(self, generated: Frames, real: Frames) -> None:
        from cdfvd.third_party.i3d.utils import preprocess_i3d

        for pair in zip(generated.rgb, real.rgb, strict=True):
            self._waiting.append(pair)
            if len(self._waiting) == CLIP_FRAMES:
                clips = (preprocess_i3d(np.stack(side)[None]) for side in zip(*self._waiting, strict=True))
                self.count(*(self._i3d(clip.to(self._device)) for clip in clips))
                self._waiting.clear()


class _AsGiven(nn.Identity):
    def __init__(self, features: int) -> None:
        super().__init__()
        self.num_features = features
