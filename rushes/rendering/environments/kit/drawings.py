"""Textures that are drawn stroke by stroke, in sRGB: cut-out plants, shelf contents, and sheets of pictures."""

import colorsys
from collections.abc import Callable
from typing import Any

import cv2
import numpy as np

from rushes.rendering.environments.kit.patterns import SIZE, mottle
from rushes.schemas.arrays import Pixels

Ink = tuple[float, ...]
SHEET_CELLS = 4
"""A sheet holds this many pictures each way."""
CELL = SIZE // 2
RIM_PX = SIZE // 25
HUES = (0, 0.02, 0.05, 0.08, 0.11, 0.13, 0.36, 0.5, 0.58, 0.61, 0.97)
"""Those that dyes and paints commonly have; hues drawn evenly look like neon."""
SHOPS = "BAKERY CAFE BOOKS MARKET HOTEL FLOWERS DELI STUDIO TAILOR RECORDS BISTRO CYCLES CENTRAL GROCER OPTICS TOYS"
NOTICES = "EXIT INFO OPEN WELCOME NORTH SOUTH EAST WEST ENTRY SERVICE CENTRE LOCAL EXPRESS TODAY CITY GLOBAL"


def _ink(rng: np.random.Generator, saturation: float, value: float, hue: float | None = None) -> Ink:
    hue = rng.choice(HUES) if hue is None else hue % 1
    return tuple(
        255 * c for c in colorsys.hsv_to_rgb(hue, saturation * rng.uniform(0.5, 1), value * rng.uniform(0.6, 1))
    )


def _fill(image: Pixels, points: Any, ink: Ink) -> None:
    cv2.fillPoly(image, [np.round(points).astype(np.int32)], ink)


def _block(image: Pixels, left: float, top: float, width: float, height: float, ink: Ink) -> None:
    _fill(image, [(left, top), (left + width, top), (left + width, top + height), (left, top + height)], ink)


def _clear() -> Pixels:
    # Grey under the cut-away parts, so that filtering leaves no dark rim.
    return np.full((SIZE, SIZE, 4), (205, 205, 195, 0), np.uint8)


def _rimmed(image: Pixels) -> Pixels:
    """Textures repeat, so what touches one edge of a card would show along the opposite one."""
    image[:RIM_PX, :, 3] = image[-RIM_PX:, :, 3] = image[:, :RIM_PX, 3] = image[:, -RIM_PX:, 3] = 0
    return image


def _leaf(image: Pixels, root: complex, reach: complex, width: float, shade: float) -> None:
    outline = root + reach * (np.array([0, 0.25, 0.6, 1, 0.6, 0.25]) + 1j * width * np.array([0, 1, 0.9, 0, -0.9, -1]))
    _fill(image, np.stack([outline.real, outline.imag], -1), (shade, shade, shade * 0.92, 255))


def leaves() -> Pixels:
    rng, image = np.random.default_rng(1), _clear()
    for shade in np.linspace(140, 255, 330):
        angle = rng.uniform(0, 2 * np.pi)
        root = SIZE / 2 * (1 + 1j) + 190 * rng.random() ** 0.6 * np.exp(1j * angle)
        _leaf(image, root, rng.uniform(32, 48) * np.exp(1j * (angle + rng.normal(0, 0.9))), 0.27, shade)
    return _rimmed(image)


def frond() -> Pixels:
    """Its stalk runs from the bottom edge to the top."""
    rng, image = np.random.default_rng(2), _clear()
    for along in np.linspace(0.06, 0.92, 26):
        for side in (-1, 1):
            reach = 255 * np.sin(np.pi * (0.17 + 0.8 * along)) * (side * 0.9 - 0.3j)
            _leaf(image, SIZE * (0.5 + 1j * (1 - along)), reach, 0.05, rng.uniform(175, 255))
    _block(image, SIZE / 2 - 5, 20, 10, SIZE, (190, 180, 140, 255))
    return _rimmed(image)


def needles() -> Pixels:
    """A conifer's bough, from the bottom edge to the top."""
    rng, image = np.random.default_rng(5), _clear()
    for along in np.linspace(0.02, 0.84, 13):
        for side in (-1, 0, 1):
            root = SIZE * (0.5 + 1j * (1 - along))
            twig = rng.uniform(0.6, 1) * (side * 210 - 150j) * np.sin(np.pi * (0.25 + 0.68 * along))
            for share in rng.random(45):
                reach = rng.uniform(16, 30) * twig / abs(twig) * np.exp(1j * rng.normal(0, 0.8))
                _leaf(image, root + share * twig, reach, 0.11, rng.uniform(130, 190) + 65 * share)
    return _rimmed(image)


def blades() -> Pixels:
    rng, image = np.random.default_rng(3), _clear()
    for shade in np.linspace(185, 255, 38):
        offset = rng.uniform(-1, 1)
        reach = complex(offset * 45 + rng.uniform(-40, 40), -rng.uniform(170, 500) * (1 - 0.45 * abs(offset)))
        _leaf(image, complex(SIZE / 2 + 170 * offset, SIZE + 30), reach, 0.013, shade)
    return _rimmed(image)


def shelved(narrowest: int, widest: int, saturation: float, value: float, repeats: int) -> Pixels:
    """Four shelves of spines or packets."""
    rng, image = np.random.default_rng(widest), np.full((SIZE, SIZE, 3), 28, np.uint8)
    for foot in range(SIZE // 4, SIZE + 1, SIZE // 4):
        left = 0
        while left < SIZE:
            width, height = int(rng.integers(narrowest, widest)), rng.uniform(75, 118)
            cover, label, label_at = _ink(rng, saturation, value), _ink(rng, 0.35, 1), rng.uniform(0.45, 0.85)
            for _ in range(rng.integers(repeats // 2, repeats) + 1):
                _block(image, left, foot - height, width - 2, height, cover)
                _block(image, left + 2, foot - height * label_at, width - 6, height * 0.2, label)
                left += width
    return image


def sheet(draw: Callable[[Pixels, np.random.Generator, int], None], aspect: int = 1) -> Pixels:
    """Pictures in a grid, each `aspect` times as wide as it is high."""
    rng, height = np.random.default_rng(4), round(CELL / aspect**0.5)
    cells = np.zeros((SHEET_CELLS**2, height, height * aspect, 3), np.uint8)
    for index, cell in enumerate(cells):
        draw(cell, rng, index)
    return np.vstack([np.hstack(list(row)) for row in np.split(cells, SHEET_CELLS)])


def painting(image: Pixels, rng: np.random.Generator, index: int) -> None:
    hue = rng.choice(HUES)
    if index % 2:
        image[:] = np.linspace(_ink(rng, 0.6, 1, 0.58), (245, 222, 190), CELL)[:, None]
        cv2.circle(image, (int(rng.integers(40, 210)), 60), 18, (255, 244, 210), -1, cv2.LINE_AA)
        for layer in range(5):
            ridge = 105 + 30 * layer + np.cumsum(rng.normal(0, 7 - layer, 33))
            outline = [*zip(np.linspace(0, CELL, 33), ridge, strict=True), (CELL, CELL), (0, CELL)]
            _fill(
                image, outline, _ink(rng, 0.35 + 0.1 * layer, 0.85 - 0.12 * layer, 0.55 - (0.05 + index / 250) * layer)
            )
        return
    image[:] = _ink(rng, 0.2, 1)
    for _ in range(14):
        ink = _ink(rng, 0.8, 0.85, hue if rng.random() < 0.5 else None)
        left, top, width, height = (int(n) for n in rng.integers([0, 0, 15, 15], [210, 210, 110, 110]))
        if index % 4 and rng.random() < 0.6:
            cv2.circle(image, (left, top), width // 2, ink, -1, cv2.LINE_AA)
        else:
            _block(image, left, top, width, height, ink)


def sign(words: str, image: Pixels, rng: np.random.Generator, index: int) -> None:
    image[:] = _ink(rng, 0.95, 0.55)
    name, font = words.split()[index], cv2.FONT_HERSHEY_DUPLEX
    (width, height), _ = cv2.getTextSize(name, font, 2.6, 5)
    cv2.putText(image, name, (CELL - width // 2, CELL // 4 + height // 2), font, 2.6, (245, 238, 215), 5, cv2.LINE_AA)
    cv2.rectangle(image, (8, 8), (2 * CELL - 9, CELL // 2 - 9), (225, 215, 190), 3)


def shop_window(image: Pixels, rng: np.random.Generator, index: int) -> None:
    image[:] = np.linspace(_ink(rng, 0.5, 0.6, 0.1), (35, 30, 28), CELL)[:, None]
    hue = rng.choice(HUES)
    for foot in range(CELL - 12, 70, -(48 + 22 * (index % 3))):
        _block(image, 0, foot, CELL, 4, (170, 150, 120))
        for left in range(12, CELL - 24, 20):
            height, ink = rng.uniform(14, 36 + 18 * (index % 3)), _ink(rng, 0.7, 0.8, hue if index % 2 else None)
            _block(image, left, foot - height, rng.uniform(8, 17), height, ink)
    for left in (50, 128, 206):
        cv2.circle(image, (left, 30), 7, (255, 236, 190), -1, cv2.LINE_AA)
    down, across = np.mgrid[:CELL, :CELL] / CELL
    glare = (0.22 + 0.1 * np.tanh(4 * np.sin(7 * across + 4 * down + index)) - 0.12 * down)[..., None]
    image[:] = image * (1 - glare) + glare * np.array([170, 195, 220])
    cv2.rectangle(image, (0, 0), (CELL - 1, CELL - 1), (40, 38, 36), 10)


def window(image: Pixels, rng: np.random.Generator, index: int) -> None:
    image[:] = np.linspace(np.array([125, 150, 175]) * rng.uniform(0.6, 1.1), (30, 36, 44), CELL)[:, None]
    curtain = _ink(rng, 0.25, 0.7)
    if index % 3 == 0:
        _block(image, 0, 0, CELL, rng.uniform(50, 150), curtain)
    elif index % 3 == 1:
        _fill(image, [(0, 0), (95, 0), (45, CELL), (0, CELL)], curtain)
        _fill(image, [(CELL, 0), (CELL - 95, 0), (CELL - 45, CELL), (CELL, CELL)], curtain)
    for corner in ((CELL - 1, CELL - 1), (CELL // 2, CELL - 1), (CELL - 1, CELL // 3)):
        cv2.rectangle(image, (0, 0), corner, (232, 230, 222), 12)


def rug(image: Pixels, rng: np.random.Generator, index: int) -> None:
    hue = rng.choice([0, 0.03, 0.1, 0.58])
    inks = np.array([_ink(rng, 0.8, 0.6, hue), _ink(rng, 0.3, 0.85, 0.1), _ink(rng, 0.6, 0.4, hue + 0.55)] * 2)
    down, across = abs(np.mgrid[:CELL, :CELL] - CELL // 2)
    period = 16 + 8 * (index % 3)
    motif = (abs(across % period - period // 2) + abs(down % period - period // 2)) < period // 3
    edge = np.maximum(across, down)
    bands = np.where(edge > 98, edge // 8, np.where(across + down < 70, (across + down) // 10, 0))
    image[:] = inks[(bands + 2 * motif) % 6] * np.clip(0.9 + 0.05 * mottle(5, 64)[:CELL, :CELL, None], 0, 1)


def writing(image: Pixels, rng: np.random.Generator, index: int) -> None:
    """Lines of words beside a chart, light on dark, for screens and boards."""
    image[:] = _ink(rng, 0.7, 0.28, 0.4 + 0.07 * (index % 4))
    for top in range(24, CELL - 20, 18):
        left = 14.0
        while left < rng.uniform(70, 130):
            width = rng.uniform(8, 26)
            _block(image, left, top, width, 3, (215, 225, 220))
            left += width + 6
    for left in range(160, 240, 16):
        height = rng.uniform(30, 160)
        _block(image, left, 215 - height, 9, height, _ink(rng, 0.6, 1))
