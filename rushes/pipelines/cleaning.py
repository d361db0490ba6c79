"""Freeing `work/`: what `rushes clean` does, and the part of `rushes remove` that concerns it."""

import re
from collections.abc import Iterable, Set

from rushes.pipelines.output_folder import held_for_building
from rushes.schemas.conventions import UNREAL_FRAMES_FOLDER, WORK_FOLDER, WORK_MARKER_FILE
from rushes.schemas.errors import DatasetError, UsageError
from rushes.schemas.location import Location, LocationLike, location_of
from rushes.shards.dataset import open_dataset
from rushes.shards.publishing import PACKED_FOLDER, is_committing
from rushes.shards.soundness import damaged_shards
from rushes.storage import objects, results
from rushes.storage.work import WorkFolder

KEY_FIELD = re.compile(rb'"(?:source_)?key": ?"([^"_]+)')
"""A source's key, alone or at the head of a clip's."""


def clean(folder: LocationLike, force: bool = False) -> int:
    """Delete every stage's files, and keep their results, so that later runs still resume. Returns the bytes freed.

    Unless `force` is given, it refuses while those files are the only sound copy of finished work.
    """
    root = location_of(folder).absolute()
    if not objects.exists(root / WORK_FOLDER / WORK_MARKER_FILE):
        open_dataset(root)
        return 0
    with held_for_building(root) as work:
        folders = results.stage_folders(work)
        if not force:
            _check_published(work, folders)
        freed_bytes = sum(_delete_files(work, stage_folder, kept_tasks=set()) for stage_folder in folders)
        return freed_bytes + _delete_trees(work.root / name for name in (PACKED_FOLDER, UNREAL_FRAMES_FOLDER))


def forget_sources(work: WorkFolder, source_keys: Set[str]) -> int:
    """Delete all that was made from those sources, under any settings. Returns the bytes freed.

    The files of unfinished tasks do not say what they were made from, so they all go.
    """
    keys, freed_bytes = {key.encode() for key in source_keys}, _delete_trees([work.root / PACKED_FOLDER])
    for folder in results.stage_folders(work):
        names = results.result_files(work, folder)
        stored = results.read_results(work, folder, names)
        kept = {task: text for task, text in stored.items() if keys.isdisjoint(KEY_FIELD.findall(text))}
        if len(kept) < len(stored):
            results.replace_results(work, folder, names, kept)
        freed_bytes += _delete_files(work, folder, kept.keys())
    return freed_bytes


def _check_published(work: WorkFolder, folders: list[str]) -> None:
    root, advice = work.root.parent, "Run the command that built it again first, or give that work up with --force"
    if is_committing(work) or any(results.unmerged_files(work, folder) for folder in folders):
        raise UsageError(f"{root} has finished work that is not in its shards. {advice}.")
    try:
        shards = open_dataset(root).manifest.shards
    except DatasetError as error:
        raise UsageError(f"{error}. {advice}.") from None
    if damaged := damaged_shards(work, shards):
        raise UsageError(f"{root / damaged[0].path} is missing or damaged, and work/ can repair it. {advice}.")


def _delete_files(work: WorkFolder, folder: str, kept_tasks: Set[str]) -> int:
    doomed = {
        name: stat.size_bytes
        for name, stat in objects.listing(work.root / folder).items()
        if (task := re.match(r"[0-9a-f]{2}/([0-9a-f]{32})\.", name)) and task[1] not in kept_tasks
    }
    objects.delete(*(work.root / folder / name for name in doomed))
    objects.delete_empty_folders(work.root / folder)
    return sum(doomed.values())


def _delete_trees(folders: Iterable[Location]) -> int:
    freed_bytes = 0
    for folder in folders:
        freed_bytes += sum(stat.size_bytes for stat in objects.listing(folder).values())
        objects.delete_tree(folder)
    return freed_bytes
