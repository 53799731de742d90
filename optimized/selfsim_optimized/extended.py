"""The extended texture features, with a kernel call for each range level and near pool.

Pixels are standardised first, so sums of squares taken in one pass lose nothing beside `SOFT`.
"""

from collections.abc import Mapping
from functools import cache

import numpy as np

from selfsim_optimized.compiler import bare, bare_kernel, inlined
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import DIRECTIONS, ROOT, SOFT, distances
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import Level, Matches

_STEPS = tuple(DIRECTIONS.values())
_FLOOR = SOFT * SOFT

# The grids of a level, each with an entry per range in raster order.
MEAN, VARIANCE, FLAT, LOG_FLAT, SCRATCH = range(5)

_OWN, _ALONG, _AROUND = 9, 4, 5
"""How many features a level has of its own, and for each near pool."""


@bare_kernel
def _moments(x: Floats, y: Floats) -> tuple[float, float, float]:
    """The deviation and the skew of x, and its correlation with y."""
    count = len(x)
    mean_x = mean_y = xx = xxx = xy = yy = 0.0
    for at in range(count):
        mean_x += x[at] / count
        mean_y += y[at] / count
    for at in range(count):
        u, v = x[at] - mean_x, y[at] - mean_y
        xx, xxx, xy, yy = xx + u * u, xxx + u * u * u, xy + u * v, yy + v * v
    soft_x, soft_y = np.sqrt(xx / count + _FLOOR), np.sqrt(yy / count + _FLOOR)
    skew = np.arcsinh(xxx / count / (soft_x * soft_x * soft_x))
    return np.sqrt(xx / count), skew, xy / count / (soft_x * soft_y)


@bare
def _steps(x: Floats, y: Floats, across: int) -> tuple[float, float]:
    """The mean size of x's steps between neighbouring ranges, and their correlation with y's."""
    size = xx = xy = yy = 0.0
    for line in range(across):
        for place in range(across - 1):
            for at, step in (line * across + place, 1), (place * across + line, across):
                u, v = x[at + step] - x[at], y[at + step] - y[at]
                size, xx, xy, yy = size + abs(u), xx + u * u, xy + u * v, yy + v * v
    count = 2 * across * (across - 1)
    return size / count, xy / np.sqrt((xx + count * _FLOOR) * (yy + count * _FLOOR))


@bare_kernel
def _fit_flat(z: Floats, across: int, grids: Floats) -> None:
    side = len(z) // across
    for k in range(across * across):
        top, left = np.uint64(k // across * side), np.uint64(k % across * side)
        mean = squares = sizes = 0.0
        for row in range(top, top + np.uint64(side)):
            for column in range(left, left + np.uint64(side)):
                mean += z[row, column]
        mean /= side * side
        for row in range(top, top + np.uint64(side)):
            for column in range(left, left + np.uint64(side)):
                residual = z[row, column] - mean
                squares, sizes = squares + residual * residual, sizes + abs(residual)
        grids[MEAN, k], grids[VARIANCE, k] = mean, squares / (side * side) + _FLOOR
        grids[FLAT, k] = sizes / (side * side) + SOFT
        grids[LOG_FLAT, k] = np.log(grids[FLAT, k])


@inlined
def _similarity(
    z: Floats, side: int, own: tuple[int, int], other: tuple[int, int], mean: float, variance: float
) -> float:
    """ρ of the range at `own`, which has this mean and softened variance, and a domain."""
    total = squares = products = 0.0
    for row in range(side):
        for column in range(side):
            r = z[np.uint64(own[0] + row), np.uint64(own[1] + column)]
            d = z[np.uint64(other[0] + row), np.uint64(other[1] + column)]
            total, squares, products = total + d, squares + d * d, products + r * d
    share = 1 / (side * side)
    total *= share
    spread = variance * (squares * share - total * total + _FLOOR)
    return float((products * share - mean * total) / np.sqrt(spread))


@bare_kernel
def _near(z: Floats, across: int, distance: int, grids: Floats, out: Floats) -> None:
    """The four directions, and the five features after them if `out` has room."""
    side, count = len(z) // across, across * across
    for direction in range(_ALONG):
        out[direction] = 0.0
    anisotropy = 0.0
    for k in range(count):
        own = k // across * side, k % across * side
        total, least, most, seen = 0.0, 1.0, -1.0, 0
        for number in range(2 * _ALONG):
            (down, right), way = _STEPS[number >> 1], distance if number & 1 else -distance
            other = own[0] + way * down, own[1] + way * right
            if min(other[0], other[1]) >= 0 and max(other[0], other[1]) + side <= len(z):
                rho = _similarity(z, side, own, other, grids[MEAN, k], grids[VARIANCE, k])
                out[number >> 1] += rho
                total, least, most, seen = total + rho, min(least, rho), max(most, rho), seen + 1
        grids[SCRATCH, k] = total / seen
        anisotropy += most - least
    for direction in range(_ALONG):  # a step along an axis loses one line of ranges
        down, right = _STEPS[direction]
        out[direction] /= 2 * (across - abs(down)) * (across - abs(right))
    if len(out) > _ALONG:
        out[4], out[5] = out[0] - out[1] + out[2] - out[3], anisotropy / count
        out[6], _, out[7] = _moments(grids[SCRATCH], grids[LOG_FLAT])
        out[8] = _moments(grids[SCRATCH], grids[MEAN])[2]


@bare_kernel
def _own(
    z: Floats,
    grids: Floats,
    parents: Floats,
    relative: Floats,
    rows: Ints,
    columns: Ints,
    out: Floats,
) -> None:
    """A level's own features. The first is still to be put into grey units."""
    across = len(rows)
    side, count = len(z) // across, across * across
    means, logs, splits = grids[MEAN], grids[LOG_FLAT], grids[SCRATCH]
    contrast = inverted = 0.0
    for k in range(count):
        row, column = k // across, k % across
        contrast += grids[FLAT, k]
        splits[k] = logs[k] - parents[LOG_FLAT, row // 2 * (across // 2) + column // 2]
        winner = rows[row, column], columns[row, column]
        if min(winner[0], winner[1]) >= 0 and max(winner[0], winner[1]) + side <= len(z):
            own = row * side, column * side
            rho = _similarity(z, side, own, winner, means[k], grids[VARIANCE, k])
            inverted += min(max(-rho, 0.0), SOFT)
    spread, out[2], out[5] = _moments(logs, means)
    step, out[6] = _steps(logs, means, across)
    out[0], out[1], out[3] = contrast / count, np.sqrt(spread + SOFT), np.sqrt(step + SOFT)
    out[4] = np.sqrt(_moments(splits, splits)[0] + SOFT)
    out[7], out[8] = _steps(relative, logs, across)[1], inverted / SOFT / count


def _grids(z: Floats, i: int) -> Floats:
    grids = np.empty((5, 4**i))
    _fit_flat(z, 2**i, grids)
    return grids


@cache
def _pools(side: int) -> list[tuple[int, int]]:
    """Each near pool's distance, and how many features it gives."""
    return [(far, _ALONG + _AROUND * (2 * far <= side)) for far in distances(side)]


def describe(image: GreyImage, matches: Mapping[Level, Matches]) -> Floats:
    z = (image.pixels - image.low) / image.unit
    mean = float(z.sum()) / z.size
    z -= mean
    deviation = (float(np.square(z).sum()) / z.size) ** 0.5 if image.span > image.noise else 0.0
    scale = 1 / deviation if deviation else 0.0
    z *= scale

    first, last = min(matches)[0], max(matches)[0]
    grids = {i: _grids(z, i) for i in range(first - 1, last + 1)}
    skew = _moments(grids[last][MEAN], grids[last][MEAN])[1]
    parts, errors = [np.array([image.low + mean * image.unit, skew])], []
    for (i, j), found in matches.items():
        relative = found.errors.ravel() / image.unit * scale / grids[i][FLAT]
        errors.append(relative.sum() / relative.size)
        if i == j:
            own = np.empty(_OWN)
            _own(z, grids[i], grids[i - 1], relative, found.domain_rows, found.domain_columns, own)
            own[0] = (own[0] * deviation) ** ROOT * image.unit**ROOT
            parts.append(own)
            for distance, width in _pools(len(z) >> i):
                checkpoint()
                parts.append(np.empty(width))
                _near(z, 2**i, distance, grids[i], parts[-1])
    return np.concatenate([*parts, errors])
