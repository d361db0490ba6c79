"""An InsightFace recognition model, fed as InsightFace feeds it."""

import os

import cv2
import numpy as np

from rushes.preprocessing.faces import topology
from rushes.schemas.arrays import Floats, Pixels
from rushes.trainers.metrics.weights import Weights

SIDE_PX = 112
TEMPLATE_PX = np.array(
    [[38.2946, 51.6963], [73.5318, 51.5014], [56.0252, 71.7366], [41.5493, 92.3655], [70.7299, 92.2041]]
)
"""Eyes, nose and mouth corners, from the picture's left. Pixel centres are on whole numbers."""
NOSE_TIP, RIGHT_MOUTH_CORNER, LEFT_MOUTH_CORNER = 1, 61, 291
SCALING_NODES = 8


def five_points(face_points_px: Floats) -> Floats:
    """From the face network's points, whose pixel centres are at +0.5."""
    flat = face_points_px[:, :2]
    eyes = [flat[lids].mean(axis=0) for lids in (topology.RIGHT_EYE, topology.LEFT_EYE)]
    return np.asarray(np.vstack([eyes, flat[[NOSE_TIP, RIGHT_MOUTH_CORNER, LEFT_MOUTH_CORNER]]]) - 0.5)


def aligned(rgb: Pixels, five_px: Floats) -> Pixels:
    """By the least-squares similarity, which in the complex plane is a straight line's fit."""
    found, wanted = (points @ np.array([1, 1j]) for points in (five_px, TEMPLATE_PX))
    (turn, shift), *_ = np.linalg.lstsq(np.column_stack([found, np.ones(len(found))]), wanted)
    matrix = np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
    return np.asarray(cv2.warpAffine(rgb, matrix, (SIDE_PX, SIDE_PX)), np.uint8)


class ArcFace:
    def __init__(self, weights: Weights) -> None:
        os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is read on import.
        import onnx
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        content = weights.path.read_bytes()
        try:
            graph = onnx.load_model_from_string(content).graph
            providers = ["CUDAExecutionProvider", "CPUExecutionProvider"]
            usable = [name for name in providers if name in onnxruntime.get_available_providers()]
            self._session = onnxruntime.InferenceSession(content, providers=usable)
        except Exception:  # Neither library's errors share a base class.
            raise weights.unusable("is not a whole ONNX model") from None
        inputs, outputs = self._session.get_inputs(), self._session.get_outputs()
        takes = [(given.type, given.shape[1:]) for given in inputs]
        if takes != [("tensor(float)", [3, SIDE_PX, SIDE_PX])] or [len(made.shape) for made in outputs] != [2]:
            raise weights.unusable(f"does not turn a 3x{SIDE_PX}x{SIDE_PX} picture into one embedding")
        self._input = inputs[0].name
        # Models from MXNet scale their own input. InsightFace knows them by their first nodes' names.
        names = [node.name for node in graph.node[:SCALING_NODES]]
        steps = (("Sub", "_minus"), ("Mul", "_mul"))
        self._scales_itself = all(any(name.startswith(prefixes) for name in names) for prefixes in steps)

    def embed(self, rgb: Pixels, face_points_px: Floats) -> Floats:
        """Of unit length."""
        levels = aligned(rgb, five_points(face_points_px)).transpose(2, 0, 1)[None].astype(np.float32)
        (embedding,) = self._session.run(None, {self._input: levels if self._scales_itself else levels / 127.5 - 1})[0]
        return np.asarray(embedding / np.linalg.norm(embedding), np.float64)
