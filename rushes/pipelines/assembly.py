"""From finished clips to a committed dataset."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import rushes
from rushes.pipelines.local_runner import LocalRunner
from rushes.pipelines.pack_stage import PackStage
from rushes.pipelines.stage import AnyStage
from rushes.pipelines.summary import RejectedSpan
from rushes.schemas.config import ClipsConfig
from rushes.schemas.manifest import Manifest
from rushes.schemas.records import Clip, PackedShard
from rushes.shards.dataset import Dataset
from rushes.shards.planning import plan_shards, standing_shards
from rushes.shards.publishing import Publisher, splits_of
from rushes.shards.samples import sample_of

SPLIT = "train"


def assemble(
    runner: LocalRunner,
    config: ClipsConfig,
    stages: Sequence[AnyStage],
    previous: Dataset | None,
    clips: Sequence[Clip],
    source_paths: Mapping[str, Path],
    rejected: Sequence[RejectedSpan],
) -> Manifest:
    """Published shards whose samples are all still wanted stay as they are; the other samples go into new ones."""
    described = [sample_of(clip, source_paths[clip.source_key], config.video) for clip in clips]
    digests = {sample.key: row["digest"] for sample, row in described}
    standing = standing_shards(previous, digests, config.shards) if previous is not None else []
    places: dict[str, dict[str, Any]] = {}
    if previous is not None:
        paths = {shard.path for shard in standing}
        rows = previous.index.select(["key", "split", "shard", "members"]).to_pylist()
        places = {row["key"]: row for row in rows if row["shard"] in paths}

    plans = plan_shards((sample for sample, _ in described if sample.key not in places), config.shards)
    packed = [shard for shard in runner.run([PackStage()], plans).records if isinstance(shard, PackedShard)]
    publisher = Publisher(runner.work.root.parent, runner.work)
    entries, next_number = publisher.name_shards(
        packed, SPLIT, previous.manifest.next_shard_number if previous is not None else 0
    )
    arriving = list(zip(packed, entries, strict=True))
    for shard, entry in arriving:
        for key, spans in shard.members.items():
            places[key] = {"split": SPLIT, "shard": entry.path, "members": [span.model_dump() for span in spans]}

    packages = {package for stage in stages for package in stage.packages}
    manifest = Manifest(
        kind=config.kind,
        config=config.model_dump(mode="json"),
        packages={"rushes": rushes.__version__, **{name: metadata.version(name) for name in sorted(packages)}},
        models={role: model for stage in stages for role, model in stage.models().items()},
        members=sorted(described[0][0].members) if described else [],
        splits=splits_of(standing + entries),
        shards=standing + entries,
        next_shard_number=next_number,
    )
    publisher.commit(
        manifest,
        rows=sorted(
            (row | places[sample.key] for sample, row in described), key=lambda row: (row["shard"], row["key"])
        ),
        rejects=[vars(span) for span in rejected],
        arriving=arriving,
        leaving=[shard for shard in previous.manifest.shards if shard not in standing] if previous is not None else [],
    )
    return manifest
