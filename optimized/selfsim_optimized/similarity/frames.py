"""For `nearest`: which entries of the `sphere` a range must try, and trying them.

At an angle θ from the range, every residual has ‖e‖₂ ≥ sin θ. The least-squares one sums to zero,
so its 1-norm is √2 · sin θ or more, and any other's is 2 / √3 · sin θ or more. So a range's ceiling
confines the winner to a cap. Its *frame* is the square of the grid that holds that cap.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    bits,
    counting,
    least_lane,
    load,
    lowest_bit,
    smallest,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.best import (
    NOTES,
    Search,
    ceiling,
    note,
    note_for_later,
    settle,
)
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.fitting import LAD, MAE
from selfsim_optimized.similarity.pools import (
    apart,
    in_class,
    may_accept,
)
from selfsim_optimized.similarity.sphere import (
    MARGIN,
    Sphere,
    cell_of,
    entries_at,
    sizes_of,
)

EVERYWHERE = 2.0
SLOTS, CROWDED = 64, 16
"""Ranges that go together, and the vectors that the frame of one of them may fill."""


class Batch(NamedTuple):
    """Some ranges, each in a *slot*."""

    points: Span
    """Three planes."""
    limits: Span
    """No domain can win whose size, as `sizes_of` gives it, is larger."""
    floors: Span
    """A limit stays above this, to keep every acceptable domain."""
    frames: Span
    """Four planes for the first and last line and column, and four for the opposite point's."""
    reach: Span
    slots: Span
    firsts: Span
    """The slot and the first entry of each vector to scan."""
    sizes: Span
    left: Span
    """The places in that list of the vectors that hold a possible winner."""
    alone: Span
    """The slots whose frames are crowded."""
    centres: Span
    """Four planes: the middle entry of each vector, and how much smaller another's size can be."""
    middles: Span
    """Their positions. The last element says whether they have been found."""
    plane: int
    keys: Span
    """Of eq. 11, by entry."""


@lean_inlined
def point_of(batch: Batch, slot: int) -> Vec:
    x, y, z = batch.points[slot], batch.points[SLOTS + slot], batch.points[2 * SLOTS + slot]
    return splat(x, WIDTH), splat(y, WIDTH), splat(z, WIDTH)


@lean_inlined
def reach_for(limits: Vec, measure: int) -> Vec:
    """The distance within which the winner or its negative must lie."""
    sine = limits * (0.7072 if measure == MAE else 0.8661 if measure == LAD else 1.0) + MARGIN
    return where(sine < 1, sine * (1 + 0.42 * sine * sine), EVERYWHERE)  # 2·sin(θ/2) or more


@lean_inlined
def set_frames(sphere: Sphere, batch: Batch, slot: int, reach: Vec) -> None:
    x, y = load(batch.points, slot, reach), load(batch.points, SLOTS + slot, reach)
    store(batch.reach, slot, reach)
    for side in range(2):
        frame = batch.frames + (4 * side * SLOTS + slot)
        store(frame, 0, cell_of(sphere.down, x - reach))
        store(frame, SLOTS, cell_of(sphere.down, x + reach))
        store(frame, 2 * SLOTS, cell_of(sphere.across, y - reach))
        store(frame, 3 * SLOTS, cell_of(sphere.across, y + reach))
        x, y = 0.0 - x, 0.0 - y


@lean_inlined
def list_run(batch: Batch, slot: int, first: int, stop: int, count: int) -> int:
    vectors = stop - first + WIDTH - 1 >> lowest_bit(WIDTH)
    for at in range(0, max(vectors, 1), 4):  # those past the last are overwritten
        store(batch.slots, count + at, splat(np.int32(slot), 4))
        store(batch.firsts, count + at, (counting(4) + at) * WIDTH + first)
    return int(count + vectors)


@lean_inlined
def list_frame(sphere: Sphere, batch: Batch, slot: int, size: int, count: int, most: int) -> int:
    """List the vectors of a range's frames after `count` others. It gives up beyond `most`."""
    reach = batch.reach[slot]
    if reach == EVERYWHERE:  # flat domains give the flat fit, which lies beyond every cap
        return list_run(batch, slot, 0, min(size, (most - count + 1) * WIDTH), count)
    for side in range(1 + (batch.points[2 * SLOTS + slot] <= reach)):
        frame = batch.frames + (4 * side * SLOTS + slot)
        for line in range(frame[0], frame[SLOTS] + 1):
            start = sphere.start + line * sphere.across.cells
            first, stop = start[frame[2 * SLOTS]], start[frame[3 * SLOTS] + 1]
            count = list_run(
                batch, slot, first, min(stop, first + (most - count + 1) * WIDTH), count
            )
            if count > most:
                return count
    return count


@lean_inlined
def _scan(search: Search, sphere: Sphere, batch: Batch, first: int, count: int, sure: bool) -> None:
    """Measure the listed vectors. Entries that are `sure` to be accepted lower the limits."""
    for at in range(count):
        slot, entry = batch.slots[at], batch.firsts[at]
        sizes = sizes_of(point_of(batch, slot), entries_at(sphere, entry), search.measure)
        if search.pools.overlap:
            own = position_of(search.ranges, first + slot)
            sizes = where(
                apart(search.pools, own, load(sphere.positions, entry, WIDTH)), sizes, inf
            )
        if not sure:
            sizes = where(
                may_accept(search.pools.classes, first + slot, batch.keys + entry), sizes, inf
            )
        store(batch.sizes, at * WIDTH, sizes)
    for at in range(count if sure else 0):
        slot, least = batch.slots[at], smallest(load(batch.sizes, at * WIDTH, WIDTH))
        batch.limits[slot] = min(
            batch.limits[slot], max(least + np.float32(2.1 * MARGIN), batch.floors[slot])
        )


@lean_inlined
def _note_scanned(
    search: Search, sphere: Sphere, batch: Batch, first: int, count: int, sure: bool
) -> None:
    left = 0
    for at in range(count):
        batch.left[left] = at
        left += bits(load(batch.sizes, at * WIDTH, WIDTH) <= batch.limits[batch.slots[at]]) != 0
    for number in range(left):
        at = batch.left[number]
        slot, sizes = batch.slots[at], load(batch.sizes, at * WIDTH, WIDTH)
        row, positions = first + slot, sphere.positions + batch.firsts[at]
        mask = bits(
            (sizes <= batch.limits[slot]) & (load(positions, 0, WIDTH) < search.horizon[row])
        )
        while mask:
            lane = lowest_bit(mask) if sure else least_lane(sizes, mask)
            position, mask = positions[lane], mask & ~(1 << lane)
            if sure:
                note_for_later(search, row, position, 0.0)
                if mask and batch.limits[slot] <= batch.floors[slot] + 4 * MARGIN:
                    settle(search, max(search.tally[NOTES] - 1, 0))
                    mask &= bits(load(positions, 0, WIDTH) < search.horizon[row])
            elif position < search.horizon[row] and in_class(search.pools.classes, row, position):
                size = batch.sizes[at * WIDTH + lane]
                note(search, row, position, size - MARGIN, size + MARGIN)
                batch.limits[slot] = min(batch.limits[slot], ceiling(search, row) + 1.1 * MARGIN)
                mask &= bits(sizes <= batch.limits[slot])


@lean
def try_listed(
    search: Search, sphere: Sphere, batch: Batch, first: int, count: int, sure: bool, notes: bool
) -> None:
    _scan(search, sphere, batch, first, count, sure)
    _note_scanned(search, sphere, batch, first, count if notes else 0, sure)
