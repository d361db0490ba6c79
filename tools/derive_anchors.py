"""Make `anchors.csv`: for each face point, the spot on the head that best explains it over many renders.

Usage: python tools/derive_anchors.py
"""

import numpy as np

from rushes.geometry.cameras import centred_intrinsics, project
from rushes.geometry.rasteriser import Rasteriser
from rushes.geometry.rotations import rigid_transforms, rotation_matrices, transform_points
from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.networks import FaceNetworks
from rushes.preprocessing.faces.patches import Patch
from rushes.preprocessing.faces.weights import ensure_networks
from rushes.preprocessing.head.anchors import ANCHOR_TABLE
from rushes.preprocessing.head.model import FACING_CAMERA, HeadModel, Part, load_head_model
from rushes.rendering.painted_head import Look, PaintedHead
from rushes.schemas.arrays import Floats

RENDERS = 600
SIZE_PX = 448
DISTANCE_M = 1.1
INTRINSICS = centred_intrinsics(SIZE_PX, SIZE_PX, 18)
# Open mouths and lowered lids are what tell an upper lip or lid from the lower one.
LARGEST_WEIGHTS = {
    "jawOpen": 0.55,
    "mouthSmile": 0.7,
    "mouthUpperUp": 0.5,
    "mouthLowerDown": 0.5,
    "mouthPucker": 0.4,
    "browInnerUp": 0.6,
    "browOuterUp": 0.6,
    "eyeBlink": 0.6,
    "eyeWide": 0.6,
}


def random_view(head: HeadModel, random: np.random.Generator) -> Floats:
    expression = np.zeros((1, len(head.expression_names)))
    for stem, largest in LARGEST_WEIGHTS.items():
        expression[0, np.char.startswith(head.expression_names, stem)] = largest * max(0, random.uniform(-0.7, 1))
    turn = np.radians(random.normal(0, [9, 17, 5]))
    points = head.posed(head.shaped(random.normal(0, 0.8, len(head.identity_basis))), expression, -turn[None] / 2)
    pose = rigid_transforms(FACING_CAMERA @ rotation_matrices(turn), np.array([0, 0.02, DISTANCE_M]))
    return transform_points(pose, points[0]).astype(np.float32)


def observe(head: HeadModel) -> tuple[Floats, Floats]:
    """Projected vertices (N, V, 2), and the networks' points (N, 470, 2)."""
    random = np.random.default_rng(0)
    networks, rasteriser = FaceNetworks(), Rasteriser(SIZE_PX, SIZE_PX)
    projected, found = [], []
    while len(found) < RENDERS:
        tone = random.uniform(0.5, 1.08)
        look = Look(
            skin=(0.87 * tone, 0.66 * tone**1.2, 0.55 * tone**1.3),
            light=(random.uniform(-0.45, 0.45), random.uniform(-0.5, -0.1), -0.85),
        )
        view = random_view(head, random)
        background = np.full((SIZE_PX, SIZE_PX, 3), random.integers(30, 220, 3), np.uint8)
        picture = Picture.from_rgb(PaintedHead(head, look).render(rasteriser, view, INTRINSICS, background))
        for detection in networks.detect(picture, Patch(SIZE_PX / 2, SIZE_PX / 2, SIZE_PX))[:1]:
            face = networks.face_points(picture, networks.face_points(picture, detection.patch).next_patch)
            projected.append(project(INTRINSICS, view))
            found.append(face.points[:, :2])
    return np.array(projected), np.array(found)


def main() -> None:
    ensure_networks()
    head = load_head_model()
    projected, found = observe(head)
    vertices, points = (array.transpose(1, 0, 2).reshape(array.shape[1], -1) for array in (projected, found))
    steps = np.array([(a, b, 12 - a - b) for a in range(13) for b in range(13 - a)]) / 12
    millimetres_per_px = 1000 * DISTANCE_M / INTRINSICS[0, 0]
    lines = ["vertex_a,vertex_b,vertex_c,share_a,share_b,share_c,spread_mm"]
    for index, point in enumerate(points):
        is_allowed = head.parts == (Part.SKIN if index < topology.MESH_POINTS else Part.PUPIL)
        nearest = np.argsort(np.where(is_allowed, ((vertices - point) ** 2).sum(axis=1), np.inf))[:8]
        around = head.triangles[np.isin(head.triangles, nearest).any(axis=1) & is_allowed[head.triangles].all(axis=1)]
        errors_px = np.sqrt(((steps @ vertices[around] - point) ** 2).sum(axis=2) / RENDERS)
        triangle, step = np.unravel_index(errors_px.argmin(), errors_px.shape)
        numbers = [*steps[step], errors_px.min() * millimetres_per_px]
        lines.append(",".join([*map(str, around[triangle]), *(f"{number:.3f}" for number in numbers)]))
    ANCHOR_TABLE.write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main()
