"""Splits of footage: nothing that is linked is parted, and nothing that is stored moves."""

from collections import Counter
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rushes.schemas.selection_config import FootageSplitsConfig
from rushes.shards.footage_splits import Candidate, place_sources
from rushes.shards.source_table import SourceRow

THIRDS = {"val": 0.33, "test": 0.33}


def row(key, **fields):
    return SourceRow(**{"source_key": key, "file_key": key, "source": f"/{key}.mp4", **fields})


def placed(rows, absent=(), shares=THIRDS):
    return place_sources([one if isinstance(one, Candidate) else Candidate(one) for one in rows], absent, shares)


def are_linked(one, other):
    named = (getattr(one, name) and getattr(one, name) == getattr(other, name) for name in ("person", "recording"))
    return any(named) or one.file_key == other.file_key or set(one.copy_groups) & set(other.copy_groups)


names = st.sampled_from(["", "", "", *"abcdefgh"])
footage = st.lists(st.tuples(names, names, names, names), max_size=14).map(
    lambda fields: [
        row(f"s{number}", person=person, recording=recording, file_key=file or f"s{number}", copy_groups=tuple(copies))
        for number, (person, recording, file, copies) in enumerate(fields)
    ]
)


@given(footage, st.lists(st.integers(0, 14), max_size=3))
def test_as_footage_is_added_no_source_moves_or_is_lost_and_no_link_crosses_splits(rows, steps):
    stored = {}
    for count in [*sorted(steps), len(rows), len(rows)]:
        present = [one._replace(split=stored.get(one.source_key)) for one in rows[:count]]
        placement = placed(present)
        assert stored.items() <= placement.splits.items()
        assert len(placement.splits) + len(placement.refused) == len(present)
        stored = placement.splits
        for one, other in combinations([one for one in present if one.source_key in stored], 2):
            assert not are_linked(one, other) or stored[one.source_key] == stored[other.source_key]


@given(footage)
def test_a_first_run_refuses_nothing_whatever_the_order(rows):
    assert not placed(rows).refused
    assert placed(rows) == placed(rows[::-1])


def test_people_are_dealt_by_the_shares_and_by_their_names_alone():
    rows = [row(f"s{number}", person=f"p{number // 2}") for number in range(4000)]
    shares = {"val": 0.1, "test": 0.2}
    splits = placed(rows, shares=shares).splits
    assert Counter(splits.values()) == pytest.approx({"train": 2800, "val": 400, "test": 800}, abs=100)
    assert placed(rows[::7], shares=shares).splits.items() <= splits.items()


def test_a_new_source_that_joins_two_splits_is_refused_with_its_copies():
    rows = [
        row("a", person="ann", split="train"),
        row("b", recording="youtube/x", split="val"),
        row("new", person="Ann", recording="youtube/x", copy_groups=("g",)),
        row("other", copy_groups=("g",)),
    ]
    placement = placed(rows)
    assert placement.splits == {"a": "train", "b": "val"}
    why = ("split_conflict", "person ann is in train but recording youtube/x is in val")
    assert placement.refused == {"new": why, "other": why}


def test_stored_sources_that_turn_out_to_be_linked_leave_train_and_do_not_move():
    placement = placed([row("a", person="ann", split="train"), row("b", person="ann", split="test")])
    assert placement.splits == {"b": "test"} and list(placement.refused) == ["a"]


def test_a_person_or_a_path_keeps_its_side_while_the_old_source_is_gone():
    absent = [row("old", person="ann", split="val"), row("before", source="/talk.mp4", split="test")]
    rows = [row("new", person="ann"), row("after", source="/talk.mp4")]
    assert placed(rows, absent, {"val": 0, "test": 0}).splits == {"new": "val", "after": "test"}


def test_a_benchmark_stays_whole_and_what_is_linked_to_it_is_in_no_split():
    rows = [
        Candidate(row("bench", name="Clip+x", recording="youtube/x"), "test", is_benchmark=True),
        row("same-video", recording="youtube/x", person="ann", split="train"),
        row("same-person", person="ann"),
        row("stranger"),
    ]
    placement = placed(rows, shares={"val": 0, "test": 0})
    assert placement.splits == {"bench": "test", "stranger": "train"}
    assert {reason for reason, _ in placement.refused.values()} == {"in_benchmark"}


def test_small_sets_are_all_train_and_a_benchmark_is_the_only_test_set():
    assert FootageSplitsConfig().shares(999, has_benchmark=False) == {"val": 0, "test": 0}
    assert FootageSplitsConfig().shares(1000, has_benchmark=False) == {"val": 0.02, "test": 0.02}
    assert FootageSplitsConfig().shares(1000, has_benchmark=True) == {"val": 0.02, "test": 0}
    assert FootageSplitsConfig(val_share=0.5).shares(3, has_benchmark=False) == {"val": 0.5, "test": 0}
