"""The colours that the objects of one place share, and the dice that vary them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from rushes.rendering.environments.kit import surfaces as s
from rushes.rendering.environments.kit.model import Model
from rushes.rendering.environments.kit.surfaces import Paint

Choice = TypeVar("Choice")
PALETTES = (
    (0x35566E, 0xC9A04A, 0xB8B0A0, 0x8A4634),
    (0x4E6B50, 0xD2C4A4, 0xA85A38, 0x50463C),
    (0x7C2E34, 0xCDBFA8, 0x39485A, 0xA88648),
    (0x2F6E72, 0xD88A60, 0xD6D0C2, 0x4A4E56),
    (0x6A5A7E, 0xB9A7A0, 0x8FA08A, 0x3C4058),
    (0x8A8E92, 0xD0A838, 0x30445C, 0xC4C0B8),
)
BRIGHTS = (0xB83228, 0x2860A8, 0xE0B028, 0x2E8050, 0xD86E24, 0xDCDCD6, 0x28909C)
WOODS = (0xB08A5A, 0x8A6038, 0x62422A, 0xC2A478, 0x7A4A30)


@dataclass
class Look:
    rng: np.random.Generator
    palette: Sequence[int]
    wood: Paint
    metal: Paint
    greens: Sequence[int] = (0x587E34, 0x6A8C3A, 0x486E34, 0x7A9440)

    @classmethod
    def drawn(cls, rng: np.random.Generator) -> "Look":
        metal = s.METAL(int(rng.choice([0x303236, 0x8C9094, 0x3A4440])))
        return cls(rng, PALETTES[rng.integers(len(PALETTES))], s.WOOD(int(rng.choice(WOODS))), metal)

    def between(self, low: float, high: float) -> float:
        return float(self.rng.uniform(low, high))

    def count(self, least: int, most: int) -> int:
        return int(self.rng.integers(least, most + 1))

    def chance(self, probability: float) -> bool:
        return self.rng.random() < probability

    def pick(self, *choices: Choice) -> Choice:
        return choices[self.rng.integers(len(choices))]

    def cell(self) -> int:
        """Any picture from a sheet."""
        return self.count(0, 15)

    def cloth(self) -> Paint:
        return s.FABRIC(self.pick(*self.palette))

    def accent(self) -> Paint:
        return s.PLAIN(self.pick(*self.palette))

    def bright(self, surface: s.Surface = s.PLAIN) -> Paint:
        return surface(self.pick(*BRIGHTS))

    def green(self, surface: s.Surface) -> Paint:
        return surface(self.pick(*self.greens))


Maker = Callable[[Look], Model]
