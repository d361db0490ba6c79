"""What an export is made of, and the files that several layouts share."""

import csv
import io
import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from rushes.schemas import scene_members
from rushes.shards.dataset import StoredSample

if TYPE_CHECKING:
    from rushes.schemas.arrays import Pixels

Writer: TypeAlias = Callable[[Path], object]
Row: TypeAlias = dict[str, Any]
CONTROL_QUANTISER = 12


@dataclass(frozen=True)
class Part:
    """The files of one sample, by relative path, and its rows in the layout's list."""

    name: str
    digest: str
    files: dict[str, Writer] = field(default_factory=dict)
    rows: list[Row] = field(default_factory=list)


@dataclass(frozen=True)
class Plan:
    parts: list[Part]
    lists: Callable[[Sequence[Row]], Mapping[str, str | bytes]]
    """The files that name the others, from the rows of the parts that could be written."""
    advice: str
    """How to point the trainer at the export."""


def part_of(sample: StoredSample) -> Part:
    return Part(sample.key, sample.row["digest"])


def is_scene(sample: StoredSample) -> bool:
    return "cameras" in sample.row


def has_member(sample: StoredSample, member: str) -> bool:
    return any(span["name"] == member for span in sample.row["members"])


def copied(sample: StoredSample, member: str) -> Writer:
    return lambda path: path.write_bytes(sample.read(member))


def camera_video(sample: StoredSample, camera: int) -> Writer:
    return copied(sample, scene_members.camera_member(camera, scene_members.COLOUR))


def first_frame(sample: StoredSample) -> Writer:
    def write(path: Path) -> None:
        from PIL import Image

        Image.fromarray(sample.video([0])[0]).save(path, "PNG", compress_level=1)

    return write


def coloured_warp(sample: StoredSample, camera: int) -> Writer:
    def write(path: Path) -> None:
        from rushes.geometry.depth_colours import colour_depth, depth_range

        depth_m = sample.warp(camera=camera)
        span = depth_range(depth_m, sample.mask(camera=camera))
        _encode(sample, map(partial(colour_depth, span=span), depth_m), path)

    return write


def mask_video(sample: StoredSample, camera: int) -> Writer:
    def write(path: Path) -> None:
        import numpy as np

        _encode(sample, (np.dstack([seen * np.uint8(255)] * 3) for seen in sample.mask(camera=camera)), path)

    return write


def json_lines(rows: Iterable[Row]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def csv_text(rows: Sequence[Row], caption_column: str) -> str:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(row | {caption_column: _as_text_cell(row[caption_column])} for row in rows)
    return text.getvalue()


def one_line(caption: str) -> str:
    return " ".join(caption.split())


def _as_text_cell(caption: str) -> str:
    """A leading space, which Wan's tokenizer drops, keeps "=1" from being a formula and "" or "None" from being NaN."""
    caption = one_line(caption)
    return caption if " " in caption and caption[0].isalpha() else f" {caption}"


def _encode(sample: StoredSample, frames: Iterable["Pixels"], path: Path) -> None:
    import cv2

    from rushes.media.picture import RGB_TO_YUV
    from rushes.media.writer import write_full_chroma_clip

    planes = (cv2.transform(frame, RGB_TO_YUV).transpose(2, 0, 1).astype("uint8", order="C") for frame in frames)
    size_px = (sample.row["width"], sample.row["height"])
    write_full_chroma_clip(path, planes, size_px, CONTROL_QUANTISER, sample.row["fps"])
