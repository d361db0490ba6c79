"""Footage whose motion is its own, as a speaker's is, and copies of it."""

import cv2
import numpy as np

from tests.footage import scenery, shifted, write_video


def performance(seed, frames=75, look=None, size=(160, 96)):
    """A subject sways before a still wall. The same `look` with another seed is another sentence in the same chair."""
    look = seed if look is None else look
    wall, subject = (scenery(100 * look + layer, 1, size)[0] for layer in (1, 2))
    subject = 96 + subject // 4  # With more contrast, its swaying would pass for a dissolve.
    mask = np.zeros_like(wall)
    cv2.ellipse(mask, (size[0] // 2, size[1] // 2), (size[1] * 3 // 10, size[1] * 4 // 10), 0, 0, 360, (255,) * 3, -1)
    path = cv2.GaussianBlur(np.random.default_rng(seed).normal(0, size[1] / 32, (frames, 2)), (1, 0), 0, sigmaY=2.5)
    weights = (shifted(mask, *step) / 255 for step in path)
    return [
        (weight * shifted(subject, *step) + (1 - weight) * wall).astype(np.uint8)
        for weight, step in zip(weights, path, strict=True)
    ]


def write_copy(path, pictures):
    """Starting later, cropped off centre, rescaled and encoded again."""
    smaller = [cv2.resize(rgb[4:-8, 14:-6], (120, 72), interpolation=cv2.INTER_AREA) for rgb in pictures[6:]]
    return write_video(path, smaller, options={"crf": "20"})
