"""Where the tiles of an image or a region lie, and how much each counts.

A grid of the fewest evenly spaced tiles is laid over a region's bounding box, and those wholly
inside are kept. More are added until every pixel that a tile can hold is in one. The tiles over a
pixel share its weight, so the many tiles along an edge count no more than the few in the middle.
Last, the grid's tiles share their weight equally, so a rectangle is the plain mean of its tiles.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim.files import Box
from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ImageError, ParameterError
from selfsim_spec.similarity import MAX_SIDE, MIN_SIDE

TILES, WEIGHT, VALUES = 0, 1, slice(2, None)
"""What the last axis of `Tiles.sums` holds."""


class Tiles(NamedTuple):
    """The tiles of some regions: each region's grid, then its added tiles, then the next's."""

    corners: Ints
    """(tiles, 2): the top row and the left column."""
    counts: Ints
    """(regions, 2): how many are of the grid, and how many were added."""
    covered: Ints
    """(regions,): the pixels that they hold."""
    weights: Floats | None = None
    """(tiles,): an added tile's part of those pixels, and 1 for a tile of the grid."""

    def sums(self, values: Floats) -> Floats:
        """(regions, 2, 2 + features): totals that can be added up over windows, for `pooled`."""
        counts = self.counts.ravel()
        sums = np.zeros((len(counts), 2 + values.shape[1]))
        some = counts.nonzero()[0]
        starts = (counts.cumsum() - counts)[some]
        if self.weights is not None:
            values = values * self.weights[:, None]
            sums[some, WEIGHT] = np.add.reduceat(self.weights, starts)
        sums[some, VALUES] = np.add.reduceat(values, starts)
        sums[:, TILES] = counts
        sums[::2, WEIGHT] = self.covered - sums[1::2, WEIGHT]
        return sums.reshape(len(self.counts), 2, -1)


def pooled(sums: Floats, regions: Ints) -> Floats:
    """(regions, 2 + features): tiles, pixels covered and mean features, NaN without a tile.

    `regions` ascends from 0, and says whose slice each entry of `sums` is.
    """
    starts = 2 * regions.searchsorted(np.arange(regions[-1] + 1))
    sums = sums.reshape(2 * len(regions), -1).copy()
    totals = np.add.reduceat(sums[:, : VALUES.start], starts)
    sums[::2, VALUES] /= np.maximum(sums[::2, TILES, None], 1)
    share = sums[:, WEIGHT].copy()
    share[1::2] = 1  # the added tiles' values are weighted already
    share /= np.maximum(totals[:, WEIGHT], 1)[regions].repeat(2)
    means = np.add.reduceat(sums[:, VALUES] * share[:, None], starts)
    means[totals[:, TILES] == 0] = np.nan
    return np.hstack([totals.round(), means])


def tile_corners(inside: ArrayLike, tile: int) -> Ints:
    """The top row and left column of each tile of a region, as an (n, 2) array in raster order.

    Every tile lies wholly inside, and together they hold every pixel that such a tile can hold.
    """
    mask = np.asarray(inside)
    if mask.ndim != 2 or mask.dtype.kind not in "biuf":
        raise ImageError("The mask must be a 2-D array, whose non-zero pixels mark the region.")
    if not mask.any():
        raise ImageError("The mask is empty. Its non-zero pixels must mark the region.")
    labels, whole = (mask != 0).astype(np.int32, order="C"), Box(0, 0, *mask.shape)
    _, boxes = extents(labels, 1, whole)
    return np.unique(label_tiles(labels, boxes, whole, checked_tile(tile)).corners, axis=0)


def label_tiles(labels: NDArray[np.int32], boxes: Ints, core: Box, tile: int) -> Tiles:
    """The tiles for the pixels in `core` of the labels 1, 2, …, which have these boxes."""
    from selfsim_optimized.placing import place

    has_room = (boxes[:, 2:] - boxes[:, :2]).min(1).max() >= tile
    fits = places_inside(labels if has_room else labels[:0], tile)
    room = np.count_nonzero(fits)
    corners, weights = np.empty((room, 2), np.int64), np.empty(room)
    covered, on_grid, count = np.zeros(len(boxes), np.int64), 0, 0
    if room:
        depth, latest = np.zeros(labels.shape, np.uint16), np.full((labels.shape[1], 2), -tile)
        on_grid, count = place(
            labels, fits, boxes, np.array(core), tile, depth, latest, corners, weights, covered
        )
    weights[:on_grid] = 1
    runs = 2 * labels[*corners[:count].T] - 2
    runs[on_grid:] += 1
    order = runs.astype(np.min_scalar_type(2 * len(boxes))).argsort(kind="stable")
    counts = np.bincount(runs, minlength=2 * len(boxes)).reshape(-1, 2)
    return Tiles(corners.take(order, 0), counts, covered, weights[order])


def rectangle_tiles(boxes: Ints, core: Box, tile: int) -> Tiles:
    """What `label_tiles` gives for regions of one size that fill their boxes."""
    box = Box(*boxes[0].tolist())
    own = Box(*map(max, box[:2], core[:2]), *map(min, box[2:], core[2:]))
    corners = _grid(box, own, tile)
    counts = np.full((len(boxes), 2), (len(corners), 0))
    if len(boxes) > 1:
        corners = (corners + (boxes[:, None, :2] - box[:2])).reshape(-1, 2)
    return Tiles(corners, counts, np.full(len(boxes), own.size * (min(box.shape) >= tile)))


@lru_cache(8)
def _grid(box: Box, own: Box, tile: int) -> Ints:
    """The corners that lie in `own` of the grid over `box`."""
    if min(box.shape) < tile:
        return np.empty((0, 2), np.int64)
    rows, columns = (
        start + np.linspace(0, size - tile, -(-size // tile)).round().astype(np.int64)
        for start, size in zip(box[:2], box.shape, strict=True)
    )
    return corners_of(
        rows[(own.top <= rows) & (rows < own.bottom)],
        columns[(own.left <= columns) & (columns < own.right)],
    )


def grid_corners(shape: tuple[int, ...], tile: int) -> Ints:
    """The corners of the fewest evenly spaced tiles that cover a rectangle. Do not edit them."""
    check_fit(shape, tile)
    return _grid(whole := Box.of_shape(shape), whole, tile)


def corners_of(rows: Ints, columns: Ints) -> Ints:
    """Every pair of a row and a column, in raster order."""
    return np.column_stack([rows.repeat(len(columns)), np.tile(columns, len(rows))])


def extents(labels: NDArray[np.int32], count: int, core: Box) -> tuple[Ints, Ints]:
    """How many pixels each label has in `core`, and their box, which is inside out for none."""
    from selfsim_optimized.placing import tally

    pixels, boxes = np.zeros(count, np.int64), no_boxes(count)
    tally(labels, np.array(core), pixels, boxes)
    return pixels, boxes


def no_boxes(count: int) -> Ints:
    return np.full((count, 4), (2**40, 2**40, -(2**40), -(2**40)))


def places_inside(labels: Pixels, tile: int) -> Bools:
    """Whether the tile with each top-left pixel lies wholly within one non-zero label."""
    level = labels[:, :-1] == labels[:, 1:]
    fits: Bools = level[:-1] & level[1:] & (labels[:-1, :-1] == labels[1:, :-1])
    fits &= labels[:-1, :-1] != 0
    side = 2
    while side < tile:  # a square fits where four smaller, overlapping ones do
        step = min(side - 1, tile - side)
        fits = fits[:-step] & fits[step:]
        fits = fits[:, :-step] & fits[:, step:]
        side += step
    return np.ascontiguousarray(fits)


def checked_tile(tile: object) -> int:
    side = whole_number("tile", tile, MIN_SIDE, MAX_SIDE)
    if side & (side - 1):
        below = _power_of_two_within(side)
        raise ParameterError(
            f"tile must be a power of two, not {side}. Try {below} or {2 * below}."
        )
    return side


def check_fit(shape: tuple[int, ...], tile: int) -> None:
    if min(shape) < tile:
        what = f"The image of {shape[0]} rows and {shape[1]} columns"
        raise too_small(what, tile, _power_of_two_within(min(shape)))


def too_small(what: str, tile: int, largest: int) -> ImageError:
    remedy = f"A tile of {largest} would fit: pass --tile {largest} or tile={largest}."
    if largest < MIN_SIDE:
        remedy = f"Not even the smallest, of {MIN_SIDE}, would fit."
    return ImageError(f"{what} is too small for a tile of {tile} px. {remedy}")


def _power_of_two_within(size: int) -> int:
    return 1 << int(size).bit_length() - 1
