"""Matching rings: 32 stored rings at a time, one to a lane, against two of the queries'.

The cost of two points is Σ |a − b| = Σ a + Σ b − 2 Σ min(a, b), which saves a third of the work.
Sums wrap around in 16 bits on the way, and every true total fits.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized import simd
from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.simd import Vec
from selfsim_runtime.threads import checkpoint, map_threads
from selfsim_spec.arrays import Floats
from selfsim_spec.contour import SIDEWAYS, UNIT, WARP_COST, Ring

Shorts: TypeAlias = NDArray[np.uint16]

_LANES = 32
_TWO_POINTS = 2 * _LANES
_ALL_LANES = 2**_LANES - 1
_MOST = 2**16 - 1
_TILES_A_CALL = 64


def _with_sums(rings: Ring) -> Shorts:
    """The numbers made positive, and then their sum."""
    shifted = (rings + np.int16(128)).view(np.uint16)
    return np.concatenate([shifted, shifted.sum(axis=2, keepdims=True, dtype=np.uint16)], axis=2)


class RingBase:
    """The rings of a base, laid out for the kernel."""

    def __init__(self, rings: Ring, mirror: bool, is_contour: bool, n_jobs: int | None) -> None:
        self.rings, self.mirror, self.is_contour, self.n_jobs = rings, mirror, is_contour, n_jobs
        count, points, numbers = rings.shape
        padded = _with_sums(np.concatenate([rings, np.repeat(rings[:1], -count % _LANES, axis=0)]))
        by_tile = padded.reshape(-1, _LANES, points, numbers + 1)
        self.tiles = np.ascontiguousarray(by_tile.transpose(0, 2, 3, 1))

    def distances(self, rings: Ring, limits: Floats | None = None) -> Floats:
        """(queries, base). A distance above its limit may be understated, but stays above it."""
        count, points, _ = self.rings.shape
        bounds = np.zeros((len(rings), len(self.tiles) * _LANES), np.uint16)
        bounds[:, :count] = (
            _MOST if limits is None else (limits * (UNIT * points) + 1).clip(0, _MOST)
        )
        ways = 2 if self.mirror else 1
        owners = np.resize(np.arange(len(rings)).repeat(ways), -(-ways * len(rings) // 2) * 2)
        queries = rings[owners]
        if self.mirror:
            queries[1::2] = rings[:, ::-1]
            if self.is_contour:
                queries[1::2, :, SIDEWAYS] *= -1
        summed = _with_sums(queries)

        def against(start: int) -> Shorts:
            checkpoint()
            stop = start + _TILES_A_CALL
            own_bounds = np.ascontiguousarray(bounds[owners, start * _LANES : stop * _LANES])
            return _cheapest_walks(summed, self.tiles[start:stop], own_bounds)

        costs = np.hstack(
            map_threads(against, range(0, len(self.tiles), _TILES_A_CALL), self.n_jobs)
        )
        by_way = costs[: ways * len(rings), :count].reshape(len(rings), ways, count)
        return np.asarray(by_way.min(axis=1) / (UNIT * points))

    def limits(self, rings: Ring, rest: Floats, factors: Floats, k: int) -> Floats:
        """What each distance must not exceed for (it + rest) × factor to be among the k least.

        The k-th least of a few promising shapes is no less than the k-th least of all.
        """
        tried = min(-(-2 * k // _LANES) * _LANES, len(self.rings))
        kth = np.empty((len(rings), 1))
        for query, few in enumerate(np.argpartition(rest * factors, tried - 1, axis=1)[:, :tried]):
            promising = RingBase(self.rings[few], self.mirror, self.is_contour, 1)
            sums = promising.distances(rings[query : query + 1])[0] + rest[query, few]
            kth[query] = np.sort(sums * factors[query, few])[k - 1]
        return kth / factors - rest


@inlined
def _least(walks: Shorts, start: int, length: int) -> Vec:
    least = simd.load(walks, start, _LANES)
    for at in range(start, start + length, _LANES):
        least = simd.minimum(least, simd.load(walks, at, _LANES))
    return least


@inlined
def _step(walks: Shorts, old: int, new: int, sums: Vec, minima: Vec) -> None:
    """The cheapest walk to one stored point. `old` is the previous row's, two points back."""
    warped = simd.minimum(simd.load(walks, old, _LANES), simd.load(walks, old + 2 * _LANES, _LANES))
    warped += simd.splat(np.uint16(WARP_COST), _LANES)
    cheapest = simd.minimum(simd.load(walks, old + _LANES, _LANES), warped)
    simd.store(walks, new, cheapest + (sums - minima - minima))


@kernel
def _cheapest_walks(queries: Shorts, tiles: Shorts, bounds: Shorts) -> Shorts:
    """For an even number of queries, and rings whose points are a multiple of eight."""
    count, points, planes = queries.shape
    point, row = planes * _LANES, (points + 2) * _LANES  # a row repeats its last two points first
    costs = np.empty((count, len(tiles) * _LANES), np.uint16)
    walks, spread = np.empty(4 * row, np.uint16), np.empty(2 * point, np.uint16)
    zero = simd.splat(np.uint16(0), _LANES)
    for tile in range(len(tiles)):
        for query in range(0, count, 2):
            for at in range(0, 2 * row, _LANES):
                simd.store(walks, at, zero)
            for i in range(points):
                for n in range(planes):
                    simd.store(spread, n * _LANES, simd.splat(queries[query, i, n], _LANES))
                    value = simd.splat(queries[query + 1, i, n], _LANES)
                    simd.store(spread, point + n * _LANES, value)
                old, new = (i & 1) * 2 * row, (1 - (i & 1)) * 2 * row + 2 * _LANES
                for j in range(0, points, 4):
                    start = (tile * points + j) * point
                    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = zero
                    for n in range(0, point, _LANES):
                        a, b = simd.load(spread, n, _LANES), simd.load(spread, point + n, _LANES)
                        s0 = simd.load(tiles, start + n, _LANES)
                        s1 = simd.load(tiles, start + point + n, _LANES)
                        s2 = simd.load(tiles, start + 2 * point + n, _LANES)
                        s3 = simd.load(tiles, start + 3 * point + n, _LANES)
                        if n == point - _LANES:  # these are the sums
                            break
                        a0, b0 = a0 + simd.minimum(a, s0), b0 + simd.minimum(b, s0)
                        a1, b1 = a1 + simd.minimum(a, s1), b1 + simd.minimum(b, s1)
                        a2, b2 = a2 + simd.minimum(a, s2), b2 + simd.minimum(b, s2)
                        a3, b3 = a3 + simd.minimum(a, s3), b3 + simd.minimum(b, s3)
                    at = j * _LANES
                    for stored, of_a, of_b in (
                        (s0, a0, b0),
                        (s1, a1, b1),
                        (s2, a2, b2),
                        (s3, a3, b3),
                    ):
                        _step(walks, old + at, new + at, a + stored, of_a)
                        _step(walks, old + row + at, new + row + at, b + stored, of_b)
                        at += _LANES
                for at in (new - 2 * _LANES, new + row - 2 * _LANES):
                    simd.store(walks, at, simd.load(walks, at + points * _LANES, _TWO_POINTS))
                if i % 8 == 7:  # a walk only gets dearer, so stop once all are over their bounds
                    hopeless = _ALL_LANES
                    for half in range(2):
                        least = _least(walks, new + half * row, points * _LANES)
                        at = ((query + half) * len(tiles) + tile) * _LANES
                        simd.store(costs, at, least)
                        hopeless &= simd.greater(least, simd.load(bounds, at, _LANES))
                    if hopeless == _ALL_LANES:
                        break
    return costs
