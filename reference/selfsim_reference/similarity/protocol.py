"""The equations as the toolkit calls them: on checked images, and with a record of each match."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_reference.rounding import (
    centred,
    contrast,
    quotient,
    resolution,
    slack,
    stretched,
    tie,
)
from selfsim_reference.similarity.blocks import prepare_domains, range_block, shrink, squares
from selfsim_reference.similarity.features import C_ij, choose, errors_of, pseudo_fractal
from selfsim_reference.similarity.fitting import best_fit, err
from selfsim_reference.similarity.pools import pools, statistics
from selfsim_runtime.progress import track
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
    a = float(quotient(slope, contrast(D)))
    return a, float(np.mean(R, dtype=float) + offset) - a * float(D.min())


def stored(image: GreyImage) -> Floats:
    """The pixels in their own type, which tells `rounding` how precise they are."""
    return image.pixels.astype(image.dtype)


def match_ranges(
    image: GreyImage, parameters: SimilarityParameters, level: Level, ks: Sequence[int]
) -> list[Match]:
    """The loop of `pseudo_fractal` for these ranges of one level, keeping what each one chose."""
    pixels, found = stored(image), []
    domains = prepare_domains(pixels, *level)
    for k, pool in zip(ks, pools(pixels, *level, parameters, ks), strict=True):
        R = range_block(pixels, level[0], k)
        errors, zero = errors_of(R, domains[pool], parameters.error), slack(R)
        place = choose(errors, parameters.acceptable_error + zero, tie(R))
        row, column, D = NO_DOMAIN, NO_DOMAIN, np.zeros(R.shape)
        if len(pool):
            row, column = divmod(int(pool[place]), len(domains.grid))
            (D,) = np.asarray(domains[pool[[place]]])
        E = float(errors[place]) if errors[place] > zero else 0.0
        found.append(Match(E, row, column, *coefficients(R, D, parameters.error)))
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
    return {level: search_level(image, parameters, level) for level in track(levels, "Searching")}


def tile_features(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    n_jobs: int | None = None,
) -> Floats:
    tiles = (pixels[top : top + side, left : left + side] for top, left in corners)
    found = (pseudo_fractal(stored(grey_image(tile)), parameters) for tile in tiles)
    rows = [list(features.values()) for features in track(found, "Searching", len(corners))]
    return np.reshape(rows, (len(corners), len(parameters.levels(side))))


def similarity_test(range_block: GreyImage, domain: GreyImage, error: ErrorMeasure) -> Fit:
    R, D = range_block.pixels, shrink(domain.pixels, len(range_block.pixels))
    if contrast(D) <= resolution(stored(domain)):
        D = np.zeros_like(D)
    return Fit(*coefficients(R, D, error), float(err(R, D, error)))


def block_statistics(image: GreyImage, side: int) -> Statistics:
    blocks = squares(stored(image), side)
    return Statistics(*statistics(blocks).reshape(3, len(blocks.grid), -1))


def domain_pool(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Ints:
    return next(pools(stored(image), *level, parameters, [k]))


def error_map(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Floats:
    R, domains = range_block(image.pixels, level[0], k), prepare_domains(stored(image), *level)
    return errors_of(R, domains, parameters.error).reshape(len(domains.grid), -1)
