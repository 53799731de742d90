"""Hypothesis strategies for the inputs on which implementations tend to differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from hypothesis import strategies as st
from numpy.typing import NDArray

from selfsim.conformance.cases.patterns import PATTERNS, SCALES, grey_step, pattern, rescaled
from selfsim.testing.awkward import AWKWARD, awkward_image
from selfsim_spec.similarity import (
    CLASSIFYING,
    ERROR_MEASURES,
    SHIFTING,
    STRIDES,
    VARIANTS,
    ErrorMeasure,
    SimilarityParameters,
    Variant,
)

__all__ = [
    "PATTERNS",
    "SCALES",
    "awkward_images",
    "images",
    "pattern",
    "rescaled",
    "similarity_parameters",
    "square_images",
]


@st.composite
def images(
    draw: st.DrawFn,
    shapes: st.SearchStrategy[tuple[int, int]],
    scales: Sequence[str] = SCALES,
) -> NDArray[Any]:
    """Grey images of every pattern and scale, in either memory order and byte order."""
    name, seed = draw(st.sampled_from(PATTERNS)), draw(st.integers(0, 2**16))
    image = rescaled(pattern(name, draw(shapes), seed), draw(st.sampled_from(scales)))
    if draw(st.booleans()):
        image = np.asfortranarray(image)
    return image.astype(image.dtype.newbyteorder()) if draw(st.booleans()) else image


def awkward_images(shapes: st.SearchStrategy[tuple[int, int]]) -> st.SearchStrategy[NDArray[Any]]:
    """Smooth blobs, decays, noisy edges and gradients, hot pixels and wide-range floats."""
    return st.builds(awkward_image, st.sampled_from(AWKWARD), shapes, st.integers(0, 2**16))


def square_images(
    sides: Sequence[int] = (4, 8, 16), scales: Sequence[str] = SCALES
) -> st.SearchStrategy[NDArray[Any]]:
    """`images` for which the similarity features exist."""
    return images(st.sampled_from([(side, side) for side in sides]), scales)


@st.composite
def similarity_parameters(
    draw: st.DrawFn,
    image: NDArray[Any],
    variants: Sequence[Variant] = VARIANTS,
    errors: Sequence[ErrorMeasure] = ERROR_MEASURES,
) -> SimilarityParameters:
    """Options that suit this image. Its thresholds are round numbers, which errors tie with."""
    deepest = len(image).bit_length() - 2
    min_level = draw(st.integers(1, deepest))
    variant, invariant = draw(st.sampled_from(variants)), draw(st.booleans())
    step = grey_step(image, invariant)
    if not invariant and draw(st.integers(0, 3)) == 3:  # a far pixel makes that step far too large
        step = float(np.median(np.abs(np.diff(image.astype(float))))) / 4 or step
    grey_bounds = st.sampled_from([np.inf, 40 * step, 10 * step, 5 * step, 1.25 * step])
    bounds = st.tuples(grey_bounds, grey_bounds, st.sampled_from([np.inf, 2.0, 1.0, 0.25]))
    return SimilarityParameters(
        min_level,
        draw(st.none() | st.integers(min_level, deepest)),
        draw(st.sampled_from([0, 0, 0.25, 1.25, 5, 20])) * step,
        variant,
        draw(st.sampled_from(list(STRIDES))) if variant in SHIFTING else None,
        draw(bounds) if variant in CLASSIFYING else None,
        draw(st.sampled_from(errors)),
        invariant,
    )
