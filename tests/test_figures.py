"""The built-in figures, judged by their posed vertices."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest

from rushes.geometry.cameras import centred_intrinsics, project
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import rotation_matrices, transform_points
from rushes.rendering.figures.animations import ANIMATIONS
from rushes.rendering.figures.body_model import load_body_model
from rushes.rendering.figures.building import build_figure
from rushes.rendering.figures.cached import ensure_body_model
from rushes.rendering.figures.catalogue import FIGURES
from rushes.rendering.figures.physique import draw_traits
from rushes.rendering.figures.skeleton import ARM, INDEX
from rushes.rendering.figures.surfaces import compass, loft
from rushes.schemas.errors import UsageError
from rushes.schemas.scene_plan import Actor

SPEEDS = {entry.name: entry.speed_heights_per_s for entry in FIGURES[0].animations}
FPS, FRAMES, HEIGHT_M = 30, 121, 1.75
CASES = [
    pytest.param(name, 100 * repeat + number, marks=[pytest.mark.full] if repeat else [])
    for repeat in range(4)
    for number, name in enumerate(SPEEDS)
]
every_animation = pytest.mark.parametrize(("animation", "seed"), CASES)


class Figure:
    """A body's parts as one mesh."""

    def __init__(self, animation, seed, height_m=HEIGHT_M, frames=FRAMES, fps=FPS):
        actor = Actor(character="figure", height_m=height_m, animation=animation, seed=seed)
        self.body = build_figure(actor, frames, fps)
        parts = self.body.parts
        sizes = [len(part.joints) for part in parts]
        self.rest = np.vstack([part.mesh.positions for part in parts])
        self.joints = np.vstack([part.joints for part in parts])
        self.weights = np.vstack([part.weights for part in parts])
        self.triangles = np.vstack([part.mesh.triangles + sum(sizes[:index]) for index, part in enumerate(parts)])
        part_of = np.repeat(range(len(parts)), sizes)
        self.is_skin = part_of == part_of[self.following("index_03").argmax()]

    def following(self, *prefixes):
        wanted = [index for name, index in INDEX.items() if name.startswith(prefixes)]
        return (np.isin(self.joints, wanted) * self.weights).sum(axis=1)

    def posed(self, vertices=slice(None), frames=slice(None)):
        matrices = self.body.skinning[frames][:, self.joints[vertices], :3]
        points = np.c_[self.rest, np.ones(len(self.rest), np.float32)][vertices]
        return np.einsum("tvkij,vj,vk->tvi", matrices, points, self.weights[vertices], optimize=True)


figure = cache(Figure)


def test_the_catalogue_lists_every_animation_and_loads_nothing_heavy():
    assert set(SPEEDS) == set(ANIMATIONS)
    assert 0 < max(SPEEDS.values()) <= 0.4
    code = "import sys, rushes.rendering.figures.{}; sys.exit(bool({} & set(sys.modules)))"
    for module, heavy in (("catalogue", {"cv2", "numba"}), ("derivation", {"torch", "anny"})):
        subprocess.run([sys.executable, "-c", code.format(module, heavy)], check=True)


@pytest.mark.full
def test_a_seed_gives_the_same_figure_from_a_fresh_cache(tmp_path, monkeypatch):
    first = Figure("dance", 5)
    monkeypatch.setenv("RUSHES_CACHE", str(tmp_path))
    second = Figure("dance", 5)
    assert ensure_body_model().parent == tmp_path
    assert np.array_equal(first.body.skinning, second.body.skinning)
    for one, other in zip(first.body.parts, second.body.parts, strict=True):
        for name in ("positions", "normals", "uvs", "colours", "triangles"):
            assert np.array_equal(getattr(one.mesh, name), getattr(other.mesh, name))
        assert np.array_equal(one.mesh.material.texture, other.mesh.material.texture)


def test_looks_do_not_depend_on_the_animation():
    assert np.array_equal(Figure("bow", 3, frames=1).rest, Figure("walk", 3, frames=9).rest)


@pytest.mark.parametrize("animation", ["walk", "talk", "turn_left"])
def test_the_frame_rate_only_samples_the_motion(animation):
    slow, fast = Figure(animation, 2, frames=25, fps=12), Figure(animation, 2, frames=121, fps=60)
    np.testing.assert_allclose(slow.body.skinning, fast.body.skinning[::5], atol=1e-5)


def test_only_adults_can_be_made():
    names = " ".join(load_body_model(ensure_body_model()).target_names.tolist())
    assert "young" in names and "child" not in names and "baby" not in names
    traits = [draw_traits(np.random.default_rng(seed)) for seed in range(500)]
    ages = [one.age_years for one in traits]
    assert min(ages) >= 28 and max(ages) > 65
    assert 0.4 < np.mean([one.is_female for one in traits]) < 0.6


@pytest.mark.full
def test_figures_differ_in_outfit_skin_and_build():
    figures = [figure(name, seed) for seed, name in enumerate(SPEEDS)]
    assert len({len(one.triangles) for one in figures}) >= len(figures) - 1
    textures = [[part.mesh.material.texture for part in one.body.parts] for one in figures]
    assert len({tuple(each[0].mean(axis=(0, 1)) // 32) for each in textures}) >= 12
    tones = [next(t for t in each if t is not None and t.shape[1] == 1024)[-5].mean() for each in textures]
    assert min(tones) < 100 and max(tones) > 170
    waists = [np.ptp(one.rest[one.following("spine_01") > 0.4, 0]) for one in figures]
    assert max(waists) > 1.2 * min(waists)


@pytest.mark.parametrize("height_m", [1.5, 2.0])
def test_height_and_travel_scale(height_m):
    one = Figure("walk", 7, height_m, frames=61)
    assert one.rest[one.is_skin, 1].max() == pytest.approx(height_m, abs=1e-3)
    assert one.rest[:, 1].min() == pytest.approx(0, abs=1e-4)
    usual = Figure("walk", 7, frames=61)
    np.testing.assert_allclose(one.posed(frames=[0, 60]), usual.posed(frames=[0, 60]) * height_m / HEIGHT_M, atol=1e-4)


def test_it_faces_z_with_its_left_at_x():
    one = figure("stroll", 0)
    points = one.posed(frames=[FRAMES // 2])[0]

    def middle(prefix):
        return points[one.following(prefix) > 0.6].mean(axis=0)

    assert middle("hand_l")[0] > 0.15 and middle("hand_r")[0] < -0.15
    assert middle("eye")[2] > middle("neck")[2] + 0.05
    assert middle("ball")[2] > middle("foot")[2] + 0.05
    ahead = Figure("turn_left", 0, frames=31).body.skinning[[0, -1], INDEX["pelvis"], 0, 2]
    assert ahead[0] < -0.2 and ahead[1] > 0.2


@every_animation
def test_meshes_are_sound_and_within_budget(animation, seed):
    one = figure(animation, seed)
    assert len(one.triangles) < 23_000 and len(one.body.parts) <= 8
    assert one.body.skinning.shape == (FRAMES, len(INDEX), 4, 4) and len(INDEX) <= 64
    assert one.weights.shape[1] == 4 and one.weights.min() >= 0
    np.testing.assert_allclose(one.weights.sum(axis=1), 1, atol=1e-5)
    turns = one.body.skinning[..., :3, :3]
    assert abs(turns @ turns.swapaxes(-1, -2) - np.eye(3)).max() < 1e-5 and np.linalg.det(turns).min() > 0
    for part in one.body.parts:
        assert np.isfinite(np.c_[part.mesh.positions, part.mesh.uvs, part.mesh.colours]).all()
        np.testing.assert_allclose(np.linalg.norm(part.mesh.normals, axis=1), 1, atol=1e-4)
    assert one.rest[:, 1].max() < HEIGHT_M + 0.08


@every_animation
def test_feet_stay_on_the_floor_and_do_not_slide(animation, seed):
    one = figure(animation, seed)
    soles = one.posed(one.rest[:, 1] < 0.03)
    assert abs(soles[..., 1].min(axis=1)).max() < 0.003
    is_down = soles[..., 1] < 0.0005
    slides = np.linalg.norm(np.diff(soles[..., [0, 2]], axis=0), axis=2)[is_down[1:] & is_down[:-1]]
    assert len(slides) > 10 * FRAMES and slides.max() < 0.001


@every_animation
def test_travel_is_as_the_catalogue_says(animation, seed):
    one = figure(animation, seed)
    pelvis = transform_points(one.body.skinning[:, 0], np.array([[0, 0.53 * HEIGHT_M, 0]]))[:, 0]
    times_s = (np.arange(FRAMES) - (FRAMES - 1) / 2) / FPS
    off_course = pelvis[:, [0, 2]] - np.outer(times_s, [0, SPEEDS[animation] * HEIGHT_M])
    assert abs(off_course).max() < (0.06 if SPEEDS[animation] else 0.18)


@every_animation
def test_motion_is_clear_in_every_half_second_and_never_jumps(animation, seed):
    one = figure(animation, seed)
    points = one.posed(slice(None, None, 25))
    steps = np.linalg.norm(np.diff(points, axis=0), axis=2)
    paths = np.lib.stride_tricks.sliding_window_view(steps, FPS // 2, axis=0).sum(axis=2)
    assert np.quantile(paths, 0.9, axis=1).min() > 0.04
    assert np.linalg.norm(np.diff(points, 2, axis=0), axis=2).max() < 0.05


@every_animation
def test_nothing_is_stretched_far(animation, seed):
    one = figure(animation, seed)
    start, end = one.triangles[:, :2].T
    points = one.posed(frames=slice(0, None, 20))
    rest = np.linalg.norm(one.rest[start] - one.rest[end], axis=1)
    lengths = np.linalg.norm(points[:, start] - points[:, end], axis=2)
    assert (lengths - rest).max() < 0.09
    assert np.quantile(lengths[:, rest > 0.005] / rest[rest > 0.005], 0.99) < 1.7


def winding_numbers(points, corners):
    """About 1 inside a surface and 0 outside, from the solid angles of its triangles."""
    a, b, c = corners.transpose(1, 0, 2)[:, None] - points[:, None]
    la, lb, lc = (np.sqrt(np.vecdot(v, v)) for v in (a, b, c))
    below = la * lb * lc + np.vecdot(a, b) * lc + np.vecdot(b, c) * la + np.vecdot(c, a) * lb
    return np.arctan2(np.vecdot(a, np.cross(b, c)), below).sum(axis=1) / (2 * np.pi)


@every_animation
@pytest.mark.full
def test_hands_and_forearms_stay_out_of_the_body(animation, seed):
    one = figure(animation, seed)
    trunk = one.triangles[(one.following(*ARM)[one.triangles] < 0.5).all(axis=1)]
    probes = [one.following(f"{bone}_{side}") > 0.6 for bone in ("twist", "thumb_03", "middle_03") for side in "lr"]
    for points in one.posed(frames=slice(0, None, 11)):
        middles = np.array([points[probe].mean(axis=0) for probe in [one.following("spine_03") > 0.6, *probes]])
        chest, *limbs = winding_numbers(middles, points[trunk])
        assert chest > 0.7 and max(limbs) < 0.6


@every_animation
def test_torso_and_hips_are_covered_from_all_round(animation, seed):
    one = figure(animation, seed)
    y = one.rest[:, 1] / HEIGHT_M
    on_arm = one.following(*ARM) > 0.5
    assert not (one.is_skin & ~on_arm & (y > 0.39) & (y < 0.76)).any()

    # With back faces culled, a gap in the cloth would show as nothing, or as something beyond the spine.
    spine = np.outer(np.linspace(0.52, 0.75, 60) * HEIGHT_M, [0, 1, 0]) + np.array([0, 0, 0.02])
    rasteriser, intrinsics = Rasteriser(200, 300), centred_intrinsics(200, 300, 18)
    for frame, points in zip((0, 50), one.posed(frames=[0, 50]), strict=True):
        joints = np.where(spine[:, 1] < 0.62 * HEIGHT_M, INDEX["spine_01"], INDEX["spine_03"])
        inside = transform_points(one.body.skinning[frame, joints], spine[:, None])[:, 0]
        for turn in rotation_matrices(np.outer(np.arange(6) * np.pi / 3, [0, 1, 0])):
            seen, targets = ((p - inside.mean(axis=0)) @ turn * [1, -1, -1] + [0, 0, 3] for p in (points, inside))
            rasteriser.draw(seen, one.triangles, intrinsics)
            columns, rows = project(intrinsics, targets).astype(int).T
            assert (rasteriser.inverse_depth[rows, columns] > 1 / targets[:, 2]).all()
            assert not (one.is_skin & ~on_arm)[one.triangles[rasteriser.triangle_ids[rows, columns]]].any()


@pytest.mark.parametrize("seed", range(4))
def test_clapping_hands_meet_without_passing_through_each_other(seed):
    one = Figure("clap", seed)
    to_chest = np.linalg.inv(one.body.skinning[:, INDEX["spine_03"]])
    hand = one.following("hand_l", "middle_01_l", "middle_02_l", "middle_03_l") > 0.9
    from_middle = transform_points(to_chest, one.posed(hand))[..., 0].min(axis=1)
    assert abs(from_middle.min()) < 0.012 and from_middle.max() > 0.05


def test_a_cut_is_exact_and_its_hem_follows_the_open_edges():
    rings = compass(64) + np.outer(np.linspace(1, 0, 5), [0, 1, 0])[:, None]
    cut = loft(rings, np.ones(1)).cut(lambda tube: tube.positions[:, 1] - 0.4)
    a, b, c = cut.positions[cut.triangles.T]
    normals = np.cross(b - a, c - a)
    assert np.linalg.norm(normals, axis=1).sum() / 2 == pytest.approx(2 * np.pi * 0.6, rel=1e-3)
    assert ((normals * a).sum(axis=1) > 0).all()
    assert set(cut.hem().positions[:, 1].round(9)) == {0.4, 1}


@pytest.mark.parametrize(
    ("change", "message"),
    [({"animation": "fly"}, "'fly'.*wave"), ({"character": "cat"}, "'cat'"), ({"height_m": 0}, "height_m")],
)
def test_a_bad_actor_is_named(change, message):
    actor = Actor(**{"character": "figure", "height_m": 1.7, "animation": "walk", "seed": 0} | change)
    with pytest.raises(UsageError, match=message):
        build_figure(actor, 10, 30)
