"""What gyms, shops, galleries, theatres and chapels hold."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, blob, box, card, cylinder, lathe, prism, tube
from rushes.rendering.environments.objects import fittings, furniture
from rushes.rendering.environments.objects.furniture import clutter, legs, table


def treadmill(look: Look) -> Model:
    arms = tube(s.STEEL, [(0, 0.1, -0.8), (0, 1.15, -0.65), (0, 1.05, -0.1)], 0.03).at([-0.37, 0.37])
    console = (
        (box(s.BLACK, (0.72, 0.36, 0.06)) + card(s.WRITING(), 0.4, 0.26, (0, 0.05, 0.034), look.cell()))
        .tilted(-30)
        .moved(0, 1.12, -0.66)
    )
    return (
        box(s.PLAIN(0x70747A), (0.82, 0.16, 1.8), bevel=0.04)
        + box(s.BLACK, (0.55, 0.01, 1.6), (0, 0.16, 0))
        + arms
        + console
    )


def barbell(length: float, radius: float) -> Model:
    plate = cylinder(s.BLACK, radius, 0.08, (0, -0.04, 0), 10).rolled(90)
    return tube(s.STEEL, [(-length / 2, 0, 0), (length / 2, 0, 0)], 0.016, sides=5) + plate.at(
        [-0.4 * length, 0.4 * length]
    )


def bench_press(look: Look) -> Model:
    bench = box(s.PLAIN(0xA82828), (0.32, 0.08, 1.2), (0, 0.4, 0.3), 0.03) + legs(look.metal, 0.3, 0.4, 1.1).moved(
        z=0.3
    )
    return (
        bench
        + box(look.metal, (0.06, 1.15, 0.06), (0, 0, -0.25)).at([-0.5, 0.5])
        + barbell(1.9, 0.22).moved(0, 1.1, -0.2)
    )


def weight_rack(look: Look) -> Model:
    return table(look.metal, look.metal, 1.7, 0.4, 0.7) + barbell(0.3, 0.07).turned(90).at(
        np.linspace(-0.7, 0.7, 7), [0.77]
    )


def exercise_ball(look: Look) -> Model:
    return ball(look.bright(), 0.32, sides=14)


def wall_bars(look: Look) -> Model:
    rungs = tube(look.wood, [(-0.45, 0, 0), (0.45, 0, 0)], 0.018, sides=5).at(ys=np.arange(0.2, 2.6, 0.17))
    return rungs + box(look.wood, (0.04, 2.65, 0.14)).at([-0.45, 0.45])


def clothes_rail(look: Look) -> Model:
    rail = tube(
        look.metal, [(-0.8, 0, 0), (-0.8, 1.55, 0), (-0.74, 1.6, 0), (0.74, 1.6, 0), (0.8, 1.55, 0), (0.8, 0, 0)], 0.016
    )
    for x in np.linspace(-0.66, 0.66, 12):
        hem = look.between(0.45, 0.85)
        outline = [(-0.25, hem), (0.25, hem), (0.22, 1.46), (0, 1.57), (-0.22, 1.46)]
        rail += (
            prism(look.pick(look.cloth(), look.bright(s.FABRIC)), outline, 0.05).turned(look.between(82, 98)).moved(x)
        )
    return rail


def folded_clothes(look: Look) -> Model:
    return join(
        box(look.cloth(), (0.3, 0.05, 0.24), (0, 0.05 * i, 0)).turned(look.between(-6, 6))
        for i in range(look.count(2, 5))
    )


def sculpture(look: Look) -> Model:
    paint = look.pick(s.BRASS, s.GLOSS(0xE8E4DC), look.bright(s.GLOSS))
    angles = np.linspace(0, 2 * np.pi, 25)
    loop = np.stack([0.25 * np.sin(angles), 0.38 - 0.34 * np.cos(angles), 0.1 * np.sin(2 * angles)], 1)
    form = look.pick(
        tube(paint, loop, 0.05),
        blob(paint, (0.4, 0.8, 0.35), look.rng, 0.25, 14).moved(y=-0.1),
        furniture.vase(look).scaled(2.4),
    )
    height = look.between(0.7, 1.1)
    return box(s.PLASTER(0xE0DED8), (0.55, height, 0.55)) + form.moved(y=height)


def vending_machine(look: Look) -> Model:
    body = box(look.bright(), (0.95, 1.85, 0.75), bevel=0.02) + card(s.GOODS(), 0.62, 1.15, (-0.1, 0.55, 0.38))
    return body + card(s.BLACK, 0.62, 0.2, (-0.1, 0.2, 0.38)) + card(s.STEEL, 0.12, 0.4, (0.34, 1, 0.38))


def turnstiles(look: Look) -> Model:
    gate = box(s.STEEL, (0.22, 1, 1.2), bevel=0.05) + box(s.PLAIN(0xD8A020), (0.4, 0.4, 0.03), (0.3, 0.5, 0))
    return gate.at([-1.2, -0.4, 0.4, 1.2])


def seat_row(look: Look, seats: int = 5) -> Model:
    cloth = s.FABRIC(look.palette[0])
    seat = box(cloth, (0.5, 0.1, 0.46), (0, 0.36, 0.03)) + box(cloth, (0.5, 0.6, 0.1), bevel=0.04).tilted(-10).moved(
        0, 0.4, -0.2
    )
    return seat.at((np.arange(seats) - (seats - 1) / 2) * 0.56) + box(s.BLACK, (0.05, 0.6, 0.42)).at(
        (np.arange(seats + 1) - seats / 2) * 0.56
    )


def proscenium(look: Look, width: float = 8) -> Model:
    velvet = s.FABRIC(0x8C1C24)
    frame = box(s.BRASS, (0.35, 5, 0.3), (0, 0, 0.9)).at([-width / 2, width / 2]) + box(
        s.BRASS, (width + 0.5, 0.4, 0.4), (0, 5, 0.9)
    )
    drapes = fittings.drape(velvet, 1.8, 4.2).at([1 - width / 2, width / 2 - 1], [0.8], [0.8]) + fittings.drape(
        velvet, width, 0.8
    ).moved(0, 4.2, 0.92)
    backdrop = card(s.PAINTINGS(), width, 4.2, (0, 0.8, -1.2), look.cell() | 1)
    return (
        box(s.PLANKS(0x6A4C30), (width, 0.8, 2.6))
        + frame
        + drapes
        + backdrop
        + furniture.piano(look).moved(1, 0.8, -0.4)
    )


def candle_stand(look: Look) -> Model:
    candle = cylinder(s.WHITE, 0.02, 0.2, sides=5) + lathe(s.LAMPLIGHT, [(0, 0.2), (0.018, 0.23), (0, 0.28)], sides=4)
    stem = lathe(s.BRASS, [(0.2, 0), (0.03, 0.1), (0.02, 1.2), (0.22, 1.26), (0, 1.26)], sides=8)
    return stem + candle.moved(0.15, 1.26).around(5)


def altar(look: Look) -> Model:
    pipes = join(cylinder(s.STEEL, 0.09, 4 - 1.2 * abs(x), (x, 1.5, -1), 6) for x in np.linspace(-1.6, 1.6, 15))
    top = box(s.FABRIC(0xE8E2D4), (2, 0.95, 0.8), (0, 0.2, 0.2)) + clutter(look, 1.7, 1.15, 3, furniture.vase).moved(
        z=0.2
    )
    return box(s.MARBLE(0xC8C0B0), (4.4, 0.2, 2.6)) + box(look.wood, (3.7, 1.3, 0.4), (0, 0.2, -1)) + pipes + top
