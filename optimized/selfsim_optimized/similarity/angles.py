"""For `lanes`: which domains can win a 2×2 range, by their angles to it on the `sphere`.

At an angle θ from a range of length 1, the residual's size is sin θ under "rms", and from √2 to 2
times that under "mae". So a domain can only win if it is acceptable, or if its sin² θ is at most
twice the least. A vector holds two domains, each with a lane for every tile.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    bits,
    convert,
    halves,
    join,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    where,
)
from selfsim_optimized.similarity.blocks import DOUBLES, Ranges, position_of
from selfsim_optimized.similarity.fitting import RMS
from selfsim_optimized.similarity.pools import Pools, apart
from selfsim_optimized.similarity.sphere import MARGIN, on_sphere


class Angles(NamedTuple):
    """Each candidate takes `DOUBLES` places in a plane, and the last one comes twice."""

    points: Span
    """Three planes."""
    positions: Span
    squares: Span
    """cos² θ, for one range."""
    plane: int
    placed: int
    """How many candidates there are, or 0 for a level that is not sifted."""


@lean_inlined
def _point(block: Span) -> Vec:
    """Of a centred 2×2 block in each lane."""
    (a, b), (c, d) = halves(load(block, 0, WIDTH)), halves(load(block, WIDTH, WIDTH))
    return on_sphere(a, b, c, d, splat(1.0, DOUBLES))


@lean_inlined
def place_domains(arena: Span, pools: Pools, blocks: Span, step: int, count: int) -> Angles:
    """The first `count` candidates, whose centred blocks lie `step` apart."""
    plane = (count + 1) * DOUBLES
    points, positions = singles(arena, 3 * plane), ints(arena, plane)
    for place in range(count + 1 if count else 0):
        number = min(place, count - 1)
        point = _point(blocks + number * step)
        for axis in range(3):
            store(points, axis * plane + place * DOUBLES, point[axis])
        store(positions, place * DOUBLES, splat(pools.candidates[number], DOUBLES))
    return Angles(points, positions, singles(arena, plane), plane, count)


@lean_inlined
def _find_squares(angles: Angles, ranges: Ranges, row: int, pools: Pools) -> Vec:
    """Returns the largest in each tile."""
    x, y, z = _point(ranges.centred + row * 4 * DOUBLES)
    own, most = position_of(ranges, row), splat(np.float32(0), WIDTH)
    for at in range(0, pools.size * DOUBLES, WIDTH):
        cosine = join(z, z) * load(angles.points, at + 2 * angles.plane, WIDTH)
        cosine = multiply_add(join(y, y), load(angles.points, at + angles.plane, WIDTH), cosine)
        cosine = multiply_add(join(x, x), load(angles.points, at, WIDTH), cosine)
        if pools.overlap:
            cosine = where(apart(pools, own, load(angles.positions, at, WIDTH)), cosine, 0.0)
        store(angles.squares, at, cosine * cosine)
        most = maximum(cosine * cosine, most)
    low, high = halves(most)
    return maximum(low, high)


@lean_inlined
def list_close(
    angles: Angles, ranges: Ranges, row: int, pools: Pools, measure: int, acceptable: Vec, out: Span
) -> int:
    """List the places of the candidates that can win in some tile. Returns how many there are."""
    least = 1 + MARGIN - _find_squares(angles, ranges, row, pools)
    squares = load(ranges.squares, row * DOUBLES, DOUBLES)
    enough = convert(4 * acceptable * acceptable / squares, np.float32)
    sines = maximum(least, enough) * (1 if measure == RMS else 2)
    limit, own, first = where(squares > 0.0, 1 - MARGIN - sines, 2.0), position_of(ranges, row), 0
    while first < pools.size - 1 and not bits(apart(pools, own, load(pools.candidates, first, 1))):
        first += 1
    out[0], count = first * DOUBLES, 1  # a flat range takes the first of its pool
    for at in range((first + 1) * DOUBLES, pools.size * DOUBLES, DOUBLES):
        out[count] = at
        count += bits(load(angles.squares, at, DOUBLES) >= limit) != 0
    return count
