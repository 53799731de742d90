"""The methods that compare lists of numbers. The numbers are whole, so their sums are exact."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized import simd
from selfsim_optimized.compiler import kernel
from selfsim_optimized.shapes.measures import Measure
from selfsim_spec.arrays import Floats
from selfsim_spec.pifs import Partition
from selfsim_spec.shapes import MMVA_BINS, Description

Features = NDArray[np.int16]
"""(views, sub-images, numbers)."""

_LANES = 32


def coefficients(base: Description, partition: Partition) -> Measure:
    """a2 and a3 are always 0, and the others are whole multiples of `1 / scale`."""
    scale, members = 2 * math.lcm(*partition.shape), partition.members
    signs = np.array([(1, 1), (1, -1), (-1, -1), (-1, 1)], np.int16)  # of y and x, by mapping
    doubled_centres = (2 * partition.ranges[members] + 8).astype(np.int16)
    steps = (scale // 2 // np.array(partition.shape)).astype(np.int16)

    def features(views: Description) -> Features:
        codes = views.codes[:, members]
        sign = signs.take(codes[..., 2], axis=0)
        shift = (doubled_centres - sign * (codes[..., :2] + np.int16(8))) * steps
        return np.concatenate([sign * (scale // 2), shift], 2).reshape(len(codes), len(members), -1)

    return _euclidean(features, base, scale)


def mmva(base: Description, partition: Partition) -> Measure:
    reach = np.array(partition.sub_shape) - 12
    y, x = np.ogrid[-reach[0] : reach[0] + 1, -reach[1] : reach[1] + 1]
    rings = np.arange(1, MMVA_BINS) ** 2 * (reach @ reach)
    lengths = np.searchsorted(rings, MMVA_BINS**2 * (x * x + y * y), side="right")
    sectors = np.floor(np.arctan2(y, x) * (MMVA_BINS / math.tau)).astype(np.int64) % MMVA_BINS
    bins, members, size = lengths * MMVA_BINS + sectors, partition.members, 4 * MMVA_BINS**2
    offsets = reach + 4 - partition.ranges[members]

    def features(views: Description) -> Features:
        codes = views.codes[:, members]
        cells = bins[codes[..., 0] + offsets[..., 0], codes[..., 1] + offsets[..., 1]]
        starts = size * np.arange(len(codes) * len(members)).reshape(len(codes), -1, 1)
        cells += starts + MMVA_BINS**2 * codes[..., 2]
        counts = np.bincount(cells.ravel(), minlength=size * starts.size)
        return counts.astype(np.int16).reshape(len(codes), -1, size)

    return _euclidean(features, base, 1)


def silhouette(base: Description, partition: Partition) -> Measure:
    def features(views: Description) -> Features:
        return views.thumbnails.reshape(len(views.thumbnails), 1, -1).astype(np.int16)

    return _euclidean(features, base, 64)


def _euclidean(
    features: Callable[[Description], Features], base: Description, scale: int
) -> Measure:
    distances = euclidean(features(base), scale)
    return lambda views: distances(features(views))


def euclidean(stored: Features, scale: float) -> Callable[[Features], Floats]:
    """Eq. 20 from any queries to these features, in units of `scale`."""
    padded = np.pad(stored, ((0, -len(stored) % _LANES), (0, 0), (0, 0)))
    tiles = np.ascontiguousarray(np.moveaxis(padded.reshape(-1, _LANES, *stored.shape[1:]), 1, 3))
    squares, count = np.einsum("tsfl,tsfl->tsl", tiles, tiles, dtype=np.float64), len(stored)

    def distances(queries: Features) -> Floats:
        return _summed_distances(np.ascontiguousarray(queries), tiles, squares)[:, :count] / scale

    return distances


@kernel
def _summed_distances(queries: Features, tiles: NDArray[np.int16], squares: Floats) -> Floats:
    """Eq. 20, by ‖a − b‖² = ‖a‖² − 2a·b + ‖b‖², with a view of the base in each lane."""
    count, sub_images, length = queries.shape
    distances = np.zeros((count, len(tiles) * _LANES))
    products = np.empty(_LANES)
    for tile in range(len(tiles)):
        for part in range(sub_images):
            start = (tile * sub_images + part) * length * _LANES
            for query in range(count):
                dot, own = simd.splat(0.0, _LANES), 0.0
                for i in range(length):
                    value = float(queries[query, part, i])
                    if value != 0:
                        stored = simd.load(tiles, start + i * _LANES, _LANES)
                        dot += simd.splat(value, _LANES) * simd.convert(stored, np.float64)
                        own += value * value
                simd.store(products, 0, dot)
                for lane in range(_LANES):
                    square = own - 2 * products[lane] + squares[tile, part, lane]
                    distances[query, tile * _LANES + lane] += math.sqrt(square)
    return distances
