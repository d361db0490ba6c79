"""Filters and the best N, from stored scores."""

import operator
from collections.abc import Sequence

import numpy as np

from rushes.preprocessing.selection.pool import Pool
from rushes.schemas.arrays import Bools, Floats, Ints
from rushes.schemas.selection_config import DEFAULT_RANKING, Filter

COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def failed_filters(pool: Pool, filters: Sequence[Filter], is_judged: Bools) -> dict[int, str]:
    """For each clip that fails one, the first, in words."""
    failures: dict[int, str] = {}
    for rule in filters:
        scores = pool.score(rule.score)
        for clip in np.flatnonzero(is_judged & ~COMPARISONS[rule.comparison](scores, rule.limit)).tolist():
            failures.setdefault(clip, f"needs {rule}, has {'none' if np.isnan(scores[clip]) else scores[clip]}")
    return failures


def best_first(pool: Pool, clips: Ints, rank_by: Sequence[str]) -> Ints:
    """Corpora take turns, and within each its people do, each with their best clip left. Any first N are balanced."""
    corpora = pool.corpora[clips]
    shortfall = np.zeros(len(clips))
    for name in rank_by or DEFAULT_RANKING:
        scores = pool.score(name.removeprefix("-"))[clips]
        shortfall += _share_above(-scores if name.startswith("-") else scores, corpora)
    turn_of_person = _place_in_group(pool.people[clips], shortfall)
    turn_of_corpus = _place_in_group(corpora, turn_of_person, shortfall)
    return np.asarray(clips[np.lexsort((shortfall, turn_of_corpus))])


def _share_above(scores: Floats, corpora: Ints) -> Floats:
    """The share of each clip's corpus that scores higher, which puts every score on one scale."""
    scores, shares = np.nan_to_num(scores, nan=-np.inf), np.zeros(len(scores))
    order = np.argsort(corpora, kind="stable")
    for members in np.split(order, np.flatnonzero(np.diff(corpora[order])) + 1):
        at_most = np.searchsorted(np.sort(scores[members]), scores[members], side="right")
        shares[members] = 1 - at_most / max(len(members), 1)
    return shares


def _place_in_group(groups: Ints, *keys: Floats | Ints) -> Ints:
    order = np.lexsort((*reversed(keys), groups))
    places = np.empty(len(groups), np.int64)
    places[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return places
