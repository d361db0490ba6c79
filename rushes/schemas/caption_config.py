"""Options of the caption stage."""

from typing import Literal, Self

from pydantic import Field, model_validator

from rushes.schemas.section import Section


class CaptionConfig(Section):
    """Which vision-language model describes the clips, and what it is asked."""

    backend: Literal["local", "none"] = Field(
        default="local", description="`local` runs a vision-language model through transformers; `none` skips captions."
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
        "and 8B that fits on a GPU.",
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

    @model_validator(mode="after")
    def _revision_needs_model(self) -> Self:
        if self.revision is not None and self.model is None:
            raise ValueError("caption.revision needs caption.model")
        return self
