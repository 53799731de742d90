"""The route for many ranges of 16 pixels or more: a matrix product in 16-bit integers.

Domains go through in tiles of 64 (see `packing`). Three tests follow, and two only discard:

1. The cosine with the range's probe (see `probes`). Rounding moves an entry by 1 / 2ONE at most,
   so it moves a block of k entries by √k / 2ONE, and the cosine by little more than twice that.
2. The error in 16 bits (see `estimates`), for each group of 16 domains in which any is left.
   Neighbouring domains are alike, so those that pass the first test crowd into few groups.
3. `offer`, in float64.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare, inlined
from selfsim_optimized.simd import (
    Vec,
    count_bits,
    dot_pairs,
    greater,
    least_lane,
    load,
    lowest_bit,
    splat,
    store,
)
from selfsim_optimized.similarity.best import Best, allowance, offer
from selfsim_optimized.similarity.blocks import Domains, Ranges
from selfsim_optimized.similarity.estimates import ceiling, estimates
from selfsim_optimized.similarity.packing import (
    LANES,
    ONE,
    Packed,
    pack_range,
    pack_tile,
    room_for,
)
from selfsim_optimized.similarity.pools import (
    WORD,
    Classes,
    accepted,
    interval,
    keys_at,
    low_bits,
    thin,
)
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints


class Lists(NamedTuple):
    """Working memory, with an entry for each range or for each of its four groups."""

    shift: NDArray[np.uint32]
    """A product passes if, with this added, it exceeds `twice` as an unsigned number."""
    twice: NDArray[np.uint32]
    ceiling: NDArray[np.int32]
    pool: Ints
    """The domains of the tile that the range may see, and that are not past its horizon."""
    pool_by_group: NDArray[np.uint16]
    passed: NDArray[np.uint16]
    """The domains that passed the first test."""
    accepted: Ints
    """How many domains the range accepted up to the end of this tile, and up to its start."""
    screened: Ints
    """The ranges that take the first test."""


@inlined
def _lists(rows: int) -> Lists:
    pool, counts = np.empty(rows + LANES, np.int64), np.empty((2, rows + LANES), np.int64)
    pool[:] = counts[:] = 0
    return Lists(
        shift=np.empty(rows, np.uint32),
        twice=np.empty(rows, np.uint32),
        ceiling=np.empty(rows, np.int32),
        pool=pool[:rows],
        pool_by_group=pool.view(np.uint16),
        passed=np.empty(4 * len(pool), np.uint16),
        accepted=counts,
        screened=np.empty(rows + 4, np.int64),
    )


@inlined
def search(
    best: Best,
    ranges: Ranges,
    domains: Domains,
    classes: Classes | None,
    work: Floats | None,
    candidates: Ints,
    stop: Flag,
) -> None:
    """Offer each range the candidates that can win."""
    rows, pixels = ranges.centred.shape
    probes, packed = make_probes(ranges, best.measure), room_for(rows, pixels)
    _sweep(best, ranges, domains, classes, work, candidates, probes, packed, _lists(rows), stop)


@inlined
def samples_first(candidates: Ints) -> Ints:
    """Every 25th group, then every 5th, then the rest: most domains then meet a good bar."""
    out = np.empty(len(candidates), np.int64)
    done, whole = 0, len(candidates) // LANES
    for round_ in range(3):
        for group in range(whole):
            if (group % 25 != 12) + (group % 5 != 2) == round_:
                store(out, done, load(candidates, group * LANES, LANES))
                done += LANES
    for at in range(done, len(candidates)):
        out[at] = candidates[at]
    return out


@inlined
def _set_limits(lists: Lists, best: Best, ranges: Ranges, probes: Probes, row: int) -> None:
    pixels, allowed = ranges.centred.shape[1], allowance(best, ranges, row)
    cosine = least_cosine(probes, row, allowed, best.measure) - 1.1 * np.sqrt(pixels) / ONE
    lists.shift[row] = np.int64(cosine * ONE * ONE) if cosine > 0 else 2**31
    lists.twice[row] = 2 * lists.shift[row]
    lists.ceiling[row] = ceiling(allowed, pixels, best.measure)


@inlined
def _find_pools(
    lists: Lists, best: Best, classes: Classes | None, chosen: Ints, first: int
) -> bool:
    """Set `pool` for this tile. Returns whether it may differ from the last tile's."""
    rows, present, earliest = len(best.horizon), low_bits(len(chosen)), chosen[0]
    for position in chosen:
        earliest = min(earliest, position)
    if classes is None:
        changed = 0
        for row in range(rows):
            pool = present if best.horizon[row] > earliest else 0
            changed |= pool ^ lists.pool[row]
            lists.pool[row] = pool
        return changed != 0
    keys = keys_at(classes, first)
    for row in range(rows):
        is_open = best.horizon[row] > earliest
        lists.pool[row] = present & accepted(keys, interval(classes, row)) if is_open else 0
    if classes.thinning.step > 1:
        after, before = lists.accepted[0], lists.accepted[1]
        for row in range(rows):
            before[row] = after[row]
            after[row] += count_bits(lists.pool[row])
        thin(lists.pool, before, classes.thinning)
    return True


@inlined
def _list_screened(lists: Lists) -> int:
    """Returns how many there are. The last is repeated, to fill a group of four."""
    screened = 0
    for row in range(len(lists.pool)):
        lists.screened[np.uint64(screened)] = row
        screened += lists.pool[row] != 0
    lists.screened[screened : screened + 3] = lists.screened[max(screened - 1, 0)]
    return screened


@inlined
def _row(lists: Lists, entry: int) -> np.uint64:
    return np.uint64(lists.screened[np.uint64(entry)])


@inlined
def _start(lists: Lists, row: np.uint64) -> Vec:
    shift = splat(lists.shift[row], LANES)
    return shift, shift, shift, shift


@inlined
def _add(sums: Vec, domains: Vec, pair: np.uint32) -> Vec:
    probe = splat(pair, LANES)
    return (
        dot_pairs(sums[0], domains[0], probe),
        dot_pairs(sums[1], domains[1], probe),
        dot_pairs(sums[2], domains[2], probe),
        dot_pairs(sums[3], domains[3], probe),
    )


@inlined
def _note(lists: Lists, row: np.uint64, sums: Vec) -> None:
    twice, at = splat(lists.twice[row], LANES), 4 * np.int64(row)
    store(lists.passed, at, splat(np.uint16(greater(sums[0], twice)), 1))
    store(lists.passed, at + 1, splat(np.uint16(greater(sums[1], twice)), 1))
    store(lists.passed, at + 2, splat(np.uint16(greater(sums[2], twice)), 1))
    store(lists.passed, at + 3, splat(np.uint16(greater(sums[3], twice)), 1))


@inlined
def _screen(lists: Lists, packed: Packed, pairs: np.uint64, screened: int) -> None:
    """The first test, for 4 ranges × 64 domains at a time."""
    for four in range((screened + 3) // 4):
        a, b = _row(lists, 4 * four), _row(lists, 4 * four + 1)
        c, d = _row(lists, 4 * four + 2), _row(lists, 4 * four + 3)
        of_a, of_b = _start(lists, a), _start(lists, b)
        of_c, of_d = _start(lists, c), _start(lists, d)
        for pair in range(pairs):
            at = np.int64(pair) * WORD
            domains = (
                load(packed.columns, at, LANES),
                load(packed.columns, at + LANES, LANES),
                load(packed.columns, at + 2 * LANES, LANES),
                load(packed.columns, at + 3 * LANES, LANES),
            )
            of_a = _add(of_a, domains, packed.probes[a * pairs + pair])
            of_b = _add(of_b, domains, packed.probes[b * pairs + pair])
            of_c = _add(of_c, domains, packed.probes[c * pairs + pair])
            of_d = _add(of_d, domains, packed.probes[d * pairs + pair])
        _note(lists, a, of_a)
        _note(lists, b, of_b)
        _note(lists, c, of_c)
        _note(lists, d, of_d)


@bare
def _sweep(
    best: Best,
    ranges: Ranges,
    domains: Domains,
    classes: Classes | None,
    work: Floats | None,
    candidates: Ints,
    probes: Probes,
    packed: Packed,
    lists: Lists,
    stop: Flag,
) -> None:
    rows, pixels = ranges.centred.shape
    for row in range(rows):
        pack_range(packed, ranges, probes, row)
        _set_limits(lists, best, ranges, probes, row)
    screened = 0
    for first in range(0, len(candidates), WORD):
        chosen = candidates[first : first + WORD]
        if _find_pools(lists, best, classes, chosen, first):
            screened = _list_screened(lists)
        if stop[0]:
            return
        if screened == 0:
            continue
        pack_tile(packed, domains, chosen)
        _screen(lists, packed, np.uint64(pixels // 2), screened)
        for at in range(0, 4 * rows, WORD):
            left = load(lists.passed, at, WORD) & load(lists.pool_by_group, at, WORD)
            groups = greater(left, splat(np.uint16(0), WORD))
            while groups and not stop[0]:
                group = at + lowest_bit(groups)
                groups &= groups - 1
                row, skip = group >> 2, (group & 3) * LANES
                errors = estimates(packed, row, skip, pixels // 2, best.measure, work)
                mask = greater(splat(lists.ceiling[np.uint64(row)], LANES), errors)
                mask &= lists.pool_by_group[np.uint64(group)]
                if mask == 0:
                    continue
                lane = least_lane(errors, mask)  # first, since it usually rules out the rest
                while mask:
                    if offer(best, ranges, row, domains, chosen[skip + lane], work):
                        _set_limits(lists, best, ranges, probes, row)
                    mask &= greater(splat(lists.ceiling[row], LANES), errors) & ~(1 << lane)
                    lane = lowest_bit(mask)
