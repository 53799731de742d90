"""The five families of texture features that the paper took from the program MaZda."""

import math
from collections.abc import Iterable
from functools import partial
from operator import length_hint
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin

from selfsim.classical import matrices
from selfsim.files import Channel, ImageLike
from selfsim.textures.regions import Region, planes
from selfsim_runtime.progress import track
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Bools, Floats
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

    Takes a list of images of at least 6×6, as arrays or files, and learns nothing from them.
    A `selfsim.textures.Region` or a masked array may have any size: only its own pixels count, its
    slices are pooled, and a feature that does not fit into it is NaN.

    Parameters
    ----------
    matrix_bits, gradient_bits
        The run-length and co-occurrence matrices, and the gradient, see 2**bits grey levels.
    grey_range
        The (darkest, brightest) values that those levels divide evenly. None is each image's own.
        For 8-bit images, (0, 255) keeps the highest bits of each pixel.
    channel
        "red", "green", "blue" or a number, in place of a colour image's luma.
    n_jobs
        Threads. None is all cores.
    """

    def __init__(
        self,
        *,
        matrix_bits: int = 6,
        gradient_bits: int = 4,
        grey_range: GreyRange | None = None,
        channel: Channel = None,
        n_jobs: int | None = None,
    ) -> None:
        self.matrix_bits = matrix_bits
        self.gradient_bits = gradient_bits
        self.grey_range = grey_range
        self.channel = channel
        self.n_jobs = n_jobs

    def fit(self, X: Iterable[ImageLike | Region], y: object = None) -> Self:
        """Check the parameters."""
        self._extractor()
        return self

    def transform(self, X: Iterable[ImageLike | Region]) -> Floats:
        """An array of shape (images, 259)."""
        if isinstance(X, str) or not np.iterable(X):
            raise ImageError("X must be a sequence of images. Put a single one in a list.")
        found = stream_threads(self._extractor(), X, self.n_jobs)
        rows = list(track(found, "Classical features", length_hint(X)))
        return np.array(rows).reshape(len(rows), len(NAMES))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        return np.array(NAMES, dtype=object)

    def _extractor(self) -> partial[Floats]:
        return partial(
            _features,
            channel=self.channel,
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


def _flattened(image: ImageLike | Region, channel: Channel) -> tuple[Floats, Bools]:
    """The pixels and which are inside. Slices lie one below the other, too far apart to meet."""
    slices, gap = list(planes(image, channel)), max(DISTANCES)
    sizes = np.array([pixels.shape for pixels, _ in slices])
    if not isinstance(image, Region | np.ma.MaskedArray) and sizes.min() <= gap:
        raise ImageError(
            f"An image of shape {slices[0][0].shape} has no pixels {gap} apart. "
            f"Classical features need {gap + 1} or more on each side."
        )
    tops = np.cumsum([0, *(sizes[:, 0] + gap)])
    pixels = np.zeros((tops[-1] - gap, max(sizes[:, 1].max(), gap)))
    inside = np.zeros(pixels.shape, bool)
    for top, (values, own) in zip(tops, slices, strict=False):
        place = np.s_[top : top + len(values), : values.shape[1]]
        inside[place] = True if own is None else own
        np.copyto(pixels[place], values, where=inside[place])
    if not inside.any():
        raise ImageError("The image or region has no pixel that holds data.")
    return pixels, inside


def _features(
    image: ImageLike | Region,
    channel: Channel,
    matrix_levels: int,
    gradient_levels: int,
    grey_range: GreyRange | None,
) -> Floats:
    pixels, inside = _flattened(image, channel)
    values = pixels[inside]
    own = grey_image([[values.min(), values.max()]])
    low, span = (
        (grey_range[0], grey_range[1] - grey_range[0]) if grey_range else (own.low, own.span)
    )

    def quantised(count: int) -> matrices.Levels:
        """The range cut into `count` equal bins. Values beyond it join the first or the last."""
        bins = np.clip((pixels - low) * count / (span or 1), 0, count - 1).astype(np.uint16)
        return np.where(inside, bins, np.uint16(count))

    moments, standardised = _moments(values)
    row = [*moments, *_percentiles(values), *_gradient(quantised(gradient_levels), inside)]
    levels = quantised(matrix_levels)
    for down, right in DIRECTIONS.values():
        row += matrices.run_length_features(levels, matrix_levels, down, right)
    for distance in DISTANCES:
        checkpoint()
        for down, right in DIRECTIONS.values():
            step = distance * down, distance * right
            row += matrices.cooccurrence_features(levels, matrix_levels, *step)
    pixels[inside] = standardised
    return np.array(row + _autoregression(pixels, inside))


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


def _around(image: NDArray[Any], steps: list[tuple[int, int]], inside: Bools) -> list[NDArray[Any]]:
    """For each step of at most one pixel, what lies there from the places where all are inside."""
    (height, width), padded = image.shape, np.pad(inside, 1)
    fits = [padded[1 + y : 1 + y + height, 1 + x : 1 + x + width] for y, x in steps]
    places = np.flatnonzero(np.all(fits, axis=0))
    return [image.take(places + (y * width + x)) for y, x in steps]


def _gradient(levels: matrices.Levels, inside: Bools) -> list[float]:
    """Moments of the length of the central differences, and the share that is not zero."""
    cross = [(0, 0), (-1, 0), (1, 0), (0, -1), (0, 1)]
    _, up, down, left, right = _around(levels.astype(np.int32), cross, inside)
    lengths = np.sqrt(np.square(down - up) + np.square(right - left))
    return [*_moments(lengths)[0], float((lengths > 0).mean())] if len(up) else [math.nan] * 5


def _autoregression(z: Floats, inside: Bools) -> list[float]:
    """Fitted weights of the left, upper left, upper and upper right pixels, and the RMS error."""
    pixel, *others = _around(z, [(0, 0), (0, -1), (-1, -1), (-1, 0), (-1, 1)], inside)
    neighbours = np.array(others)
    if len(pixel) <= len(neighbours):
        return [math.nan] * 5
    theta = np.linalg.lstsq(neighbours @ neighbours.T, neighbours @ pixel, rcond=1e-12)[0]
    return [*theta.tolist(), math.sqrt(np.square(pixel - theta @ neighbours).mean())]
