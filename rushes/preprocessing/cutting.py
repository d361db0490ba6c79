"""One source, decoded once, to encoded clips and the rejected spans between them."""

from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic

import numpy as np

from rushes.media.container import BadVideoError, open_container
from rushes.media.read_ahead import read_ahead
from rushes.media.sound import SourceSound
from rushes.media.source_video import SourceVideo
from rushes.media.writer import write_clip
from rushes.preprocessing.segmenting.framing import Framed, Framer, KeptT
from rushes.preprocessing.segmenting.segmenter import Segment, Segmenter
from rushes.preprocessing.segmenting.verdicts import REASON_DETAILS
from rushes.schemas.config import SegmentConfig, VideoConfig
from rushes.schemas.conventions import FPS
from rushes.schemas.records import Clip, Rejection
from rushes.schemas.sources import Source
from rushes.storage.task_context import TaskContext

READ_AHEAD_PIXELS = 60_000_000


@dataclass(frozen=True)
class SourceCutter(Generic[KeptT]):
    source: Source
    framer: Framer[KeptT]
    video: VideoConfig
    segment: SegmentConfig
    context: TaskContext

    def cut(self) -> list[Clip | Rejection]:
        """In order of time, with no gap and no overlap."""
        results: list[Clip | Rejection] = []
        for result in self._results():
            last = results[-1] if results else None
            if isinstance(last, Rejection) and isinstance(result, Rejection) and last.detail == result.detail:
                results[-1] = last.model_copy(update={"end_s": result.end_s})
            else:
                results.append(result)
        return results

    def _results(self) -> Iterator[Clip | Rejection]:
        segmenter = Segmenter(self.framer, self.segment)
        with ExitStack() as stack:
            try:
                video = SourceVideo(stack.enter_context(open_container(self.source.path)))
                sound = None
                if self.video.sound and video.has_sound:
                    sound = SourceSound(stack.enter_context(open_container(self.source.path)))
            except BadVideoError as error:
                yield self._rejection("decode", error.reason, error.detail, 0, 0)
                return
            failure = None
            try:
                depth = min(READ_AHEAD_PIXELS // max(video.pixels, 1) + 1, 4 * FPS)
                ticks = read_ahead(video.ticks(), lambda: depth if self.context.has_spare_core() else 0)
                for tick in stack.enter_context(closing(ticks)):
                    yield from (self._finish(segment, video, sound) for segment in segmenter.add(tick))
                    self.context.report_fraction(video.fraction_read)
            except BadVideoError as error:
                failure = error
            yield from (self._finish(segment, video, sound) for segment in segmenter.finish())
            if failure:
                read_s = segmenter.frames_settled / FPS
                yield self._rejection("decode", failure.reason, failure.detail, read_s, max(video.declared_s, read_s))

    def _finish(self, segment: Segment[KeptT], video: SourceVideo, sound: SourceSound | None) -> Clip | Rejection:
        start_s, end_s = segment.start / FPS, (segment.start + len(segment.kept)) / FPS
        if segment.reason:
            return self._rejection("segment", segment.reason, REASON_DETAILS[segment.reason], start_s, end_s)
        origin_s = video.origin_s or 0.0
        samples = sound.between(origin_s + start_s, origin_s + end_s) if sound else None
        framed = self.framer.frame(segment.kept)
        size_px = (self.video.width, self.video.height)
        encode = partial(write_clip, pictures=framed.pictures, size_px=size_px, crf=self.video.crf, sound=samples)
        name = f"{segment.start:07d}"
        within = segment.glances[1:]
        return Clip(
            source_key=self.source.key,
            start_frame=segment.start,
            frames=len(segment.kept),
            crop=framed.crop,
            has_sound=samples is not None,
            video=self.context.store(f"{name}.mp4", encode),
            face_points=self.context.store(f"{name}.npz", partial(_save_arrays, framed))
            if framed.face_arrays
            else None,
            scores={
                "picture_change": round(float(np.mean([glance.change for glance in within])), 3),
                "camera_motion": round(FPS * float(np.mean([np.hypot(*glance.shift) for glance in within])), 4),
                **framed.scores,
            },
        )

    def _rejection(self, stage: str, reason: str, detail: str, start_s: float, end_s: float) -> Rejection:
        return Rejection(
            source_key=self.source.key, start_s=start_s, end_s=end_s, stage=stage, reason=reason, detail=detail
        )


def _save_arrays(framed: Framed, path: Path) -> None:
    with path.open("wb") as file:
        np.savez(file, allow_pickle=False, **framed.face_arrays)
