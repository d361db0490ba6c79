"""Which published shards may stay as they are, and how the other samples are grouped into new ones."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

from rushes.schemas.config import ShardConfig
from rushes.schemas.manifest import ShardEntry
from rushes.schemas.records import Sample
from rushes.shards.dataset import Dataset

TAR_BYTES_PER_MEMBER = 1024
TAR_END_BYTES = 11 * 1024


def wanted_shards(previous: Dataset, rows: pa.Table, config: ShardConfig) -> list[ShardEntry]:
    """Those that are within the limits, and hold only samples that `rows` lists as they are, in the same split."""
    stored = previous.index
    now = rows.select(["digest", "split"]).take(positions_of(stored["key"], rows))
    is_same = pc.and_(pc.equal(now["digest"], stored["digest"]), pc.equal(now["split"], stored["split"]))
    outdated = stored["shard"].filter(pc.or_kleene(pc.is_null(is_same), pc.invert(is_same))).unique().to_pylist()
    paths = {shard.path for shard in previous.manifest.shards} - set(outdated)
    return [
        shard
        for shard in previous.manifest.shards
        if shard.path in paths
        and shard.samples <= config.max_samples
        and (shard.size_bytes <= config.max_megabytes * 1e6 or shard.samples == 1)
    ]


def positions_of(keys: pa.ChunkedArray, rows: pa.Table) -> pa.ChunkedArray:
    """Null for a key that has no row."""
    return pc.index_in(keys, value_set=rows["key"].combine_chunks())


def packed_bytes(sample: Sample) -> int:
    """The most that it takes in a shard."""
    sizes = [len(item.encode()) if isinstance(item, str) else item.size_bytes for item in sample.members.values()]
    return sum(sizes) + TAR_BYTES_PER_MEMBER * len(sizes)


def plan_shards(positions: Iterable[int], sizes_bytes: Sequence[int], config: ShardConfig) -> list[list[int]]:
    """Give them in order of key. Keys begin with a hash of the source, so each shard draws from all over the corpus."""
    groups: list[list[int]] = []
    room_bytes = 0.0
    for position in positions:
        if not groups or len(groups[-1]) == config.max_samples or sizes_bytes[position] > room_bytes:
            groups.append([])
            room_bytes = config.max_megabytes * 1e6 - TAR_END_BYTES
        groups[-1].append(position)
        room_bytes -= sizes_bytes[position]
    return groups
