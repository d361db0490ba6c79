"""HDTF: whole YouTube videos with the authors' annotation files, or clips that were cut from them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from rushes.preprocessing.corpora.findings import CUT_FROM, MISSING, Entry, Findings
from rushes.preprocessing.corpora.times import seconds_of
from rushes.preprocessing.corpora.tree import Tree, annotations_needed, exists, name_of, parent_of, read_text
from rushes.schemas.corpus_config import CorpusConfig
from rushes.schemas.sources import Labels, Reading, Window

CORPUS = "hdtf"
SUBSETS = ("RD", "WDA", "WRA")
TIMES_FILES = tuple(f"{subset}_annotion_time.txt" for subset in SUBSETS)
RAW_FOLDER = "_videos_raw"
SAME_PERSON = {"WhipJimClyburn": "JamesClyburn"}
_PREFIXED = re.compile(r"(RD(?=_Radio)|WDA|WRA)_([A-Z][A-Za-z-]+\d*)(_\d+)?")


@dataclass
class Video:
    subset: str
    name: str
    folder: str = ""
    """Of its annotations."""
    youtube_id: str = ""
    height: str = ""
    intervals: list[str] = field(default_factory=list)
    crops: dict[int, list[str]] = field(default_factory=dict)

    @property
    def full_name(self) -> str:
        return f"{self.subset}_{self.name}"

    def labels(self, suffix: str = "") -> Labels:
        # The radio addresses are numbered, and name no speaker.
        person = "" if self.subset == "RD" else self.name.rstrip("0123456789")
        return Labels(
            corpus=CORPUS,
            name=self.full_name + suffix,
            person=person and f"{CORPUS}/{SAME_PERSON.get(person, person)}",
            recording=f"youtube/{self.youtube_id}" if self.youtube_id else f"{CORPUS}/{self.full_name}",
        )


def read_hdtf(tree: Tree, config: CorpusConfig, findings: Findings) -> None:
    inside = sorted(path for path in tree.annotations if name_of(path) in TIMES_FILES)
    above = tree.nearby(*TIMES_FILES, *(f"HDTF_dataset/{name}" for name in TIMES_FILES))
    files = {name_of(path): path for path in reversed([*inside, *above])}
    whole = tree.videos_by_stem
    cut: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for stem, paths in whole.items() if files else ():
        name, _, number = stem.rpartition("_")
        if number.isdecimal():
            cut[name] += [(int(number), number, path) for path in paths]

    taken: dict[tuple[str, str], str] = {}
    for file in sorted(files.values()):
        for video in _annotated_videos(file):
            raws = [path for name in (video.full_name, video.name, video.youtube_id) for path in whole.get(name, ())]
            clips = [clip for name in (video.full_name, video.name) for clip in cut.get(name, ())]
            tree.videos.difference_update(raws, (path for *_, path in clips))
            if raws or clips or file in inside:
                _add_video(video, raws, clips, taken, findings, counts_missing=file in inside)
    _add_unannotated(tree, findings)


def _add_video(
    video: Video,
    raws: list[str],
    clips: list[tuple[int, str, str]],
    taken: dict[tuple[str, str], str],
    findings: Findings,
    counts_missing: bool,
) -> None:
    """A whole video is preferred to its clips, which lack its sound and may be cropped for another resolution."""
    path = raws[0] if raws else f"{video.folder}/{video.full_name}.mp4"
    if not video.intervals and not clips:
        findings.refuse(Entry(path, labels=video.labels()), "no_annotation", "HDTF gives this video no interval")
    uses_raw = bool(raws and video.intervals)
    for other in [*raws[1:], *(clip for *_, clip in clips if uses_raw)]:
        findings.refuse(Entry(other, labels=video.labels()), "duplicate", CUT_FROM.format(path))
    present = {} if uses_raw else _clips_by_interval(video, clips)
    for index in sorted({*range(len(video.intervals)), *present}):
        labels = video.labels(f"_{index}")
        entries = [Entry(clip, labels=labels) for clip in present.get(index, ())]
        interval = "".join(video.intervals[index : index + 1])
        if not entries:
            try:
                entries = [Entry(path, _reading(video, index), labels)]
            except ValueError as error:
                findings.refuse(Entry(path, labels=labels), "bad_annotation", f"{labels.name}: {error}")
                continue
            if not uses_raw:
                if counts_missing:
                    findings.refuse(entries[0], MISSING, f"{labels.name} ({labels.recording}) was not downloaded")
                continue
            if not entries[0].reading.window:
                findings.remark("HDTF intervals with no crop that fits their video are read uncropped", labels.name)
        first = taken.setdefault((labels.recording, interval or labels.name), labels.name)
        for entry in entries:
            if first == labels.name:
                findings.entries.append(entry)
            else:
                findings.refuse(entry, "duplicate", f"the same interval of the same video as {first}")


def _clips_by_interval(video: Video, clips: list[tuple[int, str, str]]) -> dict[int, list[str]]:
    """The usual downloader writes three digits, and counts only the intervals that have a crop."""
    cropped, found = sorted(video.crops), defaultdict(list)
    for number, digits, path in clips:
        found[cropped[number] if len(digits) == 3 and number < len(cropped) else number].append(path)
    return found


def _reading(video: Video, index: int) -> Reading:
    start, _, end = video.intervals[index].partition("-")
    start_s, end_s = seconds_of(start), seconds_of(end)
    if end_s <= start_s:
        raise ValueError(f"the interval {video.intervals[index]} is empty")
    window = None
    if index in video.crops:
        x, width, y, height = map(int, video.crops[index])
        # A crop that overruns its stated height was measured at some other, unknown one.
        if y + height <= (picture_height := int(video.height or 0)):
            window = Window(
                left=x, top=y, right=x + width, bottom=y + height, unit="pixels", picture_height_px=picture_height
            )
    return Reading(start_s=start_s, end_s=end_s, window=window)


def _annotated_videos(times_file: str) -> Iterator[Video]:
    folder, subset = parent_of(times_file), name_of(times_file).partition("_")[0]
    times, urls, heights, crops = (
        _table(f"{folder}/{subset}_{kind}.txt") for kind in ("annotion_time", "video_url", "resolution", "crop_wh")
    )
    for name in sorted({*urls, *times}):
        match = re.search(r"(?:[?&]v=|youtu\.be/)([\w-]+)", " ".join(urls.get(name, ())))
        intervals = times.get(name, [])
        own_crops = {index: crop for index in range(len(intervals)) if (crop := crops.get(f"{name}_{index}"))}
        yield Video(
            subset, name, folder, match[1] if match else "", "".join(heights.get(name, ())), intervals, own_crops
        )


def _table(path: str) -> dict[str, list[str]]:
    # One of the authors' files has a byte order mark in front of a name.
    with annotations_needed(path):
        lines = read_text(path).replace("\ufeff", "").splitlines() if exists(path) else []
    return {words[0].removesuffix(".mp4"): words[1:] for line in lines if (words := line.split())}


def _add_unannotated(tree: Tree, findings: Findings) -> None:
    for stem, paths in tree.videos_by_stem.items():
        if not (match := _PREFIXED.fullmatch(stem)):
            continue
        for path in tree.videos.intersection(paths):
            tree.videos.remove(path)
            entry = Entry(path, labels=Video(match[1], match[2]).labels(match[3] or ""))
            if name_of(parent_of(path)) == RAW_FOLDER and path not in tree.named:
                findings.refuse(entry, "no_annotation", "name HDTF's folder of annotation files among the inputs")
            else:
                findings.entries.append(entry)
