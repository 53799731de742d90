"""What can be read from a code: coefficients, its graph, and distances."""

import math

import numpy as np
from numpy.typing import ArrayLike

from selfsim.backends import Backend, pifs_twin
from selfsim.files.tables import Table
from selfsim.pifs.coding import apply, as_pixels, checked, decode
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import real_number
from selfsim_spec.errors import ImageError, LimitError, ParameterError
from selfsim_spec.images import grey_image
from selfsim_spec.pifs import MAX_MATRIX_RANGES, Metric, Pifs


def describe(code: Pifs) -> Table:
    """A row for each transformation: its range's and domain's top left, mapping, a7 and a8."""
    corners = *checked(code).partition.ranges.T, *code.domains.T
    parts = [part.tolist() for part in (*corners, code.mappings, code.contrast, code.brightness)]
    columns = "row", "column", "domain row", "domain column", "mapping", "a7", "a8"
    return Table(f"{len(code)} transformations", columns, list(zip(*parts, strict=True)))


def normalised(code: Pifs, *, backend: Backend = "optimized") -> Floats:
    """a1 to a8 of eq. 7 for each range, with position and grey scaled to [0, 1]. Shape (M, 8)."""
    return pifs_twin(backend).normalised(checked(code))


def distance(
    first: Pifs, second: Pifs, rho: Metric | None = None, *, backend: Backend = "optimized"
) -> float:
    """The metric of eq. 17: the sum over sub-images of `rho`, by default the Euclidean distance.

    `rho` gets the two codes' rows of `normalised` for one sub-image.
    """
    if rho is not None and not callable(rho):
        raise ParameterError(f"rho must be a function of two arrays, or None, not {rho!r}.")
    one, other = ((c.partition.grid, c.parameters.division) for c in map(checked, (first, second)))
    if one != other:
        raise ParameterError(
            f"The codes have {one[0]} and {other[0]} ranges, in divisions {one[1]} and {other[1]}. "
            "Encode both with the same grid of ranges and the same division."
        )
    return pifs_twin(backend).distance(first, second, rho)


def dependence_edges(code: Pifs, *, backend: Backend = "optimized") -> Ints:
    """The sorted pairs (i, j) where the domain of range i overlaps range j (definition 12)."""
    return pifs_twin(backend).dependence_edges(checked(code))


def dependence_matrix(code: Pifs, *, backend: Backend = "optimized") -> Bools:
    """The adjacency matrix of the dependence graph (eq. 21). Shape (M, M)."""
    if len(checked(code)) > MAX_MATRIX_RANGES:
        raise LimitError(
            f"A matrix is given for up to {MAX_MATRIX_RANGES:,} ranges, and this code has "
            f"{len(code):,}. Use dependence_edges."
        )
    return pifs_twin(backend).dependence_matrix(code)


def _length(difference: Floats) -> float:
    largest = float(np.abs(difference).max()) or 1.0  # keeps the squares in range
    return largest * float(np.linalg.norm(difference / largest))


def neighbour_distance(code: Pifs, image: ArrayLike, *, backend: Backend = "optimized") -> float:
    """The fractal neighbour distance ‖image − W(image)‖: how far the code moves an image."""
    return _length(grey_image(image).pixels - apply(code, image, backend=backend))


def psnr(original: ArrayLike, approximation: ArrayLike, peak: float | None = None) -> float:
    """The peak signal-to-noise ratio in decibels, infinite for equal images.

    `peak` is 255 or 65535 if the original has 8- or 16-bit integers, and otherwise its span.
    """
    grey, other, dtype = grey_image(original), grey_image(approximation), np.asarray(original).dtype
    if grey.pixels.shape != other.pixels.shape:
        raise ImageError(
            f"PSNR needs images of one shape, not {grey.pixels.shape} and {other.pixels.shape}."
        )
    if peak is None:
        narrow = dtype.kind in "iu" and dtype.itemsize <= 2
        peak = 256**dtype.itemsize - 1 if narrow else grey.span or 1.0
    peak = real_number("peak", peak, positive=True)
    error = _length(grey.pixels - other.pixels) / math.sqrt(grey.pixels.size)
    return 20 * (math.log10(peak) - math.log10(error)) if error else math.inf


def quality(code: Pifs, original: ArrayLike, *, backend: Backend = "optimized") -> float:
    """The PSNR of a code's attractor, once it is brought to the encoded image's pixel type."""
    return psnr(original, as_pixels(code, decode(code, backend=backend)))
