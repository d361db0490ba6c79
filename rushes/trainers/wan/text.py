"""Prompts to UMT5 embeddings."""

import html
from collections.abc import Sequence
from typing import Any, Self

import torch
from torch import Tensor

from rushes.trainers.wan.files import fetch
from rushes.trainers.wan.loading import load_part

TEXT_TOKENS = 512
"""Wan takes no text mask, and learned with this many tokens, the unused ones zero. Longer prompts are cut."""


class TextEncoder:
    def __init__(self, tokenizer: Any, encoder: Any) -> None:
        self.tokenizer, self.encoder = tokenizer, encoder.requires_grad_(False)

    @classmethod
    def load(cls, model: str, device: torch.device | str = "cpu") -> Self:
        """In bfloat16, as Wan's authors run it."""
        from transformers import AutoTokenizer, UMT5EncoderModel

        folder = fetch(model, "text_encoder") / "tokenizer"
        tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True, trust_remote_code=False)
        return cls(tokenizer, load_part(UMT5EncoderModel, model, "text_encoder", torch.bfloat16).to(device))

    @torch.no_grad()
    def embed(self, prompts: Sequence[str]) -> list[Tensor]:
        """Each (its own tokens, width), unpadded. They are run one by one, so that none depends on its batch."""
        embeddings = []
        for prompt in prompts:
            tokens = self.tokenizer(_cleaned(prompt), truncation=True, max_length=TEXT_TOKENS, return_tensors="pt")
            embeddings.append(self.encoder(tokens.input_ids.to(self.encoder.device)).last_hidden_state[0])
        return embeddings

    def embed_padded(self, prompts: Sequence[str]) -> Tensor:
        return padded(self.embed(prompts))


def padded(embeddings: Sequence[Tensor] | Tensor) -> Tensor:
    """(B, 512, width), as the transformer takes it."""
    return torch.stack([torch.nn.functional.pad(one, (0, 0, 0, TEXT_TOKENS - len(one))) for one in embeddings])


def _cleaned(prompt: str) -> str:
    """As in Wan's pretraining."""
    import ftfy

    return " ".join(html.unescape(html.unescape(ftfy.fix_text(prompt))).split())
