"""Tracking the one face of a portrait, or of a driving video of any length."""

import logging
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np

from rushes.media.picture import Picture
from rushes.media.playback import Playback
from rushes.media.ticks import Tick
from rushes.preprocessing.faces.follower import TAKEOVER_SIZE_RATIO, Sighting
from rushes.preprocessing.faces.networks import FaceNetworks
from rushes.preprocessing.head.flame_files import FlamePlaces
from rushes.preprocessing.segmenting.face_framing import MAX_SHARE_OUTSIDE, Face, FaceFrame, FaceFramer
from rushes.preprocessing.segmenting.framing import Framed
from rushes.preprocessing.segmenting.glance import glance_at
from rushes.preprocessing.segmenting.series import runs
from rushes.preprocessing.tracking.acting import Acting
from rushes.preprocessing.tracking.failure import TrackFailure
from rushes.schemas.arrays import Ints
from rushes.schemas.config import FaceConfig
from rushes.schemas.errors import RushesError
from rushes.schemas.generation_config import RetargetConfig
from rushes.schemas.records import Crop
from rushes.schemas.track import Track

CROP_SIDE_PX = 512
SMALLEST_FACE_PX = 32
PIECE_FRAMES, SHARED_FRAMES = 250, 12
"""A piece is as long as a training clip at most, and fades into the next."""
STILL_LOOKS, LOOKS_FOR_OTHERS = 64, 10
"""The follower searches a picture part by part, and for further faces only now and then."""
KEPT_PICTURES = 64
Fit: TypeAlias = Callable[[Framed], Track]
_log = logging.getLogger("rushes")


@dataclass(frozen=True)
class Driver:
    acting: Acting
    pictures: list[Picture]
    """Some crops of the face, evenly spread in time."""


@dataclass(frozen=True)
class FaceReader:
    networks: FaceNetworks
    fit: Fit
    crop_scale: float
    config: RetargetConfig
    flame: FlamePlaces = None

    def portrait(self, picture: Picture, path: Path) -> tuple[Crop, Track]:
        """The crop that training would give a head that does not move, and one frame's track within it."""
        framer, glance = self._framer(), glance_at(Tick(picture, False, False), None)
        looks = (framer.keep(picture, glance) for _ in range(STILL_LOOKS))
        if (first := next((look for look in looks if look.face), None)) is None:
            raise RushesError(f"{path}: no face was found. It must be upright, and not a small part of the picture.")
        seen = [first, *(framer.keep(picture, glance) for _ in range(LOOKS_FOR_OTHERS))]
        for look in seen:
            _require_one_face(look, picture, f"{path}", "portrait_part")
        look = next(look for look in reversed(seen) if look.face)
        assert look.face
        if look.face.head.share_outside > MAX_SHARE_OUTSIDE:
            raise RushesError(f"{path}: too much of the face is cut off by the picture's edge.")
        if look.face.head.face_px < FaceConfig().min_size_px:
            _log.warning("%s: the face is only %.0f pixels high, so it will be blurred.", path, look.face.head.face_px)
        framed = framer.frame([look])
        track = self._fitted(framed, f"{path}")
        if track.confidence[0] < self.config.min_confidence:
            raise RushesError(f"{path}: no head fits the face well (confidence {track.confidence[0]:.2f}).")
        return framed.crop, track

    def driver(self, video: Playback, ticks: Iterable[Tick]) -> Driver:
        framer = self._framer()
        parts: list[Acting] = []
        numbers: list[int] = []
        pictures: dict[int, Picture] = {}
        stride = 1
        for piece in _pieces(framer, self._faces(framer, video, ticks)):
            framed, shared = framer.frame(list(piece.values())), len(piece.keys() & numbers[-SHARED_FRAMES:])
            track = self._fitted(framed, f"{video.path}, from {video.time_s(min(piece)):.2f} s")
            acting, scale = Acting.of(track, self.flame), framed.crop.width / CROP_SIDE_PX
            place_px = acting.place_px * scale + [framed.crop.x, framed.crop.y]
            acting = replace(acting, place_px=place_px, px_per_m=acting.px_per_m * scale)
            parts += _faded(parts.pop(), acting, shared) if shared else [acting]
            numbers += list(piece)[shared:]
            pictures |= dict(zip(piece, framed.pictures, strict=True))
            while len(pictures := _one_in(stride, pictures)) > KEPT_PICTURES:
                stride *= 2
        if not parts:
            raise RushesError(f"{video.path}: no face was found.")
        return Driver(self._bridged(Acting.joined(parts), np.array(numbers), video), list(pictures.values()))

    def _framer(self) -> FaceFramer:
        config = FaceConfig(min_size_px=SMALLEST_FACE_PX, crop_scale=self.crop_scale)
        return FaceFramer(self.networks, config, CROP_SIDE_PX)

    def _fitted(self, framed: Framed, where: str) -> Track:
        try:
            return self.fit(framed)
        except TrackFailure as failure:
            raise RushesError(f"{where}: the tracker failed ({failure.reason}): {failure.detail}") from None

    def _faces(self, framer: FaceFramer, video: Playback, ticks: Iterable[Tick]) -> Iterator[tuple[int, FaceFrame]]:
        """The frames that show the driver. Where there are others, a face in another place is not the driver's."""
        glance, look, last, last_number, has_company = None, None, None, -1, False
        for number, tick in enumerate(ticks):
            glance = glance_at(tick, glance)
            look = look if look and tick.is_repeat else framer.keep(tick.picture, glance)
            has_company |= len(look.sighting.other_boxes) > 0
            if look.face and (last is None or number < video.fps):
                _require_one_face(look, tick.picture, f"{video.path}, at {video.time_s(number):.2f} s", "driver_part")
            if look.face and not (last and has_company and _is_elsewhere(look.face, last)):
                self._require_short(range(last_number + 1, number), video, has_company)
                last, last_number = look.face, number
                yield number, FaceFrame(Sighting(look.sighting.face), look.face)
            elif last and has_company:
                self._require_short(range(last_number + 1, number + 1), video, has_company)
        if has_company and last:
            _log.warning("%s shows other faces too. The one that was largest at first is followed.", video.path)

    def _require_short(self, lost: range, video: Playback, has_company: bool = False) -> None:
        if len(lost) > self.config.max_gap_s * video.fps:
            other = (
                " If it is another person's that should be followed, set animate.driver_part." if has_company else ""
            )
            raise RushesError(
                f"{video.path}: the face is lost from {video.time_s(lost.start):.2f} s to {video.time_s(lost.stop):.2f}"
                " s. Leave that out with source.start_s or source.end_s, or raise animate.max_gap_s to glide over it."
                + other
            )

    def _bridged(self, acting: Acting, numbers: Ints, video: Playback) -> Acting:
        """For every frame. Across a gap the head glides; before its first sighting and after its last, it is still."""
        rows = np.flatnonzero(acting.confidence >= self.config.min_confidence)
        if not len(rows):
            raise RushesError(f"{video.path}: no head fits the face well in any frame.")
        frames = np.arange(video.frames)
        is_known = np.isin(frames, numbers[rows])
        gaps = [range(start, end) for known, start, end in runs(is_known.tolist()) if not known]
        for gap in gaps:
            self._require_short(gap, video)
        if gaps:
            message = "%s: the face is lost in %d frame(s), first at %.2f s. The head glides over them."
            _log.warning(message, video.path, (~is_known).sum(), video.time_s(gaps[0].start))
        places = np.interp(frames, numbers[rows], np.arange(len(rows)))
        before, after = (acting.at(rows[rounded(places).astype(int)]) for rounded in (np.floor, np.ceil))
        return replace(before.toward(after, places % 1), confidence=before.confidence * is_known)


def _pieces(framer: FaceFramer, faces: Iterator[tuple[int, FaceFrame]]) -> Iterator[dict[int, FaceFrame]]:
    """Runs of frames that one steady crop holds, by number. Each begins with the last few of the one before."""
    waiting: list[tuple[int, FaceFrame]] = []
    shared = 0

    def held(first: int) -> int:
        """How many frames from there on one crop holds."""
        return int(np.argmin([*framer.can_frame([look for _, look in waiting[first:]])[0, 1:], False])) + 1

    while True:
        while len(waiting) < PIECE_FRAMES and (face := next(faces, None)):
            waiting.append(face)
        if len(waiting) == shared:
            return
        if (count := held(0)) <= shared:  # The head has jumped, as at a cut.
            count, waiting, shared = held(shared), waiting[shared:], 0
        yield dict(waiting[:count])
        shared = min(SHARED_FRAMES, (count - shared) // 2)
        waiting = waiting[count - shared :]


def _faded(earlier: Acting, later: Acting, shared: int) -> list[Acting]:
    """Each piece has its own estimate of the head's size and joint, so the later is moved on to the earlier."""
    ending, opening = earlier.at(slice(-shared, None)), later.at(slice(shared))
    later = replace(
        later,
        place_px=later.place_px + (ending.place_px - opening.place_px).mean(axis=0),
        px_per_m=later.px_per_m * (ending.px_per_m / opening.px_per_m).mean(),
    )
    both = ending.toward(later.at(slice(shared)), np.arange(1, shared + 1) / (shared + 1))
    return [earlier.at(slice(-shared)), both, later.at(slice(shared, None))]


def _one_in(stride: int, pictures: dict[int, Picture]) -> dict[int, Picture]:
    firsts = {number // stride: number for number in sorted(pictures, reverse=True)}
    return {number: pictures[number] for number in sorted(firsts.values())}


def _is_elsewhere(face: Face, last: Face) -> bool:
    return bool(np.linalg.norm(face.head.centre - last.head.centre) > last.head.face_px * 0.6)


def _require_one_face(look: FaceFrame, picture: Picture, where: str, option: str) -> None:
    """Much smaller faces are taken for bystanders."""
    if look.face is None:
        return
    points = look.face.points[:, :2]
    for box in look.sighting.other_boxes:
        if TAKEOVER_SIZE_RATIO * (box[3] - box[1]) > np.ptp(points[:, 1]):
            centres = np.array([points.mean(axis=0), (box[:2] + box[2:]) / 2])
            axis = int(np.abs(centres[0] - centres[1]).argmax())
            middle = f"{centres[:, axis].mean() / (picture.width, picture.height)[axis]:.2f}"
            first, second = (f"0,0,1,{middle}", f"0,{middle},1,1") if axis else (f"0,0,{middle},1", f"{middle},0,1,1")
            raise RushesError(
                f"{where}: there are several faces of about one size. Choose with --set animate.{option}="
                f"left,top,right,bottom, such as {first} or {second}."
            )
