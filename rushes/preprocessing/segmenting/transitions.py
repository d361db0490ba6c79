"""Frames that hold something of an earlier and a later picture: fades and dissolves, wipes, and slides."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from rushes.preprocessing.segmenting.glance import colour_differences
from rushes.preprocessing.segmenting.series import runs
from rushes.schemas.arrays import Bools, Floats, Ints, Pixels

REACHES = (1, 2, 4, 8, 16, 25)
MAX_TRANSITION_FRAMES = 60
# Contrast is the squared distance between two pictures over their energy: 1 if unrelated, 0.04 if a quarter darker.
MIN_BLEND_CONTRAST, UNRELATED_CONTRAST = 0.04, 0.7
# A small movement is nearly a blend too, so the more alike the two pictures, the purer the blend must be.
BLEND_RESIDUAL_PER_CONTRAST, MAX_BLEND_RESIDUAL = 0.4, 0.3
MIN_WASHED_OUT_SHARE = 0.5
CALM_SIDE_SHARE = 0.5
MAX_SAG_MISFIT = 0.1
MIN_PACE_SHARE = 0.2
MIN_PALING, MIN_PALING_RATE, MAX_PALING_STEP_CONTRAST = 0.15, 0.008, 0.08
MIN_SWITCH, SWITCH_RATIO = 10, 4
MIN_SWITCHING_SHARE, MIN_WIPED_SHARE = 0.002, 0.5
MAX_SHARE_BESIDE_CUT = 0.1
MIN_SLIDE_CONTRAST, MIN_REPLACED_SHARE = 0.05, 0.75


def find_transitions(details: Floats, thumbs: Pixels, cuts: Bools) -> Bools:
    """`details` is (T, pixels) and `thumbs` (T, H, W, 3)."""
    gram = (details @ details.T).astype(np.float64)
    energies = np.diag(gram)
    distances = np.maximum(energies[:, None] + energies - 2 * gram, 1e-9)
    contrasts = distances / (energies[:, None] + energies + details.shape[1])  # A grey level of noise for each pixel.
    pixels = thumbs.reshape(len(thumbs), -1, 3)
    blends = _blends(energies, distances, contrasts, cuts) | _broken_off_blends(energies, contrasts, cuts)
    return blends | _wipes(pixels, contrasts, cuts) | _slides(pixels, contrasts, cuts)


def _blends(energies: Floats, distances: Floats, contrasts: Floats, cuts: Bools) -> Bools:
    shots = np.cumsum(cuts)
    candidates, sags = [], np.zeros(len(energies), bool)
    for reach in (reach for reach in REACHES if 2 * reach < len(energies)):
        now = np.arange(reach, len(energies) - reach)
        before, after = now - reach, now + reach
        is_uncut = (shots[before] == shots[after]) | (reach <= 2)  # The steps of a very short blend pass for cuts.
        mixtures = now[is_uncut & _is_mixture(energies, distances, contrasts, now, reach)]
        candidates += [(distances[frame - reach, frame + reach], frame, reach) for frame in mixtures]
        sagging = is_uncut & (contrasts[before, after] > UNRELATED_CONTRAST) & _sags_like_a_dissolve(energies, reach)
        for frame in now[sagging]:
            sags[frame - reach : frame + reach + 1] = True
    found = np.zeros(len(energies), bool)
    for _, frame, reach in sorted(candidates, reverse=True):  # The widest view of a blend measures it best.
        if not found[frame]:
            found[_blend_extent(energies, distances, frame, reach)] = True
    return found | sags


def _is_mixture(energies: Floats, distances: Floats, contrasts: Floats, now: Ints, reach: int) -> Bools:
    """Whether each frame lies midway on the straight line between those `reach` before and after it."""
    before, after = now - reach, now + reach
    distance, contrast = distances[before, after], contrasts[before, after]
    mix = 0.5 + (distances[now, before] - distances[now, after]) / (2 * distance)
    residual = distances[now, before] / distance - mix**2
    # Mixing two pictures washes out their detail by a known amount. Motion keeps it.
    washed_out = (1 - mix) * energies[before] + mix * energies[after] - energies[now]
    # Between like pictures that amount is slight, so the change must also stand out from that on one side.
    earlier, later = np.maximum(before - 2 * reach, 0), np.minimum(after + 2 * reach, len(energies) - 1)
    sides = np.minimum(
        np.where(before - earlier >= reach, distances[earlier, before], np.inf),
        np.where(later - after >= reach, distances[after, later], np.inf),
    )
    return np.asarray(
        (np.abs(mix - 0.5) < 0.2)
        & (contrast > MIN_BLEND_CONTRAST)
        & (residual < np.minimum(BLEND_RESIDUAL_PER_CONTRAST * contrast, MAX_BLEND_RESIDUAL))
        & (washed_out > MIN_WASHED_OUT_SHARE * mix * (1 - mix) * distance)
        & ((contrast > UNRELATED_CONTRAST) | (sides < CALM_SIDE_SHARE * distance))
    )


def _sags_like_a_dissolve(energies: Floats, reach: int) -> Bools:
    """Where both shots move too much to be compared, their detail still dips along a known parabola."""
    windows = sliding_window_view(energies, 2 * reach + 1)
    share = np.linspace(0, 1, 2 * reach + 1)
    expected = (1 - share) ** 2 * windows[:, :1] + share**2 * windows[:, -1:]
    misfit = np.sqrt(((windows - expected) ** 2).mean(axis=1))
    return np.asarray((misfit < MAX_SAG_MISFIT * windows[:, [0, -1]].min(axis=1)) & (reach >= 8))


def _blend_extent(energies: Floats, distances: Floats, inside: int, reach: int) -> slice:
    """Grow from a frame while the picture keeps its pace from the one toward the other, or its detail comes back."""
    before, after = inside - reach, inside + reach
    distance = distances[before, after]
    progress = (distances[before] - distances[after]) / (2 * distance)
    min_pace = MIN_PACE_SHARE * max(float(np.median(np.diff(progress)[before:after])), 1 / (2 * reach))
    ends = []
    for step in (-1, 1):
        end = inside
        while 0 <= end + step < len(energies):
            # Two steps at a time, since a source may show each picture twice.
            ahead = min(max(end + 2 * step, 0), len(energies) - 1)
            is_progressing = step * (progress[ahead] - progress[end]) > 2 * min_pace
            if not is_progressing and energies[ahead] - energies[end] < 2 * MIN_PACE_SHARE * distance / reach:
                break
            end += step
        ends.append(end)
    return slice(ends[0], ends[1] + 1)


def _broken_off_blends(energies: Floats, contrasts: Floats, cuts: Bools) -> Bools:
    """A fade or dissolve that a cut or the file's end interrupts: the picture pales steadily up to its last frame."""
    found = np.zeros(len(cuts), bool)
    strengths = np.log(energies + 1) / 2
    for _, start, end in runs(list(np.cumsum(cuts))):
        for inward in (np.arange(start, end), np.arange(end - 1, start - 1, -1)):
            frames = inward[:MAX_TRANSITION_FRAMES]
            is_recovering = strengths[frames[2:]] - strengths[frames[:-2]] > 2 * MIN_PALING_RATE
            length = int(np.argmin(np.append(is_recovering, False))) + 1
            ramp = frames[: length + 1]
            # Motion blur pales a picture too, but only one that changes fast.
            is_calm = length > 2 and np.median(contrasts[ramp[:-1], ramp[1:]]) < MAX_PALING_STEP_CONTRAST
            found[ramp] |= is_calm and strengths[ramp[-1]] - strengths[ramp[0]] > MIN_PALING
    return found


def _wipes(pixels: Pixels, contrasts: Floats, cuts: Bools) -> Bools:
    """In a wipe each pixel has a cut of its own, but not all in the same frame."""
    found = np.zeros(len(cuts), bool)
    if len(cuts) < 2:
        return found
    steps = colour_differences(pixels[1:], pixels[:-1])
    padded = np.pad(steps, ((3, 3), (0, 0)))  # The next step is left out: the edge takes two to cross a pixel.
    usual = np.maximum(np.maximum(padded[:-6], padded[1:-5]), np.maximum(padded[5:-1], padded[6:]))
    switched = (steps > MIN_SWITCH) & (steps // SWITCH_RATIO > usual)
    shares = np.count_nonzero(switched, axis=1) / switched.shape[1]
    beside = np.convolve(shares, [1, 0, 1])[1:-1]
    shares[cuts[1:] & (beside < MAX_SHARE_BESIDE_CUT)] = 0  # A cut beside more switching is a step of a short wipe.
    for is_busy, start, end in runs(list(shares > MIN_SWITCHING_SHARE)):
        if is_busy and switched[start:end].any(axis=0).mean() > MIN_WIPED_SHARE:
            first, last = start + np.searchsorted(np.cumsum(shares[start:end]) / shares[start:end].sum(), [0.1, 0.9])
            margin = (last - first + 1) // 2
            low, high = max(first - margin, start), min(last + margin + 1, end)
            if 0 < last - first < MAX_TRANSITION_FRAMES and contrasts[low, high] > UNRELATED_CONTRAST:
                found[max(low - margin // 4, 0) : high + 1 + margin // 4] = True
    return found


def _slides(pixels: Pixels, contrasts: Floats, cuts: Bools) -> Bools:
    """A short rush between two calm stretches that replaces the whole picture: a slide, a zoom or a whip pan."""
    found = np.zeros(len(cuts), bool)
    for is_fast, start, end in runs(list(np.diagonal(contrasts, 1) > MIN_SLIDE_CONTRAST)):
        is_bounded = start > 0 and end < len(cuts) - 1 and not cuts[start + 1 : end + 1].any()
        if is_fast and is_bounded and end - start <= MAX_TRANSITION_FRAMES:
            replaced = (colour_differences(pixels[[start]], pixels[[end]]) > MIN_SWITCH).mean()
            found[start : end + 1] = contrasts[start, end] > UNRELATED_CONTRAST and replaced > MIN_REPLACED_SHARE
    return found
