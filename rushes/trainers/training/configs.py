"""The configs that come with the package."""

from collections.abc import Sequence
from pathlib import Path

from rushes.schemas.config_loading import load_config
from rushes.schemas.errors import UsageError
from rushes.schemas.train_config import CONFIGS, TrainConfig

_FOLDER = Path(__file__).parents[1] / "configs"


def shipped_configs(method: str) -> dict[str, Path]:
    return {path.stem: path for path in sorted((_FOLDER / method).glob("*.yaml"))}


def train_config(method: str, name_or_file: str | Path | None = None, assignments: Sequence[str] = ()) -> TrainConfig:
    """The paper's settings, overridden by a shipped config or a file, overridden by each `section.key=value`."""
    if method not in CONFIGS:
        raise UsageError(f"There is no method {method}. Name {' or '.join(CONFIGS)}.")
    shipped = shipped_configs(method)
    file = None if name_or_file is None else shipped.get(str(name_or_file), Path(name_or_file))
    if file and not file.is_file():
        raise UsageError(f"--config {name_or_file} is neither a file nor one of {', '.join(shipped)}.")
    config: TrainConfig = load_config(CONFIGS[method], file, assignments)
    return config
