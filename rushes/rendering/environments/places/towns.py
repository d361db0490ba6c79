"""Streets, squares and roofs."""

from collections.abc import Callable
from functools import partial

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.kit.shapes import ball, box, cylinder, lathe
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.stage import Stage
from rushes.rendering.environments.objects import (
    buildings,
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

OLD_HOUSE = partial(buildings.townhouse, storeys=(2, 4), is_old=True)


def _street_walls(
    stage: Stage, make: Callable[[Look, float], Model], north_m: float, south_m: float, reach_m: float
) -> None:
    land.frontage(stage, make, reach_m, north_m, 0)
    land.frontage(stage, make, reach_m, south_m, 180)
    for heading_deg in (90, 270):
        land.frontage(stage, make, 16, reach_m + 9, heading_deg)


def city_street(stage: Stage) -> None:
    look = stage.look
    kerb_m, wall_m = look.between(3.2, 4), look.between(4.2, 5.2)
    stage.pave(s.PAVING(0xA4A098))
    land.road(stage, kerb_m + 5, 10)
    stage.keep_clear(0, 0, 6, 4.4)
    _street_walls(stage, buildings.townhouse, wall_m, kerb_m + 14, 44)
    for z, heading_deg in ((kerb_m + 1.15, 0), (kerb_m + 8.85, 180)):
        stage.row(vehicles.car, (-36, z), (36, z), 6, heading_deg, 0.55)
    stage.put(vehicles.coach, look.pick(-1, 1) * look.between(12, 25), kerb_m + 6.3)
    for z, heading_deg in ((kerb_m - 0.6, 0), (kerb_m + 10.6, 180)):
        stage.row(street.street_lamp, (-35, z), (35, z), 14, heading_deg)
        stage.row(partial(plants.tree, height=6.5, spread=0.5), (-24, z), (24, z), 9.6, share=0.7)
        for make in (street.hydrant, street.litter_bin, street.traffic_light, street.signpost, vehicles.bicycle):
            stage.put(make, look.between(-12, 12), z)
    for make in (street.bench, plants.planter, furniture.round_table) * 4:
        stage.put(make, look.between(-18, 18), 1.2 - wall_m)
    stage.beside(leisure.terrace_table, street.bench, street.signpost, plants.planter, street.litter_bin)
    land.skyline(stage, 90, (10, 26))


def old_town_lane(stage: Stage) -> None:
    look = stage.look
    half_m = look.between(3.9, 4.6)
    stage.pave(s.COBBLES(0x948C80))
    stage.keep_clear(0, 0, 6, 4.2)
    land.frontage(stage, OLD_HOUSE, 26, half_m, 0)
    land.frontage(stage, OLD_HOUSE, 26, half_m, 180)
    land.frontage(stage, OLD_HOUSE, 14, 34, 90)
    stage.put(buildings.clock_tower, 38, look.between(-2, 2))
    land.frontage(stage, OLD_HOUSE, 20, 50, 270)
    stage.beside(leisure.terrace_table, furniture.round_table, street.urn, street.signpost)
    for side in (-1, 1):
        stage.row(street.lantern_post, (-21, side * (half_m - 0.6)), (21, side * (half_m - 0.6)), 10.5)
        for make in (
            plants.potted,
            plants.potted,
            furniture.round_table,
            vehicles.bicycle,
            workplace.barrel,
            plants.planter,
        ) * 3:
            stage.put(make, look.between(-20, 20), side * (half_m - 1), 90 + 90 * side)
    for x in range(-20, 21, 8):
        stage.add(street.festoon(look, (x, 5.6, -half_m - 0.4), (x + 3, 5.8, half_m + 0.4)))
    land.mountains(stage, 110, 0x6A7858)


def town_square(stage: Stage) -> None:
    look = stage.look
    stage.pave(s.COBBLES(0xA89C8C))
    stage.pave(s.PAVING(0xC0B4A0), (-9, 9), (-9, 9))
    stage.keep_clear()
    for heading_deg in range(0, 360, 90):
        land.frontage(
            stage,
            partial(buildings.townhouse, storeys=(3, 4), is_old=heading_deg % 180 == 0),
            16,
            look.between(18, 22),
            heading_deg,
        )
    stage.put(buildings.clock_tower, 24, 24, 45)
    stage.ring(street.fountain, 1, 6, 7)
    stage.ring(street.bench, 5, 4.5, 8)
    stage.ring(street.lantern_post, 7, 4, 10)
    stage.ring(plants.tree, 6, 10, 15)
    stage.scatter(leisure.terrace_table, 12, 6, 16)
    stage.scatter(street.urn, 6, 3.5, 10)
    land.treeline(stage, count=36, near_m=40)


def street_market(stage: Stage) -> None:
    look = stage.look
    stage.pave(s.PAVING(0x8C8880))
    stage.keep_clear(0, 0, 6, 4.4)
    _street_walls(stage, partial(buildings.townhouse, storeys=(2, 3)), 10, 10, 26)
    for side in (-1, 1):
        z = side * look.between(3.6, 4.2)
        stage.row(street.stall, (-18, z), (18, z), 3.3, 90 + 90 * side, 0.85)
    stage.beside(street.produce_table, leisure.terrace_table, vehicles.bicycle, street.lantern_post)
    for make in (workplace.crate, workplace.barrel, workplace.carton, plants.potted):
        stage.scatter(make, 8, 3, 14)
    stage.put(vehicles.lorry, look.pick(-23, 23), 0, 70)
    for x in range(-15, 16, 6):
        stage.add(street.festoon(look, (x, 5, -10.4), (x + 4, 5, 10.4)))
    land.skyline(stage, 100)


def suburb(stage: Stage) -> None:
    look = stage.look
    stage.pave(s.GRASS(0x648440))
    stage.pave(s.PAVING(0xB4B0A8), z_m=(0.5, 12.5))
    stage.pave(s.COBBLES(0xA08C7C), (-2.5, 2.5), (-9, 0.5))
    land.road(stage, 6.5, 7)
    stage.keep_clear(0, 0, 6, 5)
    for z, fence_z, heading_deg in ((-12, -0.2, 0), (21, 13.2, 180)):
        stage.row(buildings.house, (-52, z), (52, z), 13, heading_deg)
        stage.row(
            plants.hedge if look.chance(0.5) else lambda k: street.railing(k, s.WHITE, bar=0.07),
            (-24, fence_z),
            (24, fence_z),
            3.02,
            share=0.8,
        )
    stage.put(vehicles.car, look.between(-0.8, 0.8), -5.3, 90)
    stage.row(vehicles.car, (-30, 8.9), (30, 8.9), 7.5, 180, 0.35)
    stage.row(street.street_lamp, (-36, 2.5), (44, 2.5), 20)
    stage.scatter(plants.tree, 12, 5, 28, s.GRASS)
    stage.scatter(plants.bush, 22, 3, 20, s.GRASS)
    stage.scatter(plants.flowers, 40, 3, 10, s.GRASS)
    stage.scatter(street.litter_bin, 3, 3, 8, s.PAVING)
    stage.scatter(plants.far_tree, 70, 30, 100, s.GRASS)
    land.mountains(stage, 50, 0x5C7450)


def business_plaza(stage: Stage) -> None:
    stage.pave(s.PAVING(0xB4B6B8))
    stage.pave(s.PAVING(0x6C7074), (-4, 4))
    land.clearings(stage)
    stage.ring(lambda k: venues.sculpture(k).scaled(2.6), 2, 5.5, 9)
    stage.grid(
        lambda k: box(s.CONCRETE(0xC0BCB4), (1.5, 0.45, 1.5), bevel=0.03) + plants.tree(k, 6.5, 0.45),
        (-15, 15),
        (-15, 15),
        (10, 10),
    )
    stage.grid(plants.planter, (-12, 12), (-12, 12), (4.8, 4.8), share=0.5)
    stage.grid(street.bench, (-10, 10), (-10, 10), (6.6, 4), 90, 0.5)
    stage.ring(street.street_lamp, 6, 7, 16)
    stage.scatter(street.bollard, 10, 4, 12)
    stage.ring(partial(buildings.tower_block, storeys=(4, 14), glass_share=0.9), 9, 36, 48)
    stage.beside(street.signpost, street.bench, plants.planter, vehicles.bicycle)
    land.skyline(stage, 85, (14, 40), 0.8)


def rooftop(stage: Stage) -> None:
    look = stage.look
    half_m, drop_m = look.between(9.5, 11), 3.0 * look.count(6, 9)
    stage.pave(s.ASPHALT(0x686868), level_m=-drop_m)
    stage.pave(s.CONCRETE(0x8C8A86), (-half_m, half_m), (-half_m, half_m))
    stage.pave(s.PLANKS(0x9A7850), (-4.5, 4.5), (-4, 4))
    stage.keep_clear()
    parapet = box(s.BRICK(0x8E5844), (2 * half_m, 0.9, 0.4), (0.2, 0, -half_m)) + box(
        buildings.TRIM, (2 * half_m, 0.08, 0.5), (0.25, 0.9, -half_m)
    )
    for heading_deg in range(0, 360, 90):
        stage.fix(
            parapet + box(s.FACADE(0xA88470), (2 * half_m, drop_m, 0.4), (0.2, -drop_m, -half_m)),
            heading_deg=heading_deg,
        )
    stage.put(buildings.water_tank, 7, look.between(-7, 7))
    stage.put(lambda k: box(s.BRICK(0x8E5844), (3.2, 2.7, 3)) + fittings.door(k).moved(z=1.52), look.between(-7, 3), -7)
    for x in (-4.4, 4.4):
        for z in (-3.9, 3.9):
            stage.fix(cylinder(s.BLACK, 0.04, 3.3, sides=6), x, z)
            stage.add(
                street.festoon(
                    look, (x, 3.3, z), (-x if x * z > 0 else x, 3.3, z if x * z > 0 else -z), has_flags=False
                )
            )
    stage.beside(furniture.lounge, leisure.terrace_table, leisure.lounger)
    stage.ring(furniture.lounge, 2, 4.2, 4.8)
    stage.ring(leisure.terrace_table, 2, 4, 6)
    stage.ring(plants.planter, 6, 4, 7)
    stage.ring(yard.air_handler, 5, 7, 8.5)
    stage.scatter(plants.potted, 8, 3, 8)
    land.skyline(stage, 42, (5, 15))
    stage.ring(partial(buildings.tower_block, storeys=(15, 45)), 30, 200, 450)


def basketball_court(stage: Stage) -> None:
    look = stage.look
    stage.pave(s.CONCRETE(0x94928C))
    stage.pave(s.ASPHALT(look.pick(0x3C6C8C, 0x44785C)), (-9, 9), (-5, 5))
    for side in (-1, 1):
        stage.pave(s.ASPHALT(0xA85440), (side * 6.8 - 2.2, side * 6.8 + 2.2), (-1.8, 1.8))
        stage.put(leisure.hoop, side * 9.3, 0, -90 * side)
        stage.row(look.pick(leisure.bleachers, street.bench), (-5, side * 5.8), (5, side * 5.8), 5, 90 + 90 * side)
    lines = box(land.ROAD_PAINT, (18.08, 0.006, 0.08)).at(zs=[-5, 5]) + box(land.ROAD_PAINT, (0.08, 0.006, 9.92)).at(
        [-9, 0, 9]
    )
    stage.add(lines + lathe(land.ROAD_PAINT, [(1.8, 0.01), (1.72, 0.01)], sides=32))
    stage.keep_clear()
    stage.beside(street.bench, vehicles.bicycle, street.litter_bin)
    land.enclose(stage, partial(street.railing, height=3), 12, 9)
    stage.scatter(lambda k: ball(s.PLAIN(0xD06824), 0.12, sides=10), 4, 3, 8)
    stage.scatter(yard.traffic_cone, 5, 3, 7)
    stage.ring(street.street_lamp, 4, 10, 12)
    stage.ring(plants.tree, 9, 15, 20)
    for heading_deg in (0, 90, 180):
        land.frontage(stage, buildings.townhouse, 20, 25, heading_deg)
    land.skyline(stage)


def playground(stage: Stage) -> None:
    land.country(stage, s.GRASS(0x6C8C44), 0x84944C, 2, 30)
    stage.pave(s.SAND(0xCCB484), (-9, 9), (-7.5, 7.5))
    stage.pave(stage.look.bright(s.ASPHALT).shaded(0.7), (-3.5, 3.5), (-3, 3))
    stage.ring(leisure.slide, 3, 5.5, 7)
    stage.ring(leisure.swings, 3, 4.5, 7)
    land.enclose(stage, partial(street.railing, paint=stage.look.bright()), 9, 7.5, 0.9)
    stage.ring(street.bench, 4, 4, 7)
    stage.scatter(venues.exercise_ball, 3, 3, 7)
    stage.ring(plants.tree, 10, 12, 20)
    stage.ring(buildings.house, 8, 28, 36)
    land.treeline(stage, near_m=42)


def castle_yard(stage: Stage) -> None:
    half_m = stage.look.between(13, 16)
    land.country(stage, s.COBBLES(0x8C8678), 0x68744C, 0)
    for heading_deg in range(0, 360, 90):
        stage.fix(buildings.rampart(stage.look, 2 * half_m - 4).moved(z=-half_m), heading_deg=heading_deg)
        stage.fix(buildings.castle_tower(stage.look).moved(half_m, 0, half_m), heading_deg=heading_deg)
    stage.ring(lambda k: buildings.castle_tower(k).scaled(2), 2, 32, 40)
    stage.ring(yard.well, 1, 4, 6)
    stage.ring(leisure.tent, 3, 7, 11)
    stage.ring(vehicles.cart, 2, 5, 9)
    stage.ring(street.stall, 2, 6, 10)
    stage.ring(plants.tree, 2, 9, 11)
    for make in (workplace.barrel, workplace.crate, yard.hay_bales):
        stage.scatter(make, 7, 3.5, half_m - 2)
    stage.scatter(plants.tuft, 80, 3, half_m - 1)
    land.mountains(stage, 170, 0x6C7468, 0.25)
