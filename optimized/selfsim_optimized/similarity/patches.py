"""Finding the tiles that overlap like the windows of a map, and laying them out for `windows`."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.similarity.windows import CELLS, WINDOWS
from selfsim_spec.arrays import Floats, Ints

FEWEST = 14
"""So many of a patch's windows must be wanted for it to save time."""


class Patches(NamedTuple):
    corners: Ints
    wanted: Ints
    """Of each patch, a bit for each window that is one of the tiles."""
    tiles: Ints
    patch: Ints
    window: Ints
    """The tiles that lie in a patch, with the number of that and of their window in it."""


def find_patches(corners: Ints, side: int) -> Patches:
    cell = side // CELLS
    places = (corners - corners.min(0)) // cell % WINDOWS
    origins, patch = np.unique(corners - places * cell, axis=0, return_inverse=True)
    patch = patch.ravel()  # NumPy 2.0.0 gives a column
    window, wanted = places @ (WINDOWS, 1), np.zeros(len(origins), np.int64)
    np.bitwise_or.at(wanted, patch, 1 << window)
    is_kept = np.bincount(patch) >= FEWEST
    tiles = np.flatnonzero(is_kept[patch])
    numbers = is_kept.cumsum() - 1
    return Patches(origins[is_kept], wanted[is_kept], tiles, numbers[patch[tiles]], window[tiles])


def stack_patches(pixels: NDArray[Any], corners: Ints, wanted: Ints, side: int) -> Floats:
    """Only the wanted windows are read, and one of their pixels fills the rest."""
    cell, stack = side // CELLS, np.empty((len(corners), 2 * side, 2 * side))
    places = np.argwhere(np.ones((WINDOWS, WINDOWS))) * cell
    for patch, corner, bits in zip(stack, corners, wanted, strict=True):
        inside = places[bits >> np.arange(len(places)) & 1 > 0]
        patch[:] = pixels[*corner + inside[0]]
        for (top, left), (row, column) in zip(
            inside.tolist(), (corner + inside).tolist(), strict=True
        ):
            patch[top : top + side, left : left + side] = pixels[
                row : row + side, column : column + side
            ]
    return stack
