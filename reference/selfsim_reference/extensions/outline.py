"""Ours: one closed curve around all of an object. A point is the complex number x + iy."""

from collections import defaultdict
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import binary_fill_holes

from selfsim_reference.geometry import boundary
from selfsim_spec.arrays import Bools
from selfsim_spec.contour import CONTOUR_POINTS, FINE, MOST_PARTS, TOUR_CORNERS

Curve: TypeAlias = NDArray[np.complexfloating[Any, Any]]


def contour_points(mask: Bools) -> Curve:
    """The object's contour as evenly spaced points, clockwise as the picture is shown."""
    outlines = outer_loops(mask)
    longest = sorted(range(len(outlines)), key=lambda i: -len(outlines[i]))[:MOST_PARTS]
    outlines = [outlines[i] for i in sorted(longest)]
    stride = max(1, sum(map(len, outlines)) // TOUR_CORNERS)
    tour = joined([smooth(outline)[::stride] for outline in outlines])
    return resample(smooth(smooth(resample(tour, FINE * CONTOUR_POINTS))), CONTOUR_POINTS)


def outer_loops(mask: Bools) -> list[Curve]:
    """The pixel corners around each part, in raster order. Holes and what lies in them are lost."""
    sides = (boundary(binary_fill_holes(mask)) @ (1, 1j)).tolist()
    unused = defaultdict(set)
    for start, end in sides:
        unused[start].add(end)
    found = []
    for start, end in sides:
        loop = []
        while end in unused[start]:
            unused[start].remove(end)
            loop.append(start)
            step = end - start  # where pixels touch at a corner, turning left keeps them together
            ways = [end + step * turn for turn in (-1j, 1, 1j)]
            start, end = end, next((way for way in ways if way in unused[end]), None)
        if loop:
            found.append(np.array(loop))
    return found


def joined(outlines: list[Curve]) -> Curve:
    """Start with the first outline, and keep making a detour round the one that is nearest."""
    tour, *rest = outlines
    while rest:
        gaps = [np.subtract.outer(outline, tour) for outline in rest]
        squares = [gap.real**2 + gap.imag**2 for gap in gaps]
        nearest = int(np.argmin([square.min() for square in squares]))
        there, here = np.unravel_index(squares[nearest].argmin(), squares[nearest].shape)
        detour = np.roll(rest.pop(nearest), -there)
        tour = np.concatenate([tour[: here + 1], detour, detour[:1], tour[here:]])
    return tour


def smooth(curve: Curve) -> Curve:
    """Move each point half way to the middle of its neighbours."""
    return np.asarray((np.roll(curve, 1) + 2 * curve + np.roll(curve, -1)) / 4)


def resample(polygon: Curve, count: int) -> Curve:
    """Points at equal steps along a closed polygon, from its first corner."""
    closed = np.append(polygon, polygon[0])
    lengths = np.append(0, np.cumsum(np.abs(np.diff(closed))))
    return np.asarray(np.interp(np.arange(count) * lengths[-1] / count, lengths, closed))
