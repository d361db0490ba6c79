"""Seats, tables and storage, and the small things that stand on them."""

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look, Maker
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import ball, box, card, cylinder, lathe, polygon, tube
from rushes.rendering.environments.objects import plants


def legs(paint: s.Paint, width: float, height: float, depth: float, side: float = 0.05) -> Model:
    x, z = (width - side) / 2 - 0.02, (depth - side) / 2 - 0.02
    return box(paint, (side, height, side)).at([-x, x], zs=[-z, z])


def table(top: s.Paint, frame: s.Paint, width: float, depth: float, height: float = 0.75) -> Model:
    return box(top, (width, 0.045, depth), (0, height - 0.045, 0)) + legs(frame, width, height - 0.045, depth)


def bottle(look: Look) -> Model:
    paint = s.GLOSS(look.pick(0x2C5A34, 0x7A4A1C, 0xB8CCD0, 0x5A1C24))
    return lathe(paint, [(0.038, 0), (0.038, 0.17), (0.013, 0.23), (0.013, 0.3)], sides=6)


def vase(look: Look) -> Model:
    belly, height = look.between(0.07, 0.11), look.between(0.2, 0.34)
    profile = [(0.05, 0), (belly, 0.35 * height), (0.035, 0.8 * height), (0.055, height), (0, 0.9 * height)]
    return lathe(s.GLOSS(look.pick(*look.palette)), profile, sides=8)


def cup(look: Look) -> Model:
    return lathe(s.WHITE, [(0.03, 0), (0.042, 0.09), (0, 0.07)], sides=6)


def book_pile(look: Look) -> Model:
    books = (box(look.accent(), (0.17, 0.035, 0.24), (0, 0.035 * i, 0)) for i in range(look.count(1, 4)))
    return join(book.turned(look.between(-25, 25)) for book in books)


def small_plant(look: Look) -> Model:
    return plants.pot(look, 0.07) + plants.fern(look, 0.26, 7).moved(y=0.11)


def table_lamp(look: Look) -> Model:
    shade = lathe(s.GLOW(0xD8BC90), [(0, 0.28), (0.15, 0.28), (0.1, 0.48), (0, 0.48)])
    return lathe(look.metal, [(0.07, 0), (0.015, 0.04), (0.015, 0.28)], sides=6) + shade


def clutter(look: Look, width: float, y: float, count: int, *makers: Maker) -> Model:
    """Small things spread along a top that is at height `y`."""
    makers = makers or (bottle, vase, cup, book_pile, small_plant)
    places = ((index + look.between(0.35, 0.65)) / count - 0.5 for index in range(count))
    return join(look.pick(*makers)(look).moved(place * width, y, look.between(-0.05, 0.05)) for place in places)


def chair(look: Look, frame: s.Paint | None = None) -> Model:
    frame = frame or look.wood
    back = box(frame, (0.035, 0.44, 0.035)).at([-0.19, 0.19]) + box(frame, (0.345, 0.09, 0.02)).at(ys=[0.17, 0.33])
    seat = box(s.FABRIC(look.palette[0]), (0.45, 0.05, 0.45), (0, 0.42, 0))
    return legs(frame, 0.45, 0.42, 0.45, 0.035) + seat + back.tilted(-7).moved(0, 0.46, -0.19)


def stool(look: Look) -> Model:
    splayed = tube(look.metal, [(0.14, 0, 0.14), (0.08, 0.68, 0.08)], 0.014, sides=4).around(4)
    return splayed + cylinder(s.PLAIN(look.palette[0]), 0.18, 0.06, (0, 0.68, 0))


def sofa(look: Look, seats: int = 3) -> Model:
    cloth, xs = look.cloth(), (np.arange(seats) - (seats - 1) / 2) * 0.64
    width = 0.64 * seats
    frame = box(cloth.shaded(0.75), (width, 0.2, 0.8), (0, 0.1, 0)) + box(
        cloth, (width, 0.55, 0.16), (0, 0.28, -0.37), 0.05
    )
    arms = box(cloth, (0.2, 0.52, 0.88), (0, 0.1, 0), 0.07).at([-width / 2 - 0.09, width / 2 + 0.09])
    cushions = box(cloth, (0.63, 0.17, 0.66), (0, 0.3, 0.11), 0.06) + box(cloth, (0.62, 0.46, 0.18), bevel=0.08).tilted(
        -12
    ).moved(0, 0.45, -0.2)
    pillow = box(look.cloth(), (0.38, 0.36, 0.13), bevel=0.06).tilted(-25).turned(20).moved(xs[0] - 0.05, 0.47, 0.02)
    return frame + arms + cushions.at(xs) + pillow + legs(s.BLACK, width + 0.3, 0.1, 0.8)


def armchair(look: Look) -> Model:
    return sofa(look, 1)


def coffee_table(look: Look) -> Model:
    return table(look.wood, look.metal, 1.1, 0.55, 0.42) + clutter(look, 0.95, 0.42, 3)


def side_table(look: Look) -> Model:
    return table(look.wood, look.wood, 0.5, 0.5, 0.55) + clutter(look, 0.2, 0.55, 1, table_lamp, small_plant, vase)


def reading_corner(look: Look) -> Model:
    return armchair(look).moved(-0.35) + side_table(look).moved(0.5)


def pouffe(look: Look) -> Model:
    return lathe(look.cloth(), [(0.24, 0), (0.3, 0.1), (0.3, 0.3), (0.24, 0.4), (0, 0.42)], sides=12)


def lounge(look: Look) -> Model:
    return sofa(look, look.count(2, 3)) + coffee_table(look).moved(z=1.05)


def round_table(look: Look) -> Model:
    foot = lathe(look.metal, [(0.24, 0), (0.03, 0.05), (0.03, 0.72)], sides=8)
    seats = chair(look).moved(z=-0.58).around(look.count(2, 3)).turned(look.between(0, 120))
    return (
        foot
        + cylinder(look.wood, 0.42, 0.03, (0, 0.72, 0), 14)
        + seats
        + clutter(look, 0.55, 0.75, 2, cup, bottle, small_plant)
    )


def dining_table(look: Look, places: int = 2, *things: Maker) -> Model:
    width, xs = 0.7 * places + 0.2, (np.arange(places) - (places - 1) / 2) * 0.7
    seats = chair(look).at(xs, zs=[-0.55]).around(2)
    return table(look.wood, look.wood, width, 0.9) + seats + clutter(look, width - 0.2, 0.75, places + 1, *things)


def banquet_table(look: Look) -> Model:
    cloth = lathe(s.FABRIC(0xEAE6DC), [(0.78, 0.15), (0.75, 0.75), (0, 0.75)], sides=16)
    setting = chair(look, s.BRASS).moved(z=-0.92) + cylinder(s.GLOSS(0xF4F4F4), 0.12, 0.015, (0, 0.75, -0.56), 8)
    return cloth + setting.around(6) + vase(look).moved(y=0.75) + plants.flowers(look).moved(y=0.92)


def cabinet(
    look: Look,
    width: float = 1.5,
    height: float = 0.85,
    depth: float = 0.45,
    paint: s.Paint | None = None,
    rows: int = 1,
) -> Model:
    paint, doors = paint or look.wood, max(round(width / 0.5), 1)
    pitch, rise = width / doors, (height - 0.1) / rows
    front = box(paint, (pitch - 0.02, rise - 0.02, 0.02), (0, 0, depth / 2 + 0.01))
    front += box(s.STEEL, (0.12, 0.018, 0.025), (0, min(0.75 * rise, 1), depth / 2 + 0.03))
    fronts = front.at((np.arange(doors) - (doors - 1) / 2) * pitch, 0.08 + rise * np.arange(rows))
    return box(paint.shaded(0.7), (width, height, depth)) + fronts


def sideboard(look: Look) -> Model:
    body = cabinet(look, rows=look.count(1, 3), paint=look.pick(look.wood, s.WHITE, look.accent()))
    return body + clutter(look, 1.4, 0.85, 3, vase, book_pile, table_lamp, small_plant)


def wardrobe(look: Look) -> Model:
    return cabinet(look, look.pick(1, 1.5), 2.1, 0.6)


def shelves(
    look: Look, rows: int = 6, stock: s.Surface = s.BOOKS, frame: s.Paint | None = None, width: float = 1.2
) -> Model:
    """Shelves are a quarter of the stock's texture apart."""
    frame, pitch = frame or look.wood, stock.tile_m / 4
    height, x, shift = rows * pitch, width / 2 - 0.03, look.between(0, 5)
    sides = box(frame, (0.035, height + 0.05, 0.34)).at([-x - 0.012, x + 0.012]) + box(
        frame, (2 * x, height, 0.02), (0, 0, -0.15)
    )
    boards = box(frame, (2 * x, 0.03, 0.32)).at(ys=pitch * np.arange(rows + 1))
    left, right, lift = shift - x, shift + x, pitch * look.count(0, 3)
    face = polygon(
        stock(), [(left, lift, 0.09), (right, lift, 0.09), (right, lift + height, 0.09), (left, lift + height, 0.09)]
    )
    return sides + boards + face.moved(-shift, 0.02 - lift)


def wall_shelf(look: Look, *things: Maker) -> Model:
    return join(
        box(look.wood, (1.3, 0.035, 0.26), (0, y, 0)) + clutter(look, 1.2, y + 0.035, 5, *things) for y in (0, 0.45)
    )


def floor_lamp(look: Look) -> Model:
    shade = lathe(s.GLOW(0xE0C8A0), [(0, 1.35), (0.22, 1.35), (0.15, 1.68), (0, 1.68)], sides=12)
    return lathe(look.metal, [(0.16, 0), (0.015, 0.04), (0.015, 1.35)], sides=8) + shade


def screen(look: Look, width: float = 0.55, pictures: s.Surface = s.WRITING) -> Model:
    panel = box(s.BLACK, (width, 0.6 * width, 0.03), (0, 0.1, 0)) + box(s.BLACK, (0.06, 0.2, 0.03), (0, 0, -0.025))
    return (
        panel
        + card(pictures(), width - 0.03, 0.6 * width - 0.03, (0, 0.115, 0.019), look.cell())
        + box(s.BLACK, (0.4 * width, 0.012, 0.16))
    )


def television(look: Look) -> Model:
    return cabinet(look, 2, 0.45) + screen(look, 1.35, s.PAINTINGS).moved(y=0.45)


def bed(look: Look, width: float = 1.7) -> Model:
    linen = s.FABRIC(0xE8E4DC)
    frame = box(look.wood, (width + 0.08, 0.3, 2.05)) + box(look.cloth(), (width + 0.2, 1.15, 0.1), (0, 0, -1.05), 0.04)
    bedding = box(linen, (width, 0.22, 2), (0, 0.3, 0), 0.07) + box(
        look.cloth(), (width + 0.14, 0.34, 1.45), (0, 0.22, 0.34), 0.09
    )
    pillows = (
        box(linen, (0.62, 0.15, 0.42), bevel=0.07).tilted(20).at([-0.4, 0.4] if width > 1.2 else [0], [0.53], [-0.76])
    )
    stand = cabinet(look, 0.45, 0.5, 0.4, rows=2) + table_lamp(look).moved(y=0.5)
    return frame + bedding + pillows + stand.at([-width / 2 - 0.38, width / 2 + 0.38], zs=[-0.85])


def counter(look: Look, width: float = 1.2, *things: Maker) -> Model:
    top = box(s.MARBLE(0xD0CCC4), (width, 0.04, 0.66), (0, 0.88, 0.03))
    return (
        cabinet(look, width, 0.88, 0.6, s.PLAIN(look.palette[0]), look.pick(1, 1, 3))
        + top
        + clutter(look, width - 0.1, 0.92, round(2 * width), *things)
    )


def kitchen_unit(look: Look) -> Model:
    upper = cabinet(look, 1.2, 0.75, 0.34, s.PLAIN(look.palette[0])).moved(0, 1.5, -0.13)
    return counter(look, 1.2, bottle, cup, saucepan, fruit_bowl) + upper


def saucepan(look: Look) -> Model:
    return cylinder(s.STEEL, 0.11, 0.13) + box(s.BLACK, (0.025, 0.02, 0.17), (0, 0.1, 0.18))


def fruit_bowl(look: Look) -> Model:
    fruit = ball(s.PLAIN(look.pick(0xE08820, 0xB82820, 0x90B030)), 0.045, (0.055, 0.04, 0), 6).around(4)
    return lathe(s.WHITE, [(0.06, 0), (0.15, 0.08), (0, 0.04)]) + fruit


def cooker(look: Look) -> Model:
    oven = box(s.STEEL, (0.9, 0.9, 0.62)) + card(s.DARK_GLASS, 0.72, 0.45, (0, 0.22, 0.315))
    rings = cylinder(s.BLACK, 0.1, 0.02, (0, 0.9, 0), 8).at([-0.22, 0.22], zs=[-0.14, 0.14])
    hood = box(s.STEEL, (0.9, 0.1, 0.5), (0, 1.65, -0.06)) + box(s.STEEL, (0.32, 1.2, 0.28), (0, 1.75, -0.17))
    return oven + rings + hood + saucepan(look).moved(0.22, 0.92, 0.14)


def fridge(look: Look) -> Model:
    return cabinet(look, 0.74, 1.9, 0.66, s.METAL(0xC8CCD0), 2)


def bar(look: Look) -> Model:
    """Shelves of bottles, a counter before them, and stools."""
    back = cabinet(look, 3.6, 0.9, 0.35) + join(
        box(look.wood, (3.6, 0.04, 0.24), (0, y, -0.05)) + clutter(look, 3.4, y + 0.04, 14, bottle, bottle, cup)
        for y in (1.25, 1.75)
    )
    front = box(s.PLANKS(look.palette[0]), (3.6, 1.02, 0.45)) + box(look.wood, (3.75, 0.05, 0.62), (0, 1.02, 0), 0.015)
    front += clutter(look, 3.2, 1.07, 5, bottle, cup, fruit_bowl) + stool(look).at([-1.3, -0.45, 0.45, 1.3], zs=[0.55])
    return back + front.moved(z=1.1)


def piano(look: Look) -> Model:
    case = s.GLOSS(0x1C1A1A)
    keys = box(case, (1.5, 0.1, 0.3), (0, 0.62, 0.32)) + box(s.WHITE, (1.36, 0.02, 0.16), (0, 0.72, 0.38))
    sharps = box(s.BLACK, (0.02, 0.015, 0.09), (0, 0.74, 0.35)).at(
        [0.045 * i - 0.63 for i in range(29) if i % 7 not in (2, 6)]
    )
    seat = table(look.cloth(), case, 0.8, 0.34, 0.5).moved(z=0.8)
    return (
        box(case, (1.52, 1.25, 0.36), bevel=0.015) + keys + sharps + seat + clutter(look, 1.2, 1.25, 2, vase, book_pile)
    )


def pool_table(look: Look) -> Model:
    frame = box(look.wood, (2.3, 0.2, 1.3), (0, 0.58, 0), 0.03) + legs(look.wood, 2.1, 0.58, 1.1, 0.16)
    balls = join(
        ball(look.bright(s.GLOSS), 0.03, (look.between(-0.9, 0.9), 0.79, look.between(-0.4, 0.4)), 6) for _ in range(8)
    )
    return frame + box(s.FABRIC(0x24703E), (2.06, 0.01, 1.06), (0, 0.78, 0)) + balls


def pew(look: Look, width: float = 2.6) -> Model:
    seat = box(look.wood, (width, 0.05, 0.42), (0, 0.42, 0)) + box(look.wood, (width, 0.42, 0.04), (0, 0.5, -0.2))
    return seat + box(look.wood.shaded(0.8), (0.06, 0.96, 0.5), bevel=0.02).at([-width / 2, width / 2])
