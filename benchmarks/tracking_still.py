"""Jitter: how much a track moves when only the sensor's noise does."""

from pathlib import Path

import cv2
import numpy as np

from rushes.media.picture import Picture
from rushes.preprocessing.faces.follower import FaceFollower
from rushes.preprocessing.tracking.tracker import ClipEvidence

NOISE_LEVELS, FRAMES = 4, 50


def still_points_px(networks, rgb):
    """The follower is run directly, because the cut stage would reject a still as frozen."""
    random, follower = np.random.default_rng(0), FaceFollower(networks, 128)
    noises = (NOISE_LEVELS * random.standard_normal(rgb.shape, np.float32) for _ in range(FRAMES))
    pictures = (Picture.from_rgb(cv2.add(rgb, noise, dtype=cv2.CV_8U)) for noise in noises)
    return np.array([follower.see(picture, is_abrupt=False).face.points for picture in pictures])


def jitter_px(tracker, points_px):
    """The RMS distance of the 68 landmarks from where each is on average."""
    landmarks_px = tracker.track(ClipEvidence(Path(), 512, points_px, np.ones(len(points_px)))).landmarks_px
    return float(np.sqrt(landmarks_px.var(axis=0).sum(axis=1).mean()))
