"""Arithmetic on vectors that hold one number for each of `LANES` tiles.

A *grid* is an array of such vectors, with an entry for each range or pixel in raster order.
Pixels are standardised first, so sums of squares taken in one pass lose nothing beside `SOFT`.
"""

import numpy as np

from selfsim_optimized.compiler import inlined
from selfsim_optimized.simd import (
    Vec,
    absolute,
    convert,
    load,
    splat,
    sqrt,
    store,
    view,
    where_greater,
)
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import SOFT

LANES = 8
FLOOR = SOFT * SOFT

_ROOT_OF_HALF = int(np.sqrt(0.5).view(np.int64))


@inlined
def every(number: float) -> Vec:
    return splat(np.float64(number), LANES)


@inlined
def get(grid: Floats | Ints, entry: int) -> Vec:
    return load(grid, entry * LANES, LANES)


@inlined
def put(grid: Floats | Ints, entry: int, value: Vec) -> None:
    store(grid, entry * LANES, value)


@inlined
def report(out: Floats, feature: int, group: int, value: Vec) -> None:
    """`out` has a row for each feature and a column for each tile."""
    store(out, feature * out.shape[1] + group * LANES, value)


@inlined
def log(x: Vec) -> Vec:
    """Within 10⁻¹²: x = 2ᵉ·m with m near 1, and log m is a series in (m − 1) / (m + 1)."""
    bits, fraction_bits = view(x, np.int64), splat(52, LANES)
    e = (bits - splat(_ROOT_OF_HALF, LANES)) >> fraction_bits
    m = view(bits - (e << fraction_bits), np.float64)
    s, series = (m - every(1)) / (m + every(1)), every(0)
    for power in range(13, 0, -2):
        series = series * (s * s) + every(2 / power)
    return convert(e, np.float64) * every(np.log(2.0)) + s * series


@inlined
def asinh(x: Vec) -> Vec:
    size = log(absolute(x) + sqrt(x * x + every(1)))
    return where_greater(every(0), x, every(0) - size, size)


@inlined
def moments(x: Floats, y: Floats) -> tuple[Vec, Vec, Vec]:
    """The deviation and the skew of grid x, and its correlation with y.

    It is inlined so that the compiler drops whichever the caller ignores.
    """
    share = every(1 / len(x))
    mean_x = mean_y = xx = xxx = xy = yy = every(0)
    for k in range(len(x)):
        mean_x, mean_y = mean_x + get(x, k), mean_y + get(y, k)
    for k in range(len(x)):
        u, v = get(x, k) - mean_x * share, get(y, k) - mean_y * share
        xx, xxx, xy, yy = xx + u * u, xxx + u * u * u, xy + u * v, yy + v * v
    soft_x, soft_y = xx * share + every(FLOOR), yy * share + every(FLOOR)
    skew = asinh(xxx * share / (soft_x * sqrt(soft_x)))
    return sqrt(xx * share), skew, xy * share / sqrt(soft_x * soft_y)


@inlined
def steps(x: Floats, y: Floats, across: int) -> tuple[Vec, Vec]:
    """The mean size of x's steps between neighbouring ranges, and their correlation with y's."""
    count = 2 * across * (across - 1)
    size, xx, xy, yy = every(0), every(count * FLOOR), every(0), every(count * FLOOR)
    for line in range(across):
        for place in range(across - 1):
            for k, step in (line * across + place, 1), (place * across + line, across):
                u, v = get(x, k + step) - get(x, k), get(y, k + step) - get(y, k)
                size, xx, xy, yy = size + absolute(u), xx + u * u, xy + u * v, yy + v * v
    return size * every(1 / count), xy / sqrt(xx * yy)
