"""Encoding a grey image as a PIFS with division, applying its operator W, and decoding."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim.backends import Backend, pifs_twin
from selfsim_runtime.progress import track
from selfsim_runtime.threads import thread_count
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import flag, real_number, whole_number
from selfsim_spec.errors import ImageError, ParameterError
from selfsim_spec.images import GreyImage, grey_array, grey_image
from selfsim_spec.pifs import MAX_CONTRAST, Partition, Pifs, PifsParameters, Size

__all__ = ["Partition", "Pifs", "PifsParameters", "apply", "as_pixels", "decode", "encode"]

DEFAULT_TOLERANCE = 1e-6
"""As a share of the encoded image's span of grey values."""


def checked(code: object) -> Pifs:
    if not isinstance(code, Pifs):
        raise ParameterError(
            f"Expected a code from selfsim.encode or selfsim.pifs.load, not {type(code).__name__}."
        )
    return code


def _padded(pixels: Floats, canvas: Size) -> Floats:
    """Repeat the bottom and right edges (reading 11)."""
    margins = [(0, full - side) for full, side in zip(canvas, pixels.shape, strict=True)]
    return pixels if pixels.shape == canvas else np.pad(pixels, margins, mode="edge")


def encode(
    image: ArrayLike,
    range_size: int = 8,
    domain_step: int = 1,
    isometries: int = 4,
    division: int | Size = 1,
    *,
    max_contrast: float = MAX_CONTRAST,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Pifs:
    """The PIFS with division of a 2-D grey image of any size and depth, by exhaustive search.

    Each range of `range_size` pixels square gets the domain that fits it with the least squared
    error. Domains are `domain_step` pixels apart and are tried under 4 or 8 `isometries`.
    `division` cuts the image into n × n, or (rows, columns), sub-images that are coded apart.
    """
    parameters = PifsParameters(range_size, domain_step, isometries, division, max_contrast)
    twin, grey = pifs_twin(backend), grey_image(image)
    threads = None if n_jobs is None else thread_count(n_jobs)
    partition = Partition((grey.pixels.shape[0], grey.pixels.shape[1]), parameters)
    return twin.encode(
        GreyImage(_padded(grey.pixels, partition.canvas), grey.dtype), partition, threads
    )


def _on_canvas(code: Pifs, pixels: Floats, zoom: int) -> Floats | None:
    """The pixels on the zoomed canvas, if they have its shape or the zoomed image's."""
    canvas = code.partition.zoomed_canvas(zoom)
    fits = pixels.shape in (canvas, (zoom * code.shape[0], zoom * code.shape[1]))
    return _padded(pixels, canvas) if fits else None


def apply(code: Pifs, image: ArrayLike, *, zoom: int = 1, backend: Backend = "optimized") -> Floats:
    """W(image), eq. 13, as float64 in the shape of `image`.

    The image has the shape of the encoded one, or of its padded canvas, times `zoom`.
    """
    pixels = grey_image(image).pixels
    padded = _on_canvas(checked(code), pixels, zoom)
    if padded is None:
        raise ImageError(
            f"This code applies to images of {zoom * code.shape[0]}×{zoom * code.shape[1]} pixels, "
            f"not {pixels.shape[0]}×{pixels.shape[1]}. Crop or resize the image."
        )
    return pifs_twin(backend).apply(code, padded)[: pixels.shape[0], : pixels.shape[1]]


def _first_image(code: Pifs, start: ArrayLike | None, zoom: int) -> Floats:
    canvas = code.partition.zoomed_canvas(zoom)
    if start is None:
        return np.full(canvas, code.low + code.span / 2)
    pixels = grey_image(np.full((1, 1), start) if np.isscalar(start) else start).pixels
    padded = _on_canvas(code, pixels, zoom)
    if padded is not None:
        return padded
    rows, columns = (np.arange(canvas[k]) * pixels.shape[k] // canvas[k] for k in (0, 1))
    return np.ascontiguousarray(pixels[np.ix_(rows, columns)])


def _usual_span(code: Pifs) -> float:
    """The image's span, unless a few far pixels make it over 1,000 usual steps in brightness."""
    steps = np.abs(np.diff(code.brightness))
    usual = 1000 * float(np.median(steps[steps > 0])) if steps.any() else math.inf
    return min(code.span, usual) or 1.0


def decode(
    code: Pifs,
    *,
    start: ArrayLike | None = None,
    tolerance: float | None = None,
    iterations: int | None = None,
    zoom: int = 1,
    crop: bool = True,
    backend: Backend = "optimized",
) -> Floats:
    """The attractor of a code, as float64 in the image's grey scale, neither rounded nor clipped.

    W is iterated until every pixel is provably within `tolerance` grey units of the attractor (by
    default a millionth of the image's span), or else exactly `iterations` times. `start` is a grey
    value or any image, stretched to fit; it is mid-grey by default. `zoom` multiplies both sides.
    `crop=False` keeps the padding that encoding added.
    """
    twin, crop = pifs_twin(backend), flag("crop", crop)
    image = _first_image(checked(code), start, zoom)
    if iterations is not None:
        if tolerance is not None:
            raise ParameterError("Give a tolerance or a number of iterations, not both.")
        for _ in track(range(whole_number("iterations", iterations, 0, 10**9)), "Decoding"):
            image = twin.apply(code, image)
    elif code.contractivity >= 1:
        raise ParameterError("A binary code has no single attractor. Give a number of iterations.")
    else:
        span = _usual_span(code)
        wanted = DEFAULT_TOLERANCE * span
        if tolerance is not None:
            wanted = real_number("tolerance", tolerance, positive=True)
        image = twin.decode(code, image, max(wanted, math.ulp(span), 1e-315))  # none is finer
    return image[: zoom * code.shape[0], : zoom * code.shape[1]] if crop else image


def as_pixels(code: Pifs, image: ArrayLike) -> NDArray[Any]:
    """A decoded image in the encoded one's pixel type: rounded, and clipped to what that holds."""
    dtype = np.dtype(checked(code).pixel_type)
    values: Floats = np.asarray(grey_array(image), float)
    if dtype.kind == "b":
        return values > 0.5
    if dtype.kind == "f":
        return np.asarray(np.clip(values, np.finfo(dtype).min, np.finfo(dtype).max), dtype)
    highest = min(np.iinfo(dtype).max, 2**62)  # a bound that float64 holds exactly
    return np.asarray(np.clip(np.rint(values), np.iinfo(dtype).min, highest), dtype)
