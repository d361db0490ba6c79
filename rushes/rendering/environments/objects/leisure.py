"""What people play on, camp in and rest under."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, box, card, cylinder, lathe, polygon, prism, tube
from rushes.rendering.environments.objects import furniture, plants
from rushes.rendering.environments.objects.buildings import hipped_roof
from rushes.rendering.environments.objects.furniture import legs, table


def parasol(look: Look) -> Model:
    paint = look.bright(s.STRIPES)
    return cylinder(s.WHITE, 0.02, 2.7, sides=5) + lathe(
        paint, [(0, 2.68), (1.2, 2.22), (1.2, 2.34), (0, 2.8)], sides=8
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
