"""The Hausdorff distance, by a tree of boxes over points in Z-order.

A point cannot raise the maximum once any neighbour is found within the maximum so far. In Z-order
the last point's neighbour usually is one, so most points never enter the tree.
"""

import math

import numpy as np

from selfsim_optimized.compiler import bare_kernel, inlined
from selfsim_runtime.progress import task
from selfsim_runtime.threads import checkpoint
from selfsim_spec.arrays import Floats, Ints

_LEAF = 16
_CALL_WORK = 1 << 24
"""Boxes and points that one kernel call may visit."""


@inlined
def _spread(bits: int) -> int:
    """Put a zero between each two of 32 bits."""
    bits = (bits | bits << 16) & 0x0000FFFF0000FFFF
    bits = (bits | bits << 8) & 0x00FF00FF00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F0F0F0F0F
    bits = (bits | bits << 2) & 0x3333333333333333
    return (bits | bits << 1) & 0x5555555555555555


@bare_kernel
def _z_keys(points: Floats, index_bits: int, keys: Ints) -> None:
    """A point's place on the Z curve in the high bits of its key, and its index in the low."""
    left = bottom = np.inf
    right = top = -np.inf
    for i in range(len(points)):
        left, right = min(left, points[i, 0]), max(right, points[i, 0])
        bottom, top = min(bottom, points[i, 1]), max(top, points[i, 1])
    last, extent = (1 << (63 - index_bits) // 2) - 1, max(right - left, top - bottom, 5e-324)
    for i in range(len(points)):
        column = int((points[i, 0] - left) / extent * last)
        row = int((points[i, 1] - bottom) / extent * last)
        keys[i] = (_spread(column) << 1 | _spread(row)) << index_bits | i


@bare_kernel
def _enclose(points: Floats, boxes: Floats) -> None:
    """Rows (left, bottom, -right, -top), from infinity. Box k holds boxes 2k and 2k + 1."""
    leaves = len(boxes) // 2
    for i in range(len(points)):
        k = leaves + i // _LEAF
        for axis in range(2):
            boxes[k, axis] = min(boxes[k, axis], points[i, axis])
            boxes[k, 2 + axis] = min(boxes[k, 2 + axis], -points[i, axis])
    for k in range(leaves - 1, 0, -1):
        for side in range(4):
            boxes[k, side] = min(boxes[2 * k, side], boxes[2 * k + 1, side])


@inlined
def _to_box(boxes: Floats, k: int, x: float, y: float) -> float:
    across = max(boxes[k, 0] - x, x + boxes[k, 2], 0.0)
    up = max(boxes[k, 1] - y, y + boxes[k, 3], 0.0)
    return float(across * across + up * up)


@bare_kernel
def _furthest(
    queries: Floats, first: int, step: int, points: Floats, boxes: Floats, stack: Ints, most: float
) -> tuple[int, float]:
    """Raise `most`, a squared distance, over some of the queries. Returns the next one too."""
    leaves, near, work = len(boxes) // 2, 0, 0
    while first < len(queries) and work < _CALL_WORK:
        x, y = queries[first, 0], queries[first, 1]
        least = (points[near, 0] - x) ** 2 + (points[near, 1] - y) ** 2
        # Start at that neighbour's leaf, and then try the other branch of each box above it.
        climbing = leaves + near // _LEAF
        stack[0], depth = climbing, 1
        while least > most and (depth or climbing > 1):
            if depth == 0:
                stack[0], depth, climbing = climbing ^ 1, 1, climbing >> 1
            depth, work = depth - 1, work + _LEAF
            k = stack[depth]
            if _to_box(boxes, k, x, y) >= least:
                continue
            if k < leaves:
                further = 2 * k + (_to_box(boxes, 2 * k, x, y) < _to_box(boxes, 2 * k + 1, x, y))
                stack[depth], stack[depth + 1], depth = further, further ^ 1, depth + 2
                continue
            for i in range((k - leaves) * _LEAF, min((k - leaves + 1) * _LEAF, len(points))):
                squared = (points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2
                if squared < least:
                    least, near = squared, i
        most, first, work = max(most, least), first + step, work + 1
    return first, most


@bare_kernel
def _crowd(keys: Ints, index_bits: int, start: int) -> tuple[int, int]:
    """The next run of sorted keys, longer than a few leaves, that share one place on the curve."""
    for end in range(start + 1, len(keys) + 1):
        if end == len(keys) or keys[end] >> index_bits != keys[start] >> index_bits:
            if end - start > 4 * _LEAF:
                return start, end
            start = end
    return start, start


@bare_kernel
def _in_order(points: Floats, keys: Ints, index_bits: int, ordered: Floats) -> None:
    for i in range(len(keys)):
        index = np.uint64(keys[i] & ((1 << index_bits) - 1))
        ordered[i, 0], ordered[i, 1] = points[index, 0], points[index, 1]


def _z_ordered(points: Floats) -> Floats:
    """A copy. A crowd that far points squeeze into one place gets a curve of its own."""
    keys, index_bits = np.empty(len(points), np.int64), len(points).bit_length()
    _z_keys(points, index_bits, keys)
    keys.sort()
    ordered, end = np.empty_like(points), 0
    _in_order(points, keys, index_bits, ordered)
    while end < len(points):
        start, end = _crowd(keys, index_bits, end)
        if 0 < end - start < len(points):  # all of them crowd only if they are one point
            ordered[start:end] = _z_ordered(ordered[start:end])
    return ordered


def _tree(points: Floats, shift: int) -> tuple[Floats, Floats]:
    points = _z_ordered(points)
    np.ldexp(points, shift, out=points)
    boxes = np.full((2 << ((len(points) - 1) // _LEAF).bit_length(), 4), np.inf)
    _enclose(points, boxes)
    return points, boxes


def hausdorff(first: Floats, second: Floats) -> float:
    largest = max(first.max(), -first.min(), second.max(), -second.min())
    shift = 500 - math.frexp(largest)[1]  # exact, and keeps the squares of tiny distances
    with task("Hausdorff distance", 2 * (len(first) + len(second))) as work:
        trees = _tree(first, shift), _tree(second, shift)
        work.advance(len(first) + len(second))
        stack, most = np.empty(64, np.int64), 0.0
        for step in 1021, 31, 1:  # samples raise the maximum early
            for (queries, _), (points, boxes) in trees, trees[::-1]:
                done = 0
                while (before := done) < len(queries):
                    checkpoint()
                    done, most = _furthest(queries, done, step, points, boxes, stack, most)
                    work.advance((done - before) // step)
    return math.ldexp(math.sqrt(most), -shift)
