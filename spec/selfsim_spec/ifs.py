"""Iterated function systems in the Euclidean plane (Gdawiec & Domańska 2011, section 2).

A set is a float64 array of shape (n, 2), a point (x, y) in each row.

The twins share one computed number, `Ifs.contractivity`: grids that differed in their last bit
would round to other points. It is pinned to values worked by hand in `tests/spec`. `Ifs.radius`
only states a limit, and no twin computes with it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Protocol, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim_spec.arrays import Floats
from selfsim_spec.checks import real_number
from selfsim_spec.errors import LimitError, ParameterError

Method: TypeAlias = Literal["iteration", "chaos"]

MAX_FACTOR = 1 - 1e-9
"""The largest contractivity factor. A rotation written in decimals must not pass for less."""

MAX_MAPS = 4096
MAX_POINTS = 2**27
"""The most points in a result, or in one step towards it (2 GiB)."""

MAX_STEPS = 100_000
MAX_COORDINATE = 1e100

FINEST_CELL = 2.0**-29
"""The finest grid, as a share of the radius, or of 2⁻¹⁵ of the start's distance from the origin."""

SLOTS = 2**16
"""The chaos game draws one of this many slots, and each slot names a map."""

SPLITMIX = 0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB
"""The increment and the two multipliers of the SplitMix64 generator."""


def _numbers(values: ArrayLike, tail: tuple[int, ...], problem: str) -> Floats:
    """Finite numbers whose shape ends in `tail`, after one more axis."""
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ParameterError(problem) from error
    if (
        array.dtype.kind not in "iuf"
        or array.ndim == 0
        or array.shape[1:] != tail
        or not array.size
    ):
        raise ParameterError(problem)
    array = np.ascontiguousarray(array, np.float64)
    if not -MAX_COORDINATE <= array.min() <= array.max() <= MAX_COORDINATE:
        raise ParameterError(f"{problem} Each must be finite and within ±{MAX_COORDINATE:g}.")
    return array


def point_set(points: ArrayLike) -> Floats:
    """Check a finite, non-empty set of points: a member of the space H(X)."""
    return _numbers(points, (2,), "A set must be a non-empty array of (x, y) rows of numbers.")


def check_count(count: int, remedy: str) -> None:
    if count > MAX_POINTS:
        raise LimitError(f"That takes more than the limit of {MAX_POINTS:,} points. {remedy}")


@dataclass(frozen=True, init=False)
class AffineMap:
    """w(p) = matrix · p + offset."""

    matrix: tuple[tuple[float, float], tuple[float, float]]
    offset: tuple[float, float]
    weight: float | None
    """How often the chaos game picks this map, relative to the others."""
    name: str

    def __init__(
        self,
        matrix: ArrayLike,
        offset: ArrayLike = (0, 0),
        weight: float | None = None,
        name: str = "",
    ) -> None:
        problem = "A map needs a 2×2 matrix and an offset of 2 numbers."
        rows, shift = _numbers(matrix, (2,), problem).tolist(), _numbers(offset, (), problem)
        if len(rows) != 2 or len(shift) != 2:
            raise ParameterError(problem)
        vars(self).update(
            matrix=tuple(map(tuple, rows)),
            offset=tuple(shift.tolist()),
            weight=None if weight is None else real_number("weight", weight, positive=True),
            name=str(name),
        )


@dataclass(frozen=True, init=False)
class Ifs:
    """A finite set of contractions (definition 4). Any other map is refused by name."""

    maps: tuple[AffineMap, ...]
    name: str

    def __init__(self, maps: Iterable[AffineMap], name: str = "") -> None:
        vars(self).update(maps=tuple(maps), name=str(name))
        if not self.maps or not all(isinstance(w, AffineMap) for w in self.maps):
            raise ParameterError("An IFS needs one or more AffineMap(matrix, offset).")
        if len(self.maps) > MAX_MAPS:
            raise LimitError(f"An IFS may have {MAX_MAPS} maps, not {len(self.maps)}.")
        if len({w.weight is None for w in self.maps}) > 1:
            raise ParameterError("Some maps have a weight. Give one to every map or to none.")
        for number, (w, factor) in enumerate(zip(self.maps, self._factors, strict=True), 1):
            if factor > MAX_FACTOR:
                raise ParameterError(
                    f"Map {number}{f' ({w.name!r})' if w.name else ''} is not a contraction: it "
                    f"multiplies some distances by {factor:.6g}. Scale its matrix to below 1."
                )

    @property
    def coefficients(self) -> Floats:
        """A row (a, b, c, d, e, f) per map, for x′ = (ax + by) + e and y′ = (cx + dy) + f."""
        return np.array([[*w.matrix[0], *w.matrix[1], *w.offset] for w in self.maps])

    @cached_property
    def _factors(self) -> Floats:
        return np.asarray(np.linalg.norm([w.matrix for w in self.maps], ord=2, axis=(1, 2)))

    @property
    def contractivity(self) -> float:
        """The largest contractivity factor of any map."""
        return float(self._factors.max())

    @cached_property
    def _start(self) -> Floats:
        return np.asarray(
            np.linalg.solve(np.eye(2) - self.maps[0].matrix, self.maps[0].offset), float
        )

    @cached_property
    def radius(self) -> float:
        """The attractor lies within this distance of the first map's fixed point."""
        start = self._start
        moved = [math.dist(np.dot(w.matrix, start) + w.offset, start) for w in self.maps]
        return float(np.max(moved / (1 - self._factors)))


def check_reach(ifs: Ifs, tolerance: float) -> None:
    """Refuse a tolerance that needs too many steps, or too fine a grid (reading 32)."""
    s, radius = ifs.contractivity, ifs.radius
    if real_number("tolerance", tolerance, positive=True) >= radius:
        return
    finest = FINEST_CELL * max(radius, math.hypot(*ifs._start) / 2**15, 1 / MAX_COORDINATE)
    last_cell = math.sqrt(2) * (1 - s) / (1 + s) * tolerance
    if last_cell < finest or radius * ((1 + s) / 2) ** MAX_STEPS > tolerance:
        raise LimitError(
            f"A tolerance of {tolerance:g} is out of reach with a contractivity of {s:.9g}. "
            "Raise the tolerance, or play the chaos game for a number of points."
        )


class IfsTwin(Protocol):
    """What both twins offer. Their points agree bit for bit."""

    def contractivity_factors(self, ifs: Ifs) -> Floats:
        """The least s of eq. 3, for each map."""

    def hausdorff(self, first: Floats, second: Floats) -> float:
        """Eq. 2."""

    def hutchinson(self, ifs: Ifs, points: Floats) -> Floats:
        """Eq. 4: the images under the first map, then the second, and so on. Repeats stay."""

    def attractor(self, ifs: Ifs, tolerance: float) -> Floats:
        """Distinct points within `tolerance` of the attractor, sorted by x and then y."""

    def probabilities(self, ifs: Ifs) -> Floats:
        """How often the chaos game picks each map (reading 33)."""

    def chaos_game(self, ifs: Ifs, count: int, seed: int) -> Floats:
        """The `count` points that follow the first map's fixed point on a random orbit."""
