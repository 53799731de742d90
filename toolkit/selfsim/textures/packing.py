"""Many small arrays in one window, so that no step after this one is taken for each of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from selfsim.files import Box, ReadOptions
from selfsim.files.raster import Pixels
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import Region
from selfsim.textures.tiling import extents
from selfsim.textures.windows import CORE, Group, Window, check_values
from selfsim_spec.arrays import Bools
from selfsim_spec.errors import SelfsimError

_PIXELS = 512**2
"""A window takes arrays until it has this many pixels."""

_AS_STORED = ReadOptions()


class _Array(NamedTuple):
    item: Any
    pixels: Pixels
    inside: Bools | None


def packed(items: Iterable[Any], options: TextureOptions) -> Iterator[Any]:
    """The items in order, with a `Group` in place of each run of arrays that need no reading."""
    is_plain = options.channels == (None,) and options.reading == _AS_STORED
    run: list[_Array] = []
    height = width = 0
    for item in items:
        array = _array(item, options.tiles[-1]) if is_plain else None
        if array:
            rows, columns = array.pixels.shape
            height, width = height + rows, max(width, columns)
        if run and not (
            array and array.pixels.dtype == run[0].pixels.dtype and height * width <= _PIXELS
        ):
            yield from _joined(run)
            run, (height, width) = [], array.pixels.shape if array else (0, 0)
        if array:
            run.append(array)
        else:
            yield item
    if run:
        yield from _joined(run)


def _array(item: Any, tile: int) -> _Array | None:
    pixels: Any = item
    inside: Any = None
    if type(item) is Region and item.label is None and item.roi is None:
        pixels, inside = item.image, item.mask
        if not (type(inside) is np.ndarray and inside.dtype == bool):
            return None
    elif type(item) is np.ma.MaskedArray:
        pixels, inside = item.data, ~np.ma.getmaskarray(item)
    if not (type(pixels) is np.ndarray and pixels.ndim == 2 and pixels.dtype.kind in "iuf"):
        return None
    suits = min(pixels.shape) >= tile if inside is None else inside.shape == pixels.shape
    return _Array(item, pixels, inside) if suits and max(pixels.shape) <= CORE else None


def _joined(run: Sequence[_Array]) -> Iterator[Any]:
    """One array below another. Any that is in doubt sends the run the usual way."""
    shapes = np.array([array.pixels.shape for array in run])
    boxes = np.zeros((len(run), 4), np.int64)
    boxes[:, 2], boxes[:, 3] = shapes[:, 0].cumsum(), shapes[:, 1]
    boxes[:, 0] = boxes[:, 2] - shapes[:, 0]
    whole, labels = Box(0, 0, *boxes[:, 2:].max(0).tolist()), None
    if len(run) == 1 and run[0].inside is None:
        pixels = run[0].pixels
    elif (shapes == shapes[0]).all() and all(array.inside is None for array in run):
        pixels = np.concatenate([array.pixels for array in run])
    else:
        pixels, labels = np.zeros(whole.shape, run[0].pixels.dtype), np.zeros(whole.shape, np.int32)
        for array, (top, _, bottom, right) in zip(run, boxes.tolist(), strict=True):
            pixels[top:bottom, :right] = array.pixels
            labels[top:bottom, :right] = True if array.inside is None else array.inside
        labels *= np.arange(1, len(run) + 1, dtype=np.int32).repeat(shapes[:, 0])[:, None]
        counts, boxes = extents(labels, len(run), whole)
        if not counts.all():
            yield from (array.item for array in run)
            return
    if pixels.dtype.kind == "f" or pixels.itemsize == 8:
        try:
            check_values(pixels if labels is None else pixels[labels != 0])
        except SelfsimError:
            yield from (array.item for array in run)
            return
    parts = np.arange(len(run))
    window = Window([pixels], labels, parts, whole, whole)
    yield Group(parts, boxes, [lambda: window], whole.size, may_lack_data=False)
