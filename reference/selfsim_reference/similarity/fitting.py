"""Similarity testing (section 3): how well a domain, under a change of contrast and brightness,
can stand for a range.

R is a range and D a domain, already shrunk to the range's size. `BLOCK` names the last two axes,
a block's rows and columns. If D has an axis before them, one call tests many domains.
"""

import numpy as np

from selfsim_reference.rounding import BLOCK, centred, quotient, root_mean_square, stretched
from selfsim_reference.similarity.deviations import fit_absolute
from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import ErrorMeasure


def norm(A: Floats) -> Floats:
    """‖A‖, the mean absolute value of a block (eq. 4).

    >>> float(norm(np.array([[1.0, -2.0], [3.0, -6.0]])))
    3.0
    """
    return np.asarray(np.abs(A).mean(BLOCK))


def fit(R: Floats, D: Floats) -> tuple[Floats, Floats]:
    """The a and b that make a·D + b closest to R in least squares (reading 1).

    >>> a, b = fit(np.array([[1.0, 3.0], [5.0, 7.0]]), np.array([[0.0, 1.0], [2.0, 3.0]]))
    >>> float(a), float(b)
    (2.0, 1.0)
    """
    r, d = centred(R), centred(D)
    covariance, variance = (r * d).mean(BLOCK), (d * d).mean(BLOCK)
    a = quotient(covariance, variance)  # 0 for a flat domain, which has no contrast to scale
    return a, R.mean() - a * D.mean(BLOCK)


def best_fit(R: Floats, D: Floats, error: ErrorMeasure) -> tuple[Floats, Floats]:
    """The fit that goes with the error measure (reading 1)."""
    return fit_absolute(R, D) if error == "lad" else fit(R, D)


def err(R: Floats, D: Floats, error: ErrorMeasure = "mae") -> Floats:
    """Err(R, D) = ‖R − (a·D + b)‖ (eq. 6, as reading 1 corrects it).

    >>> float(err(np.array([[0.0, 2.0], [4.0, 10.0]]), np.array([[0.0, 0.0], [1.0, 1.0]])))
    2.0
    """
    R, D = centred(R), stretched(D)  # a and b undo this, so Err is the same but rounds less
    a, b = best_fit(R, D, error)
    residual = R - (a[..., None, None] * D + b[..., None, None])
    return root_mean_square(residual) if error == "rms" else norm(residual)
