"""The constants of our default shape method, "learned". It is not in the papers.

A shape's *margin* is a list of statistics of its outline, from single teeth up to the whole form.
None of them depends on where the outline starts, or on its position, size, turn or handedness.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.arrays import Ints

Margins: TypeAlias = NDArray[np.int16]
"""The last axis has a margin's numbers."""

POINTS = 2048
SCALES = (2, 4, 8, 16, 32, 64, 128, 256, 512)
"""Half the arc of each chord, in points."""
WIDEST_STRIDE = 8
"""A scale k is measured at every (k / 4)-th point, but at no fewer than every eighth."""
GRAIN = 2**14
"""What is measured at a point is rounded to a whole number of 1 / `GRAIN`."""
QUANTILES = (0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 0.98)
DETAIL_QUANTILES = (0.25, 0.5, 0.75, 0.95)
FORM_POINTS, HARMONICS = 128, 8
"""The whole form is measured at this many points, up to this many waves."""
RING_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
FLOOR = 1e-3
"""Added to what can be zero, before a logarithm or a division."""

_AT_A_SCALE = (0.04,) * 7 + (0.3,) * 4 + (0.14, 0.14, 0.015, 0.35, 0.3, 0.24, 0.09, 0.04, 0.04)
_OF_THE_FORM = (0.04,) * 3 * HARMONICS + (0.045,) * 7 + (0.08, 0.08)
_OF_THE_RING = (0.9,) * 7 + (1.5,) * 10
SPREADS = _AT_A_SCALE * len(SCALES) + _OF_THE_FORM + _OF_THE_RING
"""About how much each statistic varies within a class. It is measured in this unit."""
NUMBERS = len(SPREADS)
STEPS = 32
"""A margin's numbers, whitened or not, are whole numbers of 1 / `STEPS` of a unit."""

COARSE_GRID = 0.4 + 0.3j
"""The second view redraws the outline on a grid that is turned, and half as fine."""
COARSE_SHARE = 0.2
"""The weight of the differences between the two views in the scatter."""
PRIOR_SHAPES, RIDGE = 3, 0.01
"""The scatter starts from the identity, worth this many shapes, and keeps this much of it."""
PULL = 0.6
"""A stored margin moves this share of the way to the mean of its class."""
LEAST_SQUARE = 0.1
"""Added to the mean square difference, so that equal outlines leave the holes to decide."""

WEIGHTS = (0.0, 0.1, 0.25, 0.4, 0.55, 0.7, 0.8, 0.9)
"""The weights of the margin that a base chooses among."""
USUAL_WEIGHT = 0.25
"""The weight where a base cannot choose, because no class has two shapes."""


class Training(NamedTuple):
    """What "learned" knows of a base besides its shapes."""

    classes: Ints
    """The class of each shape, numbered from 0 with none left out."""
    weight: float = USUAL_WEIGHT
    """The distance is combined^(1 − weight) × margin^weight."""
