"""The route for ranges from 16×16 in large tiles: each probe against the whole tile, by `fourier`.

That gives the cosine of `probes` at every position without copying a domain. `estimates` then
bounds the domains that are left, the most promising first.

The boxes are split into planes by their phase (fig. 3), so that each D′ is a square of one plane,
and kept in float32 relative to a typical range. With u = 2⁻²⁴, that and centring move a domain of
length 1 by δ ≤ 4u · (side · |mean| / length + 1), and its residual by less than 3δ. Where δ is not
small, nothing is known and float64 decides.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, give_back, ints, singles, used
from selfsim_optimized.simd import (
    WIDTH,
    absolute,
    bits,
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
from selfsim_optimized.similarity.best import Search, ceiling
from selfsim_optimized.similarity.blocks import DOUBLES, Ranges, position_of
from selfsim_optimized.similarity.estimates import ROUNDING, Group, refine
from selfsim_optimized.similarity.fourier import (
    Complex,
    correlate,
    plan,
    rounding_error,
    transform_blocks,
    transform_plane,
)
from selfsim_optimized.similarity.pools import (
    apart,
    count_accepted,
    in_class,
    is_classified,
    thinning_of,
)
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes

_TYPICAL, _LARGEST = 2.0**-60, 1e30
"""The contrast that a typical range is given, and where values are clipped."""


class Planes(NamedTuple):
    """All are laid out alike. A domain's *spot* is the offset of its first pixel."""

    values: Span
    mean: Span
    scale: Span
    """1 / ‖D′ − mean‖₂, or 0 for a flat domain."""
    moved: Span
    """δ."""
    slack: Span
    """What rounding can take from a cosine, and NaN where there is no candidate."""
    positions: Span
    vectors: Span
    """The first spot of each vector that holds a candidate."""
    filled: int
    """How many there are."""
    width: int
    pitch: int


@lean_inlined
def _typical(ranges: Ranges) -> int:
    """The row with the median contrast, of those that are not flat."""
    best, least = 0, inf
    for row in range(ranges.rows):
        balance = 0
        for other in range(ranges.rows):
            gap = ranges.gain[row] - ranges.gain[other] if ranges.squares[other] else 0.0
            balance += int(gap > 0) - int(gap < 0)
        if ranges.squares[row] and abs(balance) < least:
            best, least = row, abs(balance)
    return best


@lean_inlined
def _moments(search: Search, values: Span, mean: Span, squares: Span) -> float:
    """Scale the boxes, and find each domain's moments. Returns the length of the longest column."""
    ranges, (side, step, pitch) = search.ranges, search.domains.grid
    row, width, longest = _typical(ranges), ranges.tile_side, splat(0.0, DOUBLES)
    origin, gain = ranges.mean[row], ranges.gain[row] * _TYPICAL
    for column in range(0, width, DOUBLES):
        lengths = splat(0.0, DOUBLES)
        for at in range(column, width * width, width):
            value = (load(search.domains.boxes, at, DOUBLES) - origin) * gain
            value = minimum(maximum(value, -_LARGEST), _LARGEST)
            lengths += value * value
            store(values, at, value)
            store(mean, at, value)
            store(squares, at, splat(0.0, DOUBLES))
        longest = maximum(longest, lengths)
    stop, rounds = width * width, lowest_bit(side)
    for merge in range(2 * rounds):  # each window has 2^merge values so far
        offset = pitch << merge if merge < rounds else step << merge - rounds
        stop -= offset
        for at in range(0, stop, DOUBLES):
            here, there = load(mean, at, DOUBLES), load(mean, at + offset, DOUBLES)
            both = load(squares, at, DOUBLES) + load(squares, at + offset, DOUBLES)
            store(mean, at, (here + there) * 0.5)
            store(squares, at, both + (there - here) * (there - here) * ((1 << merge) / 2))
    return sqrt(largest(longest))


@lean_inlined
def _spot(position: int, tile_side: int, factor: int, pitch: int) -> int:
    shift, phase = lowest_bit(factor), factor - 1
    top, left = position >> lowest_bit(tile_side), position & tile_side - 1
    plane = (top & phase) << shift | left & phase
    return int(((plane * tile_side >> shift) + (top >> shift)) * pitch + (left >> shift))


@lean_inlined
def _split(arena: Span, search: Search) -> Planes:
    domains, pools, side = search.domains, search.pools, search.ranges.side
    tile_side, factor = domains.tile_side, domains.factor
    width = tile_side // factor
    pitch, area = width + 16, tile_side * tile_side  # rows that do not share cache sets
    size = factor * tile_side * pitch
    values, mean, scale = singles(arena, size), singles(arena, size), singles(arena, size)
    moved, slack = singles(arena, size), singles(arena, size)
    positions, vectors, mark = ints(arena, size), ints(arena, size // WIDTH), used(arena)
    scaled, means, squares = doubles(arena, area), doubles(arena, area), doubles(arena, area)
    error = rounding_error(width, side, _moments(search, scaled, means, squares))
    for at in range(0, size, WIDTH):
        store(slack, at, splat(np.float32(np.nan), WIDTH))
        store(values, at, splat(np.float32(0), WIDTH))
        store(scale, at, splat(np.float32(0), WIDTH))
        store(mean, at, splat(np.float32(0), WIDTH))
        store(moved, at, splat(np.float32(0), WIDTH))
    for top in range(0, area, tile_side):
        for first in range(top, top + factor):
            line = values + _spot(first, tile_side, factor, pitch)
            for column in range(width):
                line[column] = scaled[first + column * factor]
    for number in range(pools.size):
        position = pools.candidates[number]
        spot, length = _spot(position, tile_side, factor, pitch), sqrt(squares[position])
        inverse = 1 / length if domains.gain[position] else 0.0
        away = 4 * ROUNDING * (side * (abs(means[position]) + 1e-24) * inverse + 1)
        is_known = away < 0.01 and abs(means[position]) + length < _LARGEST / 2
        mean[spot], scale[spot] = means[position], inverse if is_known else 0.0
        moved[spot], positions[spot] = away if is_known else inf, position
        slack[spot] = error * inverse + 2 * away if is_known else 2.0
    count = 0
    for at in range(0, size, WIDTH):
        vectors[count] = at
        count += bits(load(slack, at, WIDTH) >= 0.0) != 0
    give_back(arena, mark)
    return Planes(values, mean, scale, moved, slack, positions, vectors, count, width, pitch)


@lean_inlined
def _refine(search: Search, planes: Planes, probes: Probes, row: int, at: int, mask: int) -> bool:
    """Those of the mask's domains that are in the range's pool, of the vector at this spot."""
    side, positions, scale = (
        search.ranges.side,
        planes.positions + at,
        load(planes.scale, at, WIDTH),
    )
    unseen = mask = mask & bits(load(positions, 0, WIDTH) < search.horizon[row])
    while unseen and is_classified(search.pools.classes):
        lane, unseen = lowest_bit(unseen), unseen & unseen - 1
        mask ^= (not in_class(search.pools.classes, row, positions[lane])) << lane
    to_unit = scale, -0.0 - scale * load(planes.mean, at, WIDTH)
    group = Group(
        probes.ranges + row * side * side, planes.values + at, side, side, planes.pitch, to_unit
    )
    margin = 3 * load(planes.moved, at, WIDTH) + (3 * side + 16) * ROUNDING
    return mask != 0 and refine(search, row, group, margin, positions, mask)


@lean_inlined
def _cosines(search: Search, planes: Planes, row: int, products: Span) -> float:
    """Pack the most that each cosine can be over a probe's products. Returns the largest."""
    pools, own, most = search.pools, position_of(search.ranges, row), splat(np.float32(0), WIDTH)
    line, near = own // pools.tile_side * planes.pitch, pools.overlap * planes.pitch
    for vector in range(planes.filled):
        at = planes.vectors[vector]
        slack, product = load(planes.slack, at, WIDTH), absolute(load(products, at, WIDTH))
        cosine = minimum(multiply_add(product, load(planes.scale, at, WIDTH), slack), 1.0)
        cosine = where(slack >= 0.0, cosine, -1.0)
        if abs(at - line) < near:
            cosine = where(apart(pools, own, load(planes.positions, at, WIDTH)), cosine, -1.0)
        store(products, vector * WIDTH, cosine)
        most = maximum(most, cosine)
    return float(largest(most))


@lean_inlined
def _query(
    search: Search, planes: Planes, probes: Probes, row: int, cosines: Span, stop: Span
) -> None:
    """Take the domains in bands of falling cosine."""
    most, pools = _cosines(search, planes, row, cosines), search.pools
    if thinning_of(pools.classes) > 1:
        count_accepted(pools, pools.classes, row)
    least, low, gap = -1e-6, 2.0, 1 / 24
    while low > least:
        low, gap = most * (1 - gap) - 1e-3, 6 * gap
        floor = splat(np.float32(max(low, least)), WIDTH)
        for vector in range(planes.filled):
            cosine = load(cosines, vector * WIDTH, WIDTH)
            if bits(cosine >= floor) and not stop[0]:
                store(cosines, vector * WIDTH, splat(np.float32(-1), WIDTH))
                if _refine(
                    search, planes, probes, row, planes.vectors[vector], bits(cosine >= least)
                ):
                    least = least_cosine(probes, row, ceiling(search, row), search.measure)
                    floor = maximum(floor, least)


@lean
def search_spectrum(arena: Span, search: Search, stop: Span) -> None:
    ranges, side, count = search.ranges, search.ranges.side, search.domains.factor**2
    probes, planes = make_probes(arena, ranges, search.measure), _split(arena, search)
    width, pitch = planes.width, planes.pitch
    fourier, size = plan(arena, width), width * pitch
    spectra, products = singles(arena, 2 * count * size), singles(arena, 2 * count * size)
    blocks = Complex(
        singles(arena, width * (side + 16)), singles(arena, width * (side + 16)), side + 16
    )
    for at in range(0, count * size, size):
        plane = Complex(spectra + at, spectra + (count * size + at), pitch)
        transform_plane(fourier, planes.values + at, plane)
    for row in range(0, ranges.rows, 2):
        if stop[0] or not search.horizon[row] | search.horizon[row + 1]:
            continue
        first = probes.directions + row * side * side
        transform_blocks(fourier, first, first + side * side, side, blocks)
        for at in range(0, count * size, size):
            plane = Complex(spectra + at, spectra + (count * size + at), pitch)
            out = Complex(products + at, products + (count * size + at), pitch)
            correlate(fourier, plane, blocks, side, out, stop)
        for each in range(row, min(row + 2, ranges.rows)):
            if search.horizon[each]:
                _query(search, planes, probes, each, products + (each - row) * count * size, stop)
