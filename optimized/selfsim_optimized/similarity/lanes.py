"""The kernel for many small tiles, with one tile in each lane.

Domains go by in falling order, and then the last one within the bar so far is the first within the
final bar: from the least Err on, the two bars are the same. A 2×2 range skips those that `angles`
shows to be outside that bar in every lane. The arithmetic is that of `best`, so a tile gets the
same bits here as in `tiles`.
"""

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined, lean_kernel, settled
from selfsim_optimized.memory import (
    Span,
    claim,
    doubles,
    give_back,
    ints,
    open_arena,
    used,
)
from selfsim_optimized.simd import (
    Vec,
    absolute,
    bits,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.angles import Angles, list_close, place_domains
from selfsim_optimized.similarity.blocks import (
    DOUBLES,
    Ranges,
    Tile,
    as_tile,
    position_of,
    prepare_domains,
    prepare_ranges,
    shrink,
)
from selfsim_optimized.similarity.fitting import MAE, centre_domain, least_squares
from selfsim_optimized.similarity.jobs import (
    COLUMNS,
    COUNT,
    FACTOR,
    OFFSET,
    SIDE,
    Given,
    Setting,
    setting_of,
)
from selfsim_optimized.similarity.pools import Classifier, Pools, apart, list_candidates, reach_of
from selfsim_optimized.similarity.tiles import classifier_of, room_for_statistics
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Ints
from selfsim_spec.similarity import NO_DOMAIN

_FEW = 16
"""So many domains are quicker to judge than to sift."""


@lean_inlined
def _read_tiles(arena: Span, setting: Setting, first: int) -> Tile:
    side = setting.options.side
    pixels = doubles(arena, side * side * DOUBLES)
    for lane in range(DOUBLES):
        corner = setting.corners + 2 * min(first + lane, setting.tiles - 1)
        for row in range(side):
            source = setting.image + ((corner[0] + row) * setting.width + corner[1])
            for column in range(side):
                pixels[(row * side + column) * DOUBLES + lane] = source[column]
    return as_tile(arena, pixels, side, DOUBLES, setting.epsilon)


@lean_inlined
def _intervals(classifier: Classifier | None, ranges: Ranges, row: int) -> Vec:
    """A range's side of eq. 11: for each statistic, its own and how far off another may be."""
    if classifier is None:
        return None
    own = classifier.of_ranges + position_of(ranges, row) * DOUBLES
    noise, plane = load(ranges.noise, row * DOUBLES, DOUBLES), classifier.plane
    m, d, b = load(own, 0, DOUBLES), load(own, plane, DOUBLES), load(own, 2 * plane, DOUBLES)
    return (
        (m, reach_of(classifier, 0, m, noise)),
        (d, reach_of(classifier, 1, d, noise)),
        (b, reach_of(classifier, 2, b, noise)),
    )


@lean_inlined
def _accepts(classifier: Classifier, intervals: Vec, position: int) -> Vec:
    other, plane = classifier.of_domains + position * DOUBLES, classifier.plane
    return (
        (absolute(intervals[0][0] - load(other, 0, DOUBLES)) < intervals[0][1])
        & (absolute(intervals[1][0] - load(other, plane, DOUBLES)) < intervals[1][1])
        & (absolute(intervals[2][0] - load(other, 2 * plane, DOUBLES)) < intervals[2][1])
    )


@lean_inlined
def _count_accepted(classifier: Classifier | None, intervals: Vec, pools: Pools) -> Vec:
    count = splat(0, DOUBLES)
    if classifier is None:
        return count
    for number in range(pools.size if classifier.thinning > 1 else 0):
        count += where(
            _accepts(classifier, intervals, pools.candidates[number]), splat(1, count), 0
        )
    return count


@lean_inlined
def _keeps(classifier: Classifier | None, intervals: Vec, position: int, left: Vec) -> Vec:
    """A mask of the ranges that keep this domain, and how many they accept before it."""
    if classifier is None:
        return left == left, left
    accepts = _accepts(classifier, intervals, position)
    left -= where(accepts, splat(1, left), 0)
    return accepts & (left & classifier.thinning - 1 == 0), left


@lean_inlined
def _best(
    ranges: Ranges,
    row: int,
    pools: Pools,
    classifier: Classifier | None,
    domains: Span,
    angles: Angles,
    listed: Span,
    pixels: int,
    measure: int,
    acceptable_error: float,
) -> tuple[Vec, Vec]:
    """E_ijk and the winner of one range in each tile."""
    r, zero, at = ranges.centred + row * pixels * DOUBLES, splat(0.0, DOUBLES), row * DOUBLES
    gain, slack = load(ranges.gain, at, DOUBLES), load(ranges.slack, at, DOUBLES)
    acceptable, tie = gain * acceptable_error + slack, load(ranges.tie, at, DOUBLES)
    intervals, own = settled(_intervals(classifier, ranges, row)), position_of(ranges, row)
    left = _count_accepted(classifier, intervals, pools)
    least, winner = zero + np.inf, splat(NO_DOMAIN, DOUBLES)
    chosen = least_squares(r, r, pixels, zero, measure)[1]  # the flat fit
    count = pools.size
    if pixels == 4 and angles.placed:
        count = list_close(angles, ranges, row, pools, measure, acceptable, listed)
    for entry in range(count - 1, -1, -1):
        number = listed[entry] >> lowest_bit(DOUBLES)
        position, d = pools.candidates[number], domains + number * (pixels + 1) * DOUBLES
        keeps, left = _keeps(classifier, intervals, position, left)
        if (pools.overlap and not bits(apart(pools, own, splat(position, 1)))) or not bits(keeps):
            continue
        error = least_squares(r, d + DOUBLES, pixels, load(d, 0, DOUBLES), measure)[1]
        least = minimum(least, where(keeps, error, np.inf))
        wins = keeps & (error <= maximum(acceptable, least + tie))
        chosen, winner = where(wins, error, chosen), where(wins, position, winner)
    return where(chosen > slack, chosen / gain, 0.0), winner


@lean_inlined
def _search_level(
    arena: Span, tile: Tile, table: Span, ranges: Ranges, job: Span, setting: Setting, first: int
) -> Vec:
    """Returns C_ij of each tile."""
    side, factor, options, found = ranges.side, job[FACTOR], setting.options, setting.found
    classifier = settled(
        classifier_of(arena, tile, table, side, factor, setting.bounds, options.thinning)
    )
    domains, pixels = prepare_domains(arena, tile, side, factor), side * side
    candidates = ints(arena, domains.places * domains.places)
    count = list_candidates(domains, options.stride, options.thinning > 1, candidates)
    pools = Pools(candidates, count, None, side if factor == 1 else 0, tile.side)
    centred, feature = doubles(arena, count * (pixels + 1) * DOUBLES), splat(0.0, DOUBLES)
    listed = ints(arena, count)
    for number in range(count):
        listed[number] = number * DOUBLES
        d = centred + number * (pixels + 1) * DOUBLES
        store(d, 0, centre_domain(domains, candidates[number], d + DOUBLES, feature)[1])
    sifted = count if pixels == 4 and count > _FEW and setting.bounds is None else 0
    angles = place_domains(arena, pools, centred + DOUBLES, 5 * DOUBLES, sifted)
    measure, limit = options.measure, options.acceptable_error
    for row in range(ranges.rows):
        if pixels == 4 and measure == MAE:  # most pairs: as constants, they need no inner loop
            error, winner = _best(
                ranges, row, pools, classifier, centred, angles, listed, 4, MAE, limit
            )
        elif pixels == 16 and measure == MAE:
            error, winner = _best(
                ranges, row, pools, classifier, centred, angles, listed, 16, MAE, limit
            )
        else:
            error, winner = _best(
                ranges, row, pools, classifier, centred, angles, listed, pixels, measure, limit
            )
        feature += error * (1 / ranges.rows)
        for lane in range(min(setting.tiles - first, DOUBLES) if found.ranges else 0):
            at = (first + lane) * found.ranges + job[OFFSET] + row
            found.errors[at], found.winners[at] = error[lane], winner[lane]
    return feature


@lean
def _search_claimed(arena: Span, setting: Setting) -> None:
    """Tiles are claimed a batch at a time, a multiple of the lanes. A job is a whole level."""
    empty, jobs, batch = used(arena), setting.jobs, setting.batch
    first = claim(setting.claims, 0) * batch
    while first < setting.tiles and not setting.stop[0]:
        give_back(arena, empty)
        tile = _read_tiles(arena, setting, first)
        table = room_for_statistics(arena, tile, setting.bounds)
        of_tile, held, number = used(arena), 0, 0
        while number < setting.each:
            give_back(arena, of_tile)
            job = jobs + number * COLUMNS
            ranges = prepare_ranges(arena, tile, job[SIDE], 0, job[COUNT], splat(0.0, DOUBLES))
            of_ranges = used(arena)
            while number < setting.each and jobs[number * COLUMNS + SIDE] == ranges.side:
                give_back(arena, of_ranges)
                job = jobs + number * COLUMNS
                shrink(tile, held, job[FACTOR])
                feature = _search_level(arena, tile, table, ranges, job, setting, first)
                for lane in range(min(setting.tiles - first, DOUBLES)):
                    setting.found.shares[(first + lane) * setting.each + number] = feature[lane]
                held, number = job[FACTOR], number + 1
        first = first + DOUBLES if (first + DOUBLES) % batch else claim(setting.claims, 0) * batch


@lean_kernel
def search_lanes(given: Given, memory: Ints, counts: Ints, flag: Flag) -> None:
    _search_claimed(open_arena(memory), setting_of(given, counts, flag))
