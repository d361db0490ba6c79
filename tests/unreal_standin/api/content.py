"""The project's levels, characters and clips, and the engine's own assets."""

from .. import figures
from ..engine import engine
from .actors import DirectionalLight, PlayerStart, StaticMeshActor
from .animation import AdditiveAnimationType, AnimSequence, SkeletalMesh, Skeleton
from .assets import StaticMesh, add_asset, find_asset
from .levels import World
from .materials import Material

BASIC_SHAPES = {
    "Cube": ("box", (50, 50, 50)),
    "Sphere": ("ball", (50, 50, 50)),
    "Cylinder": ("cylinder", (50, 50, 50)),
    "Plane": ("box", (50, 50, 1e-3)),
}
DEPTH_MATERIAL = "/MovieRenderPipeline/Materials/MovieRenderQueue_WorldDepth"
MOTION_MATERIAL = "/MovieRenderPipeline/Materials/MovieRenderQueue_MotionVectors"
WALL_COLOURS = ((0.75, 0.6, 0.4), (0.35, 0.55, 0.7), (0.45, 0.7, 0.4), (0.65, 0.5, 0.7))
WALL_CM = 40


def add_content():
    for name, (shape, half_size) in BASIC_SHAPES.items():
        add_asset(StaticMesh, f"/Engine/BasicShapes/{name}", shape=shape, half_size=half_size)
    if "MovieRenderPipeline" in engine.plugins:
        add_asset(Material, DEPTH_MATERIAL)
        add_asset(Material, MOTION_MATERIAL)
    add_asset(World, "/Engine/Maps/Entry")
    for name, furnish in (("Courtyard", _courtyard), ("Hall", _hall), ("Closet", _closet)):
        add_asset(World, f"/Game/Maps/{name}", furnish=furnish)

    human = add_asset(Skeleton, "/Game/Characters/SK_Human")
    crate = add_asset(Skeleton, "/Game/Characters/SK_Crate", is_humanoid=False)
    for name, skeleton, stature in (("Walker", human, 1.0), ("Tall", human, 1.2), ("Crate", crate, 1.0)):
        add_asset(SkeletalMesh, f"/Game/Characters/SKM_{name}", stature=stature)._values["skeleton"] = skeleton
    for name, length_s in figures.CLIP_SECONDS.items():
        add_asset(AnimSequence, f"/Game/Animations/{name}")._values |= {"skeleton": human, "sequence_length": length_s}
    additive = {"additive_anim_type": AdditiveAnimationType.AAT_LOCAL_SPACE_BASE, "sequence_length": 1.0}
    add_asset(AnimSequence, "/Game/Animations/Flinch")._values |= {"skeleton": human, **additive}


def _block(world, centre, size, colour, yaw=0, shape="Cube", pattern_cm=170.0):
    actor = world._spawn(StaticMeshActor, (*centre, 0, 0, yaw, *(side / 100 for side in size)))
    mesh = actor.static_mesh_component
    mesh.set_static_mesh(find_asset(f"/Engine/BasicShapes/{shape}"))
    mesh._look = {"colour": colour, "pattern_cm": pattern_cm}


def _room(world, floor_centre, size, roofed):
    (x, y, z), (length, width, height) = floor_centre, size
    slab = (length + 2 * WALL_CM, width + 2 * WALL_CM, WALL_CM)
    _block(world, (x, y, z - WALL_CM / 2), slab, (0.5, 0.5, 0.45))
    for sign, colours in ((1, WALL_COLOURS[:2]), (-1, WALL_COLOURS[2:])):
        _block(world, (x + sign * (length + WALL_CM) / 2, y, z + height / 2), (WALL_CM, slab[1], height), colours[0])
        _block(world, (x, y + sign * (width + WALL_CM) / 2, z + height / 2), (slab[0], WALL_CM, height), colours[1])
    if roofed:
        _block(world, (x, y, z + height + WALL_CM / 2), slab, (0.8, 0.8, 0.75))
    world._has_sky = not roofed
    world._spawn(DirectionalLight, (x, y, z + 300, 0, -53, -143, 1, 1, 1))
    world._spawn(PlayerStart, (x, y, z + 92, 0, 0, 0, 1, 1, 1))


def _courtyard(world):
    _room(world, (0, 0, 0), (1800, 1500, 350), roofed=False)
    _block(world, (520, 330, 60), (160, 110, 120), (0.2, 0.4, 0.8), yaw=25, pattern_cm=90)
    _block(world, (-480, 420, 110), (100, 200, 220), (0.7, 0.7, 0.25), yaw=-15, pattern_cm=90)
    _block(world, (-560, -400, 45), (180, 180, 90), (0.25, 0.65, 0.6), yaw=40, pattern_cm=90)
    _block(world, (430, -450, 200), (80, 80, 400), (0.7, 0.7, 0.7), shape="Cylinder", pattern_cm=90)


def _hall(world):
    _room(world, (5000, -3000, 250), (1600, 1200, 480), roofed=True)
    for x, y in ((4550, -3350), (5450, -3350), (4550, -2650), (5450, -2650)):
        _block(world, (x, y, 490), (60, 60, 480), (0.7, 0.68, 0.6), pattern_cm=90)
    _block(world, (5650, -3000, 290), (90, 220, 80), (0.4, 0.45, 0.2), pattern_cm=90)


def _closet(world):
    _room(world, (0, 0, 0), (70, 60, 120), roofed=True)
