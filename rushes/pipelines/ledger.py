"""Resume: each finished task leaves one file of results, keyed by all that they depend on."""

import json
from collections.abc import Mapping
from contextlib import suppress
from functools import cached_property
from typing import Any

from rushes.pipelines.stage import AnyStage, Outputs
from rushes.schemas.records import Record, Rejection
from rushes.storage.files import digest_of
from rushes.storage.work import WorkFolder


class Ledger:
    def __init__(self, work: WorkFolder, stage: AnyStage) -> None:
        self._work, self._stage = work, stage
        models = {role: model.model_dump() for role, model in stage.models().items()}
        self.folder = f"{stage.name}/{digest_of(stage.version, stage.settings(), models)[:16]}"

    def key(self, record: Record) -> str:
        return digest_of(self.folder, record.identity())

    def publish(self, results: Mapping[str, Outputs]) -> None:
        """A batch appears whole or not at all, so a resumed run forms the same batches from what is left."""
        entries = {
            key: [[isinstance(output, Rejection), output.model_dump(mode="json")] for output in outputs]
            for key, outputs in results.items()
        }
        with self._work.writing(self._work.root / self.folder / f"{min(entries)}.json") as path:
            path.write_text(json.dumps(entries), encoding="utf-8")

    def has_any_record(self) -> bool:
        return any(not is_rejection for entry in self._entries.values() for is_rejection, _ in entry)

    def mentions(self, record: Record) -> bool:
        return self.key(record) in self._entries

    def finished(self, record: Record) -> Outputs | None:
        """What an earlier run made of this record, if all its files are still there."""
        entry = self._entries.get(self.key(record))
        if entry is None:
            return None
        outputs = [
            (self._stage.rejection if is_rejection else self._stage.output).model_validate(fields)
            for is_rejection, fields in entry
        ]
        files = [file for output in outputs if isinstance(output, Record) for file in output.files()]
        damaged = [file for file in files if not self._work.holds(file)]
        for file in damaged:
            self._work.path_of(file).unlink(missing_ok=True)
        return None if damaged else outputs

    @cached_property
    def _entries(self) -> dict[str, Any]:
        entries = {}
        for path in sorted((self._work.root / self.folder).glob("*.json")):
            with suppress(ValueError):  # An unreadable result is simply made again.
                entries.update(json.loads(path.read_bytes()))
        return entries
