"""Halls, shops and other rooms that are open to all."""

from functools import partial

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import box, tube
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.room import ALL_WALLS, COOL, Room, Windows
from rushes.rendering.environments.layout.stage import Stage, spaced
from rushes.rendering.environments.objects import (
    fittings,
    furniture,
    leisure,
    plants,
    street,
    vehicles,
    venues,
    workplace,
    yard,
)


def art_gallery(stage: Stage) -> None:
    look = stage.look

    def partition(look: Look) -> Model:
        pictures = join(fittings.picture(look, 1.3).moved(0, 1, 0.175).turned(turn) for turn in (0, 180))
        return box(s.PLASTER(look.pick(0xE8E6E0, look.palette[0])), (3, 3.1, 0.3)) + pictures

    room = Room(
        stage,
        (17, 4.6, 13),
        s.PLANKS(0xC8B08C),
        s.PLASTER(0xE8E6E0),
        Windows(1.2, (0.3, 3.8), 4.5, [1], (1, 3)),
        light=COOL,
        skylights=0.25,
        feature_wall=s.PLASTER(look.palette[0]),
    )
    stage.ring(partition, 3, 4.4, 5)
    stage.ring(venues.sculpture, 7, 3.2, 5.4)
    stage.scatter(lambda k: furniture.table(s.FABRIC(0x383838), s.STEEL, 1.8, 0.55, 0.45), 3)
    room.hang(partial(fittings.picture, size=1.5), 18, 1.8)
    room.beams(s.WHITE, 3, 0.25)
    land.view_from_room(stage, is_urban=True)


def supermarket(stage: Stage) -> None:
    room = Room(
        stage,
        (20, 4, 16),
        s.TILES(0xD4D0C4),
        s.PLASTER(0xE4E0D0),
        Windows(3, (0.5, 3.2), 3.4, [2], (2, 1)),
        ceiling=s.CEILING_TILES(0xD8D8D4),
        light=COOL,
        feature_wall=s.PLASTER(0x5C9450),
    )
    room.line(partial(furniture.shelves, stock=s.GOODS, frame=s.WHITE), [0, 1, 3])
    stage.row(
        lambda k: furniture.counter(k, 2, furniture.screen, furniture.bottle), (-6, room.z - 2), (6, room.z - 2), 3, 90
    )
    stage.row(street.produce_table, (-1.4, 3.2), (1.4, 3.2), 2.7, 180)
    stage.grid(
        partial(workplace.double_shelves, stock=s.GOODS, rows=5, frame=s.WHITE),
        room.inside(2.4)[0],
        (3 - room.z, room.z - 4.5),
        (2.7, 4.4),
        90,
    )
    stage.beside(workplace.pallet, street.produce_table, partial(furniture.shelves, rows=4, stock=s.GOODS))
    room.hang(partial(fittings.sign, width=3), 8, 3.1)
    room.overhead(fittings.hanging_sign, 5.5)
    room.overhead(fittings.strip_light, 2.4)
    land.view_from_room(stage, is_urban=True)


def clothes_shop(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (13, 3.7, 11),
        s.MARBLE(0xD4D0C8),
        s.PLASTER(look.pick(0xE0C8C0, 0xD8D8D0)),
        Windows(2.8, (0.4, 3.1), 3.4, panes=(1, 1)),
        ceiling=s.PLASTER(0x58585C),
        trim=s.BLACK,
        feature_wall=s.PLANKS(0xB89468),
    )
    room.centre(
        lambda k: (
            furniture.counter(k, 2.4, furniture.screen, furniture.vase).moved(z=1) + fittings.sign(k, 2.4).moved(y=2.1)
        ),
        0,
    )
    room.line(venues.clothes_rail, [0, 3], 0.3)
    stage.ring(
        lambda k: (
            furniture.table(k.wood, s.BLACK, 1.6, 0.8) + furniture.clutter(k, 1.5, 0.75, 4, venues.folded_clothes)
        ),
        4,
        3.2,
        4,
    )
    stage.beside(*[venues.clothes_rail] * 4)
    stage.scatter(venues.clothes_rail, 6)
    stage.scatter(furniture.armchair, 2)
    room.against(plants.potted, 4)
    room.hang(lambda k: furniture.wall_shelf(k, venues.folded_clothes, furniture.vase), 6, 2.3)
    room.overhead(partial(fittings.pendant, radius=0.13), 2)
    land.view_from_room(stage, is_urban=True)


def gym(stage: Stage) -> None:
    room = Room(
        stage,
        (15, 4, 12),
        s.CARPET(0x4C5054),
        s.CONCRETE(0xB8B8B4),
        Windows(2.6, (0.6, 3.3), 3.1),
        ceiling=s.CONCRETE(0x74767A),
        trim=s.BLACK,
        light=COOL,
        feature_wall=stage.look.bright(s.PLASTER),
    )
    stage.row(venues.treadmill, (1.3 - room.x, 1.5 - room.z), (1.3 - room.x, room.z - 1.5), 1.4, 90)
    room.against(venues.wall_bars, 4, [0])
    room.against(venues.weight_rack, 4)
    room.against(workplace.lockers, 2)
    room.fill(venues.bench_press, (3.4, 3.4), 2, share=0.7)
    stage.beside(venues.weight_rack, venues.treadmill, venues.bench_press)
    stage.scatter(venues.exercise_ball, 6)
    stage.scatter(lambda k: box(k.bright(), (0.7, 0.05, 1.8)), 4)
    room.hang(fittings.board, 2, 2.5)
    room.beams(s.STEEL, 4, 0.4)
    room.overhead(partial(fittings.strip_light, drop=0.6), 2.8)
    land.view_from_room(stage, is_urban=True)


def station_hall(stage: Stage) -> None:
    room = Room(
        stage,
        (28, 8.5, 18),
        s.PAVING(0xB8B0A0),
        s.BRICK(0xB89468),
        Windows(2.6, (3.2, 7.4), 4.4, ALL_WALLS, (4, 6)),
        s.WALL_TILES(0x3C6C5C),
        trim=s.PLAIN(0x34483E),
        skylights=0.4,
    )
    room.fill(lambda k: fittings.column(room.trim, room.height, 0.2), (6, 8), 3.5)
    stage.row(venues.turnstiles, (7.5, -5), (7.5, 5), 3.3, 90)
    room.against(street.stall, 4)
    room.against(venues.vending_machine, 5)
    room.against(lambda k: fittings.stairs(s.CONCRETE(0xB0ACA0), s.BLACK, 16, 2.2))
    room.fill(lambda k: venues.seat_row(k).moved(z=0.38).around(2), (4.6, 3.6), 3, share=0.55)
    stage.beside(street.signpost, venues.vending_machine, plants.planter, street.litter_bin)
    stage.scatter(street.litter_bin, 6)
    stage.scatter(street.signpost, 5)
    stage.scatter(lambda k: box(k.accent(), (0.45, 0.65, 0.25), bevel=0.05), 8)
    room.hang(partial(fittings.board, width=2.4), 8, 2.1)
    room.hang(lambda k: fittings.clock(k).scaled(3), 2, 5)
    stage.add(fittings.truss(room.trim, 2 * room.x, 1.1).at(ys=[room.height - 1.2], zs=[-4, 4]))
    land.view_from_room(stage, is_urban=True)


def chapel(stage: Stage) -> None:
    stone = s.STONE(0xB8AE98)
    room = Room(
        stage,
        (13, 8, 21),
        s.PAVING(0x948C80),
        stone,
        Windows(1.3, (2.4, 6.6), 3.6, (1, 2, 3), (3, 8)),
        ceiling=s.PLANKS(0x6A4C30),
        trim=s.PLASTER(0xA09884),
    )
    room.centre(venues.altar, 0)
    bays = spaced(room.inside(2.5)[1], 4)
    for x in (-4, 4):
        for z in bays:
            stage.fix(fittings.column(s.PLASTER(0xC4BCA8), 4.6), x, z)
        stage.add(fittings.arch(stone, 3.5, 4.6, 0.5).turned(90).at([x], zs=[z + 2 for z in bays[:-1]]))
    stage.grid(furniture.pew, (-2.1, 2.1), (5 - room.z, room.z - 2), (4.2, 1.15), 180)
    stage.scatter(venues.candle_stand, 10)
    stage.beside(venues.candle_stand, street.urn, venues.candle_stand)
    room.against(venues.sculpture, 6)
    room.against(furniture.pew, 4)
    room.hang(fittings.picture, 6)
    room.hang(fittings.banner, 8, 3.6)
    room.beams(s.WOOD(0x4E3622), 2, 0.45)
    room.overhead(partial(fittings.chandelier, drop=3.4), 9)
    stage.add(box(s.FABRIC(0x84242A), (1.3, 0.008, 2 * room.z - 3), (0, 0, 1.3)))
    land.view_from_room(stage)


def theatre(stage: Stage) -> None:
    stage.look.palette = (0x8C2028, 0xC8A050, 0x403038, 0x283858)
    room = Room(
        stage,
        (15, 6.6, 19),
        s.DAMASK(0x5C3038),
        s.DAMASK(0x8C5C40),
        Windows(1.2, (3.4, 5.6), 4.2, (1, 3), has_curtains=True),
        s.WOOD(0x4E3020),
        s.PLASTER(0xB8A078),
        s.BRASS,
    )
    room.centre(venues.proscenium, 0)
    stage.grid(venues.seat_row, room.inside(2.4)[0], (5.2 - room.z, room.z - 1.6), (4.2, 1.25), 180)
    room.line(lambda k: fittings.column(s.PLASTER(0xC8B080), room.height, 0.22), [1, 2, 3], 3)
    room.hang(fittings.sconce, 14, 2.4)
    room.hang(partial(fittings.picture, size=1.1), 5, 2.1)
    room.overhead(partial(fittings.chandelier, drop=1.8), 6)
    room.beams(s.BRASS, 3, 0.3)
    land.view_from_room(stage, is_urban=True)


def parking_garage(stage: Stage) -> None:
    concrete = s.CONCRETE(0xA8A8A2)
    room = Room(
        stage,
        (32, 3.2, 19),
        s.ASPHALT(0x747474),
        concrete,
        Windows(4.4, (1.1, 2.6), 5.2, ALL_WALLS, (1, 1)),
        ceiling=concrete,
        trim=concrete,
        light=COOL,
    )
    band = stage.look.bright()
    bays = spaced(room.inside(2)[0], 2.7)
    for side in (-1, 1):
        for x in bays[::3]:
            stage.fix(fittings.pillar(concrete, band, room.height), x + 1.35, side * 3.3)
        stage.add(box(land.ROAD_PAINT, (0.1, 0.006, 4.6), (1.35, 0, side * 6)).at(bays[:-1]))
        stage.row(vehicles.car, (bays[0], side * 5.6), (bays[-1], side * 5.6), 2.7, 90 * side, 0.7)
    stage.scatter(yard.traffic_cone, 6)
    stage.scatter(yard.barrier, 2)
    room.against(yard.dumpster, 2)
    room.beams(concrete, 3.3, 0.4)
    stage.add(
        tube(s.PLAIN(0xB03028), [(-room.x, room.height - 0.5, 0), (room.x, room.height - 0.5, 0)], 0.05).at(
            zs=[-2, 2.4]
        )
    )
    room.overhead(partial(fittings.strip_light, drop=0.45), 4.5)
    land.view_from_room(stage, is_urban=True)


def swimming_hall(stage: Stage) -> None:
    room = Room(
        stage,
        (24, 6, 20),
        s.TILES(0xD0D4CC),
        s.WALL_TILES(0xC4DCE0),
        Windows(3, (0.6, 5), 3.6, (1, 2, 3), (2, 3)),
        ceiling=s.PLANKS(0xB8966C),
        light=COOL,
        feature_wall=s.WALL_TILES(0x3C84A8),
    )
    stage.pave(s.WATER(0x38A8C8), (-8, 8), (3, 8), -0.2)
    coping = box(s.WHITE, (16.3, 0.3, 0.3), (0, -0.25, 0)).at(zs=[3, 8]) + box(
        s.WHITE, (0.3, 0.3, 4.7), (0, -0.25, 5.5)
    ).at([-8, 8])
    ropes = tube(s.STRIPES(0xE04838), [(-8, -0.18, 0), (8, -0.18, 0)], 0.05).at(zs=[4.25, 5.5, 6.75])
    ladder = tube(s.STEEL, [(0, -0.3, 3.3), (0, 0.7, 3.3), (0, 0.85, 3), (0, 0.7, 2.7), (0, 0, 2.7)], 0.025).at(
        [-4.3, -3.7, 3.7, 4.3]
    )
    stage.fix(coping + ropes + ladder)
    room.line(leisure.bleachers, [0], 1.2)
    stage.row(leisure.lounger, (-9, -3.8), (9, -3.8), 1.5, share=0.7)
    room.against(workplace.lockers, 2)
    stage.beside(furniture.round_table, plants.planter, street.bench, street.signpost)
    stage.scatter(lambda k: plants.potted(k).scaled(1.5), 10)
    stage.scatter(venues.exercise_ball, 3)
    for x in (-5, 5):
        stage.add(street.festoon(stage.look, (x, 3.6, -room.z), (x, 3.6, room.z)))
    room.beams(s.WOOD(0x9A7448), 3, 0.6)
    land.view_from_room(stage)
