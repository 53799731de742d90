"""The kernels of the extended features. Each loops over groups of `LANES` tiles.

`z` is (groups, pixels, lanes), and a level's `grids` are (groups, `GRIDS`, ranges, lanes).
A kernel's `out` starts at its first feature.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare_kernel, inlined
from selfsim_optimized.extended.lanes import (
    FLOOR,
    LANES,
    every,
    get,
    log,
    moments,
    put,
    report,
    steps,
)
from selfsim_optimized.simd import (
    Vec,
    absolute,
    convert,
    gather,
    maximum,
    minimum,
    sqrt,
    where_greater,
)
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import DIFFERENT, SOFT
from selfsim_spec.images import ROUNDINGS, TINY

GRIDS = 5
MEAN, VARIANCE, FLAT, LOG_FLAT, SCRATCH = range(GRIDS)

DIRECTIONS, NEIGHBOURHOOD, RING = range(3)
"""What is reported of a pool: its four directions, those and five more, or a ring's four."""

_BROKEN = 9
_ARCS = np.array(
    [
        code.bit_count() if (code ^ (code * 257 >> 1 & 255)).bit_count() <= 2 else _BROKEN
        for code in range(256)
    ]
)
"""For each set of a circle's eight places, the length of its one arc, or `_BROKEN`."""


@bare_kernel
def shrink(pixels: NDArray[Any], corners: Ints, scale: int, tiles: Floats) -> None:
    """Add the box means to `tiles`, which start as zeros."""
    share = 1 / scale**2
    for n in range(len(corners)):
        top, left = corners[n, 0], corners[n, 1]
        for row in range(tiles.shape[1] * scale):
            line, sums = pixels[top + row], tiles[n, row // scale]
            for column in range(len(sums)):
                for step in range(scale):
                    sums[column] += line[np.uint64(left + column * scale + step)] * share


@bare_kernel
def copy_to_lanes(pixels: NDArray[Any], corners: Ints, side: int, z: Floats) -> None:
    """Spare lanes repeat the last tile."""
    for n in range(len(z) * LANES):
        tile, group, lane = min(n, len(corners) - 1), np.uint64(n // LANES), np.uint64(n % LANES)
        top, left = corners[tile, 0], corners[tile, 1]
        for row in range(side):
            for column in range(side):
                value = pixels[np.uint64(top + row), np.uint64(left + column)]
                z[group, np.uint64(row * side + column), lane] = value


@inlined
def _noise(tile: Floats, epsilon: float) -> Vec:
    """A tile with no more contrast than this is flat (readings 2 and 22). Integers have ε = 0."""
    noise = every(TINY)
    for k in range(len(tile) if epsilon else 0):
        size = absolute(get(tile, k))
        own = size * every(epsilon)
        size = minimum(size, every(2**52))  # every larger number is whole
        fraction = absolute(size + every(2**52) - every(2**52) - size)  # the sum rounds it
        inexact = where_greater(
            own, every(2), own, where_greater(fraction, every(0), own, every(0))
        )
        noise = maximum(noise, inexact * every(ROUNDINGS))
    return noise


@bare_kernel
def standardise(z: Floats, epsilon: float, deviations: Floats, out: Floats) -> None:
    """To mean 0 and deviation 1, or to zeros if a tile is flat. Reports the brightness."""
    share = every(1 / z.shape[1])
    for group in range(len(z)):
        tile = z[group]
        low = high = get(tile, 0)
        for k in range(len(tile)):
            low, high = minimum(low, get(tile, k)), maximum(high, get(tile, k))
        span = where_greater(high - low, _noise(tile, epsilon), high - low, every(np.inf))
        mean = variance = every(0)
        for k in range(len(tile)):  # shares of the span, whose squares cannot overflow
            put(tile, k, (get(tile, k) - low) / span)
            mean += get(tile, k) * share
        for k in range(len(tile)):
            variance += (get(tile, k) - mean) * (get(tile, k) - mean)
        deviation = sqrt(variance * share)
        gain = where_greater(deviation, every(0), every(1) / deviation, every(0))
        for k in range(len(tile)):
            put(tile, k, (get(tile, k) - mean) * gain)
        put(deviations, group, deviation * (high - low))
        report(out, 0, group, low + mean * (high - low))


@bare_kernel
def fit_flat(z: Floats, across: int, side: int, grids: Floats) -> None:
    """`across` ranges of this `side` fill a row of the tile."""
    share, pitch = every(1 / side**2), across * side
    for group in range(len(z)):
        tile, own = z[group], grids[group]
        for top in range(across):
            for left in range(across):
                k, corner = top * across + left, (top * pitch + left) * side
                mean = squares = sizes = every(0)
                for row in range(side):
                    for column in range(side):
                        mean += get(tile, corner + row * pitch + column)
                mean *= share
                for row in range(side):
                    for column in range(side):
                        residual = get(tile, corner + row * pitch + column) - mean
                        squares, sizes = squares + residual * residual, sizes + absolute(residual)
                put(own[MEAN], k, mean)
                put(own[VARIANCE], k, squares * share + every(FLOOR))
                put(own[FLAT], k, sizes * share + every(SOFT))
                put(own[LOG_FLAT], k, log(sizes * share + every(SOFT)))


@bare_kernel
def relative_errors(errors: Floats, deviations: Floats, grids: Floats, out: Floats) -> None:
    """E / F, from errors by (tile, range), into `SCRATCH`. Reports its mean."""
    for group in range(len(grids)):
        relative, flat = grids[group, SCRATCH], grids[group, FLAT]
        for lane in range(LANES):
            own = errors[min(group * LANES + lane, len(errors) - 1)]
            for k in range(len(own)):
                relative[k, lane] = own[k]
        deviation, total = get(deviations, group), every(0)
        deviation = where_greater(deviation, every(0), deviation, every(np.inf))
        for k in range(len(flat)):
            put(relative, k, get(relative, k) / deviation / get(flat, k))
            total += get(relative, k)
        report(out, 0, group, total * every(1 / len(flat)))


@inlined
def _rho(own: Floats, k: int, share: Vec, total: Vec, squares: Vec, products: Vec) -> Vec:
    """ρ of range k and a domain, from the sums of the domain, its squares and their products."""
    mean = total * share
    variances = get(own[VARIANCE], k) * (squares * share - mean * mean + every(FLOOR))
    return (products * share - get(own[MEAN], k) * mean) / sqrt(variances)


@inlined
def _inverted(tile: Floats, own: Floats, across: int, side: int, starts: Ints) -> Vec:
    """The share of winners that fit inverted. `starts` is a grid of their offsets in `tile`."""
    pitch, inverted = across * side, every(0)
    for top in range(across):
        for left in range(across):
            k, corner = top * across + left, (top * pitch + left) * side
            total = squares = products = every(0)
            for row in range(side):
                for column in range(side):
                    r = get(tile, corner + row * pitch + column)
                    d = gather(tile, (row * pitch + column) * LANES, get(starts, k))
                    total, squares, products = total + d, squares + d * d, products + r * d
            rho = _rho(own, k, every(1 / side**2), total, squares, products)
            inverted += minimum(maximum(every(0) - rho, every(0)), every(SOFT))
    return inverted * every(1 / (SOFT * across**2))


@bare_kernel
def level_features(
    z: Floats,
    across: int,
    side: int,
    grids: Floats,
    parents: Floats,
    deviations: Floats,
    winners: Ints,
    starts: Ints,
    out: Floats,
) -> None:
    """A level's own nine features, straight after `relative_errors` at j = i."""
    for group in range(len(z)):
        own, parent = grids[group], parents[group, LOG_FLAT]
        means, logs, scratch = own[MEAN], own[LOG_FLAT], own[SCRATCH]
        report(out, 7, group, steps(scratch, logs, across)[1])
        contrast = every(0)
        for top in range(across):
            for left in range(across):
                k = top * across + left
                contrast += get(own[FLAT], k)
                put(scratch, k, get(logs, k) - get(parent, top // 2 * (across // 2) + left // 2))
                for lane in range(LANES):  # with no winner, the range itself is not inverted
                    winner = winners[min(group * LANES + lane, len(winners) - 1), k]
                    corner = (top * across * side + left) * side if winner < 0 else winner
                    starts[k, lane] = corner * LANES + lane
        spread, skew, with_means = moments(logs, means)
        step, with_steps = steps(logs, means, across)
        report(out, 0, group, sqrt(sqrt(contrast * every(1 / across**2) * get(deviations, group))))
        report(out, 1, group, sqrt(spread + every(SOFT)))
        report(out, 2, group, skew)
        report(out, 3, group, sqrt(step + every(SOFT)))
        report(out, 4, group, sqrt(moments(scratch, scratch)[0] + every(SOFT)))
        report(out, 5, group, with_means)
        report(out, 6, group, with_steps)
        report(out, 8, group, _inverted(z[group], own, across, side, starts))


@bare_kernel
def brightness_skew(grids: Floats, out: Floats) -> None:
    for group in range(len(grids)):
        report(out, 0, group, moments(grids[group, MEAN], grids[group, MEAN])[1])


@inlined
def _try_pool(
    tile: Floats, own: Floats, across: int, side: int, shifts: Ints, by_shift: Floats
) -> tuple[Vec, Vec, Vec]:
    """Put the mean ρ of each shift in `by_shift`, and that of each range in `SCRATCH`.

    Returns the means over the ranges of the greatest ρ, of √(1 − it), and of the least.
    """
    pitch, share = across * side, every(1 / side**2)
    for n in range(len(shifts)):
        put(by_shift, n, every(0))
    greatest = misfit = least = every(0)
    for top in range(across):
        for left in range(across):
            k, corner = top * across + left, (top * pitch + left) * side
            around, high, low, seen = every(0), every(-1), every(1), 0
            for n in range(len(shifts)):
                y, x = top * side + shifts[n, 0], left * side + shifts[n, 1]
                if min(y, x) < 0 or max(y, x) + side > pitch:
                    continue
                total = squares = products = every(0)
                for row in range(side):
                    for column in range(0, side, 2):
                        at, to = corner + row * pitch + column, (y + row) * pitch + x + column
                        d, e = get(tile, to), get(tile, to + 1)
                        total, squares = total + (d + e), squares + (d * d + e * e)
                        products += get(tile, at) * d + get(tile, at + 1) * e
                rho = _rho(own, k, share, total, squares, products)
                put(by_shift, n, get(by_shift, n) + rho)
                around, high, low = around + rho, maximum(high, rho), minimum(low, rho)
                seen += 1
            put(own[SCRATCH], k, around * every(1 / seen))
            greatest, least = greatest + high, least + low
            misfit += sqrt(every(1 + SOFT) - high)
    for n in range(len(shifts)):  # a shift along an axis loses one line of ranges
        count = (across - (shifts[n, 0] != 0)) * (across - (shifts[n, 1] != 0))
        put(by_shift, n, get(by_shift, n) * every(1 / count))
    each = every(1 / across**2)
    return greatest * each, misfit * each, least * each


@bare_kernel
def pool_features(
    z: Floats,
    across: int,
    side: int,
    grids: Floats,
    shifts: Ints,
    kind: int,
    by_shift: Floats,
    out: Floats,
) -> None:
    """A near pool's shifts are the four directions, and then their opposites."""
    for group in range(len(z)):
        own = grids[group]
        greatest, misfit, least = _try_pool(z[group], own, across, side, shifts, by_shift)
        total = every(0)
        if kind == RING:
            for n in range(len(shifts)):
                total += get(by_shift, n)
            report(out, 0, group, total * every(1 / len(shifts)))
            report(out, 1, group, sqrt(moments(by_shift, by_shift)[0] + every(SOFT)))
            report(out, 2, group, misfit)
            report(out, 3, group, least)
            continue
        for n in range(4):
            along = (get(by_shift, n) + get(by_shift, n + 4)) * every(0.5)
            report(out, n, group, along)
            total += along * every(1 - n % 2 * 2)
        if kind == NEIGHBOURHOOD:
            spread, _, with_contrast = moments(own[SCRATCH], own[LOG_FLAT])
            report(out, 4, group, total)
            report(out, 5, group, greatest - least)
            report(out, 6, group, spread)
            report(out, 7, group, with_contrast)
            report(out, 8, group, moments(own[SCRATCH], own[MEAN])[2])


@bare_kernel
def arc_features(
    z: Floats, side: int, radius: int, circle: Ints, codes: Ints, counts: Floats, out: Floats
) -> None:
    """`circle` holds eight offsets in order. `codes` and `counts` are scratch, by sign."""
    share = every(1 / (side - 2 * radius) ** 2)
    for group in range(len(z)):
        tile = z[group]
        counts[:] = 0
        for row in range(radius, side - radius):
            for k in range(row * side + radius, (row + 1) * side - radius):
                brighter = darker = every(0)
                for place in range(8):
                    rise, bit = get(tile, k + circle[place]) - get(tile, k), every(1 << place)
                    brighter += where_greater(rise, every(DIFFERENT), bit, every(0))
                    darker += where_greater(every(-DIFFERENT), rise, bit, every(0))
                put(codes, 0, convert(brighter, np.int64))
                put(codes, 1, convert(darker, np.int64))
                for sign in range(2):
                    for lane in range(LANES):
                        counts[sign, np.uint64(_ARCS[np.uint64(codes[sign, lane])]), lane] += 1
        for n, length in enumerate((1, 2, 3, 4, 8, _BROKEN)):
            both = get(counts[0], length) + get(counts[1], length)
            report(out, n, group, both * share * every(0.5))
        for n, length in enumerate((1, 2, 3, 8)):
            report(out, 6 + n, group, (get(counts[0], length) - get(counts[1], length)) * share)
