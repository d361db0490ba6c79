"""Tracks of made-up people, and judges of what they show."""

import numpy as np

from rushes.geometry.cameras import centred_intrinsics
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import rigid_transforms, rotation_matrices
from rushes.preprocessing.head.cached import HEAD_MODEL_NAME
from rushes.preprocessing.head.model import FACING_CAMERA, Part, load_head_model
from rushes.preprocessing.tracking.meshes import track_mesh
from rushes.schemas.track import Track

SIDE_PX = 512


def expressions(*frames):
    """Each frame is a dict from the start of some weights' names to their value."""
    names = load_head_model().expression_names
    return np.array(
        [
            sum((value * np.char.startswith(names, stem) for stem, value in frame.items()), np.zeros(52))
            for frame in frames
        ]
    )


def person(seed, expression, turns=(0, 0, 0), positions_m=(0, 0, 1.1), field_deg=18):
    count, modes = len(expression), len(load_head_model().identity_basis)
    turns = np.broadcast_to(np.array(turns, float), (count, 3))
    return Track(
        head_model=HEAD_MODEL_NAME,
        identity=np.random.default_rng(seed).normal(0, 1.2, modes),
        expression=expression,
        neck=-turns,
        head_to_camera=rigid_transforms(FACING_CAMERA @ rotation_matrices(turns), np.array(positions_m)),
        intrinsics=np.tile(centred_intrinsics(SIDE_PX, SIDE_PX, field_deg), (count, 1, 1)),
        image_size_px=np.full(2, SIDE_PX),
        confidence=np.ones(count),
        landmarks_px=np.zeros((count, 68, 2)),
    )


def surface_mm(track, flame=None):
    return 1000 * track_mesh(track, flame).posed(track.expression, 0 * track.neck)


def distance_mm(first, second):
    return np.linalg.norm(first - second, axis=-1)


def showing_px(track, *parts):
    """How much of these parts each frame shows: the judge of whether lids and lips are shut."""
    mesh, rasteriser = track_mesh(track), Rasteriser(*map(int, track.image_size_px))
    is_part, counts = np.isin(load_head_model().parts[mesh.triangles], parts).all(axis=1), []
    for points, intrinsics in zip(mesh.frames(), track.intrinsics, strict=True):
        rasteriser.draw(points, mesh.triangles, intrinsics)
        counts.append(is_part[rasteriser.triangle_ids[rasteriser.triangle_ids >= 0]].sum())
    return np.array(counts)


def eyes_px(track):
    return showing_px(track, Part.SCLERA, Part.IRIS, Part.PUPIL)


def mouth_px(track):
    return showing_px(track, Part.MOUTH_CAVITY, Part.TEETH, Part.TONGUE)


def face_distance_mm(first, second):
    """For each frame, the mean over the skin that expressions move."""
    head = load_head_model()
    is_face = (head.parts == Part.SKIN) & (np.linalg.norm(head.expression_basis, axis=2).max(axis=0) > 0.002)
    return distance_mm(surface_mm(first), surface_mm(second))[:, is_face].mean(axis=1)
