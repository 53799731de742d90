"""What the object of a picture is, and how it is turned: steps 1 to 3 of Gdawiec & Domańska 2011.

A pixel at (row, column) is the unit square whose top left corner is x = column, y = row.
"""

import math
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim_spec.arrays import Bools
from selfsim_spec.errors import ImageError, LimitError
from selfsim_spec.images import grey_image

Greys: TypeAlias = NDArray[Any]
"""A 2-D array of finite real pixels, in C order and native byte order."""

Polarity: TypeAlias = Literal["auto", "light", "dark"]
POLARITIES: tuple[Polarity, ...] = get_args(Polarity)

Parts: TypeAlias = Literal["auto", "all", "largest"]
"""Which of the separate parts of a picture make up its shape."""

MAX_SIDE = 32768
"""The longest side of a picture. Up to here the geometry is exact in 64-bit integers."""

THRESHOLD_SLACK = 1e-9
"""Thresholds whose merit is within this share of the best tie, and the darkest is taken."""

CLEAR_MAJORITY = 0.6
"""The share of the border that one side of the threshold needs to count as the background."""

TONE_SIDE = 9
"""A flat square of this side is a tone of a drawing. JPEG's flat blocks are one pixel smaller."""

TONE_CONTRAST = 1 / 16
"""A tone is part of the object if it is further than this share of the span from the background."""

COVERAGE_SLACK = 1e-7
"""A cell of the normalised shape that is half covered, to within this, is part of the object."""


def checked_picture(image: ArrayLike) -> Greys:
    """Check a 2-D array of bool, integer or float pixels. Small integer types are not copied."""
    plain = type(image) is np.ndarray and image.ndim == 2 and image.size > 0
    if plain and np.asarray(image).dtype in (np.bool_, np.uint8, np.uint16):
        picture: Greys = np.require(image, requirements=["C", "A"])
    else:
        picture = grey_image(image).pixels
        if np.asarray(image).dtype == np.bool_:
            picture = picture > 0
    if max(picture.shape) > MAX_SIDE:
        raise LimitError(
            f"A picture of shape {picture.shape} has a side over {MAX_SIDE} pixels. Shrink it."
        )
    return picture


def checked_mask(mask: ArrayLike) -> Bools:
    """Check a 2-D bool array that is True somewhere."""
    picture = checked_picture(mask)
    if picture.dtype != np.bool_:
        raise ImageError("A mask must be a bool array. Make one with selfsim.shapes.extract.")
    if not picture.any():
        raise ImageError("The mask is empty. Pass an array that is True on the object.")
    return picture


def blank_picture() -> ImageError:
    return ImageError(
        "The picture is blank: all its pixels are equal. Give one with an object on a background."
    )


def vanished_shape() -> ImageError:
    return ImageError(
        "The drawing is so thin that it vanishes when it is normalised. "
        "Fill it or thicken its lines, or use the default method."
    )


def unclear_polarity(light_share_of_border: float, light_corners: int) -> ImageError:
    return ImageError(
        f"The border is {light_share_of_border:.0%} light, with {light_corners} light corners, "
        "so the object could be the light or the dark part. "
        "State its polarity, 'light' or 'dark', or leave a margin around it."
    )


@dataclass(frozen=True)
class Orientation:
    """A turn of the object, and its bounding box after the turn.

    The direction (`dx`, `dy`), in lowest terms, is turned to point right. A point (x, y) goes to
    u = x·dx + y·dy and v = y·dx − x·dy, and the box is `left` ≤ u ≤ `right`, `top` ≤ v ≤ `bottom`.
    """

    dx: int
    dy: int
    left: int
    right: int
    top: int
    bottom: int

    @property
    def angle(self) -> float:
        """The turn in degrees, from 0 up to 360, counter-clockwise as the picture is shown."""
        return math.degrees(math.atan2(self.dy, self.dx)) % 360

    @property
    def width(self) -> float:
        """The width of the box in pixels."""
        return (self.right - self.left) / math.hypot(self.dx, self.dy)

    @property
    def height(self) -> float:
        """The height of the box in pixels."""
        return (self.bottom - self.top) / math.hypot(self.dx, self.dy)


class Ties(NamedTuple):
    """How nearly the conditions of definition 13 must hold for an orientation to count."""

    area: float = 0.02
    """The box's area may exceed the least by this share of it."""
    sides: float = 0.02
    """The height may exceed the width by this share of it."""
    halves: float = 0.02
    """The right half may exceed the left by this share of it."""
    degrees: float = 10.0
    """Boxes that are turned by less than this from a smaller box are the same box."""
    most: int = 8
    """Orientations after this many are dropped. Round shapes have no end of them."""


CORRECT = Ties()
"""Reading 16: the ties of the paper's methods, wide enough for the steps of a pixel grid."""
