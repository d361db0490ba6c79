"""From a loader's batch of pixels to the batch that it gives from cached latents."""

from collections.abc import Iterable, Mapping
from typing import Any

import torch

from rushes.trainers.wan.text import TextEncoder
from rushes.trainers.wan.vae import Vae


def encode_batch(
    batch: Mapping[str, Any], signals: Iterable[str], vae: Vae, text_encoder: TextEncoder
) -> dict[str, Any]:
    """Each signal NAME becomes NAME_latents, rounded to bfloat16 as the cache's are."""
    encoded = dict(batch)
    for name in signals:
        pictures = encoded.pop(name)
        encoded[f"{name}_latents"] = vae.encode(pictures[:, None] if name == "reference" else pictures).bfloat16()
    *texts, encoded["empty_text"] = text_encoder.embed([*batch["caption"], ""])
    encoded["text"] = torch.nn.utils.rnn.pad_sequence(texts, batch_first=True)
    encoded["text_length"] = torch.tensor([len(text) for text in texts])
    return encoded
