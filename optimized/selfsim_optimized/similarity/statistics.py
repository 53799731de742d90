"""The mean, deviation and skewness of the block at every position (eq. 11).

Windows grow by merging, so one sweep passes through every side. A window holds its mean as an
offset from its darkest pixel, and its higher moments in the units of its own gain (see `blocks`).
"""

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, give_back, used
from selfsim_optimized.simd import (
    Vec,
    count_bits,
    load,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
    where,
)
from selfsim_optimized.similarity.blocks import DOUBLES, Tile, flat_limit, gain_of, power_below

SPARE_VALUES = 2 * DOUBLES
_FIELDS = 7


@lean_inlined
def plane_size(tile: Tile) -> int:
    """The step in a table from one statistic to the next."""
    return tile.side * tile.side * tile.depth + SPARE_VALUES


@lean_inlined
def of_side(table: Span, tile: Tile, sides: int, side: int) -> Span:
    """One side's three planes in a table of these sides, which are the bits of an integer."""
    return table + 3 * plane_size(tile) * count_bits(sides & side - 1)


@lean_inlined
def _window(state: Span, size: int, at: int) -> Vec:
    """Its low, high, noise, mean, mean − low, second moment and third moment."""
    return (
        load(state, at, DOUBLES),
        load(state, at + size, DOUBLES),
        load(state, at + 2 * size, DOUBLES),
        load(state, at + 3 * size, DOUBLES),
        load(state, at + 4 * size, DOUBLES),
        load(state, at + 5 * size, DOUBLES),
        load(state, at + 6 * size, DOUBLES),
    )


@lean_inlined
def _merged(a: Vec, b: Vec) -> Vec:
    low, high = minimum(a[0], b[0]), maximum(a[1], b[1])
    gain = gain_of(high - low)
    mean_a, mean_b = (a[0] - low) + a[4], (b[0] - low) + b[4]
    unit_a, unit_b = power_below(a[1] - a[0]) * gain, power_below(b[1] - b[0]) * gain
    second_a, second_b = a[5] * unit_a * unit_a, b[5] * unit_b * unit_b
    thirds = a[6] * unit_a * unit_a * unit_a + b[6] * unit_b * unit_b * unit_b
    gap = (mean_b - mean_a) * gain
    second = (second_a + second_b) * 0.5 + gap * gap * 0.25
    third = thirds * 0.5 + gap * (second_b - second_a) * 0.75
    mean, offset = (a[3] + b[3]) * 0.5, (mean_a + mean_b) * 0.5
    return low, high, maximum(a[2], b[2]), mean, offset, second, third


@lean_inlined
def _keep(state: Span, size: int, at: int, window: Vec) -> None:
    for field in range(_FIELDS):
        store(state, at + field * size, window[field])


@lean
def fill_statistics(arena: Span, tile: Tile, sides: int, table: Span) -> None:
    mark, size, row = used(arena), plane_size(tile), tile.side * tile.depth
    state, stop, zero = doubles(arena, _FIELDS * size), tile.side * row, splat(0.0, DOUBLES)
    for at in range(0, size, DOUBLES):
        z, noise = load(tile.pixels, at, DOUBLES), load(tile.noise, at, DOUBLES)
        _keep(state, size, at, (z, z, noise, z, zero, zero, zero))
    side = 1
    while side <= sides:
        planes = of_side(table, tile, sides, side)
        for at in range(0, stop if sides & side else 0, DOUBLES):
            low, high, noise, mean, _, second, third = _window(state, size, at)
            contrast, deviation = high - low, sqrt(second)
            skewness = where(
                contrast > flat_limit(contrast, noise), third / (second * deviation), 0.0
            )
            store(planes, at, mean)
            store(planes, at + size, deviation * power_below(contrast))
            store(planes, at + 2 * size, skewness)
        for merge in range(2 if 2 * side <= sides else 0):
            offset = side * (row if merge else tile.depth)
            stop -= offset
            for at in range(0, stop, DOUBLES):
                both = _merged(_window(state, size, at), _window(state, size, at + offset))
                _keep(state, size, at, both)
        side *= 2
    give_back(arena, mark)
