"""Taking hold of an output folder without harming what is already in it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock, Timeout

from rushes.schemas import conventions
from rushes.schemas.errors import DatasetError, RushesError, UsageError
from rushes.storage.work import WorkFolder

if TYPE_CHECKING:
    from rushes.shards.dataset import Dataset

RESERVED_NAMES = (
    conventions.MANIFEST_FILE,
    conventions.INDEX_FILE,
    conventions.REJECTS_FILE,
    conventions.SHARDS_FOLDER,
    conventions.WORK_FOLDER,
)


def published_dataset(root: Path) -> "Dataset | None":
    """What an earlier build left. Raises if the names that a build writes are taken by something else."""
    if root.exists() and not root.is_dir():
        raise UsageError(f"{root} is a file; the output must be a folder")
    is_ours = (root / conventions.WORK_FOLDER / conventions.WORK_MARKER_FILE).exists()
    has_index = (root / conventions.INDEX_FILE).exists()
    if has_index or (is_ours and (root / conventions.MANIFEST_FILE).exists()):
        from rushes.shards.dataset import emptied_dataset, open_dataset

        has_shards = any((root / conventions.SHARDS_FOLDER).glob("*.tar"))
        try:
            return open_dataset(root) if has_index or has_shards else emptied_dataset(root)
        except DatasetError as error:
            afresh = "To pack it again from work/, move index.parquet and shards/ away and run again"
            raise UsageError(f"{error}. {afresh if is_ours else 'Choose another output folder'}.") from None
    for path in (root / name for name in RESERVED_NAMES):
        if not is_ours and path.exists() and (path.is_file() or any(path.iterdir())):
            raise UsageError(f"{path} was not made by rushes, which needs that name. Choose another output folder.")
    return None


@contextmanager
def held_for_building(root: Path) -> Iterator[WorkFolder]:
    """Only one job at a time gets past this. The lock ends with its process, however that ends."""
    work = WorkFolder(root / conventions.WORK_FOLDER)
    if not (work.root / conventions.WORK_MARKER_FILE).exists():
        published_dataset(root)
    work.root.mkdir(parents=True, exist_ok=True)
    (work.root / conventions.WORK_MARKER_FILE).touch()
    try:
        lock = FileLock(work.root / "job.lock").acquire(timeout=0)
    except Timeout:
        raise RushesError(f"another job is building in {root}") from None
    with lock:
        work.clear_partials()
        try:
            yield work
        finally:
            with suppress(OSError):  # Workers were killed where they stood. An open editor waits for its mailbox to go.
                work.clear_partials()
