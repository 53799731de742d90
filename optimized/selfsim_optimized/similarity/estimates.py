"""Bounds on the size of the residual, in float32, for a range against a domain in each lane.

The caller gives a *margin*: how far rounding, the sums' included, can move the least-squares
residual e in the 2-norm, for blocks of length 1. In the 1-norm that is the side times as much.
"""

import math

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
    multiply_add,
    splat,
    sqrt,
    where,
)
from selfsim_optimized.similarity.best import Search, ceiling, note
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.duality import lad_bounds
from selfsim_optimized.similarity.fitting import RMS
from selfsim_optimized.similarity.groups import Group, line_of, read
from selfsim_optimized.similarity.pools import apart

_PRODUCTS, _SIZES, _SQUARES = range(3)


@lean_inlined
def _sum(group: Group, minus_rho: Vec, terms: int) -> Vec:
    """Of r · d, or of the sizes or the squares of the residuals. Each line is summed on its own."""
    total = zero = splat(np.float32(-0.0), WIDTH)
    for line in range(group.lines):
        r, d, width = line_of(group, line)
        sums = zero, zero, zero, zero  # they take turns, so that none waits for the last step
        for sixteen in range(width >> 4):
            for pixel in range(16):
                x, y = read(r, d, group.to_unit, 16 * sixteen + pixel)
                e = multiply_add(minus_rho, y, x)
                if terms == _PRODUCTS:
                    new = multiply_add(x, y, sums[0])
                else:
                    new = sums[0] + absolute(e) if terms == _SIZES else multiply_add(e, e, sums[0])
                sums = sums[1], sums[2], sums[3], new
        total += (sums[0] + sums[1]) + (sums[2] + sums[3])
    return total


@lean_inlined
def _bounds(
    group: Group, margin: Vec, measure: int, lad: Span | None, limit: float, mask: int
) -> Vec:
    if lad is not None:
        return lad_bounds(group, margin, limit, mask)
    minus_rho = -0.0 - _sum(group, margin, _PRODUCTS)
    if measure == RMS:
        size = sqrt(_sum(group, minus_rho, _SQUARES))
        return size - margin, size + margin
    size = _sum(group, minus_rho, _SIZES)
    return size - margin * group.side, size + margin * group.side


@lean_inlined
def note_lanes(
    search: Search, row: int, positions: Span, lower: Vec, upper: Vec, mask: int
) -> None:
    """Note those of the mask's lanes that are in the range's pool and can win."""
    places = load(positions, 0, WIDTH)
    mask &= bits(places < search.horizon[row])
    if search.pools.overlap:
        mask &= bits(apart(search.pools, position_of(search.ranges, row), places))
    lane = least_lane(upper, mask)  # first, since it usually rules out the rest
    while mask:
        note(search, row, positions[lane], lower[lane], upper[lane])
        mask &= bits(lower <= ceiling(search, row)) & ~(1 << lane)
        lane = lowest_bit(mask)


@lean_inlined
def refine(search: Search, row: int, group: Group, margin: Vec, positions: Span, mask: int) -> bool:
    """Note those of the mask's lanes that can win. Returns whether there may have been any."""
    limit = ceiling(search, row)
    lower, upper = _bounds(group, margin, search.measure, search.lad, limit, mask)
    mask &= ~bits(lower > limit)
    if mask:
        is_known = upper < math.inf
        lower, upper = where(is_known, lower, 0.0), where(is_known, upper, math.inf)
        note_lanes(search, row, positions, lower, upper, mask)
    return bool(mask)
