"""The boxes of one level in float32, with the mean and the length of the domain at each position.

Values are taken relative to a typical range, and clipped where float32 ends. Windows grow by
merging, in float64, so a far pixel costs no precision in a domain that does not hold it.
"""

from math import inf
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, give_back, singles, used
from selfsim_optimized.simd import (
    absolute,
    convert,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from selfsim_optimized.similarity.blocks import DOUBLES, Domains, Ranges

_TYPICAL, _LARGEST = 2.0**-60, 1e30
"""The contrast that a typical range is given, and where values are clipped."""
_SAMPLES = 7


class Moments(NamedTuple):
    """All by position. A domain has length 1 after its values are scaled and then shifted."""

    values: Span
    scale: Span
    shift: Span
    """Both are 0 for a flat domain."""
    offset: Span
    """|mean| / length, or infinity if float32 cannot hold the domain.

    With u = 2⁻²⁴, rounding moves a pixel p of the result by (3 · offset + 3|p|) · u at most.
    """


@lean_inlined
def _typical(ranges: Ranges) -> int:
    """The row with the median contrast, in a sample of those that are not flat."""
    best, least, step = 0, inf, ranges.rows // _SAMPLES | 1
    for row in range(0, ranges.rows, step):
        balance = 0
        for other in range(0, ranges.rows, step):
            gap = ranges.gain[row] - ranges.gain[other] if ranges.squares[other] else 0.0
            balance += int(gap > 0) - int(gap < 0)
        if ranges.squares[row] and abs(balance) < least:
            best, least = row, abs(balance)
    for row in range(ranges.rows if least == inf else 0):
        best = row if ranges.squares[row] else best
    return best


@lean
def find_moments(arena: Span, ranges: Ranges, domains: Domains) -> Moments:
    (side, step, pitch), area, row = domains.grid, domains.tile_side**2, _typical(ranges)
    found = Moments(
        singles(arena, area), singles(arena, area), singles(arena, area), singles(arena, area)
    )
    mark, origin, gain = used(arena), ranges.mean[row], ranges.gain[row] * _TYPICAL
    mean, squares = doubles(arena, area), doubles(arena, area)
    for at in range(0, area + DOUBLES, DOUBLES):
        value = (load(domains.boxes, at, DOUBLES) - origin) * gain
        value = minimum(maximum(value, -_LARGEST), _LARGEST)
        store(found.values, at, convert(value, np.float32))
        store(mean, at, value)
        store(squares, at, splat(0.0, DOUBLES))
    stop, rounds = (domains.tile_side - step + 1) * domains.tile_side, lowest_bit(side)
    for merge in range(2 * rounds):  # each window has 2^merge values so far
        offset = pitch << merge if merge < rounds else step << merge - rounds
        stop -= offset
        for at in range(0, stop, DOUBLES):
            here, there = load(mean, at, DOUBLES), load(mean, at + offset, DOUBLES)
            both = load(squares, at, DOUBLES) + load(squares, at + offset, DOUBLES)
            store(mean, at, (here + there) * 0.5)
            store(squares, at, both + (there - here) * (there - here) * ((1 << merge) / 2))
    for at in range(0, stop, DOUBLES):
        middle, length = load(mean, at, DOUBLES), sqrt(load(squares, at, DOUBLES))
        varies, size = load(domains.gain, at, DOUBLES) > 0.0, absolute(middle) + 1e-36
        is_held = (size + length < _LARGEST / 2) & (length > 1e-36)
        scale = where(varies & is_held, 1.0 / length, 0.0)
        store(found.scale, at, convert(scale, np.float32))
        store(found.shift, at, convert(-0.0 - middle * scale, np.float32))
        offsets = where(varies, where(is_held, size * scale, inf), 0.0)
        store(found.offset, at, convert(offsets, np.float32))
    give_back(arena, mark)
    return found
