"""Which of the folder's animations a character can perform, and which of those are worth filming."""

from collections import Counter
from collections.abc import Callable

from rushes.rendering.assets.characters import Character
from rushes.rendering.assets.clips import read_clip
from rushes.rendering.assets.faults import AssetError, reading_asset
from rushes.rendering.assets.memo import Memo
from rushes.rendering.assets.models import Model
from rushes.rendering.assets.retargeting import shares_bones
from rushes.rendering.assets.survey import ClipSummary, Survey
from rushes.schemas.section import Section
from rushes.storage.files import digest_of

MAX_BORROWED_CLIPS = 200

ClipPool = dict[frozenset[str], list[tuple[str, ClipSummary]]]


class Performance(Section):
    file: str
    index: int
    speed_heights_per_s: float


class Repertoire(Section):
    height_range_m: tuple[float, float]
    performances: dict[str, Performance]
    """By name: `Walk` in the character's own file, `moves/basic.glb#Walk` in another."""
    left_out: dict[str, str]
    """The reason, by name."""

    def reasons(self) -> str:
        counts = Counter(self.left_out.values())
        return "; ".join(f"{reason}: {count}" for reason, count in counts.most_common())


def clips_by_skeleton(surveys: dict[str, Survey]) -> ClipPool:
    """The characters of a kit each carry a copy of the same clips, which is listed once.

    Files of animations alone are never taken for copies, since some exporters give every clip the same name.
    """
    pool: ClipPool = {}
    seen: set[tuple[frozenset[str], str, float]] = set()
    for file, found in surveys.items():
        skeleton = frozenset(name for name in found.bone_names if name)
        for clip in found.clips:
            if found.kind == "animations" or (skeleton, *_likeness(clip)) not in seen:
                pool.setdefault(skeleton, []).append((file, clip))
                seen.add((skeleton, *_likeness(clip)))
    return pool


def repertoire(name: str, surveys: dict[str, Survey], pool: ClipPool, open_model: Callable[[str], Model]) -> Repertoire:
    candidates = _candidates(name, surveys, pool)
    files = sorted({name, *(file for file, _ in candidates)})
    memo = Memo("repertoire", name, [surveys[file].sha256 for file in files], [(f, c.index) for f, c in candidates])
    if known := memo.recall(Repertoire):
        return known
    with reading_asset():
        own = open_model(name)
        character = Character(own.rig())
    performances: dict[str, Performance] = {}
    left_out: dict[str, str] = {}
    model = own
    for file, clip in candidates:
        label = clip.name if file == name else f"{file}#{clip.name}"
        while label in performances or label in left_out:
            label += f"#{clip.index}"
        if model.file.name != file:
            model = open_model(file)
        try:
            with reading_asset():
                motion = character.measure(read_clip(model.file, model.hierarchy, clip.index))
        except AssetError as error:
            left_out[label] = str(error)
            continue
        if motion.flaw:
            left_out[label] = motion.flaw
        else:
            performances[label] = Performance(file=file, index=clip.index, speed_heights_per_s=motion.travel_speed)
    return memo.keep(
        Repertoire(height_range_m=character.height_range_m(), performances=performances, left_out=left_out)
    )


def _likeness(clip: ClipSummary) -> tuple[str, float]:
    return clip.name, round(clip.duration_s, 3)


def _candidates(name: str, surveys: dict[str, Survey], pool: ClipPool) -> list[tuple[str, ClipSummary]]:
    """Its own clips, then others' in the order of their files."""
    own = surveys[name]
    seen = {_likeness(clip) for clip in own.clips}
    borrowed = []
    for skeleton, clips in pool.items():
        if shares_bones(own.bone_weights, skeleton):
            for file, clip in clips:
                if surveys[file].kind == "animations" or _likeness(clip) not in seen:
                    borrowed.append((file, clip))
                    seen.add(_likeness(clip))
    if len(borrowed) > MAX_BORROWED_CLIPS:  # Each character gets another selection.
        borrowed = sorted(borrowed, key=lambda entry: digest_of(name, entry[0], entry[1].index))[:MAX_BORROWED_CLIPS]
    return [(name, clip) for clip in own.clips] + sorted(borrowed, key=lambda entry: (entry[0], entry[1].index))
