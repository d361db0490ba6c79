"""A tiny Wan of the real classes with random weights, in the published models' layout."""

import json
import string
import zlib
from pathlib import Path
from typing import Any

import numpy as np
import torch
from diffusers import AutoencoderKLWan, WanTransformer3DModel
from transformers import T5Tokenizer, UMT5Config, UMT5EncoderModel

from rushes.schemas.wan_names import TINY_2_2
from rushes.storage.files import atomic_path
from rushes.trainers.wan.architectures import TINY_TEXT_WIDTH, TRANSFORMERS, VAES
from rushes.trainers.wan.loading import quietly


def save_tiny_wan(folder: Path, name: str, seed: int = 0) -> None:
    """`model_index.json` is written last, and marks the folder as whole."""
    pieces = ["<pad>", "</s>", "<unk>", "▁", *string.ascii_letters, *string.digits, *string.punctuation]
    text = UMT5Config(
        vocab_size=len(pieces), d_model=TINY_TEXT_WIDTH, d_kv=8, d_ff=32, num_layers=1, num_heads=2, dropout_rate=0.0
    )
    with quietly(), torch.random.fork_rng(devices=[]):
        T5Tokenizer(vocab=[(piece, -1.0) for piece in pieces], extra_ids=0).save_pretrained(folder / "tokenizer")
        parts: dict[str, Any] = {
            "text_encoder": UMT5EncoderModel(text),
            "transformer": WanTransformer3DModel(**TRANSFORMERS[name]),  # type: ignore[no-untyped-call]
            "vae": AutoencoderKLWan(**VAES[name]),  # type: ignore[no-untyped-call]
        }
        for part, model in parts.items():
            _randomise(model, seed)
            model.save_pretrained(folder / part)
    with atomic_path(folder / "model_index.json") as partial:
        partial.write_text(json.dumps({"_class_name": "WanPipeline", "expand_timesteps": name == TINY_2_2}))


@torch.no_grad()
def _randomise(model: torch.nn.Module, seed: int) -> None:
    """From a stream that numpy has frozen, so that no upgrade changes the base under a checkpoint."""
    for name, weights in model.named_parameters():
        if name.endswith("bias"):
            weights.zero_()
        elif weights.ndim == 1 or name.endswith("gamma"):
            weights.fill_(1)
        else:
            values = np.random.RandomState([seed, zlib.crc32(name.encode())]).standard_normal(weights.shape)
            # Weak residual branches leave the autoencoder smooth, so that similar pictures get similar latents.
            gain = 0.1 if ".conv2." in name or "attentions" in name else 1
            weights.copy_(torch.from_numpy(values * gain / weights[0].numel() ** 0.5))
