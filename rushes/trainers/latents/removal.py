"""Erasing samples from the latent cache. Imports no torch."""

from collections.abc import Collection

from rushes.schemas.conventions import LATENTS_FOLDER
from rushes.schemas.location import Location
from rushes.storage import objects
from rushes.storage.work import WorkFolder


def remove_latents(
    root: Location, work: WorkFolder, sample_keys: Collection[str] = (), source_keys: Collection[str] = ()
) -> int:
    """Those samples and all clips of those sources, from unfinished runs too. Returns how many there were.

    The caller must hold the folder.
    """
    if not objects.names_in(root / LATENTS_FOLDER):
        return 0
    # Only now, so that removing from a dataset without latents needs none of their packages.
    from rushes.trainers.latents.folder import commit
    from rushes.trainers.latents.index import read_index

    samples, sources, erased = set(sample_keys), set(source_keys), set()

    def is_removed(key: str) -> bool:
        return key in samples or key.rpartition("_")[0] in sources

    def is_wanted(key: str, digest: str) -> bool:
        if is_removed(key):
            erased.add(key)
        return key not in erased

    index = read_index(root)
    damaged = [key for key in index.manifest.damaged if not is_removed(key)] if index else []
    commit(root, work, index.manifest.recipe if index else None, damaged, is_wanted, keep_other_recipes=True)
    return len(erased)
