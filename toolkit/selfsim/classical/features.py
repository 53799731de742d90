"""The five families of texture features that the paper took from the program MaZda."""

import math
from collections.abc import Iterable
from functools import partial
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from selfsim.classical import matrices
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ImageError, ParameterError
from selfsim_spec.images import grey_image

GreyRange: TypeAlias = tuple[float, float]

PERCENTILES = (1, 10, 50, 90, 99)
DISTANCES = (1, 2, 3, 4, 5)
DIRECTIONS = {0: (0, 1), 45: (1, -1), 90: (1, 0), 135: (1, 1)}
"""Degrees anticlockwise from the horizontal, and the step in (rows, columns) along that line."""

_MOMENTS = ("mean", "variance", "skewness", "kurtosis")
NAMES = (
    *(f"histogram_{name}" for name in _MOMENTS),
    *(f"histogram_percentile_{percent}" for percent in PERCENTILES),
    *(f"gradient_{name}" for name in (*_MOMENTS, "nonzero")),
    *(f"runs_{angle}_{name}" for angle in DIRECTIONS for name in matrices.RUN_LENGTH_NAMES),
    *(
        f"cooccurrence_{angle}_d{distance}_{name}"
        for distance in DISTANCES
        for angle in DIRECTIONS
        for name in matrices.COOCCURRENCE_NAMES
    ),
    *(f"autoregressive_{name}" for name in ("theta_1", "theta_2", "theta_3", "theta_4", "sigma")),
)


class ClassicalFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """259 histogram, gradient, run-length, co-occurrence and autoregressive features per image.

    Takes a list of 2-D grey arrays, each at least 6×6, and learns nothing from them.

    Parameters
    ----------
    matrix_bits, gradient_bits
        The run-length and co-occurrence matrices, and the gradient, see 2**bits grey levels.
    grey_range
        The (darkest, brightest) values that those levels divide evenly. None is each image's own.
        For 8-bit images, (0, 255) keeps the highest bits of each pixel.
    n_jobs
        Threads. None is all cores.
    """

    def __init__(
        self,
        *,
        matrix_bits: int = 6,
        gradient_bits: int = 4,
        grey_range: GreyRange | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.matrix_bits = matrix_bits
        self.gradient_bits = gradient_bits
        self.grey_range = grey_range
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[ArrayLike], y: object = None) -> Self:
        """Check the parameters."""
        self._extractor()
        return self

    def transform(self, X: Iterable[ArrayLike]) -> Floats:
        """An array of shape (images, 259)."""
        rows = list(stream_threads(self._extractor(), X, self.n_jobs))
        return np.array(rows).reshape(len(rows), len(NAMES))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(NAMES, dtype=object)

    def _extractor(self) -> partial[Floats]:
        return partial(
            _features,
            matrix_levels=2 ** whole_number("matrix_bits", self.matrix_bits, 1, 8),
            gradient_levels=2 ** whole_number("gradient_bits", self.gradient_bits, 1, 8),
            grey_range=None if self.grey_range is None else _checked_range(self.grey_range),
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


def _checked_range(grey_range: GreyRange) -> GreyRange:
    try:
        low, high = map(float, grey_range)
    except (TypeError, ValueError):
        low = high = math.nan
    if not 0 < high - low < math.inf:
        raise ParameterError(
            f"grey_range must be None or (darkest, brightest), like (0, 255), not {grey_range!r}."
        )
    return low, high


def _features(
    image: ArrayLike, matrix_levels: int, gradient_levels: int, grey_range: GreyRange | None
) -> Floats:
    grey = grey_image(image)
    pixels = grey.pixels
    if min(pixels.shape) <= max(DISTANCES):
        raise ImageError(
            f"An image of shape {pixels.shape} has no pixels {max(DISTANCES)} apart. "
            f"Classical features need {max(DISTANCES) + 1} or more on each side."
        )
    low, span = (
        (grey_range[0], grey_range[1] - grey_range[0]) if grey_range else (grey.low, grey.span)
    )
    moments, standardised = _moments(pixels)
    row = [*moments, *_percentiles(pixels)]
    row += _gradient(_quantised(pixels, low, span, gradient_levels))
    levels = _quantised(pixels, low, span, matrix_levels)
    for down, right in DIRECTIONS.values():
        row += matrices.run_length_features(levels, matrix_levels, down, right)
    for distance in DISTANCES:
        checkpoint()
        for down, right in DIRECTIONS.values():
            step = distance * down, distance * right
            row += matrices.cooccurrence_features(levels, matrix_levels, *step)
    return np.array(row + _autoregression(standardised))


def _quantised(pixels: Floats, low: float, span: float, count: int) -> matrices.Levels:
    """The range cut into `count` equal bins. Values beyond it join the first or the last."""
    return np.clip((pixels - low) * count / (span or 1), 0, count - 1).astype(np.uint8)


def _moments(values: Floats) -> tuple[list[float], Floats]:
    """Population mean, variance, skewness and excess kurtosis, and the standardised values."""
    if values.min() == values.max():
        return [float(values.flat[0]), 0.0, 0.0, 0.0], np.zeros_like(values)
    mean = float(values.mean())
    centred = values - mean
    deviation = math.sqrt(np.square(centred).mean())
    standardised = centred / deviation
    squares = np.square(standardised)
    skewness, kurtosis = (squares * standardised).mean(), np.square(squares).mean() - 3
    return [mean, deviation**2, float(skewness), float(kurtosis)], standardised


def _percentiles(pixels: Floats) -> list[float]:
    """The least values that at least each share of the pixels do not exceed."""
    ordered = np.sort(pixels, axis=None)  # several times quicker than np.percentile's partitions
    return [float(ordered[math.ceil(percent * pixels.size / 100) - 1]) for percent in PERCENTILES]


def _gradient(levels: matrices.Levels) -> list[float]:
    """Moments of the length of the central differences, and the share that is not zero."""
    z = levels.astype(np.float64)
    lengths = np.sqrt(np.square(z[2:, 1:-1] - z[:-2, 1:-1]) + np.square(z[1:-1, 2:] - z[1:-1, :-2]))
    return [*_moments(lengths)[0], float((lengths > 0).mean())]


def _autoregression(z: Floats) -> list[float]:
    """Fitted weights of the left, upper left, upper and upper right pixels, and the RMS error."""
    pixel = z[1:, 1:-1].ravel()
    neighbours = np.array([z[1:, :-2], z[:-1, :-2], z[:-1, 1:-1], z[:-1, 2:]]).reshape(4, -1)
    theta = np.linalg.lstsq(neighbours @ neighbours.T, neighbours @ pixel, rcond=1e-12)[0]
    return [*theta.tolist(), math.sqrt(np.square(pixel - theta @ neighbours).mean())]
