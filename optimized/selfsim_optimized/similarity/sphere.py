"""The route for 2×2 ranges: nearest neighbours on a sphere.

A centred 2×2 block has three Hadamard coordinates, so blocks of length 1 lie on a sphere, and d
fits as well as −d. At an angle θ from the range, the least-squares residual e has ‖e‖₂ = sin θ.
It sums to zero, so ‖e‖₁ ≥ √2 · sin θ. Any other fit's residual has the product sin² θ with e, so
its 1-norm is at least sin² θ / ‖e‖∞, which is more than sin θ. A range's ceiling therefore confines
the winner to a cap. Domains are filed in a grid by two of their coordinates, and a square window
that holds the cap's shadow holds the winner.

Where the window is crowded, the start of the pool is tried first: it may hold an acceptable domain,
or be the whole pool.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized import simd
from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, retyped, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    convert,
    counting,
    gather,
    halves,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.best import (
    LISTED,
    Search,
    ceiling,
    enough,
    lower_ceiling,
    note,
)
from selfsim_optimized.similarity.blocks import position_of
from selfsim_optimized.similarity.fitting import MAE, RMS
from selfsim_optimized.similarity.pools import (
    apart,
    count_accepted,
    in_class,
    is_classified,
    list_pool,
    thinning_of,
)

MARGIN = 4e-6
"""Covers some thirty float32 roundings of numbers up to 2."""
EVERYWHERE = 2.0


class Sphere(NamedTuple):
    points: Span
    """The three coordinates and the cell of the domain at each position, as four planes."""
    entries: Span
    """Planes of coordinates: the candidates by cell, the flat ones last, and then a list."""
    positions: Span
    """Of each entry."""
    plane: int
    start: Span
    """Each cell's first entry."""
    cells: int
    """Along one side."""
    runs: Span
    """The start and the stop of each run of entries to scan."""
    scanned: Span
    """The first entry of each vector that was scanned."""
    lower: Span
    """Its lower bounds."""


@lean_inlined
def _on_sphere(a: Vec, b: Vec, c: Vec, d: Vec, gain: Vec) -> Vec:
    """The block [[a, b], [c, d]] or its negative, whichever has a last coordinate of 0 or more."""
    x = convert(((a - b) + (c - d)) * gain, np.float32)
    y = convert(((a - b) - (c - d)) * gain, np.float32)
    z = convert(((a - c) + (b - d)) * gain, np.float32)
    scale = 1.0 / simd.sqrt(maximum(x * x + y * y + z * z, 1e-30))
    scale = where(z < 0.0, 0.0 - scale, scale)
    return x * scale, y * scale, z * scale


@lean_inlined
def _cell(coordinate: Vec, cells: int) -> Vec:
    return convert(minimum(maximum((coordinate + 1.0) * (0.5 * cells), 0.0), cells - 1), np.int32)


@lean_inlined
def _enter(sphere: Sphere, entry: int, position: int) -> None:
    sphere.positions[entry] = position
    for axis in range(3):
        sphere.entries[axis * 2 * sphere.plane + entry] = sphere.points[
            axis * sphere.plane + position
        ]


@lean_inlined
def _file(search: Search, sphere: Sphere) -> None:
    """A counting sort, which keeps raster order within a cell."""
    (_, right, down), pools, cells = search.domains.grid, search.pools, sphere.cells
    cell_of, start = retyped(sphere.points, np.int32) + 3 * sphere.plane, sphere.start
    for at in range(0, pools.candidates[pools.size - 1] + 1, WIDTH):
        top, gain = search.domains.boxes + at, load(search.domains.gain, at, WIDTH)
        a, b = load(top, 0, WIDTH), load(top, right, WIDTH)
        point = _on_sphere(a, b, load(top, down, WIDTH), load(top, down + right, WIDTH), gain)
        for axis in range(3):
            store(sphere.points, axis * sphere.plane + at, point[axis])
        cell = _cell(point[0], cells) * cells + _cell(point[1], cells)
        store(cell_of, at, where(gain > 0.0, cell, cells * cells))
    for cell_number in range(cells * cells + 3):
        start[cell_number] = 0
    for number in range(pools.size):
        start[cell_of[pools.candidates[number]] + 2] += 1
    for cell_number in range(2, cells * cells + 3):
        start[cell_number] += start[cell_number - 1]
    for number in range(pools.size):
        position = pools.candidates[number]
        entry = start[cell_of[position] + 1]
        start[cell_of[position] + 1] = entry + 1
        _enter(sphere, entry, position)
    for entry in range(pools.size, pools.size + WIDTH):  # a vector may run past its run
        _enter(sphere, entry, position)


@lean_inlined
def _bounds(search: Search, sphere: Sphere, at: int, point: Vec) -> tuple[Vec, Vec]:
    """On the size of the residual, but for `MARGIN`, for a vector of entries."""
    entries, plane = sphere.entries + at, 2 * sphere.plane
    u, v, w = load(entries, 0, WIDTH), load(entries, plane, WIDTH), load(entries, 2 * plane, WIDTH)
    x, y, z = point
    minus_rho = 0.0 - multiply_add(x, u, multiply_add(y, v, z * w))
    p, q = absolute(multiply_add(minus_rho, u, x)), absolute(multiply_add(minus_rho, v, y))
    r = absolute(multiply_add(minus_rho, w, z))
    most, all_three = maximum(p, maximum(q, r)), p + q + r
    size = maximum(most + most, all_three)
    if search.measure == MAE:
        return size, size
    squares = p * p + q * q + r * r
    if search.measure == RMS:
        return simd.sqrt(squares), simd.sqrt(squares)
    return (squares + squares) / (all_three + MARGIN) - 2 * MARGIN, size


@lean_inlined
def _reach(search: Search, row: int) -> float:
    """The distance within which the winner or its negative must lie."""
    sine = ceiling(search, row) * (0.5**0.5 if search.measure == MAE else 1.0) + MARGIN
    return sine * (1 + 0.42 * sine * sine) if sine < 1 else EVERYWHERE  # 2·sin(θ/2) or more


@lean_inlined
def _list_window(sphere: Sphere, point: Vec, reach: float, count: int) -> tuple[int, int]:
    """List the runs of entries within reach of a point or its negative. Counts runs and entries."""
    if reach == EVERYWHERE:  # flat domains give the flat fit, which lies beyond every cap
        sphere.runs[0], sphere.runs[1] = 0, count
        return 1, count
    cells, runs, entries = sphere.cells, 0, 0
    x, y = halves(halves(point[0])[0])[0], halves(halves(point[1])[0])[0]
    for _ in range(1 + (point[2][0] <= reach)):
        left, right = _cell(y - reach, cells)[0], _cell(y + reach, cells)[0] + 1
        for line in range(_cell(x - reach, cells)[0], _cell(x + reach, cells)[0] + 1):
            first, stop = sphere.start[line * cells + left], sphere.start[line * cells + right]
            sphere.runs[2 * runs], sphere.runs[2 * runs + 1] = first, stop
            runs, entries = runs + (stop > first), entries + stop - first
        x, y = 0.0 - x, 0.0 - y
    return runs, entries


@lean_inlined
def _scan(search: Search, sphere: Sphere, row: int, point: Vec, runs: int, sure: bool) -> int:
    """Bound the entries of the runs. Returns how many vectors they fill.

    Entries that are `sure` to be accepted lower the ceiling.
    """
    own, count = position_of(search.ranges, row), 0
    least = splat(np.float32(ceiling(search, row)), WIDTH)
    for run in range(runs):
        for at in range(sphere.runs[2 * run], sphere.runs[2 * run + 1], WIDTH):
            lower, upper = _bounds(search, sphere, at, point)
            if search.pools.overlap:
                allowed = apart(search.pools, own, load(sphere.positions, at, WIDTH))
                lower, upper = where(allowed, lower, np.nan), where(allowed, upper, inf)
            sphere.scanned[count], least = at, minimum(least, upper)
            store(sphere.lower, count * WIDTH, lower)
            count += 1
    if sure:
        lower_ceiling(search, row, MARGIN - largest(-0.0 - least))
    return count


@lean_inlined
def _note_scanned(
    search: Search, sphere: Sphere, row: int, point: Vec, count: int, sure: bool
) -> None:
    limit = splat(np.float32(ceiling(search, row) + 2 * MARGIN), WIDTH)
    for vector in range(count):
        lower = load(sphere.lower, vector * WIDTH, WIDTH)
        mask, at = bits(lower <= limit), sphere.scanned[vector]
        while mask:
            lane, mask = lowest_bit(mask), mask & mask - 1
            position = sphere.positions[at + lane]
            is_open = position < search.horizon[row]
            if is_open and (sure or in_class(search.pools.classes, row, position)):
                upper = inf if sure else _bounds(search, sphere, at, point)[1][lane] + MARGIN
                note(search, row, position, sphere.lower[vector * WIDTH + lane] - MARGIN, upper)
                limit = splat(np.float32(ceiling(search, row) + 2 * MARGIN), WIDTH)
                mask &= bits(lower <= limit)


@lean_inlined
def _list_start(search: Search, sphere: Sphere, row: int, limit: int) -> int:
    """List the start of a range's pool as one run. Returns its length."""
    first, own = search.pools.size + WIDTH, position_of(search.ranges, row)
    stop = first + list_pool(search.pools, row, own, limit, sphere.positions + first)
    for entry in range(first, stop + WIDTH if stop > first else 0):
        _enter(sphere, entry, sphere.positions[min(entry, stop - 1)])
    sphere.runs[0], sphere.runs[1] = first, stop
    search.tally[LISTED] += 1
    return int(stop - first)


@lean_inlined
def _query(search: Search, sphere: Sphere, row: int, point: Vec) -> None:
    pools, classified = search.pools, is_classified(search.pools.classes)
    is_lenient, thinning = enough(search, row) * sphere.cells > 1, thinning_of(pools.classes)
    limit, reach, to_count = 16, 1.5 / sphere.cells, classified
    while True:
        runs, entries = _list_window(sphere, point, reach, pools.size)
        is_first = reach * sphere.cells < 2
        is_list = entries > 8 * limit if is_lenient else is_first and entries > 64 * limit
        if to_count and (thinning > 1 or entries > 128):
            to_count, most = False, count_accepted(pools, pools.classes, row) // thinning + 2
            if most < 8 * sphere.cells + 16:
                is_list, limit = True, most
        listed = _list_start(search, sphere, row, limit) if is_list else 0
        sure = is_list or not classified
        count = _scan(search, sphere, row, point, 1 if is_list else runs, sure)
        needed = _reach(search, row)
        if is_list or classified or needed <= reach:
            _note_scanned(search, sphere, row, point, count, sure)
            needed = _reach(search, row)
        if is_list:
            if listed < limit or search.horizon[row] <= sphere.positions[sphere.runs[1] - 1]:
                return
            limit *= 4
        elif needed <= reach:
            return
        else:  # a window that is crowded already is not scanned many times
            reach = min(needed, 4 * reach if entries < 64 or classified else EVERYWHERE)


@lean
def search_sphere(arena: Span, search: Search, stop: Span) -> None:
    ranges, count = search.ranges, search.pools.size
    cells = int(sqrt(count / 4)) + 1
    plane = search.domains.places * ranges.tile_side + 5 * WIDTH + 16
    vectors = count // WIDTH * 2 + 2 * cells + 8
    sphere = Sphere(
        points=singles(arena, 4 * plane),
        entries=singles(arena, 6 * plane),
        positions=ints(arena, 2 * plane),
        plane=plane,
        start=ints(arena, cells * cells + 3),
        cells=cells,
        runs=ints(arena, 4 * cells + 2),
        scanned=ints(arena, vectors),
        lower=singles(arena, vectors * WIDTH),
    )
    _file(search, sphere)
    own, across = singles(arena, 3 * WIDTH), counting(WIDTH) * 4
    for row in range(ranges.rows):
        lane = row & WIDTH - 1
        if lane == 0:
            r, at = ranges.centred + 4 * row, minimum(across, 4 * (ranges.rows - row - 1))
            a, b, c, d = gather(r, 0, at), gather(r, 1, at), gather(r, 2, at), gather(r, 3, at)
            points = _on_sphere(a, b, c, d, splat(1.0, WIDTH))
            for axis in range(3):
                store(own, axis * WIDTH, points[axis])
        if search.horizon[row] and not stop[0]:
            x, y, z = own[lane], own[lane + WIDTH], own[lane + 2 * WIDTH]
            _query(search, sphere, row, (splat(x, WIDTH), splat(y, WIDTH), splat(z, WIDTH)))
