"""Warps against rendered depth at the ends of arcs, for several values of `warp.thickness`. Needs EGL.

Usage: python -m benchmarks.warp_accuracy [SCENES]
"""

import sys
from collections import defaultdict

import numpy as np

from rushes.geometry.depth_codes import decode_depth, encode_depth
from rushes.geometry.warp import Camera, SourceFrame, Warper
from rushes.rendering.gl.catalogue import catalogue
from rushes.rendering.gl.renderer import GlRenderer
from rushes.rendering.planning.planner import resolve_scene
from rushes.rendering.planning.poses import scene_cameras
from rushes.schemas.multicam_config import CamerasConfig, MulticamConfig
from tests.warp_scenes import seen_by_both

THICKNESSES = (0, 0.05, None)
ARC_LIMITS_DEG = (30, 60, 180)
CONFIG = MulticamConfig(cameras=CamerasConfig(count=4, families=("double", "rand", "wide_arc")))


def scores(warp, target_m, is_shared):
    """Coverage, median error, share within 1 %, and share of the mask where the target sees something much nearer."""
    is_in_mask = warp.mask > 0
    errors = abs(warp.depth_m[is_shared & is_in_mask] / target_m[is_shared & is_in_mask] - 1)
    shows_through = (target_m > 0) & ((warp.depth_m == 0) | (warp.depth_m > 1.05 * target_m))
    return is_in_mask[is_shared].mean(), np.median(errors), np.mean(errors < 0.01), shows_through[is_in_mask].mean()


def main(scenes=12):
    renderer, warper, results = GlRenderer(), Warper(CONFIG.video.width, CONFIG.video.height), defaultdict(list)
    span_m = CONFIG.warp.depth_near_m, CONFIG.warp.depth_far_m
    for index in range(scenes):
        plan = resolve_scene(CONFIG, catalogue(None), index, renderer.settle)
        source, *targets = map(Camera, *(matrices[:, -1] for matrices in scene_cameras(plan)))
        with renderer.painter(plan) as painter:
            painter.pose(plan.frames - 1)
            source_m, *targets_m = (painter.draw(*camera).depth_m.copy() for camera in (source, *targets))
        stored_m = decode_depth(encode_depth(source_m, *span_m), *span_m)
        for target, target_m in zip(targets, targets_m, strict=True):
            is_shared = seen_by_both(
                target_m, target.camera_to_world, source_m, source.camera_to_world, source.intrinsics
            )
            cosine = source.camera_to_world[:3, 2] @ target.camera_to_world[:3, 2]
            limit = next(limit for limit in ARC_LIMITS_DEG if cosine >= np.cos(np.radians(limit)))
            for rank, thickness in enumerate(THICKNESSES):
                warp = warper.warp(SourceFrame(stored_m, source, thickness), target)
                results[limit, rank].append(scores(warp, target_m, is_shared))
    print("| Up to | Views | Thickness | In the mask | Worst | Median error | Within 1 % | Worst | Shows through |")
    for (limit, rank), rows in sorted(results.items()):
        (covered, error, within, through), least = np.mean(rows, axis=0), np.min(rows, axis=0)
        cells = f"{covered:.1%} | {least[0]:.1%} | {error:.3%} | {within:.1%} | {least[2]:.1%} | {through:.1%}"
        print(f"| {limit} | {len(rows)} | {THICKNESSES[rank]} | {cells} |")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
