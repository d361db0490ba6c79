"""Shader programs, which last as long as the process, and GL objects, which last as long as a scene."""

import re
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any, Protocol, TypeVar

import moderngl
import numpy as np
from numpy.typing import NDArray

from rushes.rendering.gl.context import shared_context


class Releasable(Protocol):
    def release(self) -> None: ...


Kept = TypeVar("Kept", bound=Releasable)


class Resources:
    """Owns GL objects, which Python's collector does not free."""

    def __init__(self) -> None:
        self.context = shared_context()
        self._kept: list[Releasable] = []

    def keep(self, item: Kept) -> Kept:
        self._kept.append(item)
        return item

    def release(self) -> None:
        while self._kept:
            self._kept.pop().release()

    def texture(
        self, size: tuple[int, int], channels: int, dtype: str, data: NDArray[Any] | None = None, smooth: bool = False
    ) -> moderngl.Texture:
        content = None if data is None else np.ascontiguousarray(data)
        texture = self.keep(self.context.texture(size, channels, content, dtype=dtype))
        texture.filter = (moderngl.LINEAR, moderngl.LINEAR) if smooth else (moderngl.NEAREST, moderngl.NEAREST)
        texture.repeat_x = texture.repeat_y = False
        return texture

    def depth_buffer(self, size: tuple[int, int]) -> moderngl.Renderbuffer:
        return self.keep(self.context.depth_renderbuffer(size))

    def framebuffer(
        self, *colours: moderngl.Texture, depth: moderngl.Renderbuffer | None = None
    ) -> moderngl.Framebuffer:
        return self.keep(self.context.framebuffer(colours, depth))


@cache
def program(vertex: str, fragment: str, *defines: str) -> moderngl.Program:
    head = "#version 330 core\n" + "".join(f"#define {define}\n" for define in defines)
    return shared_context().program(
        vertex_shader=head + _source(f"{vertex}.vert"), fragment_shader=head + _source(f"{fragment}.frag")
    )


def set_uniforms(target: moderngl.Program, values: Mapping[str, Any]) -> None:
    """Textures are bound, and matrices are taken row by row. The compiler may have dropped a uniform as unused."""
    unit = 0
    for name, value in values.items():
        uniform = target.get(name, None)
        if not isinstance(uniform, moderngl.Uniform):
            continue
        if isinstance(value, moderngl.Texture | moderngl.Texture3D):
            value.use(unit)
            uniform.value = unit
            unit += 1
        elif isinstance(value, np.ndarray):
            is_matrix = uniform.dimension > 4
            uniform.write((value.T if is_matrix else value).astype(np.float32).tobytes())
        else:
            uniform.value = value


def fill_screen(fragment: str, values: Mapping[str, Any], *defines: str) -> None:
    """Run a fragment shader over the viewport, at the far plane."""
    triangle = _screen_triangle(fragment, *defines)
    set_uniforms(triangle.program, values)
    triangle.render(vertices=3)


@cache
def _screen_triangle(fragment: str, *defines: str) -> moderngl.VertexArray:
    return shared_context().vertex_array(program("screen", fragment, *defines), [])


def _source(name: str) -> str:
    text = (files(__package__) / "shaders" / name).read_text(encoding="utf-8")
    return re.sub(r'#include "(.+)"', lambda match: _source(match[1]), text)
