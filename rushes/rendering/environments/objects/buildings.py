"""Buildings, seen from outside."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import box, card, cylinder, lathe, polygon, prism, tube
from rushes.rendering.environments.objects import fittings
from rushes.rendering.environments.objects.furniture import legs

BRICKS = (0x9A5A42, 0x7E4A3A, 0xA87C58, 0x8A6A5A)
PASTELS = (0xDCC090, 0xD8A080, 0xE0D8C4, 0xB4C4C0, 0xD0B060, 0xC48870)
TRIM = s.PLASTER(0xD4D0C4)
STOREY_M = 3.1


def pitched_roof(paint: s.Paint, gable: s.Paint, width: float, depth: float, rise: float) -> Model:
    """Eaves at y = 0, ridge along x."""
    half = depth / 2
    slope = box(paint, (width + 0.6, 0.14, float(np.hypot(half, rise)) + 0.5), (0, 0, (np.hypot(half, rise) + 0.5) / 2))
    ends = prism(gable, [(-half, 0), (half, 0), (0, rise)], width).turned(90)
    ridge = tube(paint, [(-width / 2 - 0.3, rise + 0.06, 0), (width / 2 + 0.3, rise + 0.06, 0)], 0.13, sides=5)
    return ends + ridge + slope.tilted(float(np.degrees(np.arctan2(rise, half)))).moved(y=rise).around(2)


def hipped_roof(paint: s.Paint, side: float, rise: float) -> Model:
    half = side / 2
    slope = polygon(paint, [(-half, 0, half), (half, 0, half), (0, rise, 0)]).around(4)
    return slope + box(paint.shaded(0.5), (side, 0.1, side), (0, -0.1, 0))


def _windows(look: Look, width: float, storeys: range, shutters: s.Paint | None = None) -> Model:
    """On a wall at z = 0."""
    count = max(int(width / 2.3), 1)
    xs, ys = (np.arange(count) - (count - 1) / 2) * width / count, [0.95 + STOREY_M * storey for storey in storeys]
    surround = box(TRIM, (1.25, 0.1, 0.22), (0, -0.1, 0))
    if shutters:
        surround += card(shutters, 0.42, 1.5, (0, 0, 0.04)).at([-0.74, 0.74])
    else:
        surround += card(TRIM, 1.25, 0.2, (0, 1.5, 0.04))

    panes = (card(s.WINDOWS(), 1.05, 1.5, (x, y, 0.03), look.cell()) for x in xs for y in ys)
    return surround.at(xs, ys) + join(panes)


def _shopfront(look: Look, width: float) -> Model:
    paint, half = look.accent().shaded(0.6), width / 2 - 0.4
    front = box(paint, (2 * half, 3.05, 0.16)) + card(s.SHOP_SIGNS(), 2.4, 0.6, (0, 2.42, 0.1), look.cell())
    front += box(TRIM, (0.24, 3.05, 0.4)).at([-half, half])
    bay = (half - 0.9) / 2
    for x in (-0.7 - bay, 0.7 + bay):
        front += card(s.SHOP_WINDOWS(), 2 * bay, 1.7, (x, 0.6, 0.1), look.cell())
    front += card(s.WINDOWS(0x909090), 1, 2.15, (0, 0.1, 0.1), 2)
    if look.chance(0.6):
        awning = box(look.bright(s.STRIPES), (2 * bay - 0.55, 0.04, 1.2), (0, 0, 0.6)).tilted(22).moved(0, 2.85, 0.08)
        front += awning.at([-1 - bay, 1 + bay])
    return front


def townhouse(look: Look, width: float = 8, storeys: tuple[int, int] = (3, 6), *, is_old: bool = False) -> Model:
    """Its front is at z = 0, so that a row of them makes a street."""
    count, depth = look.count(*storeys), look.between(8.5, 10)
    height = count * STOREY_M + look.between(0.2, 0.7)
    wall = s.PLASTER(look.pick(*PASTELS)) if is_old or look.chance(0.3) else s.BRICK(look.pick(*BRICKS))
    shutters = s.PLAIN(look.pick(0x3C6450, 0x46607C, 0x6A4430)) if is_old else None
    model = box(wall, (width, height, depth), (0, 0, -depth / 2)) + _windows(look, width, range(1, count), shutters)
    model += tube(s.BLACK, [(width / 2 - 0.12, 0, 0.08), (width / 2 - 0.12, height, 0.08)], 0.05, sides=4)
    if is_old:
        model += pitched_roof(s.ROOF(0xA85C3C), wall, width - 0.01, depth, 2.4).moved(0, height, -depth / 2)
    else:
        model += box(TRIM, (width - 0.02, 0.35, 0.7), (0, height - 0.2, 0)) + box(
            TRIM, (width - 0.02, 0.15, 0.24), (0, 3.2, 0)
        )
    if look.chance(0.5):
        rails = box(s.BLACK, (2.2, 0.04, 0.04), (0, 1, 0.78)) + box(s.BLACK, (0.025, 0.9, 0.025), (0, 0.1, 0.78)).at(
            np.linspace(-1.05, 1.05, 8)
        )
        model += (box(TRIM, (2.2, 0.1, 0.8), (0, 0, 0.4)) + rails).moved(y=STOREY_M + 0.62)
    if is_old and look.chance(0.55):
        return model + box(s.STONE(0xA89C88), (width - 0.02, 0.8, 0.1)) + _entrance(look, width, shutters)
    return model + _shopfront(look, width)


def _entrance(look: Look, width: float, shutters: s.Paint | None) -> Model:
    side = (width - 1.6) / 2
    return fittings.door(look).moved(z=0.07) + _windows(look, side, range(1), shutters).at(
        [-0.8 - side / 2, 0.8 + side / 2]
    )


def house(look: Look, wall: s.Paint | None = None, roof: s.Paint | None = None, storeys: int = 0) -> Model:
    wall = wall or look.pick(s.BRICK(look.pick(*BRICKS)), s.PLANKS(look.pick(*PASTELS)), s.PLASTER(look.pick(*PASTELS)))
    width, depth, storeys = look.between(7, 9.5), look.between(6, 7.5), storeys or look.count(1, 2)
    height, shutters = storeys * STOREY_M, look.accent()
    body = box(wall, (width, height + 1, depth), (0, -1, 0)) + box(
        s.BRICK(BRICKS[1]), (0.6, 3.2, 0.6), (width / 4, height, -0.6)
    )
    front = _entrance(look, width, shutters) + _windows(look, width, range(1, storeys), shutters)
    sides = _windows(look, depth - 1, range(storeys)).moved(z=width / 2).turned(90).around(2)
    top = pitched_roof(roof or s.ROOF(look.pick(0x8E5038, 0x54565C)), wall, width, depth, look.between(2, 2.6)).moved(
        y=height
    )
    return (
        body
        + front.moved(z=depth / 2)
        + sides
        + top
        + _windows(look, width, range(storeys)).moved(z=depth / 2).turned(180)
    )


def tower_block(look: Look, storeys: tuple[int, int] = (6, 22), glass_share: float = 0.35) -> Model:
    is_glass = look.chance(glass_share)
    paint = (
        s.CURTAIN_WALL(look.pick(0xC0D0D8, 0xA8C0C0, 0xE0E0E0))
        if is_glass
        else s.FACADE(look.pick(0xC8BCA8, 0xA88470, 0xB4B4B0, 0xD8D0C0))
    )
    width, depth, height = 6.0 * look.count(2, 4), 6.0 * look.count(2, 4), 3.0 * look.count(*storeys)
    roof = s.CONCRETE(0x8C8C88)
    return (
        box(paint, (width, height, depth))
        + box(roof, (width + 0.4, 0.6, depth + 0.4), (0, height, 0))
        + box(roof, (5, 3, 4), (1, height + 0.6, 0))
    )


def clock_tower(look: Look) -> Model:
    stone = s.STONE(0xBCAE94)
    face = (
        fittings.clock(look).scaled(5).moved(0, 17, 2.5)
        + card(s.BLACK, 1, 2.6, (0, 0, 2.53)).at(ys=[7, 11.5])
        + fittings.door(look).scaled(1.4).moved(z=2.5)
    )
    return box(stone, (5, 20, 5)) + face.around(4) + hipped_roof(s.ROOF(0x56806C), 6, 7).moved(y=20.1)


def barn(look: Look) -> Model:
    wall = s.PLANKS(look.pick(0x94382C, 0x7A6248))
    doors = box(wall.shaded(0.55), (3.6, 3.4, 0.1)) + join(
        box(s.WHITE, (0.16, 4.7, 0.04), (0, -2.35, z)).rolled(a).moved(y=1.7) for a, z in ((46, 0.07), (-46, 0.09))
    )
    return (
        box(wall, (13, 4.6, 8)) + doors.moved(z=4) + pitched_roof(s.CORRUGATED(0x85888A), wall, 13, 8, 3).moved(y=4.6)
    )


def silo(look: Look, radius: float = 2.4, height: float = 11) -> Model:
    return lathe(
        s.CORRUGATED(0xB4B8BA),
        [(radius, -1), (radius, height), (0.7 * radius, height + 0.5 * radius), (0, height + 0.75 * radius)],
        sides=16,
    )


def shed(look: Look) -> Model:
    wall, width = s.CORRUGATED(look.pick(0x8894A0, 0xB0A890, 0x5C7C74)), look.between(16, 24)
    doors = box(s.PLAIN(0x50565C), (3.6, 4, 0.1), (0, 0, 6)).at([-5, 0, 5]) + fittings.sign(look, 5).moved(0, 4.6, 6.05)
    return box(wall, (width, 6.5, 12)) + doors + pitched_roof(s.CORRUGATED(0x74787C), wall, width, 12, 1.8).moved(y=6.5)


def adobe(look: Look) -> Model:
    wall, width, height = s.PLASTER(look.pick(0xD0A878, 0xC49468, 0xE0CCA8)), look.between(5, 8), look.pick(3.2, 3.6, 6)
    holes = card(s.PLAIN(0x30241C), 0.6, 0.9, (0, 0, 2.52)).at(
        [-width / 3, width / 3], np.arange(1.3, height - 1.2, 2.7)
    )
    beams = box(s.WOOD(0x5A4028), (0.14, 0.14, 5.8), (0, height - 0.55, 0)).at(
        np.arange(0.6 - width / 2, width / 2 - 0.4, 0.9)
    )
    model = (
        box(wall, (width, height + 1, 5), (0, -1, 0), 0.15)
        + holes.around(2)
        + beams
        + box(s.PLANKS(0x3C6C8C), (1.1, 2.1, 0.1), (0, 0, 2.5))
    )
    dome = lathe(
        s.PLASTER(0xE8E0D0),
        [(2 * np.cos(a), 2.2 * np.sin(a)) for a in np.linspace(0, np.pi / 2, 6)],
        (0, height, 0),
        14,
    )
    return model + dome if look.chance(0.35) else model


def pagoda(look: Look, tiers: int = 4) -> Model:
    red, model = s.PLAIN(0xA83424), box(s.STONE(0x989488), (7, 0.6, 7))
    for tier in range(tiers):
        side = 5.2 - 0.7 * tier
        walls = box(s.PLASTER(0xE0D8C4), (side, 3, side)) + box(red, (0.25, 2.3, 0.25), (0, 0, side / 2)).at(
            np.linspace(-side / 2, side / 2, 4)[1:]
        ).around(4)
        model += (walls + hipped_roof(s.ROOF(0x4A5054), side + 3.2, 1.7).moved(y=2.3)).moved(y=0.6 + 3 * tier)
    return model + lathe(s.BRASS, [(0.25, 0), (0, 3)], (0, 3 * tiers + 1.3, 0), 6)


def gazebo(look: Look) -> Model:
    posts = (cylinder(s.WHITE, 0.08, 2.5, (0, 0.25, 2), 6)).around(8)
    roof = lathe(s.ROOF(0x56706C), [(0, 2.75), (2.6, 2.75), (1, 3.6), (0, 4.5)], sides=8)
    return cylinder(s.PLANKS(0xA89478), 2.3, 0.25, sides=8) + posts + roof


def concrete_frame(look: Look) -> Model:
    paint, storeys = s.CONCRETE(0xA4A29C), look.count(2, 5)
    floor = box(paint, (0.4, 2.9, 0.4)).at([-5.5, -1.8, 1.8, 5.5], zs=[-3.5, 3.5]) + box(
        paint, (12, 0.3, 8), (0, 2.9, 0)
    )
    infill = box(s.BRICK(0xA86848), (3.3, 2.9, 0.25), (-3.65, 0, 3.5)) + box(
        paint, (3, 3.2 * storeys + 2, 3), (2, 0, -1)
    )
    poles = box(s.STEEL, (0.06, 3.2 * storeys, 0.06)).at(np.linspace(-6, 6, 7), zs=[4.2, 5.1])
    decks = box(s.PLANKS(0xB89860), (12, 0.06, 0.84), (0, 0, 4.65)) + box(s.STEEL, (12, 0.05, 0.04), (0, 1, 5.1))
    return floor.at(ys=3.2 * np.arange(storeys)) + infill + poles + decks.at(ys=np.arange(2, 3.2 * storeys - 1, 2))


def water_tank(look: Look) -> Model:
    tank = lathe(s.BARK(0x7E6448), [(0, 2.2), (1.3, 2.2), (1.25, 4.6)], sides=14) + lathe(
        s.PLAIN(0x54504C), [(0, 4.6), (1.42, 4.6), (0, 5.4)], sides=14
    )
    return (
        legs(s.BLACK, 1.9, 2.2, 1.9, 0.1)
        + tube(s.BLACK, [(-0.88, 0.1, 0.88), (0.88, 2.1, 0.88)], 0.025, sides=4).around(4)
        + tank
    )


def lighthouse(look: Look) -> Model:
    bands = (
        lathe(
            s.PLAIN(0xB83028) if i % 2 else s.WHITE, [(3 - 0.25 * i, 4 * i - 2), (2.75 - 0.25 * i, 4 * i + 2)], sides=14
        )
        for i in range(5)
    )
    lantern = cylinder(s.BLACK, 2.4, 0.3, (0, 18, 0)) + cylinder(s.DARK_GLASS, 1.3, 2, (0, 18.3, 0))
    return join(bands) + lantern + lathe(s.PLAIN(0xB83028), [(0, 20.3), (1.7, 20.3), (0, 21.8)])


def hut(look: Look) -> Model:
    wall = look.bright(s.PLANKS)
    return (
        box(wall, (2.4, 2.3, 2.6))
        + box(s.WHITE, (1, 1.95, 0.06), (0, 0.05, 1.3))
        + pitched_roof(s.WHITE, wall, 2.6, 2.4, 0.8).turned(90).moved(y=2.3)
    )


def broken_wall(look: Look, colour: int = 0xB8A888, height: float = 3.5) -> Model:
    heights = np.maximum(height * look.between(0.4, 1) + np.cumsum(look.rng.normal(0, 0.5, 6)), 0.4)
    return join(
        box(s.STONE(colour), (0.7, 0.35 * round(h / 0.35) + 0.3, 0.7), (0.7 * i - 1.75, -0.3, 0))
        for i, h in enumerate(heights)
    )


def stone_arch(look: Look, colour: int = 0xB8A888) -> Model:
    return box(s.STONE(colour), (0.7, 2.6, 0.76)).at([-1.55, 1.55]) + fittings.arch(s.STONE(colour), 2.4, 2.6, 0.7)


def temple(look: Look) -> Model:
    stone = s.ROCK(0xD0C4A8)
    steps = join(box(s.STONE(0xB8A888), (13 - 0.8 * i, 0.3, 9 - 0.8 * i), (0, 0.3 * i, 0)) for i in range(3))
    columns = fittings.column(stone, 5.5, 0.4).at(np.linspace(-4.8, 4.8, 6), [0.9], [-2.9, 2.9])
    pediment = box(stone, (11, 0.8, 1.2), (0, 6.4, 0)) + prism(stone, [(-5.7, 7.2), (5.7, 7.2), (0, 9)], 1)
    return steps + columns + pediment.moved(z=2.9) + box(stone, (6.5, 0.8, 1.2), (-2.2, 6.4, -2.9))


def castle_tower(look: Look) -> Model:
    stone, height = s.STONE(0x928C80), look.between(11, 15)
    body = lathe(stone, [(3.2, 0), (2.9, height - 1.5), (3.4, height - 1), (3.4, height), (0, height)], sides=14)
    crown = box(stone, (1, 0.9, 0.4), (0, height, 3.05)).around(10)
    return body + crown + card(s.BLACK, 0.3, 1.3, (0, 0, 3.15)).at(ys=[4, 8]).around(7)


def rampart(look: Look, length: float) -> Model:
    stone = s.STONE(0x9C9688)
    merlons = box(stone, (1, 0.9, 0.5), (0, 6.5, 0.7)).at(np.arange(1 - length / 2, length / 2, 1.9))
    banners = join(fittings.banner(look).scaled(1.4).moved(x, 3, 1.03) for x in (-length / 4, length / 4))
    gate = box(s.PLANKS(0x5A4228), (2.6, 3, 0.1), (0, 0, 1)) + fittings.arch(stone.shaded(0.7), 2.6, 2.2, 0.5).moved(
        z=1
    )
    return box(stone, (length, 6.5, 2)) + merlons + banners + gate
