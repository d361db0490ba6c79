"""Lids and lips. The weights that shut one person's leave another's ajar, or push them through each other."""

import numpy as np

from rushes.geometry.cameras import centred_intrinsics
from rushes.geometry.rasteriser import Rasteriser
from rushes.preprocessing.faces import topology
from rushes.preprocessing.head.anchors import load_anchors
from rushes.preprocessing.head.flame import load_flame
from rushes.preprocessing.head.flame_files import FlameFiles, FlamePlaces, is_flame
from rushes.preprocessing.head.model import FACING_CAMERA, HeadModel, Part, load_head_model
from rushes.preprocessing.tracking.meshes import FRAMES_PER_BLOCK, track_mesh
from rushes.schemas.arrays import Floats
from rushes.schemas.track import Track

UPPER, LOWER = [37, 38, 43, 44, 61, 62, 63], [41, 40, 47, 46, 67, 66, 65]
"""Of the 68 points: two pairs on each eye's lids, then three on the lips."""
LIDS, LIPS = slice(0, 4), slice(4, 7)
SHUT_AND_OPEN_EYE = (0.15, 0.5)
"""As shares of the person's own gap at rest."""
SHUT_AND_OPEN_LIPS_M = (0.001, 0.004)
"""Beyond the person's own gap at rest."""
TOUCHING_LIPS_M = 0.0008
"""The points lie this far apart on lips that touch."""
BLINKS = ("eyeBlinkRight", "eyeBlinkLeft")
BLINK_WEIGHTS = np.linspace(0, 1.3, 27)
EYE_VIEW_PX, EYE_VIEW_DEG = (256, 64), 2
"""From a metre away."""
SHUT_EYE_SHARE = 0.01
PROBE_WEIGHT = 0.05
WEIGHT_COST_M, GAP_COST = 0.02, 30
"""Against the root of all vertices' squared travel: the cost of a whole weight, and of missing a gap."""


class Closures:
    """For the head of one track."""

    def __init__(self, track: Track, flame: FlamePlaces = None) -> None:
        self._posed = track_mesh(track, flame).posed
        if is_flame(track.head_model):
            self._corners, self._shares = load_flame(track.head_model, FlameFiles.at(flame)).landmarks()
        else:
            anchors = load_anchors()
            self._corners, self._shares = anchors.vertex_ids[topology.USUAL_68], anchors.shares[topology.USUAL_68]
        self._rest = np.zeros_like(track.expression[:1])
        self._shut_gaps_m = np.zeros(len(UPPER))
        self._blinks: list[int] = []
        if not is_flame(track.head_model):
            head = load_head_model(track.head_model)
            self._blinks = [head.expression_index(name) for name in BLINKS]
            self._shut_gaps_m[LIDS] = self.gaps_m(self._least_blink(head))[0, LIDS]
        self._rest_gaps_m = self.gaps_m(self._rest)[0]

    def landmarks_m(self, expression: Floats, neck: Floats) -> Floats:
        """(T, 68, 3) in head axes."""
        blocks = (np.s_[start : start + FRAMES_PER_BLOCK] for start in range(0, len(neck), FRAMES_PER_BLOCK))
        corners = (self._posed(expression[block], neck[block])[:, self._corners] for block in blocks)
        return np.concatenate([(around * self._shares[..., None]).sum(axis=2) for around in corners])

    def gaps_m(self, expression: Floats) -> Floats:
        heights_m = self.landmarks_m(expression, np.zeros((len(expression), 3)))[..., 1]
        return heights_m[:, UPPER] - heights_m[:, LOWER] - self._shut_gaps_m

    def shut(self, gaps_m: Floats) -> Floats:
        eyes = (gaps_m[:, LIDS] / np.maximum(self._rest_gaps_m[LIDS], 1e-3)).reshape(-1, 2, 2).mean(axis=2)
        lips_m = gaps_m[:, LIPS] - np.maximum(self._rest_gaps_m[LIPS], TOUCHING_LIPS_M)
        lids = np.interp(eyes, SHUT_AND_OPEN_EYE, [1, 0]).repeat(2, axis=1)
        return np.hstack([lids, np.interp(lips_m, SHUT_AND_OPEN_LIPS_M, [1, 0])])

    def mended(self, expression: Floats, driver_gaps_m: Floats, shut: Floats) -> Floats:
        """The least change of the surface that shuts what the driver shuts, and crosses no further than theirs."""
        touching_m = np.zeros(len(UPPER))
        touching_m[LIPS] = np.minimum(self._rest_gaps_m[LIPS], TOUCHING_LIPS_M)
        gaps_m = self.gaps_m(expression)
        wanted_m = gaps_m - shut * np.maximum(gaps_m - np.maximum(driver_gaps_m, touching_m), 0)
        wanted_m = np.maximum(wanted_m, np.minimum(driver_gaps_m, touching_m))
        return np.asarray(expression + (wanted_m - gaps_m) @ self._weights_per_gap_m())

    def _least_blink(self, head: HeadModel) -> Floats:
        """That hides the eyes. The points lie near the lids' edges, not on them, so this is found by looking."""
        blinks = BLINK_WEIGHTS[:, None] * np.isin(head.expression_names, BLINKS)
        is_eye, rasteriser = head.parts >= Part.SCLERA, Rasteriser(*EYE_VIEW_PX)
        shows_eye, intrinsics = is_eye[head.triangles[:, 0]], centred_intrinsics(*EYE_VIEW_PX, EYE_VIEW_DEG)
        areas_px = []
        for points in self._posed(blinks, np.zeros((len(blinks), 3))):
            in_view = (points - points[is_eye].mean(axis=0)) @ FACING_CAMERA + [0, 0, 1]
            rasteriser.draw(in_view.astype(np.float32), head.triangles, intrinsics)
            areas_px.append(shows_eye[rasteriser.triangle_ids[rasteriser.triangle_ids >= 0]].sum())
        return np.asarray(blinks[np.argmax(np.array(areas_px) <= min(areas_px) + SHUT_EYE_SHARE * areas_px[0]), None])

    def _weights_per_gap_m(self) -> Floats:
        count = self._rest.shape[1]
        probes, still = PROBE_WEIGHT * np.eye(count), np.zeros((count, 3))
        travel = (self._posed(probes, still) - self._posed(self._rest, still[:1])).reshape(count, -1) / PROBE_WEIGHT
        slopes = GAP_COST * (self.gaps_m(probes) - self._rest_gaps_m) / PROBE_WEIGHT
        cost = travel.astype(np.float64) @ travel.T + WEIGHT_COST_M**2 * np.eye(count) + slopes @ slopes.T
        weights = np.linalg.solve(cost, GAP_COST * slopes).T
        for eye, blink in enumerate(self._blinks):  # Only a blink is known to shut the whole eye.
            pairs = slice(2 * eye, 2 * eye + 2)
            weights[pairs] = np.eye(count)[blink] * GAP_COST / slopes[blink, pairs].sum()
        return np.asarray(weights)
