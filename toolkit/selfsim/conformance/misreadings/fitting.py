"""Misreadings of shrinking, the fit and Err. Each is a wrong form of one reference function.

It gets the right function as its first argument, and its docstring is what the user is told.
"""

from typing import Any

import numpy as np

from selfsim.conformance.misreadings.swapping import Swaps, instead_of
from selfsim.conformance.twins import Pixels, Twin
from selfsim_reference.rounding import BLOCK, contrast
from selfsim_reference.similarity.blocks import box_means
from selfsim_reference.similarity.fitting import best_fit, err, norm
from selfsim_reference.similarity.pools import statistics
from selfsim_reference.similarity.protocol import coefficients
from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import ErrorMeasure

_IN_DOMAINS_ONLY: Swaps = {statistics: lambda _, blocks: statistics(blocks)}
"""A slip in shrinking does not reach the means of eq. 11."""


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def decimation(right: Any, image: Floats, factor: int) -> Floats:
    """Domains are shrunk by keeping one pixel of each box. Section 3 averages the box."""
    return image[..., : image.shape[-2] - factor + 1, : image.shape[-1] - factor + 1] / 1.0


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def integer_shrinking(right: Any, image: Floats, factor: int) -> Any:
    """Domains are shrunk with integer division, which drops the fraction of each mean. Keep the
    means as floating-point numbers (section 3)."""
    return np.floor(right(image, factor))


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def rounded_shrinking(right: Any, image: Floats, factor: int) -> Any:
    """Shrunk domains are rounded to whole numbers, as a library that resizes images does. Keep the
    means as floating-point numbers (section 3)."""
    return np.floor(right(image, factor) + 0.5)


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def shrinking_to_even(right: Any, image: Floats, factor: int) -> Any:
    """Shrunk domains are rounded to whole numbers, with halves going to the even one. Keep the
    means as floating-point numbers (section 3)."""
    return np.rint(right(image, factor))


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def sums_in_8_bits(right: Any, image: Floats, factor: int) -> Any:
    """The sum of each box is held in 8 bits, and overflows. Convert the pixels first."""
    return right(image, factor) * factor**2 % 2**8 / factor**2


@instead_of(box_means, also=_IN_DOMAINS_ONLY)
def sums_in_16_bits(right: Any, image: Floats, factor: int) -> Any:
    """The sum of each box is held in 16 bits, and overflows. A box of 32 × 32 pixels of 255
    already needs 18."""
    return right(image, factor) * factor**2 % 2**16 / factor**2


def _error(residual: Floats, error: ErrorMeasure) -> Floats:
    return np.sqrt(norm(residual**2)) if error == "rms" else norm(residual)


def _fitted(R: Floats, D: Floats, error: ErrorMeasure) -> tuple[Floats, Floats]:
    a, b = best_fit(R / 1.0, D, error)
    return a[..., None, None], b[..., None, None]


def _with_slope(message: str, change: Any, then_b: bool = True) -> Any:
    """The misreading that changes a, and then finds b for it or keeps the b of the right a."""

    def line(R: Floats, D: Floats, error: ErrorMeasure) -> tuple[Floats, Floats]:
        a, b = _fitted(R, D, error)
        changed = change(a, D)
        return changed, b + then_b * (a - changed) * D.mean(BLOCK, keepdims=True)

    def wrong(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Floats:
        a, b = line(R, D, error)
        return _error(R - a * D - b, error)

    wrong.__doc__ = message
    in_fit = {coefficients: lambda _, *pair: tuple(each.item() for each in line(*pair))}
    return instead_of(err, also=in_fit)(wrong)


_UNLIMITED = "The features put no limit on a (reading 1)."
clamped = _with_slope(f"a is clamped to ±1. {_UNLIMITED}", lambda a, _: a.clip(-1, 1))
clamped_after_b = _with_slope(
    f"a is clamped to ±1 after b is found. {_UNLIMITED}", lambda a, _: a.clip(-1, 1), False
)
contracting = _with_slope(
    f"a is clamped to ±0.99, as a7 is in a PIFS. {_UNLIMITED}", lambda a, _: a.clip(-0.99, 0.99)
)
positive = _with_slope(f"A negative a is set to 0. {_UNLIMITED}", lambda a, _: a.clip(0))
from_0_to_1 = _with_slope(f"a is clamped to [0, 1]. {_UNLIMITED}", lambda a, _: a.clip(0, 1))
mixed_divisors = _with_slope(
    "a is too small by (n − 1)/n: the variance divides by n − 1, and the covariance by n.",
    lambda a, D: a * (1 - 1 / D.shape[-1] ** 2),
)
mixed_divisors_too = _with_slope(
    "a is too large by n/(n − 1): the covariance divides by n − 1, and the variance by n.",
    lambda a, D: a / (1 - 1 / D.shape[-1] ** 2),
)
flat_gives_one = _with_slope(
    "A flat domain gets a = 1. It should get a = 0 (reading 2).",
    lambda a, D: np.where(contrast(D)[..., None, None] == 0, 1.0, a),
)


@instead_of(err)
def flat_left_out(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Flat domains never win: they are skipped, or their Err is NaN. They take part with a = 0
    (reading 2)."""
    return np.where(contrast(D) == 0, np.inf, right(R, D, error))


@instead_of(err)
def flat_is_perfect(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """A flat domain gets an Err of 0. It is fitted with a = 0, like any other (reading 2)."""
    return np.where(contrast(D) == 0, 0.0, right(R, D, error))


@instead_of(err)
def second_division(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Err is divided by |R| a second time, as eq. 6 misprints it. The norm of eq. 4 is already a
    mean (reading 1)."""
    return right(R, D, error) / R.size


@instead_of(norm)
def no_division(right: Any, A: Floats) -> Any:
    """The norm is a sum. Eq. 4 divides it by the number of pixels."""
    return right(A) * A.shape[-1] * A.shape[-2]


@instead_of(err)
def sign_of_b(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Floats:
    """The residual is R − a·D′ + b, with the sign of b that eq. 6 misprints. It should be
    R − (a·D′ + b) (reading 1)."""
    a, b = _fitted(R, D, error)
    return _error(R - a * D + b, error)


@instead_of(err)
def as_printed(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Eq. 6 is taken as printed, with both misprints: a second division by |R| and the wrong sign
    of b (reading 1)."""
    return sign_of_b.swaps[err](right, R, D, error) / R.size


@instead_of(err)
def root_mean_square(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Err is the root mean square of the residual. Eq. 6 takes its mean absolute value
    (reading 1)."""
    return right(R, D, "rms" if error == "mae" else error)


@instead_of(err)
def mean_square(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Err is the mean square of the residual. Eq. 6 takes its mean absolute value (reading 1)."""
    return right(R, D, "rms") ** 2 if error == "mae" else right(R, D, error)


@instead_of(err)
def clipped_fit(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Floats:
    """a·D′ + b is clipped to the greys from 0 to 255. Eq. 6 takes it as it is."""
    a, b = _fitted(R, D, error)
    return _error(R - np.clip(a * D + b, 0, 255), error)


@instead_of(err)
def fitted_backwards(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """The range is fitted to the domain. Eq. 6 fits the domain to the range, so that Err is in the
    range's greys."""
    errors = [right(each, R / 1.0, error) for each in D.reshape(-1, *R.shape)]
    return np.reshape(errors, D.shape[:-2])


@instead_of(err)
def unit_greys(right: Any, R: Pixels, D: Floats, error: ErrorMeasure) -> Any:
    """The pixels are scaled to run from 0 to 1, as MATLAB's im2double does. The features are in the
    image's own grey levels."""
    return right(R, D, error) / (np.iinfo(R.dtype).max if R.dtype.kind in "iu" else 255)


@instead_of(err)
def turned_domains(right: Any, R: Floats, D: Floats, error: ErrorMeasure) -> Any:
    """Domains are also tried turned and reflected, as in fractal coding. The features take them
    only as they lie (reading 4)."""
    turns = (np.rot90(each, n) for each in (R, R.T) for n in range(4))
    return np.min([right(each, D, error) for each in turns], axis=0)


@instead_of(Twin.fit)
def b_before_a(right: Any, **pair: Any) -> Any:
    """a and b are swapped. a is the contrast, and b is the brightness (eq. 3)."""
    return right(**pair)[::-1]
