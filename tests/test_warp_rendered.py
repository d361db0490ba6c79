"""The geometry check on the built-in renderer's scenes, with their foliage, thin poles and figures."""

from itertools import pairwise

import numpy as np
import pytest

from rushes.rendering.recording.scene_recorder import record_scene
from rushes.rendering.renderer import View
from rushes.schemas.config_loading import load_config
from rushes.schemas.multicam_config import MulticamConfig
from tests.gl_scenes import needs_egl
from tests.warp_scenes import rays

pytestmark = needs_egl
SIZE = 320, 180


@pytest.fixture(scope="module", params=["pine_forest", "library"])
def scene(request):
    from rushes.rendering.gl.catalogue import catalogue
    from rushes.rendering.gl.renderer import GlRenderer
    from rushes.rendering.planning.planner import resolve_scene
    from rushes.rendering.planning.poses import scene_cameras

    settings = [f"video.width={SIZE[0]}", f"video.height={SIZE[1]}", "video.frames=13", "cameras.count=3"]
    settings += [f"scenes.environments={request.param}", "cameras.families=wide_arc,orbit"]
    config, renderer = load_config(MulticamConfig, assignments=settings), GlRenderer()
    plan = resolve_scene(config, catalogue(None), 0, renderer.settle)
    return config, list(renderer.film(plan)), *scene_cameras(plan)


@pytest.fixture
def report_of(scene, tmp_path):
    config, _, intrinsics, true_poses = scene

    def run(frames, poses=true_poses):
        cameras = intrinsics[:, : len(frames)], poses[:, : len(frames)]
        return record_scene(frames, *cameras, tmp_path, fps=30, crf=20, warp=config.warp, check=config.check).report

    return run


def test_a_rendered_scene_meets_every_figure(scene, report_of):
    report = report_of(scene[1])
    assert report.fault is None
    for figures in report.cameras:
        assert figures.median_error < 0.002 and figures.within_tolerance > 0.97
        assert figures.mask_coverage * (1 - figures.hidden_fraction) > 0.9


def test_faults_planted_in_a_rendered_scene_are_caught(scene, report_of):
    _, frames, intrinsics, poses = scene
    lengths, mirror = np.linalg.norm(rays(intrinsics[0, 0], *SIZE), axis=-1), np.diag([-1, 1, 1, 1])
    radial = [[View(rgb, depth_m * lengths) for rgb, depth_m in views] for views in frames]
    early = [[*now[:2], following[2]] for now, following in pairwise(frames)]
    assert report_of(radial).fault.reason == "depth_mismatch"
    assert report_of(frames, mirror @ poses @ mirror).fault.reason == "depth_mismatch"
    assert report_of(early).fault.camera == 2


@pytest.mark.parametrize(
    "colour_of",
    [
        lambda frames, frame: frames[frame + 3][1].rgb,
        lambda frames, frame: frames[frame][1].rgb[::-1],
        lambda frames, frame: frames[frame][2].rgb,
    ],
    ids=["three frames early", "upside down", "another camera's"],
)
def test_colour_that_is_not_its_depths_is_caught(scene, report_of, colour_of):
    frames = scene[1]
    spoilt = [[now[0], View(colour_of(frames, i), now[1].depth_m), now[2]] for i, now in enumerate(frames[:-3])]
    fault = report_of(spoilt).fault
    assert (fault.reason, fault.camera) == ("unsynchronized", 1)
