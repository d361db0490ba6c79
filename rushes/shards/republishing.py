"""Taking samples out of a published dataset. It needs the shards alone."""

import secrets
from collections.abc import Set
from pathlib import Path

import pyarrow as pa

from rushes.schemas.errors import DatasetError
from rushes.schemas.manifest import Manifest, ShardEntry
from rushes.schemas.records import MemberSpan, PackedShard
from rushes.shards.dataset import Dataset
from rushes.shards.publishing import PACKED_FOLDER, Publisher, splits_of
from rushes.shards.rows import index_of, is_among, places_in, places_kept
from rushes.shards.tar import read_shard, write_shard
from rushes.storage import objects
from rushes.storage.files import file_sha256
from rushes.storage.work import WorkFolder


def drop_samples(dataset: Dataset, work: WorkFolder, keys: Set[str], rejects: pa.Table | None = None) -> Manifest:
    """Shards that hold any of them are packed again under new numbers, and deleted. None keeps the rejects."""
    index, earlier, kind = dataset.index, dataset.manifest.shards, dataset.manifest.kind
    rejects = dataset.rejects() if rejects is None else rejects
    counts = index["shard"].filter(is_among(index["key"], keys)).value_counts().to_pylist()
    dropped = {count["values"]: count["counts"] for count in counts}
    shards = [shard for shard in earlier if shard.path not in dropped]
    places = [places_kept(index, (shard.path for shard in shards), kind)]
    publisher = Publisher(work, dataset.manifest.next_shard_number)
    for shard in earlier:
        if 0 < dropped.get(shard.path, 0) < shard.samples:
            packed = _packed_without(dataset, work, shard, keys)
            shards.append(publisher.add(packed, shard.split))
            places.append(places_in(packed, shards[-1].path, kind))
    changes = {"shards": shards, "splits": splits_of(shards), "next_shard_number": publisher.next_number}
    manifest = dataset.manifest.model_copy(update=changes)
    publisher.commit(manifest, index_of(index, places, kind), rejects, earlier)
    return manifest


def _packed_without(dataset: Dataset, work: WorkFolder, shard: ShardEntry, keys: Set[str]) -> PackedShard:
    spans: dict[str, list[MemberSpan]] = {}

    def write(path: Path) -> None:
        place = dataset.root / shard.path
        damaged = DatasetError(f"{place} is missing or damaged. Repair it first, by running the command that built it")
        if not objects.exists(place):
            raise damaged
        with objects.on_disk(place, work.scratch) as source:
            if file_sha256(source) != shard.sha256:  # Or the damage would get a checksum of its own.
                raise damaged
            spans.update(write_shard(path, (member for member, _ in read_shard(source) if member[0] not in keys)))

    tar = work.replace(f"{PACKED_FOLDER}/{secrets.token_hex(8)}.tar", write)
    return PackedShard(tar=tar, members=spans)
