"""Choosing an outfit, and putting a whole figure together."""

from typing import TypeVar

import numpy as np

from rushes.rendering.figures.fabrics import BRIGHT, DENIM, PALE, SOBER, draw_colour, weave
from rushes.rendering.figures.hair import draw_hair_colour, hair
from rushes.rendering.figures.headwear import glasses, hat
from rushes.rendering.figures.legwear import skirt, trousers
from rushes.rendering.figures.outfit import Outfit
from rushes.rendering.figures.physique import Physique
from rushes.rendering.figures.shoes import shoes
from rushes.rendering.figures.skin import skin
from rushes.rendering.figures.surfaces import Piece
from rushes.rendering.figures.tailoring import Dummy
from rushes.rendering.figures.tops import jacket, top

Option = TypeVar("Option")
TOP_PATTERNS = {
    "tee": {"plain": 5, "stripes": 3, "print": 1},
    "shirt": {"plain": 3, "checks": 4, "pinstripes": 2, "print": 1, "denim": 1},
    "jumper": {"knit": 4, "fair_isle": 2, "stripes": 1, "tweed": 1},
    "dress": {"plain": 2, "dots": 2, "print": 3, "stripes": 1, "checks": 1},
}


def dress(body: Physique, random: np.random.Generator) -> list[Piece]:
    outfit, dummy = draw_outfit(body.traits.is_female, random), Dummy(body)
    pieces = top(dummy, outfit, random) + shoes(dummy, outfit, random)
    pieces += (skirt if outfit.has_skirt else trousers)(dummy, outfit, random)
    if outfit.jacket_fabric:
        pieces += jacket(dummy, outfit, outfit.jacket_fabric, random)

    headwear = _choose(random, {"": 17, "cap": 1, "beanie": 1, "brimmed": 1})
    if body.traits.is_female:
        style = _choose(
            random, {"long": 5, "bob": 4, "ponytail": 3, "bun": 0 if headwear else 3, "curls": 2, "swept": 1}
        )
    else:
        style = _choose(random, {"short": 6, "swept": 5, "curls": 2, "shaved": 2, "bob": 0.5, "ponytail": 0.5})
    hair_colour = draw_hair_colour(body.traits, random)
    pieces += skin(body, outfit, hair_colour, random)
    pieces += hair(body, style, hair_colour, bool(headwear), random)
    if headwear:
        pieces += hat(body, headwear, random)
    if random.random() < 0.18:
        pieces += glasses(body, random)
    return pieces


def draw_outfit(is_female: bool, random: np.random.Generator) -> Outfit:
    kind = _choose(random, {"tee": 4, "shirt": 4, "jumper": 3, "dress": 3 * is_female})
    has_skirt = kind == "dress" or (is_female and random.random() < 0.25)
    has_jacket = random.random() < 0.28
    top_fabric = weave(random, _choose(random, TOP_PATTERNS[kind]), draw_colour(random, BRIGHT, PALE, PALE, SOBER))
    leg_pattern = _choose(random, {"denim": 4, "plain": 5, "tweed": 1, "checks": 2 if has_skirt else 0.3})
    leg_palettes = (DENIM,) if leg_pattern == "denim" else (SOBER, BRIGHT) if has_skirt else (SOBER, SOBER, "cfc6b0")
    leg_fabric = top_fabric if kind == "dress" else weave(random, leg_pattern, draw_colour(random, *leg_palettes))
    jacket_pattern = _choose(random, {"plain": 4, "tweed": 2, "denim": 1})
    jacket_colour = draw_colour(random, *((DENIM,) if jacket_pattern == "denim" else (SOBER, SOBER, SOBER, BRIGHT)))

    short, rolled, long = random.uniform(0.65, 0.85), random.uniform(1.25, 1.55), 1.93
    sleeve = long if kind == "jumper" else _choose(random, {short: 6 if kind == "tee" else 2, rolled: 2, long: 2})
    lengths = {0.072: 8, random.uniform(0.15, 0.24): 1.5 * is_female, random.uniform(0.46, 0.5): 1.2}
    return Outfit(
        kind=kind,
        top_fabric=top_fabric,
        leg_fabric=leg_fabric,
        jacket_fabric=weave(random, jacket_pattern, jacket_colour) if has_jacket else None,
        sleeve=long if has_jacket else sleeve,
        neck_drop_m=0.035 if kind == "shirt" else _choose(random, {0.0: 3, 0.025: 1 + is_female, 0.04: is_female}),
        has_v_neck=kind == "shirt" or random.random() < 0.4,
        is_tucked=has_skirt or random.random() < {"tee": 0.2, "shirt": 0.6, "jumper": 0}[kind],
        has_skirt=has_skirt,
        leg_hem_y=random.uniform(0.32, 0.46) if has_skirt else _choose(random, lengths),
        looseness=random.uniform(0.1, 0.8) if is_female else random.uniform(0.35, 1),
    )


def _choose(random: np.random.Generator, odds: dict[Option, float] | dict[Option, int]) -> Option:
    chances = np.array(list(odds.values()), float)
    return list(odds)[random.choice(len(odds), p=chances / chances.sum())]
