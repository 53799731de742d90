"""Bounds on the size of the residual, in float32, for a range against a domain in each lane.

The caller gives a *margin*: how far rounding, the sums' included, can move the least-squares
residual e in the 2-norm, for blocks of length 1. In the 1-norm that is the side times as much.

Under "lad", take any w with entries in [−1, 1], and its part w′ that is orthogonal to 1 and d.
Every fit's residual has the same product with w′, so its 1-norm is at least that over ‖w′‖∞, and
‖w′‖∞ ≤ 1 + |mean w| + |⟨w, d⟩| · ‖d‖∞. The bound is good if w is near the signs of the best
residual. So w is the residual over a threshold, clipped, and Newton steps on Huber's loss move the
fit to where w needs no correction, while the threshold narrows.
"""

import math
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    least_lane,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    splat,
    sqrt,
    where,
)
from selfsim_optimized.similarity.best import Search, ceiling, note
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.fitting import RMS
from selfsim_optimized.similarity.pools import apart

ROUNDING = 2.0**-24
_NEWTON_STEPS, _NARROWING = 10, 0.75


class Group(NamedTuple):
    """A range of length 1, and a domain in each lane. Both are read in lines of pixels."""

    r: Span
    d: Span
    side: int
    lines: int
    pitch: int
    """From one line of the domains to the next."""
    to_unit: tuple[Vec, Vec] | None
    """For neighbours in a plane, the scale and then the shift that give them length 1.

    None for domains that have it, and are packed with one vector for each pixel.
    """


@lean_inlined
def _read(r: Span, d: Span, to_unit: Vec, pixel: int) -> tuple[Vec, Vec]:
    if to_unit is None:
        return splat(r[pixel], WIDTH), load(d, pixel * WIDTH, WIDTH)
    return splat(r[pixel], WIDTH), multiply_add(load(d, pixel, WIDTH), to_unit[0], to_unit[1])


@lean_inlined
def _line(group: Group, line: int) -> tuple[Span, Span, int]:
    width = group.side * group.side >> lowest_bit(group.lines)
    return group.r + line * width, group.d + line * group.pitch, width


_PRODUCTS, _SIZES, _SQUARES = range(3)


@lean_inlined
def _sum(group: Group, minus_rho: Vec, terms: int) -> Vec:
    """Of r · d, or of the sizes or the squares of the residuals. Each line is summed on its own."""
    total = zero = splat(np.float32(-0.0), WIDTH)
    for line in range(group.lines):
        r, d, width = _line(group, line)
        sums = zero, zero, zero, zero  # they take turns, so that none waits for the last step
        for sixteen in range(width >> 4):
            for pixel in range(16):
                x, y = _read(r, d, group.to_unit, 16 * sixteen + pixel)
                e = multiply_add(minus_rho, y, x)
                if terms == _PRODUCTS:
                    new = multiply_add(x, y, sums[0])
                else:
                    new = sums[0] + absolute(e) if terms == _SIZES else multiply_add(e, e, sums[0])
                sums = sums[1], sums[2], sums[3], new
        total += (sums[0] + sums[1]) + (sums[2] + sums[3])
    return total


@lean_inlined
def _bounds(group: Group, margin: Vec, measure: int, lad: Span | None, limit: float) -> Vec:
    minus_rho = -0.0 - _sum(group, margin, _PRODUCTS)
    if measure == RMS:
        size = sqrt(_sum(group, minus_rho, _SQUARES))
        return size - margin, size + margin
    size = _sum(group, minus_rho, _SIZES)
    if lad is None:
        return size - margin * group.side, size + margin * group.side
    return _by_duality(group, minus_rho, size, margin, limit)


@lean_inlined
def _by_duality(group: Group, minus_rho: Vec, upper: Vec, margin: Vec, limit: float) -> Vec:
    """It stops improving the bounds once all are above the limit."""
    side, zero = group.side, splat(np.float32(0), WIDTH)
    share, narrow = 1 / (side * side), 1.4 / math.sqrt(side)
    clip, error = maximum(upper * (narrow * share), 1e-12), margin * (4 * side)
    minus_a, b, lower = minus_rho, zero, zero
    for done in range(_NEWTON_STEPS):
        inverse = 1.0 / clip
        along_1 = along_d = along_e = along_w = size = peak = zero
        for line in range(group.lines):
            r, d, width = _line(group, line)
            for pixel in range(width):
                x, y = _read(r, d, group.to_unit, pixel)
                e = multiply_add(minus_a, y, x - b)
                w = minimum(maximum(e, -0.0 - clip), clip)
                along_1, along_d = along_1 + w, multiply_add(w, y, along_d)
                along_e, along_w = multiply_add(w, e, along_e), multiply_add(w, w, along_w)
                size, peak = size + absolute(e), maximum(peak, absolute(y))
        along_1, along_d, sums = along_1 * inverse, along_d * inverse, side * side * ROUNDING
        product = along_e * inverse + along_1 * b - along_d * (minus_a - minus_rho)
        tilt = absolute(along_1) * share + (absolute(along_d) + error) * (peak + margin)
        lower = maximum((product - 4 * error) / (tilt + 4 * margin + (1 + 4 * sums)), lower)
        upper = minimum(size * (1 + sums) + 4 * error, upper)
        if not bits(lower <= limit):
            break
        unclipped = 1.5 - along_w * inverse * inverse * (1.5 * share)
        step = clip / maximum(unclipped, 0.7 * narrow)
        minus_a = minimum(maximum(minus_a - step * along_d, -2.0), 2.0)
        b = minimum(maximum(b + step * along_1 * share, -1 / side), 1 / side)
        if done:
            clip, narrow = clip * _NARROWING, narrow * _NARROWING
    return lower, upper + margin * side


@lean_inlined
def _note_lanes(
    search: Search, row: int, positions: Span, lower: Vec, upper: Vec, mask: int
) -> None:
    places = load(positions, 0, WIDTH)
    lower, upper = where(upper < math.inf, lower, 0.0), where(upper < math.inf, upper, math.inf)
    mask &= bits(places < search.horizon[row])
    if search.pools.overlap:
        mask &= bits(apart(search.pools, position_of(search.ranges, row), places))
    lane = least_lane(upper, mask)  # first, since it usually rules out the rest
    while mask:
        note(search, row, positions[lane], lower[lane], upper[lane])
        mask &= bits((lower <= ceiling(search, row)) & (places < search.horizon[row]))
        mask &= ~(1 << lane)
        lane = lowest_bit(mask)


@lean_inlined
def refine(search: Search, row: int, group: Group, margin: Vec, positions: Span, mask: int) -> bool:
    """Note those of the mask's lanes that can win. Returns whether there may have been any."""
    limit = ceiling(search, row)
    lower, upper = _bounds(group, margin, search.measure, search.lad, limit)
    mask &= ~bits(lower > limit)
    if mask:
        _note_lanes(search, row, positions, lower, upper, mask)
    return bool(mask)
