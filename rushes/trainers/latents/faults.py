"""Checking the latent cache, for `rushes verify`."""

from xxhash import xxh3_64_intdigest

from rushes.schemas.conventions import LATENTS_FOLDER
from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location
from rushes.trainers.latents.index import read_index
from rushes.trainers.latents.shard import DamagedFileError, LatentShard


def latent_faults(root: Location) -> list[str]:
    """A sentence for each damaged file."""
    try:
        index = read_index(root)
    except DatasetError as error:
        return [str(error)]
    names = index.rows["file"].unique().to_pylist() if index else []
    return [fault for name in names if (fault := _fault(root / LATENTS_FOLDER / name))]


def _fault(path: Location) -> str | None:
    try:
        shard = LatentShard.open(path)
    except FileNotFoundError:
        return f"{path} is missing"
    except DamagedFileError as error:
        return str(error)
    for key in shard.notes.samples:
        for name, tensor in shard.tensors(key).items():
            if xxh3_64_intdigest(tensor.content) != tensor.checksum:
                return f"{path}: {key}/{name} fails its checksum"
    return None
