"""Features of the co-occurrence matrix (Haralick 1973) and the run-length matrix (Galloway 1975).

Both kernels take grey levels from 0 to `count - 1`, with `count` itself for a pixel outside the
region, and a step of `down` ≥ 0 rows and `right` columns.
"""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import inlined, kernel
from selfsim_spec.arrays import Floats

Levels: TypeAlias = NDArray[np.uint16]

COOCCURRENCE_NAMES = (
    "angular_second_moment",
    "contrast",
    "correlation",
    "sum_of_squares",
    "inverse_difference_moment",
    "sum_average",
    "sum_variance",
    "sum_entropy",
    "entropy",
    "difference_variance",
    "difference_entropy",
)
_NO_PAIRS = (math.nan,) * len(COOCCURRENCE_NAMES)
RUN_LENGTH_NAMES = (
    "short_run_emphasis",
    "long_run_emphasis",
    "grey_level_nonuniformity",
    "run_length_nonuniformity",
    "fraction",
)


@inlined
def _mean_variance_entropy(shares: Floats) -> tuple[float, float, float]:
    """Of a distribution over 0, 1, 2..."""
    mean = variance = entropy = 0.0
    for value in range(len(shares)):
        mean += value * shares[value]
    for value in range(len(shares)):
        if shares[value] > 0:
            variance += (value - mean) ** 2 * shares[value]
            entropy -= shares[value] * math.log2(shares[value])
    return mean, variance, entropy


@kernel
def cooccurrence_features(levels: Levels, count: int, down: int, right: int) -> tuple[float, ...]:
    """Of the symmetric matrix, in the order of `COOCCURRENCE_NAMES`."""
    height, width = levels.shape
    start, stop = max(0, -right), min(width, width - right)
    pairs = np.zeros((count + 1, count + 1), np.int64)
    for row in range(height - down):
        here, there = levels[row, start:stop], levels[row + down, start + right : stop + right]
        for column in range(stop - start):
            pairs[here[column], there[column]] += 1

    total = pairs[:count, :count].sum()
    if total == 0:
        return _NO_PAIRS
    sums, differences = np.zeros(2 * count), np.zeros(count)
    second_moment = entropy = homogeneity = 0.0
    for i in range(count):
        for j in range(i + 1):
            cell = (pairs[i, j] + pairs[j, i]) / (2 * total)
            if cell > 0:
                share = cell if i == j else 2 * cell  # cell (j, i) is the same
                sums[i + j] += share
                differences[i - j] += share
                second_moment += share * cell
                entropy -= share * math.log2(cell)
                homogeneity += share / (1 + (i - j) ** 2)
    sum_average, sum_variance, sum_entropy = _mean_variance_entropy(sums)
    difference_average, difference_variance, difference_entropy = _mean_variance_entropy(
        differences
    )
    contrast = difference_variance + difference_average**2
    # By symmetry, i + j and i - j have the variances 2(variance ± covariance).
    variance, covariance = (sum_variance + contrast) / 4, (sum_variance - contrast) / 4
    return (
        second_moment,
        contrast,
        covariance / variance if variance > 0 else 1.0,
        variance,
        homogeneity,
        sum_average,
        sum_variance,
        sum_entropy,
        entropy,
        difference_variance,
        difference_entropy,
    )


@kernel
def run_length_features(levels: Levels, count: int, down: int, right: int) -> tuple[float, ...]:
    """In the order of `RUN_LENGTH_NAMES`. The step is to the next pixel in raster order."""
    height, width = levels.shape
    by_level, by_length = np.zeros(count, np.int64), np.zeros(max(height, width) + 1, np.int64)
    so_far = np.zeros((2, width), np.int64)  # the run's length at each pixel of the last two rows
    for row in range(height):
        for column in range(width):
            level, before = levels[row, column], 0
            if level == count:
                continue
            if row >= down and 0 <= column - right < width:
                same = levels[row - down, column - right] == level
                before = same * so_far[(row - down) & 1, column - right]
            so_far[row & 1, column] = before + 1
            by_length[before + 1] += 1
            by_level[level] += before == 0

    # by_length counts the runs of at least each length.
    runs = by_length[1]
    short = long = by_level_squares = by_length_squares = 0.0
    for length in range(1, len(by_length)):
        longer = by_length[length + 1] if length + 1 < len(by_length) else 0
        exactly = float(by_length[length] - longer)
        short += exactly / length**2
        long += exactly * length**2
        by_length_squares += exactly**2
    for level in range(count):
        by_level_squares += float(by_level[level]) ** 2
    return (
        short / runs,
        long / runs,
        by_level_squares / runs,
        by_length_squares / runs,
        runs / by_length.sum(),
    )
