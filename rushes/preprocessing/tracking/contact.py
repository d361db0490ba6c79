"""Lids and lips may touch, but not pass through each other."""

import numpy as np

from rushes.preprocessing.faces import topology
from rushes.preprocessing.tracking.face_model import FaceModel
from rushes.preprocessing.tracking.kernels import bounded_steps
from rushes.schemas.arrays import Floats

LEAST_GAPS_M = np.array([-0.002] * len(topology.LID_PAIRS) + [0.0002] * len(topology.LIP_PAIRS))
"""Between anchors. A shut upper lid hangs over the lower one."""
CROSSING_COST, WEIGHT_COST_M = 250, 0.02
"""Against the root of all points' squared travel: the cost of crossing, and of a whole weight."""
ROUNDS = 4


def uncrossed(model: FaceModel, identity: Floats, controls: Floats) -> Floats:
    """The controls (T, C), changed as little as will do."""
    upper, lower = model.pairs.T
    heights_m = (model.points + model.identity_basis @ identity)[:, 1]
    rest_m = heights_m[upper] - heights_m[lower]
    slack_m = rest_m - np.minimum(rest_m, LEAST_GAPS_M)
    slopes = (model.control_basis[upper, 1] - model.control_basis[lower, 1]).astype(np.float64)
    travel = model.control_basis.reshape(-1, controls.shape[1]).astype(np.float64)
    stiffness = travel.T @ travel + WEIGHT_COST_M**2 * np.eye(controls.shape[1])

    frames = np.flatnonzero((slack_m + controls @ slopes.T < 0).any(axis=1))
    own = controls[frames]
    gaps_m = slack_m + own @ slopes.T
    steps, free, held = np.zeros(own.shape), np.empty(own.shape, bool), np.zeros(gaps_m.shape, bool)
    for _ in range(ROUNDS):
        held |= gaps_m + steps @ slopes.T < 0
        pulls = CROSSING_COST**2 * held[:, None] * slopes.T
        gradients = (pulls @ gaps_m[..., None])[..., 0].copy()
        bounded_steps(stiffness + pulls @ slopes, gradients, -own, model.control_limits - own, steps, free)
    mended = controls.copy()
    mended[frames] += steps
    return mended
