"""Bounds on the size of the residual under "lad", in float32, with a domain in each lane.

Take any w with entries in [−1, 1], and its part w′ that is orthogonal to 1 and d. Every fit's
residual has the same product with w′, so its 1-norm is at least that over ‖w′‖∞, and ‖w′‖∞ ≤ 1 +
|mean w| + |⟨w, d⟩| · ‖d‖∞. The bound is good if w is near the signs of the best residual. So w is
the residual over a threshold, clipped, and Newton steps on Huber's loss move the fit to where w
needs no correction. The threshold narrows whenever it costs more than the correction.
"""

from math import inf

import numpy as np

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    least_lane,
    maximum,
    minimum,
    multiply_add,
    splat,
    sqrt,
    where,
)
from selfsim_optimized.similarity.groups import ROUNDING, Group, line_of, read

_STEPS, _NARROWING, _DAMPING = 20, 0.6, 0.22
_CLOSE = 0.9998
"""Bounds in this ratio are good enough."""


@lean_inlined
def _correlation_and_peak(group: Group) -> tuple[Vec, Vec]:
    """ρ and ‖d‖∞. Each line is summed on its own, here and below, as the margin assumes."""
    total = peak = zero = splat(np.float32(0), WIDTH)
    for line in range(group.lines):
        r, d, width = line_of(group, line)
        rho = other = zero
        for two in range(width >> 1):
            (x, y), (u, v) = (
                read(r, d, group.to_unit, 2 * two),
                read(r, d, group.to_unit, 2 * two + 1),
            )
            rho, other = multiply_add(x, y, rho), multiply_add(u, v, other)
            peak = maximum(peak, maximum(absolute(y), absolute(v)))
        total += rho + other
    return total, peak


@lean_inlined
def _clipped(r: Span, d: Span, to_unit: Vec, pixel: int, fit: Vec) -> Vec:
    (x, y), (minus_a, b, clip) = read(r, d, to_unit, pixel), fit
    e = multiply_add(minus_a, y, x - b)
    return minimum(maximum(e, -0.0 - clip), clip), y, e


@lean_inlined
def _products(group: Group, fit: Vec) -> Vec:
    """Of the clipped residual with 1, d and the residual itself."""
    zero = splat(np.float32(0), WIDTH)
    totals = zero, zero, zero
    for line in range(group.lines):
        along_1 = along_d = along_e = zero
        r, d, width = line_of(group, line)
        for two in range(width >> 1):
            w, y, e = _clipped(r, d, group.to_unit, 2 * two, fit)
            u, v, f = _clipped(r, d, group.to_unit, 2 * two + 1, fit)
            along_1 += w + u
            along_d += multiply_add(w, y, u * v)
            along_e += multiply_add(w, e, u * f)
        totals = totals[0] + along_1, totals[1] + along_d, totals[2] + along_e
    return totals


@lean_inlined
def _size_and_curvature(group: Group, fit: Vec) -> Vec:
    """The residual's 1-norm, and the sums of 1, d and d² where it is not clipped."""
    size = ones = firsts = seconds = splat(np.float32(0), WIDTH)
    for line in range(group.lines):
        r, d, width = line_of(group, line)
        for pixel in range(width):
            _, y, e = _clipped(r, d, group.to_unit, pixel, fit)
            is_inside = absolute(e) < fit[2]
            y = where(is_inside, y, 0.0)
            size, ones = size + absolute(e), ones + where(is_inside, splat(np.float32(1), y), 0.0)
            firsts, seconds = firsts + y, seconds + y * y
    return size, ones, firsts, seconds


@lean_inlined
def lad_bounds(group: Group, margin: Vec, limit: float, mask: int) -> tuple[Vec, Vec]:
    """It stops improving them for the mask's lanes once they cannot win, or are close."""
    side, (rho, peak) = group.side, _correlation_and_peak(group)
    share, sums, error = 1 / (side * side), side * side * ROUNDING, margin * (4 * side)
    guess = minimum(sqrt(maximum(1 - rho * rho, 1e-7)) * (0.8 * side), limit)
    minus_a, clip = -0.0 - rho, maximum(guess * (0.8 * share), 1e-12)
    b = lower = splat(np.float32(0), WIDTH)
    upper, damping = lower + inf, lower + _DAMPING
    for _ in range(_STEPS):
        along_1, along_d, along_e = _products(group, (minus_a, b, clip))
        inverse = 1.0 / clip
        product = (along_e + along_1 * b - along_d * (minus_a + rho)) * inverse
        tilt = absolute(along_1) * inverse * share + (absolute(along_d) * inverse + error) * (
            peak + margin
        )
        lower = maximum((product - 4 * error) / (tilt + 4 * margin + (1 + 4 * sums)), lower)
        mask &= bits((lower <= limit) & (lower < _CLOSE * upper))
        if not mask:
            break
        size, ones, firsts, seconds = _size_and_curvature(group, (minus_a, b, clip))
        upper = minimum(size * (1 + sums) + 4 * error, upper)
        limit = min(limit, upper[least_lane(upper, mask)])
        ones, seconds = ones + damping * (side * side), seconds + damping
        step = 1.0 / (ones * seconds - firsts * firsts)
        minus_a = minimum(maximum(minus_a - (ones * along_d - firsts * along_1) * step, -2.0), 2.0)
        b = minimum(maximum(b + (seconds * along_1 - firsts * along_d) * step, -1 / side), 1 / side)
        has_settled = tilt * size < 2 * (size - along_e * inverse)
        narrowing = where(has_settled, splat(np.float32(_NARROWING), WIDTH), 1.0)
        clip, damping = clip * narrowing, damping * narrowing
    return lower, upper + margin * side
