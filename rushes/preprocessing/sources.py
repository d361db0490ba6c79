"""From the inputs on a command line to fingerprinted sources."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from rushes.preprocessing.corpora.celebv import INFO_FILES, read_celebv
from rushes.preprocessing.corpora.findings import MISSING, Entry, Findings, Unusable, cause_of
from rushes.preprocessing.corpora.fingerprints import KEY_DIGITS, Fingerprints, Print, name_of_content
from rushes.preprocessing.corpora.frames import add_frame_folder, is_a_sequence
from rushes.preprocessing.corpora.hdtf import read_hdtf
from rushes.preprocessing.corpora.list_files import LIST_SUFFIXES
from rushes.preprocessing.corpora.lists import read_list
from rushes.preprocessing.corpora.nersemble import read_nersemble
from rushes.preprocessing.corpora.tree import (
    SOUND_SUFFIXES,
    VIDEO_SUFFIXES,
    Tree,
    check_has_no_secret,
    is_an_outage,
    name_of,
    parent_of,
)
from rushes.preprocessing.corpora.vfhq import read_vfhq
from rushes.schemas.conventions import TRAIN_SPLIT
from rushes.schemas.corpus_config import CorpusConfig
from rushes.schemas.errors import UsageError
from rushes.schemas.location import Location, LocationLike, location_of
from rushes.schemas.sources import Labels, Source
from rushes.storage.files import digest_of

READERS = (read_nersemble, read_hdtf, read_celebv, read_vfhq)
PLAIN = Entry("")


@dataclass
class CorpusCount:
    """Of pieces of footage: a file, a frame folder or an annotated span."""

    found: int = 0
    missing: int = 0
    unusable: int = 0
    passed_over: int = 0
    """Left out on purpose, such as other cameras."""


@dataclass
class Inputs:
    sources: list[Source] = field(default_factory=list)
    copies: list[Source] = field(default_factory=list)
    """The same bytes as one of `sources`, read the same way."""
    unusable: list[Unusable] = field(default_factory=list)
    counts: dict[str, CorpusCount] = field(default_factory=dict)
    """By corpus. Plain footage has the empty name."""
    notes: list[str] = field(default_factory=list)
    _fingerprints: Fingerprints | None = field(default=None, repr=False, compare=False)

    def remember(self, work: Location) -> None:
        """Store the fingerprints for the next run. Only the job that holds `work` may."""
        if self._fingerprints:
            self._fingerprints.remember(work)


def find_sources(
    inputs: Sequence[LocationLike], config: CorpusConfig | None = None, work: "Location | None" = None
) -> Inputs:
    """Each input is a video, a list, or a folder that is searched in depth. Nothing is written."""
    config = config or CorpusConfig()
    tree, findings = Tree(), Findings()
    for file in sorted({file for place in inputs if (file := _add_input(tree, place))}):
        read_list(file, config, _recognise, findings)
    listed, by_lists = {entry.path for entry in findings.entries}, len(findings.entries)
    _recognise(tree, config, findings)
    _add_plain_footage(tree, config, findings, listed)
    # A list that names a file says how it is to be read.
    findings.entries[by_lists:] = [entry for entry in findings.entries[by_lists:] if entry.path not in listed]
    findings.unusable += [Unusable(path, "unreadable", why) for path, why in tree.unreadable.items()]
    if not findings.entries and not findings.unusable:
        raise UsageError(f"no video files in {', '.join(map(str, inputs))} (looked for {VIDEO_SUFFIXES})")

    entries = _with_frame_rates(findings.entries, config)
    fingerprints = Fingerprints(tree, work)
    fingerprints.take(entries)
    found = Inputs(_fingerprints=fingerprints)
    by_key: dict[str, Source] = {}
    for entry in sorted(entries, key=_precedence):
        name = name_of_content(entry)
        if name in fingerprints.unreadable:
            findings.refuse(entry, "unreadable", fingerprints.unreadable[name])
            continue
        source = _source_of(entry, fingerprints.prints[name])
        if (kept := by_key.setdefault(source.key, source)) is not source:
            found.copies.append(source)
            if source.labels.person.casefold() not in ("", kept.labels.person.casefold()):
                both = f"{entry.path} ({kept.labels.person or 'nobody'}, not {source.labels.person})"
                findings.remark("Footage under two people counts as one's alone, in splits and in `remove`", both)
    found.notes = findings.notes()
    found.sources = [by_key[key] for key in sorted(by_key)]
    found.unusable = sorted(findings.unusable)
    found.counts = _counts(found, findings.passed_over)
    return found


def _add_input(tree: Tree, given: LocationLike) -> str | None:
    """Returns the path of a list, which is read later."""
    _check_address(given)
    try:
        path = tree.add(given)
    except (FileNotFoundError, NotADirectoryError):
        raise UsageError(f"{given}: no such file or folder") from None
    except (OSError, ValueError, ImportError) as error:
        if is_an_outage(str(given), error):
            raise
        raise UsageError(f"{given}: {cause_of(error)}") from None
    if path in tree.roots or not path.lower().endswith(LIST_SUFFIXES):
        return None
    tree.videos.remove(path)
    if name_of(path) in INFO_FILES:
        tree.annotations.append(path)
        return None
    return path


def _check_address(given: LocationLike) -> None:
    """Only its text is kept."""
    advice = "Give credentials and servers through the store's environment variables, or download the footage"
    try:
        check_has_no_secret(str(given))
    except ValueError as error:
        raise UsageError(f"an input cannot be used: {error}. {advice}.") from None
    options = getattr(given, "storage_options", None)
    if options and options != getattr(location_of(str(given)), "storage_options", None):
        raise UsageError(f"{given}: an input's storage options do not reach the workers. {advice}.")


def _recognise(tree: Tree, config: CorpusConfig, findings: Findings) -> None:
    if config.recognise:
        for read in READERS:
            read(tree, config, findings)


def _add_plain_footage(tree: Tree, config: CorpusConfig, findings: Findings, listed: set[str]) -> None:
    """Pictures that lie near videos are mostly taken from them, so there they count as footage only when asked."""
    findings.entries += [Entry(path) for path in tree.videos]
    video_folders = {parent_of(e.path) for e in findings.entries if not e.path.lower().endswith(SOUND_SUFFIXES)}
    for folder, names in sorted(tree.pictures.items()):
        if folder in listed or folder in video_folders or not is_a_sequence(names):
            continue
        if folder in tree.roots or config.frame_rate or not video_folders:
            add_frame_folder(findings, folder, names, None, Labels())
        else:
            findings.remark("Folders of numbered pictures are left out unless corpus.frame_rate is set", folder)


def _with_frame_rates(entries: list[Entry], config: CorpusConfig) -> list[Entry]:
    unknown = {at: entry for at, entry in enumerate(entries) if entry.frames and not entry.reading.frame_rate}
    if unknown and not config.frame_rate:
        first = min(unknown.values(), key=lambda entry: entry.path)
        more = f", like {len(unknown) - 1:,} more" if len(unknown) > 1 else ""
        vfhq = " VFHQ's rates differ: name its meta_info folder among the inputs." * (first.labels.corpus == "vfhq")
        raise UsageError(
            f"{first.path} is a folder of frames whose rate is unknown{more}.{vfhq} "
            "To give such folders one rate, use --set corpus.frame_rate=RATE."
        )
    for at, entry in unknown.items():
        entries[at] = entry._replace(reading=entry.reading.model_copy(update={"frame_rate": config.frame_rate}))
    return entries


def _precedence(entry: Entry) -> tuple[bool, bool, bool, bool, list[str]]:
    """Of several copies, one that is held out is kept, or else the one of which most is known."""
    labels = entry.labels
    is_held_out = labels.split not in (None, TRAIN_SPLIT)
    return not labels.is_benchmark, not is_held_out, not labels.person, not labels.corpus, entry.path.split("/")


def _source_of(entry: Entry, content: Print) -> Source:
    key, labels = content.key, entry.labels
    if entry.reading is not PLAIN.reading:
        # The pattern is left out, as the content's key covers the frames that it matches.
        reading = entry.reading.model_dump(exclude_defaults=True, exclude={"frame_pattern"})
        key = digest_of(key, reading)[:KEY_DIGITS] if reading else key
    if content.first_key != content.key and not labels.recording:
        labels = labels.model_copy(update={"recording": content.first_key})  # An edit must not change its split.
    facts = {"key": key, "path": entry.path, "size_bytes": content.size_bytes, "file_key": content.key}
    return Source.model_validate({**facts, "reading": entry.reading, "labels": labels})


def _counts(found: Inputs, passed_over: Counter[str]) -> dict[str, CorpusCount]:
    counts: dict[str, CorpusCount] = defaultdict(CorpusCount)
    for source in found.sources:
        counts[source.labels.corpus].found += 1
    for copy in found.copies:
        counts[copy.labels.corpus].unusable += 1
    for entry in found.unusable:
        counts[entry.corpus].missing += entry.reason == MISSING
        counts[entry.corpus].unusable += entry.reason != MISSING
    for corpus, count in (+passed_over).items():
        counts[corpus].passed_over = count
    return dict(sorted(counts.items()))
