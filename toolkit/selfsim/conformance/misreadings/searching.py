"""Misreadings of the pools, the winner and C_ij, in the same form as those in `fitting`."""

from collections.abc import Iterator
from dataclasses import replace
from math import isqrt
from typing import Any

import numpy as np

from selfsim.conformance.misreadings.swapping import instead_of
from selfsim.conformance.twins import Pixels, Twin
from selfsim_reference.rounding import tightened
from selfsim_reference.similarity.blocks import prepare_domains, range_block, range_corner
from selfsim_reference.similarity.features import C_ij, choose, errors_of
from selfsim_reference.similarity.pools import (
    initial_classification,
    pools,
    shift,
    statistics,
    variant_pool,
    without_overlap,
)
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.similarity import ALGORITHMS, STRIDES, Bounds, SimilarityParameters, Variant


def _keeping(message: str, keeps: Any) -> Any:
    """The misreading whose list holds only some domains. `keeps` gets their rows and columns, the
    number of places across, and the sides of a range and of a domain."""

    def wrong(
        right: Any, image: Floats, i: int, j: int, options: SimilarityParameters, ks: Any
    ) -> Iterator[Ints]:
        places = len(image) - (len(image) >> j) + 1
        at = np.divmod(np.arange(places**2), places)
        listed = np.flatnonzero(keeps(np.array(at), places, len(image) >> i, len(image) >> j))
        accepted = right(image, i, j, _unthinned(options), ks)
        for pool, apart in zip(
            accepted, right(image, i, j, SimilarityParameters(), ks), strict=True
        ):
            is_kept = np.isin(listed, pool) | ~np.isin(listed, apart)
            yield np.intersect1d(
                listed[variant_pool(options.variant, options.stride, is_kept)], pool
            )

    wrong.__doc__ = message
    return instead_of(pools)(wrong)


def _unthinned(options: SimilarityParameters) -> SimilarityParameters:
    return replace(options, stage=options.stage and max(STRIDES))


_EVERY_PIXEL = "They lie one pixel apart, and overlap each other (fig. 2)."
list_too_short = _keeping(
    "The list of domains is off by one: it lacks the last row and the last column. A domain of side"
    " d has n − d + 1 places each way, and so one place if it is the whole image.",
    lambda at, places, *_: (at < places - 1).all(axis=0),
)
list_too_short_but_one = _keeping(
    "The list of domains is off by one: it lacks the last row and the last column. A domain of side"
    " d has n − d + 1 places each way.",
    lambda at, places, *_: (at < max(1, places - 1)).all(axis=0),
)
last_domain_missing = _keeping(
    "The list of domains is off by one: it lacks the very last domain.",
    lambda at, places, *_: (at < places - 1).any(axis=0) | (places == 1),
)
tiled_domains = _keeping(
    f"Domains tile the image. {_EVERY_PIXEL}", lambda at, _, __, side: ~(at % side).any(axis=0)
)
domains_at_ranges = _keeping(
    f"Domains lie a range's side apart. {_EVERY_PIXEL}",
    lambda at, _, side, __: ~(at % side).any(axis=0),
)
list_cut_short = _keeping(
    "Only the first 1,024 domains are tried, as if a buffer were full.",
    lambda at, places, *_: at[0] * places + at[1] < 1024,
)


@instead_of(statistics)
def sample_deviation(right: Any, blocks: Floats) -> Any:
    """The standard deviation divides by n − 1. Eq. 11 takes the population's (reading 6)."""
    count = np.asarray(blocks[:1]).size
    return right(blocks) * (count / (count - 1)) ** np.array([[0], [0.5], [-1.5]])


@instead_of(statistics)
def sample_deviation_alone(right: Any, blocks: Floats) -> Any:
    """The standard deviation divides by n − 1, though the skewness does not. Eq. 11 takes the
    population's (reading 6)."""
    count = np.asarray(blocks[:1]).size
    return right(blocks) * (count / (count - 1)) ** np.array([[0], [0.5], [0]])


@instead_of(statistics)
def variance(right: Any, blocks: Floats) -> Any:
    """Eq. 11 is given the variance. It takes the standard deviation (reading 6)."""
    return right(blocks) ** np.array([[1], [2], [1]])


@instead_of(statistics)
def third_moment(right: Any, blocks: Floats) -> Any:
    """The skewness is the bare third moment. Divide it by the deviation cubed (reading 6)."""
    mean, deviation, skewness = right(blocks)
    return np.array([mean, deviation, skewness * deviation**3])


@instead_of(pools)
def statistics_after_shrinking(
    right: Any, image: Floats, i: int, j: int, options: SimilarityParameters, ks: Any
) -> Iterator[Ints]:
    """Eq. 11 is given the statistics of the shrunk domain. It takes those of the domain before
    shrinking (reading 6)."""
    if i == j or options.bounds is None:
        yield from right(image, i, j, options, ks)
        return
    of_domains, bounds = statistics(prepare_domains(image, i, j)), Bounds(*options.bounds)
    for k in ks:
        accepted = initial_classification(range_block(image, i, k), of_domains, bounds)
        yield variant_pool(options.variant, options.stride, accepted)


@instead_of(tightened)
def bounds_not_strict(right: Any, bounds: Bounds, R: Floats) -> Any:
    """A difference that equals its bound is accepted. Eq. 11 is strict (reading 6)."""
    return np.multiply(bounds, 1 + 1e-9) + 1e-12


@instead_of(variant_pool)
def grid_stride(right: Any, variant: Variant, stride: int, accepted: Bools) -> Any:
    """A stage keeps the domains on a grid, every nth row and column. It should keep every nth
    entry of the raster list (reading 5)."""
    pool = right(variant, 1, accepted)
    return pool[~np.any(np.mod(np.divmod(pool, isqrt(len(accepted))), stride), axis=0)]


@instead_of(shift)
def stages_backwards(right: Any, pool: Ints, stride: int) -> Any:
    """The stages are numbered backwards. Stage 1 keeps every 16th domain, and stage 5 keeps all
    (reading 5)."""
    return right(pool, max(STRIDES.values()) // stride)


@instead_of(shift)
def counted_from_one(right: Any, pool: Ints, stride: int) -> Any:
    """A stage keeps the nth, the 2nth and so on. It should start with the first (reading 5)."""
    return right(pool[stride - 1 :], stride)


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


@instead_of(without_overlap)
def touching(right: Any, pool: Ints, places: int, corner: tuple[int, int], side: int) -> Any:
    """For i = j, domains that only touch the range are dropped too. They share no pixel with it,
    so they stay (reading 7)."""
    return right(pool, places, corner, side + 1)


@instead_of(pools)
def overlap_at_every_level(
    right: Any, image: Floats, i: int, j: int, options: SimilarityParameters, ks: Any
) -> Iterator[Ints]:
    """Domains that overlap the range are dropped at every level. That is only for i = j
    (reading 7)."""
    side = len(image) >> j
    for k, pool in zip(ks, right(image, i, j, options, ks), strict=True):
        gaps = np.transpose(np.divmod(pool, len(image) - side + 1)) - range_corner(len(image), i, k)
        yield pool[((gaps <= -side) | (gaps >= len(image) >> i)).any(axis=1)]


@instead_of(pools)
def overlap_first(
    right: Any, image: Floats, i: int, j: int, options: SimilarityParameters, ks: Any
) -> Iterator[Ints]:
    """Overlapping domains are dropped before the list is thinned. They go last (reading 7)."""
    both = (right(image, i, j, each, ks) for each in (SimilarityParameters(), _unthinned(options)))
    for apart, accepted in zip(*both, strict=True):
        yield apart[variant_pool(options.variant, options.stride, np.isin(apart, accepted))]


@instead_of(range_corner)
def ranges_by_column(right: Any, *place: int) -> Any:
    """Ranges are numbered column by column. They go row by row (reading 21)."""
    return right(*place)[::-1]


@instead_of(choose)
def last_tie(right: Any, errors: Floats, AErr: float, tie: float) -> Any:
    """Another tie rule: the last of equal errors wins. The first in raster order should
    (reading 20)."""
    if errors.min() <= AErr:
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
    return right(errors, 0.0, tie)


@instead_of(choose)
def strict_aerr(right: Any, errors: Floats, AErr: float, tie: float) -> Any:
    """An Err that equals AErr is not taken as acceptable. It is (eq. 8, reading 4)."""
    return right(errors, AErr * (1 - 1e-7), tie)


@instead_of(errors_of)
def chosen_by_squares(right: Any, R: Floats, domains: Any, error: Any) -> Any:
    """The winner is the domain with the least squared error, and only its Err is measured. The
    least Err itself decides (eq. 9), and that is often another domain."""
    squared = right(R, domains, "rms" if error == "mae" else error)
    return np.where(squared <= squared.min() * (1 + 1e-9) + 1e-9, right(R, domains, error), np.inf)


@instead_of(errors_of)
def no_domain_no_error(right: Any, R: Floats, domains: Any, error: Any) -> Any:
    """A range with no domain gets an error of 0. It gets that of a flat domain (reading 8)."""
    return right(R, domains, error) * bool(len(domains))


@instead_of(C_ij)
def total(right: Any, errors: Floats) -> float:
    """C_ij is the sum of the ranges' errors. Eq. 10 takes their mean."""
    return float(errors.sum())


@instead_of(C_ij)
def over_one_side(right: Any, errors: Floats) -> float:
    """The sum of the ranges' errors is divided by 2^i. There are 4^i ranges (eq. 10)."""
    return float(errors.sum()) / isqrt(errors.size)


def _plus_one(right: Any, **request: Any) -> Any:
    """Domains are numbered from 1. Everything counts from 0."""
    return right(**request) + 1


numbered_from_one = instead_of(Twin.winners, also={Twin.pool: _plus_one})(_plus_one)


@instead_of(Twin.features)
def j_ascending(right: Any, image: Pixels, **options: Any) -> Any:
    """The features are listed with j rising. For each i, it falls from i (reading 3)."""
    levels = SimilarityParameters.among(options).levels(len(image))
    return right(image, **options)[sorted(range(len(levels)), key=levels.__getitem__)]


@instead_of(Twin.feature)
def tile_by_tile(right: Any, image: Pixels, **request: Any) -> Any:
    """The values are means over tiles of 64 px, which is what `selfsim features` gives by default.
    The paper's C_ij takes the whole image as one square: give --tile the image's side."""
    count = max(1, len(image) // 64)
    tiles = (tile for rows in np.split(image, count) for tile in np.split(rows, count, axis=1))
    return np.mean([right(image=tile, **request) for tile in tiles])
