"""Partitioned iterated function systems with division (Gdawiec & Domańska 2011, sections 3, 4).

An image is padded to a *canvas* that divides into sub-images, and those into ranges. Ranges are
numbered in raster order over the whole canvas. A position is a (row, column) of the canvas; the
paper's x is the column and its y is the row.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import one_of, real_number, whole_number
from selfsim_spec.errors import ImageError, LimitError, ParameterError
from selfsim_spec.images import MAX_GREY, GreyImage

ISOMETRIES = (
    ((1, 0), (0, 1)),  # eq. 8: identity
    ((-1, 0), (0, 1)),  # eq. 8: left and right swapped
    ((-1, 0), (0, -1)),  # eq. 9: half turn
    ((1, 0), (0, -1)),  # eq. 9: top and bottom swapped
    ((0, 1), (1, 0)),  # the same four, each after a transposition
    ((0, -1), (1, 0)),
    ((0, -1), (-1, 0)),
    ((0, 1), (-1, 0)),
)
"""The mappings of a square, as matrices on (x, y), in the order that settles ties."""

MAX_CONTRAST = 0.99
"""The default limit on |a7| (reading 12)."""

MAX_RANGE_SIZE = 128
MAX_CANVAS_PIXELS = 2**28
"""The largest canvas, zoomed or not: 16,384 pixels square."""

MAX_MATRIX_RANGES = 2**15
"""The most ranges whose dependence graph is given as a matrix (1 GiB). Edges have no limit."""

PIXEL_TYPES = frozenset(np.dtype(code).name for code in "?bBhHiIqQefd")

Size: TypeAlias = tuple[int, int]
"""Rows and columns."""

Metric: TypeAlias = Callable[[Floats, Floats], float]


def _pair(name: str, value: Any) -> Size:
    pair = value if isinstance(value, tuple | list) and len(value) == 2 else (value, value)
    return whole_number(name, pair[0], 1), whole_number(name, pair[1], 1)


def _check_type(name: str, value: object, kind: type) -> None:
    if not isinstance(value, kind):
        raise ParameterError(f"{name} must be a {kind.__name__}, not {type(value).__name__}.")


@dataclass(frozen=True, init=False)
class PifsParameters:
    """How an image is cut up and searched (reading 11)."""

    range_size: int
    """The side of a range. A domain has twice this side."""
    domain_step: int
    """Pixels between domains, counted from each sub-image's corner."""
    isometries: int
    """The first 4 or all 8 of `ISOMETRIES`."""
    division: Size
    """Rows and columns of sub-images. One number stands for both."""
    max_contrast: float
    """The limit on |a7| in a grey code."""

    def __init__(
        self,
        range_size: int = 8,
        domain_step: int = 1,
        isometries: int = 4,
        division: int | Size = 1,
        max_contrast: float = MAX_CONTRAST,
    ) -> None:
        if real_number("max_contrast", max_contrast, positive=True) > 0.999:
            raise ParameterError(
                f"max_contrast must be at most 0.999, for decoding to end, not {max_contrast!r}."
            )
        vars(self).update(
            range_size=whole_number("range_size", range_size, 2, MAX_RANGE_SIZE),
            domain_step=whole_number("domain_step", domain_step, 1, MAX_CANVAS_PIXELS),
            isometries=one_of("isometries", isometries, (4, 8)),
            division=_pair("division", division),
            max_contrast=float(max_contrast),
        )


@dataclass(frozen=True)
class Partition:
    """Where the sub-images (definition 7) and ranges of an image of this shape lie."""

    shape: Size
    parameters: PifsParameters

    def __post_init__(self) -> None:
        _check_type("parameters", self.parameters, PifsParameters)
        vars(self).update(shape=_pair("shape", self.shape))
        size, (rows, columns) = self.parameters.range_size, self.parameters.division
        if min(self.sub_shape) < 2 * size:
            raise ImageError(
                f"A {self.shape[0]}×{self.shape[1]} image divided {rows}×{columns} has sub-images "
                f"too small for a domain of {2 * size}×{2 * size} pixels. "
                "Lower the range size or the division."
            )
        self.zoomed_canvas(1)

    @cached_property
    def sub_shape(self) -> Size:
        """The pixels of one sub-image: the fewest whole ranges that cover its share."""
        size, division = self.parameters.range_size, self.parameters.division
        height, width = (-(-self.shape[k] // (division[k] * size)) * size for k in (0, 1))
        return height, width

    @property
    def canvas(self) -> Size:
        """The shape of the padded image."""
        (height, width), (rows, columns) = self.sub_shape, self.parameters.division
        return rows * height, columns * width

    @property
    def grid(self) -> Size:
        """Rows and columns of ranges on the canvas."""
        size = self.parameters.range_size
        return self.canvas[0] // size, self.canvas[1] // size

    @property
    def ranges(self) -> Ints:
        """The top left corner of each range, shape (M, 2)."""
        return np.indices(self.grid, np.int64).reshape(2, -1).T * self.parameters.range_size

    @property
    def members(self) -> Ints:
        """The numbers of each sub-image's ranges, shape (N, M / N), both in raster order."""
        (down, across), (rows, columns) = self.grid, self.parameters.division
        numbers = np.arange(down * across).reshape(rows, down // rows, columns, across // columns)
        return numbers.swapaxes(1, 2).reshape(rows * columns, -1)

    def zoomed_canvas(self, zoom: int) -> Size:
        """The canvas at `zoom` times the resolution."""
        height, width = (side * whole_number("zoom", zoom, 1) for side in self.canvas)
        if height * width > MAX_CANVAS_PIXELS:
            raise LimitError(
                f"{height}×{width} pixels is over the limit of {MAX_CANVAS_PIXELS:,} for a PIFS. "
                "Crop the image or zoom less."
            )
        return height, width


@dataclass(frozen=True, eq=False)
class Pifs:
    """A PIFS with division (definitions 6 and 9): one transformation T of eq. 7 per range.

    Making one checks every entry and takes read-only copies, so kernels can trust a code.
    """

    partition: Partition
    domains: Ints = field(repr=False)
    """The top left corner of each range's domain on the canvas, shape (M, 2)."""
    mappings: Ints = field(repr=False)
    """Each range's index into `ISOMETRIES`."""
    contrast: Floats = field(repr=False)
    """a7."""
    brightness: Floats = field(repr=False)
    """a8, in the image's grey units."""
    low: float = 0.0
    """The darkest value of the encoded image."""
    span: float = 1.0
    """Its brightest value less its darkest."""
    pixel_type: str = "float64"
    """The NumPy type of its pixels."""

    def __post_init__(self) -> None:
        _check_type("partition", self.partition, Partition)
        count, parameters = self.partition.grid[0] * self.partition.grid[1], self.parameters
        last_mapping, far = parameters.isometries - 1, max(self.partition.canvas)
        vars(self).update(
            domains=_checked("domains", self.domains, np.int64, (count, 2), 0, far),
            mappings=_checked("mappings", self.mappings, np.int64, (count,), 0, last_mapping),
            contrast=_checked("contrast", self.contrast, np.float64, (count,), -1, 1),
            brightness=_checked(
                "brightness", self.brightness, np.float64, (count,), -4 * MAX_GREY, 4 * MAX_GREY
            ),
            low=float(_checked("low", self.low, np.float64, (), -MAX_GREY, MAX_GREY)),
            span=float(_checked("span", self.span, np.float64, (), 0, 2 * MAX_GREY)),
            pixel_type=one_of("pixel_type", self.pixel_type, sorted(PIXEL_TYPES)),
        )
        binary = (self.contrast == 1).all() and not self.brightness.any()
        if self.contractivity > parameters.max_contrast and not binary:
            raise ParameterError(
                f"contrast must be within ±{parameters.max_contrast}, the code's max_contrast."
            )
        sub_shape = np.array(self.partition.sub_shape)
        inside = self.domains - self.partition.ranges // sub_shape * sub_shape
        misplaced = (inside < 0) | (inside > sub_shape - 2 * parameters.range_size)
        misplaced |= inside % parameters.domain_step != 0
        if misplaced.any():
            raise ParameterError(
                f"The domain of range {misplaced.any(axis=1).argmax()} must lie in that range's "
                "sub-image, a whole number of domain steps from its corner."
            )

    @classmethod
    def found(cls, partition: Partition, image: GreyImage, *arrays: NDArray[Any]) -> "Pifs":
        """The code with the four arrays that a twin's search made, which need no checks."""
        for array in arrays:
            array.flags.writeable = False
        code, values = object.__new__(cls), (partition, *arrays, image.low, image.span)
        vars(code).update(zip(cls.__annotations__, (*values, image.dtype.name), strict=True))
        return code

    @property
    def parameters(self) -> PifsParameters:
        return self.partition.parameters

    @property
    def shape(self) -> Size:
        """The shape of the encoded image."""
        return self.partition.shape

    @property
    def contractivity(self) -> float:
        """The factor by which W contracts in the supremum norm: the largest |a7|."""
        return float(np.abs(self.contrast).max())

    def __len__(self) -> int:
        """M, the number of transformations (eq. 22)."""
        return len(self.mappings)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Pifs) and all(
            np.array_equal(value, vars(other)[name]) for name, value in vars(self).items()
        )

    def __reduce__(self) -> tuple[type["Pifs"], tuple[Any, ...]]:
        return Pifs, tuple(vars(self).values())  # a copy is checked and read-only too


def _checked(
    name: str, values: object, dtype: Any, shape: tuple[int, ...], low: float, high: float
) -> NDArray[Any]:
    array, whole = np.empty(0), dtype is np.int64
    with suppress(ValueError):  # rows that differ in length
        array = np.asarray(values)
    if array.dtype.kind in ("iu" if whole else "iuf") and array.shape == shape:
        copy: NDArray[Any] = np.array(array, dtype, order="C")
        if copy.min() >= low and copy.max() <= high:
            copy.flags.writeable = False
            return copy
    raise ParameterError(
        f"{name} must have shape {shape} and hold {'whole ' * whole}numbers "
        f"from {low:g} to {high:g}."
    )


class PifsTwin(Protocol):
    """What both twins offer. Images are C-ordered and fill the canvas, zoomed or not."""

    def encode(self, image: GreyImage, partition: Partition, n_jobs: int | None = None) -> Pifs:
        """The grey code of an image that has been padded to `partition.canvas`."""

    def apply(self, code: Pifs, image: Floats) -> Floats:
        """W(image), eq. 13."""

    def decode(self, code: Pifs, start: Floats, tolerance: float) -> Floats:
        """The first iterate of eq. 14 that is provably within `tolerance` of the attractor."""

    def normalised(self, code: Pifs) -> Floats:
        """a1 to a8 of each range on the unit cube, shape (M, 8)."""

    def distance(self, first: Pifs, second: Pifs, rho: Metric | None = None) -> float:
        """Eq. 17, for codes with the same grid and division. `rho` is Euclidean by default."""

    def dependence_edges(self, code: Pifs) -> Ints:
        """The edges (i, j) of definition 12 in lexicographic order, shape (E, 2)."""

    def dependence_matrix(self, code: Pifs) -> NDArray[np.bool_]:
        """The adjacency matrix of eq. 21, shape (M, M)."""
