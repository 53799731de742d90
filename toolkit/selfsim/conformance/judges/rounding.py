"""What rounding can do to an error, a fit, a tie or a block's statistics."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from selfsim.conformance.judges.windows import largest
from selfsim_reference.rounding import BLOCK, contrast
from selfsim_spec.arrays import Floats
from selfsim_spec.conformance.messages import ROUNDINGS, Image, Precision
from selfsim_spec.images import COARSEST, FINEST, epsilon
from selfsim_spec.similarity import TOLERANCE

SKEWNESS_TOLERANCE = 1e-6


def spread(blocks: Floats) -> Floats:
    """Each block's standard deviation. A flat one, which is never divided by, gets infinity."""
    return np.where(contrast(blocks) == 0, np.inf, blocks.std(BLOCK))


@dataclass(frozen=True)
class Rounding:
    """Tolerances in grey units, for these pixels and this profile."""

    magnitude: float
    grey: float
    """For any error in float64."""
    slack: float
    """The most that may count as a tie, if it is measured on the whole image."""
    precision: Precision
    whole: bool
    """Whether the pixels are of an integer type."""

    @classmethod
    def of(cls, precision: Precision, *images: Image) -> Self:
        """Whole pixels count as reaching 255 at least, since code may centre them on mid-grey."""
        whole, ends = "int" in images[0].type, [(min(e.data), max(e.data)) for e in images]
        magnitude, span = largest(ends, 255 * whole), max(high - low for low, high in ends)
        grey = TOLERANCE * span + ROUNDINGS * float(np.finfo(precision).eps) * magnitude
        noise = 0.0 if whole else ROUNDINGS * epsilon(np.dtype(images[0].type)) * magnitude
        return cls(magnitude, grey, FINEST * span + noise, precision, whole)

    @property
    def single(self) -> bool:
        return self.precision == "float32"

    def mean(self, side: int) -> float:
        """The rounding of a long sum grows with the root of its length."""
        return self.grey * max(1, self.single * side / 8)

    def deviation(self, spreads: Floats) -> Floats:
        """In float32, sums of squares cancel where a block varies little for its size."""
        return self.grey * (1 + self.single * self.magnitude / spreads)

    def skewness(self, spreads: Floats) -> Floats:
        return SKEWNESS_TOLERANCE + self.deviation(spreads) / spreads

    def error(self, of_range: float, of_domains: Floats) -> Floats:
        """A fit stretches a domain, and its rounding with it."""
        return self.deviation(of_domains) * (1 + self.single * of_range / of_domains)

    def doubt(self, R: Floats, of_domains: Floats, sizes: Floats) -> Floats:
        """How far the errors may be off where they are compared. `sizes` are the domains' largest
        magnitudes, at which float pixels were rounded as they were averaged."""
        if self.single:
            return self.error(float(R.std(dtype=float)), of_domains)
        return np.asarray(contrast(R) * (1e-13 + (not self.whole) * 2**-50 * sizes / of_domains))

    def ties(self, R: Floats) -> tuple[float, float]:
        """The least and the most that may count as a tie for this range."""
        size = float(contrast(R))
        return FINEST * size, min(self.slack, COARSEST * size)
