"""The learned metric of the margins.

BLAS would start threads of its own beside ours, and small products then mostly wait for them.
"""

import math
from collections.abc import Callable

import numpy as np

from selfsim_optimized import simd
from selfsim_optimized.compiler import kernel
from selfsim_optimized.shapes.features import euclidean
from selfsim_spec import margins as spec
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.contour import ROUNDING_SLACK
from selfsim_spec.margins import NUMBERS, Margins

_LANES, _MOST = 32, 2**15 - 1
_WIDTH = -(-NUMBERS // _LANES) * _LANES
"""Rows are padded with zeros to whole vectors."""


def margin_metric(stored: Margins, classes: Ints) -> Callable[[Margins], Floats]:
    spread, anchors, centre, freedom = _deviations(np.ascontiguousarray(stored), classes)
    whitening = _whitening(spread, spec.STEPS**2 * (spec.PRIOR_SHAPES / freedom + spec.RIDGE))
    lengths = euclidean(_whitened(anchors, centre, whitening), spec.STEPS * math.sqrt(NUMBERS))

    def distances(queries: Margins) -> Floats:
        found = lengths(_whitened(queries.astype(np.float64, order="C"), centre, whitening))
        return np.asarray(np.sqrt(found * found + spec.LEAST_SQUARE))

    return distances


@kernel
def _deviations(stored: Margins, classes: Ints) -> tuple[Floats, Floats, Floats, int]:
    """Rows whose products add up to the scatter, the pulled margins, their mean, the freedom."""
    count, kinds = len(stored), 0
    for own in classes:
        kinds = max(kinds, own + 1)
    sums, sizes, centre = np.zeros((kinds, NUMBERS)), np.zeros(kinds), np.zeros(NUMBERS)
    for i in range(count):
        sizes[classes[i]] += 1
        for n in range(NUMBERS):
            sums[classes[i], n] += stored[i, 0, n]
            centre[n] += stored[i, 0, n] / count
    freedom = count - kinds + spec.PRIOR_SHAPES
    spread, anchors = np.zeros((2 * count, _WIDTH)), np.empty((count, NUMBERS))
    of_class, of_grid = 1 / math.sqrt(freedom), math.sqrt(spec.COARSE_SHARE / count)
    for i in range(count):
        for n in range(NUMBERS):
            x = float(stored[i, 0, n])
            within = x - sums[classes[i], n] / sizes[classes[i]]
            spread[2 * i, n], spread[2 * i + 1, n] = (
                within * of_class,
                (stored[i, 1, n] - x) * of_grid,
            )
            anchors[i, n] = x - spec.PULL * within
    return spread, anchors, centre, freedom


@kernel
def _whitening(spread: Floats, ridge: float) -> Floats:
    """With the scatter as L·Lᵀ, the upper triangle `STEPS`·L⁻ᵀ."""
    scatter = np.zeros((_WIDTH, _WIDTH))
    for start in range(0, len(spread), 64):  # rows that stay in the cache
        for i in range(0, NUMBERS, 2):
            for j in range(i // _LANES * _LANES, _WIDTH, _LANES):
                at = i * _WIDTH + j
                a, b = simd.load(scatter, at, _LANES), simd.load(scatter, at + _WIDTH, _LANES)
                for row in range(start, min(start + 64, len(spread))):
                    values = simd.load(spread, row * _WIDTH + j, _LANES)
                    a += simd.splat(spread[row, i], _LANES) * values
                    b += simd.splat(spread[row, i + 1], _LANES) * values
                simd.store(scatter, at, a)
                simd.store(scatter, at + _WIDTH, b)

    # Eliminating below the diagonal of the scatter turns the identity beside it into L⁻¹.
    inverse, whitening = np.zeros((_WIDTH, _WIDTH)), np.zeros((_WIDTH, _WIDTH))
    for i in range(NUMBERS):
        scatter[i, i], inverse[i, i] = scatter[i, i] + ridge, 1
    for i in range(NUMBERS):
        for below in range(i + 1, NUMBERS):
            factor = simd.splat(scatter[i, below] / scatter[i, i], 8)
            for matrix, first, last in (scatter, below // 8 * 8, NUMBERS), (inverse, 0, i + 1):
                for j in range(first, last, 8):
                    step = factor * simd.load(matrix, i * _WIDTH + j, 8)
                    simd.store(
                        matrix, below * _WIDTH + j, simd.load(matrix, below * _WIDTH + j, 8) - step
                    )
        for j in range(i + 1):
            whitening[j, i] = inverse[i, j] * (spec.STEPS / math.sqrt(scatter[i, i]))
    return whitening


@kernel
def _whitened(rows: Floats, centre: Floats, whitening: Floats) -> Margins:
    steps, exact = np.empty((len(rows), 1, NUMBERS), np.int16), np.empty(_WIDTH)
    for row in range(len(rows)):
        for j in range(0, _WIDTH, _LANES):
            total = simd.splat(0.5 + ROUNDING_SLACK, _LANES)
            for n in range(min(j + _LANES, NUMBERS)):
                weights = simd.load(whitening, n * _WIDTH + j, _LANES)
                total += simd.splat(rows[row, n] - centre[n], _LANES) * weights
            simd.store(exact, j, total)
        for n in range(NUMBERS):
            steps[row, 0, n] = min(max(np.floor(exact[n]), -_MOST), _MOST)
    return steps
