"""What is built into a room or hangs in it. Ceiling fittings hang down from y = 0."""

from itertools import pairwise

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, box, card, cylinder, lathe, prism, sheet, tube


def window_frame(paint: s.Paint, width: float, height: float, depth: float, panes: tuple[int, int]) -> Model:
    """Lines a hole in a wall whose inner face is z = 0."""
    frame = box(paint, (0.09, height, depth + 0.04), (0, 0, -depth / 2)).at([-width / 2, width / 2])
    frame += box(paint, (width + 0.1, 0.1, depth + 0.06), (0, -0.05, -depth / 2)).at(ys=[0, height])
    frame += box(paint, (0.045, height, 0.05), (0, 0, -0.2)).at(np.linspace(-width / 2, width / 2, panes[0] + 1)[1:-1])
    return frame + box(paint, (width, 0.04, 0.035), (0, 0, -0.2)).at(ys=np.linspace(0, height, panes[1] + 1)[1:-1])


def drape(paint: s.Paint, width: float, height: float) -> Model:
    x, y = np.meshgrid(np.linspace(-width / 2, width / 2, int(width / 0.045) + 1), [0.05, height])
    (part,) = sheet(paint, np.stack([x, y, 0.03 * np.sin(x * 35)], -1), np.stack([x, y], -1)).parts
    return Model((part._replace(colours=part.colours * (0.85 + 6 * part.positions[:, 2:])),))


def curtains(paint: s.Paint, width: float, height: float) -> Model:
    rail = tube(s.BLACK, [(-width / 2 - 0.35, height, 0.08), (width / 2 + 0.35, height, 0.08)], 0.015)
    return rail + drape(paint, 0.5, height).at([-width / 2 - 0.05, width / 2 + 0.05], zs=[0.08])


def door(look: Look) -> Model:
    leaf = look.pick(look.wood, s.WHITE, look.accent())
    panels = box(leaf.shaded(0.8), (0.28, 0.72, 0.02), (0, 0, 0.04), 0.008).at([-0.19, 0.19], [0.22, 1.12])
    frame = box(s.WHITE.shaded(0.9), (1.1, 2.15, 0.03)) + box(leaf, (0.9, 2.05, 0.04), (0, 0, 0.015))
    return frame + panels + ball(s.STEEL, 0.03, (0.38, 1, 0.07), 6)


def picture(look: Look, size: float = 0.9) -> Model:
    width, height = size * look.between(0.7, 1.4), size * look.between(0.7, 1.1)
    frame = box(look.pick(s.BLACK, look.wood, s.BRASS), (width + 0.1, height + 0.1, 0.04))
    return frame + card(s.PAINTINGS(), width, height, (0, 0.05, 0.025), look.cell())


def board(look: Look, width: float = 1.6) -> Model:
    height = min(0.6 * width, 1.25)
    frame = box(look.metal, (width + 0.08, height + 0.08, 0.04))
    return frame + card(s.WRITING(), width, height, (0, 0.04, 0.025), look.cell())


def sign(look: Look, width: float = 1.8) -> Model:
    face = card(s.SIGNS(), width, width / 4, (0, 0.02, 0.04), look.cell())
    return box(s.BLACK, (width + 0.04, width / 4 + 0.04, 0.06)) + face.around(2)


def hanging_sign(look: Look) -> Model:
    return sign(look, 1.6).moved(y=-1.1) + tube(s.BLACK, [(0, -0.7, 0), (0, 0, 0)], 0.008, sides=4).at([-0.6, 0.6])


def clock(look: Look) -> Model:
    face = cylinder(s.BLACK, 0.22, 0.03, sides=16) + cylinder(s.WHITE, 0.195, 0.036, sides=16)
    hands = (box(s.BLACK, (0.015, length, 0.004), (0, 0, 0.04)).rolled(look.between(0, 360)) for length in (0.11, 0.17))
    return face.tilted(90) + join(hands)


def rug(look: Look, width: float = 3.4) -> Model:
    return card(s.RUGS(), width, 0.72 * width, (0, -0.36 * width, 0.01), look.cell()).tilted(-90)


def radiator(look: Look) -> Model:
    fins = box(s.WHITE, (0.05, 0.55, 0.1), (0, 0.1, 0)).at(np.arange(-0.45, 0.46, 0.075))
    return fins + box(s.WHITE.shaded(0.6), (0.9, 0.6, 0.03))


def pendant(look: Look, drop: float = 0.65, radius: float = 0.22) -> Model:
    shade = lathe(look.pick(look.metal, look.accent()), [(radius, 0), (0.7 * radius, 0.6 * radius), (0.02, radius)])
    bulb = lathe(s.LAMPLIGHT, [(0, -0.04), (radius, 0)])
    return (shade + bulb).moved(y=-drop) + tube(s.BLACK, [(0, -drop, 0), (0, 0, 0)], 0.008, sides=4)


def strip_light(look: Look, drop: float = 0.1, width: float = 0.25) -> Model:
    body = box(s.WHITE, (1.3, 0.06, width), (0, -drop, 0)) + box(
        s.DAYLIGHT, (1.2, 0.02, width - 0.06), (0, -drop - 0.02, 0)
    )
    return body + tube(s.BLACK, [(0, -drop, 0), (0, 0, 0)], 0.006, sides=4).at([-0.5, 0.5])


def chandelier(look: Look, drop: float = 1.6) -> Model:
    arm = tube(s.BRASS, [(0, 0.1, 0), (0.25, -0.1, 0), (0.55, -0.05, 0), (0.62, 0.15, 0)], 0.015, sides=4)
    arms = (arm + ball(s.LAMPLIGHT, 0.06, (0.62, 0.15, 0), 6)).around(8)
    stem = lathe(s.BRASS, [(0, -0.25), (0.1, -0.05), (0.03, 0.2), (0.07, 0.4), (0.012, 0.6), (0.012, drop)], sides=6)
    return (arms + arms.scaled(0.6).moved(y=0.35) + stem).moved(y=-drop)


def sconce(look: Look) -> Model:
    return box(s.BRASS, (0.08, 0.2, 0.1)) + lathe(
        s.LAMPLIGHT, [(0, 0), (0.06, 0), (0.1, 0.18), (0, 0.18)], (0, 0.2, 0.06), 8
    )


def banner(look: Look) -> Model:
    cloth = prism(
        s.FABRIC(look.pick(*look.palette)), [(0, 0), (0.45, 0.35), (0.45, 2), (-0.45, 2), (-0.45, 0.35)], 0.02
    )
    return cloth + prism(s.BRASS, [(0, 0.8), (0.25, 1.2), (0, 1.6), (-0.25, 1.2)], 0.035)


def column(paint: s.Paint, height: float, radius: float = 0.28) -> Model:
    foot = [(1.35 * radius, 0.15), (1.3 * radius, 0.25), (radius, 0.32), (radius, min(2.3, height / 2))]
    shaft = lathe(paint, [*foot, (0.85 * radius, height - 0.4), (1.3 * radius, height - 0.15)], sides=14)
    return shaft + box(paint, (2.8 * radius, 0.15, 2.8 * radius)).at(ys=[0, height - 0.15])


def pillar(paint: s.Paint, band: s.Paint, height: float, side: float = 0.5) -> Model:
    return box(paint, (side, height, side), bevel=0.02) + box(band, (side + 0.02, 1.1, side + 0.02))


def truss(paint: s.Paint, length: float, depth: float = 0.8) -> Model:
    """Along x, standing on y = 0."""
    xs = np.linspace(-length / 2, length / 2, 2 * round(length / depth / 2) + 1)
    struts = (
        tube(paint, [(xs[i], i % 2 * depth, 0), (xs[i + 1], (i + 1) % 2 * depth, 0)], depth / 25, sides=4)
        for i in range(len(xs) - 1)
    )
    return join(struts) + box(paint, (length, depth / 9, depth / 9), (0, -depth / 18, 0)).at(ys=[0, depth])


def arch(paint: s.Paint, span: float, spring: float, thickness: float = 0.45) -> Model:
    """The half ring alone, along x, starting at height `spring`."""
    angles, inner, outer = np.linspace(0, np.pi, 10), span / 2, span / 2 + thickness
    stones = (
        prism(
            paint,
            [(r * np.cos(a), r * np.sin(a)) for r, a in ((inner, start), (outer, start), (outer, end), (inner, end))],
            thickness,
        )
        for start, end in pairwise(angles)
    )
    return join(stones).moved(y=spring)


def stairs(paint: s.Paint, rail: s.Paint, steps: int, width: float = 1.4) -> Model:
    """Rises along x."""
    flight = join(box(paint, (0.28, 0.17 * (i + 1), width), (0.28 * i, 0, 0)) for i in range(steps))
    posts = join(box(rail, (0.03, 0.9, 0.03), (0.28 * i, 0.17 * (i + 1), width / 2 - 0.05)) for i in range(steps))
    handrail = tube(
        rail, [(0, 1.07, width / 2 - 0.05), (0.28 * (steps - 1), 0.17 * steps + 0.9, width / 2 - 0.05)], 0.03
    )
    return (flight + posts + handrail).moved(-0.14 * steps)


def fireplace(look: Look) -> Model:
    stone = s.STONE(0xB0A898)
    hearth = box(stone, (0.35, 1, 0.5)).at([-0.65, 0.65]) + box(s.BLACK, (0.95, 1, 0.1), (0, 0, -0.18))
    mantel = box(look.wood, (1.85, 0.1, 0.6), (0, 1, 0.05)) + box(stone, (1.5, 1.85, 0.35), (0, 1.1, -0.075))
    flames = join(
        lathe(s.GLOW(0xFF9030), [(0.09, 0), (0, look.between(0.2, 0.4))], (x, 0.1, 0), 5) for x in (-0.15, 0, 0.16)
    )
    log = tube(s.BLACK, [(-0.35, 0.07, 0.06), (0.35, 0.07, 0.1)], 0.07)
    return hearth + mantel + flames + log + picture(look, 0.7).moved(0, 1.45, 0.125)
