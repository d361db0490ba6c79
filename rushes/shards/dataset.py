"""Indexed access to a finished dataset."""

import hashlib
import json
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from typing import TYPE_CHECKING, Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from rushes.schemas import scene_members
from rushes.schemas.conventions import FORMAT_VERSION, INDEX_FILE, MANIFEST_FILE, PLAN_MEMBER, REJECTS_FILE, WORK_FOLDER
from rushes.schemas.errors import DatasetError
from rushes.schemas.location import Location, LocationLike, location_of
from rushes.schemas.manifest import Manifest
from rushes.schemas.tables import MANIFEST_METADATA_KEY, index_schema
from rushes.storage import objects

if TYPE_CHECKING:
    from rushes.schemas.arrays import Bools, Floats, Ints, Pixels
    from rushes.schemas.scene_plan import ScenePlan
    from rushes.schemas.track import Track

REJECTS_METADATA_KEY = b"rushes.rejects_sha256"
COMMIT_FOLDER = "commit"
"""Under `work/`. It has the new rejects while the index is ahead of `rejects.parquet`."""
REOPEN = "If the dataset has been built again since it was opened, open it again"


class MissingShardError(DatasetError, FileNotFoundError):
    pass


class Cameras(NamedTuple):
    intrinsics: "Floats"
    """(C, T, 3, 3)"""
    camera_to_world: "Floats"
    """(C, T, 4, 4)"""


@dataclass(frozen=True)
class StoredSample:
    """Reads a member only when it is asked for."""

    shard: Location
    row: dict[str, Any]
    """The sample's row of the index."""

    @property
    def key(self) -> str:
        return str(self.row["key"])

    @property
    def caption(self) -> str:
        return str(self.row["caption"])

    def read(self, member: str) -> bytes:
        span = {span["name"]: span for span in self.row["members"]}[member]
        try:
            content = objects.read_range(self.shard, span["offset"], span["size"])
        except FileNotFoundError:
            raise MissingShardError(f"{self.shard} is missing. {REOPEN}") from None
        if len(content) != span["size"]:
            raise DatasetError(f"{self.shard} ends inside {self.key}.{member}")
        if span.get("crc32") not in (None, zlib.crc32(content)):
            raise DatasetError(f"{self.shard} is damaged: {self.key}.{member} fails its checksum")
        return content

    def metadata(self) -> dict[str, Any]:
        return dict(json.loads(self.read("json")))

    def video(self, frames: Sequence[int] | None = None, camera: int = 0) -> "Pixels":
        """RGB, (T, H, W, 3). Of a scene's cameras, 0 is the source."""
        is_clip = "cameras" not in self.row and camera == 0
        return self._frames("mp4" if is_clip else scene_members.camera_member(camera, scene_members.COLOUR), frames)

    def normals(self, frames: Sequence[int] | None = None) -> "Pixels":
        """RGB, (T, H, W, 3)."""
        return self._frames("normal.mp4", frames)

    def track(self) -> "Track":
        from rushes.schemas.track import Track

        return Track.load(BytesIO(self.read("track.npz")))

    def cameras(self) -> Cameras:
        import numpy as np

        with np.load(BytesIO(self.read(scene_members.CAMERAS_MEMBER)), allow_pickle=False) as arrays:
            return Cameras(arrays["intrinsics"], arrays["camera_to_world"])

    def depth(self, frames: Sequence[int] | None = None, camera: int = 0) -> "Floats":
        """Planar z in metres, (T, H, W); 0 where there is no surface."""
        return self._metres(self._grey(camera, scene_members.DEPTH, frames))

    def warp(self, frames: Sequence[int] | None = None, *, camera: int) -> "Floats":
        """The source's depth as a target camera sees it, in the form of `depth`."""
        return self._metres(self._grey(camera, scene_members.WARP, frames))

    def mask(self, frames: Sequence[int] | None = None, *, camera: int) -> "Bools":
        """(T, H, W): true where the source saw what a target camera sees."""
        return self._grey(camera, scene_members.MASK, frames) > 0

    def warped_video(self, frames: Sequence[int] | None = None, *, camera: int) -> "Pixels":
        """RGB, (T, H, W, 3). Only in sets built with `warp.rgb`."""
        return self._frames(scene_members.camera_member(camera, scene_members.WARPED_COLOUR), frames)

    def plan(self) -> "ScenePlan":
        from rushes.schemas.scene_plan import ScenePlan

        return ScenePlan.model_validate_json(self.read(PLAN_MEMBER))

    def _grey(self, camera: int, kind: str, frames: Sequence[int] | None) -> "Ints":
        from rushes.media.lossless import read_grey_frames

        mkv = self.read(scene_members.camera_member(camera, kind))
        return read_grey_frames(mkv, range(self.row["frames"]) if frames is None else frames)

    def _metres(self, codes: "Ints") -> "Floats":
        from rushes.geometry.depth_codes import decode_depth

        metadata = self.metadata()
        return decode_depth(codes, metadata["depth_near_m"], metadata["depth_far_m"])

    def _frames(self, member: str, frames: Sequence[int] | None) -> "Pixels":
        from rushes.media.clip_reader import read_frames

        return read_frames(self.read(member), range(self.row["frames"]) if frames is None else frames)


@dataclass(frozen=True)
class Dataset:
    root: Location
    manifest: Manifest
    index: pa.Table

    def __len__(self) -> int:
        return int(self.index.num_rows)

    def __getitem__(self, position_or_key: int | str) -> StoredSample:
        is_key = isinstance(position_or_key, str)
        position = self._positions[str(position_or_key)] if is_key else range(len(self))[int(position_or_key)]
        (row,) = self.index.slice(position, 1).to_pylist()
        return StoredSample(self.root / row["shard"], row)

    def __iter__(self) -> Iterator[StoredSample]:
        return (self[position] for position in range(len(self)))

    def rejects(self) -> pa.Table:
        """Those that were published with this index."""
        path = self.root / REJECTS_FILE
        digest = (self.index.schema.metadata or {}).get(REJECTS_METADATA_KEY, b"").decode(errors="replace")
        if not digest:
            return _read_table(path)
        for place in (path, self.root / WORK_FOLDER / COMMIT_FOLDER / digest, path) if digest.isalnum() else ():
            content = objects.read_if_present(place)
            if content is not None and hashlib.sha256(content).hexdigest() == digest:
                return checked_table(content)
        raise DatasetError(f"{path} is missing, damaged or not of this index. {REOPEN}")

    @cached_property
    def fingerprint(self) -> str:
        """It changes with the samples and their splits, and not with how they are packed."""
        digest = hashlib.sha256()
        for batch in self.index.select(["key", "digest", "split"]).sort_by("key").to_batches(4096):
            digest.update("".join(map("{} {} {}\n".format, *batch.to_pydict().values())).encode())
        return digest.hexdigest()[:32]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {key: position for position, key in enumerate(self.index["key"].to_pylist())}


def open_dataset(folder: LocationLike) -> Dataset:
    """The manifest is read from inside the index, so the two agree even while a build is committing."""
    root = location_of(folder)
    path = root / INDEX_FILE
    index = _read_table(path)
    try:
        fields = json.loads((index.schema.metadata or {})[MANIFEST_METADATA_KEY])
        if fields["format_version"] > FORMAT_VERSION:
            raise DatasetError(f"{path} has format version {fields['format_version']}; upgrade rushes to read it")
        manifest = Manifest.model_validate(fields)
        unlisted = set(index["shard"].unique().to_pylist()) - {shard.path for shard in manifest.shards}
    except (KeyError, TypeError, ValueError):
        raise DatasetError(f"{path} was not written by rushes, or is damaged") from None
    if unlisted:
        raise DatasetError(f"{path} names a shard that its manifest does not: {min(unlisted)}")
    return Dataset(root, manifest, index)


def emptied_dataset(root: Location) -> Dataset:
    """What `dataset.json` alone keeps of one whose index and shards are gone: used shard numbers, splits and models."""
    try:
        manifest = Manifest.model_validate_json(objects.read_bytes(root / MANIFEST_FILE))
    except ValueError:
        raise DatasetError(f"{root / MANIFEST_FILE} is damaged too, and must also be moved away") from None
    index = index_schema(manifest.kind, []).empty_table()
    return Dataset(root, manifest.model_copy(update={"shards": [], "splits": {}}), index)


def checked_table(content: bytes) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(content), page_checksum_verification=True).read(use_threads=False)


def _read_table(path: Location) -> pa.Table:
    if (content := objects.read_if_present(path)) is None:
        raise DatasetError(f"{path} is missing: {path.parent} is not a finished dataset")
    try:
        return checked_table(content)
    except (pa.ArrowException, OSError, ValueError) as error:
        raise DatasetError(f"{path} is damaged: {error}") from None
