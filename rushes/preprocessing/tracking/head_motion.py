"""Head motion in words and numbers. A small VLM cannot see it in a few stills; the track measures it."""

import numpy as np

from rushes.preprocessing.head.model import FACING_CAMERA
from rushes.schemas.arrays import Floats
from rushes.schemas.conventions import FPS
from rushes.schemas.track import Track

NOTICEABLE_DEG = 10
SLIGHT_DEG = 4
TURNED_AWAY_DEG = 20
INNER_LIPS, NOSE_TOP_AND_CHIN = (62, 66), (27, 8)
# For yaw, pitch and roll: toward positive angles, toward negative ones, and both in turn.
PHRASES = (
    ("turns their head to their left", "turns their head to their right", "turns their head from side to side"),
    ("lifts their chin", "lowers their chin", "nods"),
    (
        "tilts their head toward their right shoulder",
        "tilts their head toward their left shoulder",
        "tilts their head to and fro",
    ),
)


def head_angles_deg(track: Track) -> Floats:
    """(T, 3): yaw toward the subject's left, pitch up, and roll toward the subject's right shoulder."""
    turns = FACING_CAMERA @ track.head_to_camera[:, :3, :3]
    yaw = np.arctan2(turns[:, 0, 2], turns[:, 2, 2])
    pitch = np.arcsin(np.clip(turns[:, 1, 2], -1, 1))
    roll = np.arctan2(turns[:, 1, 0], turns[:, 1, 1])
    return np.asarray(np.degrees(np.stack([yaw, pitch, roll], axis=1)))


def describe_head_motion(track: Track) -> str:
    angles = head_angles_deg(track)
    rises = (angles - np.minimum.accumulate(angles)).max(axis=0)
    falls = (np.maximum.accumulate(angles) - angles).max(axis=0)
    ranges = np.maximum(rises, falls)
    movements = []
    for axis in np.argsort(-ranges)[:2]:
        if ranges[axis] >= NOTICEABLE_DEG:
            both_ways = min(rises[axis], falls[axis]) >= max(NOTICEABLE_DEG, ranges[axis] / 2)
            movements.append(PHRASES[axis][2 if both_ways else int(falls[axis] > rises[axis])])
    if not movements:
        movements = ["moves their head slightly" if ranges.max() >= SLIGHT_DEG else "keeps their head still"]
    yaw = np.median(angles[:, 0])
    facing = "the camera" if abs(yaw) < TURNED_AWAY_DEG else "to their left" if yaw > 0 else "to their right"
    return f"The person faces {facing}{', ' if len(movements) > 1 else ' and '}{' and '.join(movements)}."


def track_scores(track: Track) -> dict[str, float]:
    angles = head_angles_deg(track)
    turns = track.head_to_camera[:, :3, :3].astype(np.float64)
    steps_deg = np.degrees(np.arccos(np.clip((np.sum(turns[1:] * turns[:-1], axis=(1, 2)) - 1) / 2, -1, 1)))
    lips_px, face_px = (_distances_px(track, *pair) for pair in (INNER_LIPS, NOSE_TOP_AND_CHIN))
    lip_steps = np.abs(np.diff(lips_px)) / max(float(np.median(face_px)), 1)
    steps = max(len(turns) - 1, 1)
    return {
        "head_motion": round(FPS * float(steps_deg.sum()) / steps, 1),
        "mouth_activity": round(FPS * float(lip_steps.sum()) / steps, 3),
        "track_confidence": round(float(track.confidence.mean()), 3),
        "max_yaw_deg": round(float(np.abs(angles[:, 0]).max()), 1),
        "pose_range_deg": round(float(np.ptp(angles, axis=0).max()), 1),
    }


def _distances_px(track: Track, first: int, second: int) -> Floats:
    return np.asarray(np.linalg.norm(track.landmarks_px[:, first] - track.landmarks_px[:, second], axis=1))
