"""Changing `latents/`. Replacing its index commits a change, and files that the index does not name go after that."""

import re
from collections.abc import Callable, Iterator

import pyarrow as pa

from rushes.schemas.conventions import INDEX_FILE, LATENTS_FOLDER
from rushes.schemas.location import Location
from rushes.storage import objects
from rushes.storage.work import WorkFolder
from rushes.trainers.latents.index import LatentManifest, rows_of, write_index
from rushes.trainers.latents.recipe import Recipe
from rushes.trainers.latents.shard import FILE_PATTERN, DamagedFileError, LatentShard

HEADERS_AT_ONCE = 64


def file_names(root: Location) -> list[str]:
    return [name for name in objects.names_in(root / LATENTS_FOLDER) if re.fullmatch(FILE_PATTERN, name)]


def whole_shards(root: Location) -> Iterator[LatentShard]:
    """Named by the index or not, and of any recipe."""

    def opened(name: str) -> LatentShard | None:
        try:
            return LatentShard.open(root / LATENTS_FOLDER / name)
        except DamagedFileError:
            return None

    names = file_names(root)
    for first in range(0, len(names), HEADERS_AT_ONCE):
        yield from filter(None, objects.side_by_side(opened, names[first : first + HEADERS_AT_ONCE]))


def commit(
    root: Location,
    work: WorkFolder,
    recipe: Recipe | None,
    damaged: list[str],
    is_wanted: Callable[[str, str], bool],
    keep_other_recipes: bool = False,
) -> int:
    """Erase samples that are not wanted, by key and digest, and index those of `recipe`. Returns how many that is."""
    rows: list[pa.Table] = []
    indexed: set[str] = set()
    kept_files, manifest = set(), None
    for shard in whole_shards(root):
        is_current = recipe is not None and shard.notes.recipe.essence() == recipe.essence()
        keys = [key for key, note in shard.notes.samples.items() if is_wanted(key, note.digest)]
        if is_current:
            keys = [key for key in keys if key not in indexed]  # An interrupted commit leaves some twice.
        if not keys or not (is_current or keep_other_recipes):
            continue
        shard = shard.with_only(keys, work)
        kept_files.add(shard.path.name)
        if recipe is not None and is_current:
            manifest = LatentManifest(recipe=recipe, empty_text=shard.notes.empty_text, damaged=damaged)
            rows.append(rows_of(shard))
            indexed.update(keys)
    if manifest is None:
        objects.delete(root / LATENTS_FOLDER / INDEX_FILE)
    else:
        write_index(root, manifest, rows)
    objects.delete(*(root / LATENTS_FOLDER / name for name in file_names(root) if name not in kept_files))
    return len(indexed)
