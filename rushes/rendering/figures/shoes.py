"""Trainers, leather shoes and boots, lofted round the foot."""

from dataclasses import replace

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.figures.fabrics import BRIGHT, PALE, PLAIN, SOBER, draw_colour, linear
from rushes.rendering.figures.legwear import LEATHER
from rushes.rendering.figures.outfit import Outfit
from rushes.rendering.figures.skeleton import MIRROR, SIDES, bound_to
from rushes.rendering.figures.surfaces import Piece, compass, join, loft, ramp, tube
from rushes.rendering.figures.tailoring import Dummy
from rushes.schemas.arrays import Floats

AROUND = compass(20)
SOCK_TOP_Y = 0.11
"""On the neutral body."""


def shoes(dummy: Dummy, outfit: Outfit, random: np.random.Generator) -> list[Piece]:
    is_trainer = random.random() < 0.5
    is_boot = not is_trainer and outfit.leg_hem_y > 0.28 and random.random() < 0.6
    upper = draw_colour(random, PALE, PALE, BRIGHT, SOBER) if is_trainer else draw_colour(random, LEATHER)
    sole = linear("dedbd3" if is_trainer else "26211e")
    sock = upper if is_boot else draw_colour(random, PALE, SOBER)
    ankle, ball = dummy.body.joint("foot_l"), dummy.body.joint("ball_l")
    top_y = dummy.level(SOCK_TOP_Y) + (random.uniform(0.05, 0.12) if is_boot else 0.012)
    collar_y = ankle[1] + (0.012 if is_boot else -0.008)
    if outfit.leg_hem_y < SOCK_TOP_Y:  # A sock would push through the trouser leg.
        top_y = collar_y + 0.02

    # From the top down: height, how far it stands off the suit, and colour.
    rows = [(top_y, -0.02, sock * 0.3), (top_y, 0.003, sock), ((top_y + collar_y) / 2, 0.002, sock)]
    rows += [(collar_y, 0.001, sock), (collar_y, 0.004, upper * 0.7)]
    rows += [(y, 0.003 * y / collar_y - 0.002, upper) for y in np.linspace(collar_y - 0.008, 0.03, 5)]
    rows += [(0.019, -0.001, upper * 0.85), (0.018, 0.001, sole), (0.002, 0.001, sole), (0, -0.002, sole * 0.5)]
    rings = np.array([_outline(dummy, y) + ease_m * AROUND for y, ease_m, _ in rows])
    rings = np.concatenate([rings, [0 * rings[-1] + [ball[0], 0, ball[2]]]])
    colours = np.array([colour for _, _, colour in rows] + [sole * 0.5])[:, None]

    instep = rings[4:8, 0]
    laces = [
        tube(
            centre + np.array([[0.019, -0.005, -0.002], [0, 0.002, 0.001], [-0.019, -0.005, -0.002]]),
            0.0025,
            4,
            (0, 1, 0),
        )
        for centre in np.linspace(instep[0], instep[2], 4)
    ]
    surfaces = []
    for side in SIDES:
        for part, colour in [(rings, colours), *((lace, sole) for lace in laces)]:
            calf = ramp(part[..., 1], ankle[1] - 0.015, ankle[1] + 0.035)
            toes = ramp(part[..., 2], ball[2] - 0.025, ball[2] + 0.003)
            shares = {f"calf_{side}": calf, f"ball_{side}": toes * (1 - calf), f"foot_{side}": (1 - toes) * (1 - calf)}
            surface = loft(part, bound_to(**shares), colour)
            if side == "r":
                surface = replace(surface, triangles=surface.triangles[:, ::-1]).moved_to(surface.positions * MIRROR)
            surfaces.append(surface)
    return [(join(surfaces), PLAIN)]


def _outline(dummy: Dummy, y: float) -> Floats:
    """A rounded hull of the left foot at a height. Low down it takes in the whole foot, which makes a toe box."""
    points = np.vstack([dummy.section(level) for level in (max(y + 0.002, 0.03), max(y + 0.006, 0.04))])
    points = points[points[:, 0] > 0]
    reach = points @ unit(AROUND * [1, 0, 0.8]).T
    pull = np.exp((reach - reach.max(axis=0)) / 0.003)
    outline = pull.T @ points / pull.sum(axis=0)[:, None] + 0.002 * AROUND
    outline[:, 1] = y
    return np.asarray(outline)
