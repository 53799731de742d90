"""The route for 2×2 ranges: nearest neighbours on the `sphere`.

At an angle θ from the range, every residual has ‖e‖₂ ≥ sin θ. The least-squares one sums to zero,
so its 1-norm is √2 · sin θ or more, and any other's is 2 / √3 · sin θ or more. So a range's ceiling
confines the winner to a cap, and one window holds that. The entries beside the range's own cell
give a first ceiling. Ranges take each step together, since the processor can then overlap them.

A range whose window is crowded goes on alone. The start of its pool may hold an acceptable domain,
or be the whole pool. Otherwise one entry stands for each vector of them: moving a domain by δ
changes the size by 2δ at most, or by 4δ under "lad".
"""

import math
from math import inf
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    bits,
    counting,
    gather,
    largest,
    least_lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    smallest,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.best import (
    LISTED,
    NOTES,
    PASSED_OVER,
    Search,
    ceiling,
    enough,
    note,
    note_for_later,
    settle,
)
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.fitting import LAD, MAE
from selfsim_optimized.similarity.lists import list_bits
from selfsim_optimized.similarity.pools import (
    apart,
    count_accepted,
    in_class,
    is_classified,
    keys_in_order,
    list_pool,
    may_accept,
    thinning_of,
)
from selfsim_optimized.similarity.sphere import (
    MARGIN,
    Sphere,
    cell_of,
    enter,
    entries_at,
    file_domains,
    range_points,
    sizes_of,
)
from selfsim_optimized.similarity.windows import NO_CEILING

EVERYWHERE = 2.0
_MIDDLE = WIDTH // 2
_BATCH, _CROWDED = 64, 16
"""Ranges that go together, and the vectors that the window of one of them may fill."""


class Batch(NamedTuple):
    """Some ranges, each in a *slot*."""

    points: Span
    """Three planes."""
    limits: Span
    """No domain can win whose size, as `sizes_of` gives it, is larger."""
    floors: Span
    """A limit stays above this, to keep every acceptable domain."""
    windows: Span
    """Four planes for the first and last line and column, and four for the opposite point's."""
    reach: Span
    slots: Span
    firsts: Span
    """The slot and the first entry of each vector to scan."""
    sizes: Span
    left: Span
    """The places in that list of the vectors that hold a possible winner."""
    alone: Span
    """The slots whose windows are crowded."""
    centres: Span
    """Four planes: the middle entry of each vector, and how much smaller another's size can be."""
    middles: Span
    """Their positions. The last element says whether they have been found."""
    plane: int
    keys: Span
    """Of eq. 11, by entry."""


@lean_inlined
def _point(batch: Batch, slot: int) -> Vec:
    x, y, z = batch.points[slot], batch.points[_BATCH + slot], batch.points[2 * _BATCH + slot]
    return splat(x, WIDTH), splat(y, WIDTH), splat(z, WIDTH)


@lean_inlined
def _reach(limits: Vec, measure: int) -> Vec:
    """The distance within which the winner or its negative must lie."""
    sine = limits * (0.7072 if measure == MAE else 0.8661 if measure == LAD else 1.0) + MARGIN
    return where(sine < 1, sine * (1 + 0.42 * sine * sine), EVERYWHERE)  # 2·sin(θ/2) or more


@lean_inlined
def _set_windows(sphere: Sphere, batch: Batch, slot: int, reach: Vec) -> None:
    x, y = load(batch.points, slot, reach), load(batch.points, _BATCH + slot, reach)
    store(batch.reach, slot, reach)
    for side in range(2):
        window = batch.windows + (4 * side * _BATCH + slot)
        store(window, 0, cell_of(sphere.down, x - reach))
        store(window, _BATCH, cell_of(sphere.down, x + reach))
        store(window, 2 * _BATCH, cell_of(sphere.across, y - reach))
        store(window, 3 * _BATCH, cell_of(sphere.across, y + reach))
        x, y = 0.0 - x, 0.0 - y


@lean_inlined
def _list_run(batch: Batch, slot: int, first: int, stop: int, count: int) -> int:
    vectors = stop - first + WIDTH - 1 >> lowest_bit(WIDTH)
    for at in range(0, max(vectors, 1), 4):  # those past the last are overwritten
        store(batch.slots, count + at, splat(np.int32(slot), 4))
        store(batch.firsts, count + at, (counting(4) + at) * WIDTH + first)
    return int(count + vectors)


@lean_inlined
def _list_window(sphere: Sphere, batch: Batch, slot: int, size: int, count: int, most: int) -> int:
    """List the vectors of a range's windows after `count` others. It gives up beyond `most`."""
    reach = batch.reach[slot]
    if reach == EVERYWHERE:  # flat domains give the flat fit, which lies beyond every cap
        return _list_run(batch, slot, 0, min(size, (most - count + 1) * WIDTH), count)
    for side in range(1 + (batch.points[2 * _BATCH + slot] <= reach)):
        window = batch.windows + (4 * side * _BATCH + slot)
        for line in range(window[0], window[_BATCH] + 1):
            start = sphere.start + line * sphere.across.cells
            first, stop = start[window[2 * _BATCH]], start[window[3 * _BATCH] + 1]
            count = _list_run(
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
        sizes = sizes_of(_point(batch, slot), entries_at(sphere, entry), search.measure)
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
def _offer_scanned(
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
def _try_listed(
    search: Search, sphere: Sphere, batch: Batch, first: int, count: int, sure: bool, offers: bool
) -> None:
    _scan(search, sphere, batch, first, count, sure)
    _offer_scanned(search, sphere, batch, first, count if offers else 0, sure)


@lean_inlined
def _list_start(search: Search, sphere: Sphere, row: int, limit: int) -> tuple[int, int]:
    """Enter the start of a range's pool after all else. Returns the run."""
    first, own = sphere.plane, position_of(search.ranges, row)
    stop = first + list_pool(search.pools, row, own, limit, sphere.positions + first)
    for entry in range(first, stop + WIDTH if stop > first else 0):
        enter(sphere, entry, sphere.positions[min(entry, stop - 1)])
    search.tally[LISTED] += 1
    return first, stop


@lean_inlined
def _find_radii(sphere: Sphere, batch: Batch, vectors: int, stretch: float) -> None:
    for vector in range(vectors + WIDTH):
        (u, v, w), own = (
            entries_at(sphere, min(vector, vectors - 1) * WIDTH),
            batch.centres + vector,
        )
        x, y, z = u - u[_MIDDLE], v - v[_MIDDLE], w - w[_MIDDLE]
        own[0], own[batch.plane], own[2 * batch.plane] = u[_MIDDLE], v[_MIDDLE], w[_MIDDLE]
        own[3 * batch.plane] = math.sqrt(largest(x * x + y * y + z * z)) * stretch + 2 * MARGIN
        batch.middles[vector] = sphere.positions[min(vector, vectors - 1) * WIDTH + _MIDDLE]
    batch.middles[batch.plane - 1] = 1


@lean_inlined
def _list_near(
    search: Search, sphere: Sphere, batch: Batch, first: int, slot: int, sure: bool
) -> int:
    """List every vector of entries but those whose middle one is too far off."""
    vectors, plane = (search.pools.size + WIDTH - 1) // WIDTH, batch.plane
    if not batch.middles[plane - 1]:
        _find_radii(sphere, batch, vectors, 4.001 if search.measure == LAD else 2.001)
    point, least, count = _point(batch, slot), splat(np.float32(inf), WIDTH), 0
    for at in range(0, vectors, WIDTH):
        own = batch.centres + at
        centres = load(own, 0, WIDTH), load(own, plane, WIDTH), load(own, 2 * plane, WIDTH)
        sizes = sizes_of(point, centres, search.measure)
        store(batch.sizes, at, sizes - load(own, 3 * plane, WIDTH))
        if search.pools.overlap:
            place = position_of(search.ranges, first + slot)
            sizes = where(apart(search.pools, place, load(batch.middles, at, WIDTH)), sizes, inf)
        least = minimum(least, sizes)
    if sure:
        batch.limits[slot] = min(
            batch.limits[slot], max(smallest(least) + 2.1 * MARGIN, batch.floors[slot])
        )
    for at in range(0, vectors, 64):
        near = bits(load(batch.sizes, at, 64) <= batch.limits[slot])
        count = list_bits(near, vectors - at, at * WIDTH, WIDTH, batch.firsts, count)
    for at in range(0, count, WIDTH):
        store(batch.slots, at, splat(np.int32(slot), WIDTH))
    search.tally[PASSED_OVER] += vectors - count
    return count


@lean_inlined
def _go_alone(search: Search, sphere: Sphere, batch: Batch, first: int, slot: int) -> None:
    pools, row, classified = search.pools, first + slot, is_classified(search.pools.classes)
    thinning, limit, to_count = thinning_of(pools.classes), 16, classified
    reach = 2 / sphere.down.scale if classified else EVERYWHERE
    most = pools.size // (WIDTH * WIDTH) + 2 * _CROWDED
    while True:
        reach = min(reach, _reach(load(batch.limits, slot, 1), search.measure)[0])
        _set_windows(sphere, batch, slot, splat(np.float32(reach), 1))
        may_end = batch.limits[slot] <= batch.floors[slot] + 4 * MARGIN or batch.floors[slot] > 0.1
        count = _list_window(
            sphere, batch, slot, pools.size, 0, max(most, limit) if may_end else most
        )
        is_list = may_end and count > limit
        if to_count and (thinning > 1 or count > _CROWDED):
            to_count, size = False, count_accepted(pools, pools.classes, row) // thinning + 2
            if size < 8 * sphere.down.cells + 16:
                is_list, limit = True, size
        start, stop = _list_start(search, sphere, row, limit) if is_list else (0, 0)
        if is_list:
            count = _list_run(batch, slot, start, stop, 0)
        elif count > (max(most, limit) if may_end else most):
            count, reach = (
                _list_near(search, sphere, batch, first, slot, not classified),
                EVERYWHERE,
            )
        _try_listed(search, sphere, batch, first, count, is_list or not classified, True)
        if is_list:
            settle(search, 0)
            if stop - start < limit or search.horizon[row] <= sphere.positions[stop - 1]:
                return
            limit *= 4
        elif _reach(load(batch.limits, slot, 1), search.measure)[0] <= reach:
            return
        else:
            reach = min(4 * reach, EVERYWHERE)


@lean_inlined
def _search_batch(
    search: Search, sphere: Sphere, batch: Batch, first: int, slots: int, stop: Span
) -> None:
    pools, sure, alone = search.pools, not is_classified(search.pools.classes), 0
    for slot in range(0, slots, WIDTH):
        point = range_points(sphere, search.ranges, first + slot)
        for axis in range(3):
            store(batch.points, axis * _BATCH + slot, point[axis])
        cell = cell_of(sphere.down, point[0]) * sphere.across.cells + cell_of(
            sphere.across, point[1]
        )
        middle = gather(sphere.start, 0, cell) + gather(sphere.start, 1, cell) >> 1
        store(batch.firsts, slot, maximum(middle - WIDTH // 2, 0))
        store(batch.slots, slot, counting(WIDTH) + slot)
    for slot in range(slots):
        is_open = search.horizon[first + slot] > 0
        batch.floors[slot] = enough(search, first + slot) * (1 + 1e-6) + MARGIN if is_open else 0.0
        batch.limits[slot] = NO_CEILING if is_open else -1.0
    together = thinning_of(pools.classes) == 1
    _try_listed(search, sphere, batch, first, slots * together, sure, not sure)
    for slot in range(0, slots, WIDTH):
        _set_windows(sphere, batch, slot, _reach(load(batch.limits, slot, WIDTH), search.measure))
    count = 0
    for slot in range(slots):
        if batch.limits[slot] >= 0:
            more = _list_window(sphere, batch, slot, pools.size, count, count + _CROWDED)
            if together and more <= count + _CROWDED:
                count = more
            else:
                batch.alone[alone], alone = slot, alone + 1
    _try_listed(search, sphere, batch, first, count, sure, True)
    for number in range(alone):
        if not stop[0]:
            _go_alone(search, sphere, batch, first, batch.alone[number])


@lean
def search_nearest(arena: Span, search: Search, stop: Span) -> None:
    pools, rows = search.pools, search.ranges.rows
    sphere = file_domains(arena, search.domains, pools.candidates, pools.size)
    plane = pools.size // WIDTH + 2 * WIDTH + 2
    room = max(_BATCH * (_CROWDED + 1), 2 * plane + 2 * sphere.down.cells + 4 * _CROWDED) + 64
    batch = Batch(
        points=singles(arena, 3 * _BATCH),
        limits=singles(arena, _BATCH),
        floors=singles(arena, _BATCH),
        windows=ints(arena, 8 * _BATCH),
        reach=singles(arena, _BATCH),
        slots=ints(arena, room),
        firsts=ints(arena, room),
        sizes=singles(arena, room * WIDTH),
        left=ints(arena, room),
        alone=ints(arena, _BATCH),
        centres=singles(arena, 4 * plane),
        middles=ints(arena, plane),
        plane=plane,
        keys=keys_in_order(arena, pools.classes, sphere.positions, pools.size + WIDTH),
    )
    batch.middles[plane - 1] = 0
    for first in range(0, rows, _BATCH):
        _search_batch(
            search, sphere, batch, first, 0 if stop[0] else min(rows - first, _BATCH), stop
        )
