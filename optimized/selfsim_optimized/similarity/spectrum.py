"""The route for ranges from 32×32 in large tiles: each probe against the whole tile, by `fourier`.

That gives the cosine of `probes` at every position without copying a domain. `estimates` then
bounds the domains that are left, the most promising first.

The boxes are split into planes by their phase (fig. 3), so that each D′ is a square of one plane,
and kept in float32 as `moments` gives them. With u = 2⁻²⁴, that and centring move a domain of
length 1 by δ ≤ 4u · (side · |mean| / length + 1), and its residual by less than 3δ. Where δ is not
small, nothing is known and float64 decides.
"""

from math import inf, sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, give_back, ints, singles, used
from selfsim_optimized.simd import (
    WIDTH,
    absolute,
    bits,
    convert,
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
from selfsim_optimized.similarity.blocks import DOUBLES, position_of
from selfsim_optimized.similarity.estimates import refine
from selfsim_optimized.similarity.fourier import (
    Complex,
    correlate,
    plan,
    rounding_error,
    transform_blocks,
    transform_plane,
)
from selfsim_optimized.similarity.groups import ROUNDING, Group
from selfsim_optimized.similarity.moments import find_moments
from selfsim_optimized.similarity.pools import (
    apart,
    count_accepted,
    in_class,
    is_classified,
    thinning_of,
)
from selfsim_optimized.similarity.probes import Probes, least_cosine, make_probes

_ZERO = np.float32(0)


class Planes(NamedTuple):
    """All are laid out alike. A domain's *spot* is the offset of its first pixel."""

    values: Span
    scale: Span
    shift: Span
    """As in `moments`."""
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
def _longest_column(values: Span, width: int) -> float:
    longest = splat(0.0, DOUBLES)
    for column in range(0, width, DOUBLES):
        squares = splat(0.0, DOUBLES)
        for at in range(column, width * width, width):
            value = convert(load(values, at, DOUBLES), np.float64)
            squares += value * value
        longest = maximum(longest, squares)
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
    values, shift, scale = singles(arena, size), singles(arena, size), singles(arena, size)
    moved, slack = singles(arena, size), singles(arena, size)
    positions, vectors, mark = ints(arena, size), ints(arena, size // WIDTH), used(arena)
    moments = find_moments(arena, search.ranges, domains)
    error = rounding_error(width, side, _longest_column(moments.values, tile_side))
    for at in range(0, size, WIDTH):
        store(slack, at, splat(np.float32(np.nan), WIDTH))
        store(values, at, splat(np.float32(0), WIDTH))
        store(scale, at, splat(np.float32(0), WIDTH))
        store(shift, at, splat(np.float32(0), WIDTH))
        store(moved, at, splat(np.float32(0), WIDTH))
    for top in range(0, area, tile_side):
        for first in range(top, top + factor):
            line = values + _spot(first, tile_side, factor, pitch)
            for column in range(width):
                line[column] = moments.values[first + column * factor]
    for number in range(pools.size):
        position = pools.candidates[number]
        spot, inverse = _spot(position, tile_side, factor, pitch), moments.scale[position]
        away = 4 * ROUNDING * (side * moments.offset[position] + 1)
        is_known = away < 0.01
        shift[spot], scale[spot] = (
            (moments.shift[position], inverse) if is_known else (_ZERO, _ZERO)
        )
        moved[spot], positions[spot] = away if is_known else inf, position
        slack[spot] = error * inverse + 2 * away if is_known else 2.0
    count = 0
    for at in range(0, size, WIDTH):
        vectors[count] = at
        count += bits(load(slack, at, WIDTH) >= 0.0) != 0
    give_back(arena, mark)
    return Planes(values, scale, shift, moved, slack, positions, vectors, count, width, pitch)


@lean_inlined
def _refine(search: Search, planes: Planes, probes: Probes, row: int, at: int, mask: int) -> bool:
    """Those of the mask's domains that are in the range's pool, of the vector at this spot."""
    side, positions = search.ranges.side, planes.positions + at
    unseen = mask = mask & bits(load(positions, 0, WIDTH) < search.horizon[row])
    while unseen and is_classified(search.pools.classes):
        lane, unseen = lowest_bit(unseen), unseen & unseen - 1
        mask ^= (not in_class(search.pools.classes, row, positions[lane])) << lane
    to_unit = load(planes.scale, at, WIDTH), load(planes.shift, at, WIDTH)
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
                    limit = splat(np.float32(ceiling(search, row)), 1)
                    least = least_cosine(probes, row, limit, search.measure)[0]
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
