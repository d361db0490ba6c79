"""Python rows to Arrow tables and Parquet."""

import json
from collections.abc import Iterable, Mapping
from io import BytesIO
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.json
import pyarrow.parquet as pq
from pydantic_core import to_json

from rushes.schemas.records import PackedShard
from rushes.schemas.tables import index_schema

ROWS_AT_ONCE = 4096
PLACE_COLUMNS = ["key", "shard", "members"]


def table_of(rows: Iterable[Mapping[str, Any]], schema: pa.Schema) -> pa.Table:
    return parsed(json_blocks(rows), schema)


def json_blocks(rows: Iterable[Mapping[str, Any]]) -> list[bytes]:
    """By way of JSON because Table.from_pylist imports pandas where it is installed, which takes half a second."""
    lines, blocks = map(_json_line, rows), []
    while block := b"\n".join(islice(lines, ROWS_AT_ONCE)):
        blocks.append(block)
    return blocks


def parsed(blocks: list[bytes], schema: pa.Schema) -> pa.Table:
    """Empties `blocks` as it goes."""

    def parse(block: bytes) -> pa.Table:
        reading = pyarrow.json.ReadOptions(use_threads=False, block_size=len(block) + 1)
        return pyarrow.json.read_json(BytesIO(block), reading, pyarrow.json.ParseOptions(explicit_schema=schema))

    tables = [parse(blocks.pop(0)) for _ in range(len(blocks))]
    return pa.concat_tables(tables, promote_options="permissive") if tables else parse(b"{}").slice(0, 0)


def places_in(packed: PackedShard, shard_path: str, kind: str) -> pa.Table:
    rows = [
        {"key": key, "shard": shard_path, "members": list(map(vars, spans))} for key, spans in packed.members.items()
    ]
    return table_of(rows, _places_schema(kind))


def places_kept(index: pa.Table, shard_paths: Iterable[str], kind: str) -> pa.Table:
    """Of the samples in those shards."""
    schema = _places_schema(kind)
    places = index.select(PLACE_COLUMNS).filter(is_among(index["shard"], shard_paths))
    if places.schema.field("members").type == schema.field("members").type:
        return places.replace_schema_metadata(None)
    return table_of((row for batch in places.to_batches(ROWS_AT_ONCE) for row in batch.to_pylist()), schema)


def is_among(column: pa.ChunkedArray, texts: Iterable[str]) -> pa.ChunkedArray:
    values = table_of(({"text": text} for text in texts), pa.schema([("text", pa.string())]))
    return pc.is_in(column, value_set=values["text"].combine_chunks())


def index_of(rows: pa.Table, places: Iterable[pa.Table], kind: str) -> pa.Table:
    """The rows that have a place, with it, in order of shard and key."""
    placed = pa.concat_tables(places).sort_by([("shard", "ascending"), ("key", "ascending")])
    order = pc.index_in(placed["key"], value_set=rows["key"].combine_chunks())
    columns = [placed[name] if name in PLACE_COLUMNS else rows[name].take(order) for name in rows.column_names]
    # Not the places' own field: a list that was read from Parquet names its items otherwise.
    schema = rows.schema.set(rows.column_names.index("members"), _places_schema(kind).field("members"))
    return pa.Table.from_arrays(columns, schema=schema)


def parquet_bytes(table: pa.Table, metadata: Mapping[bytes, bytes] | None = None) -> bytes:
    """The same for equal tables, however they were put together."""
    table, content = table.replace_schema_metadata(metadata or {}), BytesIO()
    with pq.ParquetWriter(content, table.schema, write_page_checksum=True) as writer:
        for start in range(0, max(table.num_rows, 1), 16 * ROWS_AT_ONCE):
            writer.write_table(table.slice(start, 16 * ROWS_AT_ONCE).combine_chunks())
    return content.getvalue()


def _json_line(row: Mapping[str, Any]) -> bytes:
    try:
        return to_json(row)
    except ValueError:  # It quotes a file name that is not Unicode, which Parquet cannot hold.
        return json.dumps(row, ensure_ascii=False).encode(errors="replace")


def _places_schema(kind: str) -> pa.Schema:
    return pa.schema([index_schema(kind, []).field(name) for name in PLACE_COLUMNS])
