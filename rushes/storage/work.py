"""The `work/` folder: intermediate files, named by the key of the result that they belong to."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from rushes.schemas.records import StoredFile
from rushes.storage.files import PARTIAL_SUFFIX, atomic_path, file_sha256, has_size


@dataclass(frozen=True)
class WorkFolder:
    root: Path

    def path_of(self, file: StoredFile) -> Path:
        return self.root / file.path

    def holds(self, file: StoredFile) -> bool:
        return has_size(self.path_of(file), file.size_bytes)

    def writing(self, destination: Path) -> AbstractContextManager[Path]:
        """An atomic write whose leftovers, after a kill, lie where `clear_partials` finds them."""
        return atomic_path(destination, scratch=self.root)

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """For files that are written side by side. It is removed afterwards, or by `clear_partials`."""
        with TemporaryDirectory(PARTIAL_SUFFIX, dir=self.root, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def store(self, relative_path: str, write: Callable[[Path], object]) -> StoredFile:
        """Have `write` make the file, unless an interrupted run had already finished it."""
        path = self.root / relative_path
        if not path.exists():
            with self.writing(path) as partial:
                write(partial)
        return StoredFile(path=relative_path, size_bytes=path.stat().st_size, sha256=file_sha256(path))

    def clear_partials(self) -> None:
        for partial in self.root.glob(f"*{PARTIAL_SUFFIX}"):
            if partial.is_dir():
                shutil.rmtree(partial)
            else:
                partial.unlink()
