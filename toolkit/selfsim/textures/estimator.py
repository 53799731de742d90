"""The scikit-learn transformer from images to similarity features."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from selfsim.backends import Backend
from selfsim.files import Channel
from selfsim.textures.measuring import Tiles, cover, measure, train_bounds
from selfsim.textures.options import BoundsOption, TextureOptions
from selfsim.textures.regions import Image, Region
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import ImageError, SelfsimError
from selfsim_spec.similarity import ErrorMeasure, Variant


class SimilarityFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The features C_ij of each image, averaged over the tiles that cover it.

    `X` is a sequence of images, which may differ in size. Each is a grey or RGB array, a masked
    array, a path, or a `selfsim.textures.Region`.

    Args:
        tile: The side of a tile, a power of two. Images are never resampled.
        bounds: mMax, dMax and bMax, or "auto" to have `fit` choose them on the training tiles.
        keep: For "auto", the share of ranges that must keep their best domain. None is 0.9.
        invariant: Measure in standard deviations of the whole image or region, not of each tile.
        extended: In place of C_ij, our own features, which keep more of what the search finds and
            tell textures apart far better. They describe the three deepest range levels.
        channel: "red", "green", "blue" or a number, in place of a colour image's luma.

    The other options are those of `similarity_features`.

    Attributes:
        bounds_: The bounds that `fit` chose, if `bounds` is "auto".
        domains_accepted_: The share of its domains that a training range accepts under them.
        ranges_kept_: The share of training ranges that keep a best or an acceptable domain.
    """

    bounds: BoundsOption
    n_jobs: int | None

    def __init__(
        self,
        tile: int = 64,
        *,
        min_level: int = 1,
        max_level: int | None = None,
        acceptable_error: float = 0.0,
        variant: Variant = "pfa",
        stage: int | None = None,
        bounds: BoundsOption = None,
        keep: float | None = None,
        error: ErrorMeasure = "mae",
        invariant: bool = False,
        extended: bool = False,
        channel: Channel = None,
        backend: Backend = "optimized",
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Iterable[Image | Region], y: object = None) -> Self:
        """Check the options, and choose the bounds if they are "auto"."""
        options = self._options()
        if options.automatic:
            chosen = train_bounds(_covered(X, options), options, self.n_jobs)
            self.bounds_ = chosen.bounds
            self.domains_accepted_ = chosen.domains_accepted
            self.ranges_kept_ = chosen.ranges_kept
        return self

    def transform(self, X: Iterable[Image | Region]) -> Floats:
        """An array of (images, features)."""
        options = self._options()
        if options.automatic:
            check_is_fitted(self, "bounds_")
            options = options.with_bounds(self.bounds_)
        measured = measure(enumerate(_covered(X, options)), options, self.n_jobs)
        return np.array([values.mean(0) for _, values in measured])

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """`C_1_1`, `C_1_0` and so on, or the extended names, in the order of the columns."""
        return np.array(self._options().names(), object)

    def _options(self) -> TextureOptions:
        options = self.get_params()
        del options["n_jobs"]
        return TextureOptions.of(**options)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = isinstance(self.bounds, str)
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


def _covered(images: Any, options: TextureOptions) -> Iterator[Tiles]:
    shape = list(getattr(images, "shape", []))
    if shape[1:] == [1]:  # one column of a data frame
        images = np.asarray(images)[:, 0]
    elif len(shape) == 2 or isinstance(images, str | os.PathLike) or not np.iterable(images):
        raise ImageError("X must be a sequence of images. Put a single one in a list.")
    position = None
    for position, image in enumerate(images):
        try:
            yield cover(image, options)
        except SelfsimError as error:
            raise type(error)(f"Image {position}: {error}") from None
    if position is None:
        raise ImageError("There are no images. Pass at least one.")
