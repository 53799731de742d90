"""Each range's winner: the first of its pool with Err ≤ max(AErr + slack, least + tie).

A route may `note` domains in any order, with bounds on their errors. The upper bounds lower the
range's *ceiling*, and a domain is only judged in float64 if its lower bound is still under the
ceiling when the route has finished. Bounds are on the *size* of the residual of the range at
length 1: its 2-norm under "rms", and else its 1-norm.

Two things can leave a range in doubt, and then `finish` judges its whole pool. The winner may fall
out of the bar while another that was passed over stays in. Or the search may end early at an
acceptable Err, while an earlier domain is only within the tie of that one.
"""

from math import inf, sqrt
from typing import NamedTuple

from selfsim_optimized.compiler import lean, lean_inlined, settled
from selfsim_optimized.memory import Span, doubles, ints, longs
from selfsim_optimized.simd import counting, gather, load, minimum, splat, store
from selfsim_optimized.similarity.blocks import DOUBLES, Domains, Grid, Ranges, centre, position_of
from selfsim_optimized.similarity.deviations import least_deviations
from selfsim_optimized.similarity.fitting import LAD, RMS, centre_domain, inverse_of, least_squares
from selfsim_optimized.similarity.pools import Pools, list_pool
from selfsim_optimized.similarity.windows import (
    CLOSED,
    Windows,
    box_of_run,
    ceiling_in,
    lower_ceilings,
    lower_errors,
)
from selfsim_spec.images import MAX_GREY
from selfsim_spec.similarity import NO_DOMAIN

OPEN = 2**31 - 1
"""The horizon of a range that has no acceptable domain yet."""

# The fields of `Search.standing`. All but the first four are sizes.
_ERROR, _LEAST, _ACCEPTABLE, _DOUBT, CEILING, _ENOUGH, _TIE, _TO_SIZE = range(8)

# What `Search.tally` counts, so that tests can see which paths a search took.
JUDGED, IN_DOUBT, REPEATS, GATHERED, LISTED, PASSED_OVER, REFINED, NOTES, _CENTRED = range(9)
TALLIES = _CENTRED + 1


class Search(NamedTuple):
    """Some ranges of one level against its domains."""

    ranges: Ranges
    domains: Domains
    pools: Pools
    measure: int
    lad: Span | None
    """Room for `least_deviations`. With None, numba does not compile that part."""
    windows: Windows | None
    """Those of a patch. They take the place of the winners."""
    standing: Span
    winner: Span
    horizon: Span
    """Only a domain before this position can still win."""
    notes: Span
    """Rows and positions that wait to be judged."""
    lower: Span
    """Their lower bounds."""
    domain: Span
    """The domain that was centred last: its mean, 1 / its squares, and its pixels."""
    lanes: Span
    """Room for a few pairs of 2×2 blocks."""
    tally: Span


@lean_inlined
def _room_for_lad(arena: Span, pixels: int, lad: bool | None) -> Span | None:
    if lad is None:
        return None
    return doubles(arena, 2 * pixels)


@lean_inlined
def _most_notes(ranges: Ranges) -> int:
    return min(16 * ranges.rows + 256, 2**15)


@lean
def begin(
    arena: Span,
    ranges: Ranges,
    domains: Domains,
    pools: Pools,
    measure: int,
    lad: bool | None,
    windows: Windows | None,
    acceptable_error: float,
    tally: Span,
) -> Search:
    rows, pixels, room = ranges.rows, ranges.side * ranges.side, _most_notes(ranges)
    standing, winner, horizon = doubles(arena, 8 * rows), longs(arena, rows), longs(arena, rows)
    for row in range(rows):
        own, squares = standing + 8 * row, ranges.squares[row]
        own[_TO_SIZE] = (ranges.side if measure == RMS else pixels) / sqrt(squares)
        own[_ACCEPTABLE] = min(acceptable_error * ranges.gain[row], MAX_GREY) + ranges.slack[row]
        own[_ENOUGH], own[_TIE] = own[_ACCEPTABLE] * own[_TO_SIZE], ranges.tie[row] * own[_TO_SIZE]
        own[_ERROR], own[_LEAST], own[CEILING], own[_DOUBT] = inf, inf, inf, 0.0
        winner[row], horizon[row] = NO_DOMAIN, OPEN if squares else 0
    tally[NOTES], tally[_CENTRED] = 0, OPEN
    notes, lower, domain = ints(arena, 2 * room), doubles(arena, room), doubles(arena, pixels + 4)
    work = settled(_room_for_lad(arena, pixels, lad))
    return Search(
        ranges,
        domains,
        pools,
        measure,
        work,
        windows,
        standing,
        winner,
        horizon,
        notes,
        lower,
        domain,
        doubles(arena, 12 * DOUBLES),
        tally,
    )


@lean_inlined
def ceiling(search: Search, row: int) -> float:
    """No domain with a larger residual can win."""
    return float(search.standing[8 * row + CEILING])


@lean_inlined
def enough(search: Search, row: int) -> float:
    """The largest size that is acceptable."""
    return float(search.standing[8 * row + _ENOUGH])


@lean_inlined
def _ceiling_at(search: Search, windows: Windows | None, row: int, position: int) -> float:
    if windows is None:
        return ceiling(search, row)
    return float(ceiling_in(windows, row, box_of_run(search.ranges, position, 1)))


@lean_inlined
def _lower_ceiling(
    search: Search, windows: Windows | None, row: int, position: int, upper: float
) -> None:
    if windows is None:
        own = search.standing + 8 * row
        own[CEILING] = min(own[CEILING], max(upper + own[_TIE], own[_ENOUGH]))
    else:
        lower_ceilings(windows, row, box_of_run(search.ranges, position, 1), upper)


@lean_inlined
def _refit(
    lad: Span | None, r: Span, domain: Span, pixels: int, a: float, error: float, give_up: float
) -> tuple[float, float, float]:
    if lad is None:
        return a, 0.0, error
    return least_deviations(r, domain + 4, lad, pixels, a, domain[1], give_up)


@lean_inlined
def _judge(search: Search, row: int, position: int, give_up: float) -> tuple[float, float, float]:
    domain, pixels = search.domain, search.ranges.side * search.ranges.side
    if search.tally[_CENTRED] != position:
        mean, inverse = centre_domain(search.domains, max(position, 0), domain + 4, splat(0.0, 1))
        search.tally[_CENTRED], domain[0], domain[1] = position, mean[0], inverse[0]
        for at in range(1, pixels + 4 if position < 0 else 0):
            domain[at] = 0.0
    search.tally[JUDGED] += 1
    r = search.ranges.centred + row * pixels
    a, error = least_squares(r, domain + 4, pixels, splat(domain[1], 1), search.measure)
    return _refit(search.lad, r, domain, pixels, a[0], error[0], give_up)


@lean
def judge(search: Search, row: int, position: int) -> tuple[float, float, float]:
    """(a, b, Err) for the two centred blocks. A negative position is the flat fit."""
    return _judge(search, row, position, inf)


@lean_inlined
def _offer(search: Search, windows: Windows | None, row: int, position: int, error: float) -> None:
    own, tie = search.standing + 8 * row, search.ranges.tie[row]
    if windows is not None:
        box = box_of_run(search.ranges, position, 1)
        lower_errors(windows, row, box, error)
        lower_ceilings(
            windows, row, box, error * own[_TO_SIZE] if error > own[_ACCEPTABLE] else CLOSED
        )
        return
    earlier = own[_LEAST]
    own[_LEAST] = min(earlier, error)
    bar = max(own[_ACCEPTABLE], own[_LEAST] + tie)
    own[CEILING] = min(own[CEILING], bar * own[_TO_SIZE])
    search.horizon[row] = min(search.horizon[row], position if error <= own[_ACCEPTABLE] else OPEN)
    fell_out = own[_ERROR] > bar
    own[_DOUBT] += fell_out & (earlier <= bar)
    wins = (error <= bar) & (fell_out | (position < search.winner[row]))
    search.winner[row] = position if wins else search.winner[row]
    own[_ERROR] = error if wins else own[_ERROR]


@lean_inlined
def _can_win(search: Search, note: int) -> bool:
    row, position = search.notes[2 * note], search.notes[2 * note + 1]
    is_new = (position < search.horizon[row]) & (position != search.winner[row])
    return bool(is_new & (search.lower[note] <= _ceiling_at(search, search.windows, row, position)))


@lean_inlined
def _judge_in_lanes(search: Search, first: int, count: int) -> None:
    """The notes from `first` to `count`, for ranges of 2×2, with one in each lane."""
    domains, (_, step, pitch) = search.domains, search.domains.grid
    r, block, d = search.lanes, search.lanes + 4 * DOUBLES, search.lanes + 8 * DOUBLES
    for at in range(first, count, DOUBLES):
        notes = minimum(counting(DOUBLES) + at, count - 1) * 2
        rows, positions = gather(search.notes, 0, notes), gather(search.notes, 1, notes)
        for pixel in range(4):
            offset = (pixel >> 1) * pitch + (pixel & 1) * step
            store(r, pixel * DOUBLES, gather(search.ranges.centred, pixel, rows * 4))
            store(block, pixel * DOUBLES, gather(domains.boxes, offset, positions))
        gain = gather(domains.gain, 0, positions)
        squares = centre(block, Grid(2, DOUBLES, 2 * DOUBLES), gain, d)[1]
        store(search.lower, at, least_squares(r, d, 4, inverse_of(squares), search.measure)[1])
    search.tally[JUDGED] += count - first
    for at in range(first, count):
        _offer(
            search, search.windows, search.notes[2 * at], search.notes[2 * at + 1], search.lower[at]
        )


@lean
def settle(search: Search, keep: int) -> None:
    """Judge all but the first `keep` notes."""
    notes, count, side = search.notes, keep, search.ranges.side
    for at in range(keep, search.tally[NOTES]):  # without a branch, since many are out of date
        can_win = _can_win(search, at)
        store(notes, 2 * count, load(notes, 2 * at, 2))
        search.lower[count] = search.lower[at]
        count += can_win
    search.tally[NOTES] = keep
    if side == 2 and search.measure != LAD:
        _judge_in_lanes(search, keep, count)
        return
    for at in range(keep, count):
        if _can_win(search, at):
            row, position = notes[2 * at], notes[2 * at + 1]
            own = search.standing + 8 * row
            give_up = max(own[_ACCEPTABLE], own[_LEAST] + search.ranges.tie[row])
            _offer(search, search.windows, row, position, _judge(search, row, position, give_up)[2])


@lean_inlined
def note_for_later(search: Search, row: int, position: int, lower: float) -> None:
    """A domain of the pool, whose residual's size is no smaller than this."""
    at = search.tally[NOTES]
    if at == _most_notes(search.ranges):
        settle(search, 0)
        at = 0
    search.notes[2 * at], search.notes[2 * at + 1], search.lower[at] = row, position, lower
    search.tally[NOTES] = at + 1


@lean_inlined
def note(search: Search, row: int, position: int, lower: float, upper: float) -> None:
    """A domain of the pool, whose residual's size lies between these bounds."""
    _lower_ceiling(search, search.windows, row, position, upper)
    note_for_later(search, row, position, lower)
    if lower <= enough(search, row):  # it may end this range's search
        settle(search, search.tally[NOTES] - 1)


@lean
def _judge_pool(search: Search, row: int, limit: int, pool: Span, stop: Span) -> None:
    """Backwards, the last domain within the bar so far is the first within the final bar."""
    own, tie = search.standing + 8 * row, search.ranges.tie[row]
    count = list_pool(search.pools, row, position_of(search.ranges, row), limit, pool)
    least, search.winner[row] = inf, NO_DOMAIN
    for at in range(count - 1, -1 if count else -2, -1):
        position = pool[at] if count else NO_DOMAIN
        error = judge(search, row, position)[2]
        least = min(least, error)
        if error <= max(own[_ACCEPTABLE], least + tie):
            search.winner[row], own[_ERROR] = position, error
        if stop[0]:
            return


@lean_inlined
def finish(arena: Span, search: Search, exhaustive: bool, stop: Span) -> None:
    """Settle every range. If `exhaustive`, no route has run."""
    settle(search, 0)
    pool = ints(arena, search.pools.size + 1)
    for row in range(search.ranges.rows):
        own, ended = search.standing + 8 * row, search.horizon[row] < OPEN
        if stop[0]:
            return
        if search.ranges.squares[row] == 0:  # a flat range takes the first of its pool
            _judge_pool(search, row, 1, pool, stop)
        elif exhaustive or own[_DOUBT] or (ended and own[_ERROR] > own[_ACCEPTABLE]):
            search.tally[IN_DOUBT] += not exhaustive
            _judge_pool(search, row, search.pools.size, pool, stop)
        elif search.winner[row] < 0:
            own[_ERROR] = judge(search, row, search.winner[row])[2]


@lean_inlined
def error_of(search: Search, row: int) -> float:
    """E_ijk in grey levels, after `finish`."""
    error = search.standing[8 * row + _ERROR]
    return float(error / search.ranges.gain[row] if error > search.ranges.slack[row] else 0.0)


@lean_inlined
def fit_of(search: Search, row: int, position: int) -> tuple[float, float, float]:
    """(a, b, Err) in grey levels."""
    a, b, error = judge(search, row, position)
    gain, unit = search.domains.gain[max(position, 0)], 1 / search.ranges.gain[row]
    offset = b - a * (search.domain[0] * gain)
    return a * gain * unit, search.ranges.mean[row] + offset * unit, error * unit
