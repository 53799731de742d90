"""Cutting many tiles into jobs, and each job into groups of `LANES` tiles."""

from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.extended.features import (
    ARC_COUNTS,
    ARCS,
    DIRECTIONS,
    NEIGHBOURHOOD,
    RING,
    arc_features,
    fit_flat,
    flat_features,
    inverted,
    pool_features,
    relative_errors,
    standardise,
)
from selfsim_optimized.extended.lanes import LANES, get, moments, put, skew, steps
from selfsim_optimized.memory import doubles, give_back, new_arena, open_arena, span, used
from selfsim_optimized.simd import convert, counting, gather, minimum, store
from selfsim_optimized.similarity import tile_matches
from selfsim_runtime.progress import task
from selfsim_runtime.threads import map_threads
from selfsim_spec import extended as spec
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import epsilon
from selfsim_spec.similarity import SimilarityParameters

_JOB_PIXELS = 1 << 17

_ERROR_CONTRAST_STEP, _INVERTED = 7, 8
"""Their places among a level's own features, after those of `flat_features`."""


class Layout(NamedTuple):
    """What the kernel measures. A *place* is the number of a column."""

    width: int
    levels: Ints
    """i, j, the place of the error, and the place of the level's own features."""
    pools: Ints
    """i, what is reported, its first shift, how many it has, and its place."""
    shifts: Ints
    circles: Ints
    """The radius, the place, and the offsets of the eight pixels."""


@cache
def _layout(first: int, last: int, side: int, circular: bool) -> Layout:
    parameters, lines = SimilarityParameters(first, last), spec.DIRECTIONS.values()
    place = {one.name: n for n, one in enumerate(spec.columns(parameters, side, circular))}
    pools, circles = [], []
    shifts: list[tuple[int, int]] = []
    for i in range(first, last + 1):
        for far in spec.distances(side >> i):
            kind = NEIGHBOURHOOD if 2 * far <= side >> i else DIRECTIONS
            pools.append((i, kind, len(shifts), 8, place[f"near_horizontal_{i}_d{far}"]))
            shifts += [(way * y, way * x) for way in (far, -far) for y, x in lines]
            if circular:
                square = product(range(-far, far + 1), repeat=2)
                ring = [(y, x) for y, x in square if -far < y * y + x * x - far * far <= far]
                pools.append((i, RING, len(shifts), len(ring), place[f"ring_mean_{i}_d{far}"]))
                shifts += ring
    for r in spec.radii(side) if circular else ():
        half = r, spec.CIRCLES[r] * (side + 1), r * side, spec.CIRCLES[r] * (side - 1)
        circles.append((r, place[f"arc_1_d{r}"], *half, *(-offset for offset in half)))
    levels = [
        (i, j, place[f"error_{i}_{j}"], place[f"contrast_{i}"]) for i, j in parameters.levels(side)
    ]
    tables = zip((levels, pools, shifts, circles), (4, 5, 2, 10), strict=True)
    return Layout(len(place), *(np.array(rows, np.int64).reshape(-1, n) for rows, n in tables))


@bare_kernel
def _describe(
    image: Floats,
    corners: Ints,
    side: int,
    precision: float,
    errors: Floats,
    winners: Ints,
    layout: tuple[int, Ints, Ints, Ints, Ints],
    arcs: Ints,
    memory: Ints,
    values: Floats,
    start: int,
) -> None:
    """Fill the columns of `values` from `start`. `errors` has a row for each tile."""
    (width, levels, pools, shifts, circles), arena = layout, open_arena(memory)
    z, out = doubles(arena, side * side * LANES), doubles(arena, width * LANES)
    above, deepest = levels[0, 0] - 1, levels[-1, 0]
    grid = doubles(arena, LANES << 2 * deepest)
    scratch, mark = doubles(arena, (len(shifts) + ARC_COUNTS) * LANES), used(arena)
    for first in range(0, len(corners), LANES):
        give_back(arena, mark)
        tiles = minimum(convert(counting(LANES), np.int64) + first, len(corners) - 1)
        starts = gather(corners, 0, 2 * tiles) * image.shape[1] + gather(corners, 1, 2 * tiles)
        for y in range(side):
            for x in range(side):
                put(z, y * side + x, gather(image, y * image.shape[1] + x, starts))
        brightness, deviation = standardise(z, side * side, precision)

        rows, done = tiles * errors.shape[1], 0
        level = fit_flat(z, 1 << above, side >> above, arena)
        for i, j, error_place, own_place in levels:
            own, parent = out + own_place * LANES, level
            if j == i:
                level = fit_flat(z, 1 << i, side >> i, arena)
            put(
                out, error_place, relative_errors(level, span(errors) + done, rows, deviation, grid)
            )
            if j == i:
                put(own, _ERROR_CONTRAST_STEP, steps(grid, level.logs, 1 << i)[1])
                put(own, _INVERTED, inverted(z, level, span(winners) + done, rows))
                flat_features(level, parent, deviation, grid, own)
                for its_level, kind, first_shift, count, place in pools:
                    if its_level == i:
                        some, to = span(shifts[first_shift:]), out + place * LANES
                        pool_features(z, level, some, count, kind, grid, scratch, to)
            done += 1 << 2 * i
        for circle in circles:
            radius, to = circle[0], out + circle[1] * LANES
            arc_features(z, side, radius, span(circle[2:]), span(arcs), scratch, to)
        variance, third, _ = moments(level.means, level.means, level.across * level.across)
        put(out, 0, brightness)
        put(out, 1, skew(variance, third))
        for n in range(width):
            store(values, n * values.shape[1] + start + first, get(out, n))


def _compact(pixels: NDArray[Any], corners: Ints, side: int) -> tuple[NDArray[Any], Ints]:
    """Little more than these tiles: the box around them, or else one below the other."""
    rows, columns = corners[:, 0], corners[:, 1]
    top, left = rows.min(), columns.min()
    box = pixels[top : rows.max() + side, left : columns.max() + side]
    if box.size <= 2 * len(corners) * side**2:
        return box, np.column_stack([rows - top, columns - left])
    tiles = sliding_window_view(pixels, (side, side))[rows, columns]
    return tiles.reshape(-1, side), np.outer(np.arange(len(corners)), (side, 0))


def describe_tiles(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    circular: bool,
    n_jobs: int | None = None,
) -> Floats:
    levels, count = parameters.levels(side), len(corners)
    layout = _layout(levels[0][0], levels[-1][0], side, circular)
    precision = epsilon(pixels.dtype) if pixels.dtype.kind == "f" else 0.0
    # An odd number of vectors to a row keeps the rows from competing for the same cache sets.
    values = np.empty((layout.width, (count // LANES + 1 | 1) * LANES))
    size = max(LANES, _JOB_PIXELS // side**2)
    # The pixels and all grids fill under three tiles. 64 entries cover the spans' padding.
    words = LANES * (3 * side**2 + layout.width + len(layout.shifts) + 64)

    def job(start: int) -> None:
        image, some = _compact(pixels, corners[start : start + size], side)
        found = tile_matches(image, some, side, parameters, n_jobs)
        given = np.array(image, float, order="C"), some, side, precision, *found
        _describe(*given, layout[:], ARCS, new_arena(words), values, start)
        work.advance(len(some))

    with task("Describing", count) as work:
        map_threads(job, range(0, count, size), n_jobs)
    return values[:, :count].T


@bare_kernel
def _shrink(image: Floats, corners: Ints, scale: int, tiles: Floats) -> None:
    """What each addition rounds away is kept, so the order of a box's pixels does not matter."""
    share = 1 / scale**2
    for n in range(len(corners)):
        top, left = corners[n, 0], corners[n, 1]
        for row in range(tiles.shape[1]):
            for column in range(tiles.shape[2]):
                total = lost = 0.0
                for y in range(top + row * scale, top + (row + 1) * scale):
                    for x in range(left + column * scale, left + (column + 1) * scale):
                        before, value = total, image[np.uint64(y), np.uint64(x)]
                        total += value
                        added = total - before
                        lost += (before - (total - added)) + (value - added)
                tiles[n, row, column] = (total + lost) * share


def shrink_tiles(pixels: NDArray[Any], corners: Ints, side: int, scale: int) -> Floats:
    tiles, size = (
        np.empty((len(corners), side // scale, side // scale)),
        max(1, _JOB_PIXELS // side**2),
    )
    for start in range(0, len(corners), size):
        image, some = _compact(pixels, corners[start : start + size], side)
        _shrink(np.array(image, float, order="C"), some, scale, tiles[start:])
    return tiles
