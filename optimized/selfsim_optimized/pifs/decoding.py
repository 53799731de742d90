"""W and its iteration. A mapping is a start and two strides through the flattened image."""

from functools import partial

import numpy as np

from selfsim_optimized.compiler import inlined, kernel
from selfsim_runtime.progress import task
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.pifs import Pifs

_CALL_PIXELS = 1 << 24


@inlined
def walk(row: int, column: int, mapping: int, size: int, width: int) -> tuple[int, int, int]:
    """Where the 2×2 cell that lands on a range's first pixel is, and its steps down and across."""
    start, flip = row * width + column, mapping & 3
    down, across = (2 * width, 2) if mapping < 4 else (2, 2 * width)
    if flip == 1 or flip == 2:
        start, across = start + (size - 1) * across, -across
    if flip >= 2:
        start, down = start + (size - 1) * down, -down
    return start, down, across


@inlined
def mean_of_four(flat: Floats, at: int, width: int) -> float:
    upper = flat[np.uint64(at)] + flat[np.uint64(at + 1)]  # unsigned: no test for a negative index
    return float((upper + (flat[np.uint64(at + width)] + flat[np.uint64(at + width + 1)])) * 0.25)


@kernel
def _transform(
    domains: Ints,
    mappings: Ints,
    contrast: Floats,
    brightness: Floats,
    zoom: int,
    size: int,
    width: int,
    source: Floats,
    target: Floats,
    first: int,
    end: int,
) -> float:
    """Write ranges `first` to `end` of W(source). Returns the largest change of a pixel."""
    change, per_row = 0.0, width // size
    for i in range(first, end):
        corner = (i // per_row * width + i % per_row) * size
        start, down, across = walk(
            zoom * domains[i, 0], zoom * domains[i, 1], mappings[i], size, width
        )
        a7, a8 = contrast[i], brightness[i]
        for y in range(size):
            in_row = 0.0
            for x in range(size):
                at = np.uint64(corner + y * width + x)
                z = a7 * mean_of_four(source, start + y * down + x * across, width) + a8
                in_row = max(in_row, abs(z - source[at]))
                target[at] = z
            change = max(change, in_row)
    return change


def _step(code: Pifs, source: Floats, target: Floats) -> float:
    zoom = len(source) // code.partition.canvas[0]
    size, change = zoom * code.parameters.range_size, 0.0
    arrays = code.domains, code.mappings, code.contrast, code.brightness
    transform = partial(
        _transform, *arrays, zoom, size, source.shape[1], source.ravel(), target.ravel()
    )
    piece = max(1, _CALL_PIXELS // size**2)
    for first in range(0, len(code), piece):
        checkpoint()
        change = max(change, transform(first, min(first + piece, len(code))))
    return change


def apply(code: Pifs, image: Floats) -> Floats:
    result = np.empty(image.shape)
    _step(code, image, result)
    return result


def decode(code: Pifs, start: Floats, tolerance: float) -> Floats:
    s, bound, before = code.contractivity, np.inf, 0.0
    image, spare = start.copy(), np.empty(start.shape)
    with task("Decoding") as work:
        while True:
            bound = s * min(bound, _step(code, image, spare))  # on the next step's change
            image, spare = spare, image
            if bound <= tolerance * (1 - s):
                return image
            digits_left = np.log10(bound) - np.log10(tolerance * (1 - s))
            work.advance(before - digits_left if work.total else 0)
            work.total, before = work.total or digits_left, digits_left
