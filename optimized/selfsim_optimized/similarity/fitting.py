"""The fit and its error in float64 (eqs. 5 and 6), the same on every processor and every route."""

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import Vec, absolute, fused, load, splat, sqrt, where
from selfsim_optimized.similarity.blocks import Domains, centre, fourfold, sum_of_four
from selfsim_spec.similarity import ErrorMeasure

MAE, RMS, LAD = range(3)
MEASURES: dict[ErrorMeasure, int] = {"mae": MAE, "rms": RMS, "lad": LAD}


@lean_inlined
def inverse_of(squares: Vec) -> Vec:
    return where(squares > 0.0, 1.0 / squares, 0.0)


@lean_inlined
def centre_domain(domains: Domains, position: int, out: Span, like: Vec) -> tuple[Vec, Vec]:
    """Write the centred D′. Returns its mean and 1 / its sum of squares, or 0 if it is flat."""
    at = position * len(like)
    mean, squares = centre(domains.boxes + at, domains.grid, load(domains.gain, at, like), out)
    return mean, inverse_of(squares)


@lean_inlined
def least_squares(r: Span, d: Span, pixels: int, inverse: Vec, measure: int) -> tuple[Vec, Vec]:
    """a and Err for two centred blocks."""
    four = fourfold(inverse)
    sums = load(r, 0, four) * load(d, 0, four)
    for at in range(len(four), pixels * len(inverse), len(four)):
        sums = fused(load(r, at, four), load(d, at, four), sums)
    a, sums = sum_of_four(sums) * inverse, splat(-0.0, four)
    for at in range(0, pixels * len(inverse), len(four)):
        e = fused(fourfold(-0.0 - a), load(d, at, four), load(r, at, four))
        sums += e * e if measure == RMS else absolute(e)
    error = sum_of_four(sums) * (1 / pixels)
    return a, sqrt(error) if measure == RMS else error
