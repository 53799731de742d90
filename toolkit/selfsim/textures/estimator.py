"""The scikit-learn transformer from images to similarity features."""

import os
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import closing, suppress
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from selfsim.backends import Backend
from selfsim.files import ImageLike
from selfsim.textures.measuring import Measured, Survey, measure, train_bounds
from selfsim.textures.options import (
    REGION_TILES,
    TILE,
    BoundsOption,
    ChannelOption,
    TextureOptions,
    TileOption,
)
from selfsim.textures.packing import lone_row, packed
from selfsim.textures.regions import Region, item_group
from selfsim.textures.windows import Group
from selfsim_runtime.progress import task
from selfsim_spec.arrays import Floats
from selfsim_spec.errors import ImageError, SelfsimError
from selfsim_spec.similarity import ErrorMeasure, Variant


class SimilarityFeatures(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """The features C_ij of each image or region, averaged over the tiles that cover it.

    `X` is a sequence of images, which may differ in size. Each is a grey or RGB array, a masked
    array, a Pillow image, a path, or a `selfsim.textures.Region`. A feature whose tile does not
    fit in a region is NaN.

    Args:
        tile: The side of a tile, a power of two, or several, each with its own columns. None is
            64, unless `fit` meets a region that is too small for it. Then it is all of 64 to 4.
        bounds: mMax, dMax and bMax, or "auto" to have `fit` choose them on the training tiles.
        keep: For "auto", the share of ranges that must keep their best domain. None is 0.9.
        invariant: Measure in standard deviations of the whole image or region, not of each tile.
        extended: In place of C_ij, our own features, which keep more of what the search finds and
            tell textures apart far better. They describe the three deepest range levels.
        rotation_invariant: Extended features that hold when the image is turned.
        scales: Also measure each tile shrunk by these powers of two.
        channel: A colour, a stain, a name or a number, in place of a colour image's luma. With
            several, each has its own columns.
        spacing, pixel_size, level, axes, threshold, mask_orientation: How images and masks are
            read, as in `selfsim.files.ReadOptions`.

    The other options are those of `similarity_features`.

    Attributes:
        tiles_: The tiles that are measured, from the largest down.
        bounds_: The bounds that `fit` chose, if `bounds` is "auto".
        domains_accepted_: The share of its domains that a training range accepts under them.
        ranges_kept_: The share of training ranges that keep a best or an acceptable domain.
    """

    tile: TileOption
    bounds: BoundsOption
    n_jobs: int | None

    def __init__(
        self,
        tile: TileOption = None,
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
        rotation_invariant: bool = False,
        scales: Sequence[int] = (1,),
        channel: ChannelOption = None,
        spacing: float | None = None,
        pixel_size: float | tuple[float, float] | None = None,
        level: int | None = None,
        axes: str | None = None,
        threshold: float | None = None,
        mask_orientation: Literal["stored", "shown"] | None = None,
        backend: Backend = "optimized",
        n_jobs: int | None = None,
    ) -> None:
        self.__dict__.update({name: value for name, value in locals().items() if name != "self"})

    def fit(self, X: Iterable[ImageLike | Region], y: object = None) -> Self:
        """Check the options, and choose the tiles and the bounds if they are left to it."""
        options = self._options(self.tile)
        if options.automatic and isinstance(X, Iterator):
            X = list(X)
        if self.tile is None and not isinstance(X, Iterator) and _has_small_region(X, options):
            options = self._options(REGION_TILES)
        self.tiles_ = options.tiles
        if options.automatic:
            groups = (group for _, group in _groups(X, options))
            chosen = train_bounds(groups, options, self.n_jobs)
            self.bounds_ = chosen.bounds
            self.domains_accepted_ = chosen.domains_accepted
            self.ranges_kept_ = chosen.ranges_kept
        return self

    def fit_transform(self, X: Iterable[ImageLike | Region], y: object = None) -> Floats:
        """`fit`, then `transform`. A generator is held in memory only if `fit` must look at it."""
        if isinstance(X, Iterator):
            first = list(islice(X, 1))
            X = chain(first, X)
            if isinstance(self.bounds, str) or (self.tile is None and any(map(_is_region, first))):
                X = list(X)
        return self.fit(X).transform(X)

    def transform(self, X: Iterable[ImageLike | Region]) -> Floats:
        """An array of (images, features)."""
        options = self._options(self._tiles())
        if options.automatic:
            check_is_fitted(self, "bounds_")
            options = options.with_bounds(self.bounds_)
        if (row := lone_row(X, options, self.n_jobs)) is not None:
            return row
        rows = []
        with (
            task("Images", len(X) if isinstance(X, Sized) and np.iterable(X) else None) as work,
            closing(measure(_groups(X, options), options, self.n_jobs)) as outcomes,
        ):
            for position, found in outcomes:
                if not isinstance(found, Measured):
                    raise _at(position, found)
                rows.append(found.values)
                work.advance(len(found.values))
        table = np.concatenate(rows)
        if self.tile is None and len(options.tiles) == 1 and np.isnan(table[:, 0]).any():
            warnings.warn(
                f"No tile of {TILE} px fits in some regions, so their rows are NaN. "
                f"Call fit on them first, or pass tile={REGION_TILES}.",
                stacklevel=3,
            )
        return table

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """`C_1_1`, `C_1_0` and so on, or the extended names, in the order of the columns."""
        return np.array(self._options(self._tiles()).names(), object)

    def _tiles(self) -> TileOption:
        return getattr(self, "tiles_", None) if self.tile is None else self.tile

    def _options(self, tile: TileOption) -> TextureOptions:
        given = {name: getattr(self, name) for name in _OPTIONS}
        try:
            return _checked(repr((tile, given["bounds"], given["scales"])), tile, **given)
        except TypeError:  # a list or an array, which cannot be remembered
            return TextureOptions.of(tile, **given)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = isinstance(self.bounds, str)
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = tags.input_tags.string = True
        return tags


_OPTIONS = [name for name in vars(SimilarityFeatures()) if name not in ("tile", "n_jobs")]


@lru_cache(32, typed=True)
def _checked(spelling: str, tile: TileOption, **given: Any) -> TextureOptions:
    """Checking takes as long as a small search. `spelling` tells (1,) from (True,) and (1.0,)."""
    return TextureOptions.of(tile, **given)


def _items(images: Any) -> Iterable[Any]:
    shape = list(getattr(images, "shape", []))
    if shape[1:] == [1]:  # one column of a data frame
        return list(np.asarray(images)[:, 0])
    is_one = len(shape) == 2 or isinstance(images, str | bytes | os.PathLike)
    if is_one or not np.iterable(images):
        raise ImageError("X must be a sequence of images. Put a single one in a list.")
    if isinstance(images, Mapping):
        raise ImageError("X must be a sequence of images. Pass the list of a dictionary's values.")
    return images


def _groups(images: Any, options: TextureOptions) -> Iterator[tuple[int, Group]]:
    """The images as groups, each with the position of its first."""
    position = 0
    for item in packed(_items(images), options):
        if isinstance(item, Group):
            yield position, item
            position += len(item.regions)
            continue
        try:
            with item_group(item, options) as group:
                yield position, group
        except SelfsimError as error:
            raise _at(position, error) from None
        position += 1
    if not position:
        raise ImageError("There are no images. Pass at least one.")


def _at(position: int, error: BaseException | None) -> BaseException:
    return type(error or ImageError())(f"Image {position}: {error}")


def _is_region(item: object) -> bool:
    return isinstance(item, Region | np.ma.MaskedArray)


def _has_small_region(images: Any, options: TextureOptions) -> bool:
    """Whether some region holds no tile. What cannot be read is left for `transform` to name."""
    with suppress(SelfsimError):
        for _, group in _groups(filter(_is_region, _items(images)), options):
            survey, tiles = Survey(group, options), np.zeros(len(group.regions), int)
            for window in survey.windows("Reading"):
                tiles[window.parts] += survey.tiles(window, TILE).counts.sum(1)
            if not np.bincount(group.regions, tiles).all():
                return True
    return False
