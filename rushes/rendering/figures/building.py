"""An actor's figure: shaped, dressed, animated and scaled."""

import numpy as np

from rushes.geometry.vectors import unit
from rushes.rendering.figures.animations import ANIMATIONS, animate
from rushes.rendering.figures.body_model import load_body_model
from rushes.rendering.figures.cached import ensure_body_model
from rushes.rendering.figures.catalogue import FIGURES
from rushes.rendering.figures.physique import Physique, draw_physique
from rushes.rendering.figures.posing import Build, pose
from rushes.rendering.figures.skeleton import ARM, HEIGHT_M, INDEX, share
from rushes.rendering.figures.surfaces import Surface, join
from rushes.rendering.figures.wardrobe import dress
from rushes.rendering.meshes import Body, Material, Mesh, SkinnedMesh
from rushes.schemas.errors import UsageError
from rushes.schemas.scene_plan import Actor

INFLUENCES = 4
CLEARANCES_M = ((0.25, 0.52, 0.8), (0.02, 0.06, 0.085))
"""At depths below the shoulder, how far a hanging arm's line stays from the clothes. An elbow may brush them."""


def build_figure(actor: Actor, frames: int, fps: float) -> Body:
    """The seed alone settles the looks. `height_m` is from the soles to the crown; hair and hats stand above it."""
    if actor.character not in [entry.name for entry in FIGURES]:
        raise UsageError(f"there is no built-in character {actor.character!r}; use {FIGURES[0].name!r}")
    if actor.animation not in ANIMATIONS:
        raise UsageError(f"figures have no animation {actor.animation!r}; use one of {', '.join(ANIMATIONS)}")
    if not (frames > 0 and fps > 0 and 0 < actor.height_m < np.inf and actor.seed >= 0):
        raise UsageError(
            "a figure needs positive frames, fps and height_m, and a seed from 0 up; "
            f"got {frames}, {fps}, {actor.height_m} and {actor.seed}"
        )
    shape, looks, movement = np.random.default_rng(actor.seed).spawn(3)
    body = draw_physique(load_body_model(ensure_body_model()), shape)
    by_material: dict[Material, list[Surface]] = {}
    for surface, material in dress(body, looks):
        by_material.setdefault(material, []).append(surface)
    surfaces = {material: join(pieces) for material, pieces in by_material.items()}

    build = _measure(body, join(list(surfaces.values())))
    skinning = pose(build, animate(actor.animation, np.arange(frames) / fps, movement))
    scale = actor.height_m / HEIGHT_M
    skinning[..., :3, 3] *= scale
    parts = [_skinned(surface, material, scale) for material, surface in surfaces.items()]
    return Body(parts, skinning.astype(np.float32))


def _measure(body: Physique, dressed: Surface) -> Build:
    shoulder = body.joint("upperarm_l")
    beside, below, _ = ((dressed.positions[share(dressed.weights, *ARM) < 0.05] - shoulder) * [1, -1, 1]).T
    clearance = np.interp(below, *CLEARANCES_M)
    spread = np.degrees(np.arctan2(beside + clearance, below)[below > CLEARANCES_M[0][0]].max())
    heel_z_m = dressed.positions[dressed.positions[:, 1] < 0.002, 2].min()
    joints_m = body.joints_m
    joints_m[[INDEX["ball_l"], INDEX["ball_r"]], 1] = 0  # A shoe bends at its sole, or the sole would scuff.
    return Build(joints_m, heel_z_m, max(spread, 5))


def _skinned(surface: Surface, material: Material, scale: float) -> SkinnedMesh:
    joints = np.argsort(-surface.weights, axis=1, kind="stable")[:, :INFLUENCES]
    weights = np.take_along_axis(surface.weights, joints, axis=1).clip(0)
    normals = np.where(surface.normals.any(axis=1, keepdims=True), unit(surface.normals), [0, 1, 0])
    mesh = Mesh(
        positions=(scale * surface.positions).astype(np.float32),
        normals=normals.astype(np.float32),
        uvs=surface.uvs.astype(np.float32),
        colours=surface.colours.clip(0, 1).astype(np.float32),
        triangles=surface.triangles.astype(np.int32),
        material=material,
    )
    return SkinnedMesh(mesh, joints.astype(np.int32), (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32))
