"""The route for many small ranges, which takes 64 domains at a time through the `sieve`.

Its hits lower the ceilings at once, but are only *kept*, since most are overtaken. Those that are
left in the end go to `best`. Where 16 bits leave many, and under "lad", `estimates` first bounds
them in float32.
"""

from typing import Any, NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, longs, singles
from selfsim_optimized.simd import (
    WIDTH,
    bits,
    count_bits,
    counting,
    load,
    smallest,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.best import JUDGED, REFINED, Search, ceiling, enough
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.copies import copy_units, float32_margin
from selfsim_optimized.similarity.estimates import note_lanes, refine
from selfsim_optimized.similarity.fitting import LAD
from selfsim_optimized.similarity.groups import Group
from selfsim_optimized.similarity.integers import integer_margin
from selfsim_optimized.similarity.pools import (
    WORD,
    accepted,
    apart,
    is_classified,
    thinned,
    thinning_of,
)
from selfsim_optimized.similarity.sieve import Sieve, make_sieve, most_hits, read_hit, sift, tighten
from selfsim_optimized.similarity.windows import (
    CELLS,
    Windows,
    box_of,
    box_of_run,
    ceiling_in,
    highest,
    is_patch,
    lower_ceilings,
    touching,
)

_UP = 1 + 1e-6
"""It keeps a bound true in float32."""
_MOST_TIES = 4
"""So many domains of a range that 16 bits cannot tell apart are left to float64, but no more."""


class Kept(NamedTuple):
    """Groups of any word that held a possible winner when they were sifted."""

    rows: Span
    firsts: Span
    """The number of each one's first candidate."""
    sizes: Span
    """A vector for each, with infinity for domains outside the pool."""
    left: Span
    """The places in that list of those that still hold one."""
    ties: Span
    """By row: how many of their domains can win."""
    enough: Span
    """By row, as in `best`."""


@lean_inlined
def _list_rows(search: Search, sieve: Sieve, so_far: Span, word: int) -> int:
    """`so_far` counts the candidates that each row has accepted."""
    pools, count = search.pools, 0
    earliest = pools.candidates[word * WORD]
    for row in range(search.ranges.rows):
        mask = accepted(pools, pools.classes, row, word) if search.horizon[row] > earliest else 0
        sieve.rows[count] = row
        sieve.pools[row] = kept = thinned(pools.classes, mask, so_far[row])
        so_far[row] += count_bits(mask)
        count += kept != 0
    sieve.rows[count] = sieve.rows[0]
    return count


@lean_inlined
def _list_windows(search: Search, sieve: Sieve, word: int, windows: Windows | None) -> int:
    """Like `_list_rows`, for a patch. It sets the ceilings to those that hold for this word."""
    if windows is None:
        return 0
    pools, count = search.pools, 0
    first = min(word * WORD, pools.size - WORD)
    box = box_of(search.ranges, load(pools.candidates, first, WORD))
    present = accepted(pools, None, 0, word)
    in_a_cell = search.ranges.tile_side // (2 * CELLS * search.ranges.side)
    for row in range(0, search.ranges.rows, 8):
        store(sieve.pools, row, splat(0, 8))
    for first in range(0, search.ranges.rows, in_a_cell):
        which = touching(windows, first, box)
        for row in range(first, first + in_a_cell if bits(which) else 0):
            limit = highest(windows, row, which)
            sieve.rows[count], sieve.ceilings[row] = row, limit
            sieve.pools[row], count = present * (limit >= 0), count + (limit >= 0)
    sieve.rows[count] = sieve.rows[0]
    return count


@lean_inlined
def _ceiling(search: Search, sieve: Sieve, row: int, first: int, windows: Windows | None) -> Any:
    """For the group from this candidate on."""
    if windows is None:
        return sieve.ceilings[row]
    return ceiling_in(
        windows, row, box_of_run(search.ranges, search.pools.candidates[first], WIDTH)
    )


@lean_inlined
def _lower(
    search: Search, sieve: Sieve, row: int, first: int, upper: float, windows: Windows | None
) -> None:
    if windows is None:
        sieve.ceilings[row] = min(sieve.ceilings[row], upper)
    else:
        lower_ceilings(
            windows, row, box_of_run(search.ranges, search.pools.candidates[first], WIDTH), upper
        )


@lean_inlined
def _keep_hits(search: Search, sieve: Sieve, kept: Kept, word: int, hits: int, count: int) -> int:
    """Add to `count` groups that are kept. Returns how many there are then."""
    margin, pools = np.float32(integer_margin(search.ranges.side, search.measure)), search.pools
    for hit in range(hits):
        row, lane, mask, sizes = read_hit(search, sieve, hit)
        seen = splat(mask, WIDTH) >> counting(WIDTH) & 1 > 0
        if pools.overlap:
            positions = load(sieve.copies.positions, lane, WIDTH)
            seen &= apart(pools, position_of(search.ranges, row), positions)
        sizes = where(seen, sizes, np.inf)
        first = word * WORD + lane
        least, before = smallest(sizes), _ceiling(search, sieve, row, first, search.windows)
        if search.measure != LAD:
            _lower(search, sieve, row, first, max(least + margin, kept.enough[row]), search.windows)
        kept.rows[count], kept.firsts[count] = row, first
        store(kept.sizes, count * WIDTH, sizes)
        count += least - margin <= before
    return count


@lean_inlined
def _refine(search: Search, sieve: Sieve, row: int, positions: Span, mask: int) -> None:
    side = search.ranges.side
    group = Group(sieve.probes.ranges + row * side * side, sieve.copies.units, side, 1, 0, None)
    refine(search, row, group, float32_margin(side), positions, mask)
    search.tally[REFINED] += 1


@lean_inlined
def _note_kept(search: Search, sieve: Sieve, kept: Kept, count: int) -> None:
    margin, pools = np.float32(integer_margin(search.ranges.side, search.measure)), search.pools
    left, copied, most_ties = 0, -1, _MOST_TIES * (6 if is_patch(search.windows) else 1)
    for at in range(count):
        kept.ties[kept.rows[at]] = 0
    for at in range(count):
        row = kept.rows[at]
        limit = _ceiling(search, sieve, row, kept.firsts[at], search.windows) + margin
        ties = count_bits(bits(load(kept.sizes, at * WIDTH, WIDTH) <= limit))
        kept.ties[row] += ties
        kept.left[left], left = at, left + (ties > 0)
    for number in range(left):
        at = kept.left[number]
        row, first, sizes = kept.rows[at], kept.firsts[at], load(kept.sizes, at * WIDTH, WIDTH)
        limit = _ceiling(search, sieve, row, first, search.windows) + margin
        mask, positions = bits(sizes <= limit), pools.candidates + first
        if search.measure != LAD and kept.ties[row] <= most_ties:
            note_lanes(search, row, positions, sizes - margin, sizes + margin, mask)
        elif mask and positions[0] < search.horizon[row]:
            if copied != first:
                copy_units(search, sieve.copies, positions, pools.size - first)
                copied = first
            _refine(search, sieve, row, positions, mask)
        sieve.ceilings[row] = min(sieve.ceilings[row], ceiling(search, row) * _UP)


@lean_inlined
def _room_to_keep(arena: Span, search: Search, room: int) -> Kept:
    rows = search.ranges.rows
    kept = Kept(
        rows=ints(arena, room),
        firsts=ints(arena, room),
        sizes=singles(arena, room * WIDTH),
        left=ints(arena, room),
        ties=ints(arena, rows),
        enough=singles(arena, rows),
    )
    for row in range(rows):
        kept.enough[row] = enough(search, row) * _UP
    return kept


@lean
def search_packed(arena: Span, search: Search, stop: Span) -> None:
    pools, rows, sieve = search.pools, search.ranges.rows, make_sieve(arena, search)
    room = (64 if is_patch(search.windows) else 16) * rows
    kept, so_far = _room_to_keep(arena, search, room + most_hits(search)), longs(arena, rows)
    words, is_lenient = (pools.size + WORD - 1) // WORD, False
    for row in range(rows):
        so_far[row] = 0
        is_lenient |= search.horizon[row] > 0 and enough(search, row) > 0.25  # an early one may do
    # Unless the order matters, leap through the words by the golden ratio. Samples from all over
    # the tile then come first, so that most domains meet a low ceiling.
    turns, listed, is_stale, judged = 1, 0, True, search.tally[JUDGED]
    while turns < words:
        turns *= 2
    leap = 1 if is_lenient or thinning_of(pools.classes) > 1 else int(0.382 * turns) | 1
    count, changes = 0, rows
    for turn in range(turns + 1):
        word = turn * leap & turns - 1
        if turn == turns or count > room or is_lenient or search.measure == LAD:
            _note_kept(search, sieve, kept, count)
            count = 0
        if turn == turns or word >= words or stop[0]:
            continue
        # Until a domain is judged no horizon moves, and all whole words have the same rows.
        differs = is_classified(pools.classes) or word == words - 1 or search.tally[JUDGED] > judged
        if is_patch(search.windows):
            listed, changes = _list_windows(search, sieve, word, search.windows), rows
        elif differs or is_stale:
            listed, is_stale = _list_rows(search, sieve, so_far, word), differs
        if 16 * changes >= rows:
            tighten(search, sieve)
            changes = 0
        if listed:
            hits = sift(search, sieve, word, listed)
            count, changes = _keep_hits(search, sieve, kept, word, hits, count), changes + hits
