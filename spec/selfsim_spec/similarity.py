"""Similarity features (Janaszewski & Kącki 2007): parameters, results and the protocol.

Readings 1 to 10 and 20 to 23 are stated in `docs/spec/similarity.md`.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, Protocol, SupportsFloat, TypeAlias, get_args

from numpy.typing import ArrayLike, NDArray

from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.checks import flag, one_of, real_number, whole_number
from selfsim_spec.errors import ImageError, LimitError, ParameterError
from selfsim_spec.images import GreyImage, grey_array, grey_image

Variant: TypeAlias = Literal["pfa", "pfams", "pfaic", "pfamsc", "pfacms"]
ErrorMeasure: TypeAlias = Literal["mae", "rms", "lad"]
Level: TypeAlias = tuple[int, int]
"""(i, j): ranges have the side of the image over 2^i, and domains the side over 2^j."""


class Algorithm(NamedTuple):
    """What sets one variant apart."""

    steps: tuple[Literal["shift", "classify"], ...]
    """What is done to the list of all domains, in order, to make a range's pool (section 5)."""
    symbol: str
    """The paper's short name for its features, as in the testing set MSCT."""


ALGORITHMS: dict[Variant, Algorithm] = {
    "pfa": Algorithm((), "PF"),
    "pfams": Algorithm(("shift",), "MS"),
    "pfaic": Algorithm(("classify",), "C"),
    "pfamsc": Algorithm(("shift", "classify"), "MSC"),
    "pfacms": Algorithm(("classify", "shift"), "CMS"),
}
"""The table of variants. Every other list of them is derived from it."""

VARIANTS = tuple(ALGORITHMS)
SHIFTING = tuple(name for name in VARIANTS if "shift" in ALGORITHMS[name].steps)
CLASSIFYING = tuple(name for name in VARIANTS if "classify" in ALGORITHMS[name].steps)
ERROR_MEASURES: tuple[ErrorMeasure, ...] = get_args(ErrorMeasure)

STRIDES = {1: 16, 2: 8, 3: 4, 4: 2, 5: 1}
"""A stage keeps one in so many entries of a list of domains, from the first (reading 5)."""

MIN_SIDE, MAX_SIDE = 4, 4096

NO_DOMAIN = -1
"""The winner's row and column for a range that may see no domain (reading 8)."""

SKEWNESS_SLACK = 1e-8
"""This much is taken off bMax (reading 6)."""

TOLERANCE = 1e-8
"""Two right values of an Err differ by at most this share of the range's contrast."""


class Bounds(NamedTuple):
    """mMax, dMax and bMax of eq. 11. Infinity lifts a bound."""

    mean: float
    deviation: float
    skewness: float


@dataclass(frozen=True)
class SimilarityParameters:
    """The options of the five algorithms. An option that the variant does not use is refused."""

    min_level: int = 1
    """Nmin."""
    max_level: int | None = None
    """Nmax. None is the deepest level, whose ranges are 2×2."""
    acceptable_error: float = 0.0
    """AErr of eq. 8."""
    variant: Variant = "pfa"
    stage: int | None = None
    bounds: tuple[float, float, float] | None = None
    error: ErrorMeasure = "mae"
    invariant: bool = False
    """Measure features, AErr, mMax and dMax in standard deviations of the image (reading 9)."""

    def __post_init__(self) -> None:
        checked: dict[str, object] = {
            "min_level": whole_number("min_level", self.min_level, 1),
            "acceptable_error": real_number("acceptable_error", self.acceptable_error),
            "variant": one_of("variant", self.variant, VARIANTS),
            "error": one_of("error", self.error, ERROR_MEASURES),
            "invariant": flag("invariant", self.invariant),
        }
        if self.max_level is not None:
            checked["max_level"] = whole_number("max_level", self.max_level, self.min_level)
        self._check_use("stage", SHIFTING, "from 1 (every 16th domain) to 5 (every domain)")
        if self.stage is not None:
            checked["stage"] = whole_number("stage", self.stage, 1, len(STRIDES))
        self._check_use("bounds", CLASSIFYING, "as (mMax, dMax, bMax); choose_bounds finds some")
        if self.bounds is not None:
            checked["bounds"] = _checked_bounds(self.bounds)
        for name, value in checked.items():
            object.__setattr__(self, name, value)

    def _check_use(self, option: str, users: tuple[Variant, ...], how: str) -> None:
        given = getattr(self, option) is not None
        if self.variant in users and not given:
            raise ParameterError(f"The variant {self.variant!r} needs {option}: give it {how}.")
        if given and self.variant not in users:
            raise ParameterError(
                f"The variant {self.variant!r} does not use {option}. "
                f"Leave it out, or choose one of {', '.join(map(repr, users))}."
            )

    @classmethod
    def among(cls, options: Mapping[str, Any]) -> "SimilarityParameters":
        """The parameters that a mapping holds beside other things, such as a call's `locals()`."""
        return cls(**{name: options[name] for name in cls.__dataclass_fields__ if name in options})

    def in_grey_levels(self, unit: float) -> "SimilarityParameters":
        """The same search without `invariant`, if `unit` grey levels count as 1 (reading 9)."""
        if unit == 1 and not self.invariant:
            return self
        bounds = self.bounds and (self.bounds[0] * unit, self.bounds[1] * unit, self.bounds[2])
        return replace(
            self, acceptable_error=self.acceptable_error * unit, bounds=bounds, invariant=False
        )

    @property
    def stride(self) -> int:
        return 1 if self.stage is None else STRIDES[self.stage]

    def levels(self, side: int) -> list[Level]:
        """The features of an image of this side, in the paper's order (reading 3).

        >>> SimilarityParameters(min_level=3, max_level=4).levels(64)
        [(3, 3), (3, 2), (4, 4), (4, 3), (4, 2)]
        """
        deepest = side.bit_length() - 2
        last = deepest if self.max_level is None else self.max_level
        for name, level in ("min_level", self.min_level), ("max_level", last):
            if level > deepest:
                raise ParameterError(
                    f"{name} is {level}, but a side of {side} px has levels 1 to {deepest}. "
                    "Lower it, or use a larger image or tile."
                )
        first = self.min_level
        return [(i, j) for i in range(first, last + 1) for j in range(i, first - 2, -1)]


def _checked_bounds(bounds: tuple[float, float, float]) -> Bounds:
    try:
        named = dict(zip(("mMax", "dMax", "bMax"), bounds, strict=True))
    except (TypeError, ValueError):
        raise ParameterError(
            f"bounds must be three numbers (mMax, dMax, bMax), not {bounds!r}."
        ) from None
    return Bounds(*(real_number(name, value, finite=False) for name, value in named.items()))


def square_image(image: ArrayLike) -> GreyImage:
    """The image of `square_array`, as the twins take it."""
    return grey_image(square_array(image))


def square_array(image: ArrayLike) -> NDArray[Any]:
    """Check an image for which the paper's features exist."""
    checked = grey_array(image)
    rows, columns = checked.shape
    if rows != columns or rows & (rows - 1) or rows < MIN_SIDE:
        raise ImageError(
            f"The image is {rows}×{columns}, but it must be a square whose side is a power of two, "
            f"{MIN_SIDE} or more. Crop it, or let selfsim.SimilarityFeatures cover it with tiles."
        )
    if rows > MAX_SIDE:
        raise LimitError(
            f"The image's side is {rows} px, and the limit is {MAX_SIDE}. "
            "Let selfsim.SimilarityFeatures cover it with tiles."
        )
    return checked


def block_pair(range_block: ArrayLike, domain: ArrayLike) -> tuple[GreyImage, GreyImage]:
    """Check a range and a domain that is not smaller: squares with sides that are powers of two."""
    pair = grey_image(range_block), grey_image(domain)
    shapes = [block.pixels.shape for block in pair]
    if any(h != w or h & (h - 1) or not 2 <= h <= MAX_SIDE for h, w in shapes) or (
        shapes[1] < shapes[0]
    ):
        raise ImageError(
            f"The range is {shapes[0]} and the domain {shapes[1]}. Both must be squares whose "
            f"sides are powers of two from 2 to {MAX_SIDE}, and the domain must not be smaller."
        )
    return pair


class Fit(NamedTuple):
    """The best a·D′ + b for a range, and its Err (eqs. 5 and 6)."""

    a: float
    b: float
    error: float


class Statistics(NamedTuple):
    """The three numbers of eq. 11 for every block of one side, indexed by its top-left pixel."""

    mean: Floats
    deviation: Floats
    skewness: Floats


@dataclass(frozen=True, eq=False)
class Matches:
    """What the search found at one level. Entry [r, c] is the range in row r and column c."""

    feature: float
    """C_ij (eq. 10)."""
    errors: Floats = field(repr=False)
    """E_ijk (eqs. 7 to 9)."""
    domain_rows: Ints = field(repr=False)
    """The top pixel row of the winning domain, or `NO_DOMAIN`."""
    domain_columns: Ints = field(repr=False)
    """Its left pixel column, or `NO_DOMAIN`."""
    a: Floats = field(repr=False)
    b: Floats = field(repr=False)
    """The fit R ≈ a·D′ + b, in the image's own grey units even under `invariant`."""


class SimilarityTwin(Protocol):
    """The first paper, as each twin provides it. Ranges are numbered from 0 in raster order.

    A twin works in grey levels alone. Its caller applies `invariant`, with `in_grey_levels`.
    """

    def norm(self, block: Floats, /) -> SupportsFloat:
        """Eq. 4."""

    def similarity_test(
        self, range_block: GreyImage, domain: GreyImage, error: ErrorMeasure
    ) -> Fit:
        """Shrink the domain to the range, fit it and measure Err (eqs. 3 to 6)."""

    def block_statistics(self, image: GreyImage, side: int) -> Statistics:
        """Mean, deviation and skewness at every position, in grey units (eq. 11)."""

    def domain_pool(
        self, image: GreyImage, parameters: SimilarityParameters, level: Level, k: int
    ) -> Ints:
        """The raster numbers of the domains that range k may see, ascending (section 5)."""

    def error_map(
        self, image: GreyImage, parameters: SimilarityParameters, level: Level, k: int
    ) -> Floats:
        """Err of range k against the domain at every position, whether it may see it or not."""

    def search(
        self, image: GreyImage, parameters: SimilarityParameters, n_jobs: int | None
    ) -> dict[Level, Matches]:
        """Every level's matches, in the paper's order (eqs. 7 to 10)."""

    def search_level(
        self, image: GreyImage, parameters: SimilarityParameters, level: Level
    ) -> Matches:
        """The matches of one level, whatever Nmin and Nmax are."""

    def tile_features(
        self,
        pixels: NDArray[Any],
        corners: Ints,
        side: int,
        parameters: SimilarityParameters,
        n_jobs: int | None,
    ) -> Floats:
        """C_ij of many tiles of one image: a row for each tile, a column for each level.

        `pixels` is a 2-D array of any real type and layout, and `corners` has each tile's top row
        and left column. The caller has checked that the tiles lie in the image and that
        `grey_image` takes their pixels. A row is what `search` gives for that tile alone. Where
        tiles overlap, an E_ijk in it may be that of a domain which ties with the winner.
        """
