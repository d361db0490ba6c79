"""Tracks of ICT heads, against the truth."""

import numpy as np

from benchmarks.ict_heads import FACE_VERTICES, SIZE_PX, Film, ict_head
from rushes.geometry.cameras import project
from rushes.geometry.normal_maps import corner_normals
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import nearest_rotations, rotation_vectors
from rushes.geometry.vectors import unit
from rushes.preprocessing.tracking.meshes import track_mesh

PEOPLE = {"tune": range(4), "report": range(4, 12)}
NORMALS_EVERY, NORMALS_PX = 6, 256


def films(judges_folder, split):
    return [Film(judges_folder / "ict_head.npz", person, take) for person in PEOPLE[split] for take in (0, 1)]


def normal_image(points, triangles, intrinsics):
    """Unit normals, small and in the source's frame; zero where there is no surface."""
    rasteriser = Rasteriser(NORMALS_PX, NORMALS_PX)
    rasteriser.draw(points, triangles, intrinsics * [[NORMALS_PX / SIZE_PX], [NORMALS_PX / SIZE_PX], [1]])
    return unit(rasteriser.interpolate(corner_normals(points, triangles))), rasteriser.triangle_ids


def true_normals(film):
    """(T, H, W, 4): the normal, and 2 on the face, 1 on the rest of the head."""
    triangles = ict_head(film.path)[0].triangles
    is_face = (triangles < FACE_VERTICES).all(axis=1)
    images = [normal_image(points, triangles, film.intrinsics) for points in film.vertices(np.s_[::NORMALS_EVERY])]
    return np.float16([np.dstack([normals, (ids >= 0) * (1 + is_face[ids])]) for normals, ids in images])


def normal_errors(bench, film, tracked):
    """For each frame that is compared: the mean angle, and the share of the true face that the mesh covers."""
    truth = bench.remembered(f"{film.name}-normals", lambda: true_normals(film))
    rows = np.flatnonzero(tracked.frames % NORMALS_EVERY == 0)
    mesh, crop = track_mesh(tracked.track.frames_at(rows)), tracked.clip.crop
    scale = crop.width / tracked.track.image_size_px[0]
    intrinsics = np.array([[scale, 0, crop.x], [0, scale, crop.y], [0, 0, 1]]) @ tracked.track.intrinsics[0]
    for points, true in zip(mesh.frames(), truth[tracked.frames[rows] // NORMALS_EVERY], strict=True):
        normals, ids = normal_image(points, mesh.triangles, intrinsics)
        face = true[..., 3] == 2
        both = face & (ids >= 0)
        cosines = (normals[both] * unit(np.float32(true[both][:, :3]))).sum(axis=1)
        yield np.degrees(np.arccos(cosines.clip(-1, 1))).mean(), both.sum() / face.sum()


def rotation_errors_deg(ours, truth):
    offsets = truth.transpose(0, 2, 1) @ ours
    return np.degrees(np.linalg.norm(rotation_vectors(nearest_rotations(offsets.mean(axis=0)).T @ offsets), axis=1))


def true_landmarks_px(film):
    return project(film.intrinsics, film.vertices(np.s_[:])[:, ict_head(film.path)[1]])
