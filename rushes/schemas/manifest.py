"""The contents of `dataset.json`."""

from typing import Any

from pydantic import Field

from rushes.schemas.conventions import FORMAT_VERSION
from rushes.schemas.section import Section


class ShardEntry(Section):
    path: str = Field(pattern=r"^shards/[a-z]+-\d{6,}\.tar$")
    split: str
    samples: int
    size_bytes: int
    sha256: str


class SplitEntry(Section):
    samples: int
    urls: str
    """A brace pattern, relative to the dataset, as `webdataset` takes it."""


class ModelVersion(Section):
    name: str
    revision: str


class Manifest(Section):
    format_version: int = FORMAT_VERSION
    kind: str
    config: dict[str, Any]
    packages: dict[str, str]
    models: dict[str, ModelVersion]
    members: list[str]
    splits: dict[str, SplitEntry]
    shards: list[ShardEntry]
    next_shard_number: int
    """A number is never used twice, so a cached shard can never be stale."""
