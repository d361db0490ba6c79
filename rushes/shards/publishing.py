"""Committing a new state of a dataset. Replacing the index is the commit; a kill before or after it loses nothing."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.json
import pyarrow.parquet as pq

from rushes.schemas.conventions import INDEX_FILE, MANIFEST_FILE, REJECTS_FILE, SHARDS_FOLDER
from rushes.schemas.manifest import Manifest, ShardEntry, SplitEntry
from rushes.schemas.records import PackedShard
from rushes.schemas.tables import MANIFEST_METADATA_KEY, index_schema, rejects_schema
from rushes.storage.files import file_sha256, has_size
from rushes.storage.work import WorkFolder

LOOSE_SHARDS_FILE = "loose-shards.json"


@dataclass(frozen=True)
class Publisher:
    root: Path
    work: WorkFolder

    def name_shards(self, packed: Sequence[PackedShard], split: str, number: int) -> tuple[list[ShardEntry], int]:
        """Number them from `number`, passing over files that are in the way. Returns the next number too."""
        entries = []
        for shard in packed:
            while True:
                entry = ShardEntry(
                    path=f"{SHARDS_FOLDER}/{split}-{number:06d}.tar",
                    split=split,
                    samples=len(shard.members),
                    size_bytes=shard.tar.size_bytes,
                    sha256=shard.tar.sha256,
                )
                number += 1
                # An interrupted commit may have put this very shard there already.
                if not (self.root / entry.path).exists() or self._is_in_place(entry):
                    break
            entries.append(entry)
        return entries, number

    def commit(
        self,
        manifest: Manifest,
        rows: Sequence[dict[str, Any]],
        rejects: Sequence[dict[str, Any]],
        arriving: Sequence[tuple[PackedShard, ShardEntry]],
        leaving: Sequence[ShardEntry],
    ) -> None:
        # Shards are noted before they move or lose their place, so a later run knows which strays are its to delete.
        note = self.work.root / LOOSE_SHARDS_FILE
        loose = [ShardEntry.model_validate(entry) for entry in json.loads(note.read_bytes())] if note.exists() else []
        loose += [*leaving, *(entry for _, entry in arriving)]
        self._write(note, json.dumps([entry.model_dump() for entry in loose]).encode())
        (self.root / SHARDS_FOLDER).mkdir(exist_ok=True)
        for shard, entry in arriving:
            self.work.path_of(shard.tar).replace(self.root / entry.path)

        text = (manifest.model_dump_json(indent=1) + "\n").encode()
        schema = index_schema(manifest.kind, rows[0]["scores"] if rows else ["picture_change"])
        self._write(self.root / REJECTS_FILE, _parquet(rejects, rejects_schema(manifest.kind), {}))
        self._write(self.root / INDEX_FILE, _parquet(rows, schema, {MANIFEST_METADATA_KEY: text}))
        self._write(self.root / MANIFEST_FILE, text)

        named = {entry.path for entry in manifest.shards}
        for entry in loose:
            if entry.path not in named and self._is_in_place(entry):
                (self.root / entry.path).unlink()
        note.unlink()

    def _is_in_place(self, entry: ShardEntry) -> bool:
        path = self.root / entry.path
        return has_size(path, entry.size_bytes) and file_sha256(path) == entry.sha256

    def _write(self, path: Path, content: bytes) -> None:
        if not (has_size(path, len(content)) and path.read_bytes() == content):
            with self.work.writing(path) as partial:
                partial.write_bytes(content)


def splits_of(shards: Iterable[ShardEntry]) -> dict[str, SplitEntry]:
    splits = {}
    for split, group in groupby(sorted(shards, key=lambda shard: shard.path), key=lambda shard: shard.split):
        members = list(group)
        numbers = [Path(shard.path).stem.rpartition("-")[2] for shard in members]
        if len(numbers) == 1:
            pattern = numbers[0]
        elif int(numbers[-1]) - int(numbers[0]) == len(numbers) - 1:
            pattern = f"{{{numbers[0]}..{numbers[-1]}}}"
        else:
            pattern = f"{{{','.join(numbers)}}}"
        samples = sum(shard.samples for shard in members)
        splits[split] = SplitEntry(samples=samples, urls=f"{SHARDS_FOLDER}/{split}-{pattern}.tar")
    return splits


def _parquet(rows: Sequence[dict[str, Any]], schema: pa.Schema, metadata: dict[bytes, bytes]) -> bytes:
    # By way of JSON because Table.from_pylist imports pandas where it is installed, which takes half a second.
    lines = BytesIO("\n".join(map(json.dumps, rows or [{}])).encode())
    table = pyarrow.json.read_json(lines, parse_options=pyarrow.json.ParseOptions(explicit_schema=schema))
    content = BytesIO()
    pq.write_table(table.slice(0, len(rows)).replace_schema_metadata(metadata), content, write_page_checksum=True)
    return content.getvalue()
