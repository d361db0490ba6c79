"""Playing one file's animations on another file's character, whose bones have the same names."""

from dataclasses import dataclass

import numpy as np

from rushes.rendering.assets.hierarchy import NO_PARENT, Hierarchy, inverted, unit_vectors
from rushes.schemas.arrays import Floats

MIN_SHARED_WEIGHT = 0.9
"""Of a character's surface, this much must hang on bones that the animation's file has too."""
MIN_AGREEMENT = 0.9
"""The mean cosine between like-named bones."""


@dataclass(frozen=True, eq=False)
class Retargeting:
    target: Hierarchy
    source: Hierarchy
    sources: dict[int, int]
    """The source's node for each of the target's bones."""
    anchors: dict[int, int]
    """The nearest bone above each bone, or NO_PARENT."""
    corrections: dict[int, Floats]
    """(3, 3) from a bone's own axes to its source's."""
    size_ratio: float

    def world(self, source_world: Floats) -> Floats:
        """Bones take their sources' orientations, and keep their own lengths. Both arrays are (N, T, 4, 4)."""
        target = self.target
        world = np.tile(np.eye(4), (len(target.order), source_world.shape[1], 1, 1))
        for node in target.order:
            if node not in self.sources:
                parent = target.parents[node]
                world[node] = (target.placing if parent == NO_PARENT else world[parent]) @ target.rest_local[node]
                continue
            source, anchor = self.sources[node], self.anchors[node]
            world[node, :, :3, :3] = source_world[source, :, :3, :3] @ self.corrections[node]
            place = self.size_ratio * source_world[source, :, :3, 3]
            if anchor == NO_PARENT:
                place[:, 1] += target.rest_world[node, 1, 3] - self.size_ratio * self.source.rest_world[source, 1, 3]
            else:
                place += world[anchor, :, :3, 3] - self.size_ratio * source_world[self.sources[anchor], :, :3, 3]
                place += world[anchor, :, :3, :3] @ self._surplus(node)
            world[node, :, :3, 3] = place
        return world

    def _surplus(self, node: int) -> Floats:
        """How the bone's rest offset differs from its source's, in its anchor's axes."""
        anchor = self.anchors[node]
        own = _offset(self.target, node, anchor)
        theirs = np.linalg.solve(
            self.corrections[anchor], _offset(self.source, self.sources[node], self.sources[anchor])
        )
        # Offsets that point different ways are two poses of a free bone, such as a foot that hangs on the root.
        is_build = unit_vectors(own) @ unit_vectors(theirs) > 0.7 or not theirs.any()
        return own - self.size_ratio * theirs if is_build else np.zeros(3)


def shares_bones(bone_weights: dict[str, float], names: frozenset[str]) -> bool:
    return sum(weight for name, weight in bone_weights.items() if name in names) >= MIN_SHARED_WEIGHT


def retargeting(target: Hierarchy, source: Hierarchy, joints: set[int]) -> Retargeting | None:
    """None unless the two skeletons have the same bone axes, or rest in the same pose."""
    bones = set(joints)
    for node in reversed(target.order):  # The nodes above the joints carry them.
        if node in bones and target.parents[node] != NO_PARENT:
            bones.add(target.parents[node])
    by_name = {name: node for node, name in enumerate(source.names) if name}
    sources = {node: by_name[target.names[node]] for node in sorted(bones) if target.names[node] in by_name}
    nearest = target.nearest_among(set(sources))
    anchors = {
        node: NO_PARENT if target.parents[node] == NO_PARENT else nearest[target.parents[node]] for node in sources
    }
    links = [(node, anchor) for node, anchor in anchors.items() if anchor in joints]
    own_rest, their_rest = target.rest_world, source.rest_world
    own = np.array([own_rest[node, :3, 3] - own_rest[anchor, :3, 3] for node, anchor in links]).reshape(-1, 3)
    theirs = np.array([their_rest[sources[n], :3, 3] - their_rest[sources[a], :3, 3] for n, a in links]).reshape(-1, 3)
    lengths, their_length = np.linalg.norm(own, axis=1), np.linalg.norm(theirs, axis=1).sum()
    if not lengths.any() or not their_length:
        return None

    def agreement(first: Floats, second: Floats) -> float:
        return float(np.average((unit_vectors(first) * unit_vectors(second)).sum(axis=1), weights=lengths))

    own_local = np.array([_offset(target, node, anchor) for node, anchor in links])
    their_local = np.array([_offset(source, sources[node], sources[anchor]) for node, anchor in links])
    in_axes, in_pose = agreement(own_local, their_local), agreement(own, theirs)
    if max(in_axes, in_pose) < MIN_AGREEMENT:
        return None
    corrections: dict[int, Floats] = {
        node: inverted(their_rest[sources[node], :3, :3]) @ own_rest[node, :3, :3] for node in sources
    }
    # Bones that lie along their own y agree in axes whatever their roll, so equal rest poses are the surer sign.
    if in_pose < min(in_axes, 0.995):
        for node, correction in corrections.items():
            if node in joints:
                corrections[node] = np.eye(3) * np.cbrt(np.linalg.det(correction))
    return Retargeting(target, source, sources, anchors, corrections, float(lengths.sum() / their_length))


def _offset(tree: Hierarchy, node: int, anchor: int) -> Floats:
    """Where a node rests, in its anchor's axes."""
    offset: Floats = (inverted(tree.rest_world[anchor]) @ tree.rest_world[node])[:3, 3]
    return offset
