"""Searching the overlapping windows of a map together.

A *patch* is 8×8 cells, and holds 5×5 windows of 4×4 cells. It is searched like one tile, so a range
meets each domain once, though up to 16 windows hold the two. The range has a ceiling and a least
Err for each of them, in the lanes of a vector. Only Err is found, and no winner.
"""

from math import inf
from typing import Any, NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    counting,
    largest,
    load,
    lowest_bit,
    minimum,
    smallest,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.blocks import Domains, Ranges, position_of

CELLS, WINDOWS = 4, 5
"""Along the side of a window, and of a patch."""
SHARES = WINDOWS * WINDOWS + 1
"""What a job writes for a patch: its share of C_ij in each window, and one that means nothing."""
CLOSED = -1.0
"""The ceiling of a window that is not wanted, or has an Err of 0 already."""
NO_CEILING = 1e3
"""A size that no residual has, for ceilings in float32."""

_LANES = CELLS * CELLS

Box = tuple[int, int, int, int]
"""The first and the last top row of some domains, and their first and last left column."""


class Windows(NamedTuple):
    ceilings: Span
    errors: Span
    """A vector for each row. Lane 4d + a is the window from d cells above it and a to its left."""
    ranges: Ranges
    last: int
    """The last place of a domain in a window."""


@lean_inlined
def _cell_side(ranges: Ranges) -> int:
    return ranges.tile_side >> 3


@lean_inlined
def _corners(ranges: Ranges, row: int) -> tuple[Vec, Vec]:
    """The top row and the left column of each window that holds a range."""
    own, cell, lanes = position_of(ranges, row), _cell_side(ranges), counting(_LANES)
    top, left = own >> lowest_bit(ranges.tile_side) & -cell, own & ranges.tile_side - cell
    return top - (lanes >> 2) * cell, left - (lanes & 3) * cell


@lean_inlined
def _numbers(ranges: Ranges, row: int) -> Vec:
    """Of those windows in raster order, or WINDOWS² for one that leaves the patch."""
    (tops, lefts), shift = _corners(ranges, row), lowest_bit(_cell_side(ranges))
    down, across = tops >> shift, lefts >> shift
    is_inside = (down >= 0) & (down < WINDOWS) & (across >= 0) & (across < WINDOWS)
    return where(is_inside, down * WINDOWS + across, WINDOWS * WINDOWS)


@lean
def open_windows(
    arena: Span, ranges: Ranges, domains: Domains, wanted: int | None
) -> Windows | None:
    """`wanted` has a bit for each window. A plain tile has None for it, and gets None."""
    if wanted is None:
        return None
    ceilings, errors = singles(arena, ranges.rows * _LANES), doubles(arena, ranges.rows * _LANES)
    for row in range(ranges.rows):
        is_open = (wanted if ranges.squares[row] else 0) >> _numbers(ranges, row) & 1 > 0
        store(ceilings, row * _LANES, where(is_open, splat(np.float32(NO_CEILING), _LANES), CLOSED))
        store(errors, row * _LANES, where(is_open, splat(inf, _LANES), 0.0))
    return Windows(ceilings, errors, ranges, domains.places - 1 - ranges.tile_side // 2)


@lean
def list_in_strips(domains: Domains, out: Span) -> int:
    """All domains, so that a group lies in one row and a word in few cells. Some come twice."""
    count, strip = 0, max(domains.tile_side >> 3, WIDTH)
    for start in range(0, domains.places, strip):
        for top in range(domains.places):
            for left in range(start, min(start + strip, domains.places), WIDTH):
                first = top * domains.tile_side + min(left, domains.places - WIDTH)
                store(out, count, counting(WIDTH) + first)
                count += WIDTH
    return count


@lean_inlined
def box_of_run(ranges: Ranges, position: int, count: int) -> Box:
    top, left = position >> lowest_bit(ranges.tile_side), position & ranges.tile_side - 1
    return top, top, left, left + count - 1


@lean_inlined
def box_of(ranges: Ranges, positions: Vec) -> Box:
    tops, lefts = positions >> lowest_bit(ranges.tile_side), positions & ranges.tile_side - 1
    return smallest(tops), largest(tops), smallest(lefts), largest(lefts)


@lean_inlined
def _holding(windows: Windows, row: int, box: Box) -> Vec:
    """A mask of the windows that hold every domain of the box."""
    tops, lefts = _corners(windows.ranges, row)
    down = (tops <= box[0]) & (tops >= box[1] - windows.last)
    return down & (lefts <= box[2]) & (lefts >= box[3] - windows.last)


@lean_inlined
def touching(windows: Windows, row: int, box: Box) -> Vec:
    """A mask of the windows that may hold a domain of the box. It is the same for a whole cell."""
    return _holding(windows, row, (box[1], box[0], box[3], box[2]))


@lean_inlined
def highest(windows: Windows, row: int, which: Vec) -> Any:
    return largest(where(which, load(windows.ceilings, row * _LANES, _LANES), CLOSED))


@lean_inlined
def ceiling_in(windows: Windows, row: int, box: Box) -> Any:
    """No domain of the box can be the best in any window if its residual is larger."""
    return highest(windows, row, touching(windows, row, box))


@lean_inlined
def lower_ceilings(windows: Windows, row: int, box: Box, upper: float) -> None:
    """Some domain of the box has a residual of this size at most."""
    before = load(windows.ceilings, row * _LANES, _LANES)
    after = where(_holding(windows, row, box), minimum(before, upper * (1 + 1e-6)), before)
    store(windows.ceilings, row * _LANES, after)


@lean_inlined
def lower_errors(windows: Windows, row: int, box: Box, error: float) -> None:
    before = load(windows.errors, row * _LANES, _LANES)
    after = where(_holding(windows, row, box), minimum(before, error), before)
    store(windows.errors, row * _LANES, after)


@lean_inlined
def report_windows(windows: Windows, shares: Span) -> None:
    ranges = windows.ranges
    share = (2 * ranges.side / ranges.tile_side) ** 2
    for number in range(SHARES):
        shares[number] = 0.0
    for row in range(ranges.rows):
        numbers, errors = _numbers(ranges, row), load(windows.errors, row * _LANES, _LANES)
        errors = where(errors > ranges.slack[row], errors / ranges.gain[row], 0.0) * share
        for lane in range(_LANES):
            shares[numbers[lane]] += errors[lane]


@lean_inlined
def is_patch(windows: Windows | None) -> bool:
    return windows is not None
