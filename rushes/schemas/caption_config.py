"""Options of the caption stage."""

import re
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from rushes.schemas.section import Section


class CaptionConfig(Section):
    """Which vision-language model describes the clips, and what it is asked."""

    backend: Literal["local", "openai", "none"] = Field(
        default="local",
        description="`local` runs a vision-language model through transformers, `openai` asks an OpenAI-compatible "
        "server, and `none` skips captions.",
    )
    prompt: str | None = Field(
        default=None,
        pattern=r"\S",
        description="Your own question about a clip, in place of the built-in one about looks and background. "
        "Its answer opens the caption; a portrait's expression and head motion still follow.",
    )
    model: str | None = Field(
        default=None,
        min_length=1,
        description="A Hugging Face name or a folder. Unset: SmolVLM2-500M on a CPU, the largest Qwen3-VL of 2B, 4B "
        "and 8B that fits on a GPU. For a server, its name there; unset, the only one that it serves.",
    )
    revision: str | None = Field(
        default=None,
        min_length=1,
        description="The model's branch, tag or commit. Unset: the cached `main`, else the hub's.",
    )
    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="Where the model runs. `auto` takes a CUDA GPU if there is one."
    )
    batch_size: int = Field(default=4, ge=1, description="Clips captioned together.")
    frames: int = Field(
        default=3, ge=1, le=32, description="Frames shown to the model, sampled across the clip. Time grows with it."
    )
    max_tokens: int = Field(
        default=96, ge=16, description="Longest answer. One that is cut off is trimmed to its whole sentences."
    )
    url: str | None = Field(
        default=None, description="The server's base URL, such as `http://localhost:8000/v1`. Unset: `OPENAI_BASE_URL`."
    )
    key_variable: str = Field(
        default="OPENAI_API_KEY",
        pattern=r"^[A-Z_][A-Z0-9_]*$",
        description="The environment variable that holds the server's key.",
    )
    concurrency: int = Field(default=16, ge=1, le=512, description="Most requests that a job has open at the server.")
    timeout_s: float = Field(default=120, gt=0, description="How long the server may take over one request.")
    patience_s: float = Field(default=300, ge=0, description="How long a job waits out an outage before it fails.")

    @field_validator("url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is not None and not re.fullmatch(r"https?://[^\s@?#/][^\s@?#]*", url):
            raise ValueError("expected http(s)://host:port/v1, with no password or query; see caption.key_variable")
        return url

    @model_validator(mode="after")
    def _revision_needs_model(self) -> Self:
        if self.revision is not None and self.model is None:
            raise ValueError("caption.revision needs caption.model")
        if self.revision is not None and self.backend == "openai":
            raise ValueError("caption.revision is not for servers, which load their own model")
        return self
