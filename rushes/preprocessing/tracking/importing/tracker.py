"""A track from elsewhere as a Tracker: found by name, then fitted to the clip's frames and crop."""

from dataclasses import dataclass

import numpy as np

from rushes.media.frame_times import frame_times_of
from rushes.preprocessing.head.flame_files import FlameFiles
from rushes.preprocessing.tracking.failure import TrackFailure
from rushes.preprocessing.tracking.importing.finding import FoundTrack, Match
from rushes.preprocessing.tracking.importing.formats import open_track
from rushes.preprocessing.tracking.pixel3dmm.checkout import MAX_FRAMES
from rushes.preprocessing.tracking.reframing import cropped, resampled
from rushes.preprocessing.tracking.tracker import ClipEvidence
from rushes.schemas.records import Clip, Crop
from rushes.schemas.sources import Source
from rushes.schemas.track import Track
from rushes.schemas.track_config import TrackConfig

MAX_ASPECT_ERROR = 0.01
"""A smaller copy's sides are rounded."""


@dataclass(frozen=True)
class ImportedTracker:
    """For one clip."""

    config: TrackConfig
    record: Clip
    match: Match | None

    def track(self, clip: ClipEvidence) -> Track:
        if self.match is None:
            raise TrackFailure("no_track", f"no track is named after its video, or after its key, {self.record.key}")
        found, *others = self.match.tracks
        if others:
            raise TrackFailure("bad_track", f"both {found.path} and {others[0].path} are tracks of {found.name}")
        if self.match.namesake:
            raise TrackFailure("bad_track", f"{found.path} may as well be the track of {self.match.namesake}")
        if self.match.source:
            return self._from_whole_video(found, self.match.source, clip.size_px)
        picture_px = clip.size_px, clip.size_px
        opened = open_track(found, picture_px, FlameFiles.at(self.config.flame), self.config.flame_version)
        if not np.array_equal(opened.numbers, np.arange(self.record.frames)):
            detail = f"{found.path} has {len(opened.numbers)} frames, and not the clip's own {self.record.frames}"
            raise TrackFailure("bad_track", detail)
        whole = Crop(x=0, y=0, width=clip.size_px, height=clip.size_px)
        return _in_crop(opened.read(opened.numbers), found, picture_px, whole, clip.size_px)

    def _from_whole_video(self, found: FoundTrack, source: Source, size_px: int) -> Track:
        footage = frame_times_of(source)
        opened = open_track(found, footage.size_px, FlameFiles.at(self.config.flame), self.config.flame_version)
        ticks = self.record.start_frame + np.arange(self.record.frames)
        fps = self.config.import_fps or opened.usual_fps
        # A track at another rate can lie well on a calm face, with every word out of time.
        if opened.given_frames is not None and abs(opened.given_frames - footage.count(fps)) > 1:
            raise TrackFailure(
                "bad_track",
                f"{found.path} was made from {opened.given_frames} frames, but the video has {footage.count(fps)}"
                f"{f' at {fps:g} fps' if fps else ''}. If it was converted to another rate first, set track.import_fps",
            )
        wanted = footage.numbers_at(ticks, fps, opened.given_frames or footage.count(fps))
        needed = np.unique([np.floor(wanted), np.ceil(wanted)]).astype(int)
        if len(missing := np.setdiff1d(needed, opened.numbers)):
            is_at_limit = found.kind == "pixel3dmm" and len(opened.numbers) == MAX_FRAMES
            hint = f". Pixel3DMM stops after {MAX_FRAMES} frames" if is_at_limit else ""
            raise TrackFailure("no_track", f"{found.path} has no frame {missing[0]}{hint}")
        track = opened.read(np.searchsorted(opened.numbers, needed))
        track = resampled(track, np.interp(wanted, needed, np.arange(len(needed))))
        return _in_crop(track, found, footage.size_px, self.record.crop, size_px)


def _in_crop(track: Track, found: FoundTrack, picture_px: tuple[int, int], crop: Crop, size_px: int) -> Track:
    """The tracker may have been given a smaller copy of the pictures."""
    is_same_size = np.abs(track.image_size_px - picture_px).max() <= 1  # We leave off an odd last row or column.
    scale = np.ones(2) if is_same_size else track.image_size_px.astype(float) / picture_px
    if not abs(scale[0] - scale[1]) < MAX_ASPECT_ERROR * scale.min():
        theirs, ours = ("{:g}x{:g}".format(*size) for size in (track.image_size_px, picture_px))
        raise TrackFailure("bad_track", f"{found.path} is a track of {theirs} pictures, but the video is {ours}")
    return cropped(track, scale * [crop.x, crop.y], scale * [crop.width, crop.height], size_px)
