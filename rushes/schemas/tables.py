"""Arrow schemas of `index.parquet` and `rejects.parquet`."""

from collections.abc import Iterable

import pyarrow as pa

MANIFEST_METADATA_KEY = b"rushes.manifest"

REJECTS_SCHEMA = pa.schema(
    [
        ("source", pa.string()),
        ("start_s", pa.float64()),
        ("end_s", pa.float64()),
        ("stage", pa.string()),
        ("reason", pa.string()),
        ("detail", pa.string()),
    ]
)


def index_schema(score_names: Iterable[str]) -> pa.Schema:
    member = pa.struct([("name", pa.string()), ("offset", pa.int64()), ("size", pa.int64())])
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
            ("source", pa.string()),
            ("source_key", pa.string()),
            ("start_s", pa.float64()),
            ("end_s", pa.float64()),
            ("scores", pa.struct([(name, pa.float64()) for name in sorted(score_names)])),
            ("members", pa.list_(member)),
            ("digest", pa.string()),
        ]
    )
