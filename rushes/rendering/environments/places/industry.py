"""Places of outdoor work and transport."""

from functools import partial

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.shapes import box, cylinder
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.stage import Stage
from rushes.rendering.environments.objects import (
    buildings,
    fittings,
    plants,
    street,
    vehicles,
    venues,
    workplace,
    yard,
)


def container_dock(stage: Stage) -> None:
    look = stage.look
    quay_m = look.between(7, 9)
    stage.pave(s.CONCRETE(0x94928C))
    land.shore(stage, quay_m, 0x345868, 1.6, s.CONCRETE(0xC0A838))
    stage.keep_clear(0, 0, 6, 5)
    stage.row(lambda k: street.bollard(k).scaled(0.8), (-30, quay_m - 0.6), (30, quay_m - 0.6), 4)
    stage.grid(yard.container, (-36, 36), (-26, -6), (7.2, 4.8), share=0.6)
    stage.row(partial(yard.container, most=2), (-12, 1), (12, 1), 24, 90)
    stage.row(vehicles.tower_crane, (-44, 2), (44, 2), 88, -70)
    stage.row(buildings.shed, (-60, -44), (60, -44), 30)
    stage.scatter(vehicles.forklift, 2, 4, 9)
    for make in (workplace.pallet, workplace.drum, workplace.crate):
        stage.scatter(make, 8, 3.5, 14)
    stage.row(partial(vehicles.boat, length=9), (-26, quay_m + 3.5), (26, quay_m + 3.5), 13, share=0.7)
    stage.scatter(partial(vehicles.boat, length=14), 10, 35, 200, s.WATER)
    land.skyline(stage, 110)
    land.mountains(stage, 70, 0x607060)


def building_site(stage: Stage) -> None:
    land.country(stage, s.SOIL(0x9A8060), 0x74604A, 0)
    stage.ring(buildings.concrete_frame, 4, 15, 20)
    stage.ring(vehicles.tower_crane, 2, 26, 34)
    stage.ring(partial(yard.container, most=2), 2, 9, 13)
    stage.ring(vehicles.lorry, 1, 8, 11)
    stage.ring(yard.pipes, 3, 4.5, 10)
    stage.ring(yard.heap, 5, 5, 13)
    stage.ring(yard.barrier, 7, 3.5, 8)
    for make in (yard.traffic_cone, workplace.pallet, workplace.drum):
        stage.scatter(make, 8, 3, 13)
    stage.scatter(partial(plants.rock, size=0.3), 50, 3, 15)
    land.enclose(stage, lambda k: box(s.CORRUGATED(0x3C6898), (2.98, 2.2, 0.06)), 27, 27)
    land.skyline(stage, 60, (4, 14))


def petrol_station(stage: Stage) -> None:
    look = stage.look
    stage.pave(s.SOIL(0xB89C70))
    stage.pave(s.CONCRETE(0xA8A49C), (-15, 15), (-16, 8))
    land.road(stage, 12, 8)
    stage.keep_clear(0, 0, 5, 7)
    brand = s.PLAIN(look.palette[0])
    stage.add(
        box(s.CEILING_TILES(0xE0E0DC), (12, 0.3, 8), (0, 4.6, 0))
        + box(brand, (12.3, 0.6, 8.3), (0, 4.75, 0))
        + fittings.strip_light(look).at([-4, 0, 4], [4.6], [-2, 2])
    )
    for x in (-4.2, 4.2):
        stage.fix(fittings.pillar(s.WHITE, brand, 4.6, 0.35), x, 0)
        stage.row(yard.fuel_pump, (x, -1.8), (x, 1.8), 3.6, 90)
        stage.put(vehicles.car, 1.5 * x, look.between(-2, 2), 90)
    stage.fix(buildings.townhouse(look, 13, (1, 1)), look.between(-3, 3), -9.5)
    stage.put(lambda k: cylinder(s.STEEL, 0.15, 7) + fittings.sign(k, 4).moved(y=7), 11, 6.5, 90)
    stage.row(venues.vending_machine, (-5, -8.6), (5, -8.6), 2.5, share=0.5)
    stage.put(vehicles.lorry, -12, look.between(-8, 2), 90)
    stage.scatter(workplace.drum, 5, 7, 14, s.CONCRETE)
    stage.row(street.street_lamp, (-100, 17), (100, 17), 25, 180)
    look.greens = (0x7C8450, 0x8C8C58, 0x6C7848)
    stage.scatter(plants.bush, 50, 14, 60, s.SOIL)
    stage.scatter(plants.cactus, 20, 16, 70, s.SOIL)
    stage.scatter(plants.mesa, 14, 150, 320, s.SOIL)
    land.mountains(stage, 70, 0x9C7C60)


def railway_platform(stage: Stage) -> None:
    look = stage.look
    edge_m, iron = look.between(3.2, 3.8), s.PLAIN(look.palette[0])
    stage.pave(s.GRASS(0x6C8044))
    stage.pave(s.PAVING(0xA8A298), (-45, 45), (-9, edge_m + 14))
    stage.pave(s.SOIL(0x6C665E), z_m=(edge_m, edge_m + 8), level_m=-0.8)
    stage.add(box(s.CONCRETE(0xC8B860), (1200, 0.92, 0.4), (0, -0.9, 0)).at(zs=[edge_m, edge_m + 8]))
    track = box(s.STEEL, (800, 0.14, 0.07), (0, -0.72, 0)).at(zs=[-0.72, 0.72]) + box(
        s.WOOD(0x4C3C30), (0.24, 0.08, 2.4), (0, -0.8, 0)
    ).at(np.arange(-35, 35, 0.7))
    stage.add(track.at(zs=[edge_m + 2, edge_m + 6]))
    stage.add(vehicles.coach(look, 16, 0.25).at(look.between(-25, 25) + 16.4 * np.arange(-1, 2), [-0.55], [edge_m + 6]))
    stage.keep_clear(0, 0, 6, 4.4)
    for z, heading_deg in ((-3, 0), (edge_m + 11.5, 180)):
        for x in range(-15, 16, 6):
            stage.fix(fittings.column(iron, 3.6, 0.09), x, z)
        stage.add(buildings.pitched_roof(s.CORRUGATED(0x8C9094), s.PLANKS(0xD8D0BC), 33, 3.6, 0.8).moved(0, 3.6, z))
        stage.add(fittings.hanging_sign(look).turned(90).at([-6, 6], [3.6], [z]))
        for make in (street.bench, street.bench, street.litter_bin, plants.planter, venues.vending_machine) * 2:
            stage.put(make, look.between(-16, 16), z + look.between(-0.6, 0), heading_deg)
    stage.put(partial(buildings.house, wall=s.BRICK(0x9A5A42)), look.between(-8, 8), -10)
    stage.beside(street.bench, street.signpost, workplace.pallet, street.litter_bin)
    stage.row(street.railing, (-30, -8.8), (30, -8.8), 3)
    stage.row(street.lantern_post, (-40, -1), (40, -1), 20)
    stage.scatter(plants.tree, 10, 12, 30, s.GRASS)
    stage.scatter(plants.far_tree, 80, 28, 120, s.GRASS)
    land.mountains(stage, 70, 0x587050)


def farmyard(stage: Stage) -> None:
    land.country(stage, s.SOIL(0x94805C), 0x6C8040, 4, 26)
    stage.ground.stains.append((s.SOIL, s.linear(0x6C8840), lambda x, z: np.hypot(x, z) / 8 - 1.5))
    stage.ring(buildings.barn, 2, 15, 18)
    stage.ring(buildings.house, 2, 16, 21)
    stage.ring(buildings.silo, 3, 18, 25)
    stage.ring(vehicles.tractor, 1, 5, 7)
    stage.ring(vehicles.cart, 1, 5, 8)
    stage.ring(yard.fence, 14, 8.5, 10)
    stage.ring(yard.hay_bales, 6, 3.5, 8)
    stage.scatter(workplace.barrel, 6, 3.5, 9)
    stage.scatter(yard.woodpile, 2, 5, 11)
    stage.scatter(plants.tree, 6, 11, 26)
    stage.scatter(plants.tuft, 150, 3.5, 16)
    land.treeline(stage, near_m=40, far_m=200)
    land.mountains(stage, 60, 0x607850)


def wind_farm(stage: Stage) -> None:
    land.country(stage, s.GRASS(0x8C9848), 0xB0A458, 10)
    land.trail(stage, 0xA89068)
    stage.row(yard.fence, (-15, 4.6), (15, 4.6), 3, share=0.9)
    stage.row(partial(buildings.broken_wall, colour=0x8C887C, height=0.7), (-13, -5.5), (13, -5.5), 4.25, share=0.8)
    stage.ring(yard.hay_bales, 7, 4, 20)
    stage.scatter(plants.tree, 4, 8, 28)
    stage.scatter(plants.bush, 25, 4, 35)
    stage.scatter(plants.rock, 12, 3.5, 20)
    stage.scatter(partial(plants.tuft, colour=0xA8A860, height=0.55), 260, 3, 16)
    stage.scatter(plants.flowers, 150, 3, 13)
    stage.ring(vehicles.wind_turbine, 5, 60, 120)
    stage.ring(vehicles.wind_turbine, 11, 150, 330)
    stage.scatter(plants.far_tree, 40, 45, 220)
    land.mountains(stage, 60, 0x74845C)
