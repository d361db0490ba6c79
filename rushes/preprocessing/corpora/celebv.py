"""CelebV-HQ and CelebV-Text: a JSON file of clips, with whole YouTube videos or the clips cut from them."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from rushes.preprocessing.corpora.findings import MISSING, Entry, Findings, cause_of
from rushes.preprocessing.corpora.tree import Tree, annotations_needed, name_of, parent_of, read_text, stem_of
from rushes.schemas.corpus_config import CorpusConfig
from rushes.schemas.sources import Labels, Reading, Window

HQ, TEXT = "celebv-hq", "celebv-text"
INFO_FILES = {"celebvhq_info.json": HQ, "celebvtext_info.json": TEXT}
MARGIN = 0.02
CAPTION_FOLDERS = ("face", "action", "emotion", "light")
"""How the names of the caption downloads begin, in the order in which their sentences are joined."""
_CLIP = re.compile(r"(([\w-]{11})_\d+)(?:_(\d+))?")
_FOLDER = re.compile(r"(?:downloaded_)?celebv[-_]?(hq|text)", re.IGNORECASE)

Numbered = dict[str, dict[int, list[str]]]
"""Files by the clip's key and by the suffix after it, or -1 for none."""


def read_celebv(tree: Tree, config: CorpusConfig, findings: Findings) -> None:
    inside = sorted(path for path in tree.annotations if name_of(path) in INFO_FILES)
    files = {INFO_FILES[name_of(path)]: path for path in reversed([*inside, *tree.nearby(*INFO_FILES)])}
    by_stem = tree.videos_by_stem
    cut = _numbered([path for stem, paths in by_stem.items() if "_" in stem for path in paths])
    texts = _numbered([path for path in tree.annotations if config.captions and _caption_rank(path) is not None])
    for corpus, file in sorted(files.items()):
        with annotations_needed(file):
            listed = _listed_clips(json.loads(read_text(file)))
        for key, records in listed.items():
            youtube_id = str(records[0].get("ytb_id") or key[:11])
            raws = by_stem.get(youtube_id, [])
            clips = {
                suffix: own
                for suffix, paths in ({-1: by_stem.get(key, [])} | cut.get(key, {})).items()
                if (own := [path for path in paths if _corpus_of(path) in (None, corpus) and path in tree.videos])
            }
            paths = [path for own in clips.values() for path in own]
            tree.videos.difference_update(raws, paths)
            if not raws and paths:
                captions = texts.get(key, {}) if corpus == TEXT else {}
                findings.entries += _cut_entries(corpus, youtube_id, clips, captions, len(records))
                records = records[len(clips) :]
            elif raws:
                findings.passed_over[corpus] += len(paths)
            if raws or file in inside:
                path = raws[0] if raws else f"{parent_of(file)}/{youtube_id}.mp4"
                labels = Labels(corpus=corpus, name=key, recording=f"youtube/{youtube_id}")
                captions = texts.get(key, {}) if corpus == TEXT and raws else {}
                _add_spans(Entry(path, labels=labels), bool(raws), records, captions, findings)
    _add_unlisted(tree, cut, texts, findings)


def _add_spans(
    whole: Entry, is_there: bool, records: list[dict[str, Any]], texts: dict[int, list[str]], findings: Findings
) -> None:
    entries = []
    for record in records:
        try:
            entries.append(whole._replace(reading=_reading(record)))
        except (ValueError, LookupError, TypeError) as error:
            findings.refuse(whole, "bad_annotation", f"{whole.labels.name}: {cause_of(error)}")
    # Clips that share a key have caption files that are numbered in the order of time.
    entries.sort(key=lambda entry: entry.reading.start_s or 0)
    captions = [texts[suffix] for suffix in sorted(texts)] if len(texts) == len(entries) else [[]] * len(entries)
    for entry, files in zip(entries, captions, strict=True):
        if is_there:
            findings.entries.append(entry._replace(labels=entry.labels.model_copy(update={"caption": _caption(files)})))
        else:
            findings.refuse(entry, MISSING, f"{entry.labels.name} was not downloaded")


def _cut_entries(
    corpus: str, youtube_id: str, clips: dict[int, list[str]], texts: dict[int, list[str]], listed: int
) -> Iterator[Entry]:
    for suffix, paths in sorted(clips.items()):
        is_unambiguous = suffix < 0 and len(texts) == listed == 1
        caption = _caption(next(iter(texts.values())) if is_unambiguous else texts.get(suffix, []))
        for path in paths:
            labels = Labels(corpus=corpus, name=stem_of(path), recording=f"youtube/{youtube_id}", caption=caption)
            yield Entry(path, labels=labels)


def _add_unlisted(tree: Tree, cut: Numbered, texts: Numbered, findings: Findings) -> None:
    """Clips are often passed on without the JSON file. Then only their folder's name tells."""
    for key, clips in cut.items():
        for suffix, paths in clips.items():
            for path in paths:
                if path in tree.videos and (corpus := _corpus_of(path)):
                    tree.videos.remove(path)
                    captions = texts.get(key, {}) if corpus == TEXT else {}
                    findings.entries += _cut_entries(corpus, key[:11], {suffix: [path]}, captions, 1)


def _listed_clips(document: Any) -> dict[str, list[dict[str, Any]]]:
    """Releases differ: the clips lie at the top, under `clips`, or under `clips_set1` and `clips_set2`."""
    if not isinstance(document, dict):
        raise ValueError("expected a JSON object of clips")
    groups = [group for name, group in document.items() if re.fullmatch(r"clips(_set\d+)?", name)] or [document]
    listed = defaultdict(list)
    for group in groups:
        for key, record in group.items() if isinstance(group, dict) else ():
            if isinstance(record, dict) and key != "meta_info":
                listed[key].append(record)
    return listed


def _reading(record: dict[str, Any]) -> Reading:
    duration = record["duration"]
    unit = "sec" if "start_sec" in duration else "frame"  # Both hold seconds.
    start_s, end_s = float(duration[f"start_{unit}"]), float(duration[f"end_{unit}"])
    if not 0 <= start_s < end_s:
        raise ValueError(f"it runs from {start_s:g} to {end_s:g} s")
    left, top, right, bottom = (float(record["bbox"][side]) for side in ("left", "top", "right", "bottom"))
    if right <= left or bottom <= top:
        raise ValueError("its box is empty")
    window = Window(
        left=left,
        top=top,
        right=right,
        bottom=bottom,
        unit="pixels" if max(right, bottom) > 2 else "picture",
        margin=MARGIN,
        is_squared=True,
    )
    return Reading(start_s=start_s, end_s=end_s, window=window)


def _numbered(paths: list[str]) -> Numbered:
    found: Numbered = {}
    for path in paths:
        if match := _CLIP.fullmatch(stem_of(path)):
            found.setdefault(match[1], {}).setdefault(int(match[3] or -1), []).append(path)
    return found


def _corpus_of(path: str) -> str | None:
    """By the nearest folder that is named after one."""
    kinds = [match[1].lower() for part in path.split("/")[:-1] if (match := _FOLDER.match(part))]
    return f"celebv-{kinds[-1]}" if kinds else None


def _caption_rank(path: str) -> int | None:
    folder = name_of(parent_of(path)).lower()
    ranks = (rank for rank, start in enumerate(CAPTION_FOLDERS) if folder.startswith(start))
    return next(ranks, None) if path.endswith(".txt") else None


def _caption(files: list[str]) -> str:
    """A file's lines say the same in other words, so the first of each is taken."""
    lines = []
    for file in sorted(files, key=lambda file: (_caption_rank(file), file)):
        try:
            lines += read_text(file).strip().splitlines()[:1]
        except (OSError, ValueError):
            return ""  # The caption model then describes the clip.
    return " ".join(line.strip() for line in lines)
