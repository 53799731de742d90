"""From groups of regions to their features, on all cores and in bounded memory.

The calling thread reads windows, and the others place and search their tiles. A few large windows
take turns instead, and all threads share the tiles of each.
"""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from itertools import chain, islice
from typing import Any, NamedTuple, TypeAlias, TypeVar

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
    facts: tuple[Any, ...]
    """The pixel type and the two spacings."""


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


class _Sums(NamedTuple):
    """For each part, its pixels and the `Tiles.sums` of each tile size."""

    pixels: Ints
    by_tile: list[Floats]


def _window_sums(
    survey: Survey, window: Window, options: TextureOptions, n_jobs: int | None
) -> _Sums:
    by_tile = []
    for tile in options.tiles:
        tiles, values = survey.tiles(window, tile), []
        for channel, pixels in enumerate(window.channels):
            if len(tiles.corners):
                unit = survey.unit(window, channel, tiles)
                values.append(options.values(pixels, tiles.corners, tile, unit, n_jobs))
            else:
                values.append(np.empty((0, options.width(tile))))
        by_tile.append(tiles.sums(values[0] if len(values) == 1 else np.hstack(values)))
    return _Sums(_extents(window, survey.boxes)[0], by_tile)


class _Totals:
    """The sums of a group's windows so far."""

    def __init__(self, group: Group) -> None:
        self._group, self._sums = group, _Sums(np.zeros(len(group.regions), np.int64), [])
        self._facts: tuple[Any, ...] = ()

    def add(self, window: Window, sums: _Sums) -> None:
        pixels, by_tile = self._sums
        if not by_tile:
            by_tile += [np.zeros((len(pixels), *one.shape[1:])) for one in sums.by_tile]
            self._facts = window.facts
        pixels[window.parts] += sums.pixels
        for total, one in zip(by_tile, sums.by_tile, strict=True):
            total[window.parts] += one

    def outcome(self, least_tile: int) -> Outcome:
        if not self._sums.by_tile:
            return ImageError("The region has no pixel on the image.")
        regions = self._group.regions
        by_tile = [pooled(sums, regions) for sums in self._sums.by_tile]
        pixels = np.bincount(regions, self._sums.pixels).astype(np.int64)
        covered, tiles = by_tile[-1][:, WEIGHT].astype(int), by_tile[0][:, TILES].astype(int)
        if self._group.is_page and not covered.all():
            return ImageError(
                f"No tile of {least_tile} px fits between its NaN, padding or transparent pixels. "
                "Lower the tile, or fill them."
                if pixels.all()
                else "All of it is NaN, padding or transparent."
            )
        values = np.hstack([means[:, VALUES] for means in by_tile])
        return Measured(pixels, covered, tiles, values, self._facts)


class _Step(NamedTuple):
    """A window of a group, or without one the end of an item."""

    tag: Any
    survey: Survey | None = None
    window: Window | None = None
    error: SelfsimError | MemoryError | None = None


def measure(
    items: Iterable[tuple[T, Group | None]], options: TextureOptions, n_jobs: int | None
) -> Generator[tuple[T, Outcome], None, None]:
    """Each item's tag, in order, with its group's features or with what went wrong."""

    def work(step: _Step) -> tuple[_Step, _Sums | None]:
        if step.survey and step.window:
            return step, _window_sums(step.survey, step.window, options, n_jobs)
        return step, None

    totals: _Totals | None = None
    with closing(_steps(items, options)) as steps, closing(_run(work, steps, n_jobs)) as done:
        for (tag, survey, window, error), sums in done:
            totals = (totals or _Totals(survey.group)) if survey else None
            if totals and window and sums:
                totals.add(window, sums)
            else:
                yield tag, error or (totals.outcome(options.tiles[-1]) if totals else None)
                totals = None


def _steps(
    items: Iterable[tuple[T, Group | None]], options: TextureOptions
) -> Generator[_Step, None, None]:
    for tag, group in items:
        try:
            survey = group and Survey(group, options)
            if survey:
                yield from (_Step(tag, survey, window) for window in survey.windows())
            yield _Step(tag, survey)
        except (SelfsimError, MemoryError) as error:
            yield _Step(tag, error=error)


def _run(
    work: Callable[[_Step], T], steps: Iterator[_Step], n_jobs: int | None
) -> Generator[T, None, None]:
    """A thread for each step, unless there are too few and each can keep all threads busy."""
    threads = thread_count(n_jobs)
    first = list(islice(steps, 8 * threads if threads > 1 else 0))
    windows = [step.window for step in first if step.window]
    are_large = all(window.core.size >= threads * _THREAD_PIXELS for window in windows)
    to_place = sum(window.labels is not None for window in windows)  # each takes one thread
    if 0 < len(first) < 8 * threads and (len(windows) < 2 or are_large) and to_place < 2 * threads:
        yield from map(work, first)
    else:
        yield from stream_threads(work, chain(first, steps), n_jobs)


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
                places, seen = seen + np.arange(count), seen + count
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
