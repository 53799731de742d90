"""For `nearest`: a range whose frame is crowded, or whose pool is thinned, goes on alone.

The start of its pool may hold an acceptable domain, or be the whole pool. Otherwise one entry
stands for each vector of them: moving a domain by δ changes the size by 2δ at most, or by 4δ under
"lad".
"""

import math
from math import inf

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.simd import (
    WIDTH,
    bits,
    largest,
    load,
    minimum,
    smallest,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.best import (
    LISTED,
    PASSED_OVER,
    Search,
    settle,
)
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.fitting import LAD
from selfsim_optimized.similarity.frames import (
    CROWDED,
    EVERYWHERE,
    Batch,
    list_frame,
    list_run,
    point_of,
    reach_for,
    set_frames,
    try_listed,
)
from selfsim_optimized.similarity.lists import list_bits
from selfsim_optimized.similarity.pools import (
    apart,
    count_accepted,
    is_classified,
    list_pool,
    thinning_of,
)
from selfsim_optimized.similarity.sphere import (
    MARGIN,
    Sphere,
    enter,
    entries_at,
    sizes_of,
)

_MIDDLE = WIDTH // 2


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
        u, v, w = entries_at(sphere, min(vector, vectors - 1) * WIDTH)
        own = batch.centres + vector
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
    point, least, count = point_of(batch, slot), splat(np.float32(inf), WIDTH), 0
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
def go_alone(search: Search, sphere: Sphere, batch: Batch, first: int, slot: int) -> None:
    """Try a longer start of the pool, or a wider frame, until the winner must have been seen."""
    pools, row, classified = search.pools, first + slot, is_classified(search.pools.classes)
    thinning, limit, to_count = thinning_of(pools.classes), 16, classified
    reach = 2 / sphere.down.scale if classified else EVERYWHERE
    most = pools.size // (WIDTH * WIDTH) + 2 * CROWDED
    while True:
        reach = min(reach, reach_for(load(batch.limits, slot, 1), search.measure)[0])
        set_frames(sphere, batch, slot, splat(np.float32(reach), 1))
        may_end = batch.limits[slot] <= batch.floors[slot] + 4 * MARGIN or batch.floors[slot] > 0.1
        room = max(most, limit) if may_end else most
        count = list_frame(sphere, batch, slot, pools.size, 0, room)
        is_list = may_end and count > limit
        if to_count and (thinning > 1 or count > CROWDED):
            to_count, size = False, count_accepted(pools, pools.classes, row) // thinning + 2
            if size < 8 * sphere.down.cells + 16:
                is_list, limit = True, size
        start, stop = _list_start(search, sphere, row, limit) if is_list else (0, 0)
        if is_list:
            count = list_run(batch, slot, start, stop, 0)
        elif count > room:
            count = _list_near(search, sphere, batch, first, slot, not classified)
            reach = EVERYWHERE
        try_listed(search, sphere, batch, first, count, is_list or not classified, True)
        if is_list:
            settle(search, 0)
            if stop - start < limit or search.horizon[row] <= sphere.positions[stop - 1]:
                return
            limit *= 4
        elif reach_for(load(batch.limits, slot, 1), search.measure)[0] <= reach:
            return
        else:
            reach = min(4 * reach, EVERYWHERE)
