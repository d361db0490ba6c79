"""What gets in a tracker's way, put on heads whose truth is known."""

from dataclasses import dataclass

import cv2
import numpy as np

from benchmarks.ict_heads import FRAMES, SIZE_PX, Film, ict_head
from benchmarks.tracking_ict import true_landmarks_px
from rushes.geometry.cameras import project
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import transform_points

SHORTEST_CLIP_S = 0.4
"""So that frames beside a rejected span are kept and scored, as they would be in longer footage."""
HAND_TARGETS = {"hand on mouth": (0, 0.9), "hand on eye": (-0.4, -0.05)}
"""From between the eyes, across and down, in outer-eye distances."""
CASES = ("plain", *HAND_TARGETS, "glasses", "beard", "profile", "two people")


def with_hand(rgb, inner_51, target, reach):
    """A hand of the cheek's own colour, which comes up from below and is at the target when `reach` is 1."""
    right_eye, left_eye = inner_51[19], inner_51[28]
    across = left_eye - right_eye
    size_px, down = np.linalg.norm(across), np.array([-across[1], across[0]])
    centre = (right_eye + left_eye) / 2 + target[0] * across + (target[1] + 2.5 * (1 - reach)) * down
    x, y = np.int32((inner_51[[24, 29]] + inner_51[[31, 37]]).mean(axis=0) / 2 - 0.2 * across).clip(5, len(rgb) - 6)
    skin = np.median(rgb[y - 5 : y + 5, x - 5 : x + 5], axis=(0, 1))
    fingers = [((0.45, at), (tip, at - 0.1), 0.2) for at, tip in ((-0.2, -0.4), (0, -0.5), (0.2, -0.45), (0.4, -0.25))]
    height = np.zeros(rgb.shape[:2], np.float32)
    for start, end, width in [*fingers, ((0.6, 0.15), (0.8, 0.35), 0.85), ((0.9, 0.5), (1.6, 3), 0.6)]:
        limb = np.zeros(rgb.shape[:2], np.uint8)
        ends = np.int32(centre + np.array([start, end]) @ [across, down]).tolist()
        cv2.line(limb, *ends, 1, max(round(width * size_px), 1))
        height = np.maximum(height, cv2.distanceTransform(limb, cv2.DIST_L2, 3))
    shade = 0.62 + 0.42 * np.sqrt(np.minimum(height / (0.1 * size_px), 1))
    cover = cv2.GaussianBlur(np.float32(height > 0), (0, 0), 1)[..., None]
    return np.uint8(np.clip(rgb + cover * (shade[..., None] * skin - rgb), 0, 255))


def hand_reach(frames):
    """In for a fifth of the time, there for a fifth, and out again."""
    return np.interp(np.linspace(0, 1, frames), [0.2, 0.4, 0.6, 0.8], [0, 1, 1, 0])


def behind_hand(bench, tracked, case):
    """The start of a real clip with a hand drawn over it, and the track that it had without."""
    clear_px = tracked.track.landmarks_px[:FRAMES, 17:]

    def pictures():
        frames = zip(tracked.video(range(len(clear_px))), clear_px, hand_reach(len(clear_px)), strict=True)
        return (with_hand(rgb, points, HAND_TARGETS[case], reach) for rgb, points, reach in frames)

    return bench.filmed(f"{tracked.name}-{case.replace(' ', '-')}", pictures), clear_px


def errors(ours, truth):
    """In each frame, over the distance from the eyes to the mouth, which does not shrink in a profile."""
    height_px = np.linalg.norm(truth[:, 19:31].mean(axis=1) - truth[:, [31, 37]].mean(axis=1), axis=1)
    return np.linalg.norm(ours - truth, axis=2).mean(axis=1) / height_px


@dataclass(frozen=True)
class HardFilm(Film):
    case: str = ""

    @property
    def name(self):
        return f"{super().name}-{self.case.replace(' ', '-')}"

    @property
    def max_yaw_deg(self):
        return 90 if self.case == "profile" else super().max_yaw_deg

    def pictures(self):
        pictures = list(super().pictures())
        if self.case in HAND_TARGETS:
            frames = zip(pictures, true_landmarks_px(self)[:, 17:], hand_reach(len(pictures)), strict=True)
            return [with_hand(rgb, points, HAND_TARGETS[self.case], reach) for rgb, points, reach in frames]
        dress = {"glasses": self._in_glasses, "beard": self._bearded, "two people": self._passed}.get(self.case)
        return dress(pictures) if dress else pictures

    def _in_glasses(self, pictures):
        """Thick rims, and tinted lenses."""
        poses = self.motion()[2]
        eyes = self.vertices(np.s_[:1])[0, ict_head(self.path)[1][36:48]]
        eyes = transform_points(np.linalg.inv(poses[0]), eyes).reshape(2, 6, 3).mean(axis=1)
        around = np.linspace(0, 2 * np.pi, 24)
        rims = eyes[:, None] + np.column_stack([0.026 * np.cos(around), 0.019 * np.sin(around), 0 * around + 0.02])
        for rgb, pose in zip(pictures, poses, strict=True):
            right, left = np.int32(project(self.intrinsics, transform_points(pose, rims.reshape(-1, 3)))).reshape(
                2, -1, 2
            )
            tinted = cv2.addWeighted(rgb, 0.7, cv2.fillPoly(rgb.copy(), [right, left], (60, 70, 90)), 0.3, 0)
            yield cv2.polylines(
                tinted, [right, left, np.array([right[0], left[12]])], False, (20, 15, 15), 4, cv2.LINE_AA
            )

    def _bearded(self, pictures):
        head, landmarks = ict_head(self.path)
        x, y, z = (head.vertices - head.vertices[landmarks[33]]).T
        is_beard = (y < 0.5 * np.abs(x) * (np.abs(x) > 0.045) - 0.003) & (y > -0.095) & (z > -0.09) & (head.parts == 0)
        hair = is_beard * (1 - head.lip_weights) * np.random.default_rng(0).uniform(0.65, 1, len(x))
        rasteriser = Rasteriser(SIZE_PX, SIZE_PX)
        for rgb, points in zip(pictures, self.vertices(np.s_[:]), strict=True):
            rasteriser.draw(points, head.triangles, self.intrinsics)
            yield np.uint8(rgb + rasteriser.interpolate(hair[head.triangles, None]).clip(0, 1) * (25.0 - rgb))

    def _passed(self, pictures):
        """Another head crosses in front."""
        other, rasteriser = Film(self.path, self.person + 1, 0), Rasteriser(SIZE_PX, SIZE_PX)
        shifts_px = np.linspace(-SIZE_PX, SIZE_PX, len(pictures))
        for rgb, front, points, shift in zip(
            pictures, other.pictures(), other.vertices(np.s_[:]), shifts_px, strict=True
        ):
            rasteriser.draw(points, ict_head(self.path)[0].triangles, other.intrinsics)
            layer = np.dstack([front, np.uint8(rasteriser.triangle_ids >= 0)])
            layer = cv2.warpAffine(layer, np.float32([[1, 0, round(shift)], [0, 1, 0]]), (SIZE_PX, SIZE_PX))
            yield np.where(layer[..., 3:], layer[..., :3], rgb)


def hard_film(judges_folder, person, case):
    return HardFilm(judges_folder / "ict_head.npz", person, int(case == "profile"), case)
