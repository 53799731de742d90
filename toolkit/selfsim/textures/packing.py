"""Arrays that need no reading. Many small ones share a window, and so share every later step."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.files import Box
from selfsim.files.raster import Pixels
from selfsim.similarity import grey_unit
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import Region
from selfsim.textures.tiling import extents, grid_corners
from selfsim.textures.windows import CORE, Group, Window, check_values
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.errors import SelfsimError

_PIXELS = 512**2
"""A window takes arrays until it has this many pixels."""


def lone_row(items: object, options: TextureOptions, n_jobs: int | None) -> Floats | None:
    """The row of a list's only image, if it is a plain array, and otherwise None.

    It is what `measure` gives, without the bookkeeping that would outlast a search of small tiles.
    """
    if not (type(items) is list and len(items) == len(options.tiles) == 1 and options.as_stored):
        return None
    (tile,) = options.tiles
    pixels, inside = _arrays(items[0], tile)
    if pixels is None or inside is not None or not _is_data(pixels, None):
        return None
    corners, unit = grid_corners(pixels.shape, tile), grey_unit(pixels, options.search.invariant)
    values = options.values(pixels, corners, tile, unit, n_jobs)
    return np.add.reduceat(values, [0]) / len(values)


def packed(items: Iterable[Any], options: TextureOptions) -> Iterator[Any]:
    """The items in order, with a `Group` in place of each run of plain arrays."""
    tile = options.tiles[-1]
    if not options.as_stored:
        yield from items
    elif type(items) is np.ndarray and items.ndim == 3 and items.size and _suits(items[0], tile):
        for start in range(0, len(items), step := max(1, _PIXELS // items[0].size)):
            stack = items[start : start + step]
            boxes = _below_each_other(np.full((len(stack), 2), stack.shape[1:]))
            yield from _group(stack.reshape(-1, stack.shape[2]), None, boxes) or stack
    else:
        yield from _in_runs(items, tile)


def _in_runs(items: Iterable[Any], tile: int) -> Iterator[Any]:
    run: list[tuple[Any, Pixels, Bools | None]] = []
    height = width = 0
    for item in items:
        pixels, inside = _arrays(item, tile)
        rows, columns = (0, 0) if pixels is None else pixels.shape
        height, width = height + rows, max(width, columns)
        if run and (pixels is None or pixels.dtype != run[0][1].dtype or height * width > _PIXELS):
            yield from _joined(*zip(*run, strict=True))
            run, height, width = [], rows, columns
        if pixels is None:
            yield item
        else:
            run.append((item, pixels, inside))
    if run:
        yield from _joined(*zip(*run, strict=True))


def _arrays(item: Any, tile: int) -> tuple[Pixels | None, Bools | None]:
    """A plain item's pixels, and which of them are inside if it is a region."""
    if type(item) is Region and item.label is None and item.roi is None:
        pixels: Any = item.image
        inside: Any = item.mask
    elif type(item) is np.ma.MaskedArray:
        pixels, inside = item.data, ~np.ma.getmaskarray(item)
    else:
        return item if _suits(item, tile) else None, None
    is_mask = type(inside) is np.ndarray and inside.dtype.kind == "b"
    is_plain = is_mask and _suits(pixels, 1) and inside.shape == pixels.shape
    return (pixels, inside) if is_plain else (None, None)


def _suits(pixels: Any, least: int) -> bool:
    if type(pixels) is not np.ndarray or pixels.ndim != 2 or pixels.dtype.kind not in "iuf":
        return False
    rows, columns = pixels.shape
    return bool(least <= rows <= CORE and least <= columns <= CORE)


def _joined(
    items: Sequence[Any], arrays: Sequence[Pixels], masks: Sequence[Bools | None]
) -> Sequence[Any]:
    """The arrays as one group. If one is in doubt, the items, to be read in the usual way."""
    shapes = np.array([array.shape for array in arrays])
    boxes = _below_each_other(shapes)
    if (shapes == shapes[0]).all() and all(inside is None for inside in masks):
        return _group(np.concatenate(arrays), None, boxes) or items
    size = shapes[:, 0].sum(), shapes[:, 1].max()
    pixels, labels = np.zeros(size, arrays[0].dtype), np.zeros(size, np.int32)
    for array, inside, (top, _, bottom, right) in zip(arrays, masks, boxes.tolist(), strict=True):
        pixels[top:bottom, :right] = array
        labels[top:bottom, :right] = True if inside is None else inside
    labels *= np.arange(1, len(arrays) + 1, dtype=np.int32).repeat(shapes[:, 0])[:, None]
    counts, boxes = extents(labels, len(arrays), Box.of_shape(labels.shape))
    return (_group(pixels, labels, boxes) if counts.all() else []) or items


def _below_each_other(shapes: Ints) -> Ints:
    bottoms = shapes[:, 0].cumsum()
    return np.column_stack([bottoms - shapes[:, 0], 0 * bottoms, bottoms, shapes[:, 1]])


def _group(pixels: Pixels, labels: NDArray[np.int32] | None, boxes: Ints) -> list[Group]:
    """One group, or none if a pixel is not data."""
    if not _is_data(pixels, labels):
        return []
    parts, whole = np.arange(len(boxes)), Box.of_shape(pixels.shape)
    window = Window([pixels], labels, parts, whole, whole)
    return [Group(parts, boxes, [lambda: window], whole.size, may_lack_data=False)]


def _is_data(pixels: Pixels, labels: NDArray[np.int32] | None) -> bool:
    try:
        check_values(pixels, labels)
    except SelfsimError:
        return False
    return True
