"""Full-precision errors, and the tie rule (reading 30) for candidates that arrive in any order."""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import inlined
from selfsim_optimized.simd import load, splat, total
from selfsim_spec.arrays import Bools, Floats, Ints

ROUNDING = 1e-9
"""Far more than the relative rounding of a float64 sum over a block."""


class Standing(NamedTuple):
    """Each range's result so far. An error is the residual's length over the range's."""

    slack: Floats
    least: Floats
    error: Floats
    """The winner's."""
    winner: Ints
    """8 × domain + mapping: the first of the candidates seen that tie with `least`."""
    unsure: Bools
    """A candidate that was passed over may be the true winner: scan again."""
    max_contrast: float


@inlined
def bar(standing: Standing, i: int) -> float:
    """The largest error that can still win range i."""
    return float(standing.least[np.uint64(i)] + standing.slack[np.uint64(i)])


@inlined
def is_perfect(standing: Standing, i: int) -> bool:
    """Whether the winner ties with any least error, so that no later candidate can beat it."""
    return bool(standing.error[np.uint64(i)] <= standing.slack[np.uint64(i)])


@inlined
def _offer(standing: Standing, i: int, candidate: int, error: float) -> None:
    previous, was_perfect = standing.least[i], is_perfect(standing, i)
    standing.least[i] = min(previous, error)
    limit = bar(standing, i)
    untied = standing.error[i] > limit
    if error <= limit and (untied or candidate < standing.winner[i]):
        standing.winner[i], standing.error[i] = candidate, error
        # Either a forgotten candidate may still tie, or a skipped one may have a lower error.
        if (untied and previous <= limit) or (was_perfect and not is_perfect(standing, i)):
            standing.unsure[i] = True


@inlined
def evaluate(
    standing: Standing,
    i: int,
    transposed: bool,
    domain: int,
    r: Floats,
    r_length: float,
    d: Floats,
    d_length: float,
    part_size: int,
) -> None:
    """Offer range i the four flips of a domain. `r` and `d` are the two blocks, folded."""
    room, reach = r.shape[1], standing.max_contrast * d_length / r_length
    r_scale, d_scale = splat(1 / r_length, 4), 1 / d_length if d_length > 0 else 0.0
    even = odd_x = odd_y = odd = splat(0.0, 4)
    for at in range(0, part_size, 4):
        even += load(r, at, 4) * r_scale * load(d, at, 4)
        odd_x += load(r, room + at, 4) * r_scale * load(d, room + at, 4)
        odd_y += load(r, 2 * room + at, 4) * r_scale * load(d, 2 * room + at, 4)
        odd += load(r, 3 * room + at, 4) * r_scale * load(d, 3 * room + at, 4)
    e, x, y, o = total(even), total(odd_x), total(odd_y), total(odd)
    for flip in range(4):
        x_sign, y_sign = 1.0 - 2 * (flip == 1 or flip == 2), 1.0 - 2 * (flip >= 2)
        correlation = ((e + x_sign * x) + y_sign * (y + x_sign * o)) * d_scale
        u = min(max(correlation, -reach), reach)
        if u * (2 * correlation - u) < 1 - ROUNDING - bar(standing, i) * bar(standing, i):
            continue
        squares = splat(0.0, 4)  # summed afresh: the line above loses a small error in rounding
        for part in range(4):
            sign = (x_sign if part & 1 else 1.0) * (y_sign if part & 2 else 1.0)
            factor = splat(sign * u * d_scale, 4)
            for at in range(part * room, part * room + part_size, 4):
                residual = load(r, at, 4) * r_scale - factor * load(d, at, 4)
                squares += residual * residual
        mapping = 4 + (-flip & 3) if transposed else flip  # transposing swaps the two mirrors
        _offer(standing, i, 8 * domain + mapping, np.sqrt(total(squares)))
