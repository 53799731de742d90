"""What a kernel is told to do. A *job* is some ranges of one level, in any one tile."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined, settled
from selfsim_optimized.memory import Span, span
from selfsim_optimized.similarity.fitting import MEASURES
from selfsim_optimized.similarity.windows import CELLS
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Ints
from selfsim_spec.similarity import ALGORITHMS, Level, SimilarityParameters

EXHAUSTIVE, SINGLE, SPHERE, PACKED, SPECTRUM = range(5)

# The columns of a table of jobs. `OFFSET` is the first range's place among those of all levels.
SIDE, FACTOR, FIRST, COUNT, ROUTE, OFFSET, COLUMNS = range(7)

MOST_PACKED = 32
"""The largest side of a range that 16 bits can hold."""

ALL_STATISTICS_UP_TO = 256
"""A tile up to this side keeps the statistics of every block side, and not only a job's two."""


class Options(NamedTuple):
    """Kernels take this as a plain tuple, which numba recognises much faster."""

    side: int
    measure: int
    acceptable_error: float
    stride: int
    """Of the candidates."""
    thinning: int
    """Of each range's own list."""


Bounds = tuple[float, float, float]

Given = tuple[Any, ...]
"""What Python gives a kernel, for `setting_of`."""


class Outputs(NamedTuple):
    shares: Span
    """Each job's share of its level's feature, tile by tile."""
    errors: Span
    winners: Span
    ranges: int
    """How many of those two each tile has: one for every range, or none."""
    fits: Span
    """a of every range and then b, for one tile alone."""
    has_fits: bool


class Setting(NamedTuple):
    image: Span
    width: int
    epsilon: float
    corners: Span
    tiles: int
    jobs: Span
    each: int
    """How many jobs a tile has."""
    options: Options
    bounds: Bounds | None
    lad: bool | None
    spectrum: bool | None
    wanted: Span | None
    """If the tiles are patches, a bit for each window of each."""
    found: Outputs
    claims: Span
    """How many batches of work the threads have taken."""
    batch: int
    tally: Span
    stop: Span


@lean_inlined
def _span_of(array: Ints | None) -> Span | None:
    if array is None:
        return None
    return span(array)


@lean_inlined
def setting_of(given: Given, counts: Ints, flag: Flag) -> Setting:
    image, epsilon, corners, jobs, options, bounds, lad, spectrum, wanted, found, claims, batch = (
        given
    )
    shares, errors, winners, fits = found
    return Setting(
        span(image),
        image.shape[1],
        epsilon,
        span(corners),
        corners.shape[0],
        span(jobs),
        jobs.shape[0],
        Options(*options),
        bounds,
        lad,
        spectrum,
        settled(_span_of(wanted)),
        Outputs(
            span(shares), span(errors), span(winners), errors.shape[1], span(fits), fits.size > 0
        ),
        span(claims),
        batch,
        span(counts),
        span(flag),
    )


@dataclass(frozen=True, eq=False)
class Plan:
    """The search of any tile of one side."""

    levels: tuple[Level, ...]
    jobs: Ints
    starts: Ints
    """The first job of each level."""
    offsets: list[int]
    """The first range of each level, and their number at the end."""
    options: Options
    bounds: Bounds | None
    lad: bool | None
    spectrum: bool | None
    """For what is not needed these three are None, so that numba does not compile it."""


def route_of(side: int, factor: int, tile_side: int, most_packed: int) -> int:
    if side * factor == tile_side:
        return SINGLE
    return SPHERE if side == 2 else PACKED if side <= most_packed else SPECTRUM


def _ranges_per_job(side: int, tile_side: int) -> int:
    """Enough to repay the preparation of the domains. It does not depend on the threads."""
    return {2: max(2**14, tile_side**2 // 64), 4: 1024, 8: 512, 16: 256, 32: 64}.get(
        side, 32 if side < 256 else 4
    )


@lru_cache(64)
def _table(side: int, levels: tuple[Level, ...], most_packed: int) -> tuple[Ints, Ints, list[int]]:
    jobs: list[tuple[int, ...]] = []
    starts, offsets = [], [0]
    for i, j in levels:
        range_side, factor, ranges = side >> i, 1 << i - j, 4**i
        count = min(ranges, _ranges_per_job(range_side, side))
        route = route_of(range_side, factor, side, most_packed)
        starts.append(len(jobs))
        for first in range(0, ranges, count):
            jobs.append((range_side, factor, first, count, route, offsets[-1] + first))
        offsets.append(offsets[-1] + ranges)
    return np.array(jobs, np.int64), np.array(starts), offsets


def _finite(bounds: Bounds) -> Bounds:
    """Bounds that accept the same domains, and that a statistic can be divided by."""
    mean, deviation, skewness = (min(max(bound, 1e-300), 1e306) for bound in bounds)
    if min(bounds) == 0:  # it accepts nothing, and neither does a bMax below its own slack
        skewness = 1e-300
    return mean, deviation, skewness


@lru_cache(64)
def plan(side: int, parameters: SimilarityParameters, *chosen: Level) -> Plan:
    """For the chosen levels, or for all those of the parameters."""
    levels = chosen or tuple(parameters.levels(side))
    steps, stride = ALGORITHMS[parameters.variant].steps, parameters.stride
    strides = (1, stride) if steps == ("classify", "shift") else (stride, 1)
    options = Options(side, MEASURES[parameters.error], parameters.acceptable_error, *strides)
    bounds = _finite(parameters.bounds) if parameters.bounds else None
    lad = parameters.error == "lad" or None
    spectrum = side > 64 or bool(bounds or lad) or None  # only the usual first run is spared it
    most_packed = MOST_PACKED if lad or side <= 64 else 16  # no probe serves "lad"
    return Plan(levels, *_table(side, levels, most_packed), options, bounds, lad, spectrum)


def shared_levels(side: int, parameters: SimilarityParameters) -> list[Level]:
    """Those that the overlapping windows of a map can search together."""
    has_rule = parameters.acceptable_error or parameters.bounds or parameters.stride > 1
    if has_rule or side < 64 or parameters.error == "lad":  # the last two gain nothing
        return []
    most = min(side // CELLS, MOST_PACKED)
    return [(i, j) for i, j in parameters.levels(side) if j > 0 and 4 <= side >> i <= most]


def patch_plan(side: int, parameters: SimilarityParameters) -> Plan:
    """For the shared levels of windows of this side."""
    levels = tuple((i + 1, j + 1) for i, j in shared_levels(side, parameters))
    options = plan(side, parameters).options._replace(side=2 * side)
    return Plan(levels, *_table(2 * side, levels, MOST_PACKED), options, None, None, None)
