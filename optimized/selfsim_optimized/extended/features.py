"""The features of one group of `LANES` tiles. Each function writes its own from the start of `out`.

`z` is the grid of pixels. A level has `across` ranges of this `side` to a row, and four grids.
"""

from typing import Any, NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.extended.lanes import (
    FLOOR,
    LANES,
    get,
    log,
    moments,
    put,
    skew,
    steps,
    zeros,
)
from selfsim_optimized.memory import Span, doubles
from selfsim_optimized.simd import (
    Vec,
    absolute,
    convert,
    counting,
    floor,
    gather,
    maximum,
    minimum,
    splat,
    sqrt,
    where,
)
from selfsim_spec.extended import DIFFERENT, SOFT
from selfsim_spec.images import ROUNDINGS, TINY

DIRECTIONS, NEIGHBOURHOOD, RING = range(3)
"""What is reported of a pool: its four directions, those and five more, or a ring's four."""

BROKEN = 9
ARC_COUNTS = 2 * (BROKEN + 1)
ARCS = np.array(
    [
        code.bit_count() if (code ^ (code * 257 >> 1 & 255)).bit_count() <= 2 else BROKEN
        for code in range(256)
    ]
)
"""For each set of a circle's eight places, the length of its one arc, or `BROKEN`."""


class Level(NamedTuple):
    across: int
    side: int
    means: Span
    variances: Span
    flat: Span
    logs: Span


@lean
def standardise(z: Span, count: int, epsilon: float) -> tuple[Vec, Vec]:
    """To mean 0 and deviation 1, or to zeros if flat (reading 2). Returns what those two were.

    Integer pixels have an `epsilon` of 0.
    """
    low = high = get(z, 0)
    noise, mean, variance = zeros() + TINY, zeros(), zeros()
    for k in range(count):
        low, high = minimum(low, get(z, k)), maximum(high, get(z, k))
    for k in range(count if epsilon else 0):  # whole numbers are exact (reading 22)
        own = absolute(get(z, k)) * epsilon
        whole = where(own <= 2, 0.0, own)
        noise = maximum(noise, where(floor(get(z, k)) == get(z, k), whole, own) * ROUNDINGS)
    gain = where(high - low > noise, 1 / (high - low), 0.0)
    for k in range(count):  # shares of the span, whose squares cannot overflow
        put(z, k, (get(z, k) - low) * gain)
        mean += get(z, k)
    mean *= 1 / count
    for k in range(count):
        variance += (get(z, k) - mean) * (get(z, k) - mean)
    deviation = sqrt(variance * (1 / count))
    gain = where(deviation > 0, 1 / deviation, 0.0)
    for k in range(count):
        put(z, k, (get(z, k) - mean) * gain)
    return low + mean * (high - low), deviation * (high - low)


@lean
def fit_flat(z: Span, across: int, side: int, arena: Span) -> Any:
    size, share, pitch = across * across * LANES, 1 / (side * side), across * side
    grids = doubles(arena, 4 * size)
    level = Level(across, side, grids, grids + size, grids + 2 * size, grids + 3 * size)
    for top in range(across):
        for left in range(across):
            k, corner = top * across + left, (top * pitch + left) * side
            mean = squares = sizes = zeros()
            for row in range(side):
                for column in range(side):
                    mean += get(z, corner + row * pitch + column)
            mean *= share
            for row in range(side):
                for column in range(side):
                    residual = get(z, corner + row * pitch + column) - mean
                    squares, sizes = squares + residual * residual, sizes + absolute(residual)
            put(level.means, k, mean)
            put(level.variances, k, squares * share + FLOOR)
            put(level.flat, k, sizes * share + SOFT)
    for k in range(across * across):
        put(level.logs, k, log(get(level.flat, k)))
    return level


@lean
def relative_errors(level: Any, errors: Span, rows: Vec, deviation: Vec, relative: Span) -> Vec:
    """Fill a grid with E / F, and return its mean. Each lane's errors start at its `rows`."""
    count, total, unit = level.across**2, zeros(), where(deviation > 0, deviation, np.inf)
    for k in range(count):
        put(relative, k, gather(errors, k, rows) / (unit * get(level.flat, k)))
        total += get(relative, k)
    return total * (1 / count)


@lean_inlined
def _rho(level: Any, k: int, share: float, total: Vec, squares: Vec, products: Vec) -> Vec:
    """ρ of range k and a domain, from the sums of the domain, its squares and their products."""
    mean = total * share
    variances = get(level.variances, k) * (squares * share - mean * mean + FLOOR)
    return (products * share - get(level.means, k) * mean) / sqrt(variances)


@lean
def inverted(z: Span, level: Any, winners: Span, rows: Vec) -> Vec:
    """The share of winners at j = i whose ρ is negative."""
    across, side = level.across, level.side
    pitch, share, found = across * side, 1 / (side * side), zeros()
    for top in range(across):
        for left in range(across):
            k, corner = top * across + left, (top * pitch + left) * side
            winner = gather(winners, k, rows)  # with none, the range itself is not inverted
            starts = where(winner < 0, corner, winner) * LANES + convert(counting(LANES), np.int64)
            total = squares = products = zeros()
            for row in range(side):
                for at in range(row * pitch, row * pitch + side):
                    d = gather(z, at * LANES, starts)
                    total, squares = total + d, squares + d * d
                    products += get(z, corner + at) * d
            rho = _rho(level, k, share, total, squares, products)
            found += minimum(maximum(0 - rho, 0.0), SOFT)
    return found * (1 / (SOFT * across * across))


@lean
def flat_features(level: Any, parent: Any, deviation: Vec, scratch: Span, out: Span) -> None:
    """A level's first seven features."""
    across, logs, contrast = level.across, level.logs, zeros()
    for top in range(across):
        for left in range(across):
            k, above = top * across + left, (top >> 1) * parent.across + (left >> 1)
            contrast += get(level.flat, k)
            put(scratch, k, get(logs, k) - get(parent.logs, above))
    variance, third, with_means = moments(logs, level.means, across * across)
    step, with_steps = steps(logs, level.means, across)
    put(out, 0, sqrt(sqrt(contrast * (1 / (across * across)) * deviation)))
    put(out, 1, sqrt(sqrt(variance) + SOFT))
    put(out, 2, skew(variance, third))
    put(out, 3, sqrt(step + SOFT))
    put(out, 4, sqrt(sqrt(moments(scratch, scratch, across * across)[0]) + SOFT))
    put(out, 5, with_means)
    put(out, 6, with_steps)


@lean
def pool_features(
    z: Span,
    level: Any,
    shifts: Span,
    count: int,
    kind: int,
    around: Span,
    by_shift: Span,
    out: Span,
) -> None:
    """`shifts` holds `count` pairs. A near pool's are the four directions, then their opposites.

    The mean ρ of each range goes into the grid `around`, and that of each shift into `by_shift`.
    """
    across, side = level.across, level.side
    pitch, share, each = across * side, 1 / (side * side), 1 / (across * across)
    for n in range(count):
        put(by_shift, n, zeros())
    greatest = misfit = least = zeros()
    for top in range(across):
        for left in range(across):
            k, corner = top * across + left, (top * pitch + left) * side
            own, high, low, seen = zeros(), splat(-1.0, LANES), splat(1.0, LANES), 0
            for n in range(count):
                y, x = top * side + shifts[2 * n], left * side + shifts[2 * n + 1]
                if (y | x | (pitch - side - y) | (pitch - side - x)) < 0:
                    continue
                total = squares = products = zeros()
                for row in range(side):
                    for pair in range(side >> 1):
                        at, to = corner + row * pitch + 2 * pair, (y + row) * pitch + x + 2 * pair
                        d, e = get(z, to), get(z, to + 1)
                        total, squares = total + (d + e), squares + (d * d + e * e)
                        products += get(z, at) * d + get(z, at + 1) * e
                rho = _rho(level, k, share, total, squares, products)
                put(by_shift, n, get(by_shift, n) + rho)
                own, high, low, seen = own + rho, maximum(high, rho), minimum(low, rho), seen + 1
            put(around, k, own * (1 / seen))
            greatest, least = greatest + high, least + low
            if kind == RING:
                misfit += sqrt(1 + SOFT - high)
    total = zeros()
    for n in range(count):  # a shift along an axis loses one line of ranges
        ranges = (across - (shifts[2 * n] != 0)) * (across - (shifts[2 * n + 1] != 0))
        put(by_shift, n, get(by_shift, n) * (1 / ranges))
        total += get(by_shift, n)
    if kind == RING:
        put(out, 0, total * (1 / count))
        put(out, 1, sqrt(sqrt(moments(by_shift, by_shift, count)[0]) + SOFT))
        put(out, 2, misfit * each)
        put(out, 3, least * each)
        return
    for n in range(4):
        put(out, n, (get(by_shift, n) + get(by_shift, n + 4)) * 0.5)
    if kind == NEIGHBOURHOOD:
        variance, _, with_contrast = moments(around, level.logs, across * across)
        put(out, 4, get(out, 0) - get(out, 1) + get(out, 2) - get(out, 3))
        put(out, 5, (greatest - least) * each)
        put(out, 6, sqrt(variance))
        put(out, 7, with_contrast)
        put(out, 8, moments(around, level.means, across * across)[2])


@lean
def arc_features(
    z: Span, side: int, radius: int, circle: Span, arcs: Span, counts: Span, out: Span
) -> None:
    """`circle` holds eight offsets in order, and `arcs` is `ARCS`. `counts` is scratch."""
    brighter, darker = counts, counts + (BROKEN + 1) * LANES
    for length in range(ARC_COUNTS):
        put(counts, length, zeros())
    for row in range(radius, side - radius):
        for k in range(row * side + radius, (row + 1) * side - radius):
            above = below = splat(0, LANES)
            for place in range(8):
                rise = get(z, k + circle[place]) - get(z, k)
                above = where(rise > DIFFERENT, above | 1 << place, above)
                below = where(rise < -DIFFERENT, below | 1 << place, below)
            for lane in range(LANES):
                brighter[arcs[above[lane]] * LANES + lane] += 1
                darker[arcs[below[lane]] * LANES + lane] += 1
    share = 1 / (side - 2 * radius) ** 2
    for n, length in enumerate((1, 2, 3, 4, 8, BROKEN)):
        put(out, n, (get(brighter, length) + get(darker, length)) * (share / 2))
    for n, length in enumerate((1, 2, 3, 8)):
        put(out, 6 + n, (get(brighter, length) - get(darker, length)) * share)
