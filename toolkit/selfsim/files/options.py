"""The choices that a file cannot make for itself."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Any, Literal

from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.errors import ParameterError


@dataclass(frozen=True)
class ReadOptions:
    """How to read an image, and the mask that is placed on it."""

    level: int | None = None
    """A slide's pyramid level, from 0. By default 0, or the smallest that `spacing` allows."""
    spacing: float | None = None
    """Resample each page to square pixels of this many millimetres."""
    pixel_size: float | tuple[float, float] | None = None
    """Millimetres between pixels, or between rows and between columns, in place of the file's."""
    axes: str | None = None
    """The axes of an array, a `.npy` or a TIFF: T, Z, C (channels), Y, X and S (colours)."""
    roi: str | Sequence[str] | None = None
    """The named regions to take from an RTSTRUCT, a SEG, a `.seg.nrrd` or a GeoJSON."""
    threshold: float | None = None
    """A mask's pixels are inside where they exceed this."""
    mask_orientation: Literal["stored", "shown"] | None = None
    """Whether a photograph's mask was drawn before or after its EXIF turn."""

    def __post_init__(self) -> None:
        checked: dict[str, Any] = {}
        if self.level is not None:
            checked["level"] = whole_number("level", self.level, 0)
        if self.spacing is not None:
            checked["spacing"] = _length("spacing", self.spacing)
        if self.pixel_size is not None:
            given = self.pixel_size
            sizes = list(given) if isinstance(given, tuple | list) else [given]
            if len(sizes) not in (1, 2):
                raise ParameterError("pixel_size must be one length, or two: rows and columns.")
            checked["pixel_size"] = tuple(_length("pixel_size", sizes[at]) for at in (0, -1))
        if self.axes is not None:
            checked["axes"] = _axes(self.axes)
        if self.roi is not None:
            names = self.roi if isinstance(self.roi, tuple | list) else [self.roi]
            checked["roi"] = tuple(map(str, names)) or None
        if self.threshold is not None and not _is_number(self.threshold):
            raise ParameterError(f"threshold must be a number, not {self.threshold!r}.")
        if self.mask_orientation is not None:
            one_of("mask_orientation", self.mask_orientation, ("stored", "shown"))
        for name, value in checked.items():
            object.__setattr__(self, name, value)


def _is_number(value: object) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _length(name: str, value: Any) -> float:
    if not (_is_number(value) and value > 0):
        raise ParameterError(f"{name} must be a positive number of millimetres, not {value!r}.")
    return float(value)


def _axes(given: object) -> str:
    axes = str(given).upper()
    if len(set(axes)) < len(axes) or not {"Y", "X"} <= set(axes) <= set("TZCYXS"):
        raise ParameterError(
            f"axes must be Y and X with any of T, Z, C and S, as in ZYX, and not {given!r}."
        )
    return axes
