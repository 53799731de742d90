"""Single steps of the search, through the code that the search itself runs."""

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import lean_inlined, lean_kernel, settled
from selfsim_optimized.memory import Span, longs, new_arena, open_arena, span
from selfsim_optimized.simd import splat
from selfsim_optimized.similarity.best import TALLIES, begin, fit_of
from selfsim_optimized.similarity.blocks import (
    Tile,
    position_of,
    prepare_domains,
    prepare_ranges,
    shrink,
)
from selfsim_optimized.similarity.fitting import MEASURES
from selfsim_optimized.similarity.jobs import Bounds, Options, plan
from selfsim_optimized.similarity.pools import Pools, list_pool
from selfsim_optimized.similarity.statistics import SPARE_VALUES, fill_statistics
from selfsim_optimized.similarity.tiles import (
    arena_words,
    classifier_of,
    find_pools,
    read_tile,
    room_for_statistics,
)
from selfsim_runtime.threads import Flag, stoppable
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import ErrorMeasure, Fit, Level, SimilarityParameters, Statistics

_Image = tuple[Floats, float]
"""Pixels and their epsilon."""


def norm(block: Floats) -> float:
    return float(np.linalg.norm(block.ravel(), 1)) / block.size


def _arena(image: GreyImage, classifies: bool) -> Ints:
    return new_arena(arena_words(len(image.pixels), classifies))


@lean_inlined
def _whole(arena: Span, image: _Image) -> Tile:
    return read_tile(arena, span(image[0]), len(image[0]), len(image[0]), image[1])


@lean_kernel
def _fit_each(
    of_range: _Image,
    of_domains: _Image,
    which: tuple[int, int, int],
    measure: int,
    lad: bool | None,
    out: Floats,
    memory: Ints,
    stop: Flag,
) -> None:
    """Range k against the domain at every place."""
    (side, k, factor), arena = which, open_arena(memory)
    ranges = prepare_ranges(arena, _whole(arena, of_range), side, k, 1, splat(0.0, 1))
    tile = _whole(arena, of_domains)
    shrink(tile, 0, factor)
    domains, tally = prepare_domains(arena, tile, side, factor), longs(arena, TALLIES)
    search = begin(
        arena,
        ranges,
        domains,
        Pools(tally, 0, None, 0, tile.side),
        measure,
        lad,
        None,
        0.0,
        tally,
    )
    for top in range(domains.places):
        for left in range(0 if stop[0] else domains.places):
            fit = fit_of(search, 0, top * tile.side + left)
            out[0, top, left], out[1, top, left], out[2, top, left] = fit


def _fits(
    of_range: GreyImage, of_domains: GreyImage, side: int, k: int, factor: int, error: ErrorMeasure
) -> Floats:
    places = len(of_domains.pixels) - side * factor + 1
    out, memory = np.empty((3, places, places)), _arena(of_domains, False)
    images = (of_range.pixels, of_range.epsilon), (of_domains.pixels, of_domains.epsilon)
    given = *images, (side, k, factor), MEASURES[error], error == "lad" or None, out, memory
    stoppable(lambda stop: _fit_each(*given, stop), is_long=side * places > 2**12)
    return out


def similarity_test(range_block: GreyImage, domain: GreyImage, error: ErrorMeasure) -> Fit:
    side = len(range_block.pixels)
    return Fit(
        *_fits(range_block, domain, side, 0, len(domain.pixels) // side, error).ravel().tolist()
    )


def error_map(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Floats:
    i, j = level
    return np.array(_fits(image, image, len(image.pixels) >> i, k, 1 << i - j, parameters.error)[2])


@lean_kernel
def _fill_planes(image: _Image, side: int, out: Floats, memory: Ints) -> None:
    arena = open_arena(memory)
    fill_statistics(arena, _whole(arena, image), side, span(out))


def block_statistics(image: GreyImage, side: int) -> Statistics:
    size, places = len(image.pixels), len(image.pixels) - side + 1
    planes = np.empty((3, size * size + SPARE_VALUES))
    _fill_planes((image.pixels, image.epsilon), side, planes, _arena(image, False))
    return Statistics(*planes[:, : size * size].reshape(3, size, size)[:, :places, :places])


@lean_kernel
def _list_pool(
    image: _Image,
    which: tuple[int, int, int],
    options: Options,
    bounds: Bounds | None,
    out: NDArray[np.int32],
    memory: Ints,
) -> int:
    (side, k, factor), arena = which, open_arena(memory)
    tile, tally = _whole(arena, image), longs(arena, TALLIES)
    ranges = prepare_ranges(arena, tile, side, k, 1, splat(0.0, 1))
    table = room_for_statistics(arena, tile, bounds)
    shrink(tile, 0, factor)
    classifier = settled(classifier_of(arena, tile, table, side, factor, bounds, options.thinning))
    domains = prepare_domains(arena, tile, side, factor)
    pools = find_pools(arena, ranges, domains, classifier, options, True, None, tally)
    return list_pool(pools, 0, position_of(ranges, 0), len(out), span(out))


def domain_pool(image: GreyImage, parameters: SimilarityParameters, level: Level, k: int) -> Ints:
    (i, j), side = level, len(image.pixels)
    jobs, out = plan(side, parameters, level), np.empty(side * side, np.int32)
    which, memory = (side >> i, k, 1 << i - j), _arena(image, jobs.bounds is not None)
    count = _list_pool((image.pixels, image.epsilon), which, jobs.options, jobs.bounds, out, memory)
    top, left = np.divmod(out[:count].astype(np.int64), side)
    return np.asarray(top * (side - (side >> j) + 1) + left)
