"""The route for many small ranges: a matrix product in 16-bit integers.

Domains are copied out 64 at a time, centred and of length 1, with one in each lane. The first test
is their cosine with each range's probe (see `probes`). Rounding moves an entry by 1 / 2ONE at most,
so it moves a block of k entries by √k / 2ONE, and the cosine by little more than twice that.
`estimates` then bounds each group of domains in which any is left. Neighbouring domains are alike,
so those that pass the first test crowd into few groups.

In float32, with u = 2⁻²⁴, centring and scaling move d by (3√2 · √k + 4) · u at most, and the
residual by twice as much. Each of the two sums adds (k / 4 + 4) · u. That is under
(k + 9√k + 16) · u in all.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, longs, retyped, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    convert,
    count_bits,
    counting,
    dot_pairs,
    gather,
    load,
    lowest_bit,
    maximum,
    multiply_add,
    splat,
    sqrt,
    store,
    view,
    where,
)
from selfsim_optimized.similarity.best import GATHERED, JUDGED, Search, ceiling, enough
from selfsim_optimized.similarity.estimates import ROUNDING, Group, refine
from selfsim_optimized.similarity.pools import (
    WORD,
    accepted,
    is_classified,
    thinned,
    thinning_of,
)
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes

ONE = 2**15 - 1
"""What stands for 1 in 16 bits."""

_GROUPS = WORD // WIDTH
_ALL_LANES = 2**WIDTH - 1
_MASK = np.uint16 if WIDTH == 16 else np.uint8
_TO_WHOLE = 1.5 * 2**23
"""Added to a float32, it leaves the nearest whole number in the low bits."""


class Packed(NamedTuple):
    positions: Span
    """Of the 64 domains, the last one repeated to fill them."""
    units: Span
    """Pixel p of the domain in lane l of group g is at (g · pixels + p) · WIDTH + l."""
    pairs: Span
    """The same in 16 bits: pixels 2p and 2p + 1 of domain l are at p · 64 + l."""
    probes: Span
    least: Span
    """The product that a domain must exceed, by row."""
    rows: Span
    """Those that may see any of the 64, the last one repeated to fill a group of four."""
    pools: Span
    """Which they may see."""
    passed: Span
    """Which passed the first test."""
    accepted: Span
    """How many candidates each row has accepted so far."""


@lean_inlined
def _whole(values: Vec) -> Vec:
    lanes = splat(np.float32(ONE), values)
    return view(multiply_add(values, lanes, splat(np.float32(_TO_WHOLE), values)), np.int32)


@lean_inlined
def _pack_group(search: Search, packed: Packed, group: int) -> None:
    domains, (side, step, pitch) = search.domains, search.domains.grid
    positions, pixels = load(packed.positions, group * WIDTH, WIDTH), side * side
    units, first, last = packed.units + group * WIDTH * pixels, positions[0], positions[WIDTH - 1]
    # Most groups are one run of positions, or the end of one row of them and the next one's start.
    early, second = positions == counting(WIDTH) + first, max(last - (WIDTH - 1), first + 0)
    in_two = bits(early | (positions == counting(WIDTH) + second)) == _ALL_LANES
    runs = 1 if bits(early) == _ALL_LANES else 2 if in_two else 3
    search.tally[GATHERED] += runs > 2
    origin, gain = gather(domains.boxes, 0, positions), gather(domains.gain, 0, positions)
    sums = squares = splat(0.0, WIDTH)
    for top in range(side):
        boxes, line = domains.boxes + top * pitch, units + top * side * WIDTH
        for left in range(side):
            values = load(boxes, left * step + first, WIDTH)
            if runs == 2:
                values = where(early, values, load(boxes, left * step + second, WIDTH))
            elif runs > 2:
                values = gather(boxes, left * step, positions)
            values = (values - origin) * gain
            sums, squares = sums + values, multiply_add(values, values, squares)
            store(line, left * WIDTH, convert(values, np.float32))
    mean = convert(sums * (1 / pixels), np.float32)
    squares = maximum(squares - sums * sums * (1 / pixels), 0.25)  # 0.5 or more, unless flat
    scale = 1.0 / sqrt(convert(squares, np.float32))
    for pair in range(pixels >> 1):
        low = (load(units, 2 * pair * WIDTH, WIDTH) - mean) * scale
        high = (load(units, (2 * pair + 1) * WIDTH, WIDTH) - mean) * scale
        store(units, 2 * pair * WIDTH, low)
        store(units, (2 * pair + 1) * WIDTH, high)
        store(packed.pairs, pair * WORD + group * WIDTH, _whole(low) & 0xFFFF | _whole(high) << 16)


@lean_inlined
def _list_rows(search: Search, packed: Packed, word: int) -> int:
    pools, count = search.pools, 0
    earliest = pools.candidates[word * WORD]
    for row in range(search.ranges.rows):
        mask = accepted(pools, pools.classes, row, word) if search.horizon[row] > earliest else 0
        packed.rows[count] = row
        packed.pools[count] = kept = thinned(pools.classes, mask, packed.accepted[row])
        packed.accepted[row] += count_bits(mask)
        count += kept != 0
    for spare in range(count, count + 8):
        packed.rows[spare], packed.pools[spare] = packed.rows[0], 0
    return count


@lean_inlined
def _add(sums: Vec, domains: Vec, pair: np.int32) -> Vec:
    probe = splat(pair, WIDTH)
    return dot_pairs(sums[0], domains[0], probe), dot_pairs(sums[1], domains[1], probe)


@lean_inlined
def _compare(passed: Span, least: np.int32, sums: Vec) -> None:
    passed[0], passed[1] = bits(absolute(sums[0]) > least), bits(absolute(sums[1]) > least)


@lean_inlined
def _screen(packed: Packed, pairs: int, count: int) -> None:
    """The first test, for 4 ranges × 2 groups at a time."""
    zero = splat(np.int32(0), WIDTH)
    for entry in range(0, count, 4):
        rows, passed = packed.rows + entry, retyped(packed.passed + entry, _MASK)
        a, b = packed.probes + rows[0] * pairs, packed.probes + rows[1] * pairs
        c, d = packed.probes + rows[2] * pairs, packed.probes + rows[3] * pairs
        least = gather(packed.least, 0, load(rows, 0, 4))
        for group in range(0, _GROUPS, 2):
            of_a = of_b = of_c = of_d = zero, zero
            for eight in range(pairs >> 3):
                for step in range(8):
                    pair = 8 * eight + step
                    at = pair * WORD + group * WIDTH
                    domains = load(packed.pairs, at, WIDTH), load(packed.pairs, at + WIDTH, WIDTH)
                    of_a, of_b = _add(of_a, domains, a[pair]), _add(of_b, domains, b[pair])
                    of_c, of_d = _add(of_c, domains, c[pair]), _add(of_d, domains, d[pair])
            _compare(passed + group, least[0], of_a)
            _compare(passed + (group + _GROUPS), least[1], of_b)
            _compare(passed + (group + 2 * _GROUPS), least[2], of_c)
            _compare(passed + (group + 3 * _GROUPS), least[3], of_d)


@lean_inlined
def _refine_passed(search: Search, packed: Packed, probes: Probes, count: int) -> None:
    side, pixels = search.ranges.side, search.ranges.side * search.ranges.side
    margin, pools = (
        splat(np.float32((pixels + 9 * side + 16) * ROUNDING), WIDTH),
        retyped(packed.pools, _MASK),
    )
    for entry in range(0, count, 8):
        left = load(packed.passed, entry, 8) & load(packed.pools, entry, 8)
        groups = bits(view(left, _MASK) == 0) ^ (1 << 4 * _GROUPS << 4 * _GROUPS) - 1
        while groups:
            at, groups = entry * _GROUPS + lowest_bit(groups), groups & groups - 1
            row, first = packed.rows[at >> lowest_bit(_GROUPS)], (at & _GROUPS - 1) * WIDTH
            group = Group(
                probes.ranges + row * pixels, packed.units + first * pixels, side, 1, 0, None
            )
            if refine(search, row, group, margin, packed.positions + first, pools[at]):
                cosine = least_cosine(probes, row, ceiling(search, row), search.measure)
                packed.least[row] = (cosine - side * (1.2 / ONE)) * (ONE * ONE)


@lean
def search_packed(arena: Span, search: Search, stop: Span) -> None:
    pools, rows, side = search.pools, search.ranges.rows, search.ranges.side
    pixels, probes = side * side, make_probes(arena, search.ranges, search.measure)
    packed = Packed(
        positions=ints(arena, WORD),
        units=singles(arena, WORD * pixels),
        pairs=ints(arena, WORD * pixels // 2),
        probes=ints(arena, rows * pixels // 2),
        least=ints(arena, rows),
        rows=ints(arena, rows),
        pools=longs(arena, rows),
        passed=longs(arena, rows),
        accepted=longs(arena, rows),
    )
    for at in range(0, rows * pixels, 16):
        halves = convert(_whole(load(probes.directions, at, 16)), np.int16)
        store(packed.probes, at >> 1, view(halves, np.int32))
    words, in_order = (pools.size + WORD - 1) // WORD, thinning_of(pools.classes) > 1
    for row in range(rows):
        packed.least[row], packed.accepted[row] = -1, 0
        in_order |= search.horizon[row] > 0 and enough(search, row) > 0.25  # an early one may do
    # Unless the order matters, leap through the words by the golden ratio. Samples from all over
    # the tile then come first, so that most domains meet a low ceiling.
    turns, count, is_stale, judged = 1, 0, True, search.tally[JUDGED]
    while turns < words:
        turns *= 2
    leap = 1 if in_order else int(0.382 * turns) | 1
    for turn in range(turns):
        word = turn * leap & turns - 1
        if word >= words or stop[0]:
            continue
        # Until a domain is judged no horizon moves, and all whole words have the same rows.
        differs = is_classified(pools.classes) or word == words - 1 or search.tally[JUDGED] > judged
        if differs or is_stale:
            count, is_stale = _list_rows(search, packed, word), differs
        if count == 0:
            continue
        for lane in range(WORD):
            packed.positions[lane] = pools.candidates[min(word * WORD + lane, pools.size - 1)]
        for group in range(_GROUPS):
            _pack_group(search, packed, group)
        _screen(packed, pixels >> 1, count)
        _refine_passed(search, packed, probes, count)
