"""The body model, derived from anny's data. Only the targets of adults are read."""

from itertools import product

import numpy as np

from rushes.preprocessing.head.anny_data import AnnyData
from rushes.rendering.figures.body_model import BodyModel
from rushes.rendering.figures.decimation import collapse_short_edges
from rushes.rendering.figures.physique import AGES, ANCESTRIES, LEVELS, SEXES
from rushes.rendering.figures.skeleton import FINGERS, INDEX, JOINTS, SIDES, share
from rushes.rendering.figures.surfaces import ramp, split_quads
from rushes.schemas.arrays import Floats, Ints

FEATURES = {
    "head": ("head-fat", "head-scale-horiz", "head-scale-vert"),
    "nose": ("nose-scale-horiz", "nose-scale-vert", "nose-scale-depth", "nose-hump", "nose-point-width"),
    "mouth": ("mouth-scale-horiz", "mouth-lowerlip-volume", "mouth-upperlip-volume"),
    "chin": ("chin-width", "chin-height", "chin-prominent", "chin-bones"),
    "cheek": ("?-cheek-bones", "?-cheek-volume"),
    "eyes": ("?-eye-height2",),
    "ears": ("?-ear-scale", "?-ear-flap"),
    "neck": ("neck-scale-horiz",),
    "torso": ("torso-vshape",),
    "hip": ("hip-scale-horiz",),
}
"""Sliders by folder; ? stands for both sides."""
EXPRESSIONS = {"smile": ("mouthSmileLeft", "mouthSmileRight"), "brows": ("browOuterUpLeft", "browOuterUpRight")}


def derive_body_model() -> BodyModel:
    data = AnnyData()
    vertices = data.vertices - [0, data.vertices[data.group_vertices("body"), 1].min(), 0]
    markers = np.array([data.group_vertices(f"joint-{marker}") for _, marker in JOINTS.values()])
    weights = _weights(data, vertices, vertices[markers].mean(axis=1))
    targets = _targets(data)

    quads, uvs = data.quads("body")
    segment = data.sample_texture("segmentation/body_parts_segmentation.png", uvs.mean(axis=1))
    hollows = [colour for name, colour in data.segment_colours().items() if "cavity" in name]
    is_cavity = np.ones(len(vertices), bool)
    is_cavity[quads[~(segment[:, None] == hollows).all(axis=2).any(axis=1)]] = False

    def mask(name: str) -> Floats:
        values = np.zeros(len(vertices), np.float32)
        np.maximum.at(values, quads, data.sample_texture(f"mpfb2/textures/mpfb_{name}.jpg", uvs)[..., 0] / 255)
        return values

    def helpers(*names: str) -> Ints:
        return split_quads(np.concatenate([data.quads(f"helper-{name}")[0] for name in names]))

    shortest_m = np.select(
        [is_cavity, share(weights, "hand", *FINGERS) > 0.5, mask("ears") > 0.5], [0.012, 0.0065, 0.0045], 0.0016
    )
    above_shoes = split_quads(quads[vertices[quads, 1].max(axis=1) > 0.05])
    return BodyModel(
        vertices=vertices,
        target_names=np.array(list(targets)),
        targets=np.array(list(targets.values()), np.float16),
        joint_vertices=markers,
        weights=weights.astype(np.float32),
        skin_triangles=collapse_short_edges(vertices, above_shoes, shortest_m),
        suit_triangles=helpers("tights"),
        teeth_triangles=helpers("upper-teeth", "lower-teeth"),
        lash_triangles=helpers("l-eyelashes-2", "r-eyelashes-2"),
        eye_vertices=data.group_vertices("helper-l-eye"),
        lips=mask("lips"),
        nails=mask("fingernails"),
        is_cavity=is_cavity,
    )


def _targets(data: AnnyData) -> dict[str, Floats]:
    def target(name: str) -> Floats:
        return data.offsets(f"mpfb2/targets/{name}.target.gz")

    names = ["-".join(kind) for kind in product(ANCESTRIES, SEXES, AGES)]
    names += ["universal-{}-{}-{}muscle-{}weight".format(*kind) for kind in product(SEXES, AGES, LEVELS, LEVELS)]
    targets = {name: target(f"macrodetails/{name}") for name in names}
    for folder, sliders in FEATURES.items():
        for slider in sliders:
            sides = sorted({f"{folder}/{slider.replace('?', side)}" for side in SIDES})
            targets[f"feature-{slider}"] = (
                np.sum([target(f"{s}-incr") - target(f"{s}-decr") for s in sides], axis=0) / 2
            )
    for name, units in EXPRESSIONS.items():
        targets[name] = np.sum([data.offsets(f"faceunits01/targets/faceunits/{unit}.target") for unit in units], axis=0)
    return targets


def _weights(data: AnnyData, vertices: Floats, joints_m: Floats) -> Floats:
    """MakeHuman's game rig, with the jaw and eyelids of its full rig and joints that spread the arms' twist."""

    def read(rig: str) -> dict[str, Floats]:
        bones = {}
        for bone, entries in data.read_json(f"mpfb2/rigs/standard/weights.{rig}.json")["weights"].items():
            rows = np.reshape(entries, (-1, 2))
            bones[bone] = np.bincount(rows[:, 0].astype(int), rows[:, 1], len(vertices))
        total = np.maximum(np.sum(list(bones.values()), axis=0), 1e-9)
        return {bone: values / total for bone, values in bones.items()}

    game, full = read("game_engine"), read("default")
    rig = data.read_json("mpfb2/rigs/standard/rig.default.json")
    rig = rig.get("bones", rig)

    def with_children(bone: str) -> Floats:
        children = [with_children(name) for name in rig if rig[name]["parent"] == bone]
        return np.asarray(np.sum([full.get(bone, np.zeros(len(vertices))), *children], axis=0))

    def hand_over(giver: str, taker: str, fraction: Floats) -> None:
        game[taker] = game[giver] * fraction
        game[giver] = game[giver] - game[taker]

    def along(joint: str, child: str) -> Floats:
        start, end = joints_m[INDEX[joint]], joints_m[INDEX[child]]
        return np.asarray((vertices - start) @ (end - start) / ((end - start) ** 2).sum())

    hand_over("head", "jaw", with_children("jaw").clip(0, 1))
    for side in SIDES:
        hand_over("head", f"lid_{side}", full[f"orbicularis03.{side.upper()}"])
        upper, lower, hand = (f"{bone}_{side}" for bone in ("upperarm", "lowerarm", "hand"))
        hand_over(upper, f"deltoid_{side}", ramp(along(upper, lower), 0.8, 0.1))
        hand_over(lower, f"twist_{side}", ramp(along(lower, hand), 0.1, 0.9))
    weights = np.stack([game.get(name, np.zeros(len(vertices))) for name in JOINTS], axis=1)
    weights[:, 0] += (1 - weights.sum(axis=1)).clip(0)
    return weights
