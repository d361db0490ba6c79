"""What stands about in streets, yards, gardens and camps."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, blob, box, card, cylinder, lathe, polygon, prism, tube
from rushes.rendering.environments.objects import fittings, furniture, plants
from rushes.rendering.environments.objects.buildings import hipped_roof
from rushes.rendering.environments.objects.furniture import legs, table
from rushes.schemas.scene_plan import Vector


def bench(look: Look) -> Model:
    seat = box(look.wood, (1.7, 0.035, 0.12), (0, 0.43, 0)).at(zs=[-0.14, 0, 0.14])
    back = box(look.wood, (1.7, 0.11, 0.03)).at(ys=[0.12, 0.28]).tilted(-12).moved(0, 0.46, -0.2)
    end = tube(s.BLACK, [(0, 0, -0.28), (0, 0.42, -0.22), (0, 0.86, -0.31)], 0.025, sides=4)
    end += tube(s.BLACK, [(0, 0, 0.22), (0, 0.4, 0.19), (0, 0.41, -0.22)], 0.025, sides=4)
    return seat + back + end.at([-0.72, 0.72])


def lantern_post(look: Look) -> Model:
    post = lathe(s.BLACK, [(0.13, 0), (0.11, 0.7), (0.05, 0.85), (0.04, 3.1), (0.1, 3.2)], sides=8)
    return (
        post
        + lathe(s.GLOSS(0xF0E4C0), [(0.1, 3.2), (0.19, 3.6)], sides=6)
        + lathe(s.BLACK, [(0, 3.6), (0.25, 3.6), (0, 3.85)], sides=6)
    )


def street_lamp(look: Look) -> Model:
    post = tube(look.metal, [(0, 0, 0), (0, 2.4, 0), (0, 6, 0), (0, 6.7, 0.5), (0, 6.9, 1.5)], 0.09, 0.04)
    return post + box(look.metal, (0.28, 0.12, 0.7), (0, 6.83, 1.7), 0.04)


def traffic_light(look: Look) -> Model:
    lamps = join(
        ball(paint, 0.08, (0, y, 0.15), 6)
        for paint, y in ((s.GLOW(0x30E070), 2.45), (s.PLAIN(0x705018), 2.7), (s.PLAIN(0x601414), 2.95))
    )
    return cylinder(look.metal, 0.05, 2.4, sides=6) + box(s.BLACK, (0.3, 0.85, 0.28), (0, 2.38, 0), 0.03) + lamps


def signpost(look: Look) -> Model:
    return cylinder(look.metal, 0.03, 2.3, sides=6) + fittings.sign(look, 1.1).moved(y=2.3)


def litter_bin(look: Look) -> Model:
    return lathe(s.PLAIN(0x34503E), [(0.21, 0), (0.25, 0.8), (0.21, 0.8)]) + lathe(s.BLACK, [(0.21, 0.8), (0, 0.55)])


def bollard(look: Look) -> Model:
    return lathe(s.BLACK, [(0.09, 0), (0.07, 0.7), (0.1, 0.78), (0, 0.88)], sides=8)


def hydrant(look: Look) -> Model:
    red = s.PLAIN(0xB82C20)
    return lathe(red, [(0.14, 0), (0.1, 0.06), (0.1, 0.55), (0.13, 0.58), (0, 0.74)], sides=8) + box(
        red, (0.34, 0.09, 0.09), (0, 0.38, 0), 0.02
    )


def traffic_cone(look: Look) -> Model:
    orange = s.PLAIN(0xE85C18)
    return (
        box(orange, (0.36, 0.03, 0.36))
        + lathe(orange, [(0.14, 0.03), (0.02, 0.7), (0, 0.7)], sides=8)
        + lathe(s.WHITE, [(0.092, 0.33), (0.065, 0.48)], sides=8)
    )


def barrier(look: Look) -> Model:
    return box(s.STRIPES(0xF06038), (2, 0.2, 0.03)).at(ys=[0.4, 0.8]) + (
        box(s.WHITE, (0.06, 1.05, 0.06)) + box(s.BLACK, (0.14, 0.08, 0.5))
    ).at([-0.85, 0.85])


def dumpster(look: Look) -> Model:
    return (
        box(s.PLAIN(look.pick(0x2C5C3C, 0x2C4878)), (1.7, 1.05, 1), (0, 0.12, 0), 0.05)
        + box(s.BLACK, (1.76, 0.08, 1.06), (0, 1.17, 0), 0.03)
        + legs(s.BLACK, 1.5, 0.14, 0.8, 0.12)
    )


def fence(look: Look, paint: s.Paint | None = None) -> Model:
    """Three metres of posts and rails."""
    paint = paint or s.WOOD(0x8A7860)
    return box(paint, (0.11, 1.5, 0.11), (0, -0.3, 0)).at([-1.43, 0]) + box(
        paint, (2.98, 0.11, 0.035), (0, 0, 0.07)
    ).at(ys=[0.3, 0.65, 1])


def railing(look: Look, paint: s.Paint = s.BLACK, height: float = 1.05, bar: float = 0.025) -> Model:
    """Three metres of upright bars."""
    bars = tube(paint, [(0, 0, 0), (0, height, 0)], bar * 0.7, sides=4).at(np.arange(-1.4, 1.5, 0.2))
    return bars + box(paint, (2.98, 0.045, 0.04)).at(ys=[0.15, height - 0.1])


def parasol(look: Look) -> Model:
    paint = look.bright(s.STRIPES)
    return cylinder(s.WHITE, 0.02, 2.7, sides=5) + lathe(
        paint, [(0, 2.68), (1.35, 2.28), (1.35, 2.38), (0, 2.8)], sides=8
    )


def terrace_table(look: Look) -> Model:
    return furniture.round_table(look) + parasol(look)


def lounger(look: Look) -> Model:
    cloth = look.bright(s.STRIPES)
    return table(cloth, s.WHITE, 0.65, 1.3, 0.32) + box(cloth, (0.65, 0.75, 0.045)).tilted(-50).moved(0, 0.29, -0.65)


def picnic_table(look: Look) -> Model:
    planks = s.PLANKS(0x9A7C54)
    return (
        table(planks, planks, 1.8, 0.75)
        + table(planks, planks, 1.8, 0.28, 0.45).at(zs=[-0.65, 0.65])
        + furniture.clutter(look, 1.4, 0.75, 2, furniture.bottle, furniture.fruit_bowl)
    )


def produce(look: Look) -> Model:
    fruit = ball(s.PLAIN(look.pick(0xE08820, 0xB82820, 0x7CA030, 0xE0C838, 0x643068)), 0.075, sides=4)
    return box(s.WOOD(0xB89868), (0.5, 0.12, 0.42)) + fruit.at([-0.15, 0, 0.15], [0.07], [-0.12, 0, 0.12])


def produce_table(look: Look) -> Model:
    trays = join(produce(look).tilted(14).moved(x, 0.85, 0.1) for x in (-0.84, -0.28, 0.28, 0.84))
    return box(s.PLANKS(0x8E6E48), (2.3, 0.8, 0.85)) + trays


def stall(look: Look) -> Model:
    cloth = look.bright(s.STRIPES)
    canopy = prism(cloth, [(-1.15, 2.3), (1.15, 2.3), (1.15, 2.45), (0, 2.95), (-1.15, 2.45)], 2.7).turned(90)
    return (
        produce_table(look).moved(z=0.35)
        + legs(look.metal, 2.55, 2.3, 1.7, 0.04)
        + canopy
        + fittings.sign(look, 1.2).moved(0, 1.98, 0.8)
    )


def festoon(look: Look, start: Vector, end: Vector, *, has_flags: bool = True) -> Model:
    shares = np.linspace(0, 1, 19)[:, None]
    path = np.add(start, shares * np.subtract(end, start)) - shares * (1 - shares) * (0, 2.4, 0)
    heading_deg = float(np.degrees(np.arctan2(start[2] - end[2], end[0] - start[0])))
    pennant = [(-0.14, 0, 0.002), (0, -0.34, 0.002), (0.14, 0, 0.002)]
    hung = (
        polygon(look.bright(), pennant).around(2) if has_flags else ball(s.LAMPLIGHT, 0.045, (0, -0.09, 0), 4)
        for _ in path
    )
    return tube(s.BLACK, path, 0.008, sides=3) + join(
        one.turned(heading_deg).moved(*at) for one, at in zip(hung, path, strict=True)
    )


def fountain(look: Look) -> Model:
    stone = s.ROCK(0xC0B8A8)
    basin = lathe(stone, [(2, 0), (2.05, 0.5), (1.8, 0.5), (1.8, 0.3)], sides=20) + lathe(
        s.WATER(0x4C8494), [(1.8, 0.36), (0, 0.36)], sides=20
    )
    tiers = [
        (0.4, 0.3),
        (0.2, 1.1),
        (0.9, 1.45),
        (0.15, 1.45),
        (0.12, 2),
        (0.5, 2.25),
        (0.08, 2.25),
        (0.14, 2.5),
        (0, 2.8),
    ]
    return basin + lathe(stone, tiers, sides=14)


def urn(look: Look) -> Model:
    stone = s.ROCK(0xC8C0B0)
    bowl = lathe(stone, [(0.18, 0.8), (0.07, 0.92), (0.28, 1.1), (0.33, 1.35), (0, 1.3)])
    return box(stone, (0.5, 0.8, 0.5), bevel=0.03) + bowl + plants.flowers(look).scaled(1.4).moved(y=1.25)


def well(look: Look) -> Model:
    ring = lathe(s.STONE(0x948C7C), [(0.8, 0), (0.8, 0.85), (0.6, 0.85), (0.6, 0.2), (0, 0.2)], sides=12)
    return (
        ring
        + box(look.wood, (0.1, 1.5, 0.1), (0, 0.85, 0)).at([-0.7, 0.7])
        + hipped_roof(s.ROOF(0x7A5238), 1.9, 0.7).moved(y=2.4)
    )


def container(look: Look, most: int = 3) -> Model:
    def one() -> Model:
        paint = look.bright(s.CORRUGATED).shaded(0.65)
        frame = legs(paint.shaded(0.6), 6.14, 2.59, 2.52, 0.16) + box(s.STEEL, (0.04, 2.3, 0.04), (3.04, 0.12, 0)).at(
            zs=[-0.7, -0.2, 0.2, 0.7]
        )
        return (
            box(paint, (6.04, 2.55, 2.42), (0, 0.02, 0))
            + frame
            + card(s.SIGNS(), 2, 0.5, (1.5, 1.7, 1.23), look.cell()).around(2)
        )

    return join(one().moved(look.between(-0.1, 0.1), 2.59 * level) for level in range(look.count(1, most)))


def hay_bales(look: Look) -> Model:
    bale = box(s.GRASS(0xC8A858), (0.95, 0.42, 0.5), bevel=0.06)
    rows = look.count(1, 3)
    return join(
        bale.at((np.arange(rows - row) - (rows - row - 1) / 2) * 0.97, [0.41 * row], [-0.26, 0.26])
        for row in range(rows)
    )


def heap(look: Look) -> Model:
    size = look.between(2, 3.4)
    return blob(s.SOIL(look.pick(0xB89C6C, 0x8A8884)), (size, 0.8 * size, size), look.rng, 0.1, 12).moved(
        y=-0.45 * size
    )


def pipes(look: Look) -> Model:
    pipe = (
        lathe(s.CONCRETE(0xB0ACA4), [(0.3, 0), (0.38, 0), (0.38, 2.4), (0.3, 2.4), (0.3, 0)], sides=12)
        .tilted(90)
        .moved(0, 0.38, -1.2)
    )
    return pipe.at([-0.39, 0.39]) + pipe.moved(y=0.65)


def woodpile(look: Look) -> Model:
    return join(
        plants.log(look).scaled(0.7).moved(0, 0.24 * row, 0.3 * (i + row / 2 - 1))
        for row in range(3)
        for i in range(3 - row)
    )


def tent(look: Look) -> Model:
    canvas = prism(look.bright(s.FABRIC), [(-1.2, 0), (1.2, 0), (1.05, 0.45), (0, 1.6), (-1.05, 0.45)], 2.5)
    return canvas + polygon(s.BLACK, [(-0.45, 0.02, 1.26), (0.45, 0.02, 1.26), (0, 1.4, 1.26)])


def campfire(look: Look) -> Model:
    stones = join(plants.rock(look, 0.25).moved(z=0.5).turned(36 * index) for index in range(10))
    sticks = tube(plants.TRUNK, [(0, 0, 0.32), (0, 0.42, 0.02)], 0.04, sides=5).around(6)
    return stones + sticks + lathe(s.GLOW(0xFF8428), [(0.18, 0), (0.13, 0.25), (0, 0.65)], sides=6)


def snowman(look: Look) -> Model:
    snow = s.SNOW(0xE4E8F0)
    body = ball(snow, 0.42, (0, -0.1, 0), 12) + ball(snow, 0.3, (0, 0.6, 0), 12) + ball(snow, 0.2, (0, 1.12, 0), 12)
    return (
        body
        + cylinder(s.BLACK, 0.14, 0.22, (0, 1.47, 0))
        + tube(s.PLAIN(0xE07020), [(0, 1.32, 0.18), (0, 1.31, 0.38)], 0.03, 0.003)
    )


def hoop(look: Look) -> Model:
    angles = np.linspace(0, 2 * np.pi, 11)
    rim = tube(
        s.PLAIN(0xE05820),
        np.stack([0.23 * np.sin(angles), 3.05 + 0 * angles, 1.28 + 0.23 * np.cos(angles)], 1),
        0.015,
        sides=4,
    )
    backboard = box(s.WHITE, (1.8, 1.05, 0.05), (0, 2.9, 1)) + card(s.PLAIN(0xC04030), 0.6, 0.45, (0, 3.05, 1.03))
    return tube(look.metal, [(0, 0, 0), (0, 2.4, 0), (0, 3, 0.15), (0, 3.4, 1)], 0.08) + backboard + rim


def bleachers(look: Look) -> Model:
    paint = look.bright()
    return join(table(paint, s.STEEL, 4.5, 0.45, 0.4 * (tier + 1)).moved(z=-0.55 * tier) for tier in range(4))


def swings(look: Look) -> Model:
    paint = look.bright()
    frame = tube(paint, [(0, 0, -0.9), (0, 2.3, -0.05), (0, 2.3, 0.05), (0, 0, 0.9)], 0.05).at([-1.6, 1.6]) + tube(
        paint, [(-1.6, 2.3, 0), (1.6, 2.3, 0)], 0.05
    )
    seat = tube(s.STEEL, [(0, 0.5, 0), (0, 2.3, 0)], 0.01, sides=4).at([-0.22, 0.22]) + box(
        s.BLACK, (0.5, 0.04, 0.2), (0, 0.47, 0)
    )
    return frame + seat.at([-0.7, 0.7])


def slide(look: Look) -> Model:
    tower = (
        legs(look.wood, 1.3, 2.9, 1.3, 0.09)
        + box(look.wood, (1.2, 0.06, 1.2), (0, 1.4, 0))
        + hipped_roof(look.bright(), 1.7, 0.7).moved(y=3)
    )
    paint = look.bright(s.GLOSS)
    chute = box(paint, (0.6, 0.04, 2.7), (0, 0, 1.35)) + box(paint, (0.04, 0.18, 2.7), (0, 0, 1.35)).at([-0.32, 0.32])
    rungs = box(s.STEEL, (1.1, 0.04, 0.04), (0, 0, -0.58)).at(ys=[0.3, 0.6, 0.9, 1.2])
    return (
        tower
        + chute.tilted(31).moved(0, 1.42, 0.6)
        + rungs
        + box(look.bright(), (0.03, 0.6, 1.1), (0, 1.55, 0)).at([-0.58, 0.58])
    )


def fuel_pump(look: Look) -> Model:
    body = box(s.WHITE, (0.9, 1.7, 0.5), (0, 0.15, 0), 0.03) + box(
        s.PLAIN(look.palette[0]), (0.93, 0.7, 0.53), (0, 0.2, 0)
    )
    hose = tube(
        s.BLACK, [(0.45, 1.7, 0), (0.62, 1.3, 0), (0.62, 0.6, 0), (0.52, 0.55, 0), (0.48, 1.1, 0)], 0.022, sides=4
    )
    return (
        box(s.CONCRETE(0xB0ACA4), (2.6, 0.15, 0.9), bevel=0.04)
        + body
        + (hose + card(s.WRITING(), 0.55, 0.35, (0, 1.25, 0.255), look.cell())).around(2)
    )


def air_handler(look: Look) -> Model:
    case = box(s.CORRUGATED(0xB4B8B8), (1.7, 1.1, 1), (0, 0.15, 0)) + legs(s.BLACK, 1.6, 0.15, 0.9, 0.1)
    return case + cylinder(s.BLACK, 0.34, 0.08, (0, 1.25, 0), 12).at([-0.42, 0.42])


def torii(look: Look) -> Model:
    red = s.PLAIN(0xC03C24)
    beams = (
        box(red, (3.7, 0.2, 0.14), (0, 2.7, 0))
        + box(red, (4.2, 0.2, 0.3), (0, 3.3, 0))
        + box(s.BLACK, (4.6, 0.12, 0.4), (0, 3.5, 0))
    )
    return (cylinder(red, 0.15, 3.3) + cylinder(s.BLACK, 0.18, 0.4)).at([-1.4, 1.4]) + beams


def stone_lantern(look: Look) -> Model:
    stone = s.ROCK(0x9C9C90)
    post = lathe(stone, [(0.3, 0), (0.28, 0.15), (0.12, 0.22), (0.12, 0.85), (0.3, 1), (0, 1)], sides=6)
    return (
        post
        + cylinder(s.GLOW(0xC8A060), 0.14, 0.25, (0, 1, 0), 6)
        + lathe(stone, [(0, 1.25), (0.42, 1.25), (0.08, 1.5), (0, 1.68)], sides=6)
    )
