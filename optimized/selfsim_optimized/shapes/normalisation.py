"""Steps 3 and 4: exact coverage, the way that fonts are rendered.

Each piece of the boundary leaves its signed width in the cell that it crosses and in the one
below. Sums down the columns then give every cell's covered area.
"""

from dataclasses import astuple

import numpy as np

from selfsim_optimized import simd
from selfsim_optimized.compiler import inlined, kernel
from selfsim_optimized.shapes.orientation import correct_turns
from selfsim_optimized.shapes.runs import find_runs, link_edges, split_runs
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import Bytes
from selfsim_spec.silhouettes import COVERAGE_SLACK, Orientation, Ties


def normalise(mask: Bools, turn: Orientation, size: tuple[int, int]) -> Bools:
    runs = find_runs(mask)
    y, x = np.repeat(np.arange(len(mask)), np.diff(runs.first)) + np.array([[0], [1]]), runs.xs
    u, v = x * turn.dx + y * turn.dy, y * turn.dx - x * turn.dy
    if (u.min(), u.max(), v.min(), v.max()) != astuple(turn)[2:] or size[1] % 8:
        raise ParameterError("The orientation must be this mask's, and the width a multiple of 8.")
    packed = np.empty((1, size[0], size[1] // 8), np.uint8)
    _render(*runs, np.array([astuple(turn)]), packed)
    return np.unpackbits(packed[0], axis=1, bitorder="little").view(np.bool_)


@inlined
def _deposit(cells: Floats, u0: float, v0: float, u1: float, v1: float) -> None:
    sign = 1.0
    if u1 < u0:
        u0, v0, u1, v1, sign = u1, v1, u0, v0, -1.0
    column = int(u0)
    while u0 < u1:
        u, v = u1, v1
        if u > column + 1:
            u = column + 1.0
            v = v0 + (v1 - v0) * ((u - u0) / (u1 - u0))
        width, low, high = sign * (u - u0), min(v0, v), max(v0, v)
        row = int(low)
        while True:
            end = min(high, row + 1.0)
            part = width if end == high else width * ((end - low) / (high - low))
            lower = part * (0.5 * (low + end) - row)
            cells[np.uint64(row), np.uint64(column)] += part - lower
            cells[np.uint64(row + 1), np.uint64(column)] += lower
            if end == high:
                break
            width, low, row = width - part, end, row + 1
        u0, v0, column = u, v, column + 1


@kernel
def _render(xs: Ints, first: Ints, turns: Ints, packed: Bytes) -> None:
    """Draw the normalised shape under each turn. Every box must hold the whole object."""
    following, rows, columns = link_edges(xs, first), packed.shape[1], 8 * packed.shape[2]
    stride = columns + 8
    half = simd.splat(0.5 - COVERAGE_SLACK, 8)
    for view in range(len(turns)):
        dx, dy, left, top = turns[view, 0], turns[view, 1], turns[view, 2], turns[view, 4]
        across, down = columns / (turns[view, 3] - left), rows / (turns[view, 5] - top)
        cells = np.zeros((rows + 2, stride))
        for row in range(len(first) - 1):
            for edge in range(first[row], first[row + 1]):
                x, y = xs[edge], row + 1 - (edge & 1)
                u0, v0 = (x * dx + y * dy - left) * across, (y * dx - x * dy - top) * down
                y = row + (edge & 1)
                for end in (x, xs[following[edge]]):  # along the edge, then over to the next
                    u1, v1 = (end * dx + y * dy - left) * across, (y * dx - end * dy - top) * down
                    _deposit(cells, u0, v0, u1, v1)
                    u0, v0 = u1, v1
        for byte in range(columns // 8):
            covered = simd.splat(0.0, 8)
            for row in range(rows):
                covered += simd.load(cells, row * stride + 8 * byte, 8)
                packed[view, row, byte] = simd.greater(covered, half)


@kernel
def oriented_views(
    xs: Ints, first: Ints, starts: Ints, ties: Ties, rows: int, columns: int
) -> tuple[Bytes, Ints]:
    """The normalised shapes of joined runs in every orientation, and where each shape's start."""
    packed = np.empty(((len(starts) - 1) * ties.most, rows, columns // 8), np.uint8)
    first_views = np.zeros(len(starts), np.int64)
    for shape in range(len(starts) - 1):
        own_xs, own_first = split_runs(xs, first, starts, shape)
        turns = correct_turns(own_xs, own_first, ties)
        _render(own_xs, own_first, turns, packed[first_views[shape] :])
        first_views[shape + 1] = first_views[shape] + len(turns)
    return packed[: first_views[-1]], first_views
