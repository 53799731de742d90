"""The contour, traced along the linked ends of runs. A point is the complex number x + iy."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import inlined
from selfsim_optimized.shapes.runs import link_edges
from selfsim_spec.arrays import Ints
from selfsim_spec.contour import CONTOUR_POINTS, FINE, MOST_PARTS, TOUR_CORNERS

Curve: TypeAlias = NDArray[np.complex128]


@inlined
def square(z: complex) -> float:
    return z.real * z.real + z.imag * z.imag


@inlined
def _outlines(xs: Ints, first: Ints, following: Ints) -> tuple[Ints, Ints, Ints]:
    """The first edge and the length of each outermost loop, and the row of every edge.

    A loop that is first met at a left edge goes round a part. The part lies in a hole if the edge
    before it in that row is a hole's, or is that of another part in a hole.
    """
    starts, lengths = np.empty(len(xs), np.int64), np.empty(len(xs), np.int64)
    rows, kind = np.empty(len(xs), np.int64), np.zeros(len(xs), np.int64)  # 1 outermost, 2 not
    count = 0
    for row in range(len(first) - 1):
        for start in range(first[row], first[row + 1]):
            rows[start] = row
            if kind[start] != 0:
                continue
            own = 2 if start & 1 else 1 if start == first[row] else kind[start - 1]
            edge, length = start, 0
            while kind[edge] == 0:
                kind[edge] = own
                length += 1 + abs(xs[following[edge]] - xs[edge])
                edge = following[edge]
            if own == 1:
                starts[count], lengths[count] = start, length
                count += 1
    return starts[:count], lengths[:count], rows


@inlined
def _trace(
    xs: Ints, following: Ints, rows: Ints, edge: int, length: int, stride: int, corners: Curve
) -> int:
    """Write every `stride`-th corner of one outline, smoothed once, and count them."""
    x, y, count, wait = xs[edge], rows[edge], 0, 0
    before = complex(x, y + 1)
    for _ in range(length):
        here, target = complex(x, y), xs[following[edge]]
        if x != target:
            x += 1 if x < target else -1
        else:
            edge = following[edge]
            y += 2 * (edge & 1) - 1
        if wait == 0:
            corners[count] = (before + here + here + complex(x, y)) * 0.25
            count, wait = count + 1, stride
        before, wait = here, wait - 1
    return count


@inlined
def longest_outline(xs: Ints, first: Ints) -> Curve:
    """All its corners, smoothed once."""
    following = link_edges(xs, first)
    starts, lengths, rows = _outlines(xs, first, following)
    part = lengths.argmax()
    corners = np.empty(lengths[part], np.complex128)
    _trace(xs, following, rows, starts[part], lengths[part], 1, corners)
    return corners


@inlined
def smoothed(curve: Curve) -> Curve:
    result = np.empty(len(curve), np.complex128)
    for i in range(len(curve)):
        result[i - 1] = (curve[i - 2] + curve[i - 1] + curve[i - 1] + curve[i]) * 0.25
    return result


@inlined
def _corners(xs: Ints, first: Ints) -> tuple[Curve, Ints]:
    """The smoothed and thinned outlines, end to end, and where each begins."""
    following = link_edges(xs, first)
    starts, lengths, rows = _outlines(xs, first, following)
    if len(lengths) > MOST_PARTS:
        lengths[np.argsort(-lengths, kind="mergesort")[MOST_PARTS:]] = 0
    total = lengths.sum()
    stride = max(1, total // TOUR_CORNERS)
    corners = np.empty(total // stride + MOST_PARTS, np.complex128)
    begins = np.zeros(MOST_PARTS + 1, np.int64)
    count, parts = 0, 0
    for part in range(len(starts)):
        if lengths[part] == 0:
            continue
        count += _trace(xs, following, rows, starts[part], lengths[part], stride, corners[count:])
        parts += 1
        begins[parts] = count
    return corners[:count], begins[: parts + 1]


@inlined
def _tour(corners: Curve, begins: Ints) -> Curve:
    """Prim's algorithm: each corner remembers its squared distance to the tour so far."""
    tour = np.empty(len(corners) + 2 * (len(begins) - 2), np.complex128)
    gaps = np.empty(len(corners))
    for i in range(len(corners)):
        tour[i], gaps[i] = corners[i], np.inf
    part, length = 0, begins[1]
    while length < len(tour):
        for i in range(begins[part], begins[part + 1]):
            gaps[i] = -1.0
        there, least = 0, np.inf
        for i in range(len(corners)):
            if gaps[i] >= 0:
                for j in range(begins[part], begins[part + 1]):
                    gaps[i] = min(gaps[i], square(corners[i] - corners[j]))
                if gaps[i] < least:
                    there, least = i, gaps[i]
        part, here = 0, 0
        while begins[part + 1] <= there:
            part += 1
        while square(tour[here] - corners[there]) > least:
            here += 1
        size = begins[part + 1] - begins[part]
        for i in range(length - 1, here - 1, -1):
            tour[i + size + 2] = tour[i]
        for i in range(size + 1):
            tour[here + 1 + i] = corners[begins[part] + (there - begins[part] + i) % size]
        length += size + 2
    return tour


@inlined
def resample(polygon: Curve, count: int) -> Curve:
    sides = np.empty(len(polygon))
    total = 0.0
    for i in range(len(polygon)):
        sides[i - 1] = math.sqrt(square(polygon[i] - polygon[i - 1]))
        total += sides[i - 1]
    points = np.empty(count, np.complex128)
    corner, passed = 0, 0.0
    for i in range(count):
        wanted = i * total / count
        while passed + sides[corner] <= wanted:
            corner, passed = corner + 1, passed + sides[corner]
        side = polygon[corner + 1 - len(polygon)] - polygon[corner]
        points[i] = polygon[corner] + side * ((wanted - passed) / sides[corner])
    return points


@inlined
def contour_points(xs: Ints, first: Ints) -> Curve:
    fine = resample(_tour(*_corners(xs, first)), FINE * CONTOUR_POINTS)
    return resample(smoothed(smoothed(fine)), CONTOUR_POINTS)
