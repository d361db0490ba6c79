"""What a build would do, found without writing or downloading anything."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from rushes.pipelines.ledger import Ledger
from rushes.pipelines.recipes import stages_of
from rushes.preprocessing.sources import Inputs, find_sources
from rushes.schemas.config import ClipsConfig
from rushes.schemas.conventions import WORK_FOLDER
from rushes.storage.work import WorkFolder


@dataclass(frozen=True)
class Preview:
    inputs: Inputs
    already_cut: int
    stage_names: list[str]


def preview(inputs: Sequence[Path], output: Path, config: ClipsConfig) -> Preview:
    found, stages = find_sources(inputs), stages_of(config)
    ledger = Ledger(WorkFolder(output / WORK_FOLDER), stages[0])
    return Preview(found, sum(map(ledger.mentions, found.sources)), [stage.name for stage in stages])
