"""Eyelids and irises. The face network barely sees a blink, so the iris network redoes those points."""

from collections.abc import Sequence

import cv2
import numpy as np

from rushes.media.picture import Picture
from rushes.preprocessing.faces import topology
from rushes.preprocessing.faces.networks import FaceNetworks
from rushes.preprocessing.faces.patches import Patch, patch_around
from rushes.schemas.arrays import Floats

EYE_PATCH_SCALE = 2.3
GLANCE_PX = 24
MAX_UNSEEN_CHANGE = 0.06
"""One minus the correlation with the eye as the network last saw it."""
MAX_UNSEEN_FRAMES = 12


def with_eyes(networks: FaceNetworks, pictures: Sequence[Picture], mesh_points: Floats) -> Floats:
    """From (T, 468, 3) to (T, 470, 3)."""
    points = np.pad(mesh_points, ((0, 0), (0, topology.FACE_POINTS - topology.MESH_POINTS), (0, 0)))
    for lids, iris in ((topology.RIGHT_EYE, topology.RIGHT_IRIS), (topology.LEFT_EYE, topology.LEFT_IRIS)):
        mirrored = iris == topology.LEFT_IRIS
        corners = mesh_points[:, [lids[0], lids[topology.INNER_CORNER_SLOT]], :2]
        corners = corners[:, ::-1] if mirrored else corners
        patches = [patch_around(pair, pair[0], pair[1], EYE_PATCH_SCALE, mirrored) for pair in corners]
        points[:, [*lids, iris], :2] = _follow_eye(networks, pictures, patches)
        points[:, iris, 2] = points[:, lids, 2].mean(axis=1)
    return points


def _follow_eye(networks: FaceNetworks, pictures: Sequence[Picture], patches: list[Patch]) -> Floats:
    """An eye is still most of the time, and the network is slow: run it only when the eye's look changes."""
    looks = np.stack([_glance(picture, patch) for picture, patch in zip(pictures, patches, strict=True)])
    seen = [0]
    for frame in range(1, len(looks)):
        changed = 1 - looks[frame] @ looks[seen[-1]] > MAX_UNSEEN_CHANGE
        if changed or frame - seen[-1] >= MAX_UNSEEN_FRAMES or frame == len(looks) - 1:
            seen.append(frame)
    found = np.stack([networks.eye_points(pictures[frame], patches[frame]) for frame in seen])

    # Blend the results on either side by likeness, not by time, so that a blink starts on its own frame.
    after = np.searchsorted(seen, np.arange(len(looks)))
    before = np.maximum(after - 1, 0)
    to_before, to_after = (np.linalg.norm(looks - looks[seen][side], axis=1) ** 2 for side in (before, after))
    share_after = ((to_before + 1e-9) / (to_before + to_after + 1e-9))[:, None, None]
    blended = found[before] + share_after * (found[after] - found[before])
    return np.stack([patch.place(eye) for patch, eye in zip(patches, blended, strict=True)])


def _glance(picture: Picture, patch: Patch) -> Floats:
    """The middle of the patch, where the eye is, as a unit vector that ignores brightness and contrast."""
    luma = patch.luma(picture, 2 * GLANCE_PX)[
        GLANCE_PX * 2 // 3 : -GLANCE_PX * 2 // 3, GLANCE_PX // 2 : -GLANCE_PX // 2
    ]
    values = cv2.blur(luma, (3, 3)).ravel().astype(np.float32)
    values -= values.sum() / len(values)
    return np.asarray(values / np.sqrt(values @ values + 1e-6))
