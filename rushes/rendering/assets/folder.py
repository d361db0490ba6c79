"""The assets folder: the only place from which anything is read."""

import os
from pathlib import Path

from rushes.rendering.assets.faults import AssetError, require_at_most
from rushes.schemas.errors import UsageError

MAX_FILE_BYTES = 256 * 2**20
MAX_FILES = 200_000


class AssetFolder:
    """Files go by their names: paths relative to the folder, with forward slashes."""

    def __init__(self, root: Path) -> None:
        if not root.is_dir():
            raise UsageError(f"--assets {root}: no such folder")
        self.root = root.resolve()

    def listing(self) -> tuple[list[str], list[str]]:
        """The sorted names of all files that are not hidden, and what could not be listed."""
        names: list[str] = []
        problems: list[str] = []

        def note(error: OSError) -> None:
            problems.append(f"{self._name(Path(error.filename))}: cannot be listed ({error.strerror})")

        for parent, folders, files in os.walk(self.root, onerror=note):
            folders[:] = [folder for folder in folders if not folder.startswith(".")]
            for path in (Path(parent, folder) for folder in folders):
                if path.is_symlink() and not self._contains(path):
                    problems.append(f"{self._name(path)}: is a link to outside the assets folder")
            for name in (self._name(Path(parent, file)) for file in files if not file.startswith(".")):
                if name.isprintable():
                    names.append(name)
                else:
                    problems.append(f"{name!a}: its name is not printable UTF-8")
            if len(names) > MAX_FILES:
                raise UsageError(f"--assets {self.root}: holds more than {MAX_FILES:,} files")
        return sorted(names), sorted(problems)

    def path(self, name: str, max_bytes: int = MAX_FILE_BYTES) -> Path:
        path = self.root / name
        if not name.isprintable() or not self._contains(path):
            raise AssetError(f"{name!r} is outside the assets folder")
        if not path.is_file():
            raise AssetError(f"{name!r} is missing")
        require_at_most(path.stat().st_size, max_bytes, f"bytes in {name!r}")
        return path

    def stamp(self, name: str) -> list[int]:
        """Changes when the file does, and costs no reading."""
        status = self.path(name).stat()
        return [status.st_size, status.st_mtime_ns, status.st_ctime_ns]

    def _contains(self, path: Path) -> bool:
        return Path(os.path.realpath(path)).is_relative_to(self.root)

    def _name(self, path: Path) -> str:
        return path.relative_to(self.root).as_posix()
