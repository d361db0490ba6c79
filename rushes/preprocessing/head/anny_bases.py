"""The default head's mesh and linear bases, derived from anny's data."""

from collections.abc import Iterator
from itertools import product

import numpy as np

from rushes.geometry.rotations import rotation_matrices
from rushes.preprocessing.head.anny_data import AnnyData
from rushes.preprocessing.head.model import HeadModel, Part
from rushes.schemas.arrays import Floats, Ints

SHAPE_SECTIONS = ("head", "forehead", "eyebrows", "eyes", "nose", "cheek", "mouth", "chin")
ASYMMETRIES = {"brown": 2, "cheek": 2, "eye": 8, "jaw": 3, "mouth": 2, "nose": 4}
# MakeHuman's sliders run from -1 to 1; these say how much of that is one standard deviation.
SLIDER_SIGMA = 0.22
WHOLE_HEAD_SIGMA = 0.12
ASYMMETRY_SIGMA = 0.12
SEGMENT_PARTS = {
    "head": Part.SKIN,
    "eye_cavity.L": Part.SKIN,
    "eye_cavity.R": Part.SKIN,
    "mouth_cavity": Part.MOUTH_CAVITY,
}
HELPER_PARTS = {"helper-tongue": Part.TONGUE, "helper-upper-teeth": Part.TEETH, "helper-lower-teeth": Part.TEETH}
# Rotation vectors of the left eyeball at weight 1, in degrees. The right eye mirrors them.
GAZE_TURNS_DEG = {"Up": (-22, 0, 0), "Down": (28, 0, 0), "In": (0, -32, 0), "Out": (0, 32, 0)}
EYE_RINGS_DEG = np.array([9, 11, 18, 23, 26, 36, 50, 66, 85, 110])
EYE_RING_POINTS = 16


def build_head_model() -> HeadModel:
    data = AnnyData()
    average, identity = _identity_modes(data)
    expression_paths = sorted((data.root / "faceunits01/targets/faceunits").glob("*.target"), key=lambda p: p.stem)
    expression = {path.stem: data.offsets(str(path)) for path in expression_paths}

    quads, parts, lips = head_surface(data)
    used, quads = np.unique(quads, return_inverse=True)
    quads = quads.reshape(-1, 4)
    triangles: list[Ints] = [quads[:, [0, 1, 2]], quads[:, [0, 2, 3]]]
    # Row 0 is the average head and the rest are identity modes: both are linear in the same way.
    shapes = np.stack([average, *identity.values()])
    shapes -= shapes[:, data.group_vertices("joint-head")].mean(axis=1, keepdims=True)
    shape_pieces, part_pieces = [_mouth_following_skin(shapes[:, used], parts[used])], [parts[used]]
    expression_pieces = [np.stack(list(expression.values()))[:, used]]

    ball, ball_triangles, ball_parts = unit_eyeball()
    for side, mirror in (("Left", 1), ("Right", -1)):
        coarse = shapes[:, data.group_vertices(f"helper-{side[0].lower()}-eye")]
        centres = shapes[:, data.group_vertices(f"joint-{side[0].lower()}-eye")].mean(axis=1, keepdims=True)
        spokes = coarse - centres
        directions = spokes[0] / np.linalg.norm(spokes[0], axis=1, keepdims=True)
        radii = (spokes * directions).sum(axis=2).mean(axis=1)
        turns = np.zeros((len(expression), 3))
        for direction, turn_deg in GAZE_TURNS_DEG.items():
            turns[list(expression).index(f"eyeLook{direction}{side}")] = np.radians(turn_deg) * [1, mirror, 1]
        triangles.append(ball_triangles + sum(map(len, part_pieces)))
        shape_pieces.append(centres + radii[:, None, None] * ball)
        expression_pieces.append(radii[0] * (ball @ rotation_matrices(turns).transpose(0, 2, 1) - ball))
        part_pieces.append(ball_parts)

    shapes = np.concatenate(shape_pieces, axis=1).astype(np.float32)
    on_eyes = (0, 2 * len(ball))
    return HeadModel(
        vertices=shapes[0],
        triangles=np.concatenate(triangles).astype(np.int32),
        identity_basis=shapes[1:],
        identity_names=np.array(list(identity)),
        expression_basis=np.concatenate(expression_pieces, axis=1).astype(np.float32),
        expression_names=np.array(list(expression)),
        neck_weights=np.pad(_neck_weights(data)[used], on_eyes).astype(np.float32),
        parts=np.concatenate(part_pieces).astype(np.int8),
        lip_weights=np.pad(lips[used], on_eyes).astype(np.float32),
    )


def _identity_modes(data: AnnyData) -> tuple[Floats, dict[str, Floats]]:
    def target(name: str) -> Floats:
        return data.offsets(f"mpfb2/targets/{name}.target.gz")

    adults = {
        "-".join(kind): target("macrodetails/" + "-".join(kind))
        for kind in product(("african", "asian", "caucasian"), ("female", "male"), ("young", "old"))
    }
    mean = np.mean(list(adults.values()), axis=0)
    modes = {name: (offsets - mean) / np.sqrt(len(adults)) for name, offsets in adults.items()}
    for name, sigma, positive, negative in _sliders(data):
        modes[name] = sigma * (sum(map(target, positive)) - sum(map(target, negative))) / (2 if negative else 1)
    return data.vertices + mean, modes


def _sliders(data: AnnyData) -> Iterator[tuple[str, float, list[str], list[str]]]:
    """Each slider's name, spread, and the targets at its two ends. Left and right move together."""
    catalogue = data.read_json("mpfb2/targets/target.json")
    for section in SHAPE_SECTIONS:
        for slider in sorted(catalogue[section]["categories"], key=lambda slider: slider["name"]):
            name, ends = slider["name"], slider.get("opposites")
            if name.startswith(("head-trans", "head-angle")):  # These are poses.
                continue
            sigma = WHOLE_HEAD_SIGMA if section in ("head", "forehead") else SLIDER_SIGMA
            if ends:
                positive, negative = (
                    [f"{section}/{target}" for end, target in sorted(ends.items()) if target and end.startswith(sign)]
                    for sign in ("positive", "negative")
                )
                yield name, sigma, positive, negative
            elif len(slider["targets"]) == 1:
                yield name, sigma, [f"{section}/{name}"], []
    for feature, count in ASYMMETRIES.items():
        for name in (f"asym-{feature}-{number + 1}" for number in range(count)):
            yield name, ASYMMETRY_SIGMA, [f"asym/{name}-l"], [f"asym/{name}-r"]


def head_surface(data: AnnyData) -> tuple[Ints, Ints, Floats]:
    """The quads of head, neck and mouth; and for every vertex of the body, its part and how much it is lip."""
    body, uvs = data.quads("body")
    segment = data.sample_texture("segmentation/body_parts_segmentation.png", uvs.mean(axis=1))
    colours = data.segment_colours()
    groups = [(body[(segment == colours[name]).all(axis=1)], part) for name, part in SEGMENT_PARTS.items()]
    groups += [(data.quads(name)[0], part) for name, part in HELPER_PARTS.items()]
    parts = np.zeros(len(data.vertices), int)
    for quads, part in reversed(groups):  # Skin last, so that it keeps the vertices that it shares.
        parts[quads] = part
    lips = np.zeros(len(data.vertices))
    np.maximum.at(lips, body, data.sample_texture("mpfb2/textures/mpfb_lips.jpg", uvs)[..., 0] / 255)
    return np.concatenate([quads for quads, _ in groups]), parts, lips


def _mouth_following_skin(shapes: Floats, parts: Ints) -> Floats:
    """Most sliders leave teeth and tongue behind, and a short chin would then let them through the skin."""
    inside, skin = np.isin(parts, [Part.TEETH, Part.TONGUE]), parts == Part.SKIN
    nearness = np.linalg.norm(shapes[0, inside, None] - shapes[0, skin], axis=2) ** -6
    followed = shapes.copy()
    followed[1:, inside] = nearness / nearness.sum(axis=1, keepdims=True) @ shapes[1:, skin]
    return followed


def _neck_weights(data: AnnyData) -> Floats:
    """The rig's three neck bones share one bend, in thirds."""
    shares = {"neck03": 1 / 3, "neck02": 2 / 3}
    bent, total = np.zeros((2, len(data.vertices)))
    for bone, entries in data.read_json("mpfb2/rigs/standard/weights.default.json")["weights"].items():
        share = shares.get(bone, float(bone.startswith(("neck01", "spine", "clavicle", "shoulder", "breast"))))
        for vertex, weight in entries:
            bent[vertex] += share * weight
            total[vertex] += weight
    return np.asarray(bent / np.maximum(total, 1e-9))


def unit_eyeball() -> tuple[Floats, Ints, Ints]:
    """An eyeball that looks along z. MakeHuman's is a plain sphere; a cornea lets gaze show in a normal map."""
    polar_deg = np.concatenate([[0], np.repeat(EYE_RINGS_DEG, EYE_RING_POINTS)])
    polar, around = np.radians(polar_deg), np.arange(-1, len(polar_deg) - 1) * 2 * np.pi / EYE_RING_POINTS
    radius = 0.96 + 0.06 * np.clip(1 - (polar_deg / 26) ** 2, 0, None)
    points = np.stack([np.sin(polar) * np.cos(around), np.sin(polar) * np.sin(around), np.cos(polar)], axis=1)
    rings = 1 + np.arange(len(polar_deg) - 1).reshape(-1, EYE_RING_POINTS)
    turned = np.roll(rings, -1, axis=1)
    fans = [
        (0 * rings[0], rings[0], turned[0]),
        (rings[:-1], rings[1:], turned[1:]),
        (rings[:-1], turned[1:], turned[:-1]),
    ]
    triangles = np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for corners in fans])
    parts = np.select([polar_deg < 10, polar_deg < 24], [Part.PUPIL, Part.IRIS], Part.SCLERA)
    return radius[:, None] * points, triangles, parts
