"""The option `invariant` (reading 9).

The twins know only grey levels. So thresholds are multiplied by a unit on their way in, by
`SimilarityParameters.in_grey_levels`, and errors are divided by it on their way out.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from selfsim_spec.arrays import Floats
from selfsim_spec.similarity import Level, Matches

_BLOCK = 1 << 20  # pixels held as float64 at a time


def grey_unit(values: NDArray[Any], invariant: bool) -> float:
    """The grey difference that counts as 1, for an image or a region with these finite values.

    It is their standard deviation if `invariant`. Otherwise, or if they are all equal, it is 1.
    """
    if not invariant:
        return 1.0
    values, low = values.ravel(), float(values.min())
    span = float(values.max()) - low
    if span == 0:
        return 1.0
    scale = math.ldexp(1.0, math.frexp(span)[1])  # divides exactly, and keeps squares in range

    def blocks() -> Iterator[Floats]:
        for start in range(0, len(values), _BLOCK):
            yield (values[start : start + _BLOCK].astype(float) - low) / scale

    mean = math.fsum(block.sum() for block in blocks()) / len(values)
    variance = math.fsum(((block - mean) ** 2).sum() for block in blocks()) / len(values)
    return math.sqrt(variance) * scale


def in_units(found: dict[Level, Matches], unit: float) -> dict[Level, Matches]:
    """The matches with E_ijk and C_ij in this unit. a and b stay in grey levels."""
    if unit == 1:
        return found
    return {
        level: replace(matches, feature=matches.feature / unit, errors=matches.errors / unit)
        for level, matches in found.items()
    }
