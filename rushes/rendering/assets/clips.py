"""glTF animations, and their value at any time."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from rushes.rendering.assets.faults import AssetError, item_at, require_at_most
from rushes.rendering.assets.gltf_file import GltfFile
from rushes.rendering.assets.hierarchy import Hierarchy, composed, unit_vectors
from rushes.schemas.arrays import Floats

MAX_CLIP_S = 600
PATH_TYPES = {"translation": "VEC3", "rotation": "VEC4", "scale": "VEC3"}


@dataclass(frozen=True, eq=False)
class Curves:
    """One property of several nodes that share their key times, so that they are sampled together."""

    path: str
    interpolation: str
    nodes: list[int]
    times_s: Floats
    values: Floats
    """(nodes, keys, 3 or 4). A cubic spline has three rows for each key: tangent in, value, tangent out."""

    def at(self, times_s: Floats) -> Floats:
        is_cubic = self.interpolation == "CUBICSPLINE"
        points = self.values[:, 1::3] if is_cubic else self.values
        before = np.maximum(np.searchsorted(self.times_s, times_s, side="right") - 1, 0)
        if self.interpolation == "STEP":
            return points[:, before]
        after = np.minimum(before + 1, len(self.times_s) - 1)
        span_s = (self.times_s[after] - self.times_s[before])[:, None]
        elapsed_s = np.clip((times_s - self.times_s[before])[:, None], 0, span_s)
        share = elapsed_s / np.where(span_s > 0, span_s, 1)
        start, end = points[:, before], points[:, after]
        if is_cubic:
            leaving, arriving = self.values[:, 3 * before + 2], self.values[:, 3 * after]
            bend = span_s * share * (1 - share) * ((1 - share) * leaving - share * arriving)
            curve: Floats = start + share**2 * (3 - 2 * share) * (end - start) + bend
            return curve
        return _slerp(start, end, share) if self.path == "rotation" else start + share * (end - start)


@dataclass(frozen=True, eq=False)
class Clip:
    hierarchy: Hierarchy
    curves: list[Curves]
    start_s: float
    duration_s: float

    def world(self, times_s: Floats) -> Floats:
        """(N, T, 4, 4) for every node, at times from the clip's first key."""
        tree = self.hierarchy
        rest = {"translation": tree.translations, "rotation": tree.rotations, "scale": tree.scales}
        posed = {path: np.repeat(values[:, None], len(times_s), axis=1) for path, values in rest.items()}
        for curves in self.curves:
            posed[curves.path][curves.nodes] = curves.at(times_s + self.start_s)
        local = composed(*posed.values())
        unkeyed = np.setdiff1d(tree.order, [node for curves in self.curves for node in curves.nodes])
        local[unkeyed] = tree.rest_local[unkeyed, None]  # These may be given as matrices.
        return tree.world(local)


def read_clip(file: GltfFile, hierarchy: Hierarchy, index: int) -> Clip:
    """Animated morph weights and material properties are passed over."""
    animation = file.document.animations[index]
    key_times: dict[int, Floats] = {}
    groups: dict[tuple[str, str, int], dict[int, Floats]] = defaultdict(dict)
    for channel in animation.channels:
        node, path = channel.target.node, channel.target.path
        if node is None or path not in PATH_TYPES:
            continue
        item_at(hierarchy.names, node, "node")
        sampler = item_at(animation.samplers, channel.sampler, "animation sampler")
        if sampler.input not in key_times:
            key_times[sampler.input] = file.floats(sampler.input, "SCALAR")[:, 0]
            if (np.diff(key_times[sampler.input]) < 0).any():
                raise AssetError(f"the key times of animation {index} run backward")
        values = file.floats(sampler.output, PATH_TYPES[path])
        if len(values) != len(key_times[sampler.input]) * (3 if sampler.interpolation == "CUBICSPLINE" else 1):
            raise AssetError(
                f"animation {index} has {len(key_times[sampler.input])} key times for {len(values)} values"
            )
        groups[path, sampler.interpolation, sampler.input][node] = values
    curves = [
        Curves(path, interpolation, list(values), key_times[times], np.stack(list(values.values())))
        for (path, interpolation, times), values in groups.items()
    ]
    # Exporters that count frames from 1 start late, and holding the first pose until then would put a pause in a loop.
    changing = [curve.times_s for curve in curves if len(curve.times_s) > 1]
    start_s = min((float(times[0]) for times in changing), default=0)
    duration_s = max((float(times[-1]) for times in changing), default=0) - start_s
    require_at_most(duration_s, MAX_CLIP_S, f"seconds in animation {index}")
    return Clip(hierarchy, curves, start_s, duration_s)


def _slerp(start: Floats, end: Floats, share: Floats) -> Floats:
    """The short way round. The result is not of unit length."""
    start, end = unit_vectors(start), unit_vectors(end)
    cosine = np.einsum("...i,...i->...", start, end)[..., None]
    half_turns = np.arccos(np.minimum(np.abs(cosine), 1)) / np.pi
    start_weight = (1 - share) * np.sinc((1 - share) * half_turns)
    end_weight = np.copysign(share * np.sinc(share * half_turns), cosine)
    between: Floats = start_weight * start + end_weight * end
    return between
