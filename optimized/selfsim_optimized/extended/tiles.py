"""Cutting many tiles into jobs that stay in the cache, and running the kernels on each."""

from functools import cache
from itertools import product
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from selfsim_optimized.extended import kernels
from selfsim_optimized.extended.lanes import LANES
from selfsim_optimized.similarity import search
from selfsim_runtime.progress import task
from selfsim_runtime.threads import checkpoint, map_threads
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.extended import CIRCLES, DIRECTIONS, columns, distances, radii
from selfsim_spec.images import epsilon, grey_image
from selfsim_spec.similarity import SimilarityParameters

_JOB_PIXELS = 1 << 16


def tile_matches(pixels: Any, corners: Ints, side: int, parameters: Any, n_jobs: Any) -> Any:
    found = [
        search(grey_image(pixels[y : y + side, x : x + side]), parameters, n_jobs)
        for y, x in corners
    ]
    return {
        level: (
            np.array([each[level].errors for each in found]),
            np.array(
                [each[level].domain_rows * side + each[level].domain_columns for each in found]
            ),
        )
        for level in found[0]
    }


def _readable(pixels: NDArray[Any], corners: Ints, side: int) -> tuple[NDArray[Any], Ints]:
    """Kernels cannot read every pixel type. Other tiles are converted, one below the other."""
    if pixels.dtype.isnative and pixels.dtype.char not in "eg":
        return pixels, corners
    tiles = sliding_window_view(pixels, (side, side))[corners[:, 0], corners[:, 1]]
    return tiles.astype(float).reshape(-1, side), np.outer(np.arange(len(corners)), (side, 0))


def shrink_tiles(pixels: NDArray[Any], corners: Ints, side: int, scale: int) -> Floats:
    tiles = np.zeros((len(corners), side // scale, side // scale))
    kernels.shrink(*_readable(pixels, corners, side), scale, tiles)
    return tiles


@cache
def _pools(i: int, side: int, circular: bool) -> list[tuple[str, int, Ints]]:
    """Each pool of a level: its first column, what is reported of it, and its shifts."""
    pools, lines = [], np.array(list(DIRECTIONS.values()))
    for far in distances(side):
        kind = kernels.NEIGHBOURHOOD if 2 * far <= side else kernels.DIRECTIONS
        pools.append((f"near_horizontal_{i}_d{far}", kind, far * np.vstack([lines, -lines])))
        if circular:
            square = product(range(-far, far + 1), repeat=2)
            ring = [(y, x) for y, x in square if far * (far - 1) < y * y + x * x <= far * (far + 1)]
            pools.append((f"ring_mean_{i}_d{far}", kernels.RING, np.array(ring)))
    return pools


@cache
def _places(first: int, last: int, side: int, circular: bool) -> dict[str, int]:
    described = columns(SimilarityParameters(first, last), side, circular)
    return {column.name: place for place, column in enumerate(described)}


def _vectors(*shape: int) -> Floats:
    """Uninitialised, and on a cache line."""
    size = LANES * int(np.prod(shape))
    spare = np.empty(size + LANES)
    start = -spare.ctypes.data % 64 // 8
    return spare[start : start + size].reshape(*shape, LANES)


def _describe(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    circular: bool,
    n_jobs: int | None,
) -> Floats:
    """(features, tiles)"""
    matches = tile_matches(pixels, corners, side, parameters, n_jobs)
    first, last, count = min(matches)[0], max(matches)[0], len(corners)
    place, groups = _places(first, last, side, circular), -(-count // LANES)
    out = np.empty((len(place), groups * LANES))
    z, deviations = _vectors(groups, side**2), _vectors(groups)
    kernels.copy_to_lanes(*_readable(pixels, corners, side), side, z)
    kernels.standardise(z, epsilon(pixels.dtype) * (pixels.dtype.kind == "f"), deviations, out)

    grids = {i: _vectors(groups, kernels.GRIDS, 4**i) for i in range(first - 1, last + 1)}
    for i in grids:
        kernels.fit_flat(z, 2**i, side >> i, grids[i])
    kernels.brightness_skew(grids[last], out[place["brightness_skew"] :])
    for (i, j), (errors, winners) in matches.items():
        at = out[place[f"error_{i}_{j}"] :]
        kernels.relative_errors(errors.reshape(count, -1), deviations, grids[i], at)
        if i == j:
            level, starts = (z, 2**i, side >> i, grids[i]), np.empty((4**i, LANES), np.int64)
            winners, at = winners.reshape(count, -1), out[place[f"contrast_{i}"] :]
            kernels.level_features(*level, grids[i - 1], deviations, winners, starts, at)
            for name, kind, shifts in _pools(i, side >> i, circular):
                checkpoint()
                by_shift = np.empty((len(shifts), LANES))
                kernels.pool_features(*level, shifts, kind, by_shift, out[place[name] :])
    for r in radii(side) if circular else ():
        half = np.array([r, CIRCLES[r] * (side + 1), r * side, CIRCLES[r] * (side - 1)])
        scratch = np.empty((2, LANES), np.int64), np.empty((2, 10, LANES))
        at = out[place[f"arc_1_d{r}"] :]
        kernels.arc_features(z, side, r, np.concatenate([half, -half]), *scratch, at)
    return out[:, :count]


def describe_tiles(
    pixels: NDArray[Any],
    corners: Ints,
    side: int,
    parameters: SimilarityParameters,
    circular: bool,
    n_jobs: int | None = None,
) -> Floats:
    levels = parameters.levels(side)
    values = np.empty((len(_places(levels[0][0], levels[-1][0], side, circular)), len(corners)))
    size = max(LANES, _JOB_PIXELS // side**2)

    def job(start: int) -> None:
        some = slice(start, start + size)
        values[:, some] = _describe(pixels, corners[some], side, parameters, circular, n_jobs)
        work.advance(len(corners[some]))

    with task("Describing", len(corners)) as work:
        map_threads(job, range(0, len(corners), size), n_jobs)
    return values.T
