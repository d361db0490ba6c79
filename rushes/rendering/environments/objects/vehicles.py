"""Vehicles and machines. Their length lies along x."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import Outline, box, card, cylinder, lathe, prism, sheet, tube
from rushes.rendering.environments.objects.fittings import truss

Station = tuple[float, float, float, float]
"""A cross-section: x, bottom, top and half width."""
COACHWORK = (0xA82420, 0x24487C, 0xD8D8D4, 0x2A2C30, 0x90969C, 0x2C5844, 0xD0A028)


def wheel(radius: float, width: float = 0.22) -> Model:
    """On its edge, with its axle along z."""
    half, rim = width / 2, 0.62 * radius
    tyre = lathe(s.BLACK, [(rim, -half), (radius, -0.8 * half), (radius, 0.8 * half), (rim, half)], sides=12)
    hub = lathe(s.STEEL, [(0, -0.7 * half), (rim, -half), (rim, half), (0, 0.7 * half)], sides=12)
    return (tyre + hub).tilted(90).moved(y=radius)


def _shrunk(station: Station) -> Station:
    x, low, high, _ = station
    return x, (low + high) / 2 - 0.001, (low + high) / 2 + 0.001, 0.001


def _hull(paint: s.Paint, stations: list[Station]) -> Model:
    """Rounded coachwork, closed at both ends."""
    section: Outline = [
        (0, 0),
        (0.92, 0),
        (1, 0.2),
        (1, 0.7),
        (0.88, 0.97),
        (0, 1),
        (-0.88, 0.97),
        (-1, 0.7),
        (-1, 0.2),
        (-0.92, 0),
        (0, 0),
    ]
    capped = [_shrunk(stations[0]), *stations, _shrunk(stations[-1])]
    points = [[(x, low + (high - low) * up, -half * out) for out, up in section] for x, low, high, half in capped]
    return sheet(paint, np.array(points), is_closed=True)


def car(look: Look) -> Model:
    paint, tail, roof = s.GLOSS(look.pick(*COACHWORK)), look.pick(-0.85, -1.6), look.between(1.38, 1.58)
    body = _hull(
        paint,
        [
            (-2.1, 0.36, 0.8, 0.72),
            (-1.95, 0.22, 0.94, 0.85),
            (0.95, 0.2, 0.95, 0.87),
            (1.9, 0.22, 0.8, 0.84),
            (2.12, 0.32, 0.68, 0.68),
        ],
    )
    cabin = prism(s.DARK_GLASS, [(max(tail - 0.65, -1.93), 0.9), (1.05, 0.9), (0.35, roof), (tail, roof)], 1.44)
    cabin += box(paint, (0.45 - tail, 0.05, 1.5), ((0.35 + tail) / 2, roof - 0.01, 0), 0.02)
    posts = (((1.05, 0.9), (0.35, roof)), ((-0.25, 0.9), (-0.25, roof)), ((max(tail - 0.65, -1.93), 0.9), (tail, roof)))
    cabin += join(tube(paint, [(*foot, 0), (*head, 0)], 0.045, sides=4) for foot, head in posts).at(zs=[-0.71, 0.71])
    lamps = box(s.WHITE, (0.12, 0.1, 0.3), (2.07, 0.56, 0)) + box(s.PLAIN(0xA01414), (0.1, 0.12, 0.3), (-2.07, 0.64, 0))
    grille = box(s.BLACK, (0.06, 0.14, 0.9), (2.11, 0.37, 0)) + box(s.WHITE, (0.03, 0.11, 0.5), (-2.11, 0.46, 0))
    arches = prism(s.BLACK, [(0.42 * np.cos(a), 0.42 * np.sin(a)) for a in np.linspace(-0.3, np.pi + 0.3, 8)], 1.755)
    trim = box(paint, (0.1, 0.1, 1.9), (0.8, 0.97, 0)) + box(s.BLACK, (0.16, 0.03, 1.76), (0, 0.7, 0)).at([-0.75, 0.1])
    body += trim + arches.at([-1.3, 1.3], [0.33])
    return body + cabin + lamps.at(zs=[-0.5, 0.5]) + grille + wheel(0.33).at([-1.3, 1.3], zs=[-0.79, 0.79])


def coach(look: Look, length: float = 10, wheel_radius: float = 0.48) -> Model:
    """A bus, or a railway carriage."""
    body = box(s.GLOSS(0xD8D8D2), (length, 2.7, 2.5), (0, 0.35, 0), 0.2) + box(
        s.GLOSS(look.palette[0]), (length - 0.4, 0.7, 2.53), (0, 0.6, 0)
    )
    glass = box(s.DARK_GLASS, (1.15, 0.95, 2.53), (0, 1.55, 0)).at(np.arange(1.2 - length / 2, length / 2 - 0.8, 1.35))
    screens = box(s.DARK_GLASS, (length + 0.03, 1.15, 2), (0, 1.45, 0))
    return body + glass + screens + wheel(wheel_radius, 0.3).at([-0.32 * length, 0.32 * length], zs=[-1.14, 1.14])


def lorry(look: Look) -> Model:
    cab = box(look.bright(s.GLOSS), (1.6, 1.9, 2.1), (2.3, 0.5, 0), 0.15) + box(
        s.DARK_GLASS, (0.9, 0.6, 2.13), (2.45, 1.55, 0)
    )
    load = box(s.WHITE, (4.4, 2.3, 2.25), (-0.8, 0.95, 0)) + card(
        s.SIGNS(), 3.6, 0.9, (0, 1.7, 1.135), look.cell()
    ).around(2).moved(-0.8)
    chassis = box(s.BLACK, (5, 0.45, 1.5), (-0.4, 0.5, 0)) + box(s.DARK_GLASS, (0.04, 0.65, 1.7), (3.1, 1.52, 0))
    return cab + load + chassis + wheel(0.45, 0.3).at([-1.8, 2.2], zs=[-0.95, 0.95])


def tractor(look: Look) -> Model:
    paint = s.GLOSS(look.pick(0xB02820, 0x2C7038, 0x2858A0))
    body = box(paint, (1.8, 0.75, 0.8), (0.7, 0.7, 0), 0.12) + box(paint, (1.2, 0.7, 1.1), (-0.7, 0.65, 0), 0.06)
    cab = box(s.DARK_GLASS, (1, 0.95, 1), (-0.7, 1.35, 0)) + box(s.WHITE, (1.25, 0.1, 1.2), (-0.7, 2.3, 0), 0.04)
    wheels = wheel(0.75, 0.4).at([-0.8], zs=[-0.78, 0.78]) + wheel(0.45, 0.28).at([1.15], zs=[-0.6, 0.6])
    return body + cab + wheels + cylinder(s.BLACK, 0.04, 0.9, (0.6, 1.4, 0.25), 6)


def forklift(look: Look) -> Model:
    body = box(s.PLAIN(0xE0A818), (1.7, 0.85, 1), (0, 0.2, 0), 0.1) + box(
        s.BLACK, (0.15, 0.5, 0.5), (-0.3, 1.05, 0), 0.04
    )
    cage = box(s.BLACK, (0.05, 1.05, 0.05), (0, 1, 0)).at([-0.55, 0.55], zs=[-0.42, 0.42]) + box(
        s.BLACK, (1.2, 0.05, 0.95), (0, 2.05, 0)
    )
    forks = (box(s.BLACK, (0.1, 2.4, 0.1), (0.95, 0.05, 0)) + box(s.STEEL, (1, 0.04, 0.12), (1.5, 0.08, 0))).at(
        zs=[-0.3, 0.3]
    )
    return body + cage + forks + wheel(0.27).at([-0.55, 0.55], zs=[-0.45, 0.45])


def bicycle(look: Look) -> Model:
    angles = np.linspace(0, 2 * np.pi, 15)
    tyres = tube(
        s.BLACK, np.stack([0.33 * np.sin(angles), 0.35 + 0.33 * np.cos(angles), 0 * angles], 1), 0.02, sides=4
    ).at([-0.52, 0.52])
    rear, crank, seat, head, front = (
        (-0.52, 0.35, 0),
        (-0.08, 0.3, 0),
        (-0.22, 0.88, 0),
        (0.36, 0.95, 0),
        (0.52, 0.35, 0),
    )
    paint, bars = (
        look.bright(),
        [(rear, crank), (rear, seat), (crank, seat), (seat, head), (crank, head), (head, front)],
    )
    frame = join(tube(paint, ends, 0.017, sides=4) for ends in bars) + tube(
        s.STEEL, [(0.36, 0.97, -0.26), (0.36, 0.97, 0.26)], 0.014, sides=4
    )
    return tyres + frame + box(s.BLACK, (0.25, 0.05, 0.12), seat)


def cart(look: Look) -> Model:
    paint = s.PLANKS(0x8E7048)
    bed = box(paint, (2, 0.08, 1.1), (0, 0.6, 0)) + box(paint, (2, 0.35, 0.04), (0, 0.68, 0)).at(zs=[-0.53, 0.53])
    disc = lathe(look.wood, [(0.42, 0), (0.5, 0), (0.5, 0.06), (0.42, 0.06), (0.42, 0)], sides=12) + box(
        look.wood, (0.04, 0.03, 0.42), (0, 0.015, 0.23)
    ).around(8)
    return (
        bed
        + disc.tilted(90).at([-0.2], [0.5], [-0.66, 0.6])
        + tube(look.wood, [(0.9, 0.6, 0), (2.1, 0.03, 0)], 0.035).at(zs=[-0.4, 0.4])
    )


def boat(look: Look, length: float = 6) -> Model:
    hull = _hull(
        look.bright(s.GLOSS), [(-3, -0.2, 0.7, 0.8), (-1, -0.3, 0.7, 1.05), (1.5, -0.3, 0.8, 0.85), (3, 0.4, 1, 0.05)]
    )
    cabin = box(s.WHITE, (1.8, 0.9, 1.2), (-0.5, 0.65, 0), 0.1) + box(s.DARK_GLASS, (1.4, 0.3, 1.23), (-0.5, 1.1, 0))
    rig = cylinder(s.STEEL, 0.04, 6, (0.7, 0.7, 0), 5) + prism(s.WHITE, [(-2.2, 1.8), (0.62, 1.7), (0.62, 6.5)], 0.03)
    return (hull + cabin + rig if look.chance(0.6) else hull + cabin).scaled(length / 6)


def tower_crane(look: Look) -> Model:
    paint, height = s.PLAIN(look.pick(0xE0B020, 0xC03828)), look.between(22, 32)
    mast = truss(paint, height, 1.6).rolled(90).moved(0.8, height / 2, 0.8).around(4)
    jib = truss(paint, 32, 1.5).moved(8, height) + box(s.CONCRETE(0x989894), (3, 2, 1.4), (-6, height - 1.5, 0))
    return (
        mast
        + jib
        + tube(s.BLACK, [(17, height, 0), (17, height / 2, 0)], 0.05, sides=4)
        + box(s.WHITE, (1.8, 2, 1.5), (1.2, height - 2.2, 1))
    )


def wind_turbine(look: Look) -> Model:
    blade = prism(s.WHITE, [(-0.4, 0), (0.4, 0), (1.3, 4), (0, 24)], 0.3)
    start_deg = look.between(0, 120)
    rotor = join(blade.rolled(start_deg + 120 * index) for index in range(3)).moved(0, 46, 2.6)
    return lathe(s.WHITE, [(1.7, -8), (0.9, 45)]) + box(s.WHITE, (2.2, 2.2, 6.4), (0, 44.9, 0), 0.6) + rotor
