"""Every built-in environment, checked from its triangles alone. `--full` checks more seeds."""

import itertools
import subprocess
import sys
from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from rushes.geometry.cameras import centred_intrinsics
from rushes.geometry.obstacles import Obstacles
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rasteriser_kernels import BACK_FACE
from rushes.rendering.environments.building import build_environment
from rushes.rendering.environments.catalogue import ENVIRONMENTS
from rushes.schemas.errors import UsageError

EYE = np.array([0, 1.4, 0])
RANGE_M = 2000
SAMPLE = np.array([0.41, 0.32, 0.27], np.float32)
"""A point in a triangle, off the diagonals that neighbours share."""


def corners_of(environment):
    return np.concatenate([mesh.positions[mesh.triangles] for mesh in environment.meshes]).astype(float)


def directions(count, elevations_deg=(0,)):
    """(count, elevations, 3)"""
    around, up = np.meshgrid(np.arange(count) * 2 * np.pi / count + 0.01, np.radians(elevations_deg), indexing="ij")
    return np.stack([np.sin(around) * np.cos(up), np.sin(up), np.cos(around) * np.cos(up)], -1)


def ranges_m(obstacles, starts, ways):
    return RANGE_M * obstacles.free_shares(starts, starts + RANGE_M * ways)


@pytest.fixture(
    scope="module",
    params=[
        pytest.param((entry, seed), id=f"{entry.name}-{seed}", marks=[pytest.mark.full] * (seed > 0))
        for entry in ENVIRONMENTS
        for seed in (0, 1, 2)
    ],
)
def built(request):
    entry, seed = request.param
    environment = build_environment(entry.name, seed)
    assert environment.is_indoor == entry.is_indoor
    return environment, Obstacles(corners_of(environment))


def test_meshes_are_sound_and_within_budget(built):
    environment, _ = built
    assert 5_000 < sum(len(mesh.triangles) for mesh in environment.meshes) <= 60_000
    assert len({mesh.material for mesh in environment.meshes}) <= 18
    assert len(environment.lamps) == 4 * environment.is_indoor
    for mesh in environment.meshes:
        assert all(np.isfinite(values).all() for values in (mesh.positions, mesh.normals, mesh.uvs, mesh.colours))
        assert mesh.colours.min() >= 0 and mesh.colours.max() <= 1
        assert np.linalg.norm(mesh.positions, axis=1).max() < 880
        assert abs(np.linalg.norm(mesh.normals, axis=1) - 1).max() < 1e-3
        first, second, third = mesh.positions[mesh.triangles.T]
        assert ((np.cross(second - first, third - first) * mesh.normals[mesh.triangles].sum(1)).sum(1) > 0).all()


def test_spots_are_on_level_floor_and_clear(built):
    environment, obstacles = built
    spots = environment.spots_m
    assert len(np.unique(spots, axis=0)) >= 10
    disc = np.concatenate([directions(24)[:, 0] * radius for radius in (0, 0.5, 1, 1.6)])
    overhead = spots[:, None] + disc + (0, 2.1, 0)
    assert abs(ranges_m(obstacles, overhead, np.array([0, -1, 0])) - 2.1).max() < 0.04
    for height_m in (0.12, 0.5, 1, 1.5, 2):
        assert ranges_m(obstacles, spots[:, None] + (0, height_m, 0), directions(48)[:, 0]).min() > 1.6


def test_cameras_have_room_at_several_spots(built):
    environment, obstacles = built
    is_open = ranges_m(obstacles, environment.spots_m[:, None] + EYE, directions(24)[:, 0]) > 3.5
    assert (is_open.mean(1) >= 0.5).sum() >= 5


@pytest.mark.full
def test_depth_is_layered_in_every_direction(built):
    environment, obstacles = built
    eyes = environment.spots_m[:, None, None] + EYE
    ways = directions(120, np.linspace(-20, 20, 17))
    ranges = ranges_m(obstacles, eyes, ways)
    is_object = (ranges < RANGE_M) & (EYE[1] + ranges * ways[..., 1] > 0.15)
    assert (np.where(is_object, ranges, np.inf).min((1, 2)) < 5).all()
    # In each quarter of the view, the farthest object is well beyond the nearest.
    quarters = np.ma.masked_array(ranges, ~is_object).reshape(len(eyes), 4, -1)
    spread = np.median((quarters.max(2) / quarters.min(2)).filled(1), axis=0)
    assert spread.min() > (1.5 if environment.is_indoor else 2)
    if not environment.is_indoor:
        assert np.median(quarters.max((1, 2)).filled(0)) > 25
    assert (ranges_m(obstacles, eyes, directions(120, [-3.5])) < RANGE_M).all(), "the ground has a hole"


def test_rooms_are_closed_but_for_their_windows(built):
    environment, obstacles = built
    eye = environment.spots_m[0] + EYE
    open_share = (ranges_m(obstacles, eye, directions(180, np.linspace(1, 60, 60))) > 60).mean()
    assert 0.001 < open_share < 0.45 if environment.is_indoor else open_share > 0.05
    for lamp in environment.lamps:
        assert lamp.position_m[1] + ranges_m(obstacles, np.array(lamp.position_m), np.array([0, 1, 0])) > 2


def test_solids_show_their_outsides(built):
    environment, _ = built
    solids = [m for m in environment.meshes if m.material.texture is None or m.material.texture.shape[2] == 3]
    points = corners_of(replace(environment, meshes=solids)).reshape(-1, 3) - environment.spots_m[0] - EYE
    triangles, rasteriser = np.arange(len(points)).reshape(-1, 3), Rasteriser(96, 96)
    for x, _, z in directions(4)[:, 0]:
        to_camera = np.array([(-z, 0, x), (0, -1, 0), (x, 0, z)])
        rasteriser.draw(points @ to_camera.T, triangles, centred_intrinsics(96, 96, 90), two_sided=len(triangles))
        assert (rasteriser.triangle_ids == BACK_FACE).mean() < 0.005


def fighting_points(environment, obstacles):
    """Points within 14 m, seen from a spot, where two faces of different looks lie in one plane."""
    corners = corners_of(environment)
    looks = np.concatenate(
        [mesh.colours[mesh.triangles].mean(1) + 9 * index for index, mesh in enumerate(environment.meshes)]
    )
    normals = np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    planes = np.round(np.column_stack([normals * 200, (normals * corners[:, 0]).sum(1) * 1000]) + 0.123).astype(int)
    near = np.flatnonzero(np.linalg.norm(corners, axis=2).min(1) < 14)
    _, labels, counts = np.unique(planes[near], axis=0, return_inverse=True, return_counts=True)
    found = [np.empty((0, 3))]
    for group in np.split(near[np.argsort(labels)], np.cumsum(counts)[:-1]):
        if len(group) < 3 or np.ptp(looks[group], axis=0).max() < 0.04:
            continue
        flat = np.delete(corners[group], abs(normals[group[0]]).argmax(), axis=2).astype(np.float32)
        middles, low, high = SAMPLE @ flat, flat.min(1), flat.max(1)
        x, y = middles.T[..., None]
        one, other = np.nonzero((low[:, 0] < x) & (x < high[:, 0]) & (low[:, 1] < y) & (y < high[:, 1]))
        spokes = flat[other] - middles[one, None]
        turns = spokes[..., 0] * np.roll(spokes[..., 1], 1, 1) - spokes[..., 1] * np.roll(spokes[..., 0], 1, 1)
        is_inside = (turns > 1e-6).all(1) | (turns < -1e-6).all(1)
        hit = group[one[is_inside & (abs(looks[group[one]] - looks[group[other]]).max(1) > 0.04)]]
        found.append(SAMPLE @ corners[hit] + 0.002 * normals[hit])
    points = np.concatenate(found)
    return points[(obstacles.free_shares(environment.spots_m + EYE, points[:, None]) == 1).any(1)]


@pytest.mark.full
def test_no_two_visible_faces_share_a_plane(built):
    assert fighting_points(*built).round(2).tolist() == []


def test_a_planted_twin_of_a_mesh_is_found():
    room = build_environment("kitchen", 0)
    twin = replace(room.meshes[0], colours=room.meshes[0].colours / 2)
    assert len(fighting_points(replace(room, meshes=[*room.meshes, twin]), Obstacles(corners_of(room)))) > 10


@cache
def fingerprint(name, seed):
    """How much of the middle of a place each texture covers."""
    areas = {}
    for mesh in build_environment(name, seed).meshes:
        first, second, third = mesh.positions[mesh.triangles.T]
        weights = np.linalg.norm(np.cross(second - first, third - first), axis=1) / (25 + (first**2).sum(1)) ** 1.5
        areas[mesh.material] = weights.sum()
    return {material: area / sum(areas.values()) for material, area in areas.items()}


def test_there_are_over_forty_about_half_of_them_indoors():
    assert len({entry.name for entry in ENVIRONMENTS}) == len(ENVIRONMENTS) >= 40
    assert 0.4 <= np.mean([entry.is_indoor for entry in ENVIRONMENTS]) <= 0.6


@pytest.mark.full
def test_no_two_are_made_of_the_same_things():
    for one, other in itertools.combinations([entry.name for entry in ENVIRONMENTS], 2):
        first, second = fingerprint(one, 0), fingerprint(other, 0)
        assert sum(min(share, second.get(material, 0)) for material, share in first.items()) < 0.9, (one, other)


@pytest.mark.parametrize("name", ["cafe", "farmyard"])
def test_seeds_vary_layout_and_colour(name):
    one, other = build_environment(name, 1), build_environment(name, 2)
    ways = directions(90, [-10, 0, 10])
    first, second = (ranges_m(Obstacles(corners_of(place)), EYE, ways) for place in (one, other))
    assert np.mean(abs(first / second - 1) > 0.01) > 0.4
    colours = [{tuple(colour) for mesh in place.meshes for colour in mesh.colours[::50]} for place in (one, other)]
    assert len(colours[0] & colours[1]) < 0.05 * len(colours[0])


DIGEST = """
import hashlib, sys
from rushes.rendering.environments.building import build_environment
for name in sys.argv[1:]:
    place, digest = build_environment(name, 7), hashlib.sha256()
    for m in place.meshes:
        for values in (place.spots_m, m.positions, m.normals, m.uvs, m.colours, m.triangles, m.material.texture):
            digest.update(b"" if values is None else values.tobytes())
    print(name, digest.hexdigest())
"""


def run_python(*arguments):
    return subprocess.run([sys.executable, "-c", *arguments], check=True, capture_output=True, text=True).stdout


def test_a_seed_gives_the_same_bytes_in_any_process_and_order():
    forward, backward = run_python(DIGEST, "library", "suburb"), run_python(DIGEST, "suburb", "library")
    assert len(forward.splitlines()) == 2
    assert forward.splitlines() == backward.splitlines()[::-1]


def test_the_catalogue_is_light_to_import():
    assert run_python("import sys, rushes.rendering.environments.catalogue; print('cv2' in sys.modules)") == "False\n"


def test_an_unknown_name_is_refused_with_the_choices():
    with pytest.raises(UsageError, match=r"'moon'.*living_room"):
        build_environment("moon", 0)
