"""The route for 2×2 ranges: nearest neighbours on the `sphere`.

The entries beside a range's own cell give it a first ceiling. That sets its frame, which holds the
winner (see `frames`). Ranges take each step together, since the processor can then overlap them.
Those with too many entries to try are left to `crowds`.
"""

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import (
    WIDTH,
    counting,
    gather,
    load,
    maximum,
    store,
)
from selfsim_optimized.similarity.best import (
    Search,
    enough,
)
from selfsim_optimized.similarity.crowds import go_alone
from selfsim_optimized.similarity.frames import (
    CROWDED,
    SLOTS,
    Batch,
    list_frame,
    reach_for,
    set_frames,
    try_listed,
)
from selfsim_optimized.similarity.pools import (
    is_classified,
    keys_in_order,
    thinning_of,
)
from selfsim_optimized.similarity.sphere import (
    MARGIN,
    Sphere,
    cell_of,
    file_domains,
    range_points,
)
from selfsim_optimized.similarity.windows import NO_CEILING


@lean_inlined
def _search_batch(
    search: Search, sphere: Sphere, batch: Batch, first: int, slots: int, stop: Span
) -> None:
    pools, sure, alone = search.pools, not is_classified(search.pools.classes), 0
    for slot in range(0, slots, WIDTH):
        point = range_points(sphere, search.ranges, first + slot)
        for axis in range(3):
            store(batch.points, axis * SLOTS + slot, point[axis])
        line, column = cell_of(sphere.down, point[0]), cell_of(sphere.across, point[1])
        cell = line * sphere.across.cells + column
        middle = gather(sphere.start, 0, cell) + gather(sphere.start, 1, cell) >> 1
        store(batch.firsts, slot, maximum(middle - WIDTH // 2, 0))
        store(batch.slots, slot, counting(WIDTH) + slot)
    for slot in range(slots):
        is_open = search.horizon[first + slot] > 0
        batch.floors[slot] = enough(search, first + slot) * (1 + 1e-6) + MARGIN if is_open else 0.0
        batch.limits[slot] = NO_CEILING if is_open else -1.0
    together = thinning_of(pools.classes) == 1
    try_listed(search, sphere, batch, first, slots * together, sure, not sure)
    for slot in range(0, slots, WIDTH):
        set_frames(sphere, batch, slot, reach_for(load(batch.limits, slot, WIDTH), search.measure))
    count = 0
    for slot in range(slots):
        if batch.limits[slot] >= 0:
            more = list_frame(sphere, batch, slot, pools.size, count, count + CROWDED)
            if together and more <= count + CROWDED:
                count = more
            else:
                batch.alone[alone], alone = slot, alone + 1
    try_listed(search, sphere, batch, first, count, sure, True)
    for number in range(alone):
        if not stop[0]:
            go_alone(search, sphere, batch, first, batch.alone[number])


@lean
def search_nearest(arena: Span, search: Search, stop: Span) -> None:
    pools, rows = search.pools, search.ranges.rows
    sphere = file_domains(arena, search.domains, pools.candidates, pools.size)
    plane = pools.size // WIDTH + 2 * WIDTH + 2
    room = max(SLOTS * (CROWDED + 1), 2 * plane + 2 * sphere.down.cells + 4 * CROWDED) + 64
    batch = Batch(
        points=singles(arena, 3 * SLOTS),
        limits=singles(arena, SLOTS),
        floors=singles(arena, SLOTS),
        frames=ints(arena, 8 * SLOTS),
        reach=singles(arena, SLOTS),
        slots=ints(arena, room),
        firsts=ints(arena, room),
        sizes=singles(arena, room * WIDTH),
        left=ints(arena, room),
        alone=ints(arena, SLOTS),
        centres=singles(arena, 4 * plane),
        middles=ints(arena, plane),
        plane=plane,
        keys=keys_in_order(arena, pools.classes, sphere.positions, pools.size + WIDTH),
    )
    batch.middles[plane - 1] = 0
    for first in range(0, rows, SLOTS):
        _search_batch(
            search, sphere, batch, first, 0 if stop[0] else min(rows - first, SLOTS), stop
        )
