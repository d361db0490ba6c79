"""Loading one part through its library's `from_pretrained`."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch
from safetensors import SafetensorError

from rushes.schemas.errors import SetupError
from rushes.trainers.wan.files import Part, fetch


@contextmanager
def quietly() -> Iterator[None]:
    """Without the progress bars that every rank would draw."""
    from diffusers.utils import logging as of_diffusers
    from transformers.utils import logging as of_transformers

    libraries: list[Any] = [of_diffusers, of_transformers]
    shown = [library for library in libraries if library.is_progress_bar_enabled()]
    for library in shown:
        library.disable_progress_bar()
    try:
        yield
    finally:
        for library in shown:
            library.enable_progress_bar()


def load_part(kind: Any, model: str, part: Part, dtype: torch.dtype) -> Any:
    """On the CPU. The libraries would fill missing weights at random; here that is an error."""
    folder = fetch(model, part) / part
    try:
        with quietly():
            loaded, report = kind.from_pretrained(
                folder, dtype=dtype, use_safetensors=True, local_files_only=True, output_loading_info=True
            )
    except (OSError, ValueError, RuntimeError, SafetensorError) as error:
        raise SetupError(f"Cannot load {folder} as {kind.__name__}: {error}") from error
    if missing := sorted(report["missing_keys"]):
        raise SetupError(f"{folder} is not a whole {kind.__name__}: it lacks {missing[0]} and {len(missing) - 1} more.")
    return loaded.eval()
