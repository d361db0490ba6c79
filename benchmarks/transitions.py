"""Join real shots with fades, wipes and slides at known frames, and count what the segmenter lets through or loses.

Usage: python -m benchmarks.transitions FOOTAGE_DIR [SEED]
"""

import sys
from itertools import islice
from pathlib import Path

import numpy as np

from rushes.media.container import open_container
from rushes.media.picture import Picture, Resizer, RgbConverter
from rushes.media.source_video import SourceVideo
from rushes.media.ticks import Tick
from rushes.preprocessing.segmenting.glance import glance_at
from rushes.preprocessing.segmenting.shots import judge_shots
from rushes.schemas.config import SegmentConfig

WIDTH, HEIGHT = 192, 144
SIDE_FRAMES = 60
LENGTHS = (2, 6, 12, 25, 50)
PAIRS = 12
_DOWN, _ACROSS = np.indices((HEIGHT, WIDTH, 1))[:2] + 0.5
_RADIUS = np.hypot(_DOWN - HEIGHT / 2, _ACROSS - WIDTH / 2)


def dissolve(first, second, share):
    return first + share * (second - first.astype(np.float32))


TRANSITIONS = {
    "dissolve": dissolve,
    "dissolve within a shot": dissolve,
    "dip to black": lambda first, second, share: (first if share < 0.5 else second) * abs(2 * share - 1),
    "dip to white": lambda first, second, share: 255 - (255 - (first if share < 0.5 else second)) * abs(2 * share - 1),
    "wipe": lambda first, second, share: np.where(share * WIDTH > _ACROSS, second, first),
    "iris": lambda first, second, share: np.where(share * _RADIUS.max() > _RADIUS, second, first),
    "slide": lambda first, second, share: np.hstack([first, second])[:, round(share * WIDTH) :][:, :WIDTH],
}


def read_shot(path):
    resize, to_rgb = Resizer(), RgbConverter()
    with open_container(path) as container:
        ticks = islice(SourceVideo(container).ticks(), 400)
        return np.stack([to_rgb(resize(tick.picture, WIDTH, HEIGHT).to_frame()) for tick in ticks])


def excerpt(shot, frames, random):
    """Played back and forth where the shot is too short."""
    period = 2 * len(shot) - 2
    return shot[np.abs((random.integers(period) + np.arange(frames)) % period - len(shot) + 1)]


def verdicts_of(pictures):
    glances = []
    for rgb in pictures:
        tick = Tick(Picture.from_rgb(np.round(rgb).astype(np.uint8)), is_repeat=False, is_damaged=False)
        glances.append(glance_at(tick, glances[-1] if glances else None))
    return judge_shots(glances, SegmentConfig())


def trial(transition, length, shots, random):
    """How many frames of the transition would be in a clip, and how many clean ones would not."""
    first, second = (excerpt(shot, SIDE_FRAMES + length, random) for shot in shots)
    between = [transition(first[SIDE_FRAMES + i], second[i], (i + 1) / (length + 1)) for i in range(length)]
    verdicts = verdicts_of([*first[:SIDE_FRAMES], *between, *second[length:]])
    stretch = np.cumsum(verdicts.breaks | (verdicts.reasons != ""))
    kept = (verdicts.reasons == "") & np.isin(stretch, stretch[[SIDE_FRAMES // 3, -SIDE_FRAMES // 3]])
    leaked = kept[SIDE_FRAMES:-SIDE_FRAMES].sum()
    return leaked, 2 * SIDE_FRAMES - (kept.sum() - leaked)


def main(folder, seed="0"):
    shots = [read_shot(path) for path in sorted(Path(folder).glob("*.mp4"))]
    print(f"Of {PAIRS} joins: those that leak any frame / over a quarter of the frames / median clean frames lost")
    print(f"{'frames long':<24}", *(f"{length:>10}" for length in LENGTHS))
    for name, transition in TRANSITIONS.items():
        random, cells = np.random.default_rng(int(seed)), []
        for length in LENGTHS:
            pairs = [random.choice(len(shots), 2, replace=False) for _ in range(PAIRS)]
            pairs = [(a, a if "within" in name else b) for a, b in pairs]
            leaked, lost = np.transpose([trial(transition, length, (shots[a], shots[b]), random) for a, b in pairs])
            cells.append(f"{np.count_nonzero(leaked)}/{np.count_nonzero(leaked > length / 4)}/{np.median(lost):.0f}")
        print(f"{name:<24}", *(f"{cell:>10}" for cell in cells))
    mistaken = sum(np.count_nonzero(verdicts_of(shot).reasons != "") for shot in shots)
    print(f"Without any join, {mistaken} of {sum(map(len, shots))} frames are rejected.")


if __name__ == "__main__":
    main(*sys.argv[1:])
