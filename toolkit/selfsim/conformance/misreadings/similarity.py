"""Misreadings of the similarity features. Each is a wrong form of one function of the reference.

It gets the right function as its first argument, and its docstring is what the user is told.
"""

from collections.abc import Iterator
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from selfsim.conformance.misreadings.swapping import Swaps, instead_of
from selfsim_reference.similarity import protocol
from selfsim_reference.similarity.blocks import box_means
from selfsim_reference.similarity.features import C_ij, choose
from selfsim_reference.similarity.fitting import best_fit, err, norm
from selfsim_reference.similarity.pools import pools, statistics, variant_pool, without_overlap
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.similarity import ALGORITHMS, STRIDES, ErrorMeasure, SimilarityParameters, Variant

_IN_DOMAINS_ONLY: Swaps = {statistics: lambda _, *arguments: statistics(*arguments)}
"""A slip in shrinking does not reach the means of eq. 11."""

_UNMOVED: Swaps = {
    protocol.match_ranges: lambda right, image, *rest: right(replace(image, low=0.0), *rest),
    protocol.similarity_test: lambda right, R, D, error: right(R, replace(D, low=0.0), error),
}


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def decimation(right: Any, image: Floats, factor: int) -> Floats:
    """Domains are shrunk by keeping one pixel of each box. Section 3 averages the box."""
    return image[..., : image.shape[-2] - factor + 1, : image.shape[-1] - factor + 1]


@instead_of(err)
def second_division(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Err is divided by |R| a second time, as eq. 6 misprints it. The norm of eq. 4 is already a
    mean (reading 1)."""
    return right(R, D, error) / R.size


@instead_of(err, also=_UNMOVED)
def sign_of_b(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Floats:
    """The residual is R − a·D′ + b, with the sign of b that eq. 6 misprints. It should be
    R − (a·D′ + b) (reading 1)."""
    a, b = best_fit(R, D, error)
    residual = R - a[..., None, None] * D + b[..., None, None]
    return np.sqrt(norm(residual**2)) if error == "rms" else norm(residual)


@instead_of(err, also=_UNMOVED)
def as_printed(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Eq. 6 is taken as printed, with both misprints: a second division by |R| and the wrong sign
    of b (reading 1)."""
    return sign_of_b.swaps[err](right, R, D, error) / R.size


@instead_of(err)
def root_mean_square(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Err is the root mean square of the residual. Eq. 6 takes its mean absolute value
    (reading 1)."""
    return right(R, D, "rms" if error == "mae" else error)


@instead_of(statistics)
def sample_deviation(right: Any, blocks: Floats, *rest: float) -> Any:
    """The standard deviation divides by n − 1. Eq. 11 takes the population's (reading 6)."""
    count = np.asarray(blocks[:1]).size
    return right(blocks, *rest) * (count / (count - 1)) ** np.array([[0], [0.5], [-1.5]])


@instead_of(variant_pool)
def grid_stride(right: Any, variant: Variant, stride: int, accepted: Bools) -> Any:
    """A stage keeps the domains on a grid, every nth row and column. It should keep every nth
    entry of the raster list (reading 5)."""
    pool = right(variant, 1, accepted)
    return pool[~np.any(np.mod(np.divmod(pool, isqrt(len(accepted))), stride), axis=0)]


@instead_of(variant_pool)
def swapped_hybrids(right: Any, variant: Variant, stride: int, accepted: Bools) -> Any:
    """The hybrids are swapped. PFAMSC thins the list and then classifies; PFACMS classifies and
    then thins (reading 6)."""
    backwards = {each.steps[::-1]: name for name, each in ALGORITHMS.items()}
    return right(backwards.get(ALGORITHMS[variant].steps, variant), stride, accepted)


@instead_of(without_overlap)
def overlapping(right: Any, pool: Ints, *where: Any) -> Ints:
    """For i = j, domains that overlap the range are kept, so it matches itself (reading 7)."""
    return pool


@instead_of(without_overlap)
def only_itself(right: Any, pool: Ints, places: int, corner: tuple[int, int], side: int) -> Any:
    """For i = j, only the range itself is dropped. Every domain that overlaps it should be
    (reading 7)."""
    return right(pool, places, corner, 1)


@instead_of(pools)
def overlap_first(
    right: Any, image: Floats, i: int, j: int, options: SimilarityParameters, *rest: Any
) -> Iterator[Ints]:
    """Overlapping domains are dropped before the list is thinned. They go last (reading 7)."""
    unthinned = replace(options, stage=options.stage and max(STRIDES))
    both = (right(image, i, j, each, *rest) for each in (SimilarityParameters(), unthinned))
    for apart, accepted in zip(*both, strict=True):
        yield apart[variant_pool(options.variant, options.stride, np.isin(apart, accepted))]


@instead_of(choose)
def last_tie(right: Any, errors: Floats, AErr: float, tie: float) -> Any:
    """Another tie rule: the last of equal errors wins. The first in raster order should
    (reading 20)."""
    if errors.min() <= AErr + tie:
        return right(errors, AErr, tie)
    return len(errors) - 1 - right(errors[::-1], AErr, tie)


@instead_of(choose)
def last_tie_of_all(right: Any, errors: Floats, AErr: float, tie: float) -> Any:
    """Another tie rule: the last of the best domains wins, and none ends the search early. The
    first in raster order should (readings 4 and 20)."""
    return len(errors) - 1 - right(errors[::-1], 0.0, tie)


@instead_of(pools)
def column_order(right: Any, image: Floats, i: int, j: int, *rest: Any) -> Iterator[Ints]:
    """Another order and tie rule: domains are tried column by column. They go row by row
    (reading 4)."""
    places = len(image) - (len(image) >> j) + 1
    return (pool[np.argsort(pool % places, kind="stable")] for pool in right(image, i, j, *rest))


@instead_of(choose)
def best_not_first(right: Any, errors: Floats, AErr: float, tie: float) -> Any:
    """AErr is ignored. Eq. 8 takes the first acceptable domain, not the best (reading 4)."""
    return right(errors, tie, tie)


@instead_of(C_ij)
def total(right: Any, errors: Floats) -> float:
    """C_ij is the sum of the ranges' errors. Eq. 10 takes their mean."""
    return float(errors.sum())
