"""The `work/` folder: intermediate files, named by the key of the result that they belong to.

It lies on a disk or in an object store. Either way, stages write local files and read through `read` and `local`.
"""

import getpass
import hashlib
import os
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from rushes.schemas.errors import RushesError
from rushes.schemas.location import Location
from rushes.schemas.records import StoredFile
from rushes.storage import objects
from rushes.storage.files import PARTIAL_SUFFIX, atomic_path, digest_of, file_sha256
from rushes.storage.lease import Lease

if TYPE_CHECKING:
    from rushes.storage.published_members import PublishedMembers

LOST_FOLDER = "lost"
ANY_FILE = "any"
"""In place of a checksum among the lost: so many are gone that each result's files should be looked for."""


class LostFileError(RushesError):
    """A finished file is needed, and is gone or damaged. It has been noted, so the next run makes it again."""


@dataclass(frozen=True)
class WorkFolder:
    root: Location
    lease: Lease | None = field(default=None, compare=False)
    visit: str = field(default_factory=lambda: secrets.token_hex(8), compare=False)
    """Its copies in other processes share it, and with it what they have read of the index."""

    @property
    def scratch(self) -> Path:
        """A folder on this machine for files that are being written."""
        if isinstance(self.root, Path):
            return self.root
        user = os.getuid() if hasattr(os, "getuid") else getpass.getuser()
        folder = Path(tempfile.gettempdir(), f"rushes-{digest_of(user, str(self.root))[:16]}")
        folder.mkdir(mode=0o700, exist_ok=True)
        if isinstance(user, int) and folder.lstat().st_uid != user:
            raise PermissionError(f"{folder} belongs to another user. Set TMPDIR to a folder of your own")
        return folder

    def path_of(self, file: StoredFile) -> Location:
        """Where it was written. It need not be there any more."""
        return self.root / file.path

    def read(self, file: StoredFile) -> bytes:
        """From here, or if it has been cleaned away, from its shard."""
        content = self._found(file)
        if content is None:
            raise self.missed(file)
        return content

    @contextmanager
    def local(self, file: StoredFile) -> Iterator[Path]:
        """For what can only read a path. It must not be changed."""
        path, content = self.path_of(file), self.read(file)
        if isinstance(path, Path) and path.exists():
            yield path
            return
        with self.scratch_folder() as folder:
            (folder / path.name).write_bytes(content)
            del content
            yield folder / path.name

    def holds(self, file: StoredFile) -> bool:
        """Whether `read` would find it, judged by size while it is here."""
        return objects.size_of(self.path_of(file)) == file.size_bytes or self._found(file) is not None

    def missed(self, file: StoredFile) -> LostFileError:
        """Have the next run make it again."""
        self.note_lost(file.sha256)
        return LostFileError(f"{self.path_of(file)} is gone or damaged, and must be made again")

    def note_lost(self, sha256: str) -> None:
        self.write(self.root / LOST_FOLDER / sha256, b"")

    def lost(self) -> set[str]:
        return set(objects.names_in(self.root / LOST_FOLDER))

    @contextmanager
    def writing(self, destination: Location) -> Iterator[Path]:
        """An atomic write whose leftovers, after a kill, lie where `clear_partials` finds them."""
        if isinstance(destination, Path):
            with atomic_path(destination, scratch=self.scratch) as partial:
                yield partial
            return
        partial = self.scratch / f"{secrets.token_hex(8)}{PARTIAL_SUFFIX}"
        try:
            yield partial
            if not str(destination).startswith(f"{self.root}/"):
                self.check_held()
            objects.upload(partial, destination)
        finally:
            partial.unlink(missing_ok=True)

    def write(self, destination: Location, content: bytes) -> None:
        """Atomically, unless that is what it holds."""
        if objects.size_of(destination) != len(content) or objects.read_bytes(destination) != content:
            with self.writing(destination) as partial:
                partial.write_bytes(content)

    def check_held(self) -> None:
        """Raises if another job has taken the folder over. A lock on a disk cannot be lost."""
        if self.lease:
            self.lease.check()

    @contextmanager
    def scratch_folder(self) -> Iterator[Path]:
        """For files that are written side by side. It is removed afterwards, or by `clear_partials`."""
        with tempfile.TemporaryDirectory(PARTIAL_SUFFIX, dir=self.scratch, ignore_cleanup_errors=True) as folder:
            yield Path(folder)

    def store(self, relative_path: str, write: Callable[[Path], object]) -> StoredFile:
        """Have `write` make the file, unless an interrupted run had already finished it."""
        path = self.root / relative_path
        if (size_bytes := objects.size_of(path)) is not None:
            return StoredFile(path=relative_path, size_bytes=size_bytes, sha256=objects.sha256_of(path))
        return self.replace(relative_path, write)

    def replace(self, relative_path: str, write: Callable[[Path], object]) -> StoredFile:
        with self.writing(self.root / relative_path) as partial:
            write(partial)
            return StoredFile(path=relative_path, size_bytes=partial.stat().st_size, sha256=file_sha256(partial))

    def clear_partials(self) -> None:
        for partial in self.scratch.glob(f"*{PARTIAL_SUFFIX}"):
            if partial.is_dir():
                shutil.rmtree(partial)
            else:
                partial.unlink()

    def _found(self, file: StoredFile) -> bytes | None:
        def is_it(content: bytes) -> bool:
            return hashlib.sha256(content).hexdigest() == file.sha256

        if (content := objects.read_if_present(self.path_of(file))) is not None:
            if is_it(content):
                return content
            objects.delete(self.path_of(file))  # Or `store` would take it for finished.
        return next(filter(is_it, _published(self.root.parent, self.visit).candidates(file)), None)


@lru_cache(maxsize=1)
def _published(root: Location, visit: str) -> "PublishedMembers":
    from rushes.storage.published_members import PublishedMembers

    return PublishedMembers(root)
