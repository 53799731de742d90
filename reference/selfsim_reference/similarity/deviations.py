"""The fit of `error="lad"`, which takes eq. 5 to the letter. Skip it on a first reading."""

import numpy as np

from selfsim_reference.rounding import BLOCK, quotient
from selfsim_spec.arrays import Floats


def fit_absolute(R: Floats, D: Floats) -> tuple[Floats, Floats]:
    """The a and b that minimise g(a, b) = ‖a·D + b − R‖ itself (eqs. 3 and 5).

    For a given a, the best b is the median of R − a·D. What is left is a convex function of a,
    so halving an interval by the sign of its slope finds the minimum to the last digit.
    """
    r, d = R.ravel(), D.reshape(*D.shape[:-2], R.size)
    d = d - np.median(d, axis=-1, keepdims=True)
    # Beyond ±reach, a·D alone is so large that the fit is worse than with a = 0.
    reach = quotient(2 * np.abs(r - r.mean()).mean(), np.abs(d).mean(axis=-1))
    low, high = -reach, reach
    side_of_median = np.repeat([-1, 1], R.size // 2)
    for _ in range(56):
        a = (low + high) / 2
        by_residual = np.argsort(r - a[..., None] * d, axis=-1)
        falling = np.take_along_axis(d, by_residual, axis=-1) @ side_of_median > 0
        low, high = np.where(falling, a, low), np.where(falling, high, a)
    return a, np.median(R - a[..., None, None] * D, axis=BLOCK)
