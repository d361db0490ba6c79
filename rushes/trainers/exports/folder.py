"""An export's folder, in which only the files that an export made are ever replaced or deleted."""

import json
from collections.abc import Mapping
from pathlib import Path, PurePosixPath

from rushes.schemas.errors import UsageError
from rushes.storage.files import PARTIAL_SUFFIX, atomic_path
from rushes.trainers.exports.parts import Writer

RECORD_FILE = ".rushes-export"


class ExportFolder:
    """The record gives each file's digest before the file is written, so any file that is there is up to date."""

    def __init__(self, root: Path, identity: str) -> None:
        self._root, self._identity = root, identity
        self._digests: dict[str, str] = {}
        if (root / RECORD_FILE).exists():
            try:
                record = json.loads((root / RECORD_FILE).read_bytes())
                held, self._digests = record["identity"], dict(record["files"])
            except (KeyError, TypeError, ValueError):
                raise UsageError(f"{root / RECORD_FILE} is damaged. Choose another output folder.") from None
            if held != identity:
                raise UsageError(f"{root} holds another export ({held}). Choose another output folder.")
        elif root.is_file() or (root.exists() and any(path.suffix != PARTIAL_SUFFIX for path in root.iterdir())):
            raise UsageError(f"{root} is not empty, and was not made by `rushes export`. Choose another output folder.")

    def expect_only(self, digests: Mapping[str, str]) -> None:
        """Delete what is out of date or no longer wanted, such as the clips of a person who has been removed."""
        for name, digest in self._digests.items():
            if digests.get(name) != digest:
                self._path_of(name).unlink(missing_ok=True)
        for partial in self._root.glob(f"*{PARTIAL_SUFFIX}"):
            partial.unlink()
        self._digests = {name: digest for name, digest in self._digests.items() if name in digests}
        self.expect(digests)

    def expect(self, digests: Mapping[str, str]) -> None:
        for name in digests.keys() - self._digests.keys():
            if self._path_of(name).exists():
                raise UsageError(f"{self._path_of(name)} was not made by `rushes export`, which needs that name")
        self._digests |= digests
        with atomic_path(self._root / RECORD_FILE) as path:
            path.write_text(json.dumps({"identity": self._identity, "files": self._digests}), encoding="utf-8")

    def ensure(self, name: str, write: Writer) -> None:
        if not self._path_of(name).exists():
            with atomic_path(self._path_of(name), scratch=self._root) as path:
                write(path)

    def _path_of(self, name: str) -> Path:
        path = PurePosixPath(name)
        if path.is_absolute() or ".." in path.parts or "\\" in name or ":" in name:
            raise UsageError(f"{name!r} would lie outside {self._root}")
        return self._root / path
