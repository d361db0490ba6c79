"""Skins, animation and retargeting, on a puppet of boxes whose motion is known."""

import numpy as np
import pytest
import trimesh

from rushes.rendering.assets.clips import read_clip
from rushes.rendering.assets.folder import AssetFolder
from rushes.rendering.assets.gltf_file import GltfFile
from rushes.rendering.assets.library import AssetLibrary
from rushes.rendering.assets.models import Model
from rushes.schemas.errors import UsageError
from tests.gltf_files import ARMATURE, BONES, NODE, Gltf, actor, own_cache, posed, puppet, turn, waving  # noqa: F401

HIPS, LEFT_ARM = NODE["hips"], NODE["arm.L"]


def library_of(folder, **files):
    for name, gltf in files.items():
        gltf.write(folder / f"{name}.glb")
    return AssetLibrary(folder)


def sampled(folder, path, times, values, interpolation, at):
    gltf = Gltf().square()
    gltf.animation("Move", times, {(0, path): values}, interpolation)
    gltf.write(folder / "a.glb")
    model = Model(GltfFile(AssetFolder(folder), "a.glb"))
    return read_clip(model.file, model.hierarchy, 0).world(np.array(at, float))[0]


def left_arm_degrees(body):
    """From the direction of the arm's far end, seen from its near end."""
    points = posed(body)
    rest = np.concatenate([part.mesh.positions for part in body.parts])
    shoulder = np.isclose(rest[:, 1], 1.4, atol=1e-4) & (rest[:, 0] > 0)
    is_far = rest[:, 0] > rest[:, 0].max() - 1e-4
    far, near = (np.unique(points[:, shoulder & side].round(5), axis=1).mean(axis=1) for side in (is_far, ~is_far))
    return np.degrees(np.arctan2((far - near)[:, 1], (far - near)[:, 0]))


def assert_waves(body):
    """At 30 fps, 120 degrees a second is 4 a frame, except across a turning point."""
    degrees = left_arm_degrees(body)
    assert -0.01 < degrees.min() < 2.01 and 57.99 < degrees.max() < 60.01
    assert np.median(np.abs(np.diff(degrees))) == pytest.approx(4, abs=0.01)
    assert np.allclose(degrees[30:], degrees[:-30], atol=0.01)
    assert np.allclose(posed(body)[..., 1].min(axis=1), 0, atol=1e-5)


def test_step_holds_each_key_and_times_count_from_the_first(tmp_path):
    values = [[1, 0, 0], [2, 0, 0], [3, 0, 0]]
    world = sampled(tmp_path, "translation", [1, 2, 3], values, "STEP", [-1, 0.99, 1, 1.5, 2, 9])
    assert world[:, 0, 3].tolist() == [1, 1, 2, 2, 3, 3]


@pytest.mark.parametrize("sign", [1, -1])
def test_linear_rotation_keeps_a_steady_pace_the_short_way_round(tmp_path, sign):
    world = sampled(tmp_path, "rotation", [0, 2], [turn("z", 0), sign * turn("z", 160)], "LINEAR", [0.25, 0.5, 1.5, 3])
    assert np.allclose(np.degrees(np.arctan2(world[:, 1, 0], world[:, 0, 0])), [20, 40, 120, 160], atol=1e-4)


def test_a_cubic_spline_reproduces_a_cubic(tmp_path):
    cubic, keys, at = np.polynomial.Polynomial([1, -2, 3, 0.5]), [0, 0.5, 3], np.linspace(0, 3, 13)
    rows = [[value, 1, 1] for key in keys for value in (cubic.deriv()(key), cubic(key), cubic.deriv()(key))]
    rows[0][0] = rows[-1][0] = 99  # The outermost tangents play no part.
    assert np.allclose(sampled(tmp_path, "scale", keys, rows, "CUBICSPLINE", at)[:, 0, 0], cubic(at))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"build": "rigid"},
        {"unit": 100},
        {"unit": 100, "scale": [0.01] * 3, "translation": [3, -1, 4]},
        {"rotation": turn("y", 180).tolist()},
        {"rotation": turn("y", 90).tolist()},
    ],
)
def test_a_character_stands_on_the_floor_at_its_height_facing_z(tmp_path, options):
    library = library_of(tmp_path, doll=waving(puppet(**options)))
    assert [(entry.name, len(entry.animations)) for entry in library.characters] == [("doll", 1)]
    points = posed(library.body(actor("doll", "Wave", height_m=1.5), 61, 30))
    assert np.allclose(points[..., 1].min(axis=1), 0, atol=1e-5) and points[..., 1].max(axis=1).min() == pytest.approx(
        1.5
    )
    assert np.abs(points[..., 2]).max() == pytest.approx(0.15 * 0.75, abs=0.01)
    moves = np.ptp(points, axis=0).max(axis=1) > 0.01
    assert moves.any() and (points[:, moves, 0] > 0).all()  # Its left arm is toward +x.
    if "translation" not in options:
        assert_waves(library.body(actor("doll", "Wave"), 61, 30))


def test_a_mirrored_character_is_not_inside_out(tmp_path):
    body = library_of(tmp_path, doll=waving(puppet(scale=[1, 1, -1]))).body(actor("doll", "Wave"), 2, 30)
    for index, part in enumerate(body.parts):
        assert trimesh.Trimesh(posed(body, index)[0], part.mesh.triangles).volume > 0
    assert np.allclose(np.linalg.det(body.skinning), 1, atol=1e-5)


def test_two_joint_sets_blend_and_weights_are_normalised(tmp_path):
    gltf = waving(puppet())
    weights = gltf.accessor([[25, 25, 25, 25]] * 8, np.uint8, normalized=True)
    still, moving = (np.array([joints] * 8, np.uint16) for joints in ([0, 1, 2, 3], [5, 6, LEFT_ARM, 0]))
    last = gltf.accessor([[25, 25, 50, 0]] * 8, np.uint8, normalized=True)
    mesh = gltf.box(*BONES["arm.L"][2:], JOINTS_0=still, WEIGHTS_0=weights, JOINTS_1=moving, WEIGHTS_1=last)
    gltf.add("nodes", mesh=mesh, skin=0)
    body = library_of(tmp_path, doll=gltf).body(actor("doll", "Wave"), 20, 30)
    arm, blended = posed(body, LEFT_ARM), posed(body, -1)
    assert np.allclose(blended - blended[0], (arm - arm[0]) / 4, atol=1e-5)
    assert {part.joints.shape[1] for part in body.parts} == {7}


def test_a_hand_holds_one_thing_at_most_and_a_hat_stays_on(tmp_path):
    gltf = waving(puppet())
    gltf.animation("Swing", [0, 1], {(NODE["arm.R"], "rotation"): turn("y", [0, 70])})
    things = {"Hat": "head", "Sword": "hand.R", "Axe": "hand.R", "Handgun": "hand.R"}
    for shade, (name, bone) in enumerate(things.items()):
        mesh = gltf.box((0, 0, 0), (0.1, 0.1, 0.1), COLOR_0=[[shade / 4] * 3] * 8)
        gltf.json["nodes"][NODE[bone]]["children"].append(gltf.add("nodes", name=name, mesh=mesh))
    gltf.add("nodes", name="Plinth", mesh=gltf.box((-5, -1, -5), (5, 0, 5)))
    library, outfits = library_of(tmp_path, doll=gltf), set()
    for seed in range(30):
        body = library.body(actor("doll", "Swing", seed=seed), 10, 30)
        shades = [round(4 * float(part.mesh.colours[0, 0])) for part in body.parts]
        outfits.add(tuple(sorted(shade for shade in shades if shade < 4)))
        assert shades.count(4) == len(BONES)
        if shades[-1] in (1, 2, 3):
            gaps = np.linalg.norm(posed(body, -1)[:, :1] - posed(body, NODE["hand.R"]), axis=2)
            assert (
                np.ptp(gaps, axis=0).max() < 1e-5 and gaps.max() < 0.3 and np.ptp(posed(body, -1), axis=0).max() > 0.05
            )
    assert outfits == {(0,), (0, 1), (0, 2), (0, 3)}


def test_an_open_clip_plays_there_and_back(tmp_path):
    gltf = puppet()
    gltf.animation("Raise", [0, 0.5], {(LEFT_ARM, "rotation"): turn("z", [0, 60])})
    assert_waves(library_of(tmp_path, doll=gltf).body(actor("doll", "Raise"), 90, 30))


def test_a_loop_that_ends_a_frame_early_keeps_its_pace(tmp_path):
    gltf, frames = puppet(), np.arange(1, 31)
    gltf.animation("Roll", frames / 30, {(NODE["head"], "rotation"): turn("y", 12 * frames)})
    head = posed(library_of(tmp_path, doll=gltf).body(actor("doll", "Roll"), 90, 30), NODE["head"])
    spokes = head[:, 0] - head[:, np.argmax(np.linalg.norm((head[0] - head[0, 0])[:, [0, 2]], axis=1))]
    assert np.allclose(np.diff(np.degrees(np.unwrap(np.arctan2(spokes[:, 0], spokes[:, 2])))), 12, atol=0.1)


def walking(gltf, velocity):
    """Each stiff leg sweeps 0.6 along the floor in half a second, and is drawn up on its way back."""
    times = np.linspace(0, 1, 61)
    channels = {(HIPS, "translation"): (0, 1, 0) + times[:, None] * velocity}
    for leg, x, phase in (("leg.L", 0.1, times % 1), ("leg.R", -0.1, (times + 0.5) % 1)):
        lift = np.maximum(-0.15 * np.sin(2 * np.pi * phase), 0)
        channels[NODE[leg], "translation"] = np.column_stack([0 * times + x, lift, 1.2 * np.abs(phase - 0.5) - 0.3])
    gltf.animation("Walk", times, channels)
    return gltf


@pytest.mark.parametrize(
    ("velocity", "speed"), [((0, 0, 1.2), 0.6), ((0, 0, 0), 0.6), ((0, 0, 6), 0), ((1.2, 0, 0), 0), ((0, 0, -1.2), 0)]
)
def test_travel_is_straight_centred_and_as_declared(tmp_path, velocity, speed):
    library = library_of(tmp_path, doll=walking(puppet(), velocity))
    assert library.characters[0].animations[0].speed_heights_per_s == pytest.approx(speed, abs=1e-3)
    body = library.body(actor("doll", "Walk", height_m=1.6, seed=3), 81, 30)
    head = posed(body, NODE["head"])
    middle = (head.min(axis=1) + head.max(axis=1)) / 2
    assert np.allclose(middle[:, 2], speed * 1.6 * (np.arange(81) - 40) / 30, atol=0.02)
    boxes = [trimesh.Trimesh(posed(body, index)[40], part.mesh.triangles) for index, part in enumerate(body.parts)]
    assert np.ptp(middle[:, 0]) < 1e-4 and abs(trimesh.util.concatenate(boxes).centroid[0]) < 0.01
    if speed:
        foot = posed(body, NODE["leg.L"]).min(axis=1)
        is_planted = (foot[1:, 1] < 1e-5) & (foot[:-1, 1] < 1e-5)
        assert is_planted.sum() > 30 and np.abs(np.diff(foot[:, 2])[is_planted]).max() < 1e-3


def test_clips_are_left_out_by_measurement_and_not_by_name(tmp_path):
    gltf = waving(puppet(), "T-Pose")
    gltf.animation("a", [0, 1], {(LEFT_ARM, "rotation"): turn("z", [30, 30.5])})
    gltf.animation("b", [0], {(LEFT_ARM, "rotation"): turn("z", [30])})
    gltf.animation("c", [0, 0.2], {(LEFT_ARM, "rotation"): turn("z", [0, 60])})
    gltf.animation("d", [0, 1], {(ARMATURE, "rotation"): turn("x", [0, 80])})
    gltf.animation("e", [0, 1, 2], {(HIPS, "translation"): [[0, 1, 0], [3, 1, 0], [0, 1, 0]]})
    gltf.animation("f", [0, 1], {(HIPS, "translation"): [[0, 1.5, 0], [0, 2, 0]]})
    library = library_of(tmp_path, doll=gltf)
    assert [animation.name for animation in library.characters[0].animations] == ["T-Pose"]
    reasons = ["hardly moves", "hardly moves", "is too short", "does not stay upright", "leaves its place"]
    assert library.left_out("doll") == dict(zip("abcdef", [*reasons, "is off the floor"], strict=True))
    with pytest.raises(UsageError, match="'e' leaves its place"):
        library.body(actor("doll", "e"), 9, 30)
    with pytest.raises(UsageError, match="no character 'nobody'"):
        library.body(actor("nobody", "e"), 9, 30)


def test_a_scene_never_starts_in_a_still_stretch_and_seeds_repeat(tmp_path):
    gltf = puppet()
    gltf.animation("Late", [0, 6, 7, 8, 9, 10], {(LEFT_ARM, "rotation"): turn("z", [0, 0, 80, 0, 80, 0])})
    library = library_of(tmp_path, doll=gltf)
    bodies = [library.body(actor("doll", "Late", seed=seed), 30, 30) for seed in [*range(12), 0]]
    assert all(np.mean(np.abs(np.diff(left_arm_degrees(body))) > 1) > 0.6 for body in bodies)
    assert np.array_equal(bodies[0].skinning, bodies[-1].skinning)
    assert len({body.skinning.tobytes() for body in bodies}) == 12


@pytest.mark.parametrize("build", ["bones", "skinned"])
def test_animations_apply_across_files_units_and_builds(tmp_path, build):
    moves = waving(puppet(100, "mixamorig:", build, rotation=turn("y", 180).tolist()))
    moves.animation("Hop", [0, 0.3, 0.6, 1.2], {(HIPS, "translation"): [[0, y, 0] for y in (100, 130, 100, 100)]})
    library = library_of(tmp_path, doll=puppet(), broad=puppet(width=1.3), moves=moves)
    assert library.problems == [] and "moves.glb" in [credit["file"] for credit in library.credits]
    for name, reach in (("doll", 1), ("broad", 1.3)):
        body = library.body(actor(name, "moves.glb#Wave"), 61, 30)
        assert_waves(body)
        assert np.ptp(posed(body)[..., 0], axis=1).max() == pytest.approx(1.8 * reach, abs=0.02)
    hop = posed(library.body(actor("doll", "moves.glb#Hop"), 240, 200))[..., 1].min(axis=1)
    assert (hop.min(), hop.max()) == pytest.approx((0, 0.3), abs=0.01)


def test_bones_with_other_axes_are_matched_by_their_rest_pose(tmp_path):
    moves = puppet(build="bones")
    moves.json["nodes"][LEFT_ARM]["rotation"] = turn("x", 90).tolist()
    # Rolled a quarter about x, the arm's own y is the world's z.
    half = np.radians([0, 30, 0])[:, None]
    rolled = np.hstack([np.cos(half), np.sin(half), np.sin(half), np.cos(half)]) / np.sqrt(2)
    moves.animation("Wave", [0, 0.5, 1], {(LEFT_ARM, "rotation"): rolled})
    body = library_of(tmp_path, doll=puppet(), moves=moves).body(actor("doll", "moves.glb#Wave"), 61, 30)
    assert_waves(body)
    assert np.ptp(posed(body, LEFT_ARM)[..., 2], axis=0).max() < 1e-5


def test_an_animation_file_may_rest_in_another_pose(tmp_path):
    moves = puppet(build="bones")
    moves.json["nodes"][NODE["arm.R"]]["rotation"] = turn("z", 80).tolist()
    moves.animation("Wave", [0, 0.5, 1], {(LEFT_ARM, "rotation"): turn("z", [0, 60, 0])})
    body = library_of(tmp_path, doll=puppet(), moves=moves).body(actor("doll", "moves.glb#Wave"), 61, 30)
    assert_waves(body)
    assert posed(body, NODE["hand.R"])[..., 1].max() < 1


def test_other_skeletons_and_copies_of_a_kit_s_clips_are_not_borrowed(tmp_path):
    library = library_of(
        tmp_path,
        first=waving(puppet()),
        second=waving(waving(puppet()), "Greet"),
        stranger=puppet(prefix="other_"),
        unused=waving(puppet(prefix="third_", build="bones")),
    )
    names = {entry.name: [animation.name for animation in entry.animations] for entry in library.characters}
    assert names == {"first": ["Wave", "second.glb#Greet"], "second": ["Wave", "Greet"]}
    assert [problem.split(":")[0] for problem in library.problems] == ["stranger.glb", "unused.glb"]
