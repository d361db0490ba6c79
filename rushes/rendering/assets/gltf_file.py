"""A .gltf or .glb file: its document, and the arrays and pictures that the document points at."""

import base64
import codecs
import posixpath
import re
import struct
from typing import Any
from urllib.parse import unquote, unquote_to_bytes

import numpy as np
from numpy.typing import NDArray
from pydantic import ValidationError

from rushes.rendering.assets.faults import AssetError, item_at, require_at_most
from rushes.rendering.assets.folder import AssetFolder
from rushes.rendering.assets.gltf_schema import Document, SparseValues
from rushes.schemas.arrays import Floats, Ints

MAX_JSON_BYTES = 128 * 2**20
MAX_JSON_OBJECTS = 500_000
MAX_MODEL_BYTES = 512 * 2**20
MAX_ACCESSOR_ELEMENTS = 3_000_000
MAX_NUMBERS_READ = 100_000_000
"""Accessors may overlap or have no bytes at all, so a file's size does not bound this."""

COMPONENT_TYPES = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
READABLE_EXTENSIONS = re.compile(
    "KHR_materials_.*|KHR_texture_transform|KHR_mesh_quantization|KHR_lights_punctual|EXT_texture_webp"
)
"""Those that are read, and those that only refine shading."""


class GltfFile:
    def __init__(self, folder: AssetFolder, name: str) -> None:
        self.folder, self.name = folder, name
        self.used_files = {name}
        """Grows as buffers and pictures are read."""
        data = folder.path(name).read_bytes()
        text, self._binary_chunk = _split_glb(data) if data.startswith(b"glTF") else (data, None)
        self.document = _parse(text)
        self._buffers: dict[int, memoryview] = {}
        self._bytes_read, self._numbers_read = len(data), 0

    def floats(self, index: int, *types: str) -> Floats:
        """An accessor of one of the given types as (count, width), with normalised integers mapped to 0..1 or -1..1."""
        stored = self._elements(index, types)
        if stored.dtype.kind == "f":
            if not np.isfinite(stored).all():
                raise AssetError(f"accessor {index} holds numbers that are not finite")
        elif self.document.accessors[index].normalized:
            normalised: Floats = np.maximum(stored / np.iinfo(stored.dtype).max, -1)
            return normalised
        return stored.astype(np.float64)

    def indices(self, index: int, type_name: str, bound: int) -> Ints:
        stored = self._elements(index, (type_name,))
        if stored.dtype.kind != "u":
            raise AssetError(f"accessor {index} must hold unsigned integers")
        if stored.max() >= bound:
            raise AssetError(
                f"accessor {index} holds the index {stored.max()}, and there are only {bound} to choose from"
            )
        return stored.astype(np.int32)

    def image_bytes(self, index: int) -> bytes:
        image = item_at(self.document.images, index, "image")
        if image.buffer_view is not None:
            return bytes(self._view(image.buffer_view))
        return self._fetch(image.uri or "")

    def _elements(self, index: int, types: tuple[str, ...]) -> NDArray[Any]:
        accessor = item_at(self.document.accessors, index, "accessor")
        if accessor.type not in types:
            raise AssetError(f"accessor {index} is a {accessor.type} where a {' or '.join(types)} is needed")
        component, width = COMPONENT_TYPES[accessor.component_type], WIDTHS[accessor.type]
        self._numbers_read += accessor.count * width
        require_at_most(accessor.count, MAX_ACCESSOR_ELEMENTS, "elements in one accessor")
        require_at_most(self._numbers_read, MAX_NUMBERS_READ, "numbers")
        if accessor.buffer_view is None:
            elements = np.zeros((accessor.count, width), component)
        else:
            elements = self._array(accessor.buffer_view, accessor.byte_offset, component, accessor.count, width)
        if sparse := accessor.sparse:

            def stored(place: SparseValues, component: str, width: int) -> NDArray[Any]:
                return self._array(place.buffer_view, place.byte_offset, component, sparse.count, width)

            rows = stored(sparse.indices, COMPONENT_TYPES[sparse.indices.component_type], 1)[:, 0]
            if rows.max() >= accessor.count:
                raise AssetError(f"sparse accessor {index} replaces an element that it does not have")
            elements = elements.copy()
            elements[rows] = stored(sparse.values, component, width)
        return elements

    def _array(self, view_index: int, offset: int, component: str, count: int, width: int) -> NDArray[Any]:
        data, size = self._view(view_index), np.dtype(component).itemsize
        stride = self.document.buffer_views[view_index].byte_stride or size * width
        if stride < size * width or offset + stride * (count - 1) + size * width > len(data):
            raise AssetError(f"an accessor does not fit in buffer view {view_index}")
        return np.ndarray((count, width), component, data, offset, (stride, size))

    def _view(self, index: int) -> memoryview:
        view = item_at(self.document.buffer_views, index, "buffer view")
        data = self._buffer(view.buffer)
        if view.byte_offset + view.byte_length > len(data):
            raise AssetError(f"buffer view {index} runs past the end of its buffer")
        return data[view.byte_offset : view.byte_offset + view.byte_length]

    def _buffer(self, index: int) -> memoryview:
        if index not in self._buffers:
            buffer = item_at(self.document.buffers, index, "buffer")
            data = self._binary_chunk if buffer.uri is None else memoryview(self._fetch(buffer.uri))
            if data is None or len(data) < buffer.byte_length:
                raise AssetError(f"cut short: buffer {index} has {len(data or b''):,} of {buffer.byte_length:,} bytes")
            self._buffers[index] = data[: buffer.byte_length]
        return self._buffers[index]

    def _fetch(self, uri: str) -> bytes:
        if uri[:5].lower() == "data:":
            header, _, payload = uri.partition(",")
            try:
                data = unquote_to_bytes(payload)
                return base64.b64decode(data, validate=True) if header.endswith(";base64") else data
            except ValueError:
                raise AssetError("a data: URI is not valid base64") from None
        relative = unquote(uri).replace("\\", "/")
        if re.match(r"[A-Za-z][A-Za-z0-9+.-]*:|/", relative):
            raise AssetError(f"the URI {uri[:200]!r} is not a relative path, and only the assets folder is read")
        name = posixpath.normpath(posixpath.join(posixpath.dirname(self.name), relative))
        if name.split("/")[0] == "..":
            raise AssetError(f"the URI {uri[:200]!r} leads outside the assets folder")
        path = self.folder.path(name)
        self._bytes_read += path.stat().st_size
        require_at_most(self._bytes_read, MAX_MODEL_BYTES, "bytes with its buffers and pictures")
        self.used_files.add(name)
        return path.read_bytes()


def _split_glb(data: bytes) -> tuple[bytes, memoryview | None]:
    if len(data) < 20:
        raise AssetError("cut short: the GLB header is incomplete")
    version, length = struct.unpack_from("<II", data, 4)
    if version != 2:
        raise AssetError(f"is GLB version {version}, and only 2 is read")
    if length > len(data):
        raise AssetError(f"cut short: has {len(data):,} of {length:,} bytes")
    chunks: dict[bytes, memoryview] = {}
    start = 12
    for _ in range(2):  # Later chunks belong to extensions.
        if start + 8 <= length:
            size, kind = struct.unpack_from("<I4s", data, start)
            chunks[kind] = memoryview(data)[start + 8 : start + 8 + size]
            start += 8 + size
    return bytes(chunks.get(b"JSON", b"")).rstrip(b"\0"), chunks.get(b"BIN\0")


def _parse(text: bytes) -> Document:
    if text.startswith(b"version https://git-lfs"):
        raise AssetError("is a Git LFS pointer; `git lfs pull` fetches the file itself")
    require_at_most(len(text), MAX_JSON_BYTES, "bytes of JSON")
    require_at_most(text.count(b"{"), MAX_JSON_OBJECTS, "JSON objects")
    try:
        document = Document.model_validate_json(text.removeprefix(codecs.BOM_UTF8))
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        place = ".".join(str(step) for step in first["loc"])
        raise AssetError(f"is not glTF 2.0 ({place}{': ' if place else ''}{first['msg']})") from None
    if unread := [name for name in document.extensions_required if not READABLE_EXTENSIONS.fullmatch(name)]:
        raise AssetError(f"needs {', '.join(unread)}, which is not supported; export it without")
    return document
