"""The features (section 3): each range's error E_ijk against its pool, and their mean C_ij."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_reference.similarity.blocks import (
    for_all,
    for_each,
    prepare_domains,
    range_block,
    range_corner,
    unit_pixels,
)
from selfsim_reference.similarity.fitting import best_fit, err
from selfsim_reference.similarity.pools import (
    accepted_domains,
    variant_pool,
    without_overlap,
)
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage, grey_image
from selfsim_spec.similarity import (
    NO_DOMAIN,
    STRIDES,
    ErrorMeasure,
    Level,
    Matches,
    SimilarityParameters,
    Thresholds,
    thresholds,
)


class Match(NamedTuple):
    """A range's error, the top-left pixel of the domain that gave it, and the fit."""

    E: float
    row: int
    column: int
    a: float
    b: float


def choose(errors: Floats, limits: Thresholds) -> int:
    """The place of the first acceptable error (eq. 8), or else of the first least one (eq. 9)."""
    acceptable = np.flatnonzero(errors <= limits.acceptable)
    least = np.flatnonzero(errors <= errors.min() + limits.tie)
    return int(acceptable[0] if len(acceptable) else least[0])


def E_ijk(R: Floats, domains: Floats, pool: Ints, error: ErrorMeasure, limits: Thresholds) -> Match:
    """A range's error against the domain that `choose` picks from its pool (eq. 7)."""
    if len(pool) == 0:  # no domain left: a flat one gives the flat fit (reading 8)
        row, column, D = NO_DOMAIN, NO_DOMAIN, np.zeros_like(R)
    else:
        errors = for_each(lambda some: err(R, some, error, limits.flat), domains, pool)
        row, column = divmod(int(pool[choose(errors, limits)]), len(domains))
        D = domains[row, column]
    E = float(err(R, D, error, limits.flat))
    a, b = best_fit(R, D, error, limits.flat)
    return Match(E if limits.tie < E else 0.0, row, column, float(a), float(b))


def C_ij(errors: Floats) -> float:
    """The mean of E_ijk over the ranges of level i (eq. 10)."""
    return float(errors.mean())


def grey_measure(image: GreyImage, parameters: SimilarityParameters) -> float:
    """The grey difference that counts as 1: the standard deviation if `invariant` (reading 9)."""
    deviation = float(unit_pixels(image).std()) * image.unit
    return deviation if parameters.invariant and deviation > 0 else 1.0


def pools(
    pixels: Floats,
    parameters: SimilarityParameters,
    limits: Thresholds,
    level: Level,
    ks: Iterable[int],
) -> Iterator[Ints]:
    """The pool of each of these ranges."""
    i, j = level
    range_side, domain_side = len(pixels) // 2**i, len(pixels) // 2**j
    places = len(pixels) - domain_side + 1
    corners = [range_corner(len(pixels), i, k) for k in ks]
    classes = accepted_domains(pixels, corners, range_side, domain_side, limits)
    for corner, accepted in zip(corners, classes, strict=True):
        pool = variant_pool(parameters.variant, parameters.stride, accepted)
        yield without_overlap(pool, places, corner, range_side) if i == j else pool


def search_level(image: GreyImage, parameters: SimilarityParameters, level: Level) -> Matches:
    """Every range of level i against its pool of domains from level j."""
    i, j = level
    pixels, measure = unit_pixels(image), grey_measure(image, parameters)
    limits = thresholds(image, parameters, measure)
    domains = prepare_domains(pixels, i, j)
    found = [
        E_ijk(range_block(pixels, i, k), domains, pool, parameters.error, limits)
        for k, pool in enumerate(pools(pixels, parameters, limits, level, range(4**i)))
    ]
    return in_grey_units(found, image, measure)


def in_grey_units(found: list[Match], image: GreyImage, measure: float) -> Matches:
    """A level's matches as a grid, taken back from `unit_pixels` to the image's own grey scale."""
    side = isqrt(len(found))
    E, rows, columns, a, b = (np.reshape(each, (side, side)) for each in zip(*found, strict=True))
    E = E * image.unit / measure
    b = b * image.unit + (1 - a) * image.low
    return Matches(C_ij(E), E, rows, columns, a, b)


def search(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[Level, Matches]:
    """The pseudo-fractal algorithm, from Nmin to Nmax. The reference uses one thread."""
    levels = parameters.levels(len(image.pixels))
    return {level: search_level(image, parameters, level) for level in levels}


def tile_features(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    n_jobs: int | None = None,
) -> Floats:
    features = np.empty((len(corners), len(parameters.levels(side))))
    for row, (top, left) in zip(features, corners, strict=True):
        found = search(grey_image(pixels[top : top + side, left : left + side]), parameters)
        row[:] = [matches.feature for matches in found.values()]
    return features


def search_stages(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[int, dict[Level, Matches]]:
    """The five stages of section 5.1. None depends on another (reading 5)."""
    return {stage: search(image, replace(parameters, stage=stage)) for stage in STRIDES}


def domain_pool(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Ints:
    """The pool of one range."""
    limits = thresholds(image, parameters, grey_measure(image, parameters))
    return next(pools(unit_pixels(image), parameters, limits, level, [k]))


def error_map(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Floats:
    """Err of one range against the domain at every position."""
    pixels, noise = unit_pixels(image), image.noise / image.unit
    R = range_block(pixels, level[0], k)
    errors = for_all(lambda D: err(R, D, parameters.error, noise), prepare_domains(pixels, *level))
    return errors * image.unit / grey_measure(image, parameters)
