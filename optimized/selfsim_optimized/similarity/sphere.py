"""2×2 blocks as points on a sphere, filed so that near ones are quick to find.

A centred 2×2 block has three Hadamard coordinates, so blocks of length 1 lie on a sphere, and d
fits as well as −d. Domains are filed in a grid by two of their coordinates.

For a residual with the coordinates e, ‖·‖₁ = max(2‖e‖∞, ‖e‖₁). Under "lad", b takes away the second
term, and the best a leaves what the worst two coordinates leave, by Helly's theorem.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized import simd
from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    convert,
    counting,
    gather,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
    where,
)
from selfsim_optimized.similarity.blocks import Domains, Ranges
from selfsim_optimized.similarity.fitting import LAD, RMS

MARGIN = 4e-6
"""Covers some thirty float32 roundings of numbers up to 2."""

_SAMPLES = 32


class Axis(NamedTuple):
    """The outer cells go on for ever."""

    low: float
    scale: float
    cells: int


class Sphere(NamedTuple):
    points: Span
    """The three coordinates of the domain at each position, as planes."""
    entries: Span
    """The same of each entry, in planes twice as large: the candidates by cell, flat ones last."""
    positions: Span
    """Of each entry."""
    plane: int
    start: Span
    """Each cell's first entry."""
    down: Axis
    across: Axis
    is_turned: bool
    """Whether blocks are transposed, to keep most of them away from the rim."""


@lean_inlined
def on_sphere(a: Vec, b: Vec, c: Vec, d: Vec, gain: Vec) -> Vec:
    """The block [[a, b], [c, d]] or its negative, whichever has a last coordinate of 0 or more."""
    x = convert(((a - b) + (c - d)) * gain, np.float32)
    y = convert(((a - b) - (c - d)) * gain, np.float32)
    z = convert(((a - c) + (b - d)) * gain, np.float32)
    scale = 1.0 / simd.sqrt(maximum(x * x + y * y + z * z, 1e-30))
    scale = where(z < 0.0, 0.0 - scale, scale)
    return x * scale, y * scale, z * scale


@lean_inlined
def _gathered(pixels: Span, at: Vec, right: int, down: int, gain: Vec) -> Vec:
    a, d = gather(pixels, 0, at), gather(pixels, right + down, at)
    return on_sphere(a, gather(pixels, right, at), gather(pixels, down, at), d, gain)


@lean_inlined
def cell_of(axis: Axis, coordinate: Vec) -> Vec:
    cell = (coordinate - axis.low) * axis.scale
    return convert(minimum(maximum(cell, 0.0), axis.cells - 1), np.int32)


@lean_inlined
def _axis(sums: Vec, squares: Vec, cells: int) -> Axis:
    mean = total(sums) / _SAMPLES
    spread = 2.5 * sqrt(max(total(squares) / _SAMPLES - mean * mean, 1e-7))
    low = max(mean - spread, -1.0)
    return Axis(low, cells / (min(mean + spread, 1.0) - low), cells)


@lean_inlined
def _lay_grid(domains: Domains, candidates: Span, count: int) -> tuple[Axis, Axis, bool]:
    """Over where a sample of the candidates lies."""
    (_, right, down), lines, is_turned = domains.grid, int(sqrt(count / 4)) + 1, False
    while True:
        xs = ys = xx = yy = zz = splat(np.float32(0), WIDTH)
        for first in range(0, _SAMPLES, WIDTH):
            numbers = convert(counting(WIDTH) + first, np.float32) * (count / _SAMPLES)
            at = gather(candidates, 0, convert(numbers, np.int32))
            x, y, z = _gathered(domains.boxes, at, right, down, gather(domains.gain, 0, at))
            xs, ys, xx, yy, zz = xs + x, ys + y, xx + x * x, yy + y * y, zz + z * z
        if is_turned or total(xx) <= total(zz):
            return _axis(xs, xx, lines), _axis(ys, yy, 2 * lines), is_turned
        right, down, is_turned = down, right, True


@lean_inlined
def enter(sphere: Sphere, entry: int, position: int) -> None:
    sphere.positions[entry] = position
    for axis in range(3):
        sphere.entries[axis * 2 * sphere.plane + entry] = sphere.points[
            axis * sphere.plane + position
        ]


@lean_inlined
def file_domains(arena: Span, domains: Domains, candidates: Span, count: int) -> Sphere:
    """A counting sort, which keeps raster order within a cell."""
    lines, across, is_turned = _lay_grid(domains, candidates, count)
    plane, cells = domains.places * domains.tile_side + 5 * WIDTH + 16, lines.cells * across.cells
    points, cell_at, start = singles(arena, 3 * plane), ints(arena, plane), ints(arena, cells + 3)
    entries, positions = singles(arena, 6 * plane), ints(arena, 2 * plane)
    sphere = Sphere(points, entries, positions, plane, start, lines, across, is_turned)
    _, right, down = domains.grid
    right, down = (down, right) if is_turned else (right, down)
    for top in range(0, domains.places * domains.tile_side, domains.tile_side):
        for at in range(top, top + domains.places, WIDTH):
            block, gain = domains.boxes + at, load(domains.gain, at, WIDTH)
            a, b = load(block, 0, WIDTH), load(block, right, WIDTH)
            point = on_sphere(
                a, b, load(block, down, WIDTH), load(block, down + right, WIDTH), gain
            )
            for axis in range(3):
                store(points, axis * plane + at, point[axis])
            cell = cell_of(lines, point[0]) * across.cells + cell_of(across, point[1])
            store(cell_at, at, where(gain > 0.0, cell, cells))
    for cell_number in range(0, cells + 3, WIDTH):
        store(start, cell_number, splat(np.int32(0), WIDTH))
    for number in range(count):
        start[cell_at[candidates[number]] + 2] += 1
    before = 0
    for cell_number in range(2, cells + 3):
        before = start[cell_number] = before + start[cell_number]
    for number in range(count):
        position = candidates[number]
        entry = start[cell_at[position] + 1]
        start[cell_at[position] + 1] = entry + 1
        enter(sphere, entry, position)
    for entry in range(count, count + WIDTH):  # a vector may run past its run
        enter(sphere, entry, positions[count - 1])
    return sphere


@lean_inlined
def range_points(sphere: Sphere, ranges: Ranges, first: int) -> Vec:
    """Of the rows from this one on."""
    at = minimum(counting(WIDTH) + first, ranges.rows - 1) * 4
    right, down = (2, 1) if sphere.is_turned else (1, 2)
    return _gathered(ranges.centred, at, right, down, splat(1.0, WIDTH))


@lean_inlined
def entries_at(sphere: Sphere, at: int) -> Vec:
    entries, plane = sphere.entries + at, 2 * sphere.plane
    return load(entries, 0, WIDTH), load(entries, plane, WIDTH), load(entries, 2 * plane, WIDTH)


@lean_inlined
def _left_by_two(x: Vec, y: Vec, u: Vec, v: Vec) -> Vec:
    """The least that max(|x − au|, |y − av|) can be, or less if u and v are 0."""
    return absolute(x * v - y * u) / (absolute(u) + absolute(v) + 1e-30)


@lean_inlined
def sizes_of(point: Vec, domains: Vec, measure: int) -> Vec:
    """Of the residuals, but for `MARGIN`."""
    (x, y, z), (u, v, w) = point, domains
    minus_rho = -0.0 - multiply_add(x, u, multiply_add(y, v, z * w))
    p, q = absolute(multiply_add(minus_rho, u, x)), absolute(multiply_add(minus_rho, v, y))
    r = absolute(multiply_add(minus_rho, w, z))
    if measure == RMS:
        return simd.sqrt(p * p + q * q + r * r)
    most = maximum(p, maximum(q, r))
    if measure != LAD:
        return maximum(most + most, p + q + r)
    left = maximum(_left_by_two(x, y, u, v), _left_by_two(y, z, v, w))
    left = maximum(left, _left_by_two(z, x, w, u))
    return 2 * where(u * u + v * v + w * w > 0.5, left, most)
