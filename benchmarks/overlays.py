"""Draw each clip's track over its frames, to be looked at. A row shows where a fit is hardest.

Usage: python -m benchmarks.overlays DATASET OUT_DIR
"""

import sys
from pathlib import Path

import cv2
import numpy as np

import rushes

TILE_PX = 330
CLIPS_PER_SHEET = 5


def telling_frames(track):
    """The most shut eyes, the most and least open lips, the most turned head and the least confidence."""
    points = track.landmarks_px
    lids = np.linalg.norm(points[:, [37, 38, 43, 44]] - points[:, [41, 40, 47, 46]], axis=2).sum(axis=1)
    lips = np.linalg.norm(points[:, 62] - points[:, 66], axis=1)
    facing = -track.head_to_camera[:, 2, 2]
    return [
        int(frame)
        for frame in (lids.argmin(), lips.argmax(), lips.argmin(), facing.argmin(), track.confidence.argmin())
    ]


def row_of(sample):
    track = sample.track()
    frames = telling_frames(track)
    video, normals = sample.video(frames), sample.normals(frames)
    tiles = []
    for frame, picture, normal_map in zip(frames, video, normals, strict=True):
        covered = normal_map.max(axis=2, keepdims=True) > 60
        tile = np.where(covered, 0.68 * picture + 0.32 * normal_map, picture).astype(np.uint8)
        for point in track.landmarks_px[frame]:
            cv2.circle(tile, np.round((point - 0.5) * 16).astype(int).tolist(), 24, (0, 255, 0), -1, cv2.LINE_AA, 4)
        label = f"{Path(sample.row['source']).stem[:18]} {frame} conf {track.confidence[frame]:.2f}"
        tiles.append(cv2.putText(tile, label, (6, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255, 255, 0), 2))
    return np.hstack(
        [cv2.resize(tile, (TILE_PX, TILE_PX), interpolation=cv2.INTER_AREA) for tile in [*tiles, normals[1]]]
    )


def main(dataset, output):
    rows = [row_of(sample) for sample in rushes.open_dataset(dataset)]
    Path(output).mkdir(parents=True, exist_ok=True)
    for sheet, start in enumerate(range(0, len(rows), CLIPS_PER_SHEET)):
        picture = np.vstack(rows[start : start + CLIPS_PER_SHEET])
        cv2.imwrite(str(Path(output, f"overlays-{sheet:03d}.png")), picture[..., ::-1])


if __name__ == "__main__":
    main(*sys.argv[1:])
