"""The cosines of `probes` with 64 domains at a time, as a matrix product in 8 bits.

A probe p is rounded to q = Sp + δ, and `copies` holds a domain d as 128d + 127.5 + ε, where no
entry of ε exceeds 0.505. So their product is 128S · ⟨p, d⟩ + 127.5 · Σq, but for 128‖δ‖₂ +
0.505‖q‖₁. Sums wrap around in 16 bits, and S is small enough for the result to fit.
"""

import math
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span, ints, singles
from selfsim_optimized.simd import (
    Vec,
    absolute,
    bits,
    convert,
    largest,
    load,
    maximum,
    splat,
    store,
    total,
    view,
)
from selfsim_optimized.similarity.copies import rounded
from selfsim_optimized.similarity.pools import WORD
from selfsim_optimized.x86 import dot_bytes

_LARGEST_ENTRY, _LONGEST = 64, 208
_HALF = WORD // 2


class Screen(NamedTuple):
    """By row. Each int32 holds the same 16 bits twice, which is the quickest to spread."""

    probes: Span
    start: Span
    """−127.5 · Σq."""
    least: Span
    """The product that a domain must exceed."""
    unit: Span
    slack: Span
    """128S, and the most that rounding can take from a product."""


@lean_inlined
def twice(values: Vec) -> Vec:
    """The low half of an int32, in both halves."""
    return values & 0xFFFF | values << 16


@lean_inlined
def make_screen(arena: Span, directions: Span, rows: int, pixels: int) -> Screen:
    probes, start, least = ints(arena, rows * pixels // 2), ints(arena, rows), ints(arena, rows)
    unit, slack = singles(arena, rows), singles(arena, rows)
    for row in range(rows):
        peak = sums = sizes = errors = splat(np.float32(0), 16)
        for at in range(row * pixels, (row + 1) * pixels, 16):
            peak = maximum(peak, absolute(load(directions, at, 16)))
        scale = float(np.float32(min(_LARGEST_ENTRY / largest(peak), _LONGEST)))
        for at in range(row * pixels, (row + 1) * pixels, 16):
            exact = load(directions, at, 16)
            whole = convert(rounded(exact, scale), np.int8)
            store(probes, at >> 1, twice(convert(view(whole, np.int16), np.int32)))
            q = convert(whole, np.float32)
            sums, sizes, error = sums + q, sizes + absolute(q), q - exact * scale
            errors += error * error
        start[row], least[row] = twice(int(-127.5 * total(sums))), -1
        unit[row] = 128 * scale
        slack[row] = 128 * math.sqrt(total(errors)) + 0.505 * total(sizes) + 4
    return Screen(probes, start, least, unit, slack)


@lean_inlined
def require(screen: Screen, row: int, cosines: Vec) -> None:
    """From now on, only domains that may reach these cosines pass, for the rows from this one."""
    least = cosines * load(screen.unit, row, cosines) - load(screen.slack, row, cosines)
    store(screen.least, row, twice(convert(maximum(least + 1, 0.0), np.int32) - 1))


@lean_inlined
def _spread(values: Span, at: int) -> Vec:
    return view(splat(values[at], _HALF), np.int16)


@lean_inlined
def screen_rows(
    screen: Screen, coarse: Span, rows: Span, count: int, pairs: int, passed: Span
) -> None:
    """For each listed row, set the bits of the domains that pass. Rows go two at a time."""
    for entry in range(0, count, 2):
        row, other = rows[entry], rows[entry + 1]
        a, b = screen.probes + row * pairs, screen.probes + other * pairs
        of_a, of_b = _spread(screen.start, row), _spread(screen.start, other)
        for four in range(pairs >> 2):
            for step in range(4):
                domains = load(coarse, (4 * four + step) * WORD, WORD)
                of_a = dot_bytes(of_a, domains, _spread(a, 4 * four + step))
                of_b = dot_bytes(of_b, domains, _spread(b, 4 * four + step))
        passed[row] = bits(absolute(of_a) > _spread(screen.least, row))
        passed[other] = bits(absolute(of_b) > _spread(screen.least, other))
