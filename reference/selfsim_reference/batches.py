"""Lists of overlapping squares, whose pixels are copied out only a few squares at a time.

All at once, the domains of a 256 px image would fill gigabytes.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from selfsim_spec.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Squares:
    """Stands for an array of shape (squares, side, side). `np.asarray` makes that array."""

    grid: Floats
    """A view whose entry [y, x] is the square at that position."""
    numbers: Ints
    """The squares that are listed, by their place in the grid's raster order."""
    flat: Bools | None = None
    """Which of the grid's squares are to come out constant."""

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, places: Ints | slice) -> "Squares":
        return replace(self, numbers=self.numbers[places])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Floats:
        blocks = self.grid[np.divmod(self.numbers, len(self.grid))]
        if self.flat is not None:
            flat = self.flat[self.numbers]
            blocks[flat] = blocks[flat, :1, :1]
        return np.asfortranarray(blocks, dtype)  # NumPy sums small blocks faster in this order


Blocks: TypeAlias = Floats | Squares


def batches(blocks: Blocks) -> Iterator[Floats]:
    """The blocks in order, as arrays of a size that suits the processor's cache."""
    count = max(16, 2**15 // np.asarray(blocks[:1]).size)
    return (np.asarray(blocks[first : first + count]) for first in range(0, len(blocks), count))
