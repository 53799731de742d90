"""One dot product that bounds a domain's error from below.

Let r and d be the range and the shrunk domain, centred and of length 1. The least-squares
residual is e = r − ρd with ρ = ⟨r, d⟩.

- Under "rms", ‖e‖₂² = 1 − ρ². The probe is r itself. This serves "lad" too, because no residual
  is shorter than e, and ‖·‖₁ ≥ ‖·‖₂.
- Under "mae", take s = sign(r), L = ‖r‖₁ and σ = ⟨s, d⟩ / L. Then ‖e‖₁ ≥ ⟨s, e⟩ = L(1 − ρσ), and
  ρσ ≤ (ρ + σ)² / 4 = ⟨p, d⟩² / 4 for the probe p = r + s / L.

Either way, a domain can only win if its cosine with the probe reaches `least_cosine`.
"""

from math import sqrt
from typing import NamedTuple

import numpy as np

from selfsim_optimized import simd
from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, singles
from selfsim_optimized.simd import Vec, absolute, convert, load, maximum, splat, store, total, where
from selfsim_optimized.similarity.blocks import Ranges
from selfsim_optimized.similarity.fitting import MAE


class Probes(NamedTuple):
    """A flat range has zeros."""

    ranges: Span
    """Each r, in float32."""
    directions: Span
    """Each probe, centred and of length 1, in float32."""
    slopes: Span
    gains: Span
    """1 / L and 2 / ‖p‖₂ of each."""


@lean
def make_probes(arena: Span, ranges: Ranges, measure: int) -> Probes:
    pixels = ranges.side * ranges.side
    units, directions = singles(arena, ranges.rows * pixels), singles(arena, ranges.rows * pixels)
    slopes, gains = singles(arena, ranges.rows), singles(arena, ranges.rows)
    for row in range(ranges.rows):
        shrink = 1 / sqrt(ranges.squares[row]) if ranges.squares[row] else 0.0
        sizes = signs = splat(0.0, 8)
        for at in range(row * pixels, (row + 1) * pixels, 8):
            r = load(ranges.centred, at, 8)
            sizes, signs = sizes + absolute(r), signs + where(r > 0.0, splat(1.0, 8), -1.0)
        spread, mean_sign = max(total(sizes) * shrink, 1.0), total(signs) / pixels
        weight = 1 / spread if measure == MAE else 0.0
        length = sqrt(
            1 + 2 * weight * spread + weight * weight * pixels * (1 - mean_sign * mean_sign)
        )
        for at in range(row * pixels, (row + 1) * pixels, 8):
            r = load(ranges.centred, at, 8) * shrink
            s = where(r > 0.0, splat(1.0, 8), -1.0) - mean_sign
            store(units, at, convert(r, np.float32))
            store(directions, at, convert((r + s * weight) * ((shrink > 0) / length), np.float32))
        slopes[row], gains[row] = (1 + 1e-6) / spread, 2 / length
    return Probes(units, directions, slopes, gains)


@lean_inlined
def least_cosine(probes: Probes, row: int, ceilings: Vec, measure: int) -> Vec:
    """For the rows from this one on. Negative where nothing may be discarded."""
    if measure == MAE:
        room = 1 - ceilings * load(probes.slopes, row, ceilings)
        return load(probes.gains, row, ceilings) * simd.sqrt(maximum(room, 0.0)) - 1e-6
    return simd.sqrt(maximum(1 - ceilings * ceilings * (1 + 1e-6), 0.0)) - 1e-6
