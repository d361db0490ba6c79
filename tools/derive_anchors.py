"""Make `anchors.csv` and `view_bias.csv`, by running the face network on renders of many heads.

Usage: python -m tools.derive_anchors
"""

import numpy as np

from rushes.geometry.cameras import centred_intrinsics, project
from rushes.geometry.rasteriser import Rasteriser
from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.weights import ensure_networks
from rushes.preprocessing.head.anchors import ANCHOR_TABLE, load_anchors
from rushes.preprocessing.head.model import FACING_CAMERA, HeadModel, Part, load_head_model
from rushes.preprocessing.head.view_bias import RIGID_POINTS, VIEW_BIAS_TABLE, YAW_KNOTS_RAD, Seeming
from rushes.schemas.arrays import Floats, Ints
from tools.head_views import INTRINSICS, Views, observe

RENDERS = 1200
MAX_ANCHOR_TURN_DEG = 35
"""Further round, the network's outline leaves the skin that it marks from the front."""
RIM_VIEW_PX, RIM_MARGIN_PX = 1024, 3
RIDGE = 0.1
INNER_SHARE = 0.5
"""Within the outline, about half of the offsets is owed to this head model's own looks, and is not found on others."""


def write_anchors(head: HeadModel, views: Views) -> None:
    """For each face point, the spot on the head that best explains it."""
    is_frontal = -views.rotations[:, 2, 2] > np.cos(np.radians(MAX_ANCHOR_TURN_DEG))
    projected, found = project(INTRINSICS, views.vertices[is_frontal]), views.points_px[is_frontal, :, :2]
    vertices, points = (array.transpose(1, 0, 2).reshape(array.shape[1], -1) for array in (projected, found))
    steps = np.array([(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]) / 12
    distances = (vertices**2).sum(axis=1) - 2 * points @ vertices.T
    corners, shares = np.empty((len(points), 3), int), np.empty((len(points), 3))
    for index, point in enumerate(points):
        is_allowed = head.parts == (Part.SKIN if index < topology.MESH_POINTS else Part.PUPIL)
        nearest = np.argsort(np.where(is_allowed, distances[index], np.inf))[:8]
        around = head.triangles[np.isin(head.triangles, nearest).any(axis=1) & is_allowed[head.triangles].all(axis=1)]
        misses = vertices[around] - point
        errors = (steps @ (misses @ misses.transpose(0, 2, 1)) * steps).sum(axis=2)
        triangle, step = np.unravel_index(errors.argmin(), errors.shape)
        corners[index], shares[index] = around[triangle], steps[step]
    _move_lids_to_rims(head, corners, shares)
    header = "vertex_a,vertex_b,vertex_c,share_a,share_b,share_c"
    np.savetxt(ANCHOR_TABLE, np.hstack([corners, shares]), "%d,%d,%d,%.3f,%.3f,%.3f", header=header, comments="")
    load_anchors.cache_clear()


def _move_lids_to_rims(head: HeadModel, corners: Ints, shares: Floats) -> None:
    """On painted eyes the network marks the lashes, and on real ones the rim. Fitted to lashes, eyes would squint."""
    rasteriser, intrinsics = Rasteriser(RIM_VIEW_PX, RIM_VIEW_PX), centred_intrinsics(RIM_VIEW_PX, RIM_VIEW_PX, 6)
    points = (head.vertices - head.vertices[head.parts == Part.PUPIL].mean(axis=0)) @ FACING_CAMERA + [0, 0, 1]
    rasteriser.draw(points, head.triangles, intrinsics)
    pixel_shares = rasteriser.interpolate(np.tile(np.eye(3), (len(head.triangles), 1, 1)))
    is_eyeball = head.parts[head.triangles[rasteriser.triangle_ids, 0]] >= Part.SCLERA
    for eye in (topology.RIGHT_EYE, topology.LEFT_EYE):
        lower, upper = eye[1 : topology.INNER_CORNER_SLOT], eye[topology.INNER_CORNER_SLOT + 1 :]
        for point in lower + upper:
            column = int(project(intrinsics, (shares[point] @ points[corners[point]])[None])[0, 0])
            if len(rows := np.flatnonzero(is_eyeball[:, column] & (rasteriser.triangle_ids[:, column] >= 0))):
                row = rows[0] - RIM_MARGIN_PX if point in upper else rows[-1] + RIM_MARGIN_PX
                corners[point] = head.triangles[rasteriser.triangle_ids[row, column]]
                shares[point] = pixel_shares[row, column].clip(0, 1)


def write_view_bias(head: HeadModel, views: Views) -> None:
    anchors, every = load_anchors(), list(range(topology.FACE_POINTS))
    true_m = anchors.on(views.vertices, every)
    depth_px = true_m[..., 2:] * INTRINSICS[0, 0] / true_m[..., 2:].mean(axis=1, keepdims=True)
    errors_px = views.points_px - np.concatenate([project(INTRINSICS, true_m), depth_px], axis=2)
    errors_px[..., 2] -= errors_px[:, RIGID_POINTS, 2].mean(axis=1, keepdims=True)
    seeming = Seeming.of(views.points_px, anchors.on(head.vertices, every))
    errors_m = errors_px / seeming.px_per_m[:, None, None] @ seeming.rotations

    terms = seeming.terms
    solution = np.linalg.solve(terms.T @ terms + RIDGE * np.eye(terms.shape[1]), terms.T)
    offsets_m = np.tensordot(solution, errors_m, 1)
    squares = ((errors_m - np.tensordot(terms, offsets_m, 1)) @ seeming.rotations.transpose(0, 2, 1)) ** 2
    squares = np.stack([squares[..., :2].sum(axis=2), squares[..., 2]], axis=2)
    spreads_m = np.sqrt(np.tensordot((seeming.yaw_shares / seeming.yaw_shares.sum(axis=0)).T, squares, 1))
    offsets_m = _trusted(offsets_m)
    table_m = np.hstack([values.transpose(1, 0, 2).reshape(len(every), -1) for values in (offsets_m, spreads_m)])
    header = "A row for each face point, in mm: the offset (x, y, z) for each term, then the two spreads at each knot."
    np.savetxt(VIEW_BIAS_TABLE, 1000 * table_m, fmt="%.2f", delimiter=",", header=header)


def _trusted(offsets_m: Floats) -> Floats:
    """An eye or the mouth is moved as a whole, so that how far it is open does not come to depend on the pose."""
    trusted_m = INNER_SHARE * offsets_m
    trusted_m[:, topology.OUTLINE] = offsets_m[:, topology.OUTLINE]
    eyes = [*topology.RIGHT_EYE, topology.RIGHT_IRIS], [*topology.LEFT_EYE, topology.LEFT_IRIS]
    knots = len(YAW_KNOTS_RAD)
    for feature in (*eyes, topology.AROUND_LIPS):
        trusted_m[:, feature] = trusted_m[:, feature].mean(axis=1, keepdims=True)
    # The network's lips meet where the anchors on lips that touch do not.
    lips_m = INNER_SHARE * offsets_m[knots // 2, topology.AROUND_LIPS]
    trusted_m[:knots, topology.AROUND_LIPS] += lips_m - lips_m.mean(axis=0)
    return trusted_m


def main() -> None:
    ensure_networks()
    head = load_head_model()
    views = observe(head, RENDERS)
    write_anchors(head, views)
    write_view_bias(head, views)


if __name__ == "__main__":
    main()
