"""Correlating two real blocks at once with every place of a plane, in float32.

Only columns are transformed, with one in each lane. Each frequency is then correlated along its
row directly. That takes 2s multiplications for each place and block of side s, and not s². The two
blocks are the real and the imaginary part of one.

With u = 2⁻²⁴, each of the three transforms of w rows is off by 7u · log₂w at most, and the sums
along a row by 3su. All of that is relative to √(2s) times the longest column, if the blocks have
length 1.
"""

from math import cos, pi, sin, sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import WIDTH, Vec, load, lowest_bit, multiply_add, splat, store
from selfsim_optimized.similarity.groups import ROUNDING


class Fourier(NamedTuple):
    rows: int
    turns: Span
    """The cosine and the sine of each angle."""
    shuffled: Span
    """Where `transform` takes each row: its number with the bits reversed."""


class Complex(NamedTuple):
    real: Span
    imaginary: Span
    pitch: int


@lean_inlined
def rounding_error(rows: int, side: int, longest_column: float) -> float:
    return float(
        (21 * lowest_bit(rows) + 3 * side + 8) * ROUNDING * sqrt(2 * side) * longest_column
    )


@lean_inlined
def plan(arena: Span, rows: int) -> Fourier:
    turns, shuffled = singles(arena, 2 * rows), ints(arena, rows)
    shuffled[0] = 0
    for at in range(rows):
        turns[2 * at], turns[2 * at + 1] = cos(2 * pi * at / rows), sin(2 * pi * at / rows)
    for at in range(rows >> 1):
        shuffled[2 * at] = shuffled[at] >> 1
        shuffled[2 * at + 1] = shuffled[at] + rows >> 1
    return Fourier(rows, turns, shuffled)


@lean_inlined
def _turned(values: Complex, at: int, turn: Span) -> tuple[Vec, Vec]:
    x, y = load(values.real, at, WIDTH), load(values.imaginary, at, WIDTH)
    c, s = splat(turn[0], WIDTH), splat(turn[1], WIDTH)
    return multiply_add(x, c, -0.0 - y * s), multiply_add(y, c, x * s)


@lean_inlined
def _put(values: Complex, at: int, step: int, x: Vec, y: Vec, u: Vec, v: Vec) -> None:
    """The sum of x + iy and u + iv, and `step` further on their difference."""
    store(values.real, at, x + u)
    store(values.imaginary, at, y + v)
    store(values.real, at + step, x - u)
    store(values.imaginary, at + step, y - v)


@lean
def transform(fourier: Fourier, values: Complex, columns: int) -> None:
    """The discrete Fourier transform of each column, in place, from `shuffled` rows.

    Each pass joins four transforms into one. If the levels are odd, the first joins two.
    """
    rows, pitch, turns = fourier.rows, values.pitch, fourier.turns
    real, imaginary, odd = values.real, values.imaginary, lowest_bit(rows) & 1
    for row in range(0, rows * odd, 2):
        for at in range(row * pitch, row * pitch + columns, WIDTH):
            x, y = load(real, at, WIDTH), load(imaginary, at, WIDTH)
            u, v = load(real, at + pitch, WIDTH), load(imaginary, at + pitch, WIDTH)
            _put(values, at, pitch, x, y, u, v)
    for level in range(odd, lowest_bit(rows), 2):
        step = pitch << level
        for four in range(rows >> 2):
            within = four & (1 << level) - 1
            turn, first = within * rows >> level + 1, (4 * four - 3 * within) * pitch
            for at in range(first, first + columns, WIDTH):
                ax, ay = load(real, at, WIDTH), load(imaginary, at, WIDTH)
                bx, by = _turned(values, at + step, turns + 2 * turn)
                cx, cy = _turned(values, at + 2 * step, turns + turn)
                dx, dy = _turned(values, at + 3 * step, turns + 3 * turn)
                _put(values, at, 2 * step, ax + bx, ay + by, cx + dx, cy + dy)
                _put(values, at + step, 2 * step, ax - bx, ay - by, dy - cy, cx - dx)


@lean_inlined
def transform_plane(fourier: Fourier, plane: Span, out: Complex) -> None:
    """Upside down, which turns the convolution into a correlation and its inverse into itself."""
    for row in range(fourier.rows):
        to = fourier.shuffled[-row & fourier.rows - 1] * out.pitch
        for at in range(0, out.pitch, WIDTH):
            store(out.real, to + at, load(plane, row * out.pitch + at, WIDTH))
            store(out.imaginary, to + at, splat(np.float32(0), WIDTH))
    transform(fourier, out, fourier.rows)


@lean_inlined
def transform_blocks(fourier: Fourier, first: Span, second: Span, side: int, out: Complex) -> None:
    for row in range(fourier.rows):
        to, inside = fourier.shuffled[row] * out.pitch, (row < side) / fourier.rows
        for at in range(0, side, WIDTH):
            source = (row & side - 1) * side + at
            store(out.real, to + at, load(first, source, WIDTH) * inside)
            store(out.imaginary, to + at, load(second, source, WIDTH) * inside)
    transform(fourier, out, side)


@lean_inlined
def _multiply(sums: Vec, x: Vec, y: Vec, blocks: Complex, at: int) -> Vec:
    p, q = splat(blocks.real[at], WIDTH), splat(blocks.imaginary[at], WIDTH)
    xp, yq = multiply_add(x, p, sums[0]), multiply_add(y, q, sums[1])
    return xp, yq, multiply_add(x, q, sums[2]), multiply_add(y, p, sums[3])


@lean_inlined
def correlate(
    fourier: Fourier, plane: Complex, blocks: Complex, side: int, out: Complex, stop: Span
) -> None:
    """The product of each block with the plane at each place, from their transforms."""
    rows, zero = fourier.rows, splat(np.float32(0), WIDTH)
    for row in range(rows // 2 + 1):
        mirror = -row & rows - 1  # the plane is real, so it has the conjugate there
        for column in range(0, 0 if stop[0] else rows - side + 1, WIDTH):
            own = other = zero, zero, zero, zero
            for step in range(side):
                at = row * plane.pitch + column + step
                x, y = load(plane.real, at, WIDTH), load(plane.imaginary, at, WIDTH)
                own = _multiply(own, x, y, blocks, row * blocks.pitch + step)
                other = _multiply(other, x, y, blocks, mirror * blocks.pitch + step)
            to = fourier.shuffled[mirror] * out.pitch + column
            store(out.real, to, other[0] + other[1])
            store(out.imaginary, to, other[2] - other[3])
            to = fourier.shuffled[row] * out.pitch + column
            store(out.real, to, own[0] - own[1])
            store(out.imaginary, to, own[2] + own[3])
    transform(fourier, out, rows - side + 1)
