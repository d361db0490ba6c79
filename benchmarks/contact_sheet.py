"""Plan and settle scenes as `rushes multicam` would, and draw a few views of each on sheets, to be looked at.

Usage: python -m benchmarks.contact_sheet OUT_DIR [--scenes 40] [--views 1] [--assets DIR] [--set section.key=value]

It also prints the CPU time of each scene's set-up and of a picture. For times at full size: --set video.width=1280
--set video.height=720 --views 8.
"""

import argparse
import resource
import time
from pathlib import Path
from statistics import median

import cv2
import numpy as np

from rushes.rendering.gl.catalogue import catalogue
from rushes.rendering.gl.renderer import GlRenderer
from rushes.rendering.planning.planner import resolve_scene
from rushes.rendering.planning.poses import scene_cameras
from rushes.schemas.config_loading import load_config
from rushes.schemas.multicam_config import MulticamConfig

TILE_WIDTH_PX = 480
COLUMNS = 4
TILES_PER_SHEET = 20


def draw_views(painter, plan, count):
    """The source's first frame, then targets further and further on; and the CPU seconds that a picture takes."""
    intrinsics, camera_to_world = scene_cameras(plan)
    pictures, costs = [], []
    for number, frame in enumerate(np.linspace(0, plan.frames - 1, count).astype(int)):
        camera = number % len(plan.cameras)
        start = time.process_time()
        painter.pose(frame)
        posed = time.process_time()
        pictures.append(painter.draw(intrinsics[camera, frame], camera_to_world[camera, frame]).rgb)
        costs.append((posed - start) / len(plan.cameras) + time.process_time() - posed)
    return pictures, median(costs)


def tile_of(picture, label):
    size = (TILE_WIDTH_PX, round(TILE_WIDTH_PX * picture.shape[0] / picture.shape[1]))
    tile = cv2.resize(picture, size, interpolation=cv2.INTER_AREA)
    tile[:18, : 9 * len(label)] //= 3
    return cv2.putText(tile, label, (4, 13), cv2.FONT_HERSHEY_SIMPLEX, 0.45, (255, 255, 255), 1, cv2.LINE_AA)


def write_sheets(tiles, folder):
    folder.mkdir(parents=True, exist_ok=True)
    tiles = tiles + [np.zeros_like(tiles[0])] * (-len(tiles) % COLUMNS)
    for sheet, start in enumerate(range(0, len(tiles), TILES_PER_SHEET)):
        on_sheet = tiles[start : start + TILES_PER_SHEET]
        rows = [np.hstack(on_sheet[first : first + COLUMNS]) for first in range(0, len(on_sheet), COLUMNS)]
        cv2.imwrite(str(folder / f"scenes-{sheet:03d}.png"), np.vstack(rows)[..., ::-1])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("--scenes", type=int, default=40)
    parser.add_argument("--views", type=int, default=1)
    parser.add_argument("--assets", type=Path)
    parser.add_argument("--fine", action="store_true", default=None, help="the quality that a GPU gets")
    parser.add_argument("--set", action="append", default=[])
    options = parser.parse_args()
    config = load_config(MulticamConfig, assignments=["video.width=640", "video.height=360", *options.set])
    renderer, choices = GlRenderer(options.assets), catalogue(options.assets)
    tiles, costs = [], []
    for index in range(options.scenes):
        start = time.process_time()
        plan = resolve_scene(config, choices, index, renderer.settle)
        settled = time.process_time()
        with renderer.painter(plan, options.fine) as painter:
            prepared = time.process_time()
            pictures, cost = draw_views(painter, plan, options.views)
        tiles += [tile_of(picture, f"{index} {plan.environment}") for picture in pictures]
        costs.append(cost)
        print(
            f"{index:3} {plan.environment:24} build and settle {settled - start:4.1f} s, "
            f"light {prepared - settled:4.1f} s, picture {1000 * cost:4.0f} ms",
            flush=True,
        )
    write_sheets(tiles, options.output)
    peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"picture: median {1000 * median(costs):.0f} ms, worst {1000 * max(costs):.0f} ms; peak {peak_mb:.0f} MB")


if __name__ == "__main__":
    main()
