"""What stands about in streets and gardens."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, box, cylinder, lathe, polygon, prism, tube
from rushes.rendering.environments.objects import fittings, plants
from rushes.rendering.environments.objects.furniture import legs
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


def railing(look: Look, paint: s.Paint = s.BLACK, height: float = 1.05, bar: float = 0.025) -> Model:
    """Three metres of upright bars."""
    bars = tube(paint, [(0, 0, 0), (0, height, 0)], bar * 0.7, sides=4).at(np.arange(-1.4, 1.5, 0.2))
    return bars + box(paint, (2.98, 0.045, 0.04)).at(ys=[0.15, height - 0.1])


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
