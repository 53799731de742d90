"""From groups of regions to their features, on all cores and in bounded memory.

The calling thread reads windows, and the others place and search their tiles. A few large windows
take turns instead, and all threads share the tiles of each.
"""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np

from selfsim.files.raster import Pixels
from selfsim.similarity.bounds import ChosenBounds, bounds_for
from selfsim.similarity.units import Spreads
from selfsim.textures.options import TextureOptions
from selfsim.textures.tiling import (
    TILES,
    VALUES,
    WEIGHT,
    Tiles,
    extents,
    label_tiles,
    no_boxes,
    pooled,
    rectangle_tiles,
)
from selfsim.textures.windows import Group, Window
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads, thread_count
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.errors import ImageError, SelfsimError
from selfsim_spec.extended import searched

T = TypeVar("T")

_KEPT_PIXELS = 2**23
"""Windows with more pixels than this are read again after a survey, and not kept."""

_THREAD_PIXELS = 128**2
"""A window has work for one thread in each area of this size."""

_TRAINING_PIXELS = 1024**2
"""Automatic bounds are chosen on a sample of tiles with this many pixels, or on 8 tiles."""


class Measured(NamedTuple):
    """An entry for each region of a group."""

    pixels: Ints
    covered: Ints
    """How many of its pixels lie in one of the smallest tiles."""
    tiles: Ints
    """How many of the largest tiles it has."""
    values: Floats
    """(regions, features), with NaN where no tile fits."""


Outcome: TypeAlias = Measured | SelfsimError | MemoryError | None


class Survey:
    """What must be known of whole regions before any window of them is measured."""

    def __init__(self, group: Group, options: TextureOptions) -> None:
        self.group, self.boxes = group, group.boxes
        """The boxes of the parts' valid pixels."""
        self.units: list[Floats] | None = None
        """For each channel and part, the grey difference that counts as 1, if it is not 1."""
        self._kept: list[Window] | None = None
        if group.may_lack_data or options.search.invariant:
            if group.area <= _KEPT_PIXELS:
                self._kept = list(self.windows("Reading"))
            self._look(len(options.channels) * options.search.invariant)

    def windows(self, label: str = "Measuring") -> Iterable[Window]:
        if self._kept is not None:
            return track(self._kept, label) if len(self._kept) > 1 else self._kept
        reads = self.group.windows
        return filter(None, (read() for read in (track(reads, label) if len(reads) > 1 else reads)))

    def _look(self, channels: int) -> None:
        regions, self.boxes = self.group.regions, no_boxes(len(self.boxes))
        spreads = [Spreads(regions[-1] + 1) for _ in range(channels)]
        for window in self.windows("Reading"):
            pixels, boxes = _extents(window, self.group.boxes)
            boxes += window.box[:2] * 2
            known = self.boxes[window.parts]
            self.boxes[window.parts, :2] = np.minimum(known, boxes)[:, :2]
            self.boxes[window.parts, 2:] = np.maximum(known, boxes)[:, 2:]
            for spread, values in zip(spreads, _values_by_part(window), strict=False):
                spread.add(values, pixels[pixels > 0], regions[window.parts[pixels > 0]])
        self.units = [spread.units()[regions] for spread in spreads] or None

    def tiles(self, window: Window, tile: int) -> Tiles:
        boxes = self.boxes[window.parts] - window.box[:2] * 2
        if window.labels is None:
            return rectangle_tiles(boxes, window.core, tile)
        return label_tiles(window.labels, boxes, window.core, tile)

    def unit(self, window: Window, channel: int, tiles: Tiles | None = None) -> float | Floats:
        """The unit of a window's only part, or else one for each of its tiles."""
        if self.units is None:
            return 1.0
        units = self.units[channel][window.parts]
        return (
            float(units[0]) if len(units) == 1 or not tiles else units.repeat(tiles.counts.sum(1))
        )


def _extents(window: Window, boxes: Ints) -> tuple[Ints, Ints]:
    """The number of each part's pixels in a window's core, and their box there."""
    count = len(window.parts)
    if window.labels is not None:
        return extents(window.labels, count, window.core)
    own = np.array([window.core]) if count == 1 else boxes[window.parts] - window.box[:2] * 2
    return np.full(count, window.core.size // count), own


def _values_by_part(window: Window) -> Iterator[Pixels]:
    """For each channel, the pixels of a window's core that are inside, one part after another."""
    core = window.core.slices
    if window.labels is None:
        yield from (pixels[core].ravel() for pixels in window.channels)
        return
    inside = window.labels[core] != 0
    numbers = window.labels[core][inside].astype(np.min_scalar_type(len(window.parts)))
    order = numbers.argsort(kind="stable")
    yield from (pixels[core][inside][order] for pixels in window.channels)


class _Totals:
    """A group's sums so far: for each part its pixels, and for each tile size its `Tiles.sums`."""

    def __init__(self, survey: Survey, options: TextureOptions) -> None:
        self.survey, self._options = survey, options
        self._pixels = np.zeros(len(survey.boxes), np.int64)
        self._sums: list[Floats] = []

    def of_window(self, window: Window, n_jobs: int | None) -> tuple[Ints, list[Floats]]:
        """One window's sums. Any thread may find them."""
        options, sums = self._options, []
        for tile in options.tiles:
            tiles, values = self.survey.tiles(window, tile), []
            for channel, pixels in enumerate(window.channels):
                if len(tiles.corners):
                    unit = self.survey.unit(window, channel, tiles)
                    values.append(options.values(pixels, tiles.corners, tile, unit, n_jobs))
                else:
                    values.append(np.empty((0, options.width(tile))))
            sums.append(tiles.sums(values[0] if len(values) == 1 else np.hstack(values)))
        return _extents(window, self.survey.boxes)[0], sums

    def add(self, parts: Ints, pixels: Ints, sums: Sequence[Floats]) -> None:
        self._sums = self._sums or [np.zeros((len(self._pixels), *one.shape[1:])) for one in sums]
        self._pixels[parts] += pixels
        for total, one in zip(self._sums, sums, strict=True):
            total[parts] += one

    def measured(self) -> Measured:
        regions = self.survey.group.regions
        by_tile = [pooled(sums, regions) for sums in self._sums]
        return Measured(
            np.bincount(regions, self._pixels).astype(np.int64),
            by_tile[-1][:, WEIGHT].astype(np.int64),
            by_tile[0][:, TILES].astype(np.int64),
            np.hstack([means[:, VALUES] for means in by_tile]),
        )


_Step: TypeAlias = tuple[T, _Totals | SelfsimError | MemoryError | None, Window | None]
"""A window of a group, or without one the end of that group."""


def measure(
    items: Iterable[tuple[T, Group | None]], options: TextureOptions, n_jobs: int | None
) -> Generator[tuple[T, Outcome], None, None]:
    """Each item's tag, in order, with its group's features or with what went wrong in reading."""

    def read() -> Generator[_Step[T], None, None]:
        for tag, group in items:
            try:
                totals = group and _Totals(Survey(group, options), options)
                if totals:
                    yield from ((tag, totals, window) for window in totals.survey.windows())
                yield tag, totals, None
            except (SelfsimError, MemoryError) as error:
                yield tag, error, None

    def work(step: _Step[T]) -> tuple[_Step[T], tuple[Ints, list[Floats]] | None]:
        _, totals, window = step
        return step, totals.of_window(window, n_jobs) if window and isinstance(
            totals, _Totals
        ) else None

    threads = thread_count(n_jobs)
    with closing(read()) as steps:
        first = list(islice(steps, 8 * threads if threads > 1 else 1))
        areas = [window.core.size for _, _, window in first if window]
        are_large = len(areas) < 2 or min(areas) >= threads * _THREAD_PIXELS
        if threads > 1 and len(first) < 8 * threads and are_large:
            done = (work(step) for step in first)
        else:
            done = stream_threads(work, chain(first, steps), n_jobs)
        with closing(done):
            for (tag, totals, window), sums in done:
                if not isinstance(totals, _Totals):
                    yield tag, totals
                elif window and sums:
                    totals.add(window.parts, *sums)
                else:
                    yield tag, totals.measured()


def train_bounds(
    groups: Iterable[Group], options: TextureOptions, n_jobs: int | None
) -> ChosenBounds:
    """`choose_bounds` on a seeded, even sample of the tiles of the largest size that fits."""
    random = np.random.default_rng(0)
    sample: dict[int, Pixels] = {}
    side = seen = 0
    for survey in (Survey(group, options) for group in groups):
        for window in survey.windows("Sampling"):
            placed = ((tile, survey.tiles(window, tile)) for tile in options.tiles if tile >= side)
            tile, tiles = next((one for one in placed if len(one[1].corners)), (0, None))
            if tiles is None:
                continue
            if tile > side:
                side, seen, sample = tile, 0, {}
            size, count = max(8, _TRAINING_PIXELS // max(side, 64) ** 2), len(tiles.corners)
            for channel, pixels in enumerate(window.channels):
                units = np.broadcast_to(survey.unit(window, channel, tiles), count)
                places = np.arange(seen, seen := seen + count)
                places[places >= size] = random.integers(places[places >= size] + 1)  # a reservoir
                for at in np.flatnonzero(places < size):
                    top, left = tiles.corners[at]
                    sample[places[at]] = pixels[top : top + side, left : left + side] / units[at]
    if not sample:
        raise ImageError("No image or region holds a tile to choose bounds on. Lower the tile.")
    search = options.search_in(side)
    search = searched(search, side) if options.features.extended else search
    search = replace(search, invariant=False)  # the sample is in its units already
    assert options.keep is not None
    return bounds_for(sample.values(), search, options.keep, options.backend, n_jobs)
