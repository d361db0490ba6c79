"""Score a portrait dataset's tracks against the judges, and its stored normals against exact ones.

Usage: python -m benchmarks.tracking DATASET JUDGES_DIR
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import rushes
from benchmarks.judges import Judges
from rushes.geometry.normal_maps import corner_normals
from rushes.geometry.rasteriser import Rasteriser
from rushes.preprocessing.tracking.meshes import track_mesh

MAX_NORMAL_ERROR_DEG = 1.5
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


def score(sample, judges):
    track, video = sample.track(), sample.video()
    ours, theirs = track.landmarks_px[:, 17:], judges.landmarks(video)
    eyes_px = np.linalg.norm(theirs[:, 36 - 17] - theirs[:, 45 - 17], axis=1)
    (lips, lip_lag), (lids, lid_lag) = map(correlation_and_lag, openings(ours), openings(theirs))
    boxes = [(judges.face_box(rgb), points.mean(axis=0)) for rgb, points in zip(video, ours, strict=True)]
    return {
        "distance_%": 100 * (np.linalg.norm(ours - theirs, axis=2).mean(axis=1) / eyes_px).mean(),
        "lips_r": lips,
        "lips_lag": lip_lag,
        "lids_r": lids,
        "lids_lag": lid_lag,
        "off_face": sum(box is None or (abs(at - box[:2] - box[2:] / 2) > box[2:] / 2).any() for box, at in boxes),
        "normal_deg": stored_normal_error_deg(track, sample.normals(), step=7),
    }


def main(dataset, judges_folder):
    judges = Judges(Path(judges_folder))
    rows = {}
    for sample in rushes.open_dataset(dataset):
        rows[f"{Path(sample.row['source']).stem[:20]} {sample.row['start_s']:.0f}s"] = score(sample, judges)
    names = list(next(iter(rows.values())))
    table = np.array([list(row.values()) for row in rows.values()])
    print(" " * 26, *(f"{name:>10}" for name in names))
    for label, values in [*zip(rows, table, strict=True), ("median", np.median(table, axis=0))]:
        print(f"{label:<26}", *(f"{value:>10.3g}" for value in values))
    print(f"Worst normal error: {table[:, -1].max():.2f} degrees (target {MAX_NORMAL_ERROR_DEG}).")


if __name__ == "__main__":
    main(*sys.argv[1:])
