"""The shapes and footprints that environments are built from, and the placing of the user's props."""

import numpy as np
import pytest

from rushes.geometry.obstacles import Obstacles
from rushes.rendering.environments.building import build_environment
from rushes.rendering.environments.kit import shapes, surfaces
from rushes.rendering.environments.layout.footprints import distances_m, footprint, overlaps
from rushes.rendering.meshes import Material, Mesh, Prop

PAINT = surfaces.WHITE


@pytest.mark.parametrize(
    ("model", "volume"),
    [
        (shapes.box(PAINT, (1, 2, 3)), 6),
        (shapes.box(PAINT, (1, 2, 3), bevel=0.01).turned(30).tilted(50).moved(4, 5, 6), 6),
        (shapes.cylinder(PAINT, 1, 2, sides=90), 2 * np.pi),
        (shapes.ball(PAINT, 1, sides=90), 4 / 3 * np.pi),
        (shapes.blob(PAINT, (2, 4, 6), np.random.default_rng(0), 0, 90), 8 * np.pi),
        (shapes.prism(PAINT, [(0, 0), (2, 0), (0, 1)], 3), 3),
        # The open ends would add a third.
        (shapes.tube(PAINT, [(0, 0, 0), (1, 2, 2)], 1, sides=90), 3 * np.pi * 2 / 3),
    ],
)
def test_solids_are_wound_outward_and_have_their_true_volume(model, volume):
    corners = np.concatenate([part.positions[part.triangles] for part in model.parts])
    assert np.linalg.det(corners).sum() / 6 == pytest.approx(volume, rel=0.01)


def test_a_footprint_turns_as_its_model_does():
    (part,) = shapes.box(PAINT, (4, 1, 0.5), (2, 0, 1)).turned(35).moved(3, 0, -2).parts
    base = footprint(np.array([(0, 0.75), (4, 1.25)]), 3, -2, 35)
    assert distances_m(part.positions[:, ::2], base[None]).max() < 1e-5


def test_footprints_overlap_when_they_share_a_point():
    rng = np.random.default_rng(0)
    bases = np.column_stack([rng.uniform(-2, 2, (40, 2)), rng.uniform(0.3, 1.2, (40, 2)), rng.uniform(0, 7, 40)])
    gaps_m = distances_m(np.mgrid[-4:4:0.03, -4:4:0.03].reshape(2, -1).T, bases)
    for index, base in enumerate(bases):
        least_m = gaps_m[gaps_m[:, index] == 0].min(0)
        is_met = overlaps(base, bases)
        assert is_met[least_m == 0].all()
        assert not is_met[least_m > 0.06].any()


def cube_prop(name, side):
    (part,) = shapes.box(PAINT, (side, side, side)).parts
    return Prop(name, [Mesh(part.positions, part.normals, part.uvs, part.colours, part.triangles, Material())])


def placed(environment, prop):
    return [mesh for mesh in environment.meshes if mesh.material is prop.meshes[0].material]


@pytest.mark.parametrize(
    ("name", "side", "indoors_m", "outdoors_m"),
    [
        ("kit/chair_A", 40, 1, None),
        ("kit/House_2", 0.5, None, 8),
        ("city/Barrel", 0.2, 0.85, 0.85),
        ("city/road_straight", 2, None, None),
        ("street/thing", 0.7, 0.7, 0.7),
        ("thing", 6, None, 6),
        ("thing", 900, 1.2, 1.2),
        ("thing", 0, None, None),
    ],
)
def test_props_are_scaled_and_kept_where_they_belong(name, side, indoors_m, outdoors_m):
    prop = cube_prop(name, side)
    for place, height_m in (("hotel_lobby", indoors_m), ("castle_yard", outdoors_m)):
        meshes = placed(build_environment(place, 0, [prop]), prop)
        assert bool(meshes) == (height_m is not None)
        for mesh in meshes:
            assert mesh.positions[:, 1].min() == pytest.approx(0, abs=1e-4)
            assert mesh.positions[:, 1].max() == pytest.approx(height_m, rel=0.06)


@pytest.mark.parametrize("name", ["classroom", "city_street", "pine_forest"])
def test_props_are_in_view_and_leave_the_spots_clear(name):
    props = [cube_prop(f"crate_{index}", 3) for index in range(6)]
    originals = [prop.meshes[0].positions.copy() for prop in props]
    environment = build_environment(name, 3, props)
    obstacles = Obstacles(np.concatenate([mesh.positions[mesh.triangles] for mesh in environment.meshes]))
    tops = np.array(
        [np.add(mesh.positions.mean(0), (0, 0.5, 0)) for prop in props for mesh in placed(environment, prop)]
    )
    is_seen = obstacles.free_shares(environment.spots_m[0] + (0, 1.4, 0), tops) == 1
    assert is_seen.sum() >= 4
    assert len(environment.spots_m) >= 10
    assert np.linalg.norm((tops[:, None] - environment.spots_m)[..., ::2], axis=-1).min() > 2
    assert all((prop.meshes[0].positions == kept).all() for prop, kept in zip(props, originals, strict=True))
