"""An epoch's global batches. Every rank works out the same ones by itself, and takes its share of each."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from rushes.schemas.arrays import Bools, Ints
from rushes.trainers.loader.items import Items

SPARES_TRIED = 8
OTHERS_TRIED = 32


class _Purpose(IntEnum):
    MIX, LEAVE_OUT, SHUFFLE, INTERLEAVE, AUGMENT = range(5)


class Bucket(NamedTuple):
    frames: int
    members: Ints


@dataclass(frozen=True)
class EpochOrder:
    items: Items
    batches: Ints
    """(steps, global batch) places in `items`."""
    frames: Ints
    """(steps,)"""
    is_padding: Bools
    chances: Ints
    """For each place in `batches`, 64 random bits from which its window and augmentation follow."""
    spares: Ints
    """The partial batches that this epoch leaves out."""
    stranded: Ints
    """Those that fill no batch even with all others of their size."""

    def __len__(self) -> int:
        return len(self.batches)

    def stand_ins(self, step: int, slot: int) -> Iterator[int]:
        """What may take a damaged item's place. Spares come first, because they are no repeats."""
        item, sizes_px = self.batches[step, slot], self.items.sizes_px
        for group, tries in ((self.spares, SPARES_TRIED), (self.batches.ravel(), OTHERS_TRIED)):
            fits = (self.items.frames[group] >= self.frames[step]) & (sizes_px[group] == sizes_px[item]).all(axis=1)
            is_alone = self.batches.shape[1] == 1  # Then no other item's shape need be matched.
            others = group[(fits | is_alone) & (group != item)]
            yield from _shuffled(others, int(self.chances[step, slot]))[:tries].tolist()


def order_of(items: Items, global_batch: int, seed: int, epoch: int, pad: bool = False) -> EpochOrder:
    buckets, stranded = _buckets(items, _mixed(items, seed, epoch), 1 if pad else global_batch)
    nothing: Ints = np.empty(0, np.int64)
    taken, frames, is_padding, spares = [nothing], [nothing], [nothing > 0], [nothing]
    for number, (length, members) in enumerate(buckets):
        # The ones left out move along a fixed ring, so each epoch leaves out others.
        left_out = 0 if pad else len(members) % global_batch
        ring = np.roll(_shuffled(members, seed, _Purpose.LEAVE_OUT, number), -(epoch * left_out % len(members)))
        kept = _shuffled(ring[left_out:], seed, _Purpose.SHUFFLE, number, epoch)
        # Any that are shorter than their bucket go together, so that they shorten as few batches as can be.
        kept = kept[np.argsort(items.frames[kept] >= length, kind="stable")]
        steps = -(-len(kept) // global_batch)
        taken.append(np.resize(kept, steps * global_batch))
        is_padding.append(np.arange(steps * global_batch) >= len(kept))
        frames.append(items.frames[taken[-1]].reshape(steps, global_batch).min(axis=1, initial=length))
        spares.append(ring[:left_out])
    batches = np.concatenate(taken).reshape(-1, global_batch)
    turns = _shuffled(np.arange(len(batches)), seed, _Purpose.INTERLEAVE, epoch)
    return EpochOrder(
        items=items,
        batches=batches[turns],
        frames=np.concatenate(frames)[turns],
        is_padding=np.concatenate(is_padding).reshape(batches.shape)[turns],
        chances=_random_bits(batches.size, seed, _Purpose.AUGMENT, epoch).reshape(batches.shape),
        spares=np.concatenate(spares),
        stranded=stranded,
    )


def _mixed(items: Items, seed: int, epoch: int) -> Ints:
    """The most items that have the wanted shares without a repeat."""
    if items.weights is None:
        return np.arange(len(items))
    corpora = [(np.flatnonzero(items.corpora == place), weight) for place, weight in enumerate(items.weights) if weight]
    items_per_weight = min(len(members) / weight for members, weight in corpora)
    samples = [
        _shuffled(members, seed, _Purpose.MIX, number, epoch)[: max(round(items_per_weight * weight), 1)]
        for number, (members, weight) in enumerate(corpora)
    ]
    return np.sort(np.concatenate(samples))


def _buckets(items: Items, chosen: Ints, fewest: int) -> tuple[list[Bucket], Ints]:
    """By size and length. Items too few for a batch join others of their size; also returns those that cannot."""
    buckets: list[Bucket] = []
    stranded = [chosen[:0]]
    sizes_px = items.sizes_px[chosen].astype(np.int64)
    size_codes = sizes_px[:, 0] << 32 | sizes_px[:, 1]
    for size_code in np.unique(size_codes):
        of_size, members = chosen[size_codes == size_code], chosen[:0]
        lengths = items.frames[of_size]
        for length in np.unique(lengths)[::-1]:
            members = np.concatenate([members, of_size[lengths == length]])
            if len(members) >= fewest:
                buckets.append(Bucket(int(length), members))
                members = chosen[:0]
        if len(members) == len(of_size):
            stranded.append(members)
        else:
            buckets[-1] = Bucket(buckets[-1].frames, np.concatenate([buckets[-1].members, members]))
    return buckets, np.concatenate(stranded)


def _shuffled(values: Ints, seed: int, *purpose: int) -> Ints:
    return values[np.argsort(_random_bits(len(values), seed, *purpose), kind="stable")]


def _random_bits(count: int, seed: int, *purpose: int) -> Ints:
    """numpy promises the same raw bits in every release, which it does not for its shuffles."""
    return np.random.PCG64(np.random.SeedSequence(seed, spawn_key=purpose)).random_raw(count)
