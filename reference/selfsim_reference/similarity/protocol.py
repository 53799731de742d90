"""The equations as the toolkit calls them: on checked images, and with a record of each match."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_reference.rounding import centred, quotient, stretched
from selfsim_reference.similarity.blocks import prepare_domains, range_block, shrink, squares
from selfsim_reference.similarity.features import C_ij, choose, errors_of
from selfsim_reference.similarity.fitting import best_fit, err
from selfsim_reference.similarity.pools import pools, statistics
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage, grey_image
from selfsim_spec.similarity import (
    NO_DOMAIN,
    ErrorMeasure,
    Fit,
    Level,
    Matches,
    SimilarityParameters,
    Statistics,
    thresholds,
)


class Match(NamedTuple):
    """A range's error, the top-left pixel of the domain that gave it, and the fit."""

    E: float
    row: int
    column: int
    a: float
    b: float


def coefficients(R: Floats, D: Floats, error: ErrorMeasure) -> tuple[float, float]:
    """The a and b of one pair, found on the blocks that `err` fits."""
    slope, offset = best_fit(centred(R), stretched(D), error)
    a = float(quotient(slope, np.ptp(D)))
    return a, float(np.mean(R, dtype=float) + offset) - a * float(D.min())


def _pools(
    image: GreyImage, parameters: SimilarityParameters, level: Level, ks: Sequence[int]
) -> Iterator[Ints]:
    if (bounds := thresholds(image, parameters, 1.0).bounds) is not None:
        mean, deviation, skewness = (max(bound, 0.0) for bound in bounds)
        parameters = replace(
            parameters, bounds=(mean * image.unit, deviation * image.unit, skewness)
        )
    return pools(image.pixels - image.low, *level, parameters, ks, image.noise)


def match_ranges(
    image: GreyImage, parameters: SimilarityParameters, level: Level, ks: Sequence[int]
) -> list[Match]:
    """The loop of `pseudo_fractal` for these ranges of one level, keeping what each one chose."""
    pixels, limits = image.pixels - image.low, thresholds(image, parameters, 1.0)
    AErr, tie = limits.acceptable * image.unit, limits.tie * image.unit
    domains, found = prepare_domains(pixels, *level, image.noise), []
    for k, pool in zip(ks, _pools(image, parameters, level, ks), strict=True):
        R = range_block(pixels, level[0], k)
        errors = errors_of(R, domains[pool], parameters.error)
        place = choose(errors, AErr, tie)
        row, column, D = NO_DOMAIN, NO_DOMAIN, np.zeros(R.shape)
        if len(pool):
            row, column = divmod(int(pool[place]), len(domains.grid))
            (D,) = np.asarray(domains[pool[[place]]])
        a, b = coefficients(R, D, parameters.error)
        E = float(errors[place]) if errors[place] > tie else 0.0
        found.append(Match(E, row, column, a, b + (1 - a) * image.low))
    return found


def search_level(image: GreyImage, parameters: SimilarityParameters, level: Level) -> Matches:
    side = 2 ** level[0]
    found = match_ranges(image, parameters, level, range(side * side))
    E, rows, columns, a, b = (np.reshape(each, (side, side)) for each in zip(*found, strict=True))
    return Matches(C_ij(E), E, rows, columns, a, b)


def search(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[Level, Matches]:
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


def similarity_test(range_block: GreyImage, domain: GreyImage, error: ErrorMeasure) -> Fit:
    R = range_block.pixels
    D = shrink(domain.pixels - domain.low, len(R))
    D = D if np.ptp(D) > domain.noise else np.zeros_like(D)
    a, b = coefficients(R, D, error)
    return Fit(a, b - a * domain.low, float(err(R, D, error)))


def block_statistics(image: GreyImage, side: int) -> Statistics:
    blocks = squares(image.pixels - image.low, side)
    mean, deviation, skewness = statistics(blocks, image.noise).reshape(3, len(blocks.grid), -1)
    return Statistics(mean + image.low, deviation, skewness)


def domain_pool(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Ints:
    return next(_pools(image, parameters, level, [k]))


def error_map(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Floats:
    pixels = image.pixels - image.low
    R, domains = range_block(pixels, level[0], k), prepare_domains(pixels, *level, image.noise)
    return errors_of(R, domains, parameters.error).reshape(len(domains.grid), -1)
