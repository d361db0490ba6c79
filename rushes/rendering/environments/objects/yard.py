"""What stands about in farmyards, docks and building sites."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import blob, box, card, cylinder, lathe, tube
from rushes.rendering.environments.objects import plants
from rushes.rendering.environments.objects.buildings import hipped_roof
from rushes.rendering.environments.objects.furniture import legs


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


def fence(look: Look, paint: s.Paint | None = None) -> Model:
    """Three metres of posts and rails."""
    paint = paint or s.WOOD(0x8A7860)
    return box(paint, (0.11, 1.5, 0.11), (0, -0.3, 0)).at([-1.43, 0]) + box(
        paint, (2.98, 0.11, 0.035), (0, 0, 0.07)
    ).at(ys=[0.3, 0.65, 1])


def well(look: Look) -> Model:
    ring = lathe(s.STONE(0x948C7C), [(0.8, 0), (0.8, 0.85), (0.6, 0.85), (0.6, 0.2), (0, 0.2)], sides=12)
    return (
        ring
        + box(look.wood, (0.1, 1.5, 0.1), (0, 0.85, 0)).at([-0.7, 0.7])
        + hipped_roof(s.ROOF(0x7A5238), 1.9, 0.7).moved(y=2.4)
    )


def dumpster(look: Look) -> Model:
    return (
        box(s.PLAIN(look.pick(0x2C5C3C, 0x2C4878)), (1.7, 1.05, 1), (0, 0.12, 0), 0.05)
        + box(s.BLACK, (1.76, 0.08, 1.06), (0, 1.17, 0), 0.03)
        + legs(s.BLACK, 1.5, 0.14, 0.8, 0.12)
    )


def barrier(look: Look) -> Model:
    return box(s.STRIPES(0xF06038), (2, 0.2, 0.03)).at(ys=[0.4, 0.8]) + (
        box(s.WHITE, (0.06, 1.05, 0.06)) + box(s.BLACK, (0.14, 0.08, 0.5))
    ).at([-0.85, 0.85])


def traffic_cone(look: Look) -> Model:
    orange = s.PLAIN(0xE85C18)
    return (
        box(orange, (0.36, 0.03, 0.36))
        + lathe(orange, [(0.14, 0.03), (0.02, 0.7), (0, 0.7)], sides=8)
        + lathe(s.WHITE, [(0.092, 0.33), (0.065, 0.48)], sides=8)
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
