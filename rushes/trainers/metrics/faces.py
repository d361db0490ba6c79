"""The metrics that need a face: identity (CSIM, RS, IFS) and motion (AED, APD, AKD)."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.follower import FaceFollower
from rushes.preprocessing.faces.networks import FaceNetworks
from rushes.preprocessing.faces.weights import ensure_networks
from rushes.preprocessing.head.cached import ensure_head_model
from rushes.preprocessing.head.model import FACING_CAMERA
from rushes.preprocessing.tracking.tracker import ClipEvidence, LandmarkTracker
from rushes.schemas.arrays import Bools, Floats, Pixels
from rushes.schemas.errors import SetupError
from rushes.schemas.evaluation import VideoScore
from rushes.schemas.track_config import TrackConfig
from rushes.trainers.metrics.arcface import ArcFace
from rushes.trainers.metrics.estimator import Estimator, Frames, Opening, mean_score
from rushes.trainers.metrics.weights import NotComputedError

IDENTITY_METRICS, MOTION_METRICS = ("csim", "rs", "ifs"), ("aed", "apd", "akd")
MIN_FACE_PX = 16
FIRST_LOOKS, LATER_LOOKS = 19, 2
"""The follower searches the whole picture and one of its nine parts by turns."""
TRACKED_AT_ONCE = 500


class Finder:
    """One video's face, frame by frame."""

    def __init__(self, networks: FaceNetworks) -> None:
        self._follower, self._looks = FaceFollower(networks, MIN_FACE_PX), FIRST_LOOKS

    def points(self, rgb: Pixels) -> Floats | None:
        """(470, 3). The detector must agree in every frame: the points alone would follow a face that has melted."""
        picture, looks, self._looks = Picture.from_rgb(rgb), self._looks, LATER_LOOKS
        for _ in range(looks):
            if face := self._follower.see(picture, is_abrupt=True).face:
                return face.points
        return None


class Faces(Estimator):
    def __init__(self, names: Collection[str], arcface: ArcFace | None) -> None:
        self._names, self._arcface = names, arcface
        try:
            ensure_networks()
            if tracks := {"aed", "apd"} & set(names):
                ensure_head_model()
        except SetupError as error:
            raise NotComputedError(str(error)) from None
        self._networks, self._tracker = FaceNetworks(), LandmarkTracker(TrackConfig()) if tracks else None

    def begin(self, opening: Opening) -> None:
        self._case = opening.entry.case
        self._finders = Finder(self._networks), Finder(self._networks)
        self._values: dict[str, list[float]] = {name: [] for name in self._names}
        self._has_face: dict[str, list[bool]] = {name: [] for name in self._names}
        self._untracked: list[tuple[Floats | None, Floats | None]] = []
        self._last: list[Floats | None] = []
        self._reference = self._identity(opening.reference, Finder(self._networks).points(opening.reference))

    def add(self, generated: Frames, real: Frames) -> None:
        compares_identity = "csim" in self._names and self._case.is_real_the_truth
        needs_real = compares_identity or any(name in self._names for name in MOTION_METRICS)
        for rgb, real_rgb in zip(generated.rgb, real.rgb, strict=True):
            points = self._finders[0].points(rgb)
            real_points = self._finders[1].points(real_rgb) if needs_real else None
            identity = self._identity(rgb, points)
            others = [("csim", self._identity(real_rgb, real_points) if compares_identity else self._reference)]
            for name, other in [*others, ("rs", self._reference), *(("ifs", last) for last in self._last)]:
                self._note(name, None if identity is None or other is None else float(identity @ other))
            self._last = [identity]
            self._note("akd", None if points is None or real_points is None else _distance_px(points, real_points))
            self._untracked.append((points, real_points))
            # Half stays behind, so that the last part is long enough to show the head's shape.
            if len(self._untracked) == 2 * TRACKED_AT_ONCE:
                self._track(TRACKED_AT_ONCE)

    def end(self) -> dict[str, VideoScore]:
        self._track(len(self._untracked))
        return {name: mean_score(self._values[name], self._has_face[name]) for name in self._names}

    def _identity(self, rgb: Pixels, points: Floats | None) -> Floats | None:
        return self._arcface.embed(rgb, points) if self._arcface and points is not None else None

    def _note(self, name: str, value: float | None) -> None:
        if name in self._names:
            self._values[name].append(value or 0)
            self._has_face[name].append(value is not None)

    def _track(self, frames: int) -> None:
        pairs, self._untracked = self._untracked[:frames], self._untracked[frames:]
        if not self._tracker:
            return
        own, real = (_head_of(self._tracker, list(side), self._case.size_px) for side in zip(*pairs, strict=True))
        turns_rad = (own.angles_rad - real.angles_rad + np.pi) % (2 * np.pi) - np.pi
        for name, differences in (("aed", own.expression - real.expression), ("apd", turns_rad)):
            for value, is_found in zip(np.abs(differences).mean(axis=1), own.is_found & real.is_found, strict=True):
                self._note(name, float(value) if is_found else None)


class _Head(NamedTuple):
    is_found: Bools
    expression: Floats
    angles_rad: Floats
    """Yaw, pitch and roll."""


def _head_of(tracker: LandmarkTracker, faces: list[Floats | None], size_px: tuple[int, int]) -> _Head:
    is_found = np.array([points is not None for points in faces])
    if not is_found.any():
        return _Head(is_found, np.zeros((len(faces), 1)), np.zeros((len(faces), 3)))
    # The tracker smooths over time, so a gap keeps its length: the last face stands in.
    points_px = np.stack([points for points in faces if points is not None])[np.maximum(is_found.cumsum() - 1, 0)]
    side_px = max(size_px)
    points_px[..., :2] += (side_px - np.array(size_px)) / 2  # It takes square pictures.
    track = tracker.track(ClipEvidence(Path(), side_px, points_px, is_found.astype(float)))
    turns = Rotation.from_matrix(FACING_CAMERA @ track.head_to_camera[:, :3, :3])
    return _Head(is_found, track.expression, turns.as_euler("YXZ"))


def _distance_px(points: Floats, others: Floats) -> float:
    return float(np.linalg.norm((points - others)[topology.USUAL_68, :2], axis=1).mean())
