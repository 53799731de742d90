"""The texture features that are ours and not the paper's: options, columns and protocol.

C_ij keeps one mean of what the search finds. The extended features keep more of it: the flat fit,
the winner's error against it, the winner's sign, and the fit of the overlapping domains that
reading 7 drops. Either kind can be measured at several scales. `docs/extended.md` defines each.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import flag, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.similarity import MAX_SIDE, MIN_SIDE, SimilarityParameters

Response: TypeAlias = Literal["none", "sign", "root", "gain", "grey"]
"""What z → αz + β does to a feature: nothing; times sign(α), |α|^ROOT or |α|; or the same."""

DEPTH = 3
"""Only this many range levels are described, the deepest. Others have too few ranges."""

SOFT = 0.01
"""Added to whatever could be 0 in a quotient, a root or a logarithm, so that no feature jumps.

Grey values are in standard deviations of the tile when it is added.
"""

ROOT = 0.25
"""Contrast is raised to this power. It evens out like a logarithm, but a flat tile gives 0."""

DIRECTIONS = {"horizontal": (0, 1), "falling": (1, 1), "vertical": (1, 0), "rising": (-1, 1)}
"""A step in (rows, columns) along each line. The near pool looks both ways along each."""

CIRCLES = {1: 1, 2: 1, 3: 2}
"""The radii of a pixel's circles, and how many rows and columns away their diagonal pixels lie."""

DIFFERENT = 1e-4
"""A pixel is brighter than another if it exceeds it by more than this, in the tile's deviations."""

TOLERANCE = 1e-6
"""Two right answers differ by at most this, for a tile whose span is 1."""


@dataclass(frozen=True)
class FeatureSet:
    """Which features a tile gives. `SimilarityFeatures` describes the options."""

    extended: bool = False
    rotation_invariant: bool = False
    scales: Sequence[int] = (1,)

    def __post_init__(self) -> None:
        for name in "extended", "rotation_invariant":
            object.__setattr__(self, name, flag(name, getattr(self, name)))
        if self.rotation_invariant and not self.extended:
            raise ParameterError(
                "rotation_invariant chooses among the extended features. "
                "Add --extended or extended=True."
            )
        given = list(self.scales) if np.iterable(self.scales) else []
        scales = {whole_number("A scale", scale, 1, MAX_SIDE // MIN_SIDE) for scale in given}
        if not scales or len(scales) < len(given) or any(scale & (scale - 1) for scale in scales):
            raise ParameterError(
                f"scales must be different powers of two, like (1, 2, 4), not {self.scales!r}."
            )
        object.__setattr__(self, "scales", tuple(sorted(scales)))

    @property
    def circular(self) -> bool:
        """Whether the ring and arc groups are measured: with any option beside `extended`."""
        return self.rotation_invariant or self.scales != (1,)


class Column(NamedTuple):
    name: str
    group: str
    definition: str
    response: Response = "none"
    steady: bool = True
    """Whether it hardly changes as the image turns. `rotation_invariant` keeps only these."""
    unit: str = "1"


def searched(parameters: SimilarityParameters, side: int) -> SimilarityParameters:
    """The search that is described: the deepest `DEPTH` range levels that the options allow."""
    last = parameters.levels(side)[-1][0]
    return replace(parameters, min_level=max(parameters.min_level, last - DEPTH + 1))


def shrunk(parameters: SimilarityParameters, side: int, scale: int) -> SimilarityParameters | None:
    """The search of a tile that is shrunk by `scale`, or None if it has no level left.

    Level i has ranges of side / 2^i pixels of the image at every scale.
    """
    last = min(parameters.levels(side)[-1][0], (side // scale).bit_length() - 2)
    return replace(parameters, max_level=last) if last >= parameters.min_level else None


def distances(range_side: int) -> list[int]:
    """How far the near pools and rings lie from a range: a pixel, half its side, three quarters.

    >>> distances(2), distances(4), distances(8)
    ([1], [1, 2, 3], [1, 4, 6])
    """
    return sorted({1, range_side // 2, 3 * range_side // 4})


def radii(side: int) -> list[int]:
    """The radii of the circles that fit into a tile."""
    return [radius for radius in CIRCLES if 2 * radius < side]


def columns(parameters: SimilarityParameters, side: int, circular: bool = False) -> list[Column]:
    """The extended features of a tile of this side, in order."""
    levels = searched(parameters, side).levels(side)
    range_levels = sorted({i for i, _ in levels})
    found = [
        Column("brightness", "brightness", "The mean grey level", "grey"),
        Column("brightness_skew", "brightness", "asinh of the skewness of range means", "sign"),
    ]
    for i in range_levels:
        found += _level_columns(i, side >> i)
    for i, j in levels:
        what = f"The mean share of the flat fit's error that the winner leaves, at level ({i}, {j})"
        # The least error of a 2×2 range among larger domains is mostly the pixel grid's rounding.
        steady = j == i or (j == i - 1 and side >> i > 2)
        found.append(Column(f"error_{i}_{j}", "error", what, steady=steady))
    if circular:
        for i in range_levels:
            found += _ring_columns(i, side >> i)
        for radius in radii(side):
            found += _arc_columns(radius)
    return found


_LEVEL = (
    Column("contrast", "contrast", "The fourth root of the mean flat-fit error", "root"),
    Column("contrast_spread", "contrast", "The root of the deviation of log contrast"),
    Column("contrast_skew", "contrast", "asinh of the skewness of log contrast"),
    Column("contrast_step", "contrast", "The root of the mean step of log contrast"),
    Column("contrast_split", "contrast", "The root of the deviation of log contrast less parent's"),
    Column("brightness_contrast", "brightness", "Correlation of mean and log contrast", "sign"),
    Column("brightness_contrast_step", "brightness", "The same correlation, of steps", "sign"),
    Column("error_contrast_step", "error", "Correlation of error and contrast steps", steady=False),
    Column("inverted", "sign", "The share of winners whose a is negative", steady=False),
)
_AROUND = (
    Column("axial", "neighbourhood", "Mean correlation along axes less diagonals", steady=False),
    Column("anisotropy", "neighbourhood", "The mean of the greatest correlation less the least"),
    Column("spread", "neighbourhood", "The deviation of the pool's mean correlation"),
    Column("contrast", "neighbourhood", "How the pool's mean correlation goes with log contrast"),
    Column("brightness", "neighbourhood", "How the pool's correlation goes with the mean", "sign"),
)
_RING = {
    "mean": "The mean correlation",
    "variation": "The root of the deviation, among directions, of the mean correlation",
    "best": "The mean root of 1 less the greatest correlation",
    "worst": "The mean of the least correlation",
}


def _level_columns(i: int, range_side: int) -> Iterator[Column]:
    for one in _LEVEL:
        yield one._replace(name=f"{one.name}_{i}", definition=f"{one.definition}, at level {i}")
    for far in distances(range_side):
        where = f"for ranges of level {i} and the eight domains {far} px from each"
        for name in DIRECTIONS:
            what = f"The mean correlation along the {name} line, {where}"
            yield Column(f"near_{name}_{i}_d{far}", "direction", what, steady=False)
        for one in _AROUND if far <= range_side // 2 else ():
            name, what = f"near_{one.name}_{i}_d{far}", f"{one.definition}, {where}"
            yield one._replace(name=name, definition=what, steady=one.steady and far == 1)


def _ring_columns(i: int, range_side: int) -> Iterator[Column]:
    for far in distances(range_side):
        where = f"for ranges of level {i} and the ring of domains {far} px from each"
        for name, what in _RING.items():
            yield Column(f"ring_{name}_{i}_d{far}", "ring", f"{what}, {where}")


def _arc_columns(radius: int) -> Iterator[Column]:
    pixels = f"The share of pixels whose circle of radius {radius} px has"
    for length in 1, 2, 3, 4, 8:
        what = f"{pixels} just one arc of {length} brighter pixels"
        yield Column(f"arc_{length}_d{radius}", "arc", f"{what}, averaged with that for darker")
    yield Column(f"arc_broken_d{radius}", "arc", f"{pixels} several brighter, or darker, arcs")
    for length in 1, 2, 3, 8:
        what = f"{pixels} just one arc of {length} brighter pixels, less that for darker"
        yield Column(f"arc_balance_{length}_d{radius}", "arc", what, "sign")


class ExtendedTwin(Protocol):
    """Our features, as each twin provides them. Tiles are given as to `tile_features`."""

    def shrink_tiles(self, pixels: NDArray[Any], corners: Ints, side: int, scale: int) -> Floats:
        """The mean of each box of scale × scale pixels: (tiles, side / scale, side / scale).

        It is rounded only once, so boxes with the same pixels in another order are equal.
        """

    def describe_tiles(
        self,
        pixels: NDArray[Any],
        corners: Ints,
        side: int,
        parameters: SimilarityParameters,
        circular: bool,
        n_jobs: int | None,
    ) -> Floats:
        """The values of `columns`, with a row for each tile. `parameters` are the `searched`."""
