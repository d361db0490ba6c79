"""The default head is life-sized, faces the right way, and its expressions do what their names say."""

import pytest

from rushes.preprocessing.faces import topology
from rushes.preprocessing.head.anchors import load_anchors
from rushes.preprocessing.head.model import load_head_model


def face_points(expression=None):
    head = load_head_model()
    offsets = head.expression_basis[head.expression_index(expression)] if expression else 0
    return load_anchors().on(head.vertices + offsets, list(range(topology.FACE_POINTS)))


def test_the_head_is_an_adults_and_faces_z_with_its_left_at_x():
    points = face_points()
    assert points[topology.LEFT_IRIS] - points[topology.RIGHT_IRIS] == pytest.approx([0.062, 0, 0], abs=0.006)
    assert 0.15 < (points[topology.FOREHEAD] - points[topology.CHIN])[1] < 0.2
    assert points[:, 2].argmax() in topology.NOSE


def test_a_blink_shuts_only_its_own_eye():
    def gaps_m(points):
        return points[[159, 386], 1] - points[[145, 374], 1]

    right, left = gaps_m(face_points("eyeBlinkLeft")) / gaps_m(face_points())
    assert right == pytest.approx(1, abs=0.01) and left <= 0


@pytest.mark.parametrize(
    ("expression", "point", "direction"),
    [
        ("jawOpen", topology.CHIN, (0, -1, 0)),
        ("jawLeft", topology.CHIN, (1, 0, 0)),
        ("mouthSmileRight", 61, (0, 1, 0)),
        ("eyeLookOutLeft", topology.LEFT_IRIS, (1, 0, 0)),
        ("eyeLookInRight", topology.RIGHT_IRIS, (1, 0, 0)),
        ("eyeLookUpRight", topology.RIGHT_IRIS, (0, 1, 0)),
    ],
)
def test_expressions_move_the_right_way(expression, point, direction):
    assert (face_points(expression) - face_points())[point] @ direction > 0.003
