"""The mesh, shape targets and skin weights that all figures are made from."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from rushes.schemas.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class BodyModel:
    vertices: Floats
    """(V, 3): MakeHuman's neutral mesh, standing on y = 0. Hems and features are placed in these coordinates."""
    target_names: Ints
    targets: Floats
    """(N, V, 3) offsets."""
    joint_vertices: Ints
    """(J, 8): each joint is at the mean of these."""
    weights: Floats
    """(V, J)"""
    skin_triangles: Ints
    suit_triangles: Ints
    """A smooth shell around the body, from the neck to the wrists and toes. Clothes are cut from it."""
    teeth_triangles: Ints
    lash_triangles: Ints
    eye_vertices: Ints
    """On the left eyeball."""
    lips: Floats
    """(V,) from 0 to 1."""
    nails: Floats
    is_cavity: Bools
    """(V,): inside the mouth or behind an eye."""


@cache
def load_body_model(path: Path) -> BodyModel:
    with np.load(path, allow_pickle=False) as arrays:
        return BodyModel(**arrays)
