"""`latents/index.parquet`: where each tensor lies, with the cache's manifest in its metadata."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from io import BytesIO

import pyarrow as pa
import pyarrow.parquet as pq

from rushes.schemas.conventions import INDEX_FILE, LATENTS_FOLDER
from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location
from rushes.schemas.section import Section
from rushes.schemas.tables import MANIFEST_METADATA_KEY
from rushes.storage import objects
from rushes.trainers.latents.recipe import Recipe
from rushes.trainers.latents.shard import LATENTS_VERSION, LatentShard, check_version

_LABEL = pa.dictionary(pa.int32(), pa.string())
_TENSOR = pa.struct(
    [
        ("name", _LABEL),
        ("dtype", _LABEL),
        ("shape", pa.list_(pa.int32())),
        ("offset", pa.int64()),
        ("size", pa.int64()),
        ("checksum", pa.uint64()),
    ]
)
_SCHEMA = pa.schema(
    [
        ("key", pa.string()),
        ("digest", pa.string()),
        ("file", pa.string()),
        ("starts", pa.list_(pa.int32())),
        ("references", pa.list_(pa.int32())),
        ("tensors", pa.list_(_TENSOR)),
    ]
)


class LatentManifest(Section):
    version: int = LATENTS_VERSION
    recipe: Recipe
    empty_text: str
    damaged: list[str]
    """The keys of samples that could not be read, and so were not encoded."""


@dataclass(frozen=True)
class LatentIndex:
    manifest: LatentManifest
    rows: pa.Table


def rows_of(shard: LatentShard) -> pa.Table:
    rows = [
        note.model_dump(exclude={"checksums"}) | {"key": key, "file": shard.path.name, "tensors": [*shard.spans(key)]}
        for key, note in shard.notes.samples.items()
    ]
    return pa.Table.from_pylist(rows, _SCHEMA)


def write_index(root: Location, manifest: LatentManifest, rows: Sequence[pa.Table]) -> None:
    table = pa.concat_tables([_SCHEMA.empty_table(), *rows]).combine_chunks()
    content, metadata = BytesIO(), {MANIFEST_METADATA_KEY: manifest.model_dump_json()}
    pq.write_table(table.replace_schema_metadata(metadata), content, write_page_checksum=True, row_group_size=2**26)
    objects.write_bytes(root / LATENTS_FOLDER / INDEX_FILE, content.getvalue())


def has_latents(root: Location) -> bool:
    return objects.exists(root / LATENTS_FOLDER / INDEX_FILE)


def read_index(root: Location) -> LatentIndex | None:
    path = root / LATENTS_FOLDER / INDEX_FILE
    if (content := objects.read_if_present(path)) is None:
        return None
    try:
        rows = pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(use_threads=False)
        fields = json.loads(rows.schema.metadata[MANIFEST_METADATA_KEY])
        check_version(fields, path)
        return LatentIndex(LatentManifest.model_validate(fields), rows)
    except (pa.ArrowException, OSError, ValueError, LookupError, TypeError):
        raise DatasetError(f"{path} is damaged. Delete it and repeat `rushes encode`, which writes it again") from None
