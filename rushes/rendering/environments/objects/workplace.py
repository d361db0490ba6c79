"""What offices, schools, stores, laboratories and wards hold."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import box, card, cylinder, lathe, tube
from rushes.rendering.environments.objects import fittings, furniture
from rushes.rendering.environments.objects.furniture import cabinet, clutter, table


def swivel_chair(look: Look) -> Model:
    cloth = s.FABRIC(look.palette[0])
    star = tube(s.BLACK, [(0, 0.12, 0), (0, 0.02, 0.3)], 0.02, sides=4).around(5) + tube(
        s.STEEL, [(0, 0.1, 0), (0, 0.44, 0)], 0.025
    )
    return (
        star
        + box(cloth, (0.48, 0.08, 0.48), (0, 0.43, 0), 0.035)
        + box(cloth, (0.44, 0.56, 0.06), bevel=0.03).tilted(-8).moved(0, 0.5, -0.22)
    )


def desk(look: Look) -> Model:
    top = table(s.WOOD(0xCCB48C), look.metal, 1.5, 0.75) + box(s.BLACK, (0.42, 0.018, 0.14), (0, 0.75, 0.15))
    things = furniture.screen(look).moved(0, 0.75, -0.18) + clutter(
        look, 0.2, 0.75, 1, furniture.cup, furniture.book_pile, furniture.small_plant
    ).moved(0.55)
    return top + things + swivel_chair(look).turned(look.between(140, 220)).moved(z=0.6)


def desk_island(look: Look) -> Model:
    sides = join(desk(look).moved(x, 0, 0.41).turned(turn) for x in (-0.76, 0.76) for turn in (0, 180))
    return sides + box(s.FABRIC(look.palette[1]), (3, 0.55, 0.04), (0, 0.62, 0))


def school_desk(look: Look) -> Model:
    """The pupil faces away from z."""
    seat = furniture.chair(look, look.metal).turned(180 + look.between(-12, 12)).moved(z=0.38)
    return (
        table(s.WOOD(0xC8A874), look.metal, 0.75, 0.52, 0.72) + seat + clutter(look, 0.4, 0.72, 1, furniture.book_pile)
    )


def lockers(look: Look) -> Model:
    return cabinet(look, 1.5, 1.85, 0.45, s.PLAIN(look.palette[0]), 2)


def filing_cabinet(look: Look) -> Model:
    return cabinet(look, 0.95, 1.3, 0.5, s.PLAIN(0xB4B8B8), 4) + clutter(
        look, 0.8, 1.3, 2, furniture.book_pile, furniture.small_plant
    )


def double_shelves(look: Look, stock: s.Surface = s.BOOKS, rows: int = 6, frame: s.Paint | None = None) -> Model:
    bays = join(
        furniture.shelves(look, rows, stock, frame).moved(x, 0, 0.17).turned(turn)
        for x in (-1.2, 0, 1.2)
        for turn in (0, 180)
    )
    # Uprights cover the joints, whose hairline cracks would shimmer.
    return bays + box(frame or look.wood, (0.08, bays.bounds_m[1][1] + 0.02, 0.7)).at([-1.8, -0.6, 0.6, 1.8])


def carton(look: Look, size: float = 0.5) -> Model:
    width, height, depth = size * look.rng.uniform(0.7, 1, 3)
    board = s.PLASTER(0xB08C5C).shaded(look.between(0.7, 1.15))
    return box(board, (width, height, depth)) + card(
        s.WHITE, 0.3 * width, 0.2 * height, (0.15 * width, 0.55 * height, depth / 2 + 0.004)
    )


def pallet(look: Look) -> Model:
    deck = box(s.PLANKS(0xB89868), (1.15, 0.03, 0.95), (0, 0.1, 0)) + box(s.PLANKS(0x80684A), (0.1, 0.1, 0.93)).at(
        [-0.5, 0, 0.5]
    )
    one = carton(look, 0.46)
    return deck + one.at([-0.24, 0.24], 0.13 + one.bounds_m[1][1] * np.arange(look.count(1, 3)), [-0.235, 0.235])


def racking(look: Look) -> Model:
    frame = box(s.PLAIN(0x28508C), (0.08, 4.6, 0.08)).at([-1.35, 1.35], zs=[-0.5, 0.5])
    decks = box(s.PLAIN(0xD86820), (2.62, 0.1, 1.04)).at(ys=[0.1, 1.5, 2.9, 4.3])
    loads = (
        carton(look, look.between(0.6, 0.88)).moved(x, y)
        for x in (-0.88, 0, 0.88)
        for y in (0.2, 1.6, 3, 4.4)
        if look.chance(0.85)
    )
    return frame + decks + join(loads)


def crate(look: Look) -> Model:
    size, paint = look.between(0.55, 0.9), s.PLANKS(look.pick(0xB08E60, 0x8E7250))
    battens = box(paint.shaded(0.7), (0.08, size + 0.01, 0.08)).at(
        [0.03 - size / 2, size / 2 - 0.03], zs=[0.03 - size / 2, size / 2 - 0.03]
    )
    one = box(paint, (size, size, size)) + battens
    return one + one.scaled(0.7).turned(25).moved(y=size) if look.chance(0.4) else one


def barrel(look: Look) -> Model:
    staves = lathe(
        s.BARK(0x8A6840), [(0.26, 0), (0.32, 0.25), (0.335, 0.45), (0.32, 0.65), (0.26, 0.9), (0, 0.88)], sides=12
    )
    return staves + lathe(s.BLACK, [(0.33, 0), (0.33, 0.04)], sides=12).at(ys=[0.23, 0.63])


def drum(look: Look) -> Model:
    paint = look.bright().shaded(0.6)
    return cylinder(paint, 0.29, 0.88, sides=12) + lathe(
        paint.shaded(0.6), [(0.29, 0), (0.305, 0.02), (0.29, 0.04)], sides=12
    ).at(ys=[0.27, 0.57])


def tool(look: Look) -> Model:
    length = look.between(0.2, 0.4)
    return box(look.bright(), (0.03, length, 0.02), (0, -length, 0)) + box(
        s.STEEL, (look.between(0.05, 0.14), 0.05, 0.03)
    )


def workbench(look: Look) -> Model:
    bench = (
        table(s.PLANKS(0xA8865A), look.metal, 2, 0.7, 0.9)
        + carton(look).moved(-0.5)
        + clutter(look, 1.8, 0.9, 4, lambda k: carton(k, 0.25), furniture.bottle, furniture.saucepan)
    )
    tools = join(tool(look).moved(x, look.between(1.55, 1.8), -0.3) for x in np.linspace(-0.8, 0.8, 9))
    return bench + box(s.WOOD(0x9A8462), (1.96, 1.05, 0.03), (0, 0.9, -0.33)) + tools


def flask(look: Look) -> Model:
    return lathe(look.bright(s.GLOSS), [(0.07, 0), (0.045, 0.07)], sides=6) + lathe(
        s.GLOSS(0xC8DCE0), [(0.045, 0.07), (0.018, 0.14), (0.018, 0.22)], sides=6
    )


def instrument(look: Look) -> Model:
    return box(s.WHITE, (0.34, 0.32, 0.3), bevel=0.02) + card(s.WRITING(), 0.2, 0.13, (0, 0.14, 0.154), look.cell())


def lab_bench(look: Look) -> Model:
    base = cabinet(look, 2.5, 0.86, 0.7, s.WHITE, 3) + box(s.BLACK, (2.6, 0.04, 0.85), (0, 0.86, 0))
    shelf = table(s.WHITE, s.STEEL, 2.4, 0.22, 0.6) + clutter(look, 2.2, 0.6, 8, flask, furniture.bottle)
    return (
        base
        + shelf.moved(0, 0.9, -0.28)
        + clutter(look, 2.4, 0.9, 5, flask, instrument).moved(z=0.1)
        + furniture.stool(look).moved(0.4, 0, 0.7)
    )


def server_rack(look: Look) -> Model:
    units = join(
        box(s.METAL(look.pick(0x50545A, 0x383A40, 0x8A8E94)), (0.52, 0.15, 0.02), (0, y, 0.45))
        for y in np.arange(0.12, 1.95, 0.18)
    )
    lights = (
        card(s.GLOW(look.pick(0x40FF70, 0x50A0FF, 0xFFB030)), 0.05, 0.015, (look.between(-0.2, 0.2), y, 0.464))
        for y in np.arange(0.18, 1.95, 0.18)
    )
    return box(s.BLACK, (0.63, 2.1, 0.9)) + (units + join(lights)).around(2)


def hospital_bed(look: Look) -> Model:
    frame = table(s.WHITE, s.STEEL, 0.95, 2.05, 0.5) + box(s.PLAIN(0xB8C8CC), (0.9, 0.5, 0.05), (0, 0.45, 0), 0.02).at(
        zs=[-1.03, 1.03]
    )
    bedding = box(s.FABRIC(0x8CB4C8), (0.92, 0.18, 1.35), (0, 0.5, 0.3), 0.06) + box(
        s.FABRIC(0xECECE8), (0.86, 0.16, 0.72), bevel=0.06
    ).tilted(22).moved(0, 0.62, -0.66)
    drip = tube(s.STEEL, [(0, 0, 0), (0, 1.8, 0), (0.15, 1.85, 0)], 0.012, sides=4) + box(
        s.GLOSS(0xD0E0E4), (0.1, 0.2, 0.04), (0.15, 1.63, 0)
    )
    stand = cabinet(look, 0.45, 0.8, 0.45, s.WHITE, 3) + instrument(look).moved(y=0.8)
    curtain = fittings.drape(s.FABRIC(0x9CC8B8), 1.2, 2.3).moved(z=0.003).around(2).turned(90).moved(1.15, 0, -0.45)
    return frame + bedding + drip.moved(-0.7, 0, -0.7) + stand.moved(0.78, 0, -0.8) + curtain
