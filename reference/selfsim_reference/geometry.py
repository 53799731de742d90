"""The geometry of a mask, whose pixels are unit squares. None of it is particular to the papers.

A point is (x, y), with y pointing down. "Clockwise" is as the picture is shown.
"""

import numpy as np
from scipy.spatial import ConvexHull

from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.silhouettes import Orientation


def border(shape: tuple[int, ...]) -> Bools:
    """True on the outermost pixels."""
    is_outermost = np.ones(shape, dtype=bool)
    is_outermost[1:-1, 1:-1] = False
    return is_outermost


def boundary(mask: Bools) -> Ints:
    """Each side between the object and the background, as its start and end (x, y).

    The sides run clockwise around the object: it lies on their right.
    """
    padded = np.pad(mask, 1)
    neighbours_and_sides = [
        (padded[:-2, 1:-1], [(0, 0), (1, 0)]),
        (padded[1:-1, 2:], [(1, 0), (1, 1)]),
        (padded[2:, 1:-1], [(1, 1), (0, 1)]),
        (padded[1:-1, :-2], [(0, 1), (0, 0)]),
    ]
    return np.concatenate(
        [
            np.argwhere(mask & ~neighbour)[:, None, ::-1] + np.array(side)
            for neighbour, side in neighbours_and_sides
        ]
    )


def convex_hull(mask: Bools) -> Ints:
    """The corners of the smallest convex polygon around the object, clockwise from the leftmost."""
    corners = np.unique(boundary(mask)[:, 0], axis=0)
    hull = ConvexHull(corners).vertices
    return np.asarray(corners[np.roll(hull, -hull.argmin())])


def coverage(mask: Bools, turn: Orientation, size: tuple[int, int]) -> Floats:
    """The exact share of each cell that the object covers.

    By Green's theorem, the area of the object within a row of cells and left of the line u = c is
    the integral of min(u, c) dv along the part of its boundary in that row.

    >>> coverage(np.array([[True, True], [True, False]]), Orientation(1, 0, 0, 2, 0, 2), (1, 2))
    array([[1. , 0.5]])
    """
    rows, columns = size
    sides = boundary(mask)
    u = (sides @ (turn.dx, turn.dy) - turn.left) * columns / (turn.right - turn.left)
    v = (sides @ (-turn.dy, turn.dx) - turn.top) * rows / (turn.bottom - turn.top)
    lines = np.arange(columns + 1)

    area_left = np.zeros((rows, columns + 1))
    for row in range(rows):
        v_in_row = np.clip(v, row, row + 1)
        crosses = v_in_row[:, 0] != v_in_row[:, 1]
        us, vs, v_in_row = u[crosses], v[crosses], v_in_row[crosses]
        u_in_row = us[:, :1] + np.diff(us) * (v_in_row - vs[:, :1]) / np.diff(vs)
        low, high = np.hsplit(np.sort(u_in_row), 2)
        area_left[row] = np.sum(mean_of_minimum(low, high, lines) * np.diff(v_in_row), axis=0)
    return np.diff(area_left)


def mean_of_minimum(low: Floats, high: Floats, c: Ints) -> Floats:
    """The mean of min(u, c) as u goes evenly from `low` to `high`."""
    knee = np.clip(c, low, high)
    share_below = np.divide(knee - low, high - low, out=np.zeros_like(knee), where=high > low)
    mean: Floats = share_below * (low + knee) / 2 + (1 - share_below) * np.minimum(knee, c)
    return mean
