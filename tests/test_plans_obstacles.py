"""The box tree, against brute force by other methods."""

import numpy as np
import pytest

from rushes.geometry.obstacles import Obstacles


def soup(count, random):
    return random.uniform(-3, 3, (count, 1, 3)) + random.normal(0, 0.5, (count, 3, 3))


@pytest.mark.parametrize("count", [1, 5, 333])
def test_rays_match_a_linear_solve(count):
    random = np.random.default_rng(count)
    corners, starts = soup(count, random), random.uniform(-4, 4, (200, 3))
    ends = 2 * corners[random.integers(count, size=200)].mean(axis=1) - starts + random.normal(0, 0.4, (200, 3))
    columns = np.broadcast_arrays(*(corners[:, 1:] - corners[:, :1]).swapaxes(0, 1), (starts - ends)[:, None])
    u, v, share = np.linalg.solve(np.stack(columns, -1), (starts[:, None] - corners[:, 0])[..., None])[..., 0].T
    expected = np.where((u >= 0) & (v >= 0) & (u + v <= 1) & (share >= 0), share, 1).min(axis=0).clip(max=1)
    assert 0 < (expected < 1).sum() < 200
    assert np.allclose(Obstacles(corners).free_shares(starts, ends), expected)


def test_distances_match_points_spread_over_the_triangles():
    random = np.random.default_rng(0)
    corners, points = soup(40, random), random.uniform(-3, 3, (150, 3))
    corners[0, 2] = corners[0, 1]
    weights = np.array([(a, b, 30 - a - b) for a in range(31) for b in range(31 - a)]) / 30
    surface = (weights @ corners).reshape(-1, 3)
    distances = np.array([np.linalg.norm(surface - point, axis=1).min() for point in points])
    obstacles = Obstacles(corners)
    for radius in (0.3, 0.7, 1.2):
        is_sure = np.abs(distances - radius) > 0.01
        assert np.array_equal(obstacles.are_clear(points, radius)[is_sure], (distances > radius)[is_sure])


def test_an_upright_ray_does_not_slip_between_two_triangles():
    square = np.array([[[0, 0, 0], [1, 0, 0], [1, 0, 1]], [[0, 0, 0], [1, 0, 1], [0, 0, 1]]])
    on_seam = np.linspace(0, 1, 50)[:, None] * [1, 0, 1]
    up = np.array([0, 1, 0])
    assert np.allclose(Obstacles(square).free_shares(on_seam + up, on_seam - 3 * up), 0.25)


def test_nothing_is_in_the_way_in_an_empty_world():
    obstacles = Obstacles(np.empty((0, 3, 3)))
    assert obstacles.free_shares(np.zeros(3), np.ones((2, 3))).tolist() == [1, 1]
    assert obstacles.are_clear(np.zeros((1, 3)), 5).all()
