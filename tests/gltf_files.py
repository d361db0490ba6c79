"""Writing small glTF files whose contents are known. Shares no code with the reader."""

import base64
import io
import json
import struct

import numpy as np
import pytest
from PIL import Image

from rushes.schemas.scene_plan import Actor

COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
SQUARE = np.array([[-1, 0, 0], [1, 0, 0], [1, 2, 0], [-1, 2, 0]], np.float32)
"""Stands on the floor, centred, facing +z: where a prop is put, so its numbers come back unchanged."""
SQUARE_UVS = np.array([[0, 1], [1, 1], [1, 0], [0, 0]], np.float32)
BOX_CORNERS = np.array([[x, y, z] for x in (0, 1) for y in (0, 1) for z in (0, 1)], np.float32)
BOX_SIDES = [(0, 1, 3, 2), (4, 6, 7, 5), (0, 4, 5, 1), (2, 3, 7, 6), (0, 2, 6, 4), (1, 5, 7, 3)]
BOX_TRIANGLES = np.array([triangle for a, b, c, d in BOX_SIDES for triangle in ((a, b, c), (a, c, d))], np.uint16)


class Gltf:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.data = bytearray()

    def add(self, kind, **entry):
        self.json.setdefault(kind, []).append(entry)
        return len(self.json[kind]) - 1

    def view(self, data, **options):
        self.data += bytes(-len(self.data) % 4)
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.data), byteLength=len(data), **options)
        self.data += data
        return index

    def accessor(self, values, dtype=None, **options):
        values = np.asarray(values, dtype or getattr(values, "dtype", np.float32))
        values = values.astype(np.float32 if values.dtype == float else values.dtype).reshape(len(values), -1)
        return self.add(
            "accessors",
            bufferView=self.view(values.tobytes()),
            componentType=COMPONENTS[values.dtype.name],
            count=len(values),
            type=TYPES[values.shape[1]],
            **options,
        )

    def mesh(self, indices=None, options=None, **attributes):
        """An attribute is an array, or the number of an accessor."""
        numbers = {name: a if isinstance(a, int) else self.accessor(a) for name, a in attributes.items()}
        primitive = {"attributes": numbers, **(options or {})}
        if indices is not None:
            primitive["indices"] = self.accessor(np.ravel(indices), np.uint16)
        return self.add("meshes", primitives=[primitive])

    def square(self, material=None, **attributes):
        options = None if material is None else {"material": self.add("materials", **material)}
        attributes = {"POSITION": SQUARE, "NORMAL": [[0, 0, 1]] * 4, **attributes}
        self.add("nodes", mesh=self.mesh([0, 1, 2, 0, 2, 3], options, **attributes))
        return self

    def box(self, low, high, **attributes):
        return self.mesh(BOX_TRIANGLES, POSITION=low + BOX_CORNERS * np.subtract(high, low), **attributes)

    def texture(self, pixels, **sampler):
        image = self.add("images", bufferView=self.view(png(pixels)), mimeType="image/png")
        return self.add("textures", source=image, sampler=self.add("samplers", **sampler))

    def animation(self, name, times, channels, interpolation="LINEAR"):
        """`channels` maps (node, path) to values."""
        keys = self.accessor(times)
        samplers = [
            {"input": keys, "output": self.accessor(values), "interpolation": interpolation}
            for values in channels.values()
        ]
        targets = [{"sampler": n, "target": {"node": node, "path": path}} for n, (node, path) in enumerate(channels)]
        self.add("animations", name=name, samplers=samplers, channels=targets)

    def write(self, path, uri=None):
        """A .gltf holds its buffer as a data: URI, unless it is given another."""
        path.parent.mkdir(parents=True, exist_ok=True)
        children = {child for node in self.json.get("nodes", []) for child in node.get("children", [])}
        roots = [node for node in range(len(self.json.get("nodes", []))) if node not in children]
        buffer = {"byteLength": len(self.data)}
        document = {"scenes": [{"nodes": roots}], "buffers": [buffer], **self.json}
        if path.suffix.lower() == ".gltf":
            buffer["uri"] = uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
            path.write_text(json.dumps(document))
            return path
        text = json.dumps(document).encode()
        chunks = [(b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self.data + bytes(-len(self.data) % 4))]
        body = b"".join(struct.pack("<I", len(data)) + kind + data for kind, data in chunks)
        path.write_bytes(b"glTF" + struct.pack("<II", 2, 12 + len(body)) + body)
        return path


def png(pixels):
    file = io.BytesIO()
    Image.fromarray(np.asarray(pixels, np.uint8)).save(file, "PNG")
    return file.getvalue()


def turn(axis, degrees):
    """Quaternions for one angle or many."""
    half = np.radians(np.asarray(degrees, float))[..., None] / 2
    return np.concatenate([np.sin(half) * np.eye(3)["xyz".index(axis)], np.cos(half)], axis=-1)


# Each bone's parent, its place at rest, and the corners of the box that it carries. The puppet is 2 tall.
BONES = {
    "hips": (None, (0, 1, 0), (-0.2, 1, -0.1), (0.2, 1.6, 0.1)),
    "head": ("hips", (0, 1.6, 0), (-0.15, 1.6, -0.15), (0.15, 2, 0.15)),
    "leg.L": ("hips", (0.1, 1, 0), (0.05, 0, -0.05), (0.15, 1, 0.05)),
    "leg.R": ("hips", (-0.1, 1, 0), (-0.15, 0, -0.05), (-0.05, 1, 0.05)),
    "arm.L": ("hips", (0.2, 1.5, 0), (0.2, 1.4, -0.1), (0.8, 1.6, 0.1)),
    "arm.R": ("hips", (-0.2, 1.5, 0), (-0.8, 1.4, -0.1), (-0.2, 1.6, 0.1)),
    "hand.R": ("arm.R", (-0.8, 1.5, 0), (-1, 1.45, -0.05), (-0.8, 1.55, 0.05)),
}
NODE = {name: index for index, name in enumerate(BONES)}
ARMATURE = len(BONES)


def puppet(unit=1.0, prefix="", build="skinned", width=1.0, **armature):
    """Its meshes are in the order of BONES. `build` is skinned, rigid or bones."""
    gltf, size = Gltf(), unit * np.array([width, 1, 1])
    places = {name: size * place for name, (_, place, _, _) in BONES.items()}
    for name, (parent, *_) in BONES.items():
        children = [NODE[child] for child, bone in BONES.items() if bone[0] == name]
        offset = places[name] - places.get(parent, 0)
        gltf.add("nodes", name=prefix + name, translation=offset.tolist(), children=children)
    gltf.add("nodes", name="Armature", children=[0], **armature)
    for name, (_, _, low, high) in BONES.items():
        if build == "rigid":
            gltf.json["nodes"][NODE[name]]["mesh"] = gltf.box(size * low - places[name], size * high - places[name])
        elif build == "skinned":
            joints = np.array([[NODE[name], 0, 0, 0]] * 8, np.uint8)
            mesh = gltf.box(size * low, size * high, JOINTS_0=joints, WEIGHTS_0=[[1, 0, 0, 0]] * 8)
            gltf.add("nodes", mesh=mesh, skin=0, translation=[5, 5, 5])  # Which a reader must ignore.
    if build == "skinned":
        binds = np.tile(np.eye(4), (len(BONES), 1, 1))
        binds[:, 3, :3] = [-place for place in places.values()]
        gltf.add("skins", joints=list(NODE.values()), inverseBindMatrices=gltf.accessor(binds))
    return gltf


def waving(gltf, name="Wave"):
    """The left arm rises to 60 degrees and falls again, once a second."""
    gltf.animation(name, [0, 0.5, 1], {(NODE["arm.L"], "rotation"): turn("z", [0, 60, 0])})
    return gltf


def actor(character, animation, height_m=2.0, seed=0):
    return Actor(character=character, animation=animation, height_m=height_m, seed=seed)


def posed(body, part=None):
    """(T, V, 3), for one part or all."""
    if part is None:
        return np.concatenate([posed(body, index) for index in range(len(body.parts))], axis=1)
    skinned = body.parts[part]
    points = np.column_stack([skinned.mesh.positions, np.ones(len(skinned.joints))])
    return np.einsum("tvkij,vj,vk->tvi", body.skinning[:, skinned.joints, :3], points, skinned.weights)


@pytest.fixture(autouse=True)
def own_cache(tmp_path_factory, monkeypatch):
    """Keeps what is learnt about test files out of the user's cache."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("RUSHES_CACHE", str(folder))
    return folder
