"""Single steps of the search, to look inside it or to check another implementation."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from selfsim.backends import Backend, similarity_twin
from selfsim.similarity.results import checked_level
from selfsim.similarity.units import grey_unit
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import (
    ERROR_MEASURES,
    ErrorMeasure,
    Fit,
    Level,
    SimilarityParameters,
    block_pair,
    square_image,
)


def similarity_test(
    range_block: ArrayLike,
    domain: ArrayLike,
    *,
    error: ErrorMeasure = "mae",
    backend: Backend = "optimized",
) -> Fit:
    """Shrink a domain to a range's size, and give the best a and b with their Err (eq. 6).

    >>> similarity_test([[0, 2], [4, 10]], [[0, 0], [1, 1]], backend="reference")
    Fit(a=6.0, b=1.0, error=2.0)
    """
    measure = one_of("error", error, ERROR_MEASURES)
    return similarity_twin(backend).similarity_test(*block_pair(range_block, domain), measure)


def error_map(
    image: ArrayLike,
    level: Level,
    k: int,
    *,
    error: ErrorMeasure = "mae",
    invariant: bool = False,
    backend: Backend = "optimized",
) -> Floats:
    """Err of range k (from 0, in raster order) against the domain at each top-left pixel."""
    parameters = SimilarityParameters(error=error, invariant=invariant)
    checked, level, k = _one_range(image, level, k)
    unit = grey_unit(checked.pixels, parameters.invariant)
    errors = similarity_twin(backend).error_map(checked, parameters.in_grey_levels(unit), level, k)
    return errors / unit


def domain_pool(
    image: ArrayLike, level: Level, k: int, *, backend: Backend = "optimized", **options: Any
) -> Bools:
    """Whether range k may see the domain at each top-left pixel.

    The options are `variant`, `stage`, `bounds` and `invariant` of `similarity_features`.
    """
    for name in options:
        one_of("An option of domain_pool", name, ("variant", "stage", "bounds", "invariant"))
    parameters = SimilarityParameters(**options)
    checked, level, k = _one_range(image, level, k)
    parameters = parameters.in_grey_levels(grey_unit(checked.pixels, parameters.invariant))
    side = len(checked.pixels)
    seen = np.zeros((side - (side >> level[1]) + 1,) * 2, bool)
    seen.flat[similarity_twin(backend).domain_pool(checked, parameters, level, k)] = True
    return seen


def _one_range(image: ArrayLike, level: Level, k: int) -> tuple[GreyImage, Level, int]:
    checked = square_image(image)
    deepest, _ = SimilarityParameters().levels(len(checked.pixels))[-1]
    i, j = checked_level(level, deepest)
    return checked, (i, j), whole_number("The range number k", k, 0, 4**i - 1)
