"""What a glTF file holds: a character, animations for other files' characters, or a prop."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from rushes.geometry.rotations import rigid_transforms, transform_points
from rushes.rendering.assets.clips import PATH_TYPES
from rushes.rendering.assets.faults import AssetError, item_at, require_at_most
from rushes.rendering.assets.gltf_file import GltfFile
from rushes.rendering.assets.hierarchy import NO_PARENT, Hierarchy, inverted, read_hierarchy
from rushes.rendering.assets.primitives import MeshReader, single_precision, transformed
from rushes.rendering.meshes import Mesh, SkinnedMesh
from rushes.schemas.arrays import Floats, Ints

MAX_RIG_NODES = 1024
MAX_PROP_SIZE_M = 100_000
LIMB = re.compile("leg|arm|thigh|foot|hand(?!le)")
HAND = re.compile("hand|wrist|palm|weapon|grip")
PART_OF_HAND = re.compile(
    "(?<!off)hand(?!gun|le|axe)|wrist|palm|finger|thumb|index|middle|ring|pinky|glove|gauntlet|arm(?!or)"
)


@dataclass(frozen=True, eq=False)
class Rig:
    """A character, in its file's units."""

    hierarchy: Hierarchy
    parts: list[SkinnedMesh]
    held: list[list[list[SkinnedMesh]]]
    """For each hand, the things that it can hold."""
    joint_nodes: Ints
    joint_bones: Ints
    """The same, but for a rigid attachment the bone that bears it."""
    inverse_binds: Floats

    def skinning(self, world: Floats) -> Floats:
        """(T, J, 4, 4) from the nodes' (N, T, 4, 4)."""
        return np.swapaxes(world[self.joint_nodes], 0, 1) @ self.inverse_binds

    @cached_property
    def rest_points(self) -> Floats:
        """The vertices of `parts`, in the pose that the nodes have without an animation."""
        skinning = self.skinning(self.hierarchy.rest_world[:, None])[0]
        posed = [
            sum(
                weights[:, None] * transform_points(skinning[joints], part.mesh.positions[:, None])[:, 0]
                for joints, weights in zip(part.joints.T, part.weights.T, strict=True)
            )
            for part in self.parts
        ]
        return np.concatenate(posed)

    @cached_property
    def height(self) -> float:
        return float(np.ptp(self.rest_points[:, 1]))


class Model:
    def __init__(self, file: GltfFile) -> None:
        self.file = file
        self.reader = MeshReader(file)
        document, tree = file.document, read_hierarchy(file.document)
        self._mesh_nodes = [node for node in tree.shown if document.nodes[node].mesh is not None]
        targets = (channel.target for animation in document.animations for channel in animation.channels)
        self._bones = {target.node for target in targets if target.node is not None and target.path in PATH_TYPES}
        is_skinned = any(document.nodes[node].skin is not None for node in self._mesh_nodes)
        # Some characters are rigid pieces on animated nodes. So is a windmill, but it has no left and right limbs.
        moves_limbs = any(
            LIMB.search(tree.names[pair[0]]) and self._bones & {*pair} for pair in tree.left_right_pairs()
        )
        self.is_character = bool(self._mesh_nodes) and (is_skinned or moves_limbs)
        self.is_prop = bool(self._mesh_nodes) and not self.is_character
        if not self._mesh_nodes and not self._bones:
            raise AssetError("has no meshes and no animations in its default scene")
        self._bones.update(joint for skin in document.skins for joint in skin.joints)
        self._bones.update([] if is_skinned else tree.shown)
        item_at(tree.names, max(self._bones, default=0), "node")
        if not self.is_prop:
            require_at_most(len(tree.names), MAX_RIG_NODES, "nodes in a character or an animation")
        self.hierarchy = tree if self.is_prop else tree.facing_forward()

    def bone_names(self) -> list[str]:
        """A file without meshes is all bones."""
        names = self.hierarchy.names
        return [name for node, name in enumerate(names) if node in self._bones or not self._mesh_nodes]

    def prop_meshes(self) -> list[Mesh]:
        """At their own size, centred on x and z, resting on y = 0."""
        meshes = [
            transformed(part.mesh, self.hierarchy.rest_world[node])
            for node in self._visible_nodes()
            for part in self.reader.parts(self.file.document.nodes[node])
        ]
        if not meshes:
            raise AssetError("has no visible triangles")
        points = np.concatenate([mesh.positions for mesh in meshes])
        low, high = points.min(axis=0), points.max(axis=0)
        require_at_most((high - low).max(), MAX_PROP_SIZE_M, "metres across")
        if (high == low).all():
            raise AssetError("has no size")
        base = np.array([(low[0] + high[0]) / 2, low[1], (low[2] + high[2]) / 2])
        return [single_precision(transformed(mesh, rigid_transforms(np.eye(3), -base))) for mesh in meshes]

    def rig(self) -> Rig:
        tree, nodes = self.hierarchy, self.file.document.nodes
        carriers = tree.nearest_among(self._bones)
        joint_nodes: list[int] = []
        inverse_binds: list[Floats] = []
        bindings: dict[tuple[str, int], tuple[int, Floats]] = {}
        parts: list[SkinnedMesh] = []
        held: dict[int, list[list[SkinnedMesh]]] = {}
        for node in self._visible_nodes():
            skin = nodes[node].skin
            if skin is None and carriers[node] == NO_PARENT:
                continue  # A floor or a plinth.
            key = ("node", node) if skin is None else ("skin", skin)
            if key not in bindings:
                joints, binds = ([node], np.eye(4)[None]) if skin is None else self._skin(skin)
                # Vertices move to where they rest, so that skinning is free of the file's units and mirrorings.
                to_rest = tree.rest_world[joints[0]] @ binds[0]
                to_rest = to_rest if np.linalg.det(to_rest) else np.eye(4)
                bindings[key] = (len(joint_nodes), to_rest)
                joint_nodes += joints
                inverse_binds.append(binds @ inverted(to_rest))
            first_joint, to_rest = bindings[key]
            pieces = [
                replace(part, mesh=transformed(part.mesh, to_rest), joints=part.joints + first_joint)
                for part in self.reader.parts(nodes[node])
            ]
            parent = tree.parents[node]
            bone = NO_PARENT if skin is not None or parent == NO_PARENT else carriers[parent]
            if bone != NO_PARENT and HAND.search(tree.names[bone]) and not PART_OF_HAND.search(tree.names[node]):
                held.setdefault(bone, []).append(pieces)
            else:
                parts += pieces
        if not parts:
            raise AssetError("has no visible triangles")
        require_at_most(len(joint_nodes), 16 * MAX_RIG_NODES, "joints in all its skins")
        bones = np.array(carriers)[joint_nodes]
        rig = Rig(tree, parts, list(held.values()), np.array(joint_nodes), bones, np.vstack(inverse_binds))
        rig = _with_fewest_joints(rig)
        require_at_most(len(rig.joint_nodes), MAX_RIG_NODES, "joints")
        if rig.height <= 1e-3 * np.ptp(rig.rest_points, axis=0).max():
            raise AssetError("has no height")
        return rig

    def _visible_nodes(self) -> list[int]:
        """The transform of a skinned mesh's own node does not count. Any other is hidden by a scale of zero."""
        nodes, world = self.file.document.nodes, self.hierarchy.rest_world
        return [node for node in self._mesh_nodes if nodes[node].skin is not None or world[node, :3, :3].any()]

    def _skin(self, index: int) -> tuple[list[int], Floats]:
        skin = item_at(self.file.document.skins, index, "skin")
        if skin.inverse_bind_matrices is None:
            return skin.joints, np.tile(np.eye(4), (len(skin.joints), 1, 1))
        matrices = self.file.floats(skin.inverse_bind_matrices, "MAT4")
        if len(matrices) < len(skin.joints):
            raise AssetError(f"skin {index} has {len(skin.joints)} joints, and {len(matrices)} inverse bind matrices")
        return skin.joints, matrices[: len(skin.joints)].reshape(-1, 4, 4).swapaxes(1, 2)


def _with_fewest_joints(rig: Rig) -> Rig:
    """Drop joints that carry nothing, and give every part the same number for each vertex."""
    everything = rig.parts + [part for hand in rig.held for thing in hand for part in thing]
    used = np.unique(np.concatenate([part.joints[part.weights > 0] for part in everything]))
    columns = max(part.joints.shape[1] for part in everything)

    def renumbered(part: SkinnedMesh) -> SkinnedMesh:
        joints = np.where(part.weights > 0, np.searchsorted(used, part.joints), 0).astype(np.int32)
        padding = ((0, 0), (0, columns - joints.shape[1]))
        return SkinnedMesh(part.mesh, np.pad(joints, padding), np.pad(part.weights, padding))

    parts = [renumbered(part) for part in rig.parts]
    held = [[[renumbered(part) for part in thing] for thing in hand] for hand in rig.held]
    return Rig(rig.hierarchy, parts, held, rig.joint_nodes[used], rig.joint_bones[used], rig.inverse_binds[used])
