"""Bounds on the size of a residual, in float32, for a range and a domain of length 1.

The caller gives a *margin*: how far rounding, the sums' included, can move the least-squares
residual e in the 2-norm. In the 1-norm that is at most the block's side times as much.

Under "lad", take any w with entries in [−1, 1], and its part w′ that is orthogonal to 1 and d.
Every fit's residual has the same product with w′, so its 1-norm is at least that over ‖w′‖∞, and
‖w′‖∞ ≤ 1 + |mean w| + |⟨w, d⟩| · ‖d‖∞. The bound is good if w is near the signs of the best
residual. So w is the residual over a threshold, clipped, and Newton steps on Huber's loss move the
fit to where w needs no correction.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    splat,
    sqrt,
    total,
)
from selfsim_optimized.similarity.fitting import RMS

ROUNDING = 2.0**-24
_NEWTON_STEPS = 6


class Pair(NamedTuple):
    """A range, and one domain with a row across the lanes or many with one in each lane."""

    r: Span
    d: Span
    side: int
    pitch: int
    """From one row of the domain to the next, or from one pixel of the many."""
    to_unit: tuple[Vec, Vec] | None
    """The scale and then the shift that give the one domain length 1. The many have it."""


@lean_inlined
def _extent(pair: Pair, to_unit: Vec) -> tuple[int, int]:
    if to_unit is None:
        return pair.side * pair.side, WIDTH
    return pair.side, pair.side


@lean_inlined
def _read(pair: Pair, to_unit: Vec, line: int, at: int) -> tuple[Vec, Vec]:
    d = load(pair.d, line * pair.pitch + at, WIDTH)
    if to_unit is None:
        return splat(pair.r[line], WIDTH), d
    return load(pair.r, line * pair.side + at, WIDTH), multiply_add(d, to_unit[0], to_unit[1])


@lean_inlined
def _sum(to_unit: Vec, sums: Vec) -> Vec:
    if to_unit is None:
        return sums
    return splat(total(sums), WIDTH)


@lean_inlined
def _place(pair: Pair, quarter: int) -> tuple[int, int]:
    """The first of four lines, and the offset along them."""
    strips = _extent(pair, pair.to_unit)[1] // WIDTH
    return 4 * (quarter >> lowest_bit(strips)), (quarter & strips - 1) * WIDTH


@lean_inlined
def correlation(pair: Pair) -> Vec:
    """ρ."""
    (lines, width), zero = _extent(pair, pair.to_unit), splat(np.float32(0), WIDTH)
    sums = zero, zero, zero, zero  # they take turns, so that none waits for the last step
    for quarter in range(lines * width // (4 * WIDTH)):
        first, at = _place(pair, quarter)
        for line in range(4):
            r, d = _read(pair, pair.to_unit, first + line, at)
            sums = sums[1], sums[2], sums[3], multiply_add(r, d, sums[0])
    return _sum(pair.to_unit, (sums[0] + sums[1]) + (sums[2] + sums[3]))


@lean_inlined
def _size(pair: Pair, minus_rho: Vec, squared: bool) -> Vec:
    (lines, width), zero = _extent(pair, pair.to_unit), splat(np.float32(-0.0), WIDTH)
    sums = zero, zero, zero, zero
    for quarter in range(lines * width // (4 * WIDTH)):
        first, at = _place(pair, quarter)
        for line in range(4):
            r, d = _read(pair, pair.to_unit, first + line, at)
            e = multiply_add(minus_rho, d, r)
            sums = sums[1], sums[2], sums[3], sums[0] + (e * e if squared else absolute(e))
    return _sum(pair.to_unit, (sums[0] + sums[1]) + (sums[2] + sums[3]))


@lean_inlined
def bounds(
    pair: Pair, rho: Vec, margin: float, measure: int, lad: Span | None, ceiling: float
) -> tuple[Vec, Vec]:
    """The lower and the upper bound. It stops improving them once all are above the ceiling."""
    minus_rho = -0.0 - rho
    if measure == RMS:
        size = sqrt(_size(pair, minus_rho, True))
        return size - margin, size + margin
    size = _size(pair, minus_rho, False)
    if lad is None:
        return size - margin * pair.side, size + margin * pair.side
    return _by_duality(pair, minus_rho, size, margin, ceiling)


@lean_inlined
def _peak(pair: Pair, to_unit: Vec) -> Vec:
    (lines, width), peak = _extent(pair, to_unit), splat(np.float32(0), WIDTH)
    for line in range(lines):
        for strip in range(width // WIDTH):
            peak = maximum(peak, absolute(_read(pair, to_unit, line, strip * WIDTH)[1]))
    if to_unit is None:
        return peak
    return splat(largest(peak), WIDTH)


@lean_inlined
def _by_duality(
    pair: Pair, minus_rho: Vec, upper: Vec, margin: float, ceiling: float
) -> tuple[Vec, Vec]:
    (lines, width), side, to_unit = _extent(pair, pair.to_unit), pair.side, pair.to_unit
    share, zero = 1 / (side * side), splat(np.float32(0), WIDTH)
    narrow = 1.4 / side**0.5  # the threshold, as a share of the mean residual
    limit, peak = maximum(upper * (narrow * share), 1e-12), _peak(pair, to_unit) + margin
    minus_a, b, lower, inverse, error = minus_rho, zero, zero, 1.0 / limit, 4 * margin * side
    for _ in range(_NEWTON_STEPS):
        along_1 = along_d = along_e = along_w = size = zero
        for line in range(lines):
            for strip in range(width // WIDTH):
                r, d = _read(pair, to_unit, line, strip * WIDTH)
                e = multiply_add(minus_a, d, r - b)
                w = minimum(maximum(e, 0.0 - limit), limit)
                along_1, along_d = along_1 + w, multiply_add(w, d, along_d)
                along_e, along_w = multiply_add(w, e, along_e), multiply_add(w, w, along_w)
                size += absolute(e)
        along_1, along_d = _sum(to_unit, along_1) * inverse, _sum(to_unit, along_d) * inverse
        product = _sum(to_unit, along_e) * inverse + along_1 * b - along_d * (minus_a - minus_rho)
        tilt = absolute(along_1) * share + (absolute(along_d) + error) * peak + 4 * margin
        lower = maximum(lower, (product - 4 * error) / (1.0 + tilt))
        upper = minimum(upper, _sum(to_unit, size) + 4 * error)
        if not bits(lower <= ceiling):
            break
        unclipped = 1.5 - _sum(to_unit, along_w) * inverse * inverse * (1.5 * share)
        step = limit / maximum(unclipped, 0.7 * narrow)
        minus_a = minimum(maximum(minus_a - step * along_d, -2.0), 2.0)
        b = minimum(maximum(b + step * along_1 * share, -1 / side), 1 / side)
    return lower, upper + margin * side
