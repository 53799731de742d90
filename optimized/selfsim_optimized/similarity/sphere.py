"""The route for 2×2 ranges: nearest neighbours on a sphere.

A centred 2×2 block has three Hadamard coordinates, so blocks of length 1 lie on a sphere, and d
fits as well as −d. At an angle θ from the range, the least-squares residual e has ‖e‖₂ = sin θ.
It sums to zero, so ‖e‖₁ ≥ √2 · sin θ; any other fit's residual has a 1-norm of at least sin θ. A
range's bar therefore confines the winner to a cap. Domains are filed in a grid by two of their
coordinates, and a square window that holds the cap's shadow holds the winner.

Inside the window the error is taken in float32, with a margin, and `offer` judges what is left.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare, inlined
from selfsim_optimized.simd import (
    Vec,
    absolute,
    greater,
    least_lane,
    load,
    lowest_bit,
    maximum,
    splat,
)
from selfsim_optimized.similarity.best import OPEN, Best, allowance, offer, overlaps
from selfsim_optimized.similarity.blocks import Domains, Ranges, first_pixel, row_pitch
from selfsim_optimized.similarity.fitting import MAE
from selfsim_optimized.similarity.pools import (
    WORD,
    Classes,
    accepted,
    in_pool,
    interval,
    keys_at,
    list_accepted,
    low_bits,
    pool_words,
    thin,
)
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints

LANES = 16
MARGIN = 4e-6
"""Covers some twenty float32 roundings of numbers up to 2."""
EVERYWHERE = 2.0

Point = tuple[float, float, float]


class Grid(NamedTuple):
    """Candidates in raster order, and then all of them by cell, the flat ones last."""

    points: NDArray[np.float32]
    position: NDArray[np.int32]
    number: Ints
    """The entry's place among the candidates."""
    start: NDArray[np.int32]
    """Each cell's first entry."""
    cells: int
    """Along one side."""
    head: int
    """So many of the first are tried before a large window."""


class Room(NamedTuple):
    spans: Ints
    """The start and stop of each run of entries in a window."""
    words: Ints
    """For `list_accepted`, and empty unless ranges thin their own lists."""


@inlined
def search(
    best: Best,
    ranges: Ranges,
    domains: Domains,
    classes: Classes | None,
    work: Floats | None,
    candidates: Ints,
    thins: bool,
    stop: Flag,
) -> None:
    """Offer each range the candidates that can win."""
    count = len(candidates)
    head, cells = min(count, WORD + count // 64), int(np.sqrt(count / 4)) + 1
    entries = count + (count if thins else head)
    grid = Grid(
        points=np.empty((3, entries + WORD), np.float32),
        position=np.empty(entries + WORD, np.int32),
        number=np.empty(entries, np.int64),
        start=np.empty(cells * cells + 3, np.int32),
        cells=cells,
        head=head,
    )
    _file(domains, candidates, grid, np.empty((3, count), np.float32), np.empty(count, np.int32))
    room = Room(np.empty((2 * cells + head, 2), np.int64), pool_words(count if thins else 0))
    _query(best, ranges, domains, classes, _by_entry(classes, grid), work, grid, room, stop)


@inlined
def _by_entry(classes: Classes | None, grid: Grid) -> Classes | None:
    if classes is None:
        return None
    keys = np.empty((3, len(grid.position)), np.uint16)
    for axis in range(3):
        for entry, number in enumerate(grid.number):
            keys[axis, entry] = classes.keys[axis, number]
    return Classes(keys, classes.low, classes.width, classes.thinning)


@inlined
def _on_sphere(a: float, b: float, c: float, d: float, scale: float) -> Point:
    """The block [[a, b], [c, d]] or its negative, whichever has a last coordinate of 0 or more."""
    down = (a - c) + (b - d)
    scale *= 0.5 if down >= 0 else -0.5
    return ((a - b) + (c - d)) * scale, ((a - b) - (c - d)) * scale, down * scale


@inlined
def _cell(coordinate: float, cells: int) -> int:
    return min(max(int((coordinate + 1) * 0.5 * cells), 0), cells - 1)


@bare
def _file(
    domains: Domains,
    candidates: Ints,
    grid: Grid,
    points: NDArray[np.float32],
    cell_of: NDArray[np.int32],
) -> None:
    """A counting sort, which keeps raster order within a cell."""
    planes, pitch, cells = domains.planes, row_pitch(domains), grid.cells
    in_order = len(grid.number) - len(candidates)
    grid.start[:] = 0
    grid.points[:, -WORD:] = 0
    for number, position in enumerate(candidates):
        top, scale = first_pixel(domains, position), domains.scale[position]
        low = top + pitch
        x, y, z = _on_sphere(planes[top], planes[top + 1], planes[low], planes[low + 1], scale)
        points[0, number], points[1, number], points[2, number] = x, y, z
        cell_of[number] = _cell(x, cells) * cells + _cell(y, cells) if scale else cells * cells
        grid.start[cell_of[number] + 2] += 1
    grid.start[0] = grid.start[1] = in_order
    for cell in range(2, len(grid.start)):
        grid.start[cell] += grid.start[cell - 1]
    for number in range(len(candidates)):
        grid.number[grid.start[cell_of[number] + 1]] = number
        grid.start[cell_of[number] + 1] += 1
    for entry in range(len(grid.number)):
        number = grid.number[entry] = entry if entry < in_order else grid.number[entry]
        grid.position[entry] = candidates[number]
        for axis in range(3):
            grid.points[axis, entry] = points[axis, number]


@inlined
def _errors(grid: Grid, at: int, point: Point, measure: int) -> Vec:
    """‖e‖₁ under "mae", else ‖e‖₂², for 16 entries."""
    size, (x, y, z) = grid.points.shape[1], point
    u, v, w = (
        load(grid.points, at, LANES),
        load(grid.points, at + size, LANES),
        load(grid.points, at + 2 * size, LANES),
    )
    p, q, r = splat(np.float32(x), LANES), splat(np.float32(y), LANES), splat(np.float32(z), LANES)
    rho = p * u + q * v + r * w
    p, q, r = absolute(p - rho * u), absolute(q - rho * v), absolute(r - rho * w)
    if measure != MAE:
        return p * p + q * q + r * r
    most = maximum(p, maximum(q, r))
    return maximum(most + most, p + q + r)


@inlined
def _ceiling(best: Best, ranges: Ranges, row: int) -> np.float32:
    limit = allowance(best, ranges, row) + MARGIN
    return np.float32(limit if best.measure == MAE else limit * limit)


@inlined
def _reach(best: Best, ranges: Ranges, row: int) -> float:
    """The distance within which the winner or its negative must lie."""
    sine = allowance(best, ranges, row) * (0.5**0.5 if best.measure == MAE else 1.0) + 1e-9
    return sine * (1 + 0.42 * sine * sine) if sine < 1 else EVERYWHERE  # 2·sin(θ/2) or more


@inlined
def _list_window(grid: Grid, point: Point, reach: float, spans: Ints) -> tuple[int, int]:
    """List the runs of entries within reach of a point or its negative. Counts runs and entries."""
    if reach == EVERYWHERE:  # flat domains give the flat fit, which lies beyond every cap
        spans[0, 0], spans[0, 1] = grid.start[0], len(grid.number)
        return 1, len(grid.number)
    cells, runs, entries = grid.cells, 0, 0
    for mirrored in range(1 + (point[2] <= reach)):
        x, y = (-point[0], -point[1]) if mirrored else (point[0], point[1])
        left, right = _cell(y - reach, cells), _cell(y + reach, cells) + 1
        for line in range(_cell(x - reach, cells), _cell(x + reach, cells) + 1):
            spans[runs, 0] = grid.start[line * cells + left]
            spans[runs, 1] = grid.start[line * cells + right]
            entries += spans[runs, 1] - spans[runs, 0]
            runs += 1
    return runs, entries


@inlined
def _list_thinned(classes: Classes | None, row: int, grid: Grid, room: Room) -> int:
    """List a range's thinned pool as runs of one, if it is small. Returns their number, or −1."""
    if classes is None:
        return -1
    if room.words.size == 0:
        return -1
    if (
        list_accepted(classes, row, len(grid.number) // 2, room.words)
        > grid.head // 4 * classes.thinning.step
    ):
        return -1
    masks, runs = room.words[0], 0
    thin(masks, room.words[1], classes.thinning)
    for word in range(len(masks)):
        mask = masks[word]
        while mask:
            number = word * WORD + lowest_bit(mask)
            room.spans[runs, 0], room.spans[runs, 1] = number, number + 1
            mask, runs = mask & (mask - 1), runs + 1
    return runs


@inlined
def _scan(
    best: Best,
    ranges: Ranges,
    row: int,
    domains: Domains,
    classes: Classes | None,
    work: Floats | None,
    grid: Grid,
    room: Room,
    point: Point,
    runs: int,
    thinned: bool,
) -> None:
    """Offer the entries of the listed runs that can win."""
    ceiling, flat_start = _ceiling(best, ranges, row), grid.start[grid.cells * grid.cells]
    listed = room.words.size > 0 and not thinned
    if classes is not None:
        within = interval(classes, row)
    for run in range(runs):
        stop = room.spans[run, 1]
        for first in range(room.spans[run, 0], stop, WORD):
            members = low_bits(stop - first)
            if classes is not None:
                members &= accepted(keys_at(classes, first), within)
            if members and best.horizon[row] < OPEN:
                horizon = splat(np.int32(best.horizon[row]), WORD)
                members &= greater(horizon, load(grid.position, first, WORD))
            while members:
                skip = lowest_bit(members) & -LANES
                at, mask = first + skip, members >> skip & 0xFFFF
                members &= ~(0xFFFF << skip)
                errors = _errors(grid, at, point, best.measure)
                mask &= ~greater(errors, splat(ceiling, LANES))
                while mask:
                    in_turn = listed or at + LANES > flat_start  # else the least rules out the rest
                    lane = lowest_bit(mask) if in_turn else least_lane(errors, mask)
                    mask ^= 1 << lane
                    if listed and not in_pool(classes, room.words, grid.number[at + lane]):
                        continue
                    position = grid.position[at + lane] + 0  # as int64, like every position
                    if offer(best, ranges, row, domains, position, work):
                        ceiling = _ceiling(best, ranges, row)
                        mask &= ~greater(errors, splat(ceiling, LANES))
                    if at + lane >= flat_start and not overlaps(ranges, row, domains, position):
                        return  # later flat domains only tie with this one


@bare
def _query(
    best: Best,
    ranges: Ranges,
    domains: Domains,
    in_order: Classes | None,
    by_entry: Classes | None,
    work: Floats | None,
    grid: Grid,
    room: Room,
    stop: Flag,
) -> None:
    for row in range(len(ranges.length)):
        if stop[0]:
            return
        r, length = ranges.centred[row], ranges.length[row]
        point = _on_sphere(r[0], r[1], r[2], r[3], 1 / length if length else 0.0)
        runs = _list_thinned(in_order, row, grid, room)
        thinned = runs >= 0
        done, tried_head = EVERYWHERE if thinned else 0.0, False
        while True:
            _scan(best, ranges, row, domains, by_entry, work, grid, room, point, runs, thinned)
            reach = _reach(best, ranges, row)
            if reach <= done or (tried_head and best.horizon[row] <= grid.position[grid.head - 1]):
                break
            reach = min(reach, max(3 * done, 1 / grid.cells))
            if best.error[row] == np.inf and done * grid.cells > 8:  # nothing near: look everywhere
                reach = EVERYWHERE
            runs, entries = _list_window(grid, point, reach, room.spans)
            # An acceptable domain in the head would make a large window needless.
            if not tried_head and (entries > 4 * grid.head or best.acceptable > length / 16):
                room.spans[0, 0], room.spans[0, 1], runs, tried_head = 0, grid.head, 1, True
            else:
                done = reach
