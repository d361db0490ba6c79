"""Cuts, transitions, freezes and shake at known frames, and the division of long shots."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushes.preprocessing.segmenting.division import divide
from rushes.preprocessing.segmenting.verdicts import Verdicts
from rushes.schemas.config import SegmentConfig
from tests.footage import built, scenery, shifted, timeline, write_video

BLACK = np.zeros((96, 160, 3), np.uint8)


def mixed(first, second, share):
    return (first * (1 - share) + second * share).round().astype(np.uint8)


def wiped(first, second, share):
    return np.where(np.arange(160)[:, None] < share * 160, second, first)


def dipped(first, second, share):
    return mixed(first if share < 0.5 else second, BLACK, 1 - abs(2 * share - 1))


def joined(transition, length, start=100):
    """Frames `start` to `start + length` hold something of both shots."""
    first, second = scenery(1, start + length), scenery(2, 100 + length)
    between = [transition(first[start + i], second[i], (i + 1) / (length + 1)) for i in range(length)]
    return first[:start] + between + second[length:]


TRANSITIONS = {
    f"{transition.__name__}-{length}-at-{start}.mp4": (transition, length, start)
    for transition in (mixed, wiped, dipped)
    for length, start in ((4, 100), (12, 100), (25, 100), (50, 100), (25, 240), (50, 280))
}


def shaken(pictures):
    random = np.random.default_rng(0)
    return [shifted(rgb, *random.normal(0, 4, 2)) for rgb in pictures]


def with_subtitle(pictures):
    for rgb in pictures[60:110]:
        rgb[84:92, 30:130] = 255
    return pictures


@pytest.fixture(scope="module")
def spans(tmp_path_factory):
    folder = tmp_path_factory.mktemp("segmenting")
    long = scenery(3, 200)
    cases = {
        "cuts.mp4": scenery(1, 63) + scenery(2, 71) + scenery(3, 20) + scenery(4, 300),
        "flash.mp4": long[:90] + scenery(9, 1) + long[91:],
        "freeze.mp4": long[:75] + [long[75]] * 50 + long[76:151],
        "shake.mp4": long[:70] + shaken(long[70:130]) + long[130:],
        "barred-shake.mp4": [np.pad(rgb, ((0, 0), (80, 80), (0, 0))) for rgb in shaken(long[:70])],
        "broken-off.mp4": joined(dipped, 50)[:112] + joined(mixed, 25)[115:],
        "pan.mp4": scenery(4, 150, speed_px=5),
        "subtitle.mp4": with_subtitle(scenery(5, 200)),
        "black.mp4": [BLACK] * 60,
        "long.mp4": scenery(6, 1012),
        **{name: joined(*how) for name, how in TRANSITIONS.items()},
    }
    for name, pictures in cases.items():
        write_video(folder / "in" / name, pictures)
    parts = timeline(built(folder / "in", folder / "out"))
    frames = {name: [(round(a * 25), round(b * 25), what) for a, b, what in part] for name, part in parts.items()}
    assert {name: part[-1][1] for name, part in frames.items()} == {name: len(case) for name, case in cases.items()}
    return frames


def kept(spans):
    return np.array([frame for start, end, what in spans if what == "clip" for frame in range(start, end)])


def test_cuts_fall_on_their_frame(spans):
    assert spans["cuts.mp4"][:3] == [(0, 63, "clip"), (63, 134, "clip"), (134, 154, "too_short")]
    assert [what for _, _, what in spans["cuts.mp4"][3:]] == ["clip", "clip"]


def test_one_frame_of_another_shot_is_left_out(spans):
    assert sorted(set(range(200)) - set(kept(spans["flash.mp4"]))) == [90]


@pytest.mark.parametrize("name", TRANSITIONS)
def test_no_clip_holds_a_frame_of_a_transition(spans, name):
    _, length, start = TRANSITIONS[name]
    frames = kept(spans[name])
    assert not ((frames >= start) & (frames < start + length)).any(), spans[name]
    assert len(frames) >= start + 100 - 25, spans[name]  # Up to half a second may go on each side.


def test_a_freeze_is_left_out(spans):
    before, (start, end, reason), after = spans["freeze.mp4"]
    assert (before[2], reason, after[2]) == ("clip", "frozen", "clip")
    assert (start, end) == pytest.approx((75, 125), abs=1)


def test_shake_is_left_out(spans):
    frames = kept(spans["shake.mp4"])
    assert "shake" in {what for _, _, what in spans["shake.mp4"]}
    assert not ((frames > 73) & (frames < 127)).any()
    assert len(frames) > 125


def test_black_bars_do_not_hide_shake(spans):
    assert spans["barred-shake.mp4"] == [(0, 70, "shake")]


def test_a_fade_or_dissolve_that_a_cut_interrupts_is_left_out(spans):
    lost = set(range(222)) - set(kept(spans["broken-off.mp4"]))
    assert set(range(100, 122)) <= lost <= set(range(90, 132))


@pytest.mark.parametrize("name", ["pan.mp4", "subtitle.mp4"])
def test_one_lively_shot_stays_whole(spans, name):
    assert [what for _, _, what in spans[name]] == ["clip"]


def test_a_black_picture_is_blank(spans):
    assert spans["black.mp4"] == [(0, 60, "blank")]


def test_a_long_shot_loses_no_tail(spans):
    assert all(what == "clip" and 50 <= end - start <= 250 for start, end, what in spans["long.mp4"])


def pieces_of(verdicts):
    return list(divide(verdicts, lambda start, end: np.ones((end - start,) * 2, bool), SegmentConfig(), is_final=True))


def test_a_shot_is_divided_where_it_is_calm():
    verdicts = Verdicts.clean(400)
    verdicts.unrest[:] = 1
    verdicts.unrest[168:173] = 0
    assert pieces_of(verdicts) == [(0, 170, ""), (170, 400, "")]


@given(st.lists(st.tuples(st.integers(1, 560), st.booleans()), min_size=1, max_size=4), st.integers(0, 99))
def test_division_keeps_every_usable_frame_and_crosses_no_cut(shots, seed):
    lengths = [length for length, _ in shots]
    shot_of = np.repeat(np.arange(len(shots)), lengths)
    verdicts = Verdicts.clean(len(shot_of))
    verdicts.breaks[1:] = np.diff(shot_of) > 0
    verdicts.unrest[:] = np.random.default_rng(seed).uniform(0, 5, len(shot_of))
    verdicts.reject(np.repeat([is_bad for _, is_bad in shots], lengths), "shake")
    pieces = pieces_of(verdicts)
    assert [piece.start for piece in pieces] + [len(shot_of)] == [0] + [piece.end for piece in pieces]
    clips = [(start, end) for start, end, reason in pieces if not reason]
    assert all(50 <= end - start <= 250 and shot_of[start] == shot_of[end - 1] for start, end in clips)
    assert sum(end - start for start, end in clips) == sum(n for n, is_bad in shots if n >= 50 and not is_bad)
