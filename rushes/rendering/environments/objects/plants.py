"""Trees, plants and rocks."""

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, blob, box, card, lathe, painted, sheet, tube
from rushes.schemas.scene_plan import Vector

TRUNK = s.BARK(0x6A5642)
FLOWERS = (0xE04858, 0xF0D040, 0xF2EEE8, 0xA070D0, 0xF08AB0)


def foliage(look: Look, colour: int, size: Vector, sprays: int, spray_m: float) -> Model:
    """Sprays of leaves around a solid heart, which hides the far ones and so spares drawing them."""
    rng = look.rng
    outward = unit(rng.normal(size=(sprays, 3)))
    centres = (outward * rng.uniform(0.7, 1, (sprays, 1)) + (0, 1, 0)) * size / 2
    facing = unit(outward + 0.75 * unit(rng.normal(size=(sprays, 3))))
    right = unit(np.cross(rng.normal(size=(sprays, 3)), facing))
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    positions = centres[:, None] + (corners - 0.5) * spray_m @ np.stack([right, np.cross(facing, right)], 1)
    triangles = np.arange(4 * sprays).reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    normals = np.repeat(unit(facing + outward + (0, 0.5, 0)), 4, axis=0)
    (part,) = painted(
        s.LEAVES(colour), positions.reshape(-1, 3), normals, triangles, np.tile(corners, (sprays, 1))
    ).parts
    shades = np.repeat(rng.uniform(1.1, 1.7, sprays) + 0.3 * outward[:, 1], 4)[:, None]
    heart = blob(s.THICKET(colour).shaded(0.7), (0.7 * size[0], 0.7 * size[1], 0.7 * size[2]), rng, sides=6)
    return heart.moved(y=0.15 * size[1]) + Model((part._replace(colours=part.colours * shades),))


def tree(look: Look, height: float = 7.5, spread: float = 0.6, bark: s.Paint = TRUNK) -> Model:
    height *= look.between(0.85, 1.2)
    radius, fork, colour = 0.04 * height * spread + 0.03, max(0.38 * height, 2.5), look.pick(*look.greens)
    lean = look.rng.normal(0, 0.07, 2)
    spine = [(0, -0.4, 0), (lean[0] / 2, 1.2, lean[1] / 2), (lean[0], fork, lean[1]), (0, 0.8 * height, 0)]
    model = tube(bark, spine, 1.25 * radius, 0.45 * radius, 8)
    width = 0.58 * spread * height
    for index in range(5):
        reach = 0.55 * width * (index > 0)
        angle, y = (
            1.57 * index + look.between(-0.4, 0.4),
            height - 0.8 * width if index == 0 else look.between(0.45, 0.62) * height,
        )
        x, y, z = reach * np.sin(angle), max(y, 2.9), reach * np.cos(angle)
        model += foliage(look, colour, (width, 0.8 * width, width), 20, 0.55 * width).moved(x, y, z)
        model += tube(
            bark, [spine[2], (0.7 * x, (fork + y) / 2 + 0.2, 0.7 * z), (x, y + 0.3 * width, z)], 0.5 * radius, 0.03, 4
        )
    return model


def birch(look: Look) -> Model:
    return tree(look, 9, 0.36, s.BIRCH_BARK(0xD8D4C8))


def far_tree(look: Look, height: float = 10) -> Model:
    height, colour = height * look.between(0.7, 1.3), look.pick(*look.greens)
    width = look.between(0.55, 0.9) * height
    crown = foliage(look, colour, (width, 0.78 * height, width), 26, 0.36 * height)
    return crown.moved(y=0.18 * height) + tube(TRUNK, [(0, -1, 0), (0, 0.4 * height, 0)], 0.025 * height, sides=4)


def _frond(paint: s.Paint, length: float, width: float, rise_deg: float, droop_deg: float, steps: int = 3) -> Model:
    """Arching out along z."""
    angles = np.radians(np.linspace(rise_deg, rise_deg - droop_deg, steps))
    spine = np.cumsum([(0, 0, 0), *((0, np.sin(a), np.cos(a)) for a in angles)], axis=0) * length / steps
    uvs = np.stack(np.meshgrid([0, 1], np.linspace(1, 0.01, steps + 1)), -1)
    return sheet(paint, spine[:, None] + [(width / 2, 0, 0), (-width / 2, 0, 0)], uvs)


def far_conifer(look: Look, height: float = 12, colour: int = 0x34523A) -> Model:
    height, shade = look.between(0.7, 1.3) * height, look.between(0.8, 1.3)
    heart = [(0.018, -0.1), (0.015, 0.15), (0.11, 0.18), (0, 0.95)]
    model = lathe(s.THICKET(colour).shaded(0.9 * shade), [(r * height, y * height) for r, y in heart], sides=5)
    for top, length in ((0.4, 0.34), (0.6, 0.32), (0.8, 0.29), (1, 0.26)):
        bough = _frond(
            s.NEEDLES(colour).shaded(2 * shade), length * height, 0.7 * length * height, -35 - 35 * top, 0, 1
        )
        model += bough.around(5).turned(200 * top).moved(y=top * height)
    return model


def conifer(look: Look, colour: int = 0x3E6440, bare_m: float = 3.5) -> Model:
    height = look.between(7, 11) + bare_m
    model = tube(TRUNK, [(0, -0.4, 0), (0, 2.3, 0), (0, height, 0)], 0.24, 0.03, 7)
    model += lathe(s.THICKET(colour).shaded(0.7), [(0, bare_m), (0.6, bare_m + 1), (0, height - 0.5)], sides=6)
    for share in np.linspace(0, 0.96, 11):
        length = 2.4 * (1.1 - share)
        bough = _frond(
            s.NEEDLES(colour).shaded(look.between(1.5, 2.2)), length, 0.85 * length, look.between(-32, -18), 8, 1
        )
        model += bough.around(5).turned(look.between(0, 60)).moved(y=bare_m + 0.3 + share * (height - bare_m))
    return model


def fern(look: Look, length: float = 0.8, count: int = 9) -> Model:
    paint = look.green(s.FROND).shaded(1.4)
    fronds = (
        _frond(paint, length * look.between(0.75, 1.1), 0.38 * length, look.between(45, 85), 70) for _ in range(count)
    )
    return join(frond.turned(137.5 * index) for index, frond in enumerate(fronds))


def palm(look: Look) -> Model:
    height, lean, paint = look.between(5.5, 8.5), look.between(0.2, 1.4), look.green(s.FROND).shaded(1.3)
    trunk = tube(s.BARK(0x8E7A5E), [(lean * t**2, height * t - 0.3, 0) for t in np.linspace(0, 1, 6)], 0.2, 0.12, 7)
    crown = join(_frond(paint, 2.8, 1.1, look.between(-5, 70), 75, 4).turned(137.5 * i) for i in range(16))
    return trunk + crown.moved(lean, height - 0.35)


def bush(look: Look, size: float = 1.1) -> Model:
    size *= look.between(0.7, 1.3)
    return foliage(look, look.pick(*look.greens), (size, 0.85 * size, size), 26, 0.55 * size).moved(y=-0.1 * size)


def hedge(look: Look, length: float = 3, height: float = 1) -> Model:
    return box(s.THICKET(look.greens[2]), (length, height + 0.1, 0.7), (0, -0.1, 0), 0.12)


def topiary(look: Look) -> Model:
    paint, height = s.THICKET(look.greens[0]), look.between(1.8, 2.6)
    cone = lathe(paint, [(0.1, 0), (0.55, 0.2), (0.4, 0.5 * height), (0, height)], sides=12)
    return look.pick(cone, tube(TRUNK, [(0, 0, 0), (0, 1.2, 0)], 0.05) + ball(paint, 0.5, (0, 0.9, 0), 12))


def tuft(look: Look, colour: int | None = None, height: float = 0.35) -> Model:
    paint = (s.BLADES(colour) if colour else look.green(s.BLADES)).shaded(1.15)
    height *= look.between(0.7, 1.3)
    # Each face has its own card with normals that point nearly up, so that it is lit as the ground is.
    (part,) = card(paint, 1.7 * height, height).parts
    face = Model((part._replace(normals=unit(part.normals * 0.3 + (0, 1, 0))),))
    return face.around(2).moved(0, -0.05 * height, 0.15 * height).around(3)


def flowers(look: Look) -> Model:
    paint = s.LEAVES(look.pick(*FLOWERS))
    heads = (
        card(paint, 0.16, 0.16).tilted(-55).moved(0, look.between(0.22, 0.42), look.between(0.05, 0.22))
        for _ in range(7)
    )
    return tuft(look) + join(head.turned(137.5 * index) for index, head in enumerate(heads))


def pot(look: Look, radius: float = 0.22) -> Model:
    paint = s.PLAIN(look.pick(0xA8603C, 0xD8D4CC, 0x3C4044))
    body = lathe(paint, [(0.7 * radius, 0), (radius, 1.8 * radius), (0.85 * radius, 1.8 * radius)])
    return body + lathe(s.PLAIN(0x30241C), [(0.85 * radius, 1.8 * radius), (0, 1.6 * radius)])


def potted(look: Look) -> Model:
    if look.chance(0.5):
        return pot(look) + fern(look, 0.75, 12).moved(y=0.35)
    height = look.between(0.7, 1.1)
    crown = foliage(look, look.pick(*look.greens), (0.5, 0.8, 0.5), 30, 0.36).moved(y=height)
    return pot(look) + tube(TRUNK, [(0, 0.3, 0), (0.02, height + 0.3, 0)], 0.02) + crown


def planter(look: Look) -> Model:
    trough = box(s.CONCRETE(0xA8A49C), (1.8, 0.5, 0.7), bevel=0.03) + box(
        s.PLAIN(0x30241C), (1.64, 0.02, 0.54), (0, 0.5, 0)
    )
    return trough + join(look.pick(flowers(look), bush(look, 0.55)).moved(x, 0.52) for x in (-0.55, 0, 0.55))


def cactus(look: Look) -> Model:
    paint, height = s.BARK(0x5E7C48), look.between(1.8, 3.6)
    model = lathe(paint, [(0.17, -0.2), (0.2, height - 0.2), (0.13, height - 0.05), (0, height)], sides=8)
    for index in range(look.count(1, 3)):
        y = look.between(0.35, 0.55) * height
        arm = tube(paint, [(0, y, 0), (0.4, y + 0.03, 0), (0.55, y + 0.25, 0), (0.55, y + 0.85, 0)], 0.115)
        model += (arm + ball(paint, 0.115, (0.55, y + 0.73, 0), 6)).turned(140 * index)
    return model


def rock(look: Look, size: float = 1, colour: int = 0x8A867E) -> Model:
    size *= look.between(0.5, 1.4)
    shape = (size, size * look.between(0.55, 0.9), size * look.between(0.7, 1.1))
    return blob(s.ROCK(colour), shape, look.rng, 0.2, 9 if size > 0.5 else 6).moved(y=-0.3 * shape[1])


def mesa(look: Look, height: float = 30, colour: int = 0xB4704A) -> Model:
    height *= look.between(0.6, 1.4)
    radii = np.array([1.25, 0.85, 0.66, 0.62, 0.64, 0.56, 0.5, 0])[:, None] * height * look.between(0.6, 1.3)
    radii = radii * look.rng.uniform(0.8, 1.15, 16) * look.rng.uniform(0.96, 1.04, (8, 16))
    radii, angles = np.column_stack([radii, radii[:, 0]]), np.linspace(0, 2 * np.pi, 17)
    y = np.array([-0.2, 0.18, 0.38, 0.6, 0.68, 0.94, 1, 1.02])[:, None] * height + 0 * angles
    points = np.stack([radii * np.sin(angles), y, radii * np.cos(angles)], -1)
    uvs = np.stack([angles * height * 0.6 + 0 * y, y + 0.3 * radii], -1) * min(1, 8 / height)
    return sheet(s.ROCK(colour), points, uvs, is_closed=True)


def log(look: Look) -> Model:
    length, radius = look.between(1.6, 2.8), look.between(0.16, 0.25)
    ends = lathe(s.WOOD(0xC0A070), [(0, 0), (radius, 0)], sides=8) + lathe(
        s.WOOD(0xC0A070), [(radius, length), (0, length)], sides=8
    )
    return (lathe(TRUNK, [(radius, 0), (radius, length)], sides=8) + ends).rolled(90).moved(length / 2, 0.85 * radius)


def stump(look: Look) -> Model:
    height = look.between(0.3, 0.6)
    return lathe(TRUNK, [(0.42, -0.1), (0.28, 0.15), (0.25, height)]) + lathe(
        s.WOOD(0xC0A070), [(0.25, height), (0, height)]
    )
