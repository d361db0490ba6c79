"""Rooms to work and learn in."""

from functools import partial

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.kit.shapes import box
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.room import ALL_WALLS, COOL, Room, Windows
from rushes.rendering.environments.layout.stage import Stage, spaced
from rushes.rendering.environments.objects import (
    fittings,
    furniture,
    plants,
    vehicles,
    venues,
    workplace,
    yard,
)


def open_office(stage: Stage) -> None:
    room = Room(
        stage,
        (18, 3.2, 14),
        s.CARPET(stage.look.pick(0x6C747C, 0x787068)),
        s.PLASTER(0xDCDCD8),
        Windows(2.6, (0.7, 2.8), 2.9, panes=(2, 1)),
        ceiling=s.CEILING_TILES(0xE0E0DC),
        light=COOL,
        feature_wall=s.PLASTER(stage.look.palette[1]),
    )
    room.fill(workplace.desk_island, (4.4, 4.2), 2.3)
    room.against(workplace.filing_cabinet, 6)
    room.against(furniture.lounge)
    room.against(venues.vending_machine)
    stage.scatter(plants.potted, 10)
    room.hang(partial(fittings.board, width=2), 3)
    room.hang(fittings.picture, 4)
    room.overhead(partial(fittings.strip_light, drop=0.07, width=0.6), 2.8)
    land.view_from_room(stage, is_urban=True)


def classroom(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (10.5, 3.3, 12),
        s.TILES(0xB4AC94),
        s.PLASTER(0xE4DCBC),
        Windows(2, (0.95, 2.9), 2.6, (1, 3), (3, 2)),
        s.PLASTER(look.pick(0x78A08C, 0x7C98B8)),
        s.CEILING_TILES(0xE0E0DC),
        light=COOL,
    )
    room.hang(partial(fittings.board, width=3.6), 1, 1.8, [0])
    stage.put(workplace.desk, look.between(-3, 3), 1.7 - room.z, 180)
    stage.grid(workplace.school_desk, room.inside(1)[0], (3 - room.z, room.z - 1.6), (1.4, 1.55))
    room.against(workplace.lockers, 3, [2])
    room.against(partial(furniture.shelves, rows=3), 4)
    room.against(fittings.radiator, 4)
    room.against(plants.potted, 2)
    room.hang(partial(fittings.picture, size=0.55), 10, 2.1)
    room.hang(fittings.clock, 1, 2.8)
    room.overhead(partial(fittings.strip_light, drop=0.3), 2.8)
    land.view_from_room(stage)


def library(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (17, 5, 14),
        s.PARQUET(0x8A623C),
        s.PLASTER(0xD4C8A8),
        Windows(1.6, (1.2, 4.3), 3.6, panes=(3, 5)),
        trim=look.wood,
    )
    room.line(partial(furniture.shelves, rows=11), [0, 3])
    room.line(partial(furniture.shelves, rows=7), [1, 2])
    for side in (-1, 1):
        stage.row(
            workplace.double_shelves, (side * (room.x - 3.3), 2 - room.z), (side * (room.x - 3.3), room.z - 2), 2.4
        )
        stage.row(
            lambda k: furniture.dining_table(k, 3, furniture.book_pile, furniture.table_lamp),
            (-1.6, side * 4.2),
            (1.6, side * 4.2),
            3.1,
        )
    stage.scatter(furniture.armchair, 3)
    room.beams(look.wood, 2.2, 0.35)
    room.overhead(partial(fittings.pendant, drop=1.5, radius=0.3), 4)
    land.view_from_room(stage)


def laboratory(stage: Stage) -> None:
    room = Room(
        stage,
        (13, 3.2, 11),
        s.PLASTER(0xA8BCC0),
        s.WALL_TILES(0xE0E4E4),
        Windows(2.2, (1.1, 2.7)),
        ceiling=s.CEILING_TILES(0xE4E4E4),
        light=COOL,
    )
    room.against(furniture.fridge, 3)
    room.against(workplace.lab_bench, 4, [0, 3])
    room.fill(workplace.lab_bench, (3.9, 2.9), 2.2)
    room.against(workplace.desk, 3)
    room.against(workplace.drum, 2)
    room.hang(lambda k: furniture.wall_shelf(k, workplace.flask), 4, 2)
    room.hang(fittings.board, 2)
    room.overhead(fittings.strip_light, 2.4)
    room.beams(s.STEEL, 4.8, 0.35)
    land.view_from_room(stage, is_urban=True)


def hospital_ward(stage: Stage) -> None:
    room = Room(
        stage,
        (15, 3.1, 9.8),
        s.TILES(0xB8C4B8),
        s.PLASTER(0xE0E4DC),
        Windows(1.5, (1.1, 2.7), 3.6, (1, 2)),
        s.PLASTER(0x9CC0C8),
        s.CEILING_TILES(0xE8E8E4),
        light=COOL,
    )
    for side in (-1, 1):
        stage.row(
            workplace.hospital_bed,
            (1.5 - room.x, side * (room.z - 1.2)),
            (room.x - 1.5, side * (room.z - 1.2)),
            2.7,
            90 + 90 * side,
        )
    room.against(workplace.desk, walls=[1, 3])
    room.against(workplace.filing_cabinet, 2)
    room.against(partial(venues.seat_row, seats=3))
    stage.scatter(workplace.swivel_chair, 3)
    room.hang(partial(fittings.board, width=0.8), 5, 1.9)
    room.hang(fittings.clock, 1, 2.5)
    room.overhead(partial(fittings.strip_light, drop=0.07, width=0.5), 2.6)
    land.view_from_room(stage)


def server_room(stage: Stage) -> None:
    room = Room(
        stage,
        (15, 3.5, 13),
        s.TILES(0xB4B8C0),
        s.CONCRETE(0x8C98A8),
        Windows(2, (1, 3.1), panes=(3, 1)),
        ceiling=s.CEILING_TILES(0x9CA0A8),
        light=(0.75, 0.88, 1),
    )
    room.against(workplace.desk, 2)
    room.against(yard.air_handler, 3)
    room.against(workplace.lockers, 2)
    room.fill(lambda k: workplace.server_rack(k).at([-0.63, 0, 0.63]), (1.92, 3.1), 2, share=0.85)
    room.hang(fittings.board, 4)
    room.beams(s.PLAIN(0xD8B020), 3.1, 0.3)
    room.overhead(fittings.strip_light, 2.3)
    land.view_from_room(stage, is_urban=True)


def warehouse(stage: Stage) -> None:
    room = Room(
        stage,
        (26, 7.5, 20),
        s.CONCRETE(0x9C9A94),
        s.CORRUGATED(0xA8B0B4),
        Windows(3, (5.2, 6.6), 4, ALL_WALLS, (4, 1)),
        s.CONCRETE(0xB0ACA0),
        s.CORRUGATED(0x989CA0),
        light=COOL,
        skylights=0.1,
    )
    stage.beside(vehicles.forklift, workplace.pallet, workplace.crate)
    room.line(workplace.racking, [0, 2])
    for side in (-1, 1):
        stage.grid(workplace.racking, (side * 8.2 - 2.9, side * 8.2 + 2.9), room.inside(4)[1], (2.82, 3.8))
    stage.add(box(s.PLAIN(0xE0B820), (0.12, 0.005, 2 * room.z - 3)).at([-3.4, 3.4]))
    stage.scatter(vehicles.forklift, 1)
    stage.scatter(workplace.pallet, 22)
    stage.scatter(workplace.drum, 10)
    stage.scatter(yard.traffic_cone, 5)
    stage.add(
        fittings.truss(s.PLAIN(0x4C5C70), 2 * room.x).at(ys=[room.height - 0.9], zs=spaced(room.inside(2)[1], 4.5))
    )
    room.overhead(partial(fittings.pendant, drop=1.5, radius=0.4), 5.5)
    land.view_from_room(stage, is_urban=True)


def repair_shop(stage: Stage) -> None:
    def raised_car(look: Look) -> Model:
        lift = box(s.PLAIN(0x2858A0), (0.3, 3, 0.25)).at(zs=[-1.2, 1.2]) + box(
            s.PLAIN(0xD8B020), (0.25, 0.1, 2.2), (0, 1.62, 0)
        )
        return lift + vehicles.car(look).moved(y=1.5)

    room = Room(
        stage,
        (14, 4.4, 12),
        s.CONCRETE(0x807C76),
        s.BRICK(0xC8C4B8),
        Windows(2.2, (2, 3.6), panes=(4, 3)),
        s.BRICK(0x8C3830),
        s.CORRUGATED(0xA0A0A0),
        s.BLACK,
        COOL,
    )
    stage.put(raised_car, 0, 2.4 - room.z)
    stage.put(vehicles.car, room.x - 2.3, 0, 90)
    room.against(workplace.workbench, 4)
    room.against(lambda k: furniture.cabinet(k, 1, 1.1, 0.5, s.GLOSS(0xB02820), 5), 3)
    room.against(partial(furniture.shelves, stock=s.GOODS, frame=s.STEEL), 3)
    stage.scatter(
        lambda k: vehicles.wheel(0.33).moved(y=-0.33).tilted(90).at(ys=0.11 + 0.22 * np.arange(k.count(2, 5))), 7
    )
    stage.beside(workplace.workbench, workplace.crate, workplace.drum)
    stage.scatter(workplace.drum, 6)
    stage.scatter(vehicles.bicycle, 2)
    room.hang(fittings.sign, 4, 3)
    room.beams(s.PLAIN(0x70382C), 3, 0.35)
    room.overhead(partial(fittings.strip_light, drop=0.7), 3.2)
    land.view_from_room(stage, is_urban=True)


def hay_barn(stage: Stage) -> None:
    timber = s.WOOD(0x6E5236)
    room = Room(
        stage,
        (16, 6, 12),
        s.SOIL(0xA08858),
        s.PLANKS(0x8A7050),
        Windows(1.4, (1.6, 3), 3, ALL_WALLS),
        s.STONE(0x8C8474),
        s.PLANKS(0x6A563E),
        timber,
        skylights=0.05,
    )
    room.fill(lambda k: box(timber, (0.28, room.height, 0.28)), (3.8, 6.4), 2)
    stage.put(vehicles.tractor, room.x - 2.8, 0, stage.look.between(60, 120))
    room.against(vehicles.cart)
    room.against(workplace.workbench)
    room.against(lambda k: yard.hay_bales(k).scaled(1.3), 9)
    stage.scatter(yard.hay_bales, 6)
    stage.scatter(yard.fence, 2)
    stage.scatter(workplace.barrel, 6)
    stage.add(fittings.truss(timber, 2 * room.x, 1.6).at(ys=[room.height - 1.7], zs=[-3.2, 0, 3.2]))
    room.overhead(partial(fittings.pendant, drop=2.2), 5)
    land.view_from_room(stage)


def greenhouse(stage: Stage) -> None:
    def potting_bench(look: Look) -> Model:
        pots = furniture.clutter(
            look,
            2,
            0.75,
            5,
            lambda k: plants.pot(k, 0.11) + k.pick(plants.flowers(k), plants.fern(k, 0.45)).moved(y=0.17),
        )
        return furniture.table(s.PLANKS(0x9A8868), look.metal, 2.2, 0.8) + pots

    room = Room(
        stage,
        (15, 4.6, 11.5),
        s.COBBLES(0xA87C60),
        s.WHITE,
        Windows(2.1, (0.8, 4.2), 2.3, (1, 2, 3), (3, 4)),
        s.BRICK(0x9A5A42),
        skylights=0.85,
        feature_wall=s.BRICK(0x9A5A42),
    )
    room.line(plants.planter, [0, 2], 0.6)
    room.fill(potting_bench, (3.2, 2.6), 2.2, share=0.65)
    stage.scatter(lambda k: plants.pot(k, 0.4) + plants.palm(k).scaled(0.45).moved(y=0.6), 5)
    stage.beside(*[potting_bench] * 3)
    stage.scatter(lambda k: plants.pot(k, 0.3) + plants.fern(k, 1.3, 14).moved(y=0.5), 10)
    stage.scatter(lambda k: plants.potted(k).scaled(1.4), 24)
    land.view_from_room(stage)
