"""Which split a group of samples belongs to."""

from collections.abc import Iterable, Mapping

from rushes.schemas.conventions import TRAIN_SPLIT
from rushes.storage.files import digest_of


def assign_splits(groups: Iterable[str], shares: Mapping[str, float], earlier: Mapping[str, str]) -> dict[str, str]:
    """Groups that have a split keep it. A new one's depends on its name and the shares alone."""
    return dict(sorted(({group: split_of(group, shares) for group in groups} | dict(earlier)).items()))


def split_of(group: str, shares: Mapping[str, float]) -> str:
    place = int(digest_of("split", group)[:12], 16) / 16**12
    # They take opposite ends, so that changing one share does not move the other's groups.
    if place < shares["val"]:
        return "val"
    return "test" if place >= 1 - shares["test"] else TRAIN_SPLIT
