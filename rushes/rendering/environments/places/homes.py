"""Rooms to live, eat and drink in."""

from functools import partial

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.kit.shapes import tube
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.room import Room, Windows
from rushes.rendering.environments.layout.stage import Stage
from rushes.rendering.environments.objects import fittings, furniture, plants, venues, workplace, yard

PALE_WALLS = (0xDCD4C4, 0xC8D0C8, 0xD8C8B4, 0xC4CCD4, 0xE0DCD4)


def living_room(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (9.2, 3.1, 8.2),
        s.PLANKS(look.pick(0xA88458, 0x7C5838)),
        s.PLASTER(look.pick(*PALE_WALLS)),
        Windows(step_m=3.4, has_curtains=True),
        feature_wall=s.PLASTER(look.palette[0]),
    )
    room.centre(fittings.fireplace, 0)
    room.centre(furniture.lounge, 3)
    room.centre(furniture.television, 1)
    stage.beside(furniture.sofa, furniture.reading_corner, furniture.pouffe, furniture.floor_lamp)
    room.against(furniture.shelves, 3)
    room.against(furniture.armchair, 2)
    room.against(furniture.sideboard, 2)
    room.against(fittings.radiator, 2)
    room.against(plants.potted, 4)
    room.hang(fittings.picture, 7)
    room.overhead(fittings.pendant, 4)
    stage.put(fittings.rug, 0, 0, look.pick(0, 90))
    stage.beside(furniture.side_table, plants.potted)
    room.hang(furniture.wall_shelf, 2)
    land.view_from_room(stage)


def kitchen(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (9.4, 3.1, 8.2),
        s.TILES(look.pick(0xB88460, 0xC8C0B0, 0x74787C)),
        s.PLASTER(look.pick(*PALE_WALLS)),
        Windows(1.8, (1.05, 2.6)),
        feature_wall=s.WALL_TILES(0xDCDCD4),
    )
    room.centre(furniture.cooker, 0)
    room.against(furniture.fridge, walls=[0, 3])
    room.line(furniture.kitchen_unit, [0])
    room.line(lambda k: furniture.counter(k, 1.2, furniture.fruit_bowl, furniture.small_plant, furniture.saucepan), [1])
    stage.put(furniture.dining_table, room.x - 1.1, look.between(-1, 1), 90)
    room.against(furniture.sideboard, 2)
    stage.beside(
        lambda k: furniture.counter(k, 2) + furniture.stool(k).at([-0.5, 0.5], zs=[0.6]), furniture.round_table
    )
    room.against(partial(furniture.shelves, stock=s.GOODS, width=0.8), 2)
    room.against(plants.potted, 3)
    room.hang(furniture.wall_shelf, 3)
    room.hang(fittings.clock, 1, 2.4)
    room.hang(fittings.picture, 3)
    room.overhead(fittings.pendant, 2.6)
    land.view_from_room(stage)


def bedroom(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (8.2, 3, 9.4),
        look.pick(s.CARPET(0xA89C8C), s.PARQUET(0xB8986C)),
        s.DAMASK(look.pick(0xC8B4B0, 0xB0BCC4, 0xBCC0A8)),
        Windows(1.3, step_m=3.3, walls=(1, 3), has_curtains=True),
    )
    room.centre(furniture.bed, 0)
    room.against(furniture.wardrobe, 3, [2])
    room.against(workplace.desk)
    room.against(furniture.sideboard, 2)
    room.against(venues.clothes_rail)
    stage.beside(furniture.reading_corner, furniture.floor_lamp, furniture.pouffe, furniture.chair)
    room.against(furniture.shelves, 2)
    room.against(plants.potted, 3)
    room.against(fittings.radiator, 2)
    room.hang(partial(fittings.picture, size=0.6), 8, 1.8)
    room.overhead(partial(fittings.pendant, drop=0.5, radius=0.35), 9)
    stage.put(partial(fittings.rug, width=2.6), 0, 0)
    land.view_from_room(stage)


def artists_loft(stage: Stage) -> None:
    def easel(look: Look) -> Model:
        tripod = tube(look.wood, [(0, 0, -0.42), (0, 1.9, 0)], 0.022, sides=4).around(3)
        return tripod + fittings.picture(look, 0.8).tilted(-8).moved(0, 0.85, 0.2)

    room = Room(
        stage,
        (12, 4.4, 10),
        s.PLANKS(0xB4A080),
        s.BRICK(0x9C624A),
        Windows(2.2, (0.7, 3.7), 3.2, panes=(4, 5)),
        trim=s.BLACK,
        skylights=0.15,
    )
    room.against(lambda k: fittings.stairs(k.wood, s.BLACK, 14, 1), walls=[0, 3])
    room.against(furniture.lounge)
    room.against(workplace.workbench)
    room.against(furniture.shelves, 2)
    room.against(partial(fittings.picture, size=1.3), 4)
    stage.beside(easel, easel, easel, furniture.dining_table, furniture.reading_corner)
    stage.scatter(venues.sculpture, 2)
    stage.scatter(furniture.stool, 3)
    room.against(plants.potted, 5)
    room.hang(partial(fittings.picture, size=1.4), 6, 2.5)
    room.beams(s.BLACK, 3, 0.3)
    land.view_from_room(stage, is_urban=True)


def cafe(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (12, 3.5, 10),
        s.CHEQUERS(0xDCD4C0),
        s.PLASTER(0xE0D0B0),
        Windows(2.4, (0.6, 2.9), 3.1, panes=(2, 1)),
        s.WALL_TILES(look.palette[0]),
        feature_wall=s.BRICK(0xA06850),
    )
    room.centre(furniture.bar, 0)
    room.against(partial(furniture.sofa, seats=2), 2, [3])
    room.fill(furniture.round_table, (2.2, 2.2), 1.1)
    room.against(plants.potted, 6)
    room.hang(fittings.board, 2, 2.2, [0])
    room.hang(fittings.sign, 2, 2.8)
    room.hang(fittings.picture, 5, 2)
    room.overhead(partial(fittings.pendant, drop=0.95), 2.4)
    land.view_from_room(stage, is_urban=True)


def pub(stage: Stage) -> None:
    look = stage.look
    look.wood = s.WOOD(0x5E3E26)
    room = Room(
        stage,
        (12.5, 3.1, 10),
        s.PLANKS(0x6A4A30),
        s.DAMASK(look.pick(0x4C6A50, 0x884038)),
        Windows(1.4, (1.1, 2.5), panes=(4, 3)),
        s.PLANKS(0x54381F),
        s.PLASTER(0xD0C0A0),
        look.wood,
    )
    room.centre(furniture.bar, 0)
    room.centre(fittings.fireplace, 3)
    stage.put(furniture.pool_table, 1.5 - room.x, look.between(-1, 1), 90)
    room.against(furniture.piano)
    room.against(furniture.dining_table, 3)
    room.against(workplace.barrel, 5)
    stage.beside(*[furniture.round_table] * 5)
    stage.scatter(furniture.round_table, 4)
    room.hang(partial(fittings.picture, size=0.5), 12, 1.9)
    room.hang(fittings.sconce, 8, 2.1)
    room.beams(look.wood, 1.3)
    land.view_from_room(stage)


def ballroom(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (20, 6.5, 15),
        s.PARQUET(0xB08850),
        s.DAMASK(look.pick(0xD8C498, 0xB8C8C8, 0xD0A8A0)),
        Windows(1.8, (0.9, 5), 3.8, (0, 2), (3, 6), True),
        s.PLASTER(0xE4DCC8),
        trim=s.BRASS,
    )
    stage.beside(*[furniture.banquet_table] * 3)
    room.line(lambda k: fittings.column(s.MARBLE(0xE0D8C8), room.height), [1, 3], 2.8)
    room.against(furniture.piano)
    room.fill(furniture.banquet_table, (3.3, 3.3), 2.2, share=0.65)
    room.against(plants.potted, 8)
    room.hang(partial(fittings.picture, size=1.8), 6, 3)
    room.hang(fittings.sconce, 12, 2.6)
    room.overhead(partial(fittings.chandelier, drop=2.3), 5.2)
    room.beams(s.PLASTER(0xE8E0CC), 2.6, 0.35)
    land.view_from_room(stage)


def hotel_lobby(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (17, 5.4, 14),
        s.MARBLE(0xC8BCA8),
        s.PLASTER(0xD8CCB8),
        Windows(2.8, (0.3, 4.4), 3.5, panes=(2, 3)),
        trim=s.BLACK,
        feature_wall=s.PLANKS(0x7A5434),
    )
    room.centre(
        lambda k: (
            furniture.counter(k, 4.5, furniture.table_lamp, furniture.vase).moved(z=1.2)
            + fittings.sign(k, 3).moved(y=2.4)
        ),
        0,
    )
    room.against(lambda k: fittings.stairs(s.MARBLE(0xD8D0C0), s.BRASS, 18, 1.8), walls=[3])
    room.fill(lambda k: fittings.column(s.MARBLE(0x8C7C6C), room.height, 0.33), (8, 6.5), 3)
    stage.ring(furniture.lounge, 6, 4.8, 6)
    stage.scatter(furniture.armchair, 4)
    stage.scatter(lambda k: plants.potted(k).scaled(1.4), 9)
    room.against(furniture.floor_lamp, 4)
    room.hang(partial(fittings.picture, size=1.6), 5, 2.6)
    room.overhead(fittings.chandelier, 6)
    stage.put(partial(fittings.rug, width=5), 0, 0, look.pick(0, 90))
    land.view_from_room(stage, is_urban=True)


def log_cabin(stage: Stage) -> None:
    look = stage.look
    room = Room(
        stage,
        (9.5, 3.6, 8.6),
        s.PAVING(0x847C70),
        s.PLANKS(0xA87C48),
        Windows(1.3, (1, 2.3), panes=(3, 2), has_curtains=True),
        ceiling=s.PLANKS(0x8E683C),
        trim=s.WOOD(0x5E4028),
        feature_wall=s.STONE(0x8C8478),
    )
    room.centre(fittings.fireplace, 0)
    room.against(furniture.dining_table)
    room.against(furniture.lounge)
    room.against(yard.woodpile)
    stage.beside(furniture.reading_corner, furniture.armchair, furniture.round_table, workplace.crate)
    room.against(furniture.sideboard, 3)
    room.against(partial(furniture.shelves, width=0.8), 3)
    room.against(workplace.barrel, 2)
    room.hang(furniture.wall_shelf, 3, 1.9)
    room.hang(fittings.sconce, 4, 2.1)
    room.beams(s.WOOD(0x5E4028), 1.5, 0.3)
    stage.put(fittings.rug, 0, 0, look.between(0, 180))
    land.treeline(stage, plants.far_conifer, 70, 14, 60)
