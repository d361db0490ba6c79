"""What `multicam` would do, found without rendering anything."""

from dataclasses import dataclass

from rushes.pipelines.ledger import Ledger
from rushes.pipelines.multicam import scene_inputs
from rushes.pipelines.scene_inputs import SceneInputs, check_keeps_scenes
from rushes.schemas.conventions import WORK_FOLDER
from rushes.schemas.location import LocationLike, location_of
from rushes.schemas.multicam_config import MulticamConfig
from rushes.storage.work import WorkFolder


@dataclass(frozen=True)
class ScenePreview:
    inputs: SceneInputs
    already_rendered: int
    stage_names: list[str]


def preview_scenes(folder: LocationLike, config: MulticamConfig) -> ScenePreview:
    output = location_of(folder)
    inputs = scene_inputs(config, output.absolute(), may_write=False)
    from rushes.pipelines.job import check_kind
    from rushes.pipelines.output_folder import published_dataset

    config = inputs.config
    if (previous := published_dataset(output)) is not None:
        check_kind(previous, config.kind)
        check_keeps_scenes(previous, config, inputs)
    stages = inputs.stages(config)
    ledger = Ledger(WorkFolder(output / WORK_FOLDER), stages[0])
    return ScenePreview(inputs, sum(map(ledger.mentions, inputs.orders)), [stage.name for stage in stages])
