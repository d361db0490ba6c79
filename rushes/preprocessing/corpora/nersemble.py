"""NeRSemble: 16 calibrated cameras at 73 fps, in the layouts of v2, of v1 and of the paper's frames."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, NamedTuple

from rushes.preprocessing.corpora.findings import MISSING, Entry, Findings, cause_of
from rushes.preprocessing.corpora.tree import (
    Tree,
    exists,
    first_gap,
    is_an_outage,
    name_of,
    parent_of,
    read_annotation,
    read_text,
)
from rushes.schemas.corpus_config import NERSEMBLE_CAMERAS, CorpusConfig
from rushes.schemas.location import location_of
from rushes.schemas.sources import ColourCorrection, Labels, Reading

CORPUS = "nersemble"
FRAME_RATE = 73
CALIBRATED_SIZE_PX = (2200, 3208)
CHEUNG_TERMS = (3, 4, 5, 7, 8, 10, 11, 14, 16, 17, 19, 20, 22, 35)
SEQUENCES_FILE = "metadata_sequences.csv"
RETIMED = (
    "NeRSemble videos that state another rate are played at 73 fps. If you converted them, set corpus.retime=false. "
    "One of them"
)
_VIDEO = re.compile(r"(.*)/(\d{1,3})/(?:sequences/)?([^/]+)/(?:([^/]+)/)?cam_(\d{9})\.\w+")
_FRAME = re.compile(r"(.*)/(\d{1,3})/sequences/([^/]+)/(frame_(\d+))/([^/]+)")


class Take(NamedTuple):
    root: str
    participant: str
    sequence: str

    @property
    def name(self) -> str:
        return f"{int(self.participant):03d}/{self.sequence}"

    def labels(self, serial: str, calibration: dict[str, Any] | None = None) -> Labels:
        return Labels(
            corpus=CORPUS,
            name=f"{self.name}/cam_{serial}",
            person=f"{CORPUS}/{int(self.participant):03d}",
            recording=f"{CORPUS}/{self.name}",
            calibration=calibration,
        )


class Files(NamedTuple):
    """Cached, as a participant's calibration serves many videos."""

    exists: Callable[[str], bool]
    read_json: Callable[[str], Any]


def read_nersemble(tree: Tree, config: CorpusConfig, findings: Findings) -> None:
    takes: dict[Take, dict[str, Entry]] = defaultdict(dict)
    _claim_frames(tree, takes)
    _claim_videos(tree, Reading(frame_rate=FRAME_RATE if config.retime else None), takes, findings)
    _remark_on_retiming(takes, findings)
    _add_listed_takes(tree, takes, findings)
    files = Files(cache(exists), cache(lambda path: json.loads(read_text(path))))
    for take, cameras in sorted(takes.items()):
        if not any(entry.path in tree.named for entry in cameras.values()):
            for serial in sorted((config.serials or {*NERSEMBLE_CAMERAS}) - {*cameras}):
                absent = Entry(f"{take.root}/{take.name}/cam_{serial}.mp4", labels=take.labels(serial))
                findings.refuse(absent, MISSING, "this camera was not downloaded; corpus.cameras chooses others")
        for serial, entry in sorted(cameras.items()):
            if config.takes_camera(serial) or entry.path in tree.named:
                _add_camera(take, serial, entry._replace(labels=take.labels(serial)), config, files, findings)
            else:
                findings.passed_over[CORPUS] += 1


def _claim_videos(tree: Tree, reading: Reading, takes: dict[Take, dict[str, Entry]], findings: Findings) -> None:
    for path in sorted(path for path in tree.videos if "/cam_" in path):
        if (match := _VIDEO.fullmatch(path)) and match[5] in NERSEMBLE_CAMERAS:
            tree.videos.remove(path)
            if match[4] in (None, "images") and match[3] != "BACKGROUND":
                takes[Take(match[1], match[2], match[3])][match[5]] = Entry(path, reading)
            else:
                findings.passed_over[CORPUS] += 1  # Such as alpha maps.


def _remark_on_retiming(takes: dict[Take, dict[str, Entry]], findings: Findings) -> None:
    """One video speaks for its download. A copy that was converted to 25 fps would play three times too fast."""
    videos = {
        take.root: entry.path
        for take, cameras in takes.items()
        for entry in cameras.values()
        if entry.reading.frame_rate and not entry.frames
    }
    for path in videos.values():
        from rushes.media.container import BadVideoError, open_container
        from rushes.media.footage import is_mistimed
        from rushes.media.packets import VideoTrack

        with suppress(BadVideoError, OSError), open_container(location_of(path)) as container:
            if is_mistimed(VideoTrack(container), FRAME_RATE, None):
                findings.remark(RETIMED, path)


def _claim_frames(tree: Tree, takes: dict[Take, dict[str, Entry]]) -> None:
    series: dict[tuple[Take, str, str], list[tuple[int, str]]] = defaultdict(list)
    for folder in [folder for folder in tree.pictures if "/sequences/" in folder]:
        if folder.endswith("/sequences/BACKGROUND"):
            del tree.pictures[folder]
        elif match := _FRAME.fullmatch(folder):
            for name in tree.pictures.pop(folder):
                if match[6].startswith("images") and name.startswith("cam_") and name[4:13] in NERSEMBLE_CAMERAS:
                    series[Take(match[1], match[2], match[3]), match[6], name].append((int(match[5]), match[4]))
    # `images-2x-73fps` sorts after `images-2x`, and so replaces it.
    for (take, images, name), frames in sorted(series.items()):
        frames.sort()
        step = min((b - a for (a, _), (b, _) in pairwise(frames)), default=1) or 1
        takes[take][name[4:13]] = Entry(
            f"{take.root}/{take.participant}/sequences/{take.sequence}",
            Reading(frame_rate=FRAME_RATE / step, frame_pattern=f"frame_*/{images}/{name}"),
            frames=tuple(f"{folder}/{images}/{name}" for _, folder in frames),
        )


def _add_listed_takes(tree: Tree, takes: dict[Take, dict[str, Entry]], findings: Findings) -> None:
    """So that those which were not downloaded are counted."""
    for file in (path for path in tree.annotations if name_of(path) == SEQUENCES_FILE):
        try:
            for row in csv.DictReader(io.StringIO(read_text(file), newline="")):
                for sequence, mark in row.items():
                    if mark in ("x", "m") and sequence not in ("wears_glasses", "BACKGROUND"):
                        takes.setdefault(Take(parent_of(file), f"{int(row['ID']):03d}", sequence), {})
        except (OSError, ValueError, KeyError, csv.Error) as error:
            findings.remark("Missing NeRSemble sequences cannot be counted", f"{file}: {cause_of(error)}")


def _add_camera(take: Take, serial: str, entry: Entry, config: CorpusConfig, files: Files, findings: Findings) -> None:
    numbers = [int(frame.partition("/")[0].removeprefix("frame_")) for frame in entry.frames]
    if gap := first_gap(numbers, round(FRAME_RATE / (entry.reading.frame_rate or FRAME_RATE))):
        return findings.refuse(entry, "missing_frames", gap)
    own = f"{take.root}/{take.participant}"
    camera_files = (
        f"{own}/calibration/camera_params.json",
        f"{take.root}/camera_params/{take.participant}/camera_params.json",
        f"{own}/camera_params.json",
    )
    colour_files = (
        f"{own}/calibration/color_calibration.json",
        f"{take.root}/color_correction/{take.participant}/{serial}.npy",
        f"{own}/annotations/{take.sequence}/color_correction/{serial}.npy",
    )
    calibration = colour = None
    try:
        if file := next(filter(files.exists, camera_files), ""):
            calibration = _calibration(files.read_json(file), serial)
        else:
            findings.remark("NeRSemble videos with no camera_params.json carry no calibration", entry.labels.name)
        if config.correct_colour and (file := next(filter(files.exists, colour_files), "")):
            colour = _affine(file) if file.endswith(".npy") else _cheung(files.read_json(file)[serial])
        elif config.correct_colour:
            findings.remark("NeRSemble videos with no colour calibration keep their colours", entry.labels.name)
    except (OSError, ValueError, LookupError, TypeError, EOFError) as error:
        if is_an_outage(own, error):
            raise
        return findings.refuse(entry, "bad_annotation", f"{file}: {cause_of(error)}")
    reading = entry.reading.model_copy(update={"colour": colour})
    return findings.entries.append(entry._replace(reading=reading, labels=take.labels(serial, calibration)))


def _calibration(parameters: dict[str, Any], serial: str) -> dict[str, Any]:
    import numpy as np

    intrinsics = np.array(parameters["intrinsics"], float).reshape(3, 3)
    camera_to_world = np.linalg.inv(np.array(parameters["world_2_cam"][serial], float).reshape(4, 4))
    width, height = CALIBRATED_SIZE_PX
    return {
        "camera": serial,
        "intrinsics": intrinsics.tolist(),
        "image_size_px": [parameters.get("width", width), parameters.get("height", height)],
        "camera_to_world": camera_to_world.tolist(),
    }


def _cheung(matrix: Any) -> ColourCorrection:
    if len(matrix) != 3 or {len(row) for row in matrix} not in [{terms} for terms in CHEUNG_TERMS]:
        raise ValueError("a colour matrix must have three rows of Cheung-2004 terms")
    return ColourCorrection(kind="cheung", matrix=matrix)


def _affine(file: str) -> ColourCorrection:
    """The stored 3x3 block multiplies a row of RGB, although the offset beside it is a column."""
    import numpy as np

    stored = np.load(io.BytesIO(read_annotation(file)), allow_pickle=False)
    if stored.shape not in ((3, 4), (4, 4)):
        raise ValueError(f"a colour matrix must be 3x4 or 4x4, and this is {stored.shape}")
    return ColourCorrection(kind="affine", matrix=np.column_stack([stored[:3, :3].T, stored[:3, 3]]).tolist())
