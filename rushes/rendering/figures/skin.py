"""The skin that clothes leave bare, with its painted face, and the eyes and teeth."""

from dataclasses import replace

import numpy as np

from rushes.rendering.figures.fabrics import PLAIN, linear, noise, to_texture
from rushes.rendering.figures.hair import hairline_y
from rushes.rendering.figures.outfit import Outfit
from rushes.rendering.figures.physique import Physique, Traits
from rushes.rendering.figures.shoes import SOCK_TOP_Y
from rushes.rendering.figures.skeleton import SIDES, bound_to
from rushes.rendering.figures.surfaces import Piece, Surface, join, loft, ramp, tube, turns_about_y
from rushes.rendering.meshes import Material
from rushes.schemas.arrays import Floats

TONES = ("e9c3ab", "dcae8e", "c8966f", "a87450", "825438", "553524")
IRISES = ("2e1c12", "4a2c18", "6b4a25", "5d6b45", "56789a", "6f7f88")
UNDER_CLOTH_M = 0.02
"""How far skin goes on past a hem."""
FACE_SHAPE = (256, 1024)
FACE_TOP_Y, FACE_BOTTOM_Y, FACE_AXIS = 1.68, 1.39, np.array([0, 0, 0.045])
"""The face's texture is wound round the neutral head."""
EYE = Material(roughness=0.15)


def skin(body: Physique, outfit: Outfit, hair_colour: Floats, random: np.random.Generator) -> list[Piece]:
    darkness = np.clip(np.dot(body.traits.ancestry, [4.3, 1.5, 0.7]) + random.normal(0, 0.55), 0, len(TONES) - 1)
    tone = np.array(
        [np.interp(darkness, range(len(TONES)), channel) for channel in np.transpose([*map(linear, TONES)])]
    )
    whole = body.surface(body.model.skin_triangles, _tints(body, random))
    # Creases and hollows get less light.
    hollow = ((whole.smoothed(whole.positions, 6) - whole.positions) * whole.normals).sum(axis=1)
    whole = whole.tinted(1 - ramp(hollow, 0, 0.003)[:, None] * [0.25, 0.36, 0.38])

    head = whole.cut(lambda skin: UNDER_CLOTH_M - outfit.below_neckline(skin))
    v = ((FACE_TOP_Y - head.reference[:, 1]) / (FACE_TOP_Y - FACE_BOTTOM_Y)).clip(0.06, 0.94)
    head = head.wrapped(turns_about_y(head.reference - FACE_AXIS) + 0.5, 1, v)
    arms = whole.cut(lambda skin: UNDER_CLOTH_M - outfit.above_cuffs(skin))
    past_hem_m = 0.09 if outfit.has_skirt else UNDER_CLOTH_M
    legs = whole.cut(
        lambda skin: past_hem_m - outfit.above_leg_hem(skin), lambda skin: skin.reference[:, 1] - SOCK_TOP_Y
    )
    limbs = join([arms, legs])
    limbs = replace(limbs, uvs=limbs.uvs + np.array([0.5, 0.94]))

    material = Material(to_texture(_paint_face(body.traits, tone, hair_colour, random)), roughness=0.55)
    iris = linear(IRISES[random.integers(len(IRISES) if darkness < 1.5 else 3)])
    teeth = body.surface(body.model.teeth_triangles).tinted(linear("c9c2b2"))
    return [(join([head, limbs]), material), (teeth, PLAIN), *((_eye(body, side, iris), EYE) for side in SIDES)]


def eye_radius_m(body: Physique) -> float:
    return float(np.linalg.norm(body.vertices[body.model.eye_vertices] - body.joint("eye_l"), axis=1).mean())


def _tints(body: Physique, random: np.random.Generator) -> Floats:
    model, is_female = body.model, body.traits.is_female
    has_lipstick = is_female and random.random() < 0.4
    lips = np.array([0.72, 0.2, 0.27] if has_lipstick else [0.8, 0.5, 0.54]) * random.uniform(0.85, 1.1)
    from_eye = np.min([np.linalg.norm(body.vertices - body.joint(f"eye_{side}"), axis=1) for side in SIDES], axis=0)
    is_upper = model.vertices[:, 1] > 1.5445
    lashes = ramp(from_eye - eye_radius_m(body), 0.0032 + 0.0008 * is_female, 0.0015) * np.where(is_upper, 1, 0.5)
    tints = np.full_like(body.vertices, 0.94)
    layers = (model.lips, lips), (model.nails, [1, 0.9, 0.92]), (lashes, [0.07, 0.06, 0.06])
    for amount, tint in (*layers, (model.is_cavity, [0.3, 0.1, 0.1])):
        tints += amount[:, None] * (np.asarray(tint) - tints)
    return tints


def _paint_face(traits: Traits, tone: Floats, hair_colour: Floats, random: np.random.Generator) -> Floats:
    rows, columns = FACE_SHAPE
    y = np.linspace(FACE_TOP_Y, FACE_BOTTOM_Y, rows, dtype=np.float32)[:, None]
    bearing = abs(np.linspace(-180, 180, columns, dtype=np.float32))
    grain = noise(random, (110, 600), FACE_SHAPE)

    def spot(at_bearing: float, at_y: float, width: float, height_m: float) -> Floats:
        return np.asarray(np.exp(-(((bearing - at_bearing) / width) ** 2)) * np.exp(-(((y - at_y) / height_m) ** 2)))

    along = (bearing - 6) / random.uniform(27, 32)
    arch = 1.5615 + random.uniform(0.003, 0.006) * np.sin(np.pi * along.clip(0, 1.1) ** 1.3) - 0.001 * along
    half_m = random.uniform(0.0022, 0.0034) + 0.0014 * (not traits.is_female)
    taper = ramp(along, -0.1, 0.12) * (1 - 0.6 * ramp(along, 0.55, 1)) * ramp(along, 1.08, 0.95)
    brows = ramp(half_m * taper - abs(y - arch) + 0.0005 * grain, -0.0008, 0.0014) * ramp(taper, 0, 0.4)
    scalp = ramp(y - hairline_y(bearing) + 0.0015 * grain, -0.006, 0.005)
    layers = [
        (tone * [1, 0.72, 0.72], random.uniform(0.25, 0.7) * (spot(30, 1.513, 15, 0.017) + spot(0, 1.512, 7, 0.01))),
        (tone * [0.62, 0.54, 0.56], 0.6 * spot(20, 1.548, 12, 0.011)),
        (np.minimum(hair_colour * 0.55, tone * 0.35), 0.92 * brows),
        (hair_colour * 0.7, scalp * (0.88 + 0.06 * grain)),
    ]
    if not traits.is_female:
        cheek_line = np.interp(bearing, [0, 12, 20, 45, 68, 76], [1.499, 1.498, 1.489, 1.497, 1.52, 1.54])
        throat_line = np.interp(bearing, [0, 50, 80], [1.425, 1.44, 1.48])
        reach = random.choice([20, 78, 78, 78])
        beard = ramp(cheek_line - y + 0.001 * grain, -0.002, 0.006) * ramp(y - throat_line, 0, 0.012)
        beard *= ramp(bearing, reach + 4, reach - 3) * ramp(spot(0, 1.478, 15, 0.0095), 0.5, 0.25)
        layers.append((hair_colour * 0.7, random.choice([0.1, 0.2, 0.45, 0.9]) * beard * (1 + 0.15 * grain)))
    mottle = 1 + (0.02 * grain + 0.025 * noise(random, (14, 40), FACE_SHAPE)) * ramp(y, 1.41, 1.44)
    face = (tone * mottle[..., None]).astype(np.float32)
    for colour, amount in layers:
        face += amount.clip(0, 1)[..., None].astype(np.float32) * (colour.astype(np.float32) - face)
    return np.asarray(face)


def _eye(body: Physique, side: str, iris: Floats) -> Surface:
    white, black = linear("d2cac2"), linear("0c0a0a")
    rings = {0.1: black, 9: black, 11: iris * 0.8, 20: iris * 1.3, 25: iris * 0.3, 27: white, 48: white}
    rings |= {70: white * [0.7, 0.5, 0.5], 110: white * [0.5, 0.3, 0.3]}
    polar, radius_m = np.radians(list(rings)), 0.98 * eye_radius_m(body)
    path = body.joint(f"eye_{side}") + radius_m * np.outer(np.cos(polar), [0, 0, 1])
    colours = np.array(list(rings.values()))[:, None]
    return loft(tube(path, radius_m * np.sin(polar), 12), bound_to(**{f"eye_{side}": 1.0}), colours)
