"""Examples for a model, from `rushes.Loader`'s pixels or cached latents."""

from collections.abc import Generator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import Tensor

from rushes.schemas.conventions import TRAIN_SPLIT
from rushes.schemas.errors import UsageError
from rushes.schemas.loader_config import whole_latents
from rushes.schemas.location import Location
from rushes.schemas.train_config import TrainConfig, VidsConfig
from rushes.trainers.latents.index import has_latents
from rushes.trainers.loader.batch import Batch
from rushes.trainers.loader.loader import Loader
from rushes.trainers.models.base import TEXT
from rushes.trainers.models.building import conditioning_signals
from rushes.trainers.training.objective import Example
from rushes.trainers.training.world import World
from rushes.trainers.wan.batches import encode_batch
from rushes.trainers.wan.text import TextEncoder, padded
from rushes.trainers.wan.vae import Vae

TARGET = "video"


class Feed:
    def __init__(self, root: Location, config: TrainConfig, world: World) -> None:
        self._root, self._config, self._device = root, config, world.device
        data = config.data
        if data.batch_size % world.size:
            raise UsageError(f"data.batch_size is {data.batch_size}, which {world.size} ranks cannot share evenly.")
        self._signals = (TARGET, *conditioning_signals(config))
        self._drawn = (
            config.model.control if isinstance(config, VidsConfig) and "normals" not in self._signals else None
        )
        self.is_cached = data.latents
        if self.is_cached is None:
            self.is_cached = data.shrink == 1 and not self._drawn and has_latents(root)
        if self.is_cached and self._drawn:
            raise UsageError(f"model.control={self._drawn} is drawn during training, so it has no cached latents.")
        self.loader = self._loader(
            split=TRAIN_SPLIT,
            batch_size=data.batch_size // world.size,
            workers=data.workers,
            rank=world.rank,
            world_size=world.size,
            weights=data.weights,
            pad=data.pad,
        )

    @cached_property
    def vae(self) -> Vae:
        return Vae.load(self._config.model.base, self._device)

    @cached_property
    def _text_encoder(self) -> TextEncoder:
        return TextEncoder.load(self._config.model.base, self._device)

    @property
    def frames(self) -> int:
        """Of the longest window."""
        return min(self._config.data.frames, whole_latents(int(self.loader.dataset.index["frames"].to_numpy().max())))

    def batches(self) -> Generator[Batch]:
        """Epoch after epoch."""
        while True:
            yield from self.loader

    def fixed_example(self) -> Example:
        """The same on every rank and in every run; held out, if anything is."""
        split = "val" if "val" in self.loader.dataset.index["split"].unique().to_pylist() else TRAIN_SPLIT
        return self.examples(next(iter(self._loader(split=split, workers=0, world_size=1, fixed=True))))[0]

    def examples(self, batch: Batch) -> list[Example]:
        if not self.is_cached:
            batch = encode_batch(self._pictures(batch), self._signals, self.vae, self._text_encoder)
        return examples_of(batch, conditioning_signals(self._config), self._device)

    def _loader(self, **options: Any) -> Loader:
        data, signals = self._config.data, ["track" if name == self._drawn else name for name in self._signals]
        return Loader(
            self._root,
            frames=data.frames,
            seed=self._config.flow.seed,
            latents=bool(self.is_cached),
            signals=signals,
            crop=data.crop,
            **options,
        )

    def _pictures(self, batch: Batch) -> Batch:
        if self._drawn:
            from rushes.preprocessing.tracking.controls import render_control

            drawn = np.array([list(render_control(track, self._drawn)) for track in batch["track"]])
            batch = batch | {self._drawn: torch.from_numpy(drawn)}
        if (factor := self._config.data.shrink) == 1:
            return batch
        return batch | {name: _shrunk(batch[name], factor, self.vae.size_multiple_px) for name in self._signals}


def examples_of(batch: Batch, signals: Sequence[str], device: torch.device) -> list[Example]:
    """Of a batch of latents."""
    targets, empty_text = batch[f"{TARGET}_latents"].to(device), padded([batch["empty_text"].to(device)])
    conditions = {name: batch[f"{name}_latents"].to(device) for name in signals}
    conditions[TEXT] = padded(batch["text"].to(device))
    return [
        Example(targets[place, None], {name: values[place, None] for name, values in conditions.items()}, empty_text)
        for place in range(len(targets))
    ]


def _shrunk(pictures: Tensor, factor: int, multiple_px: int) -> Tensor:
    """By area, of the most of the centre that gives a size that Wan takes."""
    import cv2

    is_mask = pictures.dtype == torch.bool
    levels = pictures.numpy().view(np.uint8)[..., None] * np.uint8(255) if is_mask else pictures.numpy()
    *leading, height, width, channels = levels.shape
    rows, columns = (side // (factor * multiple_px) * multiple_px for side in (height, width))
    if not rows or not columns:
        raise UsageError(f"data.shrink={factor} leaves less than {multiple_px} pixels of {width}x{height} pictures.")
    top, left = (height - rows * factor) // 2, (width - columns * factor) // 2
    centres = levels.reshape(-1, height, width, channels)[:, top : top + rows * factor, left : left + columns * factor]
    small = np.array([cv2.resize(centre, (columns, rows), interpolation=cv2.INTER_AREA) for centre in centres])
    small = small.reshape(*leading, rows, columns, channels)
    return torch.from_numpy(small[..., 0] > 127 if is_mask else small)
