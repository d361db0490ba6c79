"""From finished samples to a committed dataset."""

from collections.abc import Mapping, Sequence
from importlib import metadata
from itertools import groupby
from typing import Any

import rushes
from rushes.pipelines.job import ConfigT, Job
from rushes.pipelines.pack_stage import PackStage
from rushes.pipelines.summary import RejectedSpan
from rushes.schemas.conventions import SPLITS
from rushes.schemas.manifest import Manifest, ShardEntry
from rushes.schemas.records import PackedShard
from rushes.shards.planning import plan_shards, standing_shards
from rushes.shards.publishing import Publisher, splits_of
from rushes.shards.samples import Described


def assemble(
    job: Job[ConfigT],
    described: Sequence[Described],
    rejected: Sequence[RejectedSpan],
    manifest_extras: Mapping[str, Any] | None = None,
    unrecorded_options: Any = None,
) -> Manifest:
    """Published shards whose samples are all still wanted stay as they are; the other samples go into new ones."""
    runner, config, stages, previous = job.runner, job.config, job.stages, job.previous
    digests = {sample.key: row["digest"] for sample, row in described}
    standing = standing_shards(previous, digests, config.shards) if previous is not None else []
    places: dict[str, dict[str, Any]] = {}
    if previous is not None:
        paths = {shard.path for shard in standing}
        rows = previous.index.select(["key", "split", "shard", "members"]).to_pylist()
        places = {row["key"]: row for row in rows if row["shard"] in paths}

    splits = {sample.key: row["split"] for sample, row in described}
    unplaced = [sample for sample, _ in described if sample.key not in places]
    plans = [
        plan
        for split in SPLITS
        for plan in plan_shards((sample for sample in unplaced if splits[sample.key] == split), config.shards)
    ]
    packed = [shard for shard in runner.run([PackStage()], plans).records if isinstance(shard, PackedShard)]
    publisher = Publisher(runner.work.root.parent, runner.work)
    entries: list[ShardEntry] = []
    next_number = previous.manifest.next_shard_number if previous is not None else 0
    for split, shards in groupby(packed, key=lambda shard: splits[min(shard.members)]):
        named, next_number = publisher.name_shards(list(shards), split, next_number)
        entries += named
    arriving = list(zip(packed, entries, strict=True))
    for shard, entry in arriving:
        for key, spans in shard.members.items():
            places[key] = {"shard": entry.path, "members": [span.model_dump() for span in spans]}

    packages = {package for stage in stages for package in stage.packages}
    manifest = Manifest(
        kind=config.kind,
        config=config.model_dump(mode="json", exclude={"runner": True, **(unrecorded_options or {})}),
        packages={"rushes": rushes.__version__, **{name: metadata.version(name) for name in sorted(packages)}},
        models={role: model for stage in stages for role, model in stage.models().items()},
        members=sorted(described[0][0].members) if described else [],
        splits=splits_of(standing + entries),
        shards=standing + entries,
        next_shard_number=next_number,
        **manifest_extras or {},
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
