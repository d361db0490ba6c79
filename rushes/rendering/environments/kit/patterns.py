"""Tiling patterns of brightness, in linear light. A surface's paint gives them their colour."""

import cv2
import numpy as np

from rushes.schemas.arrays import Floats

SIZE = 512
V, U = (np.mgrid[:SIZE, :SIZE].astype(np.float32) + 0.5) / SIZE


def noise(seed: int, across: int, down: int | None = None) -> Floats:
    """Smooth, within about -1 to 1, with the given number of features each way; both are powers of two."""
    down = down or across
    coarse = np.pad(np.random.default_rng(seed).uniform(-1, 1, (down, across)).astype(np.float32), 2, "wrap")
    step_x, step_y = SIZE // across, SIZE // down
    fine = cv2.resize(coarse, None, fx=step_x, fy=step_y, interpolation=cv2.INTER_CUBIC)
    return np.asarray(fine[2 * step_y : -2 * step_y, 2 * step_x : -2 * step_x], np.float32)


def mottle(seed: int, coarsest: int = 4, falloff: float = 0.7) -> Floats:
    """Noise at every scale from `coarsest` features down to two texels."""
    counts = [count for count in (2, 4, 8, 16, 32, 64, 128, 256) if count >= coarsest]
    total: Floats = np.sum([noise(seed + count, count) * falloff**i for i, count in enumerate(counts)], axis=0)
    return total


def speckled(seed: int, blotches: float, grain: float) -> Floats:
    return np.asarray(1 + blotches * mottle(seed) + grain * noise(seed, 256))


def courses(across: int, down: int, stagger: float, joint_px: float) -> tuple[Floats, Floats]:
    """Blocks laid in rows: a number from -1 to 1 for each block, and 0 in the joints rising to 1 on the blocks."""
    row = (V * down).astype(int)
    along = U * across + row * stagger
    shades = np.random.default_rng(across * down).uniform(-1, 1, (down, across))[row, along.astype(int) % across]
    edge_px = np.minimum((0.5 - abs(along % 1 - 0.5)) / across, (0.5 - abs(V * down % 1 - 0.5)) / down) * SIZE
    return shades, np.clip(edge_px / joint_px * 1.5 - 0.5, 0, 1)


def blocks(across: int, down: int, stagger: float, joint_px: float, variety: float, wear: float) -> Floats:
    shades, face = courses(across, down, stagger, joint_px)
    return (1 + variety * shades) * speckled(down, wear, wear) * (0.4 + 0.6 * face)


def brick() -> Floats:
    shades, face = courses(8, 24, 0.5, 2.2)
    clay = ((1 + 0.35 * shades) * speckled(1, 0.12, 0.15))[..., None]
    # The mortar is bluer than the clay, so that red paint leaves it grey.
    coloured: Floats = clay * face[..., None] + np.array([1.15, 1.7, 1.9]) * (1 - face[..., None])
    return coloured


def wood() -> Floats:
    return np.asarray(1 + 0.13 * noise(2, 4, 64) + 0.1 * noise(3, 8, 256) + 0.08 * noise(4, 2, 8))


def planks() -> Floats:
    return blocks(2, 16, 0.375, 1.5, 0.22, 0.03) * wood()


def parquet() -> Floats:
    strips = blocks(4, 20, 0, 1.2, 0.25, 0.02) * wood()
    return np.where(((U * 4).astype(int) + (V * 4).astype(int)) % 2, strips, strips.T * 0.85)


def marble() -> Floats:
    veins = np.exp(-abs(np.sin(2 * np.pi * (U + 2 * V) + 2.6 * mottle(5, 4, 0.55))) * 6)
    veined: Floats = (1 - 0.25 * veins) * blocks(2, 2, 0, 1.2, 0.06, 0.03)
    return veined


def chequers() -> Floats:
    is_light = ((U * 4).astype(int) + (V * 4).astype(int)) % 2
    return np.where(is_light, 1, 0.14) * blocks(4, 4, 0, 1.2, 0.05, 0.04)


def cobbles() -> Floats:
    stones = blocks(10, 14, 0.5, 6, 0.3, 0.14).astype(np.float32)
    columns, rows = U * SIZE + 4 * noise(6, 16), V * SIZE + 4 * noise(7, 16)
    return np.asarray(cv2.remap(stones, columns, rows, cv2.INTER_LINEAR, borderMode=cv2.BORDER_WRAP), np.float32)


def roof_tiles() -> Floats:
    return np.asarray(blocks(10, 8, 0.5, 2.5, 0.22, 0.1) * (0.55 + 0.6 * (V * 8 % 1)))


def corrugated() -> Floats:
    ribbed: Floats = (1 + 0.22 * np.tanh(3 * np.sin(U * 16 * np.pi))) * (1 + 0.07 * noise(8, 32, 4) + 0.05 * mottle(9))
    return ribbed


def grass() -> Floats:
    blades = 1 + 0.15 * mottle(10, 8, 1) + 0.3 * noise(11, 256, 128) + 0.2 * noise(12, 128, 256)
    coloured: Floats = blades[..., None] * (1 + mottle(13, 8)[..., None] * np.array([0.2, 0.03, 0]))
    return coloured


def soil() -> Floats:
    return np.asarray(
        speckled(14, 0.12, 0.2)
        + 0.16 * mottle(43, 32, 0.8)
        + 0.7 * np.clip(noise(15, 128) - 0.7, 0, 1)
        - np.clip(noise(16, 64) - 0.75, 0, 1)
    )


def sand() -> Floats:
    rippled: Floats = speckled(17, 0.06, 0.12) + 0.09 * np.sin(V * 24 * np.pi + 4 * noise(18, 8))
    return rippled


def rock() -> Floats:
    cracks = np.exp(-abs(mottle(19, 4, 0.5)) * 22)
    layered: Floats = (speckled(20, 0.16, 0.1) + 0.16 * noise(21, 2, 32)) * (1 - 0.3 * cracks)
    return layered


def bark() -> Floats:
    return np.asarray(1 + 0.35 * noise(22, 64, 8) + 0.2 * noise(23, 128, 32) + 0.1 * mottle(24))


def birch_bark() -> Floats:
    return speckled(25, 0.06, 0.04) * (1 - 0.9 * np.clip((noise(26, 8, 32) + 0.3 * noise(27, 32) - 0.5) * 6, 0, 1))


def fabric() -> Floats:
    return np.asarray(1 + 0.08 * noise(28, 256, 32) + 0.08 * noise(29, 32, 256) + 0.04 * mottle(30))


def stripes() -> Floats:
    return np.where(U * 4 % 1 < 0.5, 1, 0.45) * fabric()


def damask() -> Floats:
    across, down = np.cos(U * 8 * np.pi), np.cos(V * 8 * np.pi)
    figure = np.sin(5 * (across + down) + 3 * across * down)
    woven: Floats = (1 + 0.16 * np.tanh(4 * figure)) * speckled(31, 0.02, 0.05)
    return woven


def thicket() -> Floats:
    """Leaves so dense that nothing shows through."""
    return np.asarray(np.clip(0.8 + 0.55 * noise(32, 64) + 0.35 * noise(33, 128) + 0.3 * noise(34, 16), 0.15, 1.6))


def water() -> Floats:
    return np.asarray(1 + 0.14 * noise(35, 16, 64) + 0.08 * noise(36, 4, 16) + np.clip(noise(37, 32, 128) - 0.7, 0, 1))


def window_grid(width: float, height: float) -> Floats:
    """Eight bays by eight storeys of a distant building; the windows take the given shares of a bay."""
    shades, _ = courses(8, 8, 0, 1)
    is_glass = (abs(U * 8 % 1 - 0.5) < width / 2) & (abs(V * 8 % 1 - 0.5) < height / 2) & (abs(U * 8 % 1 - 0.5) > 0.02)
    glass = (0.24 + 0.12 * shades + 0.08 * noise(38, 4))[..., None] * np.array([0.65, 0.95, 1.3])
    return np.where(is_glass[..., None], glass, speckled(39, 0.04, 0.02)[..., None])
