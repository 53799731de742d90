"""Step 2: the hull from the ends of the rows, and the halves from whole runs."""

import math

import numpy as np

from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.shapes.runs import find_runs
from selfsim_spec.arrays import Bools, Ints
from selfsim_spec.silhouettes import CORRECT, Orientation, Ties

Turn = tuple[int, int, int, int, int, int]
"""The fields of an `Orientation`."""


def correct_orientations(mask: Bools, ties: Ties = CORRECT) -> list[Orientation]:
    return [Orientation(*turn) for turn in correct_turns(*find_runs(mask), ties).tolist()]


@kernel
def correct_turns(xs: Ints, first: Ints, ties: Ties) -> Ints:
    """The correct orientations as rows of `Turn`."""
    area, sides, halves, degrees, most = ties
    boxes = _smallest_boxes(convex_hull(xs, first), 1 + area, degrees)
    return _quarter_turns(xs, first, boxes, 1 + sides, 1 + halves)[:most]


@inlined
def convex_hull(xs: Ints, first: Ints) -> Ints:
    """The corners (x, y): down the rows' right ends, then up their left ends."""
    height = len(first) - 1
    hull = np.empty((4 * height, 2), np.int64)
    count = 0
    for side in range(2):
        start = count
        for step in range(2 * height):
            position = 2 * height - 1 - step if side else step
            row = position // 2
            if first[row] == first[row + 1]:
                continue
            x, y = xs[first[row] if side else first[row + 1] - 1], row + position % 2
            if count > start and y == hull[count - 1, 1]:  # keep the outer of the two
                if (x < hull[count - 1, 0]) != side:
                    continue
                count -= 1
            while count >= start + 2:
                ax, ay = hull[count - 2, 0] - x, hull[count - 2, 1] - y
                if ax * (hull[count - 1, 1] - y) > ay * (hull[count - 1, 0] - x):
                    break
                count -= 1
            hull[count, 0], hull[count, 1] = x, y
            count += 1
    return hull[:count]


@inlined
def _put(rows: Ints, row: int, turn: Turn) -> None:
    for field in range(6):
        rows[row, field] = turn[field]


@inlined
def _get(rows: Ints, row: int) -> Turn:
    return rows[row, 0], rows[row, 1], rows[row, 2], rows[row, 3], rows[row, 4], rows[row, 5]


@inlined
def _smallest_boxes(hull: Ints, area_ratio: float, degrees: float) -> Ints:
    count = len(hull)
    boxes, kept = np.empty((count, 6), np.int64), np.empty((count, 6), np.int64)
    areas, angles = np.empty(count), np.empty(count)
    least = np.inf
    for i in range(count):
        dx, dy = hull[i, 0] - hull[i - 1, 0], hull[i, 1] - hull[i - 1, 1]
        dx, dy = (abs(dx), abs(dy)) if dx * dy > 0 or dy == 0 else (abs(dy), abs(dx))
        divisor = math.gcd(dx, dy)
        dx, dy = dx // divisor, dy // divisor
        left, right, top, bottom = 1 << 62, -(1 << 62), 1 << 62, -(1 << 62)
        for j in range(count):
            u, v = hull[j, 0] * dx + hull[j, 1] * dy, hull[j, 1] * dx - hull[j, 0] * dy
            left, right, top, bottom = min(left, u), max(right, u), min(top, v), max(bottom, v)
        _put(boxes, i, (dx, dy, left, right, top, bottom))
        areas[i] = float((right - left) * (bottom - top)) / (dx * dx + dy * dy)
        angles[i] = math.degrees(math.atan2(dy, dx))
        least = min(least, areas[i])

    for taken in range(count):
        best = 0
        for i in range(count):
            if areas[i] < areas[best] or (areas[i] == areas[best] and angles[i] < angles[best]):
                best = i
        if areas[best] > least * area_ratio:
            return kept[:taken]
        _put(kept, taken, _get(boxes, best))
        for i in range(count):
            if i == best or 45 - abs(abs(angles[i] - angles[best]) - 45) < degrees:
                areas[i] = np.inf
    return kept


@inlined
def _pixels_before(xs: Ints, first: Ints, dx: int, dy: int, twice_u: int) -> int:
    """The pixels whose centre has 2u below `twice_u`."""
    count = 0
    for y in range(len(first) - 1):
        room = twice_u - dx - (2 * y + 1) * dy  # a pixel counts if 2·x·dx < room
        if dx > 0:
            low, high = 0, (room + 2 * dx - 1) // (2 * dx)
        elif dx < 0:
            low, high = room // (2 * dx) + 1, 1 << 62
        else:
            low, high = 0, (1 << 62) * (room > 0)
        for edge in range(first[y], first[y + 1], 2):
            count += max(0, min(xs[edge + 1], high) - max(xs[edge], low))
    return count


@inlined
def _quarter_turns(xs: Ints, first: Ints, boxes: Ints, sides: float, halves: float) -> Ints:
    found, turns = np.empty((4 * len(boxes), 6), np.int64), np.empty((4, 6), np.int64)
    weights = np.empty(4, np.int64)
    count = 0
    for box in range(len(boxes)):
        dx, dy, left, right, top, bottom = _get(boxes, box)
        for quarter in range(4):
            _put(turns, quarter, (dx, dy, left, right, top, bottom))
            is_wide = bottom - top <= (right - left) * sides
            weights[quarter] = _pixels_before(xs, first, dx, dy, left + right) if is_wide else -1
            dx, dy, left, right, top, bottom = -dy, dx, top, bottom, -right, -left
        for place in range(16):
            rank, quarter = divmod(place, 4)
            dx, dy, left, right, top, bottom = _get(turns, quarter)
            near, far = weights[quarter], weights[quarter ^ 2]
            is_correct = near >= 0 and far <= near * halves
            if is_correct and rank == 2 * (bottom - top > right - left) + (far > near):
                _put(found, count, (dx, dy, left, right, top, bottom))
                count += 1
    return found[:count]
