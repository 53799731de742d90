"""The outputs. Every list is flat, and a matrix is listed row by row. `encode` gives a `Code`."""

from selfsim_spec.conformance.messages import Message


class Value(Message):
    value: float


class Values(Message):
    values: list[float]


class WholeValues(Message):
    values: list[int]


class ContrastAndBrightness(Message):
    a: float
    b: float


class BlockStatistics(Message):
    """An entry for each block, in the raster order of the top left pixels."""

    mean: list[float]
    deviation: list[float]
    skewness: list[float]


class Acceptance(Message):
    domains_accepted: float
    """The share of its domains that a range accepts, on average."""
    ranges_kept: float
    """The share of ranges that accept a best or an acceptable domain."""


class BinaryCode(Message):
    domain_rows: list[int]
    domain_columns: list[int]
    mappings: list[int]


class Scores(Message):
    error_rate: float
    """The percentage of shapes whose nearest other shape is of another class."""
    bullseye: float
    """The percentage of a shape's class among its nearest, taking twice the class's size."""
