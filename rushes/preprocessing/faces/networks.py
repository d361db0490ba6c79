"""The detector and the points network, with the input ranges and anchors of MediaPipe's own graphs."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology, weights
from rushes.preprocessing.faces.landmarkers import AttentionMesh, Landmarker, LandmarkerV2
from rushes.preprocessing.faces.litert import Network
from rushes.preprocessing.faces.patches import Patch, patch_around
from rushes.schemas.arrays import Floats

MIN_DETECTION_LOGIT = 0.0
SAME_FACE_OVERLAP = 0.3
FACE_PATCH_SCALE = 1.5


@dataclass(frozen=True)
class Detection:
    box: Floats
    """Left, top, right and bottom, in picture pixels: about brows to chin."""
    patch: Patch
    """Where to look for this face's points."""


@dataclass(frozen=True)
class FacePoints:
    points: Floats
    """(470, 3) in picture pixels; z, at the same scale, grows away from the camera."""
    presence_logit: float
    next_patch: Patch
    """The patch that frames these points as the network likes."""


class FaceNetworks:
    def __init__(self, landmarker: Path | None = None) -> None:
        """`landmarker`: a file of Face Landmarker v2, to find the points in place of the default network."""
        self._detector = Network(weights.network_path(weights.DETECTOR).read_bytes(), lowest_input=-1)
        self._landmarker = _landmarker(landmarker)
        cells = (np.arange(48) + 0.5) / 48
        self._anchors = np.stack(np.meshgrid(cells, cells), axis=-1).reshape(-1, 2)

    def detect(self, picture: Picture, view: Patch) -> list[Detection]:
        """The faces in an upright view, surest first."""
        regressions, logits = self._detector.look(picture, view)
        likely = np.flatnonzero(logits > MIN_DETECTION_LOGIT)
        likely = likely[np.argsort(-logits[likely], kind="stable")]
        raw = regressions.reshape(-1, 8, 2)[likely] / self._detector.size_px
        centres, sizes, eyes = self._anchors[likely] + raw[:, 0], raw[:, 1], self._anchors[likely, None] + raw[:, 2:4]
        candidates = np.concatenate([(centres - sizes / 2)[:, None], (centres + sizes / 2)[:, None], eyes], axis=1)
        detections = []
        while len(candidates):
            boxes = candidates[:, :2].reshape(-1, 4)
            same = box_overlaps(boxes[0], boxes) > SAME_FACE_OVERLAP
            same[0] = True
            merged = view.place(candidates[same].mean(axis=0))
            patch = patch_around(merged[:2], merged[2], merged[3], FACE_PATCH_SCALE)
            detections.append(Detection(merged[:2].ravel(), patch))
            candidates = candidates[~same]
        return detections

    def face_points(self, picture: Picture, patch: Patch) -> FacePoints:
        points, presence_logit = self._landmarker(picture, patch)
        points[:, :2] = patch.place(points[:, :2])
        points[:, 2] *= patch.side
        flat = points[:, :2]
        eye_corners = flat[topology.RIGHT_EYE_OUTER], flat[topology.LEFT_EYE_OUTER]
        return FacePoints(points, presence_logit, patch_around(flat, *eye_corners, FACE_PATCH_SCALE))


def box_overlaps(box: Floats, boxes: Floats) -> Floats:
    """Intersection over union."""
    shared = np.clip(np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2]), 0, None).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.asarray(shared / np.maximum(areas - shared, 1e-9))


def _landmarker(path: Path | None) -> Landmarker:
    if path is None:
        return AttentionMesh(*(weights.network_path(part).read_bytes() for part in (weights.TRUNK, weights.CLOSE_UPS)))
    content = weights.landmarker_v2(path)
    try:
        return LandmarkerV2(content)
    except (ValueError, RuntimeError):
        raise weights.not_landmarker_v2(path) from None
