"""A character, with the animations of its own file and of others."""

from dataclasses import replace

import numpy as np

from rushes.rendering.assets.clips import Clip
from rushes.rendering.assets.faults import AssetError
from rushes.rendering.assets.models import Rig
from rushes.rendering.assets.motion import Motion, Posing, lively_start, measure_motion, played
from rushes.rendering.assets.primitives import single_precision
from rushes.rendering.assets.probes import Probes
from rushes.rendering.assets.retargeting import Retargeting, retargeting
from rushes.rendering.meshes import Body
from rushes.schemas.scene_plan import Actor

ADULT_HEIGHTS_M = (1.55, 1.85)
BELIEVED_HEIGHTS_M = (1.0, 2.0)
"""A character of another size was not modelled in metres, or is a giant or a toy."""
EMPTY_HAND_CHANCE = 0.6


class Character:
    def __init__(self, rig: Rig) -> None:
        self.rig = rig
        self.probes = Probes(rig)
        self._retargeting: Retargeting | None = None

    def height_range_m(self) -> tuple[float, float]:
        height, length = self.rig.height, float(np.ptp(self.rig.rest_points[:, 2]))
        if BELIEVED_HEIGHTS_M[0] <= max(height, length) <= BELIEVED_HEIGHTS_M[1]:
            low, high = 0.95 * height, 1.05 * height
        else:  # An animal is as long as an adult is tall.
            low, high = (adult_m * height / max(height, length) for adult_m in ADULT_HEIGHTS_M)
        return round(low, 3), round(high, 3)

    def bone_weights(self) -> dict[str, float]:
        """The share of the surface that hangs on each bone. A rigid attachment's counts for the bone that bears it."""
        weights: dict[str, float] = {}
        for bone, share in zip(self.rig.joint_bones, self.probes.joint_shares, strict=True):
            name = self.rig.hierarchy.names[bone]
            weights[name] = weights.get(name, 0) + float(share)
        return weights

    def measure(self, clip: Clip) -> Motion:
        return measure_motion(self._posing(clip), clip.duration_s, self.probes)

    def body(self, clip: Clip, actor: Actor, frames: int, fps: int) -> Body:
        random = np.random.default_rng(actor.seed)
        motion = self.measure(clip)
        times_s = lively_start(motion, frames / fps, random) + np.arange(frames) / fps
        skinning = played(motion, self._posing(clip), self.probes, self.rig.height, times_s)
        parts = list(self.rig.parts)
        for things in self.rig.held:
            if random.random() >= EMPTY_HAND_CHANCE:
                parts += things[random.integers(len(things))]
        scale = actor.height_m / self.rig.height
        skinning[..., :3, 3] *= scale
        meshes = [single_precision(replace(part.mesh, positions=part.mesh.positions * scale)) for part in parts]
        return Body(
            [replace(part, mesh=mesh) for part, mesh in zip(parts, meshes, strict=True)], skinning.astype(np.float32)
        )

    def _posing(self, clip: Clip) -> Posing:
        rig = self.rig
        if clip.hierarchy is rig.hierarchy:
            return lambda times_s: rig.skinning(clip.world(times_s))
        if self._retargeting is None or self._retargeting.source is not clip.hierarchy:
            self._retargeting = retargeting(rig.hierarchy, clip.hierarchy, set(rig.joint_bones.tolist()))
        if (fit := self._retargeting) is None:
            raise AssetError("is for bones with the same names, but with other axes and another rest pose")
        return lambda times_s: rig.skinning(fit.world(clip.world(times_s)))
