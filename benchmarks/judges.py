"""Face models that the product does not use, to score it. They share no code with it."""

import zipfile
from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

# Face Landmarker's numbers for the brow, nose, eye and mouth points of the usual 68 (17 to 67).
INNER_51 = [
    *(70, 63, 105, 66, 107, 336, 296, 334, 293, 300, 168, 197, 5, 4, 98, 97, 2, 326, 327),
    *(33, 160, 158, 133, 153, 144, 362, 385, 387, 263, 373, 380),
    *(61, 40, 37, 0, 267, 270, 291, 321, 314, 17, 84, 91, 78, 82, 13, 312, 308, 317, 14, 87),
]


class Judges:
    def __init__(self, folder: Path):
        with zipfile.ZipFile(folder / "face_landmarker.task") as task:
            self._landmarker = Interpreter(model_content=task.read("face_landmarks_detector.tflite"), num_threads=1)
        self._landmarker.allocate_tensors()
        self._yunet = cv2.FaceDetectorYN.create(str(folder / "yunet_s_640_640.onnx"), "", (256, 256), 0.5)

    def face_box(self, rgb):
        """YuNet's left, top, width and height; None without a face."""
        faces = self._yunet.detect(cv2.resize(rgb[..., ::-1], (256, 256), interpolation=cv2.INTER_AREA))[1]
        return None if faces is None else faces[0, :4] * len(rgb) / 256

    def face_boxes(self, video):
        """(T, 4), with NaN where there is no face."""
        return np.array([np.full(4, np.nan) if (box := self.face_box(rgb)) is None else box for rgb in video])

    def landmarks(self, video):
        """(T, 51, 2) from Face Landmarker v2, started by YuNet and then led by its own points."""
        left, top, width, height = self.face_box(video[0])
        centre, side, angle_deg = np.array([left + width / 2, top + height / 2]), 1.4 * height, 0.0
        found = []
        for rgb in video:
            for _ in range(2):
                points = self._points(rgb, centre, side, angle_deg)
                centre, side = (points.min(axis=0) + points.max(axis=0)) / 2, 1.5 * np.ptp(points, axis=0).max()
                angle_deg = np.degrees(np.arctan2(*(points[263] - points[33])[::-1]))
            found.append(points[INNER_51] + 0.5)
        return np.array(found)

    def _points(self, rgb, centre, side, angle_deg):
        to_patch = cv2.getRotationMatrix2D(centre.tolist(), float(angle_deg), 256 / float(side))
        to_patch[:, 2] += 127.5 - centre
        patch = cv2.warpAffine(rgb, to_patch, (256, 256))[None].astype(np.float32) / 255
        self._landmarker.set_tensor(self._landmarker.get_input_details()[0]["index"], patch)
        self._landmarker.invoke()
        points = self._landmarker.get_tensor(self._landmarker.get_output_details()[0]["index"]).reshape(-1, 3)
        return cv2.transform(points[None, :, :2] - 0.5, cv2.invertAffineTransform(to_patch))[0]
