"""A track against the judges, and stored normals against exact ones."""

import cv2
import numpy as np

from rushes.geometry.normal_maps import corner_normals
from rushes.geometry.rasteriser import Rasteriser
from rushes.preprocessing.head.anchors import load_anchors
from rushes.preprocessing.head.model import load_head_model
from rushes.preprocessing.tracking.meshes import track_mesh

OUTLINE_PX = 3


def openings(inner_51):
    """Of the lips and of the lids, over the outer-eye distance."""
    points = np.pad(inner_51, ((0, 0), (17, 0), (0, 0)))
    scale = np.linalg.norm(points[:, 36] - points[:, 45], axis=1)
    lips = np.linalg.norm(points[:, [61, 62, 63]] - points[:, [67, 66, 65]], axis=2).mean(axis=1)
    lids = np.linalg.norm(points[:, [37, 38, 43, 44]] - points[:, [41, 40, 47, 46]], axis=2).mean(axis=1)
    return lips / scale, lids / scale


def correlation_and_lag(ours, theirs):
    by_lag = {lag: np.corrcoef(np.roll(ours, -lag)[3:-3], theirs[3:-3])[0, 1] for lag in range(-3, 4)}
    return by_lag[0], max(by_lag, key=by_lag.get)


def stored_normal_error_deg(track, stored_rgb, step=1):
    """Mean angle to the unrounded normals, more than three pixels inside the head's outline."""
    mesh = track_mesh(track)
    triangles = mesh.triangles
    rasteriser = Rasteriser(stored_rgb.shape[2], stored_rgb.shape[1])
    errors = []
    for points, intrinsics, rgb in list(zip(mesh.frames(), track.intrinsics, stored_rgb, strict=True))[::step]:
        rasteriser.draw(points, triangles, intrinsics)
        inside = cv2.erode((rasteriser.triangle_ids >= 0).astype(np.uint8), None, iterations=OUTLINE_PX) > 0
        exact = rasteriser.interpolate(corner_normals(points, triangles))[inside] * [1, -1, -1]
        stored = rgb[inside] / 127.5 - 1
        errors.append(np.arctan2(np.linalg.norm(np.cross(exact, stored), axis=1), (exact * stored).sum(axis=1)).mean())
    return float(np.degrees(np.mean(errors)))


def distances(ours, theirs):
    """In each frame, the mean over the 51 points, in outer-eye distances."""
    eyes_px = np.linalg.norm(theirs[:, 36 - 17] - theirs[:, 45 - 17], axis=1)
    return np.linalg.norm(ours - theirs, axis=2).mean(axis=1) / eyes_px


def against_judges(track, theirs, boxes):
    """`theirs` and `boxes` are the judges' `landmarks` and `face_boxes`."""
    ours = track.landmarks_px[:, 17:]
    (lips, lip_lag), (lids, _) = map(correlation_and_lag, openings(ours), openings(theirs))
    is_on_face = (np.abs(ours.mean(axis=1) - boxes[:, :2] - boxes[:, 2:] / 2) <= boxes[:, 2:] / 2).all(axis=1)
    return {
        "frames": len(ours),
        "distance_%": 100 * distances(ours, theirs).mean(),
        "lips_r": lips,
        "lips_lag": lip_lag,
        "lids_r": lids,
        "lids_spread_%": 100 * openings(theirs)[1].std(),
        "off_face": np.count_nonzero(~is_on_face),
    }


def score(sample, judges):
    """Of a dataset's sample."""
    track, video = sample.track(), sample.video()
    normal_deg = stored_normal_error_deg(track, sample.normals(), step=7)
    return against_judges(track, judges.landmarks(video), judges.face_boxes(video)) | {"normal_deg": normal_deg}


def nearer_rate(identities):
    """From (person, identity) pairs: how often a clip's face is nearer to its owner's other clip than to another's.

    The distance is the RMS over the face's points, after matching place, size and turn.
    """
    head = load_head_model()
    faces = np.array([load_anchors().on(head.shaped(weights), list(range(468))) for _, weights in identities])
    faces -= faces.mean(axis=1, keepdims=True)
    faces /= np.linalg.norm(faces, axis=(1, 2), keepdims=True)
    apart = 1 - np.linalg.svd(faces.transpose(0, 2, 1)[:, None] @ faces, compute_uv=False).sum(axis=2)
    people = np.array([person for person, _ in identities])
    is_same = people[:, None] == people
    compared = (is_same & ~np.eye(len(people), dtype=bool))[:, :, None] & ~is_same[:, None]
    return float((apart[:, :, None] < apart[:, None])[compared].mean())
