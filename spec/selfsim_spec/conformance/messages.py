"""Arrays, options, the declaration and the tolerance profiles."""

import math
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Literal, Self, TypeAlias, TypeVar, dataclass_transform, get_args

import numpy as np
from numpy.typing import NDArray

from selfsim_spec.errors import ImageError

T = TypeVar("T")

PixelType: TypeAlias = Literal["uint8", "uint16", "int16", "float32", "float64"]
PIXEL_TYPES: tuple[PixelType, ...] = get_args(PixelType)

Precision: TypeAlias = Literal["float64", "float32"]
PRECISIONS: tuple[Precision, ...] = get_args(Precision)

Choice: TypeAlias = bool | int | float | str

ROUNDINGS = 8
"""An answer may be off by this many roundings of its profile, at the size of its inputs."""

NO_BOUND = 1e30
"""Stands for an infinite bound, which JSON cannot hold."""

NO_DATA = -9999

ONLY_BY_NAME = ("learned",)
"""Values of options that came after this version of the protocol, which "any" does not cover."""


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Message:
    """A JSON object. Every subclass is a frozen dataclass, and its fields are the keys."""

    __dataclass_fields__: ClassVar[dict[str, Any]]
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid", "use_attribute_docstrings": True}

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True)(cls)


def option(default: T) -> T:
    """A field that keeps its default unless an implementation declares other values."""
    return field(default=default, metadata={"option": True})


def defaults(request: type[Message]) -> dict[str, Any]:
    """The options of a type of request."""
    return {each.name: each.default for each in fields(request) if each.metadata}


class Array(Message):
    """A matrix, as a flat list of its rows."""

    type: PixelType
    shape: tuple[int, int]
    """Rows and columns."""
    data: list[int | float]
    """Entry (row, column) is at row × columns + column."""

    def __post_init__(self) -> None:
        with np.errstate(all="ignore"):
            fits = np.array_equal(np.array(self.data, float).astype(self.type), self.data)
        if min(self.shape) < 1 or len(self.data) != math.prod(self.shape) or not fits:
            raise ImageError(f"data must fill the shape {self.shape} with {self.type} values.")

    @classmethod
    def of(cls, values: NDArray[Any]) -> Self:
        array: Any = values.astype(np.uint8) if values.dtype == bool else values
        return cls(type=array.dtype.name, shape=array.shape, data=array.ravel().tolist())

    @property
    def values(self) -> NDArray[Any]:
        return np.array(self.data, self.type).reshape(self.shape)


class Image(Array):
    """Grey pixels, of a type that the implementation has declared."""


class Mask(Array):
    """An array of uint8 that holds 0 and 1."""

    @property
    def values(self) -> NDArray[Any]:
        return super().values > 0


class Declaration(Message):
    """What an implementation can do: its answer to `hello`."""

    operations: list[str]
    name: str = ""
    options: dict[str, Literal["any"] | list[Choice]] = field(default_factory=dict)
    """All the values that an option may take. One that is left out keeps its default."""
    pixel_types: list[PixelType] = field(default_factory=lambda: ["uint8"])
    precision: Precision = "float64"
    """The tolerance profile."""
    no_data: bool = False
    """Whether to send float images with a pixel of `NO_DATA` or less, far from all the others."""

    def lacks(self, request: Message) -> str | None:
        """The first thing in a request that is not declared."""
        for value in vars(request).values():
            if isinstance(value, Image) and value.type not in self.pixel_types:
                return f"{value.type} pixels"
            is_float = isinstance(value, Image) and "float" in value.type
            if is_float and not self.no_data and min(value.data) <= NO_DATA:
                return "no_data"
        for name, default in defaults(type(request)).items():
            allowed, value = self.options.get(name, [default]), getattr(request, name)
            if value in ONLY_BY_NAME if allowed == "any" else value not in allowed:
                return name
        return None
