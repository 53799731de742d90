"""The size of the residual in 16 bits, for a range against a domain of `copies` in each lane.

The range r is held as Sr − ½, rounded, and the fit y = ρd as Sy, rounded down. With k pixels, ρ is
off by δ ≤ (0.8√k + ¼) / S. But for that, both are ½ too low, to within ½ and 0.8. So:

- r and y sum to zero, so ‖r − y‖₁ = 2 Σ max(r, y). That is off by 2 · 0.8k / S + δ√k at most.
- ‖r − y‖₂ is off by 1.3√k / S + δ at most.

Those are under 2.5k / S and 2.5√k / S, with room for a tie.
"""

import math

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span, ints
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    convert,
    dot_pairs,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    view,
)
from selfsim_optimized.similarity.copies import rounded
from selfsim_optimized.similarity.fitting import RMS
from selfsim_optimized.similarity.screen import twice
from selfsim_optimized.x86 import high_product

_SCALE = 16000
"""S. Twice as much still fits in 16 bits, with its rounding."""


@lean_inlined
def integer_ranges(arena: Span, units: Span, count: int) -> Span:
    """From so many pixels of ranges in float32, with two in each int32."""
    pairs = ints(arena, count >> 1)
    for at in range(0, count, 16):
        whole = rounded(load(units, at, 16) - 0.5 / _SCALE, _SCALE)
        store(pairs, at >> 1, view(convert(whole, np.int16), np.int32))
    return pairs


@lean_inlined
def integer_margin(side: int, measure: int) -> float:
    return 2.5 / _SCALE * (side if measure == RMS else side * side)


@lean_inlined
def correlations(r: Span, other: Span, d: Span, pairs: int) -> tuple[Vec, Vec]:
    """2Sρ in both halves of each lane, for two ranges."""
    a = b = splat(np.int32(2**13), WIDTH)
    for eight in range(pairs >> 3):
        for step in range(8):
            pair = 8 * eight + step
            pixels = load(d, pair * WIDTH, WIDTH)
            a = dot_pairs(a, pixels, splat(r[pair], WIDTH))
            b = dot_pairs(b, pixels, splat(other[pair], WIDTH))
    return twice(a >> 14), twice(b >> 14)


@lean_inlined
def _range_and_fit(r: Span, d: Span, rho: Vec, pair: int) -> tuple[Vec, Vec]:
    fit = high_product(view(load(d, pair * WIDTH, WIDTH), np.int16), view(rho, np.int16))
    return view(splat(r[pair], WIDTH), np.int16), fit


@lean_inlined
def _add_four_pixels(sums: Vec, r: Span, d: Span, rho: Vec, pair: int, measure: int) -> Vec:
    (x, y), (u, v) = _range_and_fit(r, d, rho, pair), _range_and_fit(r, d, rho, pair + 1)
    if measure == RMS:
        e, f = view(x - y, np.int32), view(u - v, np.int32)
        return dot_pairs(dot_pairs(sums, e, e), f, f)
    ones = splat(np.int32(twice(1)), WIDTH)
    return dot_pairs(sums, view(maximum(x, y) + maximum(u, v), np.int32), ones)


@lean_inlined
def residual_sums(
    r: Span, other: Span, d: Span, rhos: tuple[Vec, Vec], pairs: int, measure: int
) -> tuple[Vec, Vec]:
    """For two ranges. They grow with the sizes, and `as_sizes` turns them into those."""
    a = b = splat(np.int32(0), WIDTH)
    for eight in range(pairs >> 3):
        for step in range(4):
            a = _add_four_pixels(a, r, d, rhos[0], 8 * eight + 2 * step, measure)
            b = _add_four_pixels(b, other, d, rhos[1], 8 * eight + 2 * step, measure)
    return a, b


@lean_inlined
def peaks_of(d: Span, pairs: int) -> Vec:
    """‖d‖∞ or a little more."""
    most = view(splat(np.int32(0), WIDTH), np.int16)
    for pair in range(pairs):
        most = maximum(most, absolute(view(load(d, pair * WIDTH, WIDTH), np.int16)))
    both = view(most, np.int32)
    return convert(maximum(both >> 16, both & 0xFFFF) + 1, np.float32) * 2.0**-15


@lean_inlined
def lad_sums(r: Span, d: Span, rho: Vec, peaks: Vec, ceiling: float, pairs: int) -> Vec:
    """Like `residual_sums`, but only from below: the first bound of `duality`."""
    clip = int(min(ceiling * (0.7 * _SCALE / pairs), _SCALE / math.sqrt(pairs))) + 1
    along_1 = along_d = along_e = splat(np.int32(0), WIDTH)
    for four in range(pairs >> 2):
        clipped = view(splat(np.int32(0), WIDTH), np.int16)
        for step in range(4):
            x, y = _range_and_fit(r, d, rho, 4 * four + step)
            w = minimum(maximum(x - y, -clip), clip)
            along_d = dot_pairs(
                along_d, view(w, np.int32), load(d, (4 * four + step) * WIDTH, WIDTH)
            )
            along_e, clipped = (
                dot_pairs(along_e, view(w, np.int32), view(x - y, np.int32)),
                clipped + w,
            )
        along_1 = dot_pairs(along_1, view(clipped, np.int32), splat(np.int32(twice(1)), WIDTH))
    tilt = (absolute(convert(along_d, np.float32)) + 2 * pairs * clip) * (peaks * 2.0**-15)
    tilt += absolute(convert(along_1, np.float32)) * (0.5 / pairs)
    return convert(convert(along_e, np.float32) * 0.499 / (tilt + clip), np.int32) - pairs


@lean_inlined
def as_sizes(sums: Vec, pairs: int, measure: int) -> Vec:
    if measure == RMS:
        return sqrt(convert(sums, np.float32)) * (1 / _SCALE)
    return convert(sums + pairs, np.float32) * (2 / _SCALE)


@lean_inlined
def sums_above(sizes: Vec, pairs: int, measure: int) -> Vec:
    """The inverse of `as_sizes`, rounded up."""
    sums = sizes * sizes * _SCALE**2 if measure == RMS else sizes * (_SCALE / 2) - pairs
    return convert(minimum(sums + 2, 2.0**30), np.int32)
