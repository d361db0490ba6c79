"""The warp and the rasteriser under it, against ray-traced scenes."""

from collections import Counter

import numpy as np
import pytest

from rushes.geometry.depth_codes import decode_depth, encode_depth
from rushes.geometry.depth_mesh import mesh_from_depth
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.warp import Camera, SourceFrame, Warper
from rushes.geometry.warp_lookups import warp_colours
from rushes.schemas.warp_config import WarpConfig
from tests.warp_scenes import ball, box, lens, looking, orbit, plane, rays, seen_by_both, trace, yard

SIZE = 320, 180
LENS = lens(*SIZE)
THICKNESS = WarpConfig().thickness
GROUND = plane((0, 1, 0), 0)
AHEAD = looking((0, 1.2, 0), (0, 1.2, -1))


def stored(depth_m):
    return decode_depth(encode_depth(depth_m, 0.05, 1000), 0.05, 1000)


def warped(shapes, source_pose, target_pose, thickness=THICKNESS):
    """The warp, then the source's and the target's true views."""
    source, target = (trace(shapes, LENS, pose, *SIZE) for pose in (source_pose, target_pose))
    frame = SourceFrame(stored(source.depth_m), Camera(LENS, source_pose), thickness)
    return Warper(*SIZE).warp(frame, Camera(LENS, target_pose)), source, target


def moved(pose, offset):
    result = pose.copy()
    result[:3, 3] += offset
    return result


def test_a_camera_warped_onto_itself_is_the_identity():
    warp, source, _ = warped(yard(), orbit(20), orbit(20))
    assert np.array_equal(encode_depth(warp.depth_m, 0.05, 1000), encode_depth(source.depth_m, 0.05, 1000))
    assert (warp.mask == 255).all()


def test_drawing_the_mesh_from_almost_the_same_place_gives_the_source_back():
    warp, source, _ = warped(yard(), orbit(20), moved(orbit(20), 1e-9))
    np.testing.assert_allclose(warp.depth_m, source.depth_m, rtol=5e-4)
    assert (warp.mask == 255).all()


@pytest.mark.parametrize(
    "target_pose",
    [
        *(orbit(degrees) for degrees in (3, -15, 30, -60, 90)),
        orbit(40, radius=1.7, height=2.2),
        orbit(0, radius=3.5),
        looking((0, 1.3, 2.5), (1.5, 1.0, 0)),
    ],
)
def test_warped_depth_is_the_targets_where_both_see(target_pose):
    warp, source, target = warped(yard(), orbit(0), target_pose)
    shared = seen_by_both(target.depth_m, target_pose, source.depth_m, orbit(0), LENS)
    errors = abs(warp.depth_m[shared] / target.depth_m[shared] - 1)
    in_mask = warp.mask[shared] == 255
    assert shared.mean() > 0.1
    assert np.median(errors) < 0.0002
    assert np.mean(errors[in_mask] < 0.01) > 0.97
    assert in_mask.mean() > 0.9


def test_there_is_no_half_pixel_shift():
    slope = [plane(np.array([1, 1, 1]) / 3**0.5, -1.5)]  # Half a pixel changes its depth by 0.3 % or more.
    warp, _, target = warped(slope, AHEAD, looking((0.3, 1.3, 0.2), (-0.2, 1.0, -1)))
    near = (warp.mask == 255) & (target.depth_m > 0) & (target.depth_m < 20)
    assert near.mean() > 0.4
    np.testing.assert_allclose(warp.depth_m[near], target.depth_m[near], rtol=8e-4)


def test_the_mask_ends_where_the_sources_picture_ends():
    shift_m = 4 / LENS[0, 0] * np.array([10.3, -7.3, 0])
    warp, _, _ = warped([plane((0, 0, 1), -4)], AHEAD, moved(AHEAD, shift_m))
    expected = np.zeros(SIZE[::-1], np.uint8)
    expected[:-7, :-10] = 255
    assert np.array_equal(warp.mask, expected)
    assert np.array_equal(warp.depth_m > 0, expected > 0)


def test_a_grazing_floor_is_not_an_edge():
    low = looking((0, 0.2, 0), (0, 0.2, -1))
    warp, source, target = warped([GROUND], low, moved(low, (0, 1.5, 0)))
    grazing = (target.depth_m > 0.2 / np.tan(np.radians(2.5))) & (target.depth_m < 0.9 * source.depth_m.max())
    assert grazing.sum() > 10_000
    assert (warp.mask[grazing] == 255).all()
    np.testing.assert_allclose(warp.depth_m[grazing], target.depth_m[grazing], rtol=2e-3)


def test_sky_is_observed_only_where_the_source_saw_it():
    turned = looking((0.5, 1.2, 0), (1.0, 1.2, -1))
    warp, _, target = warped([GROUND], AHEAD, turned)
    ways = rays(LENS, *SIZE) @ (AHEAD[:3, :3].T @ turned[:3, :3]).T
    outside_px = (abs(ways[..., :2] / ways[..., 2:]) * LENS[0, 0] - np.divide(SIZE, 2)).max(-1)
    sky = (target.depth_m == 0) & (np.arange(SIZE[1]) < SIZE[1] / 2 - 2)[:, None]
    assert np.array_equal(warp.mask[sky] == 255, outside_px[sky] < 0)
    assert 0.3 < np.mean(warp.mask[sky] == 255) < 0.8
    assert not warp.depth_m[sky].any()


def test_what_the_source_could_not_see_is_masked_but_has_depth():
    shapes = [plane((0, 0, 1), -6), box((-0.5, -9, -2.01), (0.5, 9, -2))]
    warp, _, _ = warped(shapes, AHEAD, moved(AHEAD, (0.3, 0, 0)))
    edge, shadow_end = (LENS[0, 2] + LENS[0, 0] * x for x in ((0.5 - 0.3) / 2, (1.5 - 0.3) / 6))
    (hole,) = np.nonzero(warp.mask[90, :250] == 0)
    assert abs(hole[0] - edge) < 1.5 and abs(hole[-1] + 1 - shadow_end) < 1.5 and len(hole) == np.ptp(hole) + 1
    assert (np.diff(warp.depth_m[90, hole[0] - 1 : hole[-1] + 2]) > 0).all()


@pytest.mark.parametrize(("thickness", "hidden_to_m"), [(0.15, 2.3), (0.5, 3), (None, 5.5)])
def test_stretched_triangles_hide_what_lies_behind_them(thickness, hidden_to_m):
    """From the side, a thin pole's stretched triangles are a wall at x = 0, in front of a wall that both see."""
    shapes = [plane((0, 0, 1), -6), plane((1, 0, 0), -1), box((-0.02, -9, -2.01), (0.02, 9, -2))]
    warp, _, _ = warped(shapes, AHEAD, looking((3, 1.2, -3), (0, 1.2, -3)), thickness)
    behind_m = 3 + 3 * rays(LENS, *SIZE)[90, :, 0]
    hidden = (behind_m > 2.05) & (behind_m < hidden_to_m - 0.05)
    clear = (behind_m > hidden_to_m + 0.05) & (behind_m < 5)
    assert hidden.sum() > 10 and not warp.mask[90, hidden].any()
    np.testing.assert_allclose(warp.depth_m[90, hidden], 3, rtol=0.03)
    assert warp.mask[90, clear].all()
    np.testing.assert_allclose(warp.depth_m[90, clear], 4, rtol=1e-3)


def test_a_hole_is_filled_by_the_farthest_stretched_triangles():
    """A pole's long stretched triangles pass in front of the hole beside a far panel."""
    panel = box((-1, -9, -5.01), (0.6, 9, -5))
    shapes, side = [plane((0, 0, 1), -6), panel], looking((3, 1.2, -2), (0.6, 1.2, -5.5))
    alone, _, _ = warped(shapes, AHEAD, side)
    behind_pole, _, _ = warped([*shapes, box((0.48, -9, -2.01), (0.52, 9, -2))], AHEAD, side)
    hole = (alone.mask[90] == 0) & (alone.depth_m[90] > 0) & (abs(np.arange(SIZE[0]) - 160) < 30)
    assert hole.sum() > 10
    np.testing.assert_allclose(behind_pole.depth_m[90, hole], alone.depth_m[90, hole], rtol=1e-3)


def test_the_back_of_a_surface_occludes_and_is_not_observed():
    warp, _, _ = warped([plane((0, 0, 1), -3)], AHEAD, looking((0, 1.2, -4), (0, 1.2, 0)))
    assert not warp.mask.any()
    np.testing.assert_allclose(warp.depth_m, 1, rtol=1e-3)


def test_a_floor_that_passes_under_the_camera_is_clipped_not_dropped():
    above = looking((0, 5, 0), (0, 0, -0.01))
    skimming = looking((0.1, 0.02, 0.3), (0.3, 0, -1))
    warp, _, target = warped([GROUND], above, skimming)
    near = (target.depth_m > 0) & (target.depth_m < 1)
    assert near[-1].all() and (warp.mask[near] == 255).all()
    np.testing.assert_allclose(warp.depth_m[near], target.depth_m[near], rtol=0.03)  # A code is 0.75 mm at 5 m.


def test_clipped_triangles_keep_exact_depth_and_attributes():
    floor = np.array([[-50, 1, -50], [50, 1, -50], [50, 1, 50], [-50, 1, 50]], float)
    rasteriser, ways = Rasteriser(*SIZE), rays(LENS, *SIZE)
    for triangles in np.array([[[0, 1, 2], [0, 2, 3]], [[1, 2, 0], [2, 3, 0]], [[2, 0, 1], [3, 0, 2]]]):
        rasteriser.draw(floor, triangles, LENS)
        points = ways / ways[..., 1:2]
        is_floor = (points[..., 2] > 0) & (abs(points) < 50).all(-1)
        assert np.array_equal(rasteriser.triangle_ids >= 0, is_floor)
        np.testing.assert_allclose(1 / rasteriser.inverse_depth[is_floor], points[is_floor][:, 2], rtol=1e-5)
        np.testing.assert_allclose(rasteriser.interpolate(floor[triangles])[is_floor], points[is_floor], atol=1e-4)
        rasteriser.draw(floor, triangles[:, ::-1], LENS)
        assert not rasteriser.inverse_depth.any()


@pytest.mark.parametrize("size", [(3, 3), (4, 9), (63, 63), (64, 65), (130, 67), (301, 127)])
def test_the_merged_mesh_has_no_cracks_and_keeps_every_depth(size):
    depth_m = stored(trace(yard(), lens(*size), orbit(10), *size).depth_m)
    mesh = mesh_from_depth(depth_m, lens(*size))
    edges = Counter((a, b) for i, j, k in mesh.triangles.tolist() for a, b in ((i, j), (j, k), (k, i)))
    open_ends = mesh.points[[a for a, b in edges if (b, a) not in edges]] @ lens(*size).T
    pixels = open_ends[:, :2] / open_ends[:, 2:]
    assert max(edges.values()) == 1
    assert (np.minimum(abs(pixels), abs(pixels - size)).min(1) < 1e-3).all()
    rasteriser = Rasteriser(*size)
    rasteriser.draw(mesh.points, mesh.triangles, lens(*size))
    np.testing.assert_allclose(rasteriser.inverse_depth[depth_m > 0], 1 / depth_m[depth_m > 0], rtol=1e-3)


def test_flat_regions_are_merged_and_noise_is_not():
    flat = stored(trace([plane((0, 0.6, 0.8), -3)], LENS, AHEAD, *SIZE).depth_m)
    noisy = flat * np.random.default_rng(0).uniform(1, 1.05, flat.shape)
    assert len(mesh_from_depth(flat, LENS).triangles) < 0.05 * flat.size
    assert len(mesh_from_depth(noisy, LENS).triangles) == 2 * (SIZE[0] + 1) * (SIZE[1] + 1)


def test_a_target_may_have_its_own_lens_and_size():
    shapes, long_lens = [plane((0, 0, 1), -6), ball(np.array([0, 1.2, -3]), 1)], lens(200, 240, focal_widths=2)
    source = SourceFrame(trace(shapes, LENS, AHEAD, *SIZE).depth_m, Camera(LENS, AHEAD))
    warp = Warper(200, 240).warp(source, Camera(long_lens, AHEAD))
    errors = abs(warp.depth_m / trace(shapes, long_lens, AHEAD, 200, 240).depth_m - 1)
    assert np.mean((errors < 0.002) & (warp.mask == 255)) > 0.95


def test_depth_that_is_not_a_positive_number_is_sky():
    depth_m = np.full(SIZE[::-1], 3.0)
    depth_m[40:60, 40:120] = np.repeat([0, -1, np.nan, np.inf], 20)
    for offset in (0, 1e-9):
        warp = Warper(*SIZE).warp(SourceFrame(depth_m, Camera(LENS, AHEAD)), Camera(LENS, moved(AHEAD, offset)))
        np.testing.assert_allclose(warp.depth_m, np.where(depth_m == 3, 3, 0), rtol=1e-5)


def test_warped_colours_are_the_targets_inside_the_mask_and_black_outside():
    warp, source, target = warped(yard(), orbit(0), orbit(25))
    colours = warp_colours(source.rgb, Camera(LENS, orbit(0)), Camera(LENS, orbit(25)), warp)
    errors = abs(colours.astype(int) - target.rgb).max(-1)
    assert np.mean(errors[warp.mask == 255] <= 2) > 0.93
    assert not colours[warp.mask == 0].any()
