"""From a file or an array to the mask of its object (reading 17)."""

import os
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim.backends import Backend, shape_twin
from selfsim.files import ImageFile, Page
from selfsim.files.writing import StrPath
from selfsim_spec.arrays import Bools
from selfsim_spec.checks import one_of
from selfsim_spec.errors import ImageError, LimitError, SelfsimError
from selfsim_spec.silhouettes import POLARITIES, Polarity, checked_mask, checked_picture

ShapeLike: TypeAlias = ArrayLike | StrPath
"""A mask, a grey picture or the path of an image file."""

LARGEST_SPECK_AMONG_OBJECTS = 64
"""In a picture of several objects, a part above this many pixels is never a speck."""


def named(name: object, error: SelfsimError) -> SelfsimError:
    """The refusal, saying which shape it is about."""
    return type(error)(f"{name}: {error}")


def foreground(image: ArrayLike, polarity: Polarity, backend: Backend) -> Bools:
    """The object's pixels, specks included."""
    picture, polarity = checked_picture(image), one_of("polarity", polarity, POLARITIES)
    if picture.dtype == np.bool_:
        return checked_mask(picture)
    return shape_twin(backend).binarise(picture, polarity)


def page_picture(page: Page) -> ArrayLike:
    """The opaque part of a page with transparency, and otherwise its grey values."""
    if page.alpha is not None and page.alpha.min() < (half := page.alpha.max() / 2):
        return np.asarray(page.alpha > half)
    return page.pixels


def extract(
    image: ShapeLike, *, polarity: Polarity = "auto", backend: Backend = "optimized"
) -> Bools:
    """The object of a bool mask, a grey picture or a file, as a 2-D bool array without specks.

    In a grey picture the object is whatever differs from most of the border, unless `polarity`
    says that it is "light" or "dark". A mask, or a file's transparency, needs no polarity.
    """
    if isinstance(image, str | os.PathLike):
        return read_shape(image, polarity=polarity, backend=backend)
    return shape_twin(backend).remove_specks(foreground(image, polarity, backend))


def read_shape(
    path: StrPath,
    *,
    polarity: Polarity = "auto",
    page: int | None = None,
    backend: Backend = "optimized",
) -> Bools:
    """The object in an image file, as a 2-D bool array of the picture's size.

    A file with several pages needs `page`, counted from 0. See `extract` for `polarity`.
    """
    with ImageFile(path) as file:
        picture = page_picture(file.page(page))
    try:
        return extract(picture, polarity=polarity, backend=backend)
    except (ImageError, LimitError) as error:
        raise named(path, error) from None


def split_objects(
    image: ShapeLike, *, polarity: Polarity = "auto", backend: Backend = "optimized"
) -> dict[tuple[int, int, int, int], Bools]:
    """Each object of a picture, cropped, by its box (top, left, bottom, right), from the top down.

    Parts that touch are one object, and so is whatever lies in an object's holes.
    """
    from scipy import ndimage

    from selfsim_reference.extensions.objects import largest_speck

    if isinstance(image, str | os.PathLike):
        with ImageFile(image) as file:
            image = page_picture(file.page(None))
    mask = foreground(image, polarity, backend)
    gaps = ndimage.label(~np.pad(mask, 1))[0]
    numbers = ndimage.label(gaps[1:-1, 1:-1] != gaps[0, 0], np.ones((3, 3)))[0]
    areas = np.bincount(numbers[mask])
    limit = min(largest_speck(int(areas.max())), LARGEST_SPECK_AMONG_OBJECTS)
    return {
        (rows.start, columns.start, rows.stop, columns.stop): (
            mask[rows, columns] & (numbers[rows, columns] == number)
        )
        for number, (rows, columns) in enumerate(ndimage.find_objects(numbers), start=1)
        if areas[number] > limit
    }
