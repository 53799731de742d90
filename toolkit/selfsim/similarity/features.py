"""C_ij and the matches behind them, for a square whose side is a power of two."""

import numpy as np
from numpy.typing import ArrayLike

from selfsim.backends import Backend, similarity_twin
from selfsim.similarity.results import Features, Search, Stages
from selfsim.similarity.units import grey_unit, in_units
from selfsim_runtime.threads import thread_count
from selfsim_spec.checks import one_of
from selfsim_spec.similarity import (
    SHIFTING,
    STRIDES,
    ErrorMeasure,
    SimilarityParameters,
    Variant,
    square_array,
    square_image,
)


def similarity_features(
    image: ArrayLike,
    min_level: int = 1,
    max_level: int | None = None,
    acceptable_error: float = 0.0,
    variant: Variant = "pfa",
    stage: int | None = None,
    bounds: tuple[float, float, float] | None = None,
    error: ErrorMeasure = "mae",
    invariant: bool = False,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Features:
    """The features C_ij of Janaszewski & Kącki 2007 (eq. 10), in the image's grey units.

    Args:
        image: A 2-D square of integer or float pixels, whose side is a power of two.
            `SimilarityFeatures` takes any other size.
        min_level, max_level: Nmin and Nmax. Ranges of level i have the side over 2^i.
            None is log2(side) − 1.
        acceptable_error: AErr. The first domain with at most this error ends a range's search.
        variant: "pfa" tries every domain. "pfams" skips domains by `stage`, "pfaic" classifies
            them by `bounds`, and "pfamsc" and "pfacms" do both, in either order.
        stage: 1 to 5, for every 16th, 8th, 4th, 2nd or each domain.
        bounds: mMax, dMax and bMax of eq. 11. `choose_bounds` finds some.
        error: "mae" or "rms" of the least-squares fit, or "lad", the least absolute deviation.
        invariant: Measure in the image's standard deviations, so that contrast has no effect.
        backend: "optimized" or "reference". Both give the same answers.
        n_jobs: Threads of the optimized twin. None is all cores.

    >>> image = [[0, 0, 1, 1], [0, 4, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]]
    >>> dict(similarity_features(image))[1, 1]
    0.25
    """
    return _features(image, SimilarityParameters.among(locals()), backend, n_jobs)


def _features(
    image: ArrayLike, parameters: SimilarityParameters, backend: Backend, n_jobs: int | None
) -> Features:
    twin, pixels = similarity_twin(backend), square_array(image)
    side, unit = len(pixels), grey_unit(pixels, parameters.invariant)
    levels, corner = parameters.levels(side), np.zeros((1, 2), np.int64)
    rows = twin.tile_features(
        pixels, corner, side, parameters.in_grey_levels(unit), thread_count(n_jobs)
    )
    return Features(zip(levels, (rows[0] / unit).tolist(), strict=True))


def similarity_matches(
    image: ArrayLike,
    min_level: int = 1,
    max_level: int | None = None,
    acceptable_error: float = 0.0,
    variant: Variant = "pfa",
    stage: int | None = None,
    bounds: tuple[float, float, float] | None = None,
    error: ErrorMeasure = "mae",
    invariant: bool = False,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Search:
    """Each range's E_ijk, winning domain, a and b, by (i, j). See `similarity_features`."""
    parameters = SimilarityParameters.among(locals())
    twin, checked = similarity_twin(backend), square_image(image)
    unit = grey_unit(checked.pixels, parameters.invariant)
    found = twin.search(checked, parameters.in_grey_levels(unit), thread_count(n_jobs))
    return Search(in_units(found, unit))


def similarity_stages(
    image: ArrayLike,
    *,
    min_level: int = 1,
    max_level: int | None = None,
    acceptable_error: float = 0.0,
    variant: Variant = "pfams",
    bounds: tuple[float, float, float] | None = None,
    error: ErrorMeasure = "mae",
    invariant: bool = False,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Stages:
    """`similarity_features` at stages 1 to 5, by stage."""
    options = locals() | {"variant": one_of("variant", variant, SHIFTING)}
    searches = {stage: SimilarityParameters.among(options | {"stage": stage}) for stage in STRIDES}
    return Stages({n: _features(image, searches[n], backend, n_jobs) for n in searches})
