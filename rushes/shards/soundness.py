"""Which shards are damaged, without reading every one on every run.

A shard is read again if it was written to since it was last known to be sound, or if `verify` has doubted it.
"""

import json
import logging
from collections.abc import Sequence
from contextlib import suppress

from rushes.schemas.conventions import SHARDS_FOLDER, WORK_FOLDER, WORK_MARKER_FILE
from rushes.schemas.location import Location
from rushes.schemas.manifest import ShardEntry
from rushes.storage import objects
from rushes.storage.work import WorkFolder

STAMPS_FILE = "shard-stamps.json"
DOUBTED_FOLDER = "doubted"


def damaged_shards(work: WorkFolder, shards: Sequence[ShardEntry]) -> list[ShardEntry]:
    """Those that are missing, or differ from their entries."""
    found, stamps = _shard_files(work), _stamps(work)
    doubted = objects.names_in(work.root / DOUBTED_FOLDER)
    stamps = {path: stamp for path, stamp in stamps.items() if path.rpartition("/")[2] not in doubted}
    whole = [shard for shard in shards if shard.path in found and found[shard.path].size_bytes == shard.size_bytes]
    if changed := [shard for shard in whole if stamps.get(shard.path) != found[shard.path].stamp]:
        logging.getLogger("rushes").info("Checking %d shard(s) that may have changed", len(changed))
    for shard in changed:
        if is_in_place(work.root.parent, shard):
            stamps[shard.path] = found[shard.path].stamp
    if changed or doubted:
        _write_stamps(work, stamps)
        objects.delete(*(work.root / DOUBTED_FOLDER / name for name in doubted))
    sound = {shard.path for shard in whole if stamps.get(shard.path) == found[shard.path].stamp}
    return [shard for shard in shards if shard.path not in sound]


def note_written(work: WorkFolder, written: Sequence[ShardEntry]) -> None:
    found, paths = _shard_files(work), {shard.path for shard in written}
    stamps = {path: stamp for path, stamp in _stamps(work).items() if path in found}
    _write_stamps(work, stamps | {path: stat.stamp for path, stat in found.items() if path in paths})


def note_doubted(root: Location, shard: ShardEntry) -> None:
    """A failing disk changes bytes and leaves a file's times alone. Without `work/`, a build reads every shard."""
    with suppress(OSError):  # Whoever verifies may have no right to write.
        if objects.exists(root / WORK_FOLDER / WORK_MARKER_FILE):
            objects.write_bytes(root / WORK_FOLDER / DOUBTED_FOLDER / shard.path.rpartition("/")[2], b"")


def is_in_place(root: Location, shard: ShardEntry) -> bool:
    path = root / shard.path
    return objects.size_of(path) == shard.size_bytes and objects.sha256_of(path) == shard.sha256


def _shard_files(work: WorkFolder) -> dict[str, objects.Stat]:
    found = objects.listing(work.root.parent / SHARDS_FOLDER)
    return {f"{SHARDS_FOLDER}/{name}": stat for name, stat in found.items()}


def _stamps(work: WorkFolder) -> dict[str, str]:
    try:
        return dict(json.loads(objects.read_if_present(work.root / STAMPS_FILE) or b"{}"))
    except (ValueError, TypeError):
        return {}


def _write_stamps(work: WorkFolder, stamps: dict[str, str]) -> None:
    work.write(work.root / STAMPS_FILE, json.dumps(stamps, sort_keys=True).encode())
