"""The validated grey image that both twins take, and what its pixel type says about rounding."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim_spec.arrays import Floats
from selfsim_spec.errors import ImageError, LimitError

MAX_GREY = 1e300
"""The largest magnitude of a pixel. Differences of larger ones could overflow."""

ROUNDINGS = 4
"""A pixel that is not a whole number is trusted to this many epsilons of itself (reading 22)."""

FINEST = 1e-10
"""A difference below this share of a block's contrast is rounding (readings 2 and 20)."""

COARSEST = 1e-4
"""However noisy the pixels, a slack is at most this share of its quantity (readings 4 and 6)."""

TINY = 1e-290
"""A block with no more contrast than this is flat (reading 2)."""


def epsilon(dtype: np.dtype[Any]) -> float:
    """The relative precision of a pixel type. No type counts as finer than float64."""
    return {"e": 2.0**-10, "f": 2.0**-23}.get(dtype.char, 2.0**-52)


@dataclass(frozen=True, eq=False)
class GreyImage:
    """A finite 2-D image. Make one with `grey_image`."""

    pixels: Floats
    """The grey values as float64, in C order and native byte order."""
    dtype: np.dtype[Any]
    """The type that they came in."""

    @property
    def epsilon(self) -> float:
        return epsilon(self.dtype)

    @cached_property
    def low(self) -> float:
        """The darkest value."""
        return float(np.minimum.reduce(self.pixels, None))

    @cached_property
    def span(self) -> float:
        """The brightest value less the darkest."""
        return float(np.maximum.reduce(self.pixels, None)) - self.low


def grey_image(image: ArrayLike) -> GreyImage:
    """The image of `grey_array`, as the twins take it."""
    array = grey_array(image)
    dtype = array.dtype.newbyteorder("=") if array.itemsize <= 8 else np.dtype(float)
    return GreyImage(np.array(array, dtype=np.float64, order="C"), dtype)


def grey_array(image: ArrayLike) -> NDArray[Any]:
    """Check a 2-D array of bool, integer or float pixels, in any memory or byte order."""
    if isinstance(image, np.ma.MaskedArray) and np.any(image.mask):
        raise ImageError("The image has masked pixels. Fill them, or pass the mask as a region.")
    try:
        array = np.asarray(image)
    except ValueError as error:
        raise ImageError("The image's rows differ in length. Pass one 2-D array.") from error
    if array.dtype.kind not in "biuf":
        raise ImageError(
            f"Pixels must be real numbers, not {array.dtype}. "
            "To read a file, use selfsim.read_image(path)."
        )
    if array.ndim != 2 or array.size == 0:
        raise ImageError(
            f"The image must be a non-empty 2-D grey array, not one of shape {array.shape}. "
            "Pick a channel or a slice, or read the file with selfsim.read_image(path)."
        )
    is_float = array.dtype.kind == "f"
    if is_float or array.itemsize == 8:  # a narrower integer is always in range
        magnitude = max(-float(array.min()), float(array.max()))
        if not math.isfinite(magnitude):
            raise ImageError(
                "The image holds NaN or infinite pixels. Replace them or crop them away."
            )
        if magnitude > (MAX_GREY if is_float else 2**53 - 1):
            raise LimitError(
                f"A pixel of magnitude {magnitude:g} is beyond float64 arithmetic. "
                "Rescale the image."
            )
    return array
