"""64 domains, copied out centred and of length 1, in three precisions. Each lane holds one.

In 16 bits, a pixel is off by 0.6 of the last bit at most. The float32 copy is centred in float64.
With u = 2⁻²⁴, rounding moves it and the range by u, and the residual by 3u. For k pixels, each of
the two sums in `estimates` adds (k / 4 + 4) · u. That is under (k + 16) · u in all.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, longs, retyped, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    bits,
    convert,
    counting,
    gather,
    halves,
    join,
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
from selfsim_optimized.similarity.best import GATHERED, Search
from selfsim_optimized.similarity.groups import ROUNDING
from selfsim_optimized.similarity.moments import Moments, find_moments
from selfsim_optimized.similarity.pools import WORD

GROUPS = WORD // WIDTH
"""A *group* is the domains of one vector."""

_ALL_LANES, _TWICE_WIDTH = 2**WIDTH - 1, 2 * WIDTH
_TO_WHOLE = 1.5 * 2**23
"""Added to a float32, it leaves the nearest whole number in the low bits."""
_FARTHEST = 16
"""Up to this offset, `moments` is off by a tenth of the last of 16 bits."""


class Copies(NamedTuple):
    pair_count: int
    offsets: Span
    """How many pairs of neighbouring pixels a domain has, and where each lies from its first."""
    positions: Span
    """The last one is repeated to fill them."""
    moments: Moments
    pairs: Span
    """Times 2¹⁵ in int16. Pixels 2p and 2p + 1 of group g are vector g · pixels / 2 + p."""
    coarse: Span
    """Their high bytes plus 128. Pixels 2p and 2p + 1 of domain l are at p · 64 + l."""
    units: Span
    """One group in float32, with a vector for each pixel."""


@lean_inlined
def room_for_copies(arena: Span, search: Search) -> Copies:
    grid, moments = search.domains.grid, find_moments(arena, search.ranges, search.domains)
    count, half = grid.side * grid.side >> 1, grid.side >> 1
    offsets = longs(arena, count)
    for pair in range(count):
        offsets[pair] = (pair >> lowest_bit(half)) * grid.pitch + (pair & half - 1) * 2 * grid.step
    pairs, coarse = ints(arena, WORD * count), retyped(ints(arena, WORD * count // 2), np.int16)
    units = singles(arena, 2 * WIDTH * count)
    return Copies(count, offsets, ints(arena, WORD), moments, pairs, coarse, units)


@lean_inlined
def float32_margin(side: int) -> Vec:
    return splat(np.float32((side * side + 16) * ROUNDING), WIDTH)


@lean_inlined
def rounded(values: Vec, scale: float) -> Vec:
    """Float32 values times the scale. The low 16 bits hold the nearest whole number."""
    scales, shift = splat(np.float32(scale), values), splat(np.float32(_TO_WHOLE), values)
    return view(multiply_add(values, scales, shift), np.int32)


class _Runs(NamedTuple):
    """Most groups are one run of positions, or the end of one row of them and the next's start."""

    positions: Vec
    early: Vec
    """The lanes of the first run."""
    second: int
    """Where the second would start, if it filled the vector."""
    number: int


@lean_inlined
def _runs_of(copies: Copies, first: int) -> _Runs:
    positions = load(copies.positions, first, WIDTH)
    early = positions == counting(WIDTH) + positions[0]
    second = max(positions[WIDTH - 1] - (WIDTH - 1), positions[0])
    in_two = bits(early | (positions == counting(WIDTH) + second)) == _ALL_LANES
    return _Runs(positions, early, second, 1 if bits(early) == _ALL_LANES else 2 if in_two else 3)


@lean_inlined
def _two_pixels(boxes: Span, at: int, step: int, runs: _Runs) -> tuple[Vec, Vec]:
    if runs.number > 2:
        return gather(boxes, at, runs.positions), gather(boxes, at + step, runs.positions)
    first, second = at + runs.positions[0], at + runs.second
    a, b = load(boxes, first, WIDTH), load(boxes, first + step, WIDTH)
    if runs.number == 2:
        a = where(runs.early, a, load(boxes, second, WIDTH))
        b = where(runs.early, b, load(boxes, second + step, WIDTH))
    return a, b


@lean_inlined
def _at_each(plane: Span, runs: _Runs) -> Vec:
    return _two_pixels(plane, 0, 0, runs)[0]


@lean
def _copy_exactly(search: Search, copies: Copies, first: int) -> None:
    """One group into `units`, by way of float64."""
    boxes, step, runs = search.domains.boxes, search.domains.grid.step, _runs_of(copies, first)
    origin, gain = _at_each(boxes, runs), _at_each(search.domains.gain, runs)
    sums = squares = splat(0.0, WIDTH)
    for pair in range(copies.pair_count):
        a, b = _two_pixels(boxes, copies.offsets[pair], step, runs)
        a, b = (a - origin) * gain, (b - origin) * gain
        sums, squares = sums + (a + b), squares + (a * a + b * b)
    mean = sums * (0.5 / copies.pair_count)
    scale = 1.0 / sqrt(maximum(squares - sums * mean, 0.25))  # 0.5 or more, unless flat
    scale, shift = gain * scale, -0.0 - mean * scale
    for pair in range(copies.pair_count):
        a, b = _two_pixels(boxes, copies.offsets[pair], step, runs)
        a, b = multiply_add(a - origin, scale, shift), multiply_add(b - origin, scale, shift)
        store(copies.units, 2 * pair * WIDTH, convert(join(a, b), np.float32))


@lean_inlined
def _store_pair(out: Span, pair: int, a: Vec, b: Vec) -> None:
    store(out, pair * WIDTH, rounded(a, 2.0**15) & 0xFFFF | rounded(b, 2.0**15) << 16)


@lean_inlined
def _copy_group(search: Search, copies: Copies, first: int) -> None:
    moments, runs, out = (
        copies.moments,
        _runs_of(copies, first),
        copies.pairs + first * copies.pair_count,
    )
    search.tally[GATHERED] += runs.number > 2
    if bits(_at_each(moments.offset, runs) > _FARTHEST):
        _copy_exactly(search, copies, first)
        for pair in range(copies.pair_count):
            a, b = halves(load(copies.units, 2 * pair * WIDTH, _TWICE_WIDTH))
            _store_pair(out, pair, a, b)
        return
    scale, shift = _at_each(moments.scale, runs), _at_each(moments.shift, runs)
    for pair in range(copies.pair_count):
        a, b = _two_pixels(moments.values, copies.offsets[pair], search.domains.grid.step, runs)
        _store_pair(out, pair, multiply_add(a, scale, shift), multiply_add(b, scale, shift))


@lean_inlined
def _take(copies: Copies, positions: Span, count: int, lanes: Vec) -> None:
    last = positions[min(count, len(lanes)) - 1]
    store(copies.positions, 0, where(lanes < count, load(positions, 0, lanes), last))


@lean_inlined
def copy_units(search: Search, copies: Copies, positions: Span, count: int) -> None:
    """The first of so many positions, as one group in float32."""
    _take(copies, positions, count, counting(WIDTH))
    _copy_exactly(search, copies, 0)


@lean_inlined
def copy_word(search: Search, copies: Copies, word: int) -> None:
    """All groups, in 16 and in 8 bits."""
    pools = search.pools
    _take(copies, pools.candidates + word * WORD, pools.size - word * WORD, counting(WORD))
    for first in range(0, WORD, WIDTH):
        _copy_group(search, copies, first)
    for first in range(0, WORD, 2 * WIDTH):
        one, other = (
            copies.pairs + first * copies.pair_count,
            copies.pairs + (first + WIDTH) * copies.pair_count,
        )
        for pair in range(copies.pair_count):
            both = join(load(one, pair * WIDTH, WIDTH), load(other, pair * WIDTH, WIDTH))
            high = convert(view(both, np.int16) >> 8, np.int8)
            store(copies.coarse, pair * WORD + first, view(high ^ -128, np.int16))
