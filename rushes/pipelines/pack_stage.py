"""The stage that writes shards."""

from dataclasses import dataclass

from rushes.pipelines.stage import Outputs, RecordStage, Resources
from rushes.schemas.records import PackedShard, ShardPlan
from rushes.shards.tar import member_spans, write_shard
from rushes.storage.task_context import TaskContext


@dataclass(frozen=True)
class PackStage(RecordStage[ShardPlan, None]):
    name, version, output = "pack", 1, PackedShard

    def resources(self) -> Resources:
        return Resources(memory_gb=0.2)

    def setup(self) -> None:
        return None

    def process(self, tools: None, record: ShardPlan, context: TaskContext) -> Outputs:
        tar = context.store("tar", lambda path: write_shard(path, record.samples, context.work))
        return [PackedShard(tar=tar, members=member_spans(context.work.path_of(tar)))]
