"""What a `multicam` job is made from, read and checked before anything is written."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from rushes.schemas.errors import RushesError, UsageError
from rushes.schemas.multicam_config import MulticamConfig
from rushes.schemas.records import Rejection
from rushes.schemas.scene_records import SceneOrder
from rushes.storage.files import digest_of, file_sha256

if TYPE_CHECKING:
    from rushes.shards.dataset import Dataset


@dataclass(frozen=True)
class SceneInputs:
    orders: list[SceneOrder]
    fingerprint: str
    credits: list[dict[str, Any]]
    unreadable_assets: list[str]


def find_scene_inputs(config: MulticamConfig) -> SceneInputs:
    from rushes.rendering.assets.library import AssetLibrary
    from rushes.rendering.gl.catalogue import catalogue_with
    from rushes.rendering.planning.own_paths import read_own_paths
    from rushes.rendering.planning.planner import deal_environments

    paths, folder = config.cameras.paths, config.render.assets
    if paths:
        read_own_paths(paths)
    library = AssetLibrary(folder) if folder else None
    stock = catalogue_with(library)
    dealt = deal_environments(config.scenes, stock, range(config.scenes.count))
    return SceneInputs(
        orders=[
            SceneOrder(seed=config.scenes.seed, index=index, environment=entry.name)
            for index, entry in enumerate(dealt)
        ],
        fingerprint=digest_of(
            stock.model_dump(exclude={"environments"}), library and library.fingerprint, paths and file_sha256(paths)
        ),
        credits=[dict(credit) for credit in library.credits] if library else [],
        unreadable_assets=library.problems if library else [],
    )


def check_keeps_scenes(previous: "Dataset", config: MulticamConfig, inputs: SceneInputs) -> None:
    """Scenes take long to render, so none is dropped merely because a run has another count or seed."""
    keys = {order.key for order in inputs.orders}
    rows = previous.index.select(["key", "seed", "scene"]).to_pylist()
    if (unlisted := [row for row in rows if row["key"] not in keys]) and not config.shards.drop_unlisted:
        raise UsageError(
            f"{previous.root} holds {len(unlisted)} scene(s) that this run would not make, such as "
            f"{unlisted[0]['key']}. Give --seed {rows[0]['seed']} and --scenes {max(row['scene'] for row in rows) + 1} "
            "or more, choose another output folder, or remove them with --set shards.drop_unlisted=true."
        )


def check_loses_none_to_crashes(previous: "Dataset", rejections: Sequence[Rejection]) -> None:
    """Nor because rendering it again crashed."""
    stored = set(previous.index["key"].to_pylist())
    for rejection in rejections:
        if rejection.reason == "crashed" and rejection.source_key in stored:
            raise RushesError(
                f"{rejection.source_key} is in {previous.root}, but could not be rendered again: {rejection.detail}. "
                "Run the command again, or give that scene up with --set shards.drop_unlisted=true."
            )
