"""The shards with a dataset card, and with nothing of the machine that built them."""

import os
import re
import shlex
import shutil
from collections import Counter
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
import yaml

from rushes.schemas.conventions import FPS, INDEX_FILE, MANIFEST_FILE, MULTICAM_KIND, REJECTS_FILE
from rushes.schemas.errors import DatasetError
from rushes.schemas.manifest import Manifest, ShardEntry
from rushes.schemas.tables import MANIFEST_METADATA_KEY, rejects_schema
from rushes.shards.dataset import Dataset
from rushes.storage.files import file_sha256
from rushes.trainers.exports.parts import Part, Plan

CONTENTS = {
    "clips": "Video clips of one shot each, at 25 fps.",
    "portrait": "Talking-head clips at 25 fps, each with a tracked 3D head (`track.npz`) and its normal maps "
    "(`normal.mp4`), frame for frame. Normals are in camera space, stored as (n + 1) / 2 with red to the right, "
    "green up and blue toward the viewer.",
    MULTICAM_KIND: "Rendered scenes, each filmed by several synchronized cameras; `cam00` is the source. Depth and "
    "warps are planar z in 16-bit grey: 0 is no surface, otherwise `z = near * (far / near) ** ((code - 1) / 65534)`, "
    "with `depth_near_m` and `depth_far_m` in the `json`. Cameras have OpenCV axes, in metres.",
}
FOOTAGE_TERMS = (
    "The footage keeps the terms of its sources, and may show real people. CelebV-HQ and CelebV-Text forbid "
    "redistribution, and NeRSemble and VFHQ have terms of their own."
)
CARD_ROWS = 100


def hub(dataset: Dataset, output: Path) -> Plan:
    manifest = dataset.manifest.model_copy(
        update={
            "config": _without_places(dataset.manifest.config),
            "models": {
                role: model.model_copy(update={"name": _without_places(model.name)})
                for role, model in dataset.manifest.models.items()
            },
            "unreadable_assets": None,
        }
    )

    def lists(rows: Any) -> dict[str, str | bytes]:
        if len(rows) < len(manifest.shards):
            return {}
        text, index = manifest.model_dump_json(indent=1) + "\n", dataset.index
        if "source" in index.column_names:
            names = pa.array([re.split(r"[/\\]", source)[-1] for source in index["source"].to_pylist()], pa.string())
            index = index.set_column(index.column_names.index("source"), "source", names)
        return {
            "README.md": card(manifest, index),
            MANIFEST_FILE: text,
            INDEX_FILE: _parquet(index.replace_schema_metadata({MANIFEST_METADATA_KEY: text})),
            REJECTS_FILE: _parquet(rejects_schema(manifest.kind).empty_table()),
        }

    shards = [
        Part(shard.path, shard.sha256, {shard.path: partial(_place_shard, dataset, shard)}, [{}])
        for shard in manifest.shards
    ]
    terms = "" if manifest.kind == MULTICAM_KIND else f"{FOOTAGE_TERMS}\n"
    upload = ["hf", "upload", "YOU/NAME", str(output), "--repo-type=dataset", "--private", "--exclude=.rushes*"]
    upload.append("--delete=shards/*")  # Or an earlier upload's shards would stay, and the card would load them too.
    return Plan(shards, lists, f"{terms}Add your licence to the card. Then: {shlex.join(upload)}")


def card(manifest: Manifest, index: pa.Table) -> str:
    files = [{"split": split, "path": f"shards/{split}-*.tar"} for split in manifest.splits]
    header = {
        "tags": ["webdataset", "video", "rushes"],
        "task_categories": ["text-to-video"],
        "configs": [{"config_name": "default", "data_files": files}],
    }
    frames: Counter[str] = Counter()
    for split, count in zip(index["split"].to_pylist(), index["frames"].to_pylist(), strict=True):
        frames[split] += count
    fps = manifest.config["video"].get("fps", FPS)
    splits = [
        (name, f"{split.samples:,}", f"{frames[name] / fps / 60:,.1f}") for name, split in manifest.splits.items()
    ]
    sections = [
        f"---\n{yaml.safe_dump(header, sort_keys=False)}---",
        f"# A {manifest.kind} dataset",
        f"{CONTENTS[manifest.kind]} Pictures are {index['width'][0]}x{index['height'][0]}.",
        _table(("Split", "Samples", "Minutes"), splits),
        f"The shards are plain WebDataset. Each sample has {', '.join(map(_plain, manifest.members))}. "
        "`index.parquet` has a row for each, and `dataset.json` the settings and checksums.",
        f"## How it was made\n\nWith rushes {_plain(manifest.packages['rushes'])}.",
    ]
    if manifest.models:
        models = [(role, model.name, model.revision) for role, model in manifest.models.items()]
        sections += ["What these models made is model-labelled:", _table(("Role", "Model", "Revision"), models)]
    if manifest.kind != MULTICAM_KIND:
        sections.append(f"## Sources\n\n{FOOTAGE_TERMS}")
    if "corpus" in index.column_names:
        corpora = Counter(index["corpus"].to_pylist()).most_common(CARD_ROWS)
        sections.append(_table(("Corpus", "Samples"), corpora))
    if manifest.credits:
        columns = tuple(dict.fromkeys(name for credit in manifest.credits for name in credit))
        credits = [[credit.get(name) or "" for name in columns] for credit in manifest.credits]
        sections += ["## Credits", _table(columns, credits)]
    return "\n\n".join(sections) + "\n"


def _table(columns: tuple[str, ...], rows: Any) -> str:
    lines = [" | ".join(map(_plain, row)) for row in (columns, *rows)]
    return "\n".join(f"| {line} |" for line in (lines[0], " | ".join(["---"] * len(columns)), *lines[1:]))


def _plain(value: object) -> str:
    return re.sub(r"([\\`*_\[\]<>|!&$~])", r"\\\1", " ".join(str(value).split()))


def _without_places(value: Any) -> Any:
    """A server's address goes, and of a file's path only the name stays."""
    if isinstance(value, dict):
        return {name: _without_places(item) for name, item in value.items()}
    if isinstance(value, list):
        return [_without_places(item) for item in value]
    if isinstance(value, str) and re.match(r"\w+://", value):
        return None
    if isinstance(value, str) and re.match(r"[/~]|\.\.?/|\\\\|[A-Za-z]:[/\\]", value):
        return re.split(r"[/\\]", value.rstrip("/\\"))[-1]
    return value


def _place_shard(dataset: Dataset, shard: ShardEntry, path: Path) -> None:
    """A shard never changes, so a hard link is as good as a copy."""
    source = dataset.root / shard.path
    is_linkable = isinstance(source, Path) and source.stat().st_dev == path.parent.stat().st_dev
    try:
        if is_linkable:
            os.link(str(source), path)
    except OSError:  # Some file systems have no links.
        is_linkable = False
    if not is_linkable:
        with source.open("rb") as original, path.open("wb") as copy:
            shutil.copyfileobj(original, copy, 2**23)
    if file_sha256(path) != shard.sha256:
        raise DatasetError("its checksum is wrong")


def _parquet(table: pa.Table) -> bytes:
    content = BytesIO()
    pq.write_table(table, content, write_page_checksum=True)
    return content.getvalue()
