"""The option `invariant` (reading 9).

The twins know only grey levels. So thresholds are multiplied by a unit on their way in, by
`SimilarityParameters.in_grey_levels`, and errors are divided by it on their way out.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import flag
from selfsim_spec.errors import ImageError
from selfsim_spec.similarity import Level, Matches

_BLOCK = 1 << 20  # pixels held as float64 at a time


class Spreads:
    """The standard deviations of several regions, whose finite values may come a few at a time."""

    def __init__(self, regions: int) -> None:
        self._counts, self._means, self._deviations = np.zeros((3, regions))

    def add(self, values: NDArray[Any], counts: Ints, regions: Ints) -> None:
        """`values` holds counts[0] of regions[0], then counts[1] of regions[1], and so on."""
        if not len(values):
            return
        starts = counts.cumsum() - counts
        lows = np.minimum.reduceat(values, starts).astype(float)
        spans = np.maximum.reduceat(values, starts) - lows
        scales = np.ldexp(1.0, np.frexp(spans)[1])  # they divide exactly, and keep squares in range

        def each(per_region: Floats) -> Floats:
            return per_region if len(counts) == 1 else per_region.repeat(counts)

        scaled = (values - each(lows)) / each(scales)
        means = np.add.reduceat(scaled, starts) / counts
        scaled -= each(means)
        deviations = np.sqrt(np.add.reduceat(scaled * scaled, starts) / counts) * scales

        # The variance of old and new values together: that within each, and that between them.
        new = counts / (self._counts[regions] + counts)
        gaps = lows + means * scales - self._means[regions]
        within = np.hypot(np.sqrt(1 - new) * self._deviations[regions], np.sqrt(new) * deviations)
        self._deviations[regions] = np.hypot(within, np.sqrt(new * (1 - new)) * gaps)
        self._means[regions] += new * gaps
        self._counts[regions] += counts

    def units(self) -> Floats:
        """Each region's standard deviation, or 1 if its values are all equal."""
        return np.where(self._deviations > 0, self._deviations, 1.0)


def grey_unit(values: NDArray[Any], invariant: bool) -> float:
    """The grey difference that counts as 1, for an image or a region with these finite values.

    It is their standard deviation if `invariant`. Otherwise, or if they are all equal, it is 1.
    """
    if not flag("invariant", invariant):
        return 1.0
    if not isinstance(values, np.ndarray) or values.dtype.kind not in "biuf" or not values.size:
        raise ImageError("The values must be a NumPy array of real numbers.")
    spreads, values = Spreads(1), values.ravel()
    for start in range(0, len(values), _BLOCK):
        block = values[start : start + _BLOCK]
        spreads.add(block, np.array([len(block)]), np.array([0]))
    return float(spreads.units()[0])


def in_units(found: dict[Level, Matches], unit: float) -> dict[Level, Matches]:
    """The matches with E_ijk and C_ij in this unit. a and b stay in grey levels."""
    if unit == 1:
        return found
    return {
        level: replace(matches, feature=matches.feature / unit, errors=matches.errors / unit)
        for level, matches in found.items()
    }
