"""Framing for benchmark portraits: the picture's centre as it is, and the face's points within it."""

from collections.abc import Sequence

import numpy as np

from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.follower import FaceFollower
from rushes.preprocessing.faces.networks import FaceNetworks
from rushes.preprocessing.segmenting.face_framing import face_arrays
from rushes.preprocessing.segmenting.framing import CentreCut, CentreFramer, Framed
from rushes.schemas.config import VideoConfig

ABSENT_LOGIT = -30.0


class WholeFaceFramer(CentreFramer):
    def __init__(self, networks: FaceNetworks, video: VideoConfig, min_face_px: int) -> None:
        super().__init__(video)
        self._networks, self._min_face_px = networks, min_face_px

    def frame(self, kept: Sequence[CentreCut]) -> Framed:
        """A frame without a face takes the nearest points in time, with no presence. With none at all: `no_face`."""
        framed = super().frame(kept)
        follower = FaceFollower(self._networks, self._min_face_px)
        faces = [follower.see(picture, is_abrupt=False).face for picture in framed.pictures]
        found = {index: face.points for index, face in enumerate(faces) if face}
        if not found:
            return Framed(framed.crop, [], fault="no_face")
        points = np.stack([found[min(found, key=lambda other: abs(other - index))] for index in range(len(faces))])
        logits = [face.presence_logit if face else ABSENT_LOGIT for face in faces]
        heights_px = np.linalg.norm(points[:, topology.FOREHEAD] - points[:, topology.CHIN], axis=1)
        face_px = round(float(np.median(heights_px)) * framed.crop.height / framed.pictures[0].height, 1)
        arrays = face_arrays(points, logits)
        return Framed(framed.crop, framed.pictures, {"face_px": face_px}, arrays)
