"""The exact least-absolute-deviation fit (eq. 5), by cutting planes.

With b at the median, the summed error f(a) is the upper half of the residuals r − a·d less their
lower half. Any other split into halves gives less, so each split is a line that f never falls
below, and f is the upper envelope of finitely many. A falling and a rising tangent meet below the
minimum; the tangent where they meet replaces one of them, until f itself passes through that point.
"""

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span

_CLOSED = 1e-14
"""A gap of this much per pixel between f and its lower bound is rounding."""


@lean
def _residual_of_rank(r: Span, d: Span, work: Span, count: int, a: float, rank: int) -> float:
    """Quickselect without branches, between the two halves of `work`."""
    source, other = work, work + count
    for at in range(count):
        source[at] = r[at] - a * d[at]
    while True:
        pivot: float = source[count * 5 // 13]
        below = above = 0
        for at in range(count):
            value = source[at]
            source[below] = other[above] = value
            below += value < pivot
            above += value > pivot
        if rank < below:
            count = below
        elif rank >= count - above:
            rank, count, source, other = rank - (count - above), above, other, source
        else:
            return pivot


@lean_inlined
def _tangent(r: Span, d: Span, work: Span, count: int, a: float) -> tuple[float, float]:
    """f(a) and a slope of f there."""
    median = _residual_of_rank(r, d, work, count, a, count // 2)
    value, slope, balance = 0.0, 0.0, 0
    on_median, their_sum = 0, 0.0
    for at in range(count):
        residual = r[at] - a * d[at] - median
        sign = int(residual > 0) - int(residual < 0)
        value += abs(residual)
        slope -= sign * d[at]
        balance += sign
        on_median += sign == 0
        their_sum += (sign == 0) * d[at]
    # Residuals on the median share out what makes the halves equal.
    return value, slope + balance * their_sum / on_median


@lean_inlined
def least_deviations(
    r: Span, d: Span, work: Span, count: int, a: float, inverse: float, give_up: float
) -> tuple[float, float, float]:
    """(a, b, Err) for two centred blocks of `count` pixels, from a first guess of a.

    `inverse` is 1 / ‖d‖₂². Err is infinity once it is known to exceed `give_up`.
    """
    falling = rising = (0.0, 0.0, 0.0)  # each tangent as (a, f(a), slope)
    floor = step = 0.0
    while True:
        value, slope = _tangent(r, d, work, count, a)
        if slope == 0 or value <= floor + _CLOSED * count:
            break
        if slope < 0:
            falling = a, value, slope
        else:
            rising = a, value, slope
        if falling[2] == 0 or rising[2] == 0:  # twice Newton's step, doubled until it overshoots
            step = 2 * step if step else -3 * slope * value / count * inverse
            a += step
            continue
        width = rising[0] - falling[0]
        along = (rising[1] - rising[2] * width - falling[1]) / (falling[2] - rising[2])
        floor = falling[1] + falling[2] * along
        if floor > (give_up + _CLOSED) * count:
            return a, 0.0, np.inf
        meeting = min(max(falling[0] + along, falling[0]), rising[0])
        if meeting == a:
            break
        a = meeting
    b = 0.0
    for rank in range(count // 2 - 1, count // 2 + 1):
        b += _residual_of_rank(r, d, work, count, a, rank) / 2
    return a, b, value / count
