"""Videos from a trained model."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain, count, islice
from pathlib import Path
from typing import Any, Protocol, Self, TypeAlias

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from rushes.schemas.arrays import Pixels
from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.loader_config import FRAMES_PER_LATENT, whole_latents
from rushes.schemas.model_record import ModelRecord
from rushes.schemas.sampling_config import SamplingConfig
from rushes.trainers.flow import seeded_noise
from rushes.trainers.models.base import TEXT, VideoModel
from rushes.trainers.models.building import base_versions, load_model
from rushes.trainers.models.data_record import depth_colouring
from rushes.trainers.models.depthdirector import MASK, SOURCE, DepthDirector
from rushes.trainers.models.stored import locate, open_tensors, read_record
from rushes.trainers.models.vids import REFERENCE, Vids
from rushes.trainers.sampling.solver import GuidedVelocity, denoise
from rushes.trainers.sampling.windows import stitched, windows_of
from rushes.trainers.wan.text import TextEncoder
from rushes.trainers.wan.vae import Vae

OnStep: TypeAlias = Callable[[int, int], object]
"""Takes the steps done, and the steps in all."""


class Frames(Protocol):
    """An array of frames, or anything that makes a run of them when sliced."""

    def __len__(self) -> int: ...
    def __getitem__(self, frames: slice, /) -> NDArray[Any]: ...


class Generator:
    def __init__(self, model: VideoModel, vae: Vae, text_encoder: TextEncoder, record: ModelRecord) -> None:
        self.model, self.vae, self.text_encoder, self.record = model, vae, text_encoder, record
        self.device = next(model.parameters()).device

    @classmethod
    def load(cls, path: Path | str, device: torch.device | str | None = None, base: str | None = None) -> Self:
        """`path` is a run, its weights or a checkpoint. `base` says where the Wan model is, if it has moved."""
        located = locate(path)
        record = read_record(located)
        base = base or record.bases["transformer"].name
        for part, version in base_versions(base).items():
            if version.revision != record.bases[part].revision:
                raise UsageError(f"{located} was trained on {record.bases[part].name}, and {base} has another {part}.")
        device = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        dtype = getattr(torch, record.config.system.precision) if device.type == "cuda" else torch.float32
        model = load_model(record.config, base, dtype, for_training=False)
        with open_tensors(located) as stored, torch.no_grad():
            for name, weights in model.trained().items():
                stored.require(name, weights.shape)
                weights.copy_(stored.read(name))
        return cls(model.to(device).eval(), Vae.load(base, device), TextEncoder.load(base), record)

    def animate(
        self,
        reference: Pixels,
        control: Frames,
        prompt: str,
        sampling: SamplingConfig | None = None,
        on_step: OnStep | None = None,
    ) -> Iterator[Pixels]:
        """ViDS: a frame for each of `control`. The first is `reference`."""
        if not isinstance(self.model, Vids):
            raise UsageError("These are DepthDirector's weights. Animating a portrait needs ViDS's.")
        stills = {REFERENCE: self._encoded(REFERENCE, reference[None])}
        frames = self._frames({self.model.control: control}, stills, None, prompt, sampling, on_step)
        return chain([reference.copy()], islice(frames, 1, None))

    def recamera(
        self,
        source: Frames,
        view: Frames,
        mask: Frames,
        prompt: str,
        starts_at_source: bool = True,
        sampling: SamplingConfig | None = None,
        on_step: OnStep | None = None,
    ) -> Iterator[Pixels]:
        """DepthDirector. `view` is coloured warped depth, or warped RGB for that ablation; `mask` is bool."""
        if not isinstance(self.model, DepthDirector):
            raise UsageError("These are ViDS's weights. A new camera path needs DepthDirector's.")
        self.record.data.require(depth_colouring=depth_colouring())
        if not len(source) == len(view) == len(mask):
            raise UsageError(f"The source has {len(source)} frames, the view {len(view)} and the mask {len(mask)}.")
        videos = {SOURCE: source, self.model.view: view, MASK: mask}
        first = source[:1] if starts_at_source and self._clean_frames(2) else None
        return self._frames({name: videos[name] for name in self.model.signals}, {}, first, prompt, sampling, on_step)

    def _frames(
        self,
        videos: Mapping[str, Frames],
        stills: Mapping[str, Tensor],
        first: Pixels | None,
        prompt: str,
        sampling: SamplingConfig | None,
        on_step: OnStep | None,
    ) -> Iterator[Pixels]:
        options = sampling or SamplingConfig()
        windows = self._windows(videos, options)
        text, empty_text = self._embedded(prompt)
        if options.compile:
            self.model.compile_blocks()
        steps_done = count(1)

        def report() -> None:
            if on_step:
                on_step(next(steps_done), len(windows) * options.steps)

        def make(window: range, overlap: Pixels | None) -> Pixels:
            latents = {name: self._encoded(name, video[window.start : window.stop]) for name, video in videos.items()}
            known = first if overlap is None else overlap[: whole_latents(len(overlap))]
            prefix = None if known is None else self._encoded("first frame", known)
            shape = next(iter(latents.values())).shape
            noise = seeded_noise(shape, np.random.default_rng([options.seed, window.start]), self.device)
            velocity = GuidedVelocity(self.model, {**stills, **latents, TEXT: text}, empty_text, options)
            made = denoise(velocity, noise, options, prefix, self._clean_frames(shape[2]), report)
            if not made.isfinite().all():
                raise RushesError("The model gave values that are not finite. Its weights may be damaged.")
            return self.vae.decode(made)[0, : len(window)].numpy()

        return stitched(windows, make)

    def _windows(self, videos: Mapping[str, Frames], sampling: SamplingConfig) -> list[range]:
        frames, size = min(map(len, videos.values())), sampling.window_frames or self.record.data.frames
        if not frames:
            raise UsageError("There are no frames to follow.")
        if frames > size == 1:
            raise UsageError("Windows of one frame cannot overlap. Set sampling.window_frames to 5 or more.")
        for name, video in videos.items():
            self._check(name, video[:1])
        return windows_of(frames, size, min(sampling.overlap_frames, size - FRAMES_PER_LATENT))

    def _clean_frames(self, latent_frames: int) -> int:
        return self.model.longest_clean_prefix(latent_frames) if self.record.config.flow.prefix_chance else 0

    def _check(self, name: str, frames: NDArray[Any]) -> None:
        data = self.record.data
        dtype, channels = ("bool", ()) if name == MASK else ("uint8", (3,))
        wanted = (data.height_px, data.width_px, *channels)
        if frames.dtype != dtype or frames.shape[1:] != wanted:
            raise UsageError(
                f"This model was trained at {data.width_px}x{data.height_px}: a picture of the {name} must be "
                f"{dtype} {wanted}, not {frames.dtype} {frames.shape[1:]}."
            )

    def _encoded(self, name: str, frames: NDArray[Any]) -> Tensor:
        """The last frame is repeated up to 4k+1."""
        self._check(name, frames)
        padded = np.concatenate([frames, np.repeat(frames[-1:], (1 - len(frames)) % FRAMES_PER_LATENT, axis=0)])
        return self.vae.encode(torch.from_numpy(padded)[None])

    def _embedded(self, prompt: str) -> tuple[Tensor, ...]:
        """The prompt and the empty one. The encoder's 11 GB are on the GPU only meanwhile."""
        self.text_encoder.encoder.to(self.device)
        try:
            return self.text_encoder.embed_padded([prompt, ""]).chunk(2)
        finally:
            self.text_encoder.encoder.to("cpu")
