"""Finding a work file among the published shards, by its content."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rushes.schemas.conventions import INDEX_FILE
from rushes.schemas.location import Location
from rushes.schemas.records import StoredFile
from rushes.storage import objects
from rushes.storage.files import content_id_of


class PublishedMembers:
    def __init__(self, root: Location) -> None:
        self._root = root
        self._ids = np.empty(0, np.int64)
        content = objects.read_if_present(root / INDEX_FILE)
        with suppress(pa.ArrowException, KeyError):  # There is no index yet, or it has no content ids.
            index = pq.ParquetFile(pa.BufferReader(content or b"")).read(["shard", "members"], use_threads=False)
            members = index["members"].combine_chunks()
            self._shards, self._rows, self._spans = index["shard"], pc.list_parent_indices(members), members.flatten()
            ids = self._spans.field("content_id").fill_null(0).to_numpy()
            self._order = np.argsort(ids)
            self._ids = ids[self._order]

    def candidates(self, file: StoredFile) -> Iterator[bytes]:
        """What lies where the index says that it does. The caller checks it."""
        wanted = content_id_of(file.sha256)
        for place in range(self._ids.searchsorted(wanted, "left"), self._ids.searchsorted(wanted, "right")):
            member = int(self._order[place])
            shard = self._root / self._shards[self._rows[member].as_py()].as_py()
            with suppress(FileNotFoundError):
                yield objects.read_range(shard, self._spans[member]["offset"].as_py(), file.size_bytes)
