"""Which pixels' centres lie in a polygon. The work grows with its edges and rows, not its area."""

import math
from collections.abc import Sequence

import numpy as np

from selfsim.files.boxes import Box
from selfsim_spec.arrays import Bools, Floats

_NUDGE = 1e-3  # of a pixel: a centre on an edge falls the same way under any rounding
_ON_EDGE = np.array([(5e-3, 2e-3), (-5e-3, -2e-3), (-2e-3, 5e-3), (2e-3, -5e-3)])


def bounds(rings: Sequence[Floats], margin: float = 0.01) -> Box:
    """Rings are (n, 2) arrays of columns and rows, with pixels' centres at whole numbers."""
    points = np.concatenate(rings)
    (left, top), (right, bottom) = points.min(0) - margin, points.max(0) + margin
    return Box(*map(math.ceil, (top, left, bottom, right)))


def filled_with_edges(rings: Sequence[Floats], box: Box) -> Bools:
    """As `filled`, with every pixel whose centre is on a ring, to within a file's rounding."""
    moved = (filled([ring + shift + _NUDGE for ring in rings], box) for shift in _ON_EDGE)
    inside: Bools = np.any(list(moved), axis=0)
    corners = np.concatenate(rings) - (box.left, box.top)
    on_centres = corners[(abs(corners - corners.round()) <= _ON_EDGE.max()).all(1)].round()
    kept = on_centres[((on_centres >= 0) & (on_centres < box.shape[::-1])).all(1)].astype(int)
    inside[kept[:, 1], kept[:, 0]] = True
    return inside


def filled(rings: Sequence[Floats], box: Box) -> Bools:
    """The pixels of a box that an odd number of the rings enclose. Inner rings are holes."""
    corner = np.array([box.left, box.top]) + _NUDGE
    starts = np.concatenate(rings) - corner
    ends = np.concatenate([np.roll(ring, -1, 0) for ring in rings]) - corner
    rows, columns = box.shape
    first, last = np.ceil(np.sort([starts[:, 1], ends[:, 1]], axis=0)).clip(0, rows).astype(int)
    counts = last - first
    edges = np.repeat(np.arange(len(starts)), counts)
    row = np.arange(len(edges)) - np.repeat(counts.cumsum() - counts - first, counts)
    start, run = starts[edges], (ends - starts)[edges]
    crossing = start[:, 0] + (row - start[:, 1]) * run[:, 0] / run[:, 1]
    flips = np.zeros((rows, columns + 1), bool)
    np.logical_xor.at(flips, (row, np.ceil(crossing).clip(0, columns).astype(int)), True)
    inside: Bools = np.logical_xor.accumulate(flips[:, :-1], axis=1)
    return inside
