"""Choosing mMax, dMax and bMax from training images (reading 10).

The paper states the aim (section 5.2) but not the method, so this one is ours. It draws ranges
evenly from the images and features, and finds each one's good domains: those as good as its best,
or acceptable. On a grid of candidate bounds it then counts the domains accepted and the ranges
that keep a good one, and takes the bounds that accept the fewest.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from selfsim.backends import Backend, similarity_twin
from selfsim.files.tables import ShownAsTable, Table
from selfsim.similarity.units import grey_unit
from selfsim_reference.rounding import slack, tie
from selfsim_reference.similarity.blocks import range_block
from selfsim_runtime.progress import task
from selfsim_runtime.threads import checkpoint, map_threads
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import real_number, whole_number
from selfsim_spec.errors import ImageError, ParameterError
from selfsim_spec.images import FINEST, GreyImage
from selfsim_spec.similarity import (
    SKEWNESS_SLACK,
    Bounds,
    ErrorMeasure,
    Level,
    SimilarityParameters,
    SimilarityTwin,
    Statistics,
    square_image,
)

_QUANTILES = np.concatenate([np.geomspace(0.002, 0.1, 8)[:-1], np.linspace(0.1, 0.975, 22)])
_DOMAINS_COUNTED = 256
"""Of each range's domains, about this many are drawn to estimate the share accepted."""


@dataclass(frozen=True, repr=False)
class ChosenBounds(ShownAsTable):
    """Bounds, and what they do to the sampled ranges. Every feature counts equally."""

    bounds: Bounds
    domains_accepted: float
    """The share of its domains that a range accepts, on average."""
    ranges_kept: float
    """The share of ranges that still accept a best or an acceptable domain."""

    def table(self) -> Table:
        columns = "mMax", "dMax", "bMax", "share of domains accepted", "share of ranges kept"
        return Table("Bounds", columns, [(*self.bounds, self.domains_accepted, self.ranges_kept)])


def choose_bounds(
    images: Iterable[ArrayLike],
    *,
    keep: float = 0.9,
    min_level: int = 1,
    max_level: int | None = None,
    acceptable_error: float = 0.0,
    error: ErrorMeasure = "mae",
    invariant: bool = False,
    samples: int = 2000,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> ChosenBounds:
    """The bounds that accept the fewest domains while the share `keep` of ranges keep their best.

    Args:
        images: Training squares whose sides are powers of two.
        keep: The share of ranges that must keep a best or an acceptable domain.
        samples: How many ranges to draw, up to 10⁷. The draw is seeded, so the result repeats.

    The other options are those of `similarity_features`.
    """
    return bounds_for(images, SimilarityParameters.among(locals()), keep, backend, n_jobs, samples)


def bounds_for(
    images: Iterable[ArrayLike],
    parameters: SimilarityParameters,
    keep: float,
    backend: Backend,
    n_jobs: int | None,
    samples: int = 2000,
) -> ChosenBounds:
    """`choose_bounds` for these parameters, whose variant plays no part."""
    if real_number("keep", keep, positive=True) > 1:
        raise ParameterError(f"keep is a share, so it must be at most 1, not {keep}.")
    parameters = replace(parameters, variant="pfa", stage=None, bounds=None)
    twin = similarity_twin(backend)
    if not isinstance(images, Iterable) or isinstance(images, str):
        raise ParameterError(f"images must be a list of square arrays, not {images!r}.")
    draws = _draw(
        list(map(square_image, images)), parameters, whole_number("samples", samples, 1, 10**7)
    )
    with task("Choosing bounds", samples) as work:
        by_image = map_threads(
            lambda draw: list(_gaps(twin, parameters, work, *draw)), draws, n_jobs
        )
    any_domains, good_domains = zip(*(gaps for some in by_image for gaps in some), strict=True)

    # Candidates are quantiles of the gaps, so the grid suits any grey scale.
    edges = np.quantile(np.concatenate(any_domains), _QUANTILES, axis=0).T
    edges = np.column_stack([edges * 1.001, np.full(3, np.inf)])
    accepted = _share_accepted(any_domains, edges)
    kept = np.mean([_keeps_one(gaps, edges) for gaps in good_domains], axis=0)
    best = np.unravel_index(np.where(kept >= keep, accepted, np.inf).argmin(), kept.shape)
    bounds = Bounds(*edges[range(3), best].tolist())
    return ChosenBounds(bounds, float(accepted[best]), float(kept[best]))


def _draw(
    images: list[GreyImage], parameters: SimilarityParameters, samples: int
) -> list[tuple[GreyImage, list[tuple[Level, int]]]]:
    """Each image with the ranges drawn from it."""
    if not images:
        raise ImageError("There are no images to choose bounds from. Pass at least one.")
    random = np.random.default_rng(0)
    counts = np.bincount(np.resize(random.permutation(len(images)), samples))
    draws = []
    for image, count in zip(images, counts, strict=False):
        levels = parameters.levels(len(image.pixels))
        chosen = [levels[place] for place in np.resize(random.permutation(len(levels)), count)]
        draws.append((image, [(level, int(random.integers(4 ** level[0]))) for level in chosen]))
    return draws


def _gaps(
    twin: SimilarityTwin,
    parameters: SimilarityParameters,
    work: task,
    image: GreyImage,
    ranges: list[tuple[Level, int]],
) -> Iterator[tuple[Floats, Floats]]:
    """For each range, the three differences of eq. 11 to some domains and to its good ones."""
    side = len(image.pixels)
    random = np.random.default_rng(0)

    @cache
    def statistics(level: int) -> Statistics:
        return twin.block_statistics(image, side >> level)

    measure = grey_unit(image.pixels, parameters.invariant)
    parameters = parameters.in_grey_levels(measure)
    pixels, steps = image.pixels.astype(image.dtype), np.abs(np.diff(image.pixels))
    step = float(np.median(steps[steps > 0])) if steps.any() else image.span or 1.0
    margin = FINEST * step, FINEST * step, SKEWNESS_SLACK  # a bound of 0 would accept nothing
    for (i, j), k in ranges:
        checkpoint()
        work.advance()
        pool = twin.domain_pool(image, parameters, (i, j), k)
        errors = twin.error_map(image, parameters, (i, j), k).flat[pool]
        R = range_block(pixels, i, k)
        good = pool[errors <= max(parameters.acceptable_error + slack(R), errors.min() + tie(R))]
        row, column = np.multiply(divmod(k, 2**i), side >> i)
        own = [values[row, column] for values in statistics(i)]
        some_gaps, good_gaps = (
            (
                np.abs(np.column_stack([values.flat[some] for values in statistics(j)]) - own)
                + margin
            )
            / [measure, measure, 1.0]
            for some in (random.choice(pool, _DOMAINS_COUNTED), good)
        )
        yield some_gaps, good_gaps


def _cells(gaps: Floats, edges: Floats) -> tuple[Ints, ...]:
    """Along each axis, the first candidate bound that accepts each domain."""
    return tuple(np.searchsorted(edges[axis], gaps[:, axis], side="right") for axis in range(3))


def _share_accepted(gaps: Iterable[Floats], edges: Floats) -> Floats:
    counts = np.zeros((edges.shape[1],) * 3)
    np.add.at(counts, _cells(np.concatenate(list(gaps)), edges), 1)
    return np.asarray(counts.cumsum(0).cumsum(1).cumsum(2) / counts.sum())


def _keeps_one(gaps: Floats, edges: Floats) -> Bools:
    """Which triples of candidate bounds accept at least one of these domains."""
    size = edges.shape[1]
    mean, deviation, skewness = _cells(gaps, edges)
    least_skewness = np.full((size, size), size)
    np.minimum.at(least_skewness, (mean, deviation), skewness)
    least_skewness = np.minimum.accumulate(np.minimum.accumulate(least_skewness, 0), 1)
    return least_skewness[..., None] <= np.arange(size)
