"""A loader's place in its stream, with all that must be the same for the stream to go on from there."""

from collections.abc import Mapping
from typing import Any, Literal

from pydantic import NonNegativeInt, ValidationError

from rushes.schemas.errors import DatasetError, UsageError
from rushes.schemas.loader_config import LoaderOptions
from rushes.schemas.section import Section
from rushes.shards.dataset import Dataset


class LoaderState(Section):
    version: Literal[1] = 1
    """Raise it when the same settings come to give another order."""
    epoch: NonNegativeInt
    step: NonNegativeInt
    dataset: str
    settings: dict[str, Any]


def order_settings(options: LoaderOptions, source_identity: str) -> dict[str, Any]:
    settings = options.model_dump(mode="json", include={"split", "frames", "seed", "crop", "weights", "fixed", "pad"})
    return settings | {"global batch": options.global_batch, "source": source_identity}


def checked_state(saved: Mapping[str, Any], current: LoaderState, dataset: Dataset) -> LoaderState:
    try:
        state = LoaderState.model_validate(saved)
    except ValidationError:
        raise UsageError("This is not what `Loader.state_dict()` of this release returns") from None
    afresh = "To go on without the state, call set_epoch() instead"
    if state.dataset != current.dataset:
        raise DatasetError(f"{dataset.root} has changed since this state was saved, or is another dataset. {afresh}")
    for name, value in current.settings.items():
        if (before := state.settings.get(name)) != value:
            raise UsageError(f"This state was saved with {name} = {before}, not {value}. {afresh}")
    return state
