"""Camera moves, judged by what a camera on them would see."""

from typing import get_args

import numpy as np
import pytest

from rushes.geometry.trajectories import Start, eased_times, pivot_distance_m, retraced, trajectory
from rushes.schemas.scene_plan import Family

PIVOT, DISTANCE = np.array([0.3, 1.3, -0.2]), 2.0
START = Start(PIVOT, azimuth_deg=25, elevation_deg=4, distance_m=DISTANCE)
FAMILIES = get_args(Family)
TIMES = eased_times(81)


def draws(family, side=1, count=60):
    return np.stack([trajectory(family, START, TIMES, side, np.random.default_rng(seed)) for seed in range(count)])


def seen_from(poses, point):
    return np.einsum("...ij,j->...i", np.linalg.inv(poses), [*point, 1])[..., :3]


def offsets(poses):
    """Right, up and forward from the start, in distances to the pivot."""
    return np.moveaxis((np.linalg.inv(poses[:, :1]) @ poses)[..., :3, 3] * [1, -1, 1] / DISTANCE, -1, 0)


def bearings_deg(poses):
    """Azimuth and elevation of the direction opposite to the view, relative to the first frame's."""
    back = -poses[..., :3, 2]
    angles = np.degrees([np.unwrap(np.arctan2(back[..., 0], back[..., 2])), np.arcsin(back[..., 1])])
    return angles - angles[..., :1]


def assert_spans(values, low, high):
    margin = (high - low) * 0.15
    assert low - 2e-3 <= values.min() < low + margin
    assert high - margin < values.max() <= high + 2e-3


@pytest.mark.parametrize("family", FAMILIES)
def test_poses_are_upright_rigid_smooth_and_leave_from_the_start(family):
    poses = draws(family, count=8)
    rotations = poses[..., :3, :3]
    assert np.allclose(rotations @ rotations.swapaxes(-1, -2), np.eye(3))
    assert np.allclose(np.linalg.det(rotations), 1)
    assert np.allclose(rotations[..., 1, 0], 0), "no roll: the picture's x axis is level"
    assert (rotations[..., 1, 1] < 0).all(), "the picture's y axis points down"
    assert np.allclose(seen_from(poses[:, 0], PIVOT), [0, 0, DISTANCE])
    assert np.allclose(poses[:, 0], START.pose)
    assert np.abs(np.diff(poses, axis=1)).max() < 0.07


@pytest.mark.parametrize("family", sorted(set(FAMILIES) - {"pan_left_right", "rotate_left_right"}))
def test_the_pivot_stays_in_the_middle_of_the_picture(family):
    seen = seen_from(draws(family, count=8), PIVOT)
    assert np.allclose(seen[..., :2], 0)
    assert (seen[..., 2] > 0.5 * DISTANCE).all()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("family", ["pan_left_right", "rotate_left_right"])
def test_going_right_moves_the_scene_left(family, side):
    across = seen_from(draws(family, side, 8), PIVOT)[..., 0]
    assert (side * np.diff(across) < 0).all()


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("family", ["wide_arc", "orbit", "s_curve_dolly", "orbit_ascend", "parabola_dive"])
def test_circling_right_moves_the_foreground_left(family, side):
    halfway = (START.pose[:3, 3] + PIVOT) / 2
    assert (side * seen_from(draws(family, side, 8)[:, 20], halfway)[:, 0] < 0).all()


@pytest.mark.parametrize(
    ("family", "yaw_deg", "pitch_deg", "zoom"),
    [("rand", (30, 60), 20, 0.3), ("rand_input", (0, 10), 5, 0.3), ("wide_arc", (60, 90), 10, 0.15)],
)
def test_arcs_end_within_their_ranges(family, yaw_deg, pitch_deg, zoom):
    poses = draws(family)
    yaw, pitch = bearings_deg(poses)[..., -1]
    assert_spans(yaw, *yaw_deg)
    assert_spans(pitch, -pitch_deg, pitch_deg)
    assert_spans(seen_from(poses[:, -1], PIVOT)[:, 2] / DISTANCE, 1 - zoom, 1 + zoom)


def test_some_arcs_are_chords():
    is_straight = np.abs(np.diff(draws("rand")[..., :3, 3], 2, axis=1)).max(axis=(1, 2)) < 1e-9
    assert 0.25 < is_straight.mean() < 0.65


def test_double_is_two_straight_legs():
    poses = draws("double")
    bends = np.linalg.norm(np.diff(poses[..., :3, 3], 2, axis=1), axis=2) > 1e-9
    assert_spans(np.nonzero(bends)[1] + 1, 30, 50)
    assert bends.sum(axis=1).max() <= 2
    assert_spans(bearings_deg(poses)[..., -1], -20, 20)


@pytest.mark.parametrize(
    ("family", "radius", "half_turns", "push"),
    [("orbit", (0.1, 0.4), (1.2, 1.8), (0, 0)), ("helix_in", (0.02, 0.12), (2, 2.8), (0.1, 0.4))],
)
def test_circles_lie_in_the_picture_plane(family, radius, half_turns, push):
    right, up, forward = offsets(draws(family))
    radii = (right[:, 20] ** 2 + up[:, 20] ** 2) / (2 * right[:, 20])
    assert np.allclose(np.hypot(right - radii[:, None], up), radii[:, None])
    assert_spans(radii, *radius)
    assert_spans(np.unwrap(np.arctan2(up, radii[:, None] - right))[:, -1] / np.pi, *half_turns)
    assert push[0] - 1e-9 <= forward[:, -1].min() <= forward[:, -1].max() <= push[1] + 1e-9


@pytest.mark.parametrize(
    ("family", "shapes"),
    [
        ("center", [None, None, None]),
        ("zoom_out", [None, None, (-TIMES, 0.1, 0.4)]),
        ("pan_left_right", [(TIMES, 0.2, 0.5), None, None]),
        ("rotate_left_right", [None, None, None]),
        ("s_curve_dolly", [(TIMES, 0.1, 0.4), None, (np.sin(2 * np.pi * TIMES), 0.02, 0.12)]),
        (
            "orbit_ascend",
            [(np.sin(np.pi * TIMES), 0.1, 0.4), (TIMES, 0.1, 0.4), (np.sin(2 * np.pi * TIMES), 0.02, 0.08)],
        ),
        (
            "parabola_dive",
            [
                (TIMES, 0.1, 0.4),
                ((np.cos(2 * np.pi * TIMES) - 1) / 2, 0.1, 0.4),
                (np.sin(np.pi * TIMES), 0.02, 0.12),
            ],
        ),
    ],
)
def test_offsets_have_the_published_shape_and_size(family, shapes):
    for moved, expected in zip(offsets(draws(family)), shapes, strict=True):
        if expected is None:
            assert np.allclose(moved, 0)
        else:
            shape, low, high = expected
            amplitudes = moved @ shape / (shape @ shape)
            assert np.allclose(moved, amplitudes[:, None] * shape)
            assert_spans(amplitudes, low, high)


def test_a_pan_keeps_its_direction_and_a_rotation_its_pitch():
    assert np.allclose(bearings_deg(draws("pan_left_right")), 0)
    yaw, pitch = bearings_deg(draws("rotate_left_right", side=-1))
    assert_spans(yaw[:, -1], 20, 40)
    assert np.allclose(pitch, 0)


@pytest.mark.parametrize("easing", [-3, -1, 2])
def test_easing_changes_speed_and_keeps_the_ends(easing):
    times = eased_times(2001, easing)
    speeds = np.diff(times)
    assert np.allclose(times[[0, -1]], [0, 1])
    assert speeds[0] / speeds[-1] == pytest.approx(np.exp(easing), rel=0.01)


def test_retracing_resamples_moves_and_scales():
    def arc(start, frames):
        return trajectory("wide_arc", start, eased_times(frames), 1, np.random.default_rng(3))

    level, elsewhere = Start(PIVOT, 0, 4, 2), Start(np.array([5.0, 1, 5]), 140, 4, 6)
    assert np.allclose(retraced(arc(level, 41), elsewhere, eased_times(97), scale=3), arc(elsewhere, 97), atol=2e-3)


def test_the_pivot_is_found_only_where_there_is_one():
    assert pivot_distance_m(draws("rand", count=1)[0]) == pytest.approx(DISTANCE)
    for family in ("center", "pan_left_right", "rotate_left_right", "zoom_out"):
        assert pivot_distance_m(draws(family, count=1)[0]) is None
