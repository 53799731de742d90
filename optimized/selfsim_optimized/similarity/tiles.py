"""The kernel that searches tiles one at a time, each job by its route.

Every thread calls it once and claims work from a shared counter, so threads never meet at the GIL.
"""

from selfsim_optimized.compiler import lean, lean_inlined, lean_kernel, settled
from selfsim_optimized.memory import Span, claim, doubles, give_back, ints, open_arena, used
from selfsim_optimized.simd import WIDTH, load, lowest_bit, splat, store
from selfsim_optimized.similarity.best import (
    REPEATS,
    Search,
    begin,
    error_of,
    finish,
    fit_of,
    note_for_later,
    settle,
)
from selfsim_optimized.similarity.blocks import (
    Domains,
    Ranges,
    Tile,
    as_tile,
    prepare_domains,
    prepare_ranges,
    shrink,
)
from selfsim_optimized.similarity.jobs import (
    ALL_STATISTICS_UP_TO,
    COLUMNS,
    COUNT,
    EXHAUSTIVE,
    FACTOR,
    FIRST,
    OFFSET,
    PACKED,
    ROUTE,
    SIDE,
    SINGLE,
    SPECTRUM,
    SPHERE,
    Bounds,
    Given,
    Options,
    Outputs,
    Setting,
    setting_of,
)
from selfsim_optimized.similarity.nearest import search_nearest
from selfsim_optimized.similarity.packed import search_packed
from selfsim_optimized.similarity.pools import (
    WORD,
    Classifier,
    Pools,
    accepted,
    classify,
    list_candidates,
)
from selfsim_optimized.similarity.repeats import drop_repeats
from selfsim_optimized.similarity.spectrum import search_spectrum
from selfsim_optimized.similarity.statistics import fill_statistics, of_side, plane_size
from selfsim_optimized.similarity.windows import (
    SHARES,
    Windows,
    list_in_strips,
    open_windows,
    report_windows,
)
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Ints


def arena_words(side: int, classifies: bool, is_patch: bool = False) -> int:
    """More than any job takes."""
    sides = side.bit_length() if side <= ALL_STATISTICS_UP_TO else 2
    for_lists = 5 * 2**18 if is_patch else 2**18  # a patch keeps four times as many hits
    return side * side * (22 + classifies * (3 * sides + 4)) + for_lists


@lean_inlined
def room_for_statistics(arena: Span, tile: Tile, bounds: Bounds | None) -> Span:
    """A table for `classifier_of`. Its first element says which sides it holds."""
    size = 8
    if bounds is not None:
        sides = lowest_bit(tile.side) if tile.side <= ALL_STATISTICS_UP_TO else 2
        size += 3 * sides * plane_size(tile)
    table = doubles(arena, size)
    table[0] = 0.0
    return table


@lean_inlined
def classifier_of(
    arena: Span,
    tile: Tile,
    table: Span,
    side: int,
    factor: int,
    bounds: Bounds | None,
    thinning: int,
) -> Classifier | None:
    if bounds is None:
        return None
    sides = 2 * tile.side - 2 if tile.side <= ALL_STATISTICS_UP_TO else side | side * factor
    if table[0] != sides:
        table[0] = sides
        fill_statistics(arena, tile, sides, table + 8)
    of_ranges = of_side(table + 8, tile, sides, side)
    of_domains = of_side(table + 8, tile, sides, side * factor)
    return Classifier(of_ranges, of_domains, plane_size(tile), bounds, thinning)


@lean_inlined
def read_tile(arena: Span, corner: Span, width: int, side: int, epsilon: float) -> Tile:
    """From an image of this width, in which `corner` is its first pixel."""
    pixels = doubles(arena, side * side)
    for row in range(side):
        for column in range(0, side, 2):
            store(pixels, row * side + column, load(corner, row * width + column, 2))
    return as_tile(arena, pixels, side, 1, epsilon)


@lean_inlined
def find_pools(
    arena: Span,
    ranges: Ranges,
    domains: Domains,
    classifier: Classifier | None,
    options: Options,
    with_repeats: bool,
    windows: Windows | None,
    tally: Span,
) -> Pools:
    candidates, side = ints(arena, domains.places * (domains.places + WIDTH) + WORD), ranges.side
    if windows is None:
        count = list_candidates(domains, options.stride, options.thinning > 1, candidates)
    else:
        count, with_repeats = list_in_strips(domains, candidates), True
    if (
        not with_repeats
        and domains.factor > 1
        and count > WORD
        and (side > 2 or ranges.tile_side > 64)
    ):
        tally[REPEATS] += count
        count = drop_repeats(arena, domains, classifier, candidates, count)
        tally[REPEATS] -= count
    classes = settled(classify(arena, classifier, ranges, candidates, count))
    return Pools(candidates, count, classes, side if domains.factor == 1 else 0, ranges.tile_side)


@lean_inlined
def _report(search: Search, found: Outputs, at: int) -> float:
    """Returns these ranges' share of C_ij."""
    side, feature = search.ranges.side / search.ranges.tile_side, 0.0
    for row in range(search.ranges.rows):
        error = error_of(search, row)
        feature += error * (side * side)
        if found.ranges:
            found.errors[at + row], found.winners[at + row] = error, search.winner[row]
        if found.has_fits:
            a, b, _ = fit_of(search, row, search.winner[row])
            found.fits[at + row], found.fits[found.ranges + at + row] = a, b
    return feature


@lean_inlined
def _by_spectrum(arena: Span, search: Search, stop: Span, is_compiled: bool | None) -> None:
    if is_compiled is not None:
        search_spectrum(arena, search, stop)


@lean_inlined
def _wanted_in(wanted: Span | None, tile: int) -> int | None:
    if wanted is None:
        return None
    return int(wanted[tile])


@lean_inlined
def _complete_tile(
    arena: Span, search: Search, job: Span, setting: Setting, number: int, windows: Windows | None
) -> None:
    if windows is not None:
        return
    if job[ROUTE] == SINGLE:  # the tile is the only domain
        for row in range(search.ranges.rows):
            if accepted(search.pools, search.pools.classes, row, 0):
                note_for_later(search, row, 0, 0.0)
    elif job[ROUTE] == SPHERE:
        search_nearest(arena, search, setting.stop)
    elif job[ROUTE] == PACKED:
        search_packed(arena, search, setting.stop)
    elif job[ROUTE] == SPECTRUM:
        _by_spectrum(arena, search, setting.stop, setting.spectrum)
    finish(arena, search, job[ROUTE] == EXHAUSTIVE, setting.stop)
    if not setting.stop[0]:
        at = number // setting.each * setting.found.ranges + job[OFFSET]
        setting.found.shares[number] = _report(search, setting.found, at)


@lean_inlined
def _complete_patch(
    arena: Span, search: Search, setting: Setting, number: int, windows: Windows | None
) -> None:
    if windows is None:
        return
    search_packed(arena, search, setting.stop)
    settle(search, 0)
    report_windows(windows, setting.found.shares + number * SHARES)


@lean_inlined
def _run_job(
    arena: Span, tile: Tile, table: Span, ranges: Ranges, job: Span, setting: Setting, number: int
) -> None:
    options, exhaustive = setting.options, job[ROUTE] == EXHAUSTIVE
    classifier = settled(
        classifier_of(
            arena, tile, table, ranges.side, job[FACTOR], setting.bounds, options.thinning
        )
    )
    domains, tally = prepare_domains(arena, tile, ranges.side, job[FACTOR]), setting.tally
    wanted = settled(_wanted_in(setting.wanted, number // setting.each))
    windows = settled(open_windows(arena, ranges, domains, wanted))
    pools = find_pools(arena, ranges, domains, classifier, options, exhaustive, windows, tally)
    search = begin(
        arena,
        ranges,
        domains,
        pools,
        options.measure,
        setting.lad,
        windows,
        options.acceptable_error,
        tally,
    )
    _complete_tile(arena, search, job, setting, number, windows)
    _complete_patch(arena, search, setting, number, windows)


@lean
def _search_claimed(arena: Span, setting: Setting) -> None:
    """Jobs are numbered through all tiles. One keeps what it can from the job before it."""
    empty, each, batch, stop = used(arena), setting.each, setting.batch, setting.stop
    number = claim(setting.claims, 0) * batch
    while number < setting.tiles * each and not stop[0]:
        give_back(arena, empty)
        this, held = number // each, 0
        corner = setting.corners[2 * this] * setting.width + setting.corners[2 * this + 1]
        side, first = setting.options.side, this * each
        tile = read_tile(arena, setting.image + corner, setting.width, side, setting.epsilon)
        table = room_for_statistics(arena, tile, setting.bounds)
        of_tile = used(arena)
        while number < first + each and not stop[0]:
            give_back(arena, of_tile)
            job = setting.jobs + (number - first) * COLUMNS
            ranges = prepare_ranges(arena, tile, job[SIDE], job[FIRST], job[COUNT], splat(0.0, 1))
            of_ranges = used(arena)
            while number < first + each and not stop[0]:
                job = setting.jobs + (number - first) * COLUMNS
                if job[SIDE] != ranges.side or job[FIRST] != ranges.first:
                    break
                give_back(arena, of_ranges)
                shrink(tile, held, job[FACTOR])
                held = job[FACTOR]
                _run_job(arena, tile, table, ranges, job, setting, number)
                number = number + 1 if (number + 1) % batch else claim(setting.claims, 0) * batch


@lean_kernel
def search_tiles(given: Given, memory: Ints, counts: Ints, flag: Flag) -> None:
    _search_claimed(open_arena(memory), setting_of(given, counts, flag))
