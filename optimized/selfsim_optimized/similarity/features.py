"""The search as a whole: from an image and the corners of its tiles to features or matches."""

from functools import partial
from math import isqrt
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from selfsim_optimized.memory import new_arena
from selfsim_optimized.similarity.best import TALLIES
from selfsim_optimized.similarity.blocks import DOUBLES
from selfsim_optimized.similarity.jobs import Plan, patch_plan, plan, shared_levels
from selfsim_optimized.similarity.lanes import search_lanes
from selfsim_optimized.similarity.patches import FEWEST, Patches, find_patches, stack_patches
from selfsim_optimized.similarity.tiles import arena_words, search_tiles
from selfsim_optimized.similarity.windows import SHARES
from selfsim_runtime.progress import task
from selfsim_runtime.threads import map_threads, stoppable, thread_count
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage, epsilon
from selfsim_spec.similarity import NO_DOMAIN, Level, Matches, SimilarityParameters

LARGEST_IN_LANES = 16

_PIXELS_AT_ONCE = 2**22
"""No more than this is copied to float64 at a time, unless it is one tile."""

_FOR_A_THREAD, _FOR_CTRL_C = 2**18, 2**28
"""Work, as pairs of a tile's pixels, that takes as long as starting a thread, and that is long."""

_MOST_WORDS = 2**30
"""Working memory for all threads together, 8 GB. Only squares from 1024 px can reach it."""

_WHOLE = np.zeros((1, 2), np.int64)
_NO_FLOATS, _NO_INTS = np.empty((0, 0)), np.empty((0, 0), np.int64)


class TileMatches(NamedTuple):
    """A row for each tile, with the ranges of one level after another, each in raster order."""

    errors: Floats
    winners: Ints
    """The winner's top row · the tile's side + its left column, or `NO_DOMAIN`."""


class Found(NamedTuple):
    """What the kernels write, with a row for each tile. Only `shares` must have room."""

    shares: Floats
    """Each job's share of its level's feature."""
    errors: Floats = _NO_FLOATS
    winners: Ints = _NO_INTS
    fits: Floats = _NO_FLOATS
    """A row of a and a row of b, for one tile alone."""


def run(
    image: Floats,
    corners: Ints,
    precision: float,
    jobs: Plan,
    found: Found,
    n_jobs: int | None,
    wanted: Ints | None = None,
) -> list[Ints]:
    """Search tiles of a C-contiguous image. Returns each thread's `Search.tally`.

    With `wanted`, the tiles are patches, and it has a bit for each of their windows.
    """
    side, tiles, each = jobs.options.side, len(corners), len(jobs.jobs)
    in_lanes = side <= LARGEST_IN_LANES and tiles > 1 and not jobs.lad
    words = arena_words(side, jobs.bounds is not None, wanted is not None)
    words *= DOUBLES if in_lanes else 1
    work = tiles * side**4 * (16 if jobs.lad else 1)
    threads = min(isqrt(work // _FOR_A_THREAD), _MOST_WORDS // words)
    threads = min(thread_count(n_jobs), threads) if threads > 1 else 1
    if in_lanes:
        kernel, batch, total = search_lanes, DOUBLES * 256 // side**2, tiles
    else:
        kernel, batch, total = search_tiles, each if tiles >= 8 * threads else 1, tiles * each
    optional, claims = (jobs.bounds, jobs.lad, jobs.spectrum, wanted), np.zeros(1, np.int64)
    what = image, precision, corners, jobs.jobs, tuple(jobs.options)
    given = *what, *optional, tuple(found), claims, batch

    def on_thread(_: int) -> Ints:
        # The tally lies in cache lines that no other thread writes.
        tally = np.zeros(TALLIES + 32, np.int64)[16:-16]
        stoppable(partial(kernel, given, new_arena(words), tally), is_long=work >= _FOR_CTRL_C)
        return tally

    if threads == 1 and work < _FOR_CTRL_C:
        return [on_thread(0)]
    with task("Searching", total, done=lambda: max(claims[0] - threads, 0) * batch):
        return map_threads(on_thread, range(min(threads, -(-total // batch))), threads)


def _search_tiles(
    pixels: NDArray[Any], corners: Ints, jobs: Plan, found: Found, n_jobs: int | None
) -> None:
    """Copy the image to float64 if the tiles cover most of it, and else only the tiles."""
    side, precision = jobs.options.side, epsilon(pixels.dtype)
    if pixels.size <= min(2 * len(corners) * side**2, max(_PIXELS_AT_ONCE, side**2)):
        image = np.array(pixels, np.float64, order="C")
        run(image, np.array(corners, np.int64, order="C"), precision, jobs, found, n_jobs)
        return
    windows, at_once = sliding_window_view(pixels, (side, side)), max(1, _PIXELS_AT_ONCE // side**2)
    with task("Searching", len(corners)) as work:
        for first in range(0, len(corners), at_once):
            some = slice(first, first + at_once)
            stack = np.ascontiguousarray(windows[corners[some, 0], corners[some, 1]], np.float64)
            stacked = np.outer(np.arange(len(stack)), (side, 0))
            part = Found(found.shares[some], found.errors[some], found.winners[some])
            run(stack.reshape(-1, side), stacked, precision, jobs, part, n_jobs)
            work.advance(len(stack))


def _features(jobs: Plan, shares: Floats) -> Floats:
    return shares if len(jobs.jobs) == len(jobs.levels) else np.add.reduceat(shares, jobs.starts, 1)


def _with_matches(jobs: Plan, tiles: int) -> Found:
    shape = tiles, jobs.offsets[-1]
    return Found(np.empty((tiles, len(jobs.jobs))), np.empty(shape), np.empty(shape, np.int64))


def _plain_features(pixels: NDArray[Any], corners: Ints, jobs: Plan, n_jobs: int | None) -> Floats:
    found = Found(np.empty((len(corners), len(jobs.jobs))))
    _search_tiles(pixels, corners, jobs, found, n_jobs)
    return _features(jobs, found.shares)


def _shared_features(
    pixels: NDArray[Any], patches: Patches, jobs: Plan, n_jobs: int | None
) -> Floats:
    """Of the tiles that lie in patches."""
    side, count = jobs.options.side, len(patches.corners)
    shares, at_once = np.empty((count, len(jobs.jobs), SHARES)), max(1, _PIXELS_AT_ONCE // side**2)
    with task("Searching", count) as work:
        for first in range(0, count, at_once):
            some = slice(first, first + at_once)
            wanted = patches.wanted[some]
            stack = stack_patches(pixels, patches.corners[some], wanted, side // 2)
            stacked = np.outer(np.arange(len(stack)), (side, 0))
            found = Found(shares[some].reshape(len(stack), -1))
            run(
                stack.reshape(-1, side), stacked, epsilon(pixels.dtype), jobs, found, n_jobs, wanted
            )
            work.advance(len(stack))
    return _features(jobs, shares[patches.patch, :, patches.window])


def tile_features(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    n_jobs: int | None = None,
) -> Floats:
    jobs = plan(side, parameters)
    shared = shared_levels(side, parameters) if len(corners) >= FEWEST else []
    if not shared or not len((patches := find_patches(corners, side)).tiles):
        return _plain_features(pixels, corners, jobs, n_jobs)
    values = np.empty((len(corners), len(jobs.levels)))
    is_shared = np.array([level in shared for level in jobs.levels])
    together, apart = patches.tiles, np.delete(np.arange(len(corners)), patches.tiles)
    rest = [level for level in jobs.levels if level not in shared]
    with task("Searching", 3) as work:
        values[np.ix_(together, is_shared)] = _shared_features(
            pixels, patches, patch_plan(side, parameters), n_jobs
        )
        work.advance(1)
        if rest:
            values[np.ix_(together, ~is_shared)] = _plain_features(
                pixels, corners[together], plan(side, parameters, *rest), n_jobs
            )
        work.advance(1)
        if len(apart):
            values[apart] = _plain_features(pixels, corners[apart], jobs, n_jobs)
    return values


def tile_matches(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    n_jobs: int | None = None,
) -> TileMatches:
    """What lies behind `tile_features`, range by range."""
    jobs = plan(side, parameters)
    found = _with_matches(jobs, len(corners))
    _search_tiles(pixels, corners, jobs, found, n_jobs)
    return TileMatches(found.errors, found.winners)


def matches_of(image: GreyImage, jobs: Plan, n_jobs: int | None) -> dict[Level, Matches]:
    found = _with_matches(jobs, 1)._replace(fits=np.empty((2, jobs.offsets[-1])))
    run(image.pixels, _WHOLE, image.epsilon, jobs, found, n_jobs)
    rows, columns = np.divmod(found.winners[0], jobs.options.side)
    columns[rows < 0] = NO_DOMAIN
    arrays = found.errors[0], rows, columns, *found.fits
    features = _features(jobs, found.shares)[0]
    return {
        (i, j): Matches(feature, *(each[at : at + 4**i].reshape(2**i, -1) for each in arrays))
        for (i, j), at, feature in zip(jobs.levels, jobs.offsets, features.tolist(), strict=False)
    }


def search(
    image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None = None
) -> dict[Level, Matches]:
    return matches_of(image, plan(len(image.pixels), parameters), n_jobs)


def search_level(image: GreyImage, parameters: SimilarityParameters, level: Level) -> Matches:
    return matches_of(image, plan(len(image.pixels), parameters, level), None)[level]
