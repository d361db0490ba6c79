"""What checkpoints and final weights say about themselves."""

from typing import Any, Literal

from pydantic import NonNegativeInt, PositiveInt, ValidationInfo, field_validator

from rushes.schemas.errors import UsageError
from rushes.schemas.manifest import ModelVersion
from rushes.schemas.section import Section
from rushes.schemas.train_config import CONFIGS, Method, TrainConfig


class DataRecord(Section):
    """How the training data was made. Conditions that are made otherwise give worse videos, with no other sign."""

    fps: PositiveInt
    frames: PositiveInt
    width_px: PositiveInt
    height_px: PositiveInt
    tracker: str | None = None
    tracker_revision: str | None = None
    tracker_settings: dict[str, Any] | None = None
    head_model: ModelVersion | None = None
    """None for a portrait set that mixes several."""
    face_points: ModelVersion | None = None
    """The network that found them."""
    crop_scale: float | None = None
    depth_colouring: dict[str, Any] | None = None
    warp_thickness: float | None = None

    def require(self, **used: object) -> None:
        """Raises unless the named fields have those values."""
        for name, value in used.items():
            if (recorded := getattr(self, name)) != value:
                raise UsageError(f"This model was trained on data whose {name} is {recorded}, not {value}.")


class ModelRecord(Section):
    version: Literal[1] = 1
    method: Method
    config: TrainConfig
    bases: dict[str, ModelVersion]
    """Of Wan's transformer, autoencoder and text encoder."""
    data: DataRecord
    step: NonNegativeInt = 0

    @field_validator("config", mode="before")
    @classmethod
    def _of_the_method(cls, config: object, info: ValidationInfo) -> object:
        return CONFIGS[info.data["method"]].model_validate(config) if "method" in info.data else config


class CheckpointRecord(Section):
    """`checkpoint.json`."""

    model: ModelRecord
    updates: NonNegativeInt
    """The optimiser's count, which leaves out steps whose gradient was not finite."""
    loader: dict[str, Any]
    sha256: list[str]
    """Of each rank's file."""
