"""Arrow schemas of `index.parquet` and `rejects.parquet`."""

from collections.abc import Iterable

import pyarrow as pa

from rushes.schemas.conventions import MULTICAM_KIND

MANIFEST_METADATA_KEY = b"rushes.manifest"

_LABEL_COLUMNS = [(name, pa.string()) for name in ("corpus", "name", "person", "recording")]
_FOOTAGE_COLUMNS = [
    ("source", pa.string()),
    ("source_key", pa.string()),
    ("start_s", pa.float64()),
    ("end_s", pa.float64()),
    *_LABEL_COLUMNS,
    ("calibration", pa.string()),
]
_SCENE_COLUMNS = [
    ("seed", pa.int64()),
    ("scene", pa.int32()),
    ("environment", pa.string()),
    ("fps", pa.int32()),
    ("cameras", pa.int32()),
    ("families", pa.list_(pa.string())),
]


def sources_schema() -> pa.Schema:
    names = [(name, pa.string()) for name in ("source_key", "file_key", "source")]
    return pa.schema([*names, *_LABEL_COLUMNS, ("split", pa.string()), ("copy_groups", pa.list_(pa.string()))])


def scored_clip_schema() -> pa.Schema:
    """Of `scores.parquet`, where a column for each score follows."""
    return pa.schema([(name, pa.string()) for name in ("key", "source_key", "corpus", "person", "outcome")])


def rejects_schema(kind: str) -> pa.Schema:
    of_scenes = [("environment", pa.string()), ("family", pa.string()), ("figure", pa.float64())]
    return pa.schema(
        [
            ("source", pa.string()),
            ("start_s", pa.float64()),
            ("end_s", pa.float64()),
            ("stage", pa.string()),
            ("reason", pa.string()),
            ("detail", pa.string()),
            *(of_scenes if kind == MULTICAM_KIND else []),
        ]
    )


def index_schema(kind: str, score_names: Iterable[str]) -> pa.Schema:
    checks = [("crc32", pa.uint32()), ("content_id", pa.int64())]
    member = pa.struct([("name", pa.string()), ("offset", pa.int64()), ("size", pa.int64()), *checks])
    return pa.schema(
        [
            ("key", pa.string()),
            ("split", pa.string()),
            ("shard", pa.string()),
            ("frames", pa.int32()),
            ("width", pa.int32()),
            ("height", pa.int32()),
            ("caption", pa.string()),
            ("appearance", pa.string()),
            ("motion", pa.string()),
            *(_SCENE_COLUMNS if kind == MULTICAM_KIND else _FOOTAGE_COLUMNS),
            ("scores", pa.struct([(name, pa.float64()) for name in sorted(score_names)])),
            ("members", pa.list_(member)),
            ("digest", pa.string()),
        ]
    )
