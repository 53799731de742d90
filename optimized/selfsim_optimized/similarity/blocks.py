"""Ranges and domains, prepared for the search.

A block is named by its position, top · side + left, which ascends in raster order. Whatever is
needed at every position comes from merging neighbouring windows, which doubles their width or
their height each time. Positions whose window leaves the tile mean nothing.

Each block is measured from its own first pixel and scaled by its own *gain*, a power of two that
brings its contrast between 1 and 2. So no pixel costs precision in a block that does not hold it.

The code here serves one tile, or several that are interleaved with one in each lane. It takes
their number from the lanes of a vector `like`, and does the same arithmetic either way.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, give_back, used
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    floor,
    halves,
    join,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
    view,
    where,
)
from selfsim_spec.images import COARSEST, FINEST, ROUNDINGS, TINY

DOUBLES = WIDTH // 2
"""The float64 lanes to work in."""

_EXPONENT = 0x7FF << 52


class Tile(NamedTuple):
    pixels: Span
    noise: Span
    """Of each pixel (reading 22)."""
    boxes: Span
    """The mean of the box at each position, for the factor that `shrink` was last given."""
    side: int
    depth: int
    """How many tiles are interleaved."""
    faint: float
    """No block with more contrast than this is flat."""


class Grid(NamedTuple):
    """Where the pixels of a block lie, from its first."""

    side: int
    step: int
    pitch: int


class Domains(NamedTuple):
    """The domains of one level."""

    boxes: Span
    gain: Span
    """By position, and 0 where the shrunk domain is flat."""
    grid: Grid
    factor: int
    places: int
    """Along each axis."""
    tile_side: int


class Ranges(NamedTuple):
    """Some ranges of one level, each in the units of its gain. A range's number here is its row."""

    centred: Span
    squares: Span
    """‖centred‖₂², and 0 for a flat range."""
    gain: Span
    mean: Span
    """In grey levels, like `noise`."""
    noise: Span
    tie: Span
    slack: Span
    """Readings 4 and 20. The slack is infinite for a flat range."""
    first: int
    rows: int
    side: int
    tile_side: int


@lean_inlined
def power_below(contrast: Vec) -> Vec:
    """1 / `gain_of`, but 0 for no contrast."""
    return view(view(contrast, np.int64) & _EXPONENT, np.float64)


@lean_inlined
def gain_of(contrast: Vec) -> Vec:
    return view((0x7FE << 52) - (view(contrast, np.int64) & _EXPONENT), np.float64)


@lean
def as_tile(arena: Span, pixels: Span, side: int, depth: int, epsilon: float) -> Tile:
    size = side * side * depth
    noise, most = doubles(arena, size), splat(0.0, DOUBLES)
    for at in range(0, size, DOUBLES):
        z = load(pixels, at, DOUBLES)
        rounding = absolute(z) * epsilon
        own = where((floor(z) == z) & (rounding <= 2.0), 0.0, rounding * ROUNDINGS)
        store(noise, at, own)
        most = maximum(maximum(own, absolute(z - pixels[0]) * (3 * FINEST)), most)
    return Tile(pixels, noise, doubles(arena, size), side, depth, largest(maximum(most, TINY)))


@lean
def shrink(tile: Tile, held: int, factor: int) -> None:
    """Bring `boxes` from the factor that it holds, or 0, to this one by halving (fig. 3)."""
    row, boxes = tile.side * tile.depth, tile.boxes
    if not 0 < held <= factor:
        held = 1
        store(boxes, tile.side * row, splat(tile.pixels[tile.side * row - 1], DOUBLES))
        for at in range(0, tile.side * row, DOUBLES):
            store(boxes, at, load(tile.pixels, at, DOUBLES))
    for merge in range(2 * lowest_bit(held), 2 * lowest_bit(factor)):
        reach = 1 << (merge >> 1)
        offset = reach * (row if merge & 1 else tile.depth)
        for at in range(0, (tile.side - reach + 1) * row - offset, DOUBLES):
            store(boxes, at, (load(boxes, at, DOUBLES) + load(boxes, at + offset, DOUBLES)) * 0.5)


@lean
def _extremes(tile: Tile, values: Span, side: int, step: int, low: Span, high: Span) -> int:
    """Of the side × side values, `step` apart, at each position. Returns where those end."""
    row, rounds = tile.side * tile.depth, lowest_bit(side)
    stop, least, most = (tile.side - step + 1) * row, values, values
    for merge in range(2 * rounds):
        offset = step * (row << merge if merge < rounds else tile.depth << merge - rounds)
        stop -= offset
        for at in range(0, stop, DOUBLES):
            store(low, at, minimum(load(least, at, DOUBLES), load(least, at + offset, DOUBLES)))
            store(high, at, maximum(load(most, at, DOUBLES), load(most, at + offset, DOUBLES)))
        least, most = low, high
    return stop


@lean_inlined
def flat_limit(contrast: Vec, noise: Vec) -> Vec:
    """Reading 2, from the block before it is shrunk."""
    return maximum(maximum(noise, contrast * FINEST), TINY)


@lean
def prepare_domains(arena: Span, tile: Tile, side: int, factor: int) -> Domains:
    """The domains of side `side · factor`, shrunk to `side`. `shrink` must have run."""
    size = tile.side * tile.side * tile.depth
    gain, mark = doubles(arena, size), used(arena)
    low, high = doubles(arena, size), doubles(arena, size)
    stop, faint = _extremes(tile, tile.boxes, side, factor, low, high), 0
    for at in range(0, stop, DOUBLES):
        contrast = load(high, at, DOUBLES) - load(low, at, DOUBLES)
        faint |= bits((contrast > 0.0) & (contrast <= tile.faint))
        store(gain, at, where(contrast > 0.0, gain_of(contrast), 0.0))
        store(high, at, contrast)
    if faint:
        noise, most, one = doubles(arena, size), doubles(arena, size), 1
        _extremes(tile, tile.noise, side * factor, one, low, noise)
        for at in range(0, _extremes(tile, tile.pixels, side * factor, one, low, most), DOUBLES):
            whole = load(most, at, DOUBLES) - load(low, at, DOUBLES)
            varies = load(high, at, DOUBLES) > flat_limit(whole, load(noise, at, DOUBLES))
            store(gain, at, where(varies, load(gain, at, DOUBLES), 0.0))
    give_back(arena, mark)
    grid = Grid(side, factor * tile.depth, factor * tile.side * tile.depth)
    return Domains(tile.boxes, gain, grid, factor, tile.side - side * factor + 1, tile.side)


@lean_inlined
def fourfold(a: Vec) -> Vec:
    """One value for each tile, beside each of four pixels."""
    return join(join(a, a), join(a, a))


@lean_inlined
def sum_of_four(a: Vec) -> Vec:
    low, high = halves(a)
    low, high = halves(low + high)
    return low + high


@lean_inlined
def _most_of_four(a: Vec) -> Vec:
    low, high = halves(a)
    low, high = halves(maximum(low, high))
    return maximum(low, high)


@lean_inlined
def _four_pixels(block: Span, grid: Grid, first: int, like: Vec) -> Vec:
    """Of a block, from number `first` on."""
    side, step, pitch = grid
    at = (first >> lowest_bit(side)) * pitch + (first & side - 1) * step
    third = at + (pitch if side == 2 else 2 * step)
    return join(
        join(load(block, at, like), load(block, at + step, like)),
        join(load(block, third, like), load(block, third + step, like)),
    )


@lean_inlined
def centre(block: Span, grid: Grid, gain: Vec, out: Span) -> tuple[Vec, Vec]:
    """Write (block − its mean) · gain. Returns the mean and the sum of squares of the result."""
    pixels, depth, origin = grid.side * grid.side, len(gain), load(block, 0, gain)
    origins, gains = fourfold(origin), fourfold(gain)
    sums = squares = splat(0.0, gains)
    for first in range(0, pixels, 4):
        values = (_four_pixels(block, grid, first, gain) - origins) * gains
        store(out, first * depth, values)
        sums += values
    mean = sum_of_four(sums) * (1 / pixels)
    for first in range(0, pixels, 4):
        values = load(out, first * depth, gains) - fourfold(mean)
        store(out, first * depth, values)
        squares += values * values
    return origin + mean / maximum(gain, 1e-308), sum_of_four(squares)


@lean_inlined
def position_of(ranges: Ranges, row: int) -> int:
    along, width = (ranges.first + row) * ranges.side, ranges.tile_side
    return (along & -width) * ranges.side + (along & width - 1)


@lean
def prepare_ranges(arena: Span, tile: Tile, side: int, first: int, count: int, like: Vec) -> Ranges:
    """`count` ranges, from number `first` on."""
    depth = len(like)
    each, grid = count * depth, Grid(side, depth, tile.side * depth)
    centred, squares = doubles(arena, each * side * side), doubles(arena, each)
    gains, means = doubles(arena, each), doubles(arena, each)
    noises, ties, slacks = doubles(arena, each), doubles(arena, each), doubles(arena, each)
    ranges = Ranges(
        centred, squares, gains, means, noises, ties, slacks, first, count, side, tile.side
    )
    for row in range(count):
        start, at = position_of(ranges, row) * depth, row * depth
        low = high = fourfold(load(tile.pixels, start, like))
        noisiest = splat(0.0, low)
        for pixel in range(0, side * side, 4):
            values = _four_pixels(tile.pixels + start, grid, pixel, like)
            low, high = minimum(low, values), maximum(high, values)
            noisiest = maximum(noisiest, _four_pixels(tile.noise + start, grid, pixel, like))
        contrast, noise = _most_of_four(high) + _most_of_four(0.0 - low), _most_of_four(noisiest)
        gain, varies = gain_of(contrast), contrast > flat_limit(contrast, noise)
        mean, sums = centre(tile.pixels + start, grid, gain, centred + at * side * side)
        slack = minimum(maximum(noise, contrast * FINEST), contrast * COARSEST)
        store(squares, at, where(varies, sums, 0.0))
        store(ties, at, contrast * gain * FINEST)
        store(slacks, at, where(varies, slack * gain, np.inf))
        store(gains, at, gain)
        store(means, at, mean)
        store(noises, at, noise)
    return ranges
