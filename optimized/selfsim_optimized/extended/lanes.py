"""Arithmetic on vectors that hold one number for each of `LANES` tiles.

A *grid* is a span of such vectors, with an entry for each range or pixel in raster order.
Pixels are standardised first, so sums of squares taken in one pass lose nothing beside `SOFT`.
"""

import math

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import Vec, absolute, convert, load, splat, sqrt, store, view, where
from selfsim_spec.extended import SOFT

LANES = 8
FLOOR = SOFT * SOFT

_ROOT_OF_HALF, _LOG_2 = int(np.sqrt(0.5).view(np.int64)), math.log(2)


@lean_inlined
def zeros() -> Vec:
    return splat(0.0, LANES)


@lean_inlined
def get(grid: Span, entry: int) -> Vec:
    return load(grid, entry * LANES, LANES)


@lean_inlined
def put(grid: Span, entry: int, value: Vec) -> None:
    store(grid, entry * LANES, value)


@lean_inlined
def log(x: Vec) -> Vec:
    """Within 10⁻¹²: x = 2ᵉ·m with m near 1, and log m is a series in (m − 1) / (m + 1)."""
    bits = view(x, np.int64)
    e = (bits - _ROOT_OF_HALF) >> 52
    m = view(bits - (e << 52), np.float64)
    s, series = (m - 1) / (m + 1), zeros()
    for power in range(13, 0, -2):
        series = series * (s * s) + 2 / power
    return convert(e, np.float64) * _LOG_2 + s * series


@lean
def moments(x: Span, y: Span, count: int) -> tuple[Vec, Vec, Vec]:
    """The variance and the third moment of grid x, and its correlation with y."""
    mean_x = mean_y = xx = xxx = xy = yy = zeros()
    share = 1 / count
    for k in range(count):
        mean_x, mean_y = mean_x + get(x, k), mean_y + get(y, k)
    for k in range(count):
        u, v = get(x, k) - mean_x * share, get(y, k) - mean_y * share
        xx, xxx, xy, yy = xx + u * u, xxx + u * u * u, xy + u * v, yy + v * v
    return xx * share, xxx * share, xy / sqrt((xx + count * FLOOR) * (yy + count * FLOOR))


@lean
def skew(variance: Vec, third: Vec) -> Vec:
    """The inverse hyperbolic sine of the skewness."""
    x = third / ((variance + FLOOR) * sqrt(variance + FLOOR))
    size = log(absolute(x) + sqrt(x * x + 1))
    return where(x < 0, 0 - size, size)


@lean
def steps(x: Span, y: Span, across: int) -> tuple[Vec, Vec]:
    """The mean size of x's steps between neighbouring ranges, and their correlation with y's."""
    size = xx = xy = yy = zeros()
    for line in range(across):
        for place in range(across - 1):
            for k, step in (line * across + place, 1), (place * across + line, across):
                u, v = get(x, k + step) - get(x, k), get(y, k + step) - get(y, k)
                size, xx, xy, yy = size + absolute(u), xx + u * u, xy + u * v, yy + v * v
    count = 2 * across * (across - 1)
    return size * (1 / count), xy / sqrt((xx + count * FLOOR) * (yy + count * FLOOR))
