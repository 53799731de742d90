"""Whatever a user gives as a shape, read into one form before its object is looked for."""

import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import ArrayLike

from selfsim.files import ImageFile
from selfsim.files.folders import bare_name, label_of_name
from selfsim.files.writing import StrPath
from selfsim.shapes import outlines
from selfsim_spec.arrays import Bools
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError, SelfsimError
from selfsim_spec.silhouettes import Greys, checked_picture

ShapeLike: TypeAlias = ArrayLike | StrPath
"""A mask, a grey or colour picture, the points of an outline, or a file of any of these."""

_STRAY = 0.05
"""Up to this share of a picture, transparent and missing pixels are flaws and not a cut-out."""


@dataclass(frozen=True, eq=False)
class Scene:
    """One picture."""

    greys: Greys
    """Bool if the object is already known."""
    colours: Greys | None = None
    """(3, rows, columns), unless it is grey."""
    aspect: float = 1.0
    """The height of a pixel over its width."""
    labels: Callable[[], Greys] | None = None
    """Reads its values as they are stored, if that may differ from its greys."""


class Part(NamedTuple):
    """A page of a file or one of its outlines, or all of an array."""

    name: str
    read: Callable[[], Scene]
    """Must be called before the next part is asked for."""
    label: str = ""
    """The class that an outline's file gives it."""


def named(name: object, error: SelfsimError) -> SelfsimError:
    """The refusal, saying which shape it is about."""
    return error if str(name) in str(error) else type(error)(f"{name}: {error}")


def is_outline_file(shape: ShapeLike) -> bool:
    return isinstance(shape, str | os.PathLike) and str(shape).lower().endswith(
        outlines.SUFFIXES + outlines.TEXT_SUFFIXES
    )


def parts_of(shape: ShapeLike, name: str, page: int | None, every: bool) -> Iterator[Part]:
    """Every part, or else the one that `page` names, which may be None if there is only one."""
    if not isinstance(shape, str | os.PathLike):
        yield Part(name, partial(_of_array, shape))
    elif is_outline_file(shape):
        found = outlines.read_outlines(Path(shape))
        if not every and page is None and len(found) > 1:
            raise ParameterError(f"{name} has {len(found)} outlines. Choose one as the page.")
        first = whole_number(f"The page of {name}", page or 0, 0, len(found) - 1)
        for number in range(len(found)) if every else [first]:
            points, own, label = found[number]
            stem = bare_name(Path(own)) if own and not own.isdigit() else Path(shape).stem
            title = name if len(found) == 1 else f"{name} outline {own or number}"
            yield Part(title, partial(_of_outline, points), label or label_of_name(stem))
    else:
        with ImageFile(shape) as file:
            for index in range(len(file)) if every else [page]:
                title = name if len(file) == 1 or not every else f"{name} page {index}"
                yield Part(title, partial(_of_page, file, index))


def _of_outline(points: np.ndarray) -> Scene:
    return Scene(outlines.filled(points))


def _of_array(shape: ArrayLike) -> Scene:
    columns = {str(name).lower(): name for name in getattr(shape, "columns", ())}
    if {"x", "y"} <= columns.keys():  # a data frame
        shape = np.asarray(cast("Any", shape)[[columns["x"], columns["y"]]])
    if not hasattr(shape, "getbands"):  # a Pillow image
        try:
            array = np.asarray(shape)
        except ValueError:  # rows of unequal length
            return Scene(checked_picture(shape))
        if (points := outlines.outline_points(array)) is not None:
            return _of_outline(points)
        if array.ndim != 3 or array.shape[2] > 4 or array.dtype.kind not in "iuf":
            return Scene(checked_picture(shape))
    with ImageFile(shape) as file:
        return _of_page(file, None)


def _of_page(file: ImageFile, index: int | None) -> Scene:
    page = file.page(index)
    greys, valid = page.pixels, page.valid
    may_be_points = file.name.lower().endswith(".npy") and page.pixel_type != "bool"
    if may_be_points and (points := outlines.outline_points(greys)) is not None:
        return _of_outline(points)
    aspect = page.spacing[0] / page.spacing[1] if page.spacing else 1.0
    colours = _colours(file, page.index)
    if page.alpha is not None and page.alpha.min() < (half := page.alpha.max() / 2):
        valid = page.alpha > half
        if valid.mean() < 1 - _STRAY or np.ptp(greys[valid]) == 0:
            return Scene(checked_picture(valid), aspect=aspect)
    if valid is not None and valid.any():
        greys, colours = _mended(greys, colours, valid)
    is_coded = colours is not None or file.stored.sample.palette is not None
    labels = (lambda: file.labels(index).pixels) if is_coded else None
    return Scene(checked_picture(greys), colours, aspect, labels)


def _colours(file: ImageFile, index: int) -> Greys | None:
    raster = file.stored.raster(index, 0, None)
    some = raster.samples[::4, ::4, :3] if raster.palette is None else raster.palette
    if some.shape[-1] < 3 or (some == some[..., :1]).all():
        return None
    colours = np.array([file.page(index, channel).pixels for channel in range(3)])
    return None if (colours == colours[0]).all() else colours


def _mended(greys: Greys, colours: Greys | None, valid: Bools) -> tuple[Greys, Greys | None]:
    """A flaw takes the value of its nearest neighbour, and wide padding the darkest value."""
    from scipy import ndimage

    if valid.mean() < 1 - _STRAY:  # wide areas of NaN stay, and are refused
        return np.where(valid | np.isnan(greys), greys, greys[valid].min()), None
    y, x = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return greys[y, x], None if colours is None else colours[:, y, x]
