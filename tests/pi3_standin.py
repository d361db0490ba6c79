"""Stands in for `pi3/models/pi3.py`: the same contract, strictly, and the truth about one scene.

A picture's colour says which frame it is. Each call answers in a world and at a scale of its own, as Pi3 does.
"""

import cv2
import numpy as np
import torch

FOCAL_WIDTHS = 0.8
WALL, WALL_OFFSET = np.array([0.3, 0.1, 1.0]), 3.0


def colour_of(frame):
    return 40 + 12 * frame, 90, 220


def pose_of(frame):
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(frame * np.array([0.01, -0.02, 0.005]))[0]
    pose[:3, 3] = frame * np.array([0.05, -0.01, 0.03])
    return pose


def points_of(frame, width, height, aspect):
    """`aspect` is the true height over the width, which rounding to patches changes."""
    x, y = np.meshgrid((np.arange(width) + 0.5) / width - 0.5, ((np.arange(height) + 0.5) / height - 0.5) * aspect)
    rays, pose = np.stack([x / FOCAL_WIDTHS, y / FOCAL_WIDTHS, np.ones_like(x)], axis=-1), pose_of(frame)
    return rays * ((WALL_OFFSET - WALL @ pose[:3, 3]) / (rays @ pose[:3, :3].T @ WALL))[..., None]


class Pi3(torch.nn.Module):
    def __init__(self, pos_type="rope100", decoder_size="large"):
        super().__init__()
        self.register_buffer("aspect", torch.zeros(()))

    def forward(self, imgs):
        batch, count, channels, height, width = imgs.shape
        assert self.aspect > 0 and not self.training and not torch.is_grad_enabled()
        assert (batch, channels, height % 14, width % 14) == (1, 3, 0, 0) and height * width <= 255_000
        assert imgs.dtype == torch.float32 and 0 <= imgs.min() <= imgs.max() <= 1
        colours = 255 * imgs[0].mean(dim=(2, 3)).numpy()
        frames = np.rint((colours[:, 0] - 40) / 12).astype(int)
        assert np.abs(colours - [colour_of(frame) for frame in frames]).max() < 5
        random = np.random.default_rng(frames[0])
        scale, world = random.uniform(0.1, 0.6), np.eye(4)
        world[:3] = np.column_stack([cv2.Rodrigues(random.normal(0, 1, 3))[0], random.normal(0, 1, 3)])
        poses = world @ np.stack([pose_of(frame) for frame in frames])
        poses[:, :3, 3] *= scale
        local = scale * np.stack([points_of(frame, width, height, float(self.aspect)) for frame in frames])
        logits = np.full((count, height, width, 1), 2.0)
        logits[:, :20, :60], local[:, :20, :60, :2] = -5, 9  # Where it is unsure, it is wrong.
        points = np.einsum("nij,nhwj->nhwi", poses[:, :3, :3], local) + poses[:, None, None, :3, 3]
        answer = {"points": points, "local_points": local, "conf": logits, "camera_poses": poses}
        return {name: torch.from_numpy(values).float()[None] for name, values in answer.items()}
