"""Sifting 64 domains against many ranges: every pair by `screen`, and then some by `integers`.

Neighbouring domains are alike, so those that pass the screen crowd into few groups. Each test runs
through a list and leaves a shorter one, so that no branch depends on its outcome.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span, ints, longs, retyped, singles
from selfsim_optimized.simd import WIDTH, Vec, bits, join, load, lowest_bit, store, view, where
from selfsim_optimized.similarity.best import Search
from selfsim_optimized.similarity.copies import GROUPS, Copies, copy_word, room_for_copies
from selfsim_optimized.similarity.fitting import MAE, RMS
from selfsim_optimized.similarity.integers import (
    as_sizes,
    correlations,
    integer_margin,
    integer_ranges,
    lad_sums,
    peaks_of,
    residual_sums,
    sums_above,
)
from selfsim_optimized.similarity.lists import list_bits
from selfsim_optimized.similarity.pools import WORD
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes
from selfsim_optimized.similarity.screen import Screen, make_screen, require, screen_rows
from selfsim_optimized.similarity.windows import NO_CEILING

_MASK = np.uint16 if WIDTH == 16 else np.uint8
"""A bit for each domain of a group."""


class Sieve(NamedTuple):
    """Its user fills in `ceilings`, `pools` and `rows`."""

    ceilings: Span
    """By row, as in `best`. They take effect at `tighten`."""
    pools: Span
    """Which of the 64 domains each row may see."""
    rows: Span
    """Those that may see any, and one more."""
    copies: Copies
    probes: Probes
    screen: Screen
    ranges: Span
    """In 16 bits."""
    limits: Span
    """By row: only a domain with a smaller sum in 16 bits can win."""
    passed: Span
    """Which domains passed the last test."""
    failed: Span
    """For each row, a bit for each eight domains, set if none of their group passed the screen."""
    groups: Span
    """The others, each as row · `GROUPS` + group. They come in twos with the same group."""
    sums: Span
    """A vector for each of those."""
    hits: Span
    """The places in that list of the groups that passed in 16 bits too."""
    peaks: Span
    """‖d‖∞ of each domain, under "lad"."""


@lean_inlined
def most_hits(search: Search) -> int:
    return (search.ranges.rows + 1) * GROUPS


@lean_inlined
def make_sieve(arena: Span, search: Search) -> Sieve:
    rows, pixels = search.ranges.rows, search.ranges.side * search.ranges.side
    probes, ceilings = make_probes(arena, search.ranges, search.measure), singles(arena, rows)
    for row in range(rows):
        ceilings[row] = NO_CEILING
    return Sieve(
        ceilings=ceilings,
        pools=longs(arena, rows),
        rows=ints(arena, rows + 1),
        copies=room_for_copies(arena, search),
        probes=probes,
        screen=make_screen(arena, probes.directions, rows, pixels),
        ranges=integer_ranges(arena, probes.ranges, rows * pixels),
        limits=ints(arena, rows),
        passed=longs(arena, rows + 1),
        failed=longs(arena, rows // 8),
        groups=ints(arena, most_hits(search)),
        sums=ints(arena, most_hits(search) * WIDTH),
        hits=ints(arena, most_hits(search)),
        peaks=singles(arena, WORD),
    )


@lean_inlined
def tighten(search: Search, sieve: Sieve) -> None:
    margin, measure = integer_margin(search.ranges.side, search.measure), search.measure
    for row in range(0, search.ranges.rows, WIDTH):
        ceilings = load(sieve.ceilings, row, WIDTH)
        store(sieve.limits, row, sums_above(ceilings + margin, sieve.copies.pair_count, measure))
        require(sieve.screen, row, least_cosine(sieve.probes, row, ceilings, measure))


@lean_inlined
def _list_groups(sieve: Sieve, rows: int) -> int:
    count = 0
    for row in range(0, rows, 8):
        left = view(load(sieve.passed, row, 8) & load(sieve.pools, row, 8), _MASK)
        sieve.failed[row >> 3] = bits(view(where(left == 0, left, -1), np.uint8) == 0)
    for group in range(GROUPS):
        for row in range(0, rows, 64):
            failed = load(retyped(sieve.failed, np.uint8), row, 64) & 1 << group * WIDTH // 8
            first = row * GROUPS + group
            count = list_bits(bits(failed == 0), rows - row, first, GROUPS, sieve.groups, count)
        sieve.groups[count] = sieve.groups[max(count - 1, 0)]
        count += count & 1
    return count


@lean_inlined
def _row_and_lane(sieve: Sieve, at: int) -> tuple[int, int]:
    """Of a listed group: its range, and the first of its domains."""
    return sieve.groups[at] >> lowest_bit(GROUPS), (sieve.groups[at] & GROUPS - 1) * WIDTH


@lean_inlined
def _operands(sieve: Sieve, at: int, pairs: int) -> tuple[Span, Span, Span]:
    (row, lane), other = _row_and_lane(sieve, at), _row_and_lane(sieve, at + 1)[0]
    return (
        sieve.ranges + row * pairs,
        sieve.ranges + other * pairs,
        sieve.copies.pairs + lane * pairs,
    )


@lean_inlined
def _mark(sieve: Sieve, at: int, sums: Vec) -> None:
    store(sieve.sums, at * WIDTH, sums)
    retyped(sieve.passed, _MASK)[at] = bits(sums < sieve.limits[_row_and_lane(sieve, at)[0]])


@lean_inlined
def _measure(sieve: Sieve, count: int, pairs: int, measure: int) -> None:
    for at in range(0, count, 2):
        r, other, d = _operands(sieve, at, pairs)
        rhos = load(sieve.sums, at * WIDTH, WIDTH), load(sieve.sums, (at + 1) * WIDTH, WIDTH)
        a, b = residual_sums(r, other, d, rhos, pairs, measure)
        _mark(sieve, at, a)
        _mark(sieve, at + 1, b)


@lean_inlined
def _measure_lad(sieve: Sieve, count: int, lad: Span | None) -> None:
    if lad is None:
        return
    pairs = sieve.copies.pair_count
    for lane in range(0, WORD, WIDTH):
        store(sieve.peaks, lane, peaks_of(sieve.copies.pairs + lane * pairs, pairs))
    for at in range(count):
        (row, lane), rho = _row_and_lane(sieve, at), load(sieve.sums, at * WIDTH, WIDTH)
        r, d = sieve.ranges + row * pairs, sieve.copies.pairs + lane * pairs
        peaks = load(sieve.peaks, lane, WIDTH)
        _mark(sieve, at, lad_sums(r, d, rho, peaks, sieve.ceilings[row], pairs))


@lean_inlined
def _correlate(sieve: Sieve, count: int, pairs: int) -> None:
    """In a loop of its own, since the processor overlaps short loops the best."""
    for at in range(0, count, 2):
        r, other, d = _operands(sieve, at, pairs)
        store(sieve.sums, at * WIDTH, join(*correlations(r, other, d, pairs)))


@lean_inlined
def sift(search: Search, sieve: Sieve, word: int, listed: int) -> int:
    """One word of candidates, against so many listed rows. Returns the number of hits."""
    copy_word(search, sieve.copies, word)
    pairs, hits = sieve.copies.pair_count, 0
    screen_rows(sieve.screen, sieve.copies.coarse, sieve.rows, listed, pairs, sieve.passed)
    count = _list_groups(sieve, search.ranges.rows)
    if pairs == 8 and search.measure == MAE:  # most pairs: as constants, they need no inner loop
        _correlate(sieve, count, 8)
        _measure(sieve, count, 8, MAE)
    else:
        _correlate(sieve, count, pairs)
        _measure(sieve, count * (search.measure == MAE), pairs, MAE)
        _measure(sieve, count * (search.measure == RMS), pairs, RMS)
        _measure_lad(sieve, count, search.lad)
    for at in range(0, count, 64):
        passed = ~bits(load(retyped(sieve.passed, _MASK), at, 64) == 0)
        hits = list_bits(passed, count - at, at, 1, sieve.hits, hits)
    return hits


@lean_inlined
def read_hit(search: Search, sieve: Sieve, hit: int) -> tuple[int, int, np.int32, Vec]:
    """Its row, its first lane, a bit for each domain that the row may see, and their sizes.

    The sizes are right to within `integer_margin`. Under "lad" they may be any amount too small.
    """
    at = sieve.hits[hit]
    (row, lane), sums = _row_and_lane(sieve, at), load(sieve.sums, at * WIDTH, WIDTH)
    is_new = (at == 0) | (sieve.groups[at] != sieve.groups[max(at - 1, 0)])
    seen = retyped(sieve.pools, _MASK)[sieve.groups[at]] * is_new
    return row, lane, np.int32(seen), as_sizes(sums, sieve.copies.pair_count, search.measure)
