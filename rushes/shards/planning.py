"""Which published shards still stand, and how the other samples are grouped into new ones."""

from collections.abc import Iterable, Mapping

from rushes.schemas.config import ShardConfig
from rushes.schemas.manifest import ShardEntry
from rushes.schemas.records import Sample, ShardPlan
from rushes.shards.dataset import Dataset
from rushes.storage.files import has_size

TAR_BYTES_PER_MEMBER = 1024
TAR_END_BYTES = 11 * 1024


def standing_shards(previous: Dataset, digests: Mapping[str, str], config: ShardConfig) -> list[ShardEntry]:
    """Those that are present, within the limits, and hold only samples that are still wanted as they are."""
    rows = previous.index.select(["key", "digest", "shard"]).to_pylist()
    outdated = {row["shard"] for row in rows if digests.get(row["key"]) != row["digest"]}
    return [
        shard
        for shard in previous.manifest.shards
        if shard.path not in outdated
        and shard.samples <= config.max_samples
        and (shard.size_bytes <= config.max_megabytes * 1e6 or shard.samples == 1)
        and has_size(previous.root / shard.path, shard.size_bytes)
    ]


def plan_shards(samples: Iterable[Sample], config: ShardConfig) -> list[ShardPlan]:
    """In order of key. Keys begin with a hash of the source, so each shard draws from all over the corpus."""
    groups: list[list[Sample]] = []
    room_bytes = 0.0
    for sample in sorted(samples, key=lambda sample: sample.key):
        sizes = [len(item.encode()) if isinstance(item, str) else item.size_bytes for item in sample.members.values()]
        size_bytes = sum(sizes) + TAR_BYTES_PER_MEMBER * len(sizes)
        if not groups or len(groups[-1]) == config.max_samples or size_bytes > room_bytes:
            groups.append([])
            room_bytes = config.max_megabytes * 1e6 - TAR_END_BYTES
        groups[-1].append(sample)
        room_bytes -= size_bytes
    return [ShardPlan(samples=group) for group in groups]
