"""The compiled passes over a window of labels, so that no Python runs for each region.

`labels` holds 0 outside and 1, 2, … inside. A box is (top, left, bottom, right), and `core` is
the box whose pixels belong to this window. Whatever lies around it only lends room to tiles.
"""

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare_kernel, inlined
from selfsim_spec.arrays import Bools, Floats, Ints


@bare_kernel
def tally(labels: NDArray[np.int32], core: Ints, pixels: Ints, boxes: Ints) -> None:
    """Add each label's pixels in the core to `pixels`, and widen its box to hold them."""
    for row in range(core[0], core[2]):
        column = core[1]
        while column < core[3]:
            label, start = labels[row, column], column
            while column < core[3] and labels[row, column] == label:
                column += 1
            if label:
                pixels[label - 1] += column - start
                box = boxes[label - 1]
                box[0], box[1] = min(box[0], row), min(box[1], start)
                box[2], box[3] = max(box[2], row + 1), max(box[3], column)


@inlined
def _on_grid(offset: int, size: int, side: int) -> bool:
    """Whether one of the fewest evenly spaced tiles that cover `size` pixels starts here."""
    if size == side:
        return True
    step = (size - side) / ((size - 1) // side)
    return bool(np.rint(np.rint(offset / step) * step) == offset)


@inlined
def _lay(depth: NDArray[np.uint16], top: int, left: int, side: int, core: Ints) -> int:
    """Count one more tile over each of its pixels in the core. Gives how many had none."""
    fresh = 0
    for row in range(max(top, core[0]), min(top + side, core[2])):
        for column in range(max(left, core[1]), min(left + side, core[3])):
            fresh += depth[row, column] == 0
            depth[row, column] += 1
    return fresh


@bare_kernel
def place(
    labels: NDArray[np.int32],
    fits: Bools,
    boxes: Ints,
    core: Ints,
    side: int,
    depth: NDArray[np.uint16],
    latest: Ints,
    corners: Ints,
    weights: Floats,
    covered: Ints,
) -> tuple[int, int]:
    """Fill `corners` with the grid's tiles, then the added ones. Gives where each kind ends.

    `fits` says where a tile lies within one label. `covered` gets the pixels that each label's
    tiles hold, and `weights` each added tile's part of them. `depth` and `covered` start at 0,
    and `latest` at −side.
    """
    count = 0
    for row in range(fits.shape[0]):
        label, on_row = 0, False
        for column in range(fits.shape[1]):
            if not fits[row, column]:
                continue
            if labels[row, column] != label:
                label = labels[row, column]
                top, bottom = boxes[label - 1, 0], boxes[label - 1, 2]
                on_row = _on_grid(row - top, bottom - top, side)
            left, right = boxes[label - 1, 1], boxes[label - 1, 3]
            if on_row and _on_grid(column - left, right - left, side):
                covered[label - 1] += _lay(depth, row, column, side, core)
                if core[0] <= row < core[2] and core[1] <= column < core[3]:
                    corners[count, 0], corners[count, 1] = row, column
                    count += 1
    on_grid = count

    # A pixel that is still bare gets the lowest, then rightmost, tile that holds it. `latest` has
    # the corner of that tile for each column, if its row is near enough.
    for row in range(core[2]):
        left = -side
        for column in range(core[3]):
            if not labels[row, column]:
                continue
            if row < fits.shape[0] and column < fits.shape[1] and fits[row, column]:
                left = column
            if column - left < side:
                latest[column, 0], latest[column, 1] = row, left
            bare = not depth[row, column] and row >= core[0] and column >= core[1]
            if bare and row - latest[column, 0] < side:
                top, start = latest[column, 0], latest[column, 1]
                covered[labels[row, column] - 1] += _lay(depth, top, start, side, core)
                corners[count, 0], corners[count, 1] = top, start
                count += 1

    for tile in range(on_grid, count):  # the tiles over a pixel share it equally
        top, left, weight = corners[tile, 0], corners[tile, 1], 0.0
        for row in range(max(top, core[0]), min(top + side, core[2])):
            for column in range(max(left, core[1]), min(left + side, core[3])):
                weight += 1 / depth[row, column]
        weights[tile] = weight
    return on_grid, count
