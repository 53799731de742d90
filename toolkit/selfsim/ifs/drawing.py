"""Sets of points on a grid: pictures and box counting."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from selfsim.backends import Backend
from selfsim.ifs.operators import attractor, chaos_game
from selfsim.ifs.systems import IfsLike, load
from selfsim_spec.arrays import Floats
from selfsim_spec.checks import real_number, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.ifs import MAX_POINTS, Method, point_set

MAX_SIZE = 16384


def _extent(points: Floats) -> float:
    """The longer side of the bounding box. A single point's rounding is not magnified."""
    sides = np.ptp(points[:, 0]), np.ptp(points[:, 1]), 1e-9 * np.abs(points[0]).max()
    return float(max(sides)) or 1.0


def rasterise(points: ArrayLike, size: int = 800) -> NDArray[np.uint8]:
    """A set in black on white, with y upwards, cropped to it and `size` pixels on its long side."""
    points, size = point_set(points), whole_number("size", size, 1, MAX_SIZE)
    extent, (x, y) = _extent(points), points.T
    columns, rows = (
        np.minimum((offsets / extent * size).astype(np.int32), size - 1)
        for offsets in (x - x.min(), y.max() - y)
    )
    picture = np.full((rows.max() + 1, columns.max() + 1), 255, np.uint8)
    picture[rows, columns] = 0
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
    if method == "chaos" and tolerance is None:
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
    """The slope of log(boxes that the set meets) against log(1 / side), over boxes of these sides.

    Choose sides well above the gaps between the points and well below the set's extent.
    """
    points = point_set(points)
    sides = sorted({real_number("A box's side", side, positive=True) for side in sides})
    if len(sides) < 2:
        raise ParameterError("Box counting needs two or more different sides.")
    offsets = points - points.min(axis=0)
    counts = [len(np.unique(np.floor(offsets / side).view(np.complex128))) for side in sides]
    return float(np.polyfit(-np.log(sides), np.log(counts), 1)[0])
