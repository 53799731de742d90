"""Sets of points on a grid: pictures and box counting."""

from collections.abc import Iterator, Sequence
from itertools import product
from typing import get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim.backends import Backend
from selfsim.ifs.operators import attractor, chaos_game
from selfsim.ifs.systems import IfsLike, load
from selfsim_runtime.progress import track
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import one_of, real_number, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.ifs import MAX_POINTS, Method, point_set

MAX_SIZE = 16384

_BLOCK = 1 << 16
"""Points are handled this many at a time, so that a large set is never copied."""


def _blocks(points: Floats, label: str) -> Iterator[Floats]:
    return (points[first : first + _BLOCK] for first in track(range(0, len(points), _BLOCK), label))


def _extent(points: Floats) -> float:
    """The longer side of the bounding box. A single point's rounding is not magnified."""
    sides = np.ptp(points[:, 0]), np.ptp(points[:, 1]), 1e-9 * np.abs(points[0]).max()
    return float(max(sides)) or 1.0


def rasterise(points: ArrayLike, size: int = 800) -> NDArray[np.uint8]:
    """A set in black on white, with y upwards, cropped to it and `size` pixels on its long side."""
    points, size = point_set(points), whole_number("size", size, 1, MAX_SIZE)
    extent, left, top = _extent(points), points[:, 0].min(), points[:, 1].max()

    def pixel(offsets: Floats) -> NDArray[np.int32]:
        return np.asarray(np.minimum((offsets / extent * size).astype(np.int32), size - 1))

    last = pixel(np.array([top - points[:, 1].min(), points[:, 0].max() - left]))
    picture = np.full(last + 1, 255, np.uint8)
    for some in _blocks(points, "Drawing"):
        picture[pixel(top - some[:, 1]), pixel(some[:, 0] - left)] = 0
    return picture


def draw(
    ifs: IfsLike,
    size: int = 800,
    *,
    method: Method = "chaos",
    count: int | None = None,
    tolerance: float | None = None,
    seed: int | None = None,
    backend: Backend = "optimized",
) -> NDArray[np.uint8]:
    """A picture of the attractor, as `rasterise` draws it.

    By default the chaos game plays eight points per pixel of a square of this size, and iteration
    stops at a tolerance of one pixel.
    """
    ifs, size = load(ifs), whole_number("size", size, 1, MAX_SIZE)
    if one_of("method", method, get_args(Method)) == "chaos" and tolerance is None:
        count = min(8 * size**2, MAX_POINTS) if count is None else count
        points = chaos_game(ifs, count, seed=0 if seed is None else seed, backend=backend)
    elif count is not None:
        raise ParameterError("A count of points is for the chaos game without a tolerance.")
    else:
        if tolerance is None:
            tolerance = _extent(chaos_game(ifs, 10_000, backend=backend)) / size
        points = attractor(ifs, tolerance, method=method, seed=seed, backend=backend)
    return rasterise(points, size)


def box_dimension(points: ArrayLike, sides: Sequence[float]) -> float:
    """The slope of log(boxes that cover the set) against log(1 / side), over boxes of these sides.

    Choose sides well above the gaps between the points and well below the set's extent.

    >>> round(box_dimension(np.linspace((0, 0), (1, 0), 1001), [1 / 4, 1 / 8, 1 / 16]), 9)
    1.0
    """
    points, given = point_set(points), sides if np.iterable(sides) else []
    sides = sorted({real_number("A box's side", side, positive=True) for side in given})
    if len(sides) < 2:
        raise ParameterError("Box counting needs a list of two or more different sides.")
    if _extent(points) > 2**50 * sides[0]:
        raise ParameterError(f"A side of {sides[0]:g} is lost in the rounding of these points.")
    return float(np.polyfit(-np.log(sides), np.log([_boxes(points, side) for side in sides]), 1)[0])


def _boxes(points: Floats, side: float) -> int:
    """How many boxes of a grid cover the set, if each reaches a quarter of its side further.

    Without that reach, an edge of the set that lies on a grid line would add a row of boxes.
    """

    def keys(cells: Floats) -> NDArray[np.complex128]:
        return np.ascontiguousarray(cells).view(np.complex128)[:, 0]

    low = np.array([points[:, 0].min(), points[:, 1].min()])
    met = [np.unique(keys(np.floor((some - low) / side * 4))) for some in _blocks(points, "Boxes")]
    quarters = np.unique(np.concatenate(met)).view(float).reshape(-1, 2)
    below, above = (quarters - 1) // 4, (quarters + 1) // 4  # the boxes that reach it, on each axis
    choices, boxes = (below != above).sum(axis=1), np.empty(0, np.complex128)
    for count in range(3):  # those with the least choice come first
        waiting = np.flatnonzero(choices == count)
        for upper in product([False, True], repeat=2):
            reaching = keys(np.where(upper, above[waiting], below[waiting]))
            waiting = waiting[~np.isin(reaching, boxes)]
        boxes = np.union1d(boxes, keys(below[waiting]))
    return len(boxes)
