"""The order of an epoch, and resuming in it."""

import json
import tracemalloc
from collections import Counter
from itertools import islice

import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

import rushes
from rushes.schemas.errors import DatasetError, UsageError
from rushes.trainers.loader.items import Items
from rushes.trainers.loader.order import order_of
from tests.loader_sets import change_index, clip_key, contents, damage, marks, multiply, portraits

LENGTHS = [12, 9, 5, 13, 14, 7, 9, 10, 6, 11, 9, 5, 12, 8, 10, 9, 6]
SHAPES = st.lists(st.tuples(st.sampled_from([5, 9, 49]), st.sampled_from([64, 96])), min_size=1, max_size=80)
SEEDS = st.integers(0, 2**40)


def items_with(shapes, corpora=None, weights=None):
    frames, widths = np.array(shapes).T
    zeros, sizes_px = np.zeros_like(frames), np.column_stack([widths, widths])
    return Items(np.arange(len(frames)), zeros, frames, sizes_px, zeros if corpora is None else corpora, weights)


@pytest.fixture(scope="module")
def faces(tmp_path_factory):
    return portraits(tmp_path_factory.mktemp("faces"), LENGTHS, per_shard=9)


@given(SHAPES, st.integers(1, 9), SEEDS, st.integers(0, 1000))
def test_an_epoch_has_no_repeat_one_shape_a_step_and_leaves_out_little(shapes, global_batch, seed, epoch):
    items = items_with(shapes)
    order = order_of(items, global_batch, seed, epoch)
    taken = order.batches.ravel().tolist()
    assert len(set(taken)) == len(taken)
    for batch, frames in zip(order.batches, order.frames, strict=True):
        assert len(set(items.sizes_px[batch, 0])) == 1 and frames in (5, 9, 49) and frames <= items.frames[batch].min()
    for width in (64, 96):
        of_size = [shape for shape in shapes if shape[1] == width]
        left_out = len(of_size) - sum(shapes[item][1] == width for item in taken)
        assert left_out <= len(set(of_size)) * (global_batch - 1)


@given(SHAPES, st.integers(1, 9), SEEDS, st.integers(0, 1000))
def test_what_one_epoch_leaves_out_the_next_one_takes(shapes, global_batch, seed, epoch):
    orders = [order_of(items_with(shapes), global_batch, seed, epoch + step) for step in (0, 1)]
    widths = Counter(width for _, width in shapes)
    usable = {item for item, (_, width) in enumerate(shapes) if widths[width] >= global_batch}
    assert {*orders[0].batches.ravel(), *orders[1].batches.ravel()} == usable
    assert len(orders[0]) == len(orders[1])


@given(SHAPES, st.integers(1, 9), SEEDS)
def test_padding_gives_each_item_once_at_its_own_length(shapes, global_batch, seed):
    order = order_of(items := items_with(shapes), global_batch, seed, 0, pad=True)
    assert sorted(order.batches[~order.is_padding]) == list(range(len(shapes)))
    assert (items.frames[order.batches] == order.frames[:, None]).all()


def test_shuffling_is_global_and_mixes_the_buckets():
    items = items_with([(49, 64)] * 3000 + [(9, 64)] * 1000)
    first, second, reseeded = (order_of(items, 8, seed, epoch) for seed, epoch in ((0, 0), (0, 1), (1, 0)))
    places = [np.argsort(order.batches.ravel()) for order in (first, second, reseeded)]
    assert np.abs(np.corrcoef([np.arange(4000), *places]) - np.eye(4)).max() < 0.1
    assert 0.1 < (places[0] % 8 == places[1] % 8).mean() < 0.15  # No item stays on its rank.


def test_the_order_is_the_same_in_every_release():
    assert order_of(items_with([(9, 64)] * 7), 2, seed=3, epoch=1).batches.tolist() == [[1, 0], [5, 3], [6, 2]]


def test_corpora_mix_by_weight_through_another_subsample_each_epoch(tmp_path):
    multiply(portraits(tmp_path, [1]), 60)
    change_index(tmp_path, lambda table: table.append_column("corpus", pa.array(["a"] * 40 + ["b"] * 10 + ["c"] * 10)))
    loader = rushes.Loader(tmp_path, weights={"a": 2, "b": 1, "c": 0}, batch_size=5, signals=["video"])
    epochs = [{int(key[:16], 16) for batch in loader for key in batch["key"]} for _ in range(2)]
    for numbers in epochs:
        assert sum(number < 40 for number in numbers) == 20 and numbers - set(range(40)) == set(range(40, 50))
    assert epochs[0] != epochs[1]
    with pytest.raises(UsageError, match=r"\['a', 'b', 'c'\]"):
        rushes.Loader(tmp_path, weights={"a": 1, "d": 1})


def job(root, world_size, workers=0, global_batch=6):
    size = global_batch // world_size
    return [
        rushes.Loader(root, frames=9, batch_size=size, workers=workers, rank=rank, world_size=world_size)
        for rank in range(world_size)
    ]


def steps(loaders, count=None):
    """Global batches."""
    ranks = [[contents(batch) for batch in islice(loader, count)] for loader in loaders]
    return [[item for batch in step for item in batch] for step in zip(*ranks, strict=True)]


@pytest.mark.parametrize(("world_size", "workers", "stop"), [(1, 3, 1), (2, 0, 0), (3, 1, 2), (6, 2, 1)])
def test_a_state_resumes_exactly_on_other_ranks_and_workers(faces, world_size, workers, stop):
    whole, interrupted, resumed = job(faces, 1), job(faces, 2, workers=2), job(faces, world_size, workers)
    expected = [steps(whole) for _ in range(3)]
    assert expected[0] != expected[1] and steps(interrupted) == expected[0]
    before = steps(interrupted, stop)
    assert interrupted[0].state_dict() == interrupted[1].state_dict()
    for loader in resumed:
        loader.load_state_dict(json.loads(json.dumps(interrupted[0].state_dict())))
        loader.set_epoch(1)  # As training loops do.
    assert before + steps(resumed) == expected[1] and steps(resumed) == expected[2]


def test_a_loader_made_before_its_process_group_does_not_give_all_ranks_the_same(faces, monkeypatch):
    early, alone = rushes.Loader(faces, frames=9), rushes.Loader(faces, frames=9, world_size=1)
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(f"torch.distributed.{name}", lambda value=value: value)
    with pytest.raises(UsageError, match="before its job of 2 ranks"):
        iter(early)
    assert len(list(alone)) == len(LENGTHS) and len(list(rushes.Loader(faces, frames=9))) == len(LENGTHS) // 2


def test_a_state_survives_repacking_but_no_change_of_samples_or_settings(faces, tmp_path):
    (loader,) = job(faces, 1)
    steps([loader], 1)
    state = loader.state_dict()
    change_index(portraits(tmp_path, LENGTHS, per_shard=2), lambda table: table.sort_by([("key", "descending")]))
    (repacked,) = job(tmp_path, 1)
    repacked.load_state_dict(state)
    assert steps([repacked]) == steps([loader])
    change_index(tmp_path, lambda table: table.slice(1))
    with pytest.raises(DatasetError, match="has changed"):
        job(tmp_path, 1)[0].load_state_dict(state)
    with pytest.raises(UsageError, match="global batch = 6, not 4"):
        job(faces, 2, global_batch=4)[0].load_state_dict(state)
    with pytest.raises(UsageError, match="no step 99"):
        loader.load_state_dict(state | {"step": 99})


def test_batches_that_are_kept_are_not_overwritten(tmp_path):
    loader = rushes.Loader(multiply(portraits(tmp_path, [9] * 3, size=(128, 128)), 30), frames=9, signals=["video"])
    kept = [(batch["key"][0], batch["video"][0, 2:].numpy()) for batch in islice(loader, 0, None, 2)]
    assert all(marks(video[0]).tolist() == [int(key[:16], 16) % 3, 0, 2] for key, video in kept)


@pytest.mark.parametrize("fault", ["flipped", "flipped, without checksums", "missing shard", "cut shard"])
def test_a_damaged_sample_is_named_and_another_takes_its_place(tmp_path, fault, caplog):
    portraits(tmp_path, [9, 9, 9, 9, 9], per_shard=1)
    shard = tmp_path / "shards/train-000002.tar"
    if fault == "missing shard":
        shard.unlink()
    elif fault == "cut shard":
        shard.write_bytes(shard.read_bytes()[:2000])
    else:
        damage(tmp_path, clip_key(2), "normal.mp4")
    if "without" in fault:
        members = pa.list_(pa.struct([("name", pa.string()), ("offset", pa.int64()), ("size", pa.int64())]))
        change_index(tmp_path, lambda t: t.drop("members").append_column("members", t["members"].cast(members)))
    loaders = job(tmp_path, 2, workers=2, global_batch=2)
    for _ in range(2):
        keys = [key for step in steps(loaders) for key, *_ in step]
        assert sorted(keys) == [clip_key(number) for number in (0, 1, 3, 4)]
    assert f"{clip_key(2)} in {shard} is damaged" in caplog.text


def test_a_lone_long_clip_may_be_damaged_but_not_all_clips(tmp_path):
    damage(portraits(tmp_path, [9, 5]), clip_key(0), "mp4")
    assert sorted(bool(batch["stand_in"]) for batch in rushes.Loader(tmp_path)) == [False, True]
    damage(tmp_path, clip_key(1), "mp4")
    with pytest.raises(DatasetError, match="no sound sample"):
        list(rushes.Loader(tmp_path))


def test_in_100_000_samples_resuming_reads_nothing_before_and_memory_is_flat(tmp_path, monkeypatch):
    multiply(portraits(tmp_path, [1], size=(16, 16)), 100_000)
    loader, readings = rushes.Loader(tmp_path, batch_size=10, workers=0, signals=["video"]), Counter()
    loader.load_state_dict(loader.state_dict() | {"step": 9_930})
    read = loader._source.reading
    monkeypatch.setattr(loader._source, "reading", lambda *task: readings.update("x") or read(*task))
    batches, used = iter(loader), []
    tracemalloc.start()
    try:
        for count in (20, 49):
            assert sum(1 for _ in islice(batches, count)) == count
            used.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert len(list(batches)) == 1 and readings["x"] == 700
    assert used[1] - used[0] < 100_000
