"""Recognising shapes (Gdawiec & Domańska 2011, sections 5 and 6): methods, descriptions, twins.

A twin *describes* each shape once, and then measures distances between descriptions. Both twins
give the same descriptions, so a base that one of them built serves the other.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any, Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_spec import contour, margins
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import flag, one_of
from selfsim_spec.contour import Ring
from selfsim_spec.errors import ParameterError
from selfsim_spec.margins import Margins, Training
from selfsim_spec.pifs import Partition, Pifs, PifsParameters
from selfsim_spec.silhouettes import CORRECT, Greys, Orientation, Polarity, Ties, vanished_shape

Method: TypeAlias = Literal[
    "fdg", "neil-curtis", "coefficients", "mmva", "silhouette", "contour", "combined", "learned"
]


class _Needs(NamedTuple):
    parts: tuple[str, ...]
    """The fields of `Description` that a method compares."""
    mirror: bool = False
    """Whether a shape matches its mirror image, unless the user says."""
    ties: Ties = CORRECT


_FROM_THE_CODE = _Needs(("silhouettes", "codes"))
_NEEDS: dict[Method, _Needs] = {
    "fdg": _FROM_THE_CODE,
    "neil-curtis": _FROM_THE_CODE,
    "coefficients": _FROM_THE_CODE,
    "mmva": _FROM_THE_CODE,
    "silhouette": _Needs(("thumbnails",)),
    "contour": _Needs(("contour",), True),
    "combined": _Needs(("thumbnails", "contour", "hull"), True, contour.NEARLY_CORRECT),
    "learned": _Needs(("thumbnails", "contour", "hull", "margins"), True, contour.NEARLY_CORRECT),
}
METHODS = tuple(_NEEDS)
PAPER_METHODS = tuple(method for method in METHODS if _NEEDS[method] is _FROM_THE_CODE)
DEFAULT_METHOD: Method = "learned"

Division: TypeAlias = int | tuple[int, int]
PAPER_DIVISIONS = (1, 2, 4)
DEFAULT_DIVISION = 4
MAX_DIVISION = 8

SIDE = 128
"""The side of the normalised shape (reading 15), where the division goes into its 16 ranges."""

RANGE_SIZE = 8

MMVA_BINS = 5
"""The lengths, and the angles, of mapping vectors each fall into this many bins (section 7)."""

TIE_BREAK = 2.0**-40
"""Neil–Curtis adds this for each pixel where the silhouettes differ. It can only settle ties."""

DISTANCE_TOLERANCE = 1e-12
"""Distances from the same descriptions agree to this, relative to the larger of them and 1."""

REVISION = 1
"""Goes up whenever a description changes, so that saved indexes describe their masks again."""

Bytes: TypeAlias = NDArray[np.uint8]


@dataclass(frozen=True, init=False)
class ShapeParameters:
    """How shapes are described and compared."""

    method: Method
    division: tuple[int, int]
    """Rows and columns of sub-images. One number stands for both."""
    mirror: bool
    """Whether a shape matches its mirror image. Each method has its own default."""

    def __init__(
        self,
        method: Method = DEFAULT_METHOD,
        division: Division = DEFAULT_DIVISION,
        mirror: bool | None = None,
    ) -> None:
        method = one_of("method", method, METHODS)
        vars(self).update(
            method=method,
            division=PifsParameters(division=division).division,
            mirror=_NEEDS[method].mirror if mirror is None else flag("mirror", mirror),
        )
        if max(self.division) > MAX_DIVISION:
            raise ParameterError(
                f"division must be from 1 to {MAX_DIVISION}, not {division!r}: "
                "smaller sub-images have no room for a domain."
            )
        if not self.has_code and self.division != (DEFAULT_DIVISION, DEFAULT_DIVISION):
            raise ParameterError(
                f"The method {self.method!r} has no division. Leave it out, or use 'fdg'."
            )

    @property
    def has_code(self) -> bool:
        """Whether the method works from the PIFS with division."""
        return self.method in PAPER_METHODS

    @property
    def learns(self) -> bool:
        """Whether a distance depends on the rest of the base, and on its labels."""
        return "margins" in _NEEDS[self.method].parts

    @property
    def ties(self) -> Ties:
        """Which orientations the base holds."""
        return _NEEDS[self.method].ties

    @cached_property
    def partition(self) -> Partition:
        """The sub-images and ranges of the normalised shape, which fills them (reading 43)."""
        parameters = PifsParameters(RANGE_SIZE, division=self.division)
        return Partition(Partition((SIDE, SIDE), parameters).canvas, parameters)


_unused: Callable[[], Any] = partial(np.empty, 0, np.uint8)


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """One shape as a base holds it. What the method does not use is empty.

    There is a *view* for each orientation, and then for each one's mirror image if those match.
    A query takes the first view alone.
    """

    silhouettes: Bytes = field(default_factory=_unused)
    """The normalised shapes, (views, rows, columns / 8), the leftmost pixel in the lowest bit."""
    codes: Bytes = field(default_factory=_unused)
    """Each range's domain row, domain column and mapping, (views, M, 3)."""
    thumbnails: Bytes = field(default_factory=_unused)
    """The pixels of the object in each range of the normalised shape, (views, 16, 16)."""
    contour: Ring = field(default_factory=_unused)
    """The ring along the contour, (1, points, numbers)."""
    hull: Ring = field(default_factory=_unused)
    """The ring around the convex hull, (1, points, numbers)."""
    margins: Margins = field(default_factory=_unused)
    """The statistics of the outline as it is, and as coarser pixels would show it, (2, numbers)."""


def layout(parameters: ShapeParameters) -> dict[str, tuple[type, tuple[int, ...]]]:
    """The parts of a description that a method uses, with the type and shape of one view."""
    (rows, columns), (down, across) = parameters.partition.shape, parameters.partition.grid
    every: dict[str, tuple[type, tuple[int, ...]]] = {
        "silhouettes": (np.uint8, (rows, columns // 8)),
        "codes": (np.uint8, (down * across, 3)),
        "thumbnails": (np.uint8, (down, across)),
        "contour": (np.int8, (contour.CONTOUR_POINTS, contour.CONTOUR_NUMBERS)),
        "hull": (np.int8, (contour.HULL_POINTS, contour.HULL_NUMBERS)),
        "margins": (np.int16, (margins.NUMBERS,)),
    }
    return {part: every[part] for part in _NEEDS[parameters.method].parts}


def check_visible(description: Description) -> Description:
    """Reading 15: a shape that leaves nothing to compare is refused."""
    if not any(
        np.count_nonzero(part[:1]) for name, part in vars(description).items() if name != "codes"
    ):
        raise vanished_shape()
    return description


def codes_fit(codes: Bytes, partition: Partition) -> bool:
    """Whether every entry of these views names a mapping, and a domain in its own sub-image."""
    sub_shape = np.array(partition.sub_shape)
    first = partition.ranges // sub_shape * sub_shape
    last = np.column_stack([first + sub_shape - 2 * RANGE_SIZE, np.full(len(first), 3)])
    return bool((codes.min(axis=0)[:, :2] >= first).all() and (codes.max(axis=0) <= last).all())


def binary_code(entries: NDArray[Any], partition: Partition) -> Pifs:
    """One view of `Description.codes` as a PIFS, with a7 = 1 and a8 = 0."""
    ones = np.ones(len(entries))
    return Pifs(partition, entries[:, :2], entries[:, 2], ones, 0 * ones, pixel_type="bool")


class Matcher(Protocol):
    def __call__(self, queries: Sequence[Description], k: int | None = None) -> Floats:
        """The distance from each query to each shape of a base, (queries, shapes).

        If only the `k` least of a row are wanted, a greater one may be any number above those.
        """


class ShapeTwin(Protocol):
    """What both twins offer. A mask is a checked, C-ordered bool array that is True somewhere."""

    def binarise(self, picture: Greys, polarity: Polarity) -> Bools:
        """Step 1: True on the object of a grey picture (readings 17 and 40)."""

    def remove_specks(self, mask: Bools) -> Bools:
        """Step 1: the object without stray specks (reading 41). May return `mask` itself."""

    def count_parts(self, mask: Bools) -> int:
        """How many connected parts of the object are not specks."""

    def correct_orientations(self, mask: Bools, ties: Ties = CORRECT) -> list[Orientation]:
        """Step 2: definition 13, in the order of reading 42."""

    def normalise(self, mask: Bools, turn: Orientation, size: tuple[int, int]) -> Bools:
        """Steps 3 and 4: the turned object on a grid of `size`, whose sides are multiples of 8."""

    def encode_shape(self, normalised: Bools, parameters: ShapeParameters) -> Pifs:
        """Step 4: the binary PIFS with division of a shape of `parameters.partition.shape`."""

    def graph_distance(self, first: Bools, second: Bools) -> float:
        """Step 6: eq. 23, for two adjacency matrices of one size."""

    def describe(
        self, masks: Iterable[Bools], parameters: ShapeParameters, queries: bool = False
    ) -> list[Description]:
        """Drop each mask's specks, and take it through steps 2 to 4. Queries need only one view."""

    def matcher(
        self,
        base: Sequence[Description],
        parameters: ShapeParameters,
        n_jobs: int | None = None,
        training: Training | None = None,
    ) -> Matcher:
        """Steps 5 and 6. Without `training`, each shape of the base is a class of its own."""

    def margin_metric(self, stored: Margins, classes: Ints) -> Callable[[Margins], Floats]:
        """From the first views of queries' margins to a base's, which are (shapes, 2, numbers)."""
