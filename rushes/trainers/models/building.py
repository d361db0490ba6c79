"""From a config to a model, before any training."""

from typing import Any

import torch

from rushes.schemas.errors import UsageError
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.train_config import TrainConfig, VidsConfig
from rushes.trainers.models.base import VideoModel, computing_in
from rushes.trainers.models.depthdirector import DepthDirector
from rushes.trainers.models.vids import Vids
from rushes.trainers.wan.files import encoder_versions, fetch, keeps_first_frame, version_of
from rushes.trainers.wan.loading import load_part

LORA_TARGETS = r"blocks\.\d+\.(attn[12]\.(to_[qkv]|to_out\.0)|ffn\.net\.(0\.proj|2))"


def base_versions(base: str) -> dict[str, ModelVersion]:
    return {"transformer": version_of(base, "transformer"), **encoder_versions(base)}


def conditioning_signals(config: TrainConfig) -> tuple[str, ...]:
    return Vids.signals_of(config.model) if isinstance(config, VidsConfig) else DepthDirector.signals_of(config.model)


def load_model(config: TrainConfig, base: str, compute_dtype: torch.dtype, for_training: bool) -> VideoModel:
    """On the CPU."""
    from diffusers import WanTransformer3DModel

    # Updates of 1e-5 would vanish in bfloat16 weights.
    dtype = torch.float32 if for_training and config.model.lora_rank is None else compute_dtype
    transformer = load_part(WanTransformer3DModel, base, "transformer", dtype)
    if transformer.config.in_channels != transformer.config.out_channels:
        raise UsageError(
            f"{base} has inputs of its own. Name a text-to-video model, such as Wan2.1-T2V or Wan2.2-TI2V."
        )
    return adapted(transformer, config, keeps_first_frame(fetch(base)), compute_dtype)


def adapted(transformer: Any, config: TrainConfig, keeps_first: bool, compute_dtype: torch.dtype) -> VideoModel:
    """Changes `transformer`. What is to be trained has `requires_grad`, and new weights are float32."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(config.flow.seed)  # The same on every rank.
        transformer.requires_grad_(config.model.lora_rank is None)
        if config.model.lora_rank is not None:
            _add_lora(transformer, config.model.lora_rank)
        model: VideoModel
        if isinstance(config, VidsConfig):
            model = Vids(transformer, keeps_first, config.model)
        else:
            model = DepthDirector(transformer, keeps_first, config.model)
    model.compute_dtype = compute_dtype
    _keep_time_in_float32(transformer.condition_embedder.time_embedder)
    return model


def _add_lora(transformer: Any, rank: int) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    inject_adapter_in_model(LoraConfig(r=rank, lora_alpha=rank, target_modules=LORA_TARGETS), transformer)
    for weights in transformer.parameters():
        if weights.requires_grad:
            weights.data = weights.data.float()
    for layer in transformer.modules():
        if hasattr(layer, "cast_input_dtype_enabled"):
            layer.cast_input_dtype_enabled = False  # It would copy each input to float32, for autocast to undo.


def _keep_time_in_float32(embedder: Any) -> None:
    """As Wan does. Autocast would not."""
    plain = embedder.forward

    def forward(features: torch.Tensor) -> Any:
        with computing_in(torch.float32, features.device):
            return plain(features)

    embedder.forward = forward
