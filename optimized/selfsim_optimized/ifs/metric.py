"""The Hausdorff distance, by a tree of boxes over points in Z-order.

A point cannot raise the maximum once any neighbour is found within the maximum so far. In Z-order
the last point's neighbour usually is one, so most points never enter the tree.
"""

import math

import numpy as np

from selfsim_optimized.compiler import bare_kernel, inlined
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
    scale = ((1 << (63 - index_bits) // 2) - 1) / max(right - left, top - bottom, 1e-290)
    for i in range(len(points)):
        column, row = int((points[i, 0] - left) * scale), int((points[i, 1] - bottom) * scale)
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


def _tree(points: Floats) -> tuple[Floats, Floats]:
    keys, index_bits = np.empty(len(points), np.int64), len(points).bit_length()
    _z_keys(points, index_bits, keys)
    keys.sort()
    points = points.take(keys & ((1 << index_bits) - 1), axis=0)
    boxes = np.full((2 << ((len(points) - 1) // _LEAF).bit_length(), 4), np.inf)
    _enclose(points, boxes)
    return points, boxes


def hausdorff(first: Floats, second: Floats) -> float:
    largest = max(first.max(), -first.min(), second.max(), -second.min())
    shift = 500 - math.frexp(largest)[1]  # exact, and keeps the squares of tiny distances
    trees = _tree(np.ldexp(first, shift)), _tree(np.ldexp(second, shift))
    stack, most = np.empty(64, np.int64), 0.0
    for step in 1021, 31, 1:  # samples raise the maximum early
        for (queries, _), (points, boxes) in trees, trees[::-1]:
            done = 0
            while done < len(queries):
                checkpoint()
                done, most = _furthest(queries, done, step, points, boxes, stack, most)
    return math.ldexp(math.sqrt(most), -shift)
