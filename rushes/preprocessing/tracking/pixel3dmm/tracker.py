"""Pixel3DMM as a Tracker."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from rushes.media.clip_reader import read_frames
from rushes.preprocessing.tracking.failure import TrackFailure
from rushes.preprocessing.tracking.pixel3dmm.checkout import FRAMES, MAX_FRAMES, PREPROCESSED, RESULTS
from rushes.preprocessing.tracking.pixel3dmm.results import Results
from rushes.preprocessing.tracking.pixel3dmm.running import Run
from rushes.preprocessing.tracking.reframing import cropped
from rushes.preprocessing.tracking.tracker import ClipEvidence
from rushes.schemas.conventions import FPS
from rushes.schemas.errors import SetupError
from rushes.schemas.track import Track

NAME = "clip"
"""Plain, since it splits a name at commas, takes digits for a number, and replaces `npy` wherever it occurs."""
BORDER_SHARE, BORDER_GREY = 0.25, (128, 128, 128)
"""Where its crop would pass one edge of a picture, it also cuts as much off the next side, face and all."""


@dataclass(frozen=True)
class Pixel3dmmTracker:
    """For one clip."""

    run: Run

    def track(self, clip: ClipEvidence) -> Track:
        frames, folder, checkout = len(clip.presence), self.run.folder, self.run.checkout
        if frames > MAX_FRAMES:
            raise TrackFailure("too_long", f"{frames} frames are past Pixel3DMM's limit of {MAX_FRAMES}")
        border_px = round(BORDER_SHARE * clip.size_px)
        _write_pictures(clip.video, frames, border_px, folder / FRAMES / NAME)
        self.run.track(NAME, frames)
        (checkpoints,) = (folder / RESULTS).glob(f"{NAME}_*/checkpoint")
        results, side_px = Results(checkpoints.parent, folder / PREPROCESSED / NAME), clip.size_px + 2 * border_px
        try:
            track = results.track(np.arange(frames), (side_px, side_px), checkout.flame, checkout.flame_version)
        except TrackFailure as failure:
            if failure.reason == "diverged":
                raise
            raise SetupError(f"{checkout.root} writes results that rushes cannot use: {failure.detail}") from None
        return cropped(track, np.full(2, border_px), np.full(2, clip.size_px), clip.size_px)


def _write_pictures(video: Path, frames: int, border_px: int, folder: Path) -> None:
    """Given a video, it would hold it whole in memory, and leave colours and frame count to its own ffmpeg."""
    folder.mkdir(parents=True)
    mp4 = video.read_bytes()
    for start in range(0, frames, FPS):
        for index, rgb in enumerate(read_frames(mp4, range(start, min(start + FPS, frames))), start):
            picture = cv2.copyMakeBorder(
                rgb[..., ::-1], border_px, border_px, border_px, border_px, cv2.BORDER_CONSTANT, value=BORDER_GREY
            )
            (folder / f"{index:05d}.png").write_bytes(cv2.imencode(".png", picture)[1].tobytes())
