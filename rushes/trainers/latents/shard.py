"""One safetensors file of the cache. Its header says all that it holds, so a finished file is all that resuming needs.

The library's writer is not used because it reorders tensors, and an item's should lie together.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from pydantic import Field
from xxhash import xxh3_64_intdigest as checksum_of

from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location
from rushes.schemas.section import Section
from rushes.storage.files import digest_of
from rushes.storage.objects import read_range, size_of
from rushes.storage.work import WorkFolder
from rushes.trainers.latents.recipe import Recipe

LATENTS_VERSION = 1
FILE_PATTERN = r"rushes-[0-9a-f]{32}\.safetensors"
LENGTH_BYTES = 8
MAX_HEADER_BYTES = 100_000_000


class DamagedFileError(DatasetError):
    pass


class Tensor(NamedTuple):
    dtype: str
    """safetensors' name for it."""
    shape: Sequence[int]
    content: bytes
    checksum: int

    @classmethod
    def of(cls, dtype: str, shape: Sequence[int], content: bytes) -> Self:
        return cls(dtype, shape, content, checksum_of(content))


class SampleNote(Section):
    digest: str
    """The dataset's, for the sample that was encoded."""
    starts: list[int]
    references: list[int]
    checksums: dict[str, int] = Field(default_factory=dict)


class Notes(Section):
    """The header's metadata."""

    version: int = LATENTS_VERSION
    recipe: Recipe
    empty_text: str
    """The empty prompt's embedding, as base64 of bfloat16."""
    samples: dict[str, SampleNote]


def check_version(fields: Mapping[str, Any], place: Location) -> None:
    if fields["version"] > LATENTS_VERSION:
        raise DatasetError(f"{place} has format version {fields['version']}; upgrade rushes to read it")


@dataclass(frozen=True)
class LatentShard:
    path: Location
    notes: Notes
    header: dict[str, Any]
    data_offset: int

    @classmethod
    def open(cls, path: Location) -> Self:
        length = int.from_bytes(read_range(path, 0, LENGTH_BYTES), "little")
        try:
            header = json.loads(read_range(path, LENGTH_BYTES, min(length, MAX_HEADER_BYTES)))
            fields = json.loads(header.pop("__metadata__")["rushes"])
            check_version(fields, path)
            shard = cls(path, Notes.model_validate(fields), header, LENGTH_BYTES + length)
            size_bytes = shard.data_offset + max(entry["data_offsets"][1] for entry in header.values())
            is_whole = path.name == _file_name(header, shard.notes) and size_of(path) == size_bytes
        except (ValueError, LookupError, TypeError, AttributeError):
            is_whole = False
        if not is_whole:
            raise DamagedFileError(f"{path} is cut short, or its header is damaged")
        return shard

    @classmethod
    def write(
        cls, folder: Location, work: WorkFolder, notes: Notes, tensors: Mapping[str, Mapping[str, Tensor]]
    ) -> Self:
        """`tensors` are by sample key, then by name. The file is named after its content."""
        header, samples, end = {}, {}, 0
        for key, named in tensors.items():
            checksums = {name: tensor.checksum for name, tensor in named.items()}
            samples[key] = notes.samples[key].model_copy(update={"checksums": checksums})
            for name, (dtype, shape, content, _) in named.items():
                start, end = end, end + len(content)
                header[f"{key}/{name}"] = {"dtype": dtype, "shape": list(shape), "data_offsets": [start, end]}
        notes = notes.model_copy(update={"samples": samples})
        text = json.dumps({"__metadata__": {"rushes": notes.model_dump_json()}} | header).encode()
        text += b" " * (-len(text) % LENGTH_BYTES)
        path = folder / _file_name(header, notes)
        with work.writing(path) as partial, partial.open("wb") as file:
            file.write(len(text).to_bytes(LENGTH_BYTES, "little") + text)
            file.writelines(tensor.content for named in tensors.values() for tensor in named.values())
        return cls(path, notes, header, LENGTH_BYTES + len(text))

    def spans(self, key: str) -> Iterator[dict[str, Any]]:
        """Of a sample's tensors, as the index lists them."""
        for name, checksum in self.notes.samples[key].checksums.items():
            entry = self.header[f"{key}/{name}"]
            start, end = entry["data_offsets"]
            place = {"offset": self.data_offset + start, "size": end - start}
            yield {"name": name, "dtype": entry["dtype"], "shape": entry["shape"], "checksum": checksum} | place

    def tensors(self, key: str) -> dict[str, Tensor]:
        """With the stored checksums, unchecked."""
        return {
            span["name"]: Tensor(
                span["dtype"], span["shape"], read_range(self.path, span["offset"], span["size"]), span["checksum"]
            )
            for span in self.spans(key)
        }

    def with_only(self, keys: Sequence[str], work: WorkFolder) -> Self:
        """A new file, unless `keys` are all that this one holds."""
        if len(keys) == len(self.notes.samples):
            return self
        return self.write(self.path.parent, work, self.notes, {key: self.tensors(key) for key in keys})


def _file_name(header: Mapping[str, Any], notes: Notes) -> str:
    return f"rushes-{digest_of(header, notes.model_dump(mode='json'))}.safetensors"
