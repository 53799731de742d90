"""Measuring the tiles of many images on all cores.

The calling thread reads images and cuts them into short runs of tiles, and the other threads
measure those. So many small images and one large one keep the cores equally busy.
"""

from collections.abc import Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from selfsim.files.raster import Pixels
from selfsim.similarity.bounds import ChosenBounds, bounds_for
from selfsim.textures.options import TextureOptions
from selfsim.textures.regions import Image, Region, pixels_and_mask, region_unit
from selfsim.textures.tiling import grid_corners, tile_corners
from selfsim_runtime.threads import checkpoint, stream_threads
from selfsim_spec.arrays import Floats, Ints

T = TypeVar("T")

_RUN_PIXELS = 128**2
"""A thread takes tiles with this many pixels at a time."""

_TRAINING_PIXELS = 1024**2
"""Automatic bounds are chosen on a sample of tiles with this many pixels, or on 8 tiles."""


@dataclass(frozen=True, eq=False)
class Tiles:
    """Checked pixels, the corners of their tiles, and the grey difference that counts as 1."""

    pixels: Pixels
    corners: Ints
    unit: float

    def cut(self, side: int, run: slice = slice(None)) -> Iterator[Pixels]:
        for row, column in self.corners[run].tolist():
            yield self.pixels[row : row + side, column : column + side]


def cover(image: Image | Region, options: TextureOptions) -> Tiles:
    """The tiles of an image or a region."""
    pixels, inside = pixels_and_mask(image, options.channel)
    tile = options.tile
    corners = grid_corners(pixels.shape, tile) if inside is None else tile_corners(inside, tile)
    return Tiles(pixels, corners, region_unit(pixels, inside, options.search.invariant))


def measure(
    items: Iterable[tuple[T, Tiles | None]], options: TextureOptions, n_jobs: int | None
) -> Generator[tuple[T, Floats], None, None]:
    """Each item's tag with its (tiles, features) array, in order. None stands for no tiles."""
    length = max(1, _RUN_PIXELS // options.tile**2)

    def runs() -> Iterator[tuple[T, Tiles | None, slice]]:
        for tag, tiles in items:
            for start in range(0, len(tiles.corners) if tiles else 1, length):
                yield tag, tiles, slice(start, start + length)

    def measure_run(work: tuple[T, Tiles | None, slice]) -> tuple[T, Floats, bool]:
        tag, tiles, run = work
        if tiles is None:
            return tag, np.empty(0), True
        values = []
        for tile in tiles.cut(options.tile, run):
            checkpoint()
            values.append(options.values(tile, tiles.unit, n_jobs))
        return tag, np.array(values), run.stop >= len(tiles.corners)

    so_far = []
    with closing(stream_threads(measure_run, runs(), n_jobs)) as measured:
        for tag, values, is_last in measured:
            so_far.append(values)
            if is_last:
                yield tag, np.concatenate(so_far)
                so_far.clear()


def train_bounds(
    regions: Iterable[Tiles], options: TextureOptions, n_jobs: int | None
) -> ChosenBounds:
    """`choose_bounds` on a seeded, even sample of the regions' tiles."""
    size = max(8, _TRAINING_PIXELS // max(options.tile, 64) ** 2)
    random = np.random.default_rng(0)
    sample: dict[int, Pixels] = {}
    every_tile = ((tile, tiles.unit) for tiles in regions for tile in tiles.cut(options.tile))
    for seen, (tile, unit) in enumerate(every_tile):
        place = seen if seen < size else int(random.integers(seen + 1))  # reservoir sampling
        if place < size:
            sample[place] = tile / unit
    assert options.keep is not None
    search = replace(options.search, invariant=False)  # the sample is in its units already
    return bounds_for(sample.values(), search, options.keep, options.backend, n_jobs)
