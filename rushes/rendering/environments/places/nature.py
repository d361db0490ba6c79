"""Parks, woods, shores and deserts."""

from functools import partial

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.look import Look
from rushes.rendering.environments.kit.model import Model, join
from rushes.rendering.environments.kit.shapes import blob, box, cylinder
from rushes.rendering.environments.layout import landscape as land
from rushes.rendering.environments.layout.ground import waves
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

DRY_GREENS = (0x7C8450, 0x8C8C58, 0x6C7848, 0x949060)


def city_park(stage: Stage) -> None:
    land.country(stage, s.GRASS(0x5E8438), 0x7C9444, 2, 24)
    stage.pave(s.SOIL(0xB8A888), (-24, 24), (-1.7, 1.7))
    stage.keep_clear(0, 0, 48, 3.4)
    for side in (-1, 1):
        stage.row(street.bench, (-15 + side, side * 2.4), (15, side * 2.4), 5, 90 + 90 * side, 0.8)
        stage.row(street.lantern_post, (-18 + side, side * 2.2), (20, side * 2.2), 7.3)
    stage.ring(buildings.gazebo, 1, 10, 14)
    stage.scatter(street.litter_bin, 3, 3, 9)
    stage.ring(plants.tree, 6, 5.5, 11)
    stage.scatter(partial(plants.tree, height=10), 12, 12, 30)
    stage.scatter(plants.bush, 30, 4, 24)
    stage.scatter(plants.flowers, 110, 3, 12)
    land.treeline(stage, count=60, far_m=70)
    land.skyline(stage, 100, (8, 26))


def pine_forest(stage: Stage) -> None:
    land.country(stage, s.SOIL(0x6E5A3E), 0x546834, 8)
    land.trail(stage, 0x907858)
    stage.ring(plants.conifer, 7, 3.8, 8)
    stage.scatter(plants.conifer, 22, 8, 26)
    stage.scatter(plants.log, 6, 3.5, 14)
    stage.scatter(plants.stump, 6, 3, 12)
    stage.scatter(partial(plants.rock, colour=0x787C6C), 20, 3, 20)
    stage.scatter(plants.fern, 130, 3, 17)
    stage.scatter(plants.bush, 16, 8, 25)
    land.treeline(stage, partial(plants.far_conifer, height=15), 140, 24, 110)
    land.mountains(stage, 150, 0x4C6050)


def autumn_birches(stage: Stage) -> None:
    stage.look.greens = (0xD8A030, 0xC87428, 0xB89C38, 0xB04C24)
    land.country(stage, s.GRASS(0x9C7438), 0x7C7C3C, 5)
    land.trail(stage, 0x7C6448)
    stage.ring(plants.birch, 9, 3.6, 8)
    stage.scatter(plants.birch, 30, 7, 24)
    stage.scatter(plants.log, 4, 3.5, 12)
    stage.ring(street.bench, 1, 3.5, 5)
    stage.scatter(plants.bush, 22, 4, 22)
    stage.scatter(plants.fern, 50, 3, 14)
    stage.scatter(plants.tuft, 100, 3, 14)
    land.treeline(stage, count=90, near_m=24, far_m=80)
    land.mountains(stage, 80, 0x8C6C40)


def jungle(stage: Stage) -> None:
    stage.look.greens = (0x3C7C34, 0x58943C, 0x2E6838, 0x74A040)
    land.country(stage, s.SOIL(0x5C4830), 0x44642C, 9)
    land.trail(stage, 0x8C5C3C)
    stage.ring(plants.palm, 9, 4, 9)
    stage.scatter(partial(plants.tree, height=13, spread=0.7), 10, 8, 22)
    stage.scatter(plants.palm, 24, 9, 28)
    stage.ring(partial(buildings.stone_arch, colour=0x6C7860), 2, 7, 11)
    stage.scatter(partial(plants.fern, length=1.7), 60, 3.5, 18)
    stage.scatter(partial(plants.bush, size=2.4), 36, 7, 26)
    stage.scatter(partial(plants.rock, colour=0x5C6850), 12, 3, 14)
    stage.scatter(plants.fern, 70, 3, 10)
    land.treeline(stage, partial(plants.far_tree, height=15), 70, 26, 80)
    land.mountains(stage, 190, 0x3C603C)


def desert_canyon(stage: Stage) -> None:
    stage.look.greens = DRY_GREENS
    land.country(stage, s.SAND(0xC8925C), 0xB07448, 4)
    stage.ring(partial(plants.mesa, height=4), 5, 11, 20)
    stage.ring(partial(plants.mesa, height=14), 7, 38, 70)
    stage.ring(partial(plants.mesa, height=42), 11, 140, 300)
    stage.ring(plants.cactus, 6, 3.6, 9)
    stage.scatter(plants.cactus, 20, 9, 45)
    stage.scatter(partial(plants.rock, size=1.6, colour=0xAC704C), 30, 4, 30)
    stage.scatter(partial(plants.rock, size=0.3, colour=0x9C6C4C), 70, 3, 14)
    stage.scatter(partial(plants.bush, size=0.8), 36, 3.5, 30)
    stage.scatter(partial(plants.tuft, colour=0xB8A468), 90, 3, 18)
    land.mountains(stage, 70, 0xA87858)


def oasis_village(stage: Stage) -> None:
    land.country(stage, s.SAND(0xD8BC88), 0xC4A070, 12, 26)
    stage.ring(buildings.adobe, 8, 11, 16)
    stage.ring(buildings.adobe, 10, 19, 25)
    stage.ring(yard.well, 1, 4, 6)
    stage.ring(street.stall, 2, 5, 8)
    stage.ring(plants.palm, 7, 4, 10)
    stage.scatter(plants.palm, 24, 12, 45)
    stage.scatter(lambda k: furniture.vase(k).scaled(3), 12, 3.2, 10)
    stage.scatter(workplace.crate, 5, 4, 10)
    stage.scatter(plants.fern, 25, 3.5, 12)
    stage.put(fittings.rug, *stage.anywhere(2, 4), 30)
    land.mountains(stage, 60, 0xC8A878)


def snowy_village(stage: Stage) -> None:
    snow = s.SNOW(0xE0E6EE)
    land.country(stage, snow, 0xC8D2E0, 9, 22)
    land.trail(stage, 0xA8ACB4)
    stage.ring(lambda k: buildings.house(k, s.PLANKS(k.pick(0x6A4830, 0x8C3C2C, 0x846040)), snow), 7, 12, 19)
    stage.ring(leisure.snowman, 1, 3.5, 5)
    stage.ring(street.lantern_post, 4, 3.5, 8)
    stage.ring(yard.fence, 7, 5, 9)
    stage.scatter(yard.woodpile, 3, 4, 10)
    stage.scatter(partial(plants.conifer, colour=0x9CB4AC, bare_m=1.6), 14, 7, 26)
    stage.scatter(lambda k: blob(snow, (1.6, 0.9, 1.3), k.rng).moved(y=-0.45), 22, 4, 18)
    land.treeline(stage, partial(plants.far_conifer, colour=0x6C8880), 170, 26, 170)
    land.mountains(stage, 220, 0x78808C, 0.85)


def temple_ruins(stage: Stage) -> None:
    def column(look: Look) -> Model:
        marble = s.ROCK(0xD0C4A8)
        broken = box(marble, (1, 0.25, 1)) + cylinder(marble, 0.36, look.between(0.6, 2.8), (0, 0.25, 0), 14)
        return look.pick(fittings.column(marble, 4.8, 0.36), broken)

    stage.look.greens = DRY_GREENS
    land.country(stage, s.GRASS(0x989454), 0xB0986C, 8, 22)
    stage.pave(s.PAVING(0xBCB098), (-10, 10), (-4.4, 4.4))
    stage.put(buildings.temple, stage.look.pick(-16, 16), 0, 90)
    stage.grid(column, (-9, 9), (-3.6, 3.6), (3, 7.2), share=0.85)
    stage.ring(buildings.stone_arch, 3, 7, 13)
    stage.scatter(buildings.broken_wall, 14, 6, 21)
    stage.scatter(
        lambda k: (
            box(s.ROCK(0xC4B89C), (k.between(0.6, 1.3), 0.55, 0.6), bevel=0.05).rolled(k.between(-9, 9)).moved(y=-0.08)
        ),
        26,
        3,
        15,
    )
    stage.scatter(partial(plants.tree, height=5.5, spread=0.9), 8, 10, 30)
    stage.scatter(plants.tuft, 170, 3, 16)
    land.treeline(stage, partial(plants.far_tree, height=6), 50, 32, 160)
    land.mountains(stage, 110, 0x8C8868)


def beach(stage: Stage) -> None:
    look = stage.look
    water_m = look.between(9, 12)
    stage.pave(s.SAND(0xDCC898))
    stage.pave(s.WATER(0x2C84A0), z_m=(water_m, 600))
    wash = waves(look.rng, 9)
    stage.ground.stains += [
        (s.SAND, s.linear(0xA89068), lambda x, z: (z - water_m + 3 + wash(x, 0 * z)) / 1.5),
        (s.WATER, s.linear(0x64C0B8), lambda x, z: 1.2 - (z - water_m) / 25),
        (s.WATER, s.linear(0xF0F4F0), lambda x, z: 1 - (z - water_m) / 1.5 + 0.6 * wash(x, z) * (z < water_m + 6)),
    ]
    stage.ground.core_m = (11, water_m + 5)
    land.clearings(stage, 5)
    stage.row(buildings.hut, (-20, -10), (20, -10), 3.6, share=0.85)
    stage.ring(lambda k: leisure.parasol(k) + leisure.lounger(k).at([-0.7, 0.7]), 9, 4, 9)
    stage.scatter(plants.palm, 8, 5, 14, s.SAND)
    stage.scatter(plants.palm, 36, 14, 60, s.SAND)
    stage.scatter(partial(plants.rock, size=1.8), 14, 9, 30, s.SAND)
    stage.scatter(venues.exercise_ball, 2, 3, 7)
    stage.scatter(vehicles.boat, 9, 20, 140, s.WATER)
    stage.put(lambda k: plants.rock(k, 18) + buildings.lighthouse(k), look.between(-70, 70), 80)
    stage.scatter(plants.far_tree, 40, 40, 120, s.SAND)
    land.mountains(stage, 110, 0x587850, arc_deg=(-115, 115))


def lakeside_camp(stage: Stage) -> None:
    look = stage.look
    shore_m = look.between(8.5, 10.5)
    land.country(stage, s.GRASS(0x687C3C), 0x8C7C54, 0)
    stage.pave(s.WATER(0x3C6474), (-90, 90), (shore_m, 130))
    stage.ground.stains.append((s.GRASS, s.linear(0x948870), lambda x, z: (z - shore_m + 2.5) * (z < 20) / 1.5))
    stage.fix(
        furniture.table(s.PLANKS(0x8C7858), plants.TRUNK, 1.6, 3, 0.4).at(zs=[0, 3, 6]),
        look.between(-5, 5),
        shore_m + 0.5,
    )
    stage.row(partial(plants.rock, size=0.9), (-25, shore_m), (25, shore_m), 1.3, share=0.6)
    stage.ring(leisure.campfire, 1, 3.4, 4)
    stage.ring(leisure.tent, 5, 5, 8)
    stage.ring(leisure.picnic_table, 2, 4, 7)
    stage.scatter(plants.log, 4, 3.5, 8)
    stage.scatter(plants.conifer, 20, 6, 26)
    stage.scatter(partial(plants.tuft, height=0.6), 150, 3.5, 15)
    stage.scatter(partial(vehicles.boat, length=4.5), 3, 14, 50, s.WATER)
    land.treeline(stage, plants.far_conifer, 130, 26, 100)
    stage.ring(partial(plants.far_conifer, height=17), 110, 135, 200)
    land.mountains(stage, 210, 0x687078, 0.4)


def formal_garden(stage: Stage) -> None:
    def parterre(look: Look) -> Model:
        beds = join(plants.flowers(look).scaled(1.7).moved(x, 0, z) for x in (-0.9, 0.9) for z in (-0.9, 0.9))
        return plants.hedge(look, 3.5, 0.6).moved(0.35, 0, 1.75).around(4) + beds + plants.topiary(look)

    look = stage.look
    stage.pave(s.GRASS(0x5C8838))
    stage.pave(s.SOIL(0xCCBC9C), (-19, 19), (-26, 19))
    stage.keep_clear()
    stage.put(street.fountain, 0, look.between(6.5, 9))
    pitch_m = look.between(9.4, 9.9)
    stage.grid(parterre, (-15, 15), (-15, 15), (pitch_m, pitch_m))
    stage.grid(plants.topiary, (-17, 17), (-2, 2), (pitch_m / 3, 3.8))
    stage.grid(street.urn, (-2, 2), (-17, 17), (3.8, pitch_m / 3))
    stage.beside(street.bench, plants.topiary, street.urn, street.bench)
    stage.ring(street.bench, 4, 7, 9)
    land.enclose(stage, partial(plants.hedge, length=2.98, height=2.4), 19.5, 19.5, 0.8)
    wall = s.PLASTER(look.pick(*buildings.PASTELS))
    stage.row(partial(buildings.house, wall=wall, roof=s.ROOF(0x54565C), storeys=3), (-10.4, -31), (10.4, -31), 10.4)
    stage.scatter(partial(plants.tree, height=11), 10, 24, 34, s.GRASS)
    land.treeline(stage, near_m=38)
    land.mountains(stage, 60, 0x5C7450)


def cherry_shrine(stage: Stage) -> None:
    look = stage.look
    land.country(stage, s.GRASS(0x64803C), 0x8C8C64, 7, 24)
    stage.pave(s.PAVING(0x9C9C94), (-1.7, 1.7), (-16, 20))
    stage.put(buildings.pagoda, 0, -19)
    for z in (-10, 5, 8.5, 12):
        stage.fix(street.torii(look).scaled(1.25), 0, z)
    stage.keep_clear(0, 0, 3.4, 34)
    stage.grid(street.stone_lantern, (-3.1, 3.1), (-13, 13), (6.2, 3.7))
    stage.ring(partial(buildings.pagoda, tiers=1), 3, 13, 19)
    stage.scatter(plants.bush, 26, 4, 20)
    stage.scatter(plants.rock, 14, 3.5, 16)
    stage.scatter(plants.far_conifer, 60, 30, 120)
    look.greens = (0xF0B8C8, 0xE8A0B8, 0xF4D4DC)
    stage.ring(partial(plants.tree, height=6, spread=0.9), 7, 5, 10)
    stage.scatter(partial(plants.tree, height=6.5, spread=0.9), 14, 11, 28)
    stage.scatter(partial(plants.far_tree, height=7), 24, 28, 60)
    land.mountains(stage, 170, 0x5C7068, 0.25)
