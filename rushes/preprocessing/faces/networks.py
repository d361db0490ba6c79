"""The three networks, with the input ranges and anchors of MediaPipe's own graphs."""

import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology, weights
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
    """(468, 3) in picture pixels; z, at the same scale, grows away from the camera."""
    presence_logit: float
    next_patch: Patch
    """The patch that frames these points as the network likes."""


class FaceNetworks:
    def __init__(self) -> None:
        self._detector = _Network(weights.DETECTOR, lowest_input=-1)
        self._landmarks = _Network(weights.LANDMARKS, lowest_input=0)
        self._iris = _Network(weights.IRIS, lowest_input=0)
        cells = (np.arange(48) + 0.5) / 48
        self._anchors = np.stack(np.meshgrid(cells, cells), axis=-1).reshape(-1, 2)

    def detect(self, picture: Picture, view: Patch) -> list[Detection]:
        """The faces in an upright view, surest first."""
        regressions, logits = self._detector(picture, view)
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
        raw, presence = self._landmarks(picture, patch)
        points = raw.reshape(-1, 3) / self._landmarks.size_px
        points[:, :2] = patch.place(points[:, :2])
        points[:, 2] *= patch.side
        flat = points[:, :2]
        eye_corners = flat[topology.RIGHT_EYE_OUTER], flat[topology.LEFT_EYE_OUTER]
        return FacePoints(points, float(presence[0]), patch_around(flat, *eye_corners, FACE_PATCH_SCALE))

    def eye_points(self, picture: Picture, patch: Patch) -> Floats:
        """(17, 2) in patch coordinates: the lids, then the iris centre. The outer corner must be on the left."""
        contours, iris = self._iris(picture, patch)
        lids = contours.reshape(-1, 3)[: len(topology.RIGHT_EYE), :2]
        return np.vstack([lids, iris[:2]]) / self._iris.size_px


def box_overlaps(box: Floats, boxes: Floats) -> Floats:
    """Intersection over union."""
    shared = np.clip(np.minimum(box[2:], boxes[:, 2:]) - np.maximum(box[:2], boxes[:, :2]), 0, None).prod(axis=1)
    areas = (box[2:] - box[:2]).prod() + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.asarray(shared / np.maximum(areas - shared, 1e-9))


class _Network:
    def __init__(self, name: str, lowest_input: float) -> None:
        self._interpreter = Interpreter(model_content=weights.network_path(name).read_bytes(), num_threads=1)
        _allocate_quietly(self._interpreter)
        (details,) = self._interpreter.get_input_details()
        self.size_px = int(details["shape"][1])
        self._input = self._interpreter.tensor(details["index"])
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]
        self._lowest_input = np.float32(lowest_input)

    def __call__(self, picture: Picture, patch: Patch) -> list[Floats]:
        np.multiply(patch.rgb(picture, self.size_px), (1 - self._lowest_input) / np.float32(255), out=self._input()[0])
        if self._lowest_input:
            self._input()[0] += self._lowest_input
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(index).ravel() for index in self._outputs]


def _allocate_quietly(interpreter: Interpreter) -> None:
    """LiteRT announces its CPU back end on stderr from C++, and has no switch for that."""
    stderr = os.dup(2)
    try:
        with Path(os.devnull).open("wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        interpreter.allocate_tensors()
    finally:
        os.dup2(stderr, 2)
        os.close(stderr)
