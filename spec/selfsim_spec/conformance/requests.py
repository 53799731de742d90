"""The inputs of each operation. A request on the wire always holds every field."""

from selfsim_spec.conformance.messages import Array, Image, Mask, Message, option
from selfsim_spec.pifs import MAX_CONTRAST
from selfsim_spec.shapes import Method
from selfsim_spec.silhouettes import Polarity
from selfsim_spec.similarity import ErrorMeasure, Variant


class Hello(Message):
    protocol: int


class Block(Message):
    block: Array


class Pair(Message):
    range: Image
    """A square whose side is a power of two."""
    domain: Image
    """Another, not smaller. It is shrunk to the range's side first."""


class MeasuredPair(Pair):
    error: ErrorMeasure = option("mae")


class Blocks(Message):
    image: Image
    side: int
    """Of the blocks."""


class Square(Message):
    image: Image
    """A square whose side is a power of two."""
    invariant: bool = option(False)


class AtLevel(Square):
    i: int
    """Ranges have the image's side over 2^i."""
    j: int
    """Domains have the image's side over 2^j."""


class Pooled(Square):
    variant: Variant = option("pfa")
    stage: int | None = None
    """1 to 5 for pfams, pfamsc and pfacms, else null."""
    bounds: tuple[float, float, float] | None = None
    """mMax, dMax and bMax for pfaic, pfamsc and pfacms, else null."""


class Measured(Square):
    acceptable_error: float = option(0.0)
    """AErr."""
    error: ErrorMeasure = option("mae")


class OneRange(Pooled, AtLevel):
    k: int
    """The range's raster number, from 0."""


class Search(Measured, Pooled, AtLevel):
    """All ranges of one level against their pools."""


class Levels(Measured, Pooled):
    min_level: int
    max_level: int


class Trial(Measured, AtLevel):
    bounds: tuple[float, float, float]
    """The mMax, dMax and bMax on trial."""


class System(Message):
    maps: Array
    """A row (a, b, c, d, e, f) for each map."""


class TwoSets(Message):
    first: Array
    """A row (x, y) for each point."""
    second: Array


class SystemAndSet(System):
    points: Array
    """A row (x, y) for each point."""


class SystemToTolerance(System):
    tolerance: float


class Game(System):
    weights: list[float] | None
    """One for each map, or null to weigh the maps by area."""
    count: int
    seed: int


class Divided(Message):
    range_size: int = option(8)
    division_rows: int = option(1)
    division_columns: int = option(1)
    isometries: int = option(4)


class Encoding(Divided):
    image: Image
    domain_step: int = option(1)
    max_contrast: float = option(MAX_CONTRAST)
    padding: bool = option(False)
    """Whether the image is smaller than its canvas."""


class Code(Message):
    """A PIFS. Each list has an entry for each range, in raster order over the canvas."""

    domain_rows: list[int]
    domain_columns: list[int]
    mappings: list[int]
    contrast: list[float]
    """a7."""
    brightness: list[float]
    """a8."""


class Coded(Divided):
    canvas: tuple[int, int]
    """Rows and columns of pixels."""
    code: Code


class Application(Coded):
    pixels: Array
    """The canvas's shape times the zoom."""
    zoom: int = option(1)


class Decoding(Coded):
    tolerance: float
    """In grey units, at every pixel."""


class ScaledCode(Coded):
    low: float
    """The encoded image's darkest value."""
    span: float
    """Its brightest value less its darkest."""


class TwoCodes(ScaledCode):
    other: Code
    """A code with the same canvas, low and span."""


class GreyShape(Message):
    image: Image
    polarity: Polarity = option("auto")


class Silhouette(Message):
    mask: Mask


class TurnedShape(Silhouette):
    orientation: tuple[int, int, int, int, int, int]
    """dx, dy, left, right, top and bottom."""
    size: tuple[int, int]
    """Rows and columns of the result."""


class ShapeDivision(Message):
    shape_division: int = option(4)
    """Sub-images along each side."""


class NormalisedShape(ShapeDivision, Silhouette):
    """A mask that fills the canvas of its division."""


class TwoGraphs(Message):
    first: Mask
    """An adjacency matrix."""
    second: Mask


class TwoShapes(ShapeDivision):
    query: Mask
    stored: Mask
    method: Method = option("fdg")
    mirror: bool = option(False)


class Ranking(Message):
    distances: Array
    """From each shape, as a row, to each shape."""
    classes: list[int]
