"""Finding each case's generated video, and making sure that its frames correspond to the real ones."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rushes.schemas.errors import RushesError
from rushes.schemas.evaluation import ProtocolConfig
from rushes.trainers.metrics.protocols import Case
from rushes.trainers.metrics.videos import Video, only_one, video_at, videos_in

SAME_RATE = 0.005
"""As a share. It lets 29.97 pass for 30."""
SAME_PROPORTIONS = 0.01
MAX_FAULTS_LISTED = 20
SOURCE_SUFFIX = ".source"


@dataclass(frozen=True)
class Entry:
    """A case with a method's answer to it."""

    case: Case
    generated: Video
    has_first_frame: bool


def entries_in(folder: Path, cases: Sequence[Case], options: ProtocolConfig) -> list[Entry]:
    found, entries, faults = videos_in(folder), [], []
    for case in cases:
        try:
            if case.name not in found:
                raise RushesError(f"{folder / case.name}.mp4 is missing")
            if case.trajectory and (source := found.get(case.name + SOURCE_SUFFIX)):
                case = _with_source(case, video_at(only_one(source)), options)
            video = video_at(only_one(found[case.name]))
            _check(case, video, options)
            entries.append(Entry(case, video, options.has_first_frame))
        except RushesError as error:
            faults.append(str(error))
    raise_faults(faults, f"of {len(cases)} generated video(s) cannot be scored")
    return entries


def raise_faults(faults: list[str], summary: str) -> None:
    """All at once, so that they can be mended at once."""
    if faults:
        lines = [fault if fault.isprintable() else ascii(fault) for fault in faults[:MAX_FAULTS_LISTED]]
        more = [f"and {len(faults) - len(lines)} more"] if len(faults) > len(lines) else []
        raise RushesError("\n  ".join([f"{len(faults)} {summary}:", *lines, *more]))


def _with_source(case: Case, source: Video, options: ProtocolConfig) -> Case:
    """A method has its own size and rate. The source as it saw it stands in for the original."""
    take, shape = case.real._replace(video=source), source.shape
    if shape.frames < 2:
        raise RushesError(f"{source.label} has one frame: nothing is left to score")
    frames = min(shape.frames, options.frames or shape.frames)
    return replace(case, reference=take, real=take, frames=frames, size_px=options.size_px or shape.size_px)


def _check(case: Case, video: Video, options: ProtocolConfig) -> None:
    shape, real = video.shape, case.real.video
    frames = shape.frames + (not options.has_first_frame)
    if frames not in (case.frames, real.shape.frames):
        wanted = case.frames - (not options.has_first_frame)
        hint = "To score only the first N of each, set protocol.frames=N and generate N"
        if options.has_first_frame and frames + 1 in (case.frames, real.shape.frames):
            hint = "If it leaves out the first frame, set protocol.has_first_frame=false"
        raise RushesError(f"{video.label} has {shape.frames} frames, and {real.label} calls for {wanted}. {hint}")
    if options.check_rate and shape.fps and real.shape.fps and abs(shape.fps / real.shape.fps - 1) > SAME_RATE:
        raise RushesError(
            f"{video.label} runs at {shape.fps:.5g} fps, and {real.label} at {real.shape.fps:.5g}. "
            "If the frames correspond all the same, set protocol.check_rate=false"
        )
    (width, height), allowed_px = shape.size_px, (case.size_px, real.shape.size_px)
    is_alike = any(abs(width / height * other[1] / other[0] - 1) < SAME_PROPORTIONS for other in allowed_px)
    if shape.size_px != case.size_px and not (options.size_px and is_alike):
        hint = "Its proportions differ" if options.size_px else "To scale both, set protocol.width and protocol.height"
        raise RushesError(
            "{} is {}x{}, and {} calls for {}x{}. {}".format(
                video.label, width, height, real.label, *case.size_px, hint
            )
        )
