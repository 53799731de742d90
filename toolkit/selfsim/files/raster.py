"""The stored samples of one page, and what they mean."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim.files.boxes import Box
from selfsim_spec.errors import LimitError

MAX_PIXELS = 2**30
"""The most pixels that are decoded at once, as in 32,768 × 32,768."""

MAX_VOXELS = 2**32
"""The most values in a volume that is decoded whole."""

ORIENTATION_TAG = 274

Pixels: TypeAlias = NDArray[Any]
Spacing: TypeAlias = tuple[float, float]
"""Millimetres between rows, and between columns."""


@dataclass(frozen=True, eq=False)
class Raster:
    """Stored samples, and what they mean."""

    samples: Pixels
    """(rows, columns, channels), without alpha."""
    colour: Literal["grey", "rgb", "cmyk", "channels"] = "grey"
    """With "rgb", further channels may follow the three colours."""
    palette: Pixels | None = None
    """(entries, 3): the colours that grey samples index, or that colour samples came from."""
    alpha: Pixels | None = None
    """(rows, columns): opacity from 0 to 1."""
    bits: int | None = None
    """Bits of a sample, if the format states them."""
    min_is_white: bool = False
    rescale: tuple[float, float] = (1.0, 0.0)
    """Slope and intercept, from stored values to the file's units."""
    spacing: Spacing | None = None
    lossy: bool = False
    missing: Pixels | None = None
    """(rows, columns): True where the file says that a pixel is not data."""
    turn: int = 1
    """The EXIF orientation that has been applied."""

    def upright(self, orientation: Any) -> "Raster":
        """The raster as a viewer shows it, given its EXIF or TIFF orientation."""
        if orientation not in range(2, 9):
            return self
        spacing = self.spacing[::-1] if orientation > 4 and self.spacing else self.spacing
        upright = self._each_array(lambda array: turned(array, orientation))
        return replace(upright, spacing=spacing, turn=int(orientation))

    def cropped(self, box: Box) -> "Raster":
        if box.shape == self.samples.shape[:2]:
            return self
        return self._each_array(lambda array: array[box.slices])

    def _each_array(self, change: Any) -> "Raster":
        alpha, missing = (None if a is None else change(a) for a in (self.alpha, self.missing))
        return replace(self, samples=change(self.samples), alpha=alpha, missing=missing)


def turned(array: Pixels, orientation: int) -> Pixels:
    """Stored pixels as a viewer shows them under an EXIF orientation."""
    down = -1 if orientation in (3, 4, 7, 8) else 1
    across = -1 if orientation in (2, 3, 6, 7) else 1
    return (array.swapaxes(0, 1) if orientation > 4 else array)[::down, ::across]


def check_size(rows: int, columns: int) -> None:
    """Refuse a page by its header, before any memory is spent on it."""
    if rows * columns > MAX_PIXELS:
        raise LimitError(
            f"it has {columns} × {rows} pixels, and the limit is {MAX_PIXELS:,} at a time. "
            "Split it, or measure it as a tiled TIFF"
        )


def check_volume(shape: Sequence[int]) -> None:
    if math.prod(shape) > MAX_VOXELS:
        raise LimitError(
            f"it has {math.prod(shape):,} voxels, and the limit is {MAX_VOXELS:,}. Split it"
        )


def interleaved(samples: Pixels, white: float | None = None, **meaning: Any) -> Raster:
    """The raster of grey, grey and alpha, RGB or RGBA samples. `white` is full opacity."""
    if samples.ndim == 2:
        return Raster(samples[..., None], **meaning)
    colours = 3 if samples.shape[2] > 2 else 1
    if samples.shape[2] > colours:
        meaning["alpha"] = opacity(samples[..., colours], white)
    return Raster(samples[..., :colours], "rgb" if colours == 3 else "grey", **meaning)


def opacity(alpha: Pixels, white: float | None = None) -> Pixels:
    """Stored alpha as float32 from 0 to 1."""
    full = white or (256**alpha.itemsize - 1 if alpha.dtype.kind == "u" else max(alpha.max(), 1))
    scaled: Pixels = (alpha.astype(np.float32) / float(full)).clip(0, 1)
    return scaled
