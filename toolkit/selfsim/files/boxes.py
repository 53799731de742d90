"""Rectangles of pixels."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Box(NamedTuple):
    """The rows from `top` up to but without `bottom`, and the columns likewise."""

    top: int
    left: int
    bottom: int
    right: int

    @classmethod
    def of_shape(cls, shape: tuple[int, ...]) -> "Box":
        return cls(0, 0, shape[0], shape[1])

    @classmethod
    def around(cls, marked: NDArray[Any]) -> "Box | None":
        """The least box that holds every non-zero pixel, or None if there is none."""
        rows = np.flatnonzero(marked.any(1))
        if not len(rows):
            return None
        columns = np.flatnonzero(marked[rows[0] : rows[-1] + 1].any(0))
        return cls(int(rows[0]), int(columns[0]), int(rows[-1]) + 1, int(columns[-1]) + 1)

    @classmethod
    def joining(cls, boxes: Iterable["Box"]) -> "Box":
        tops, lefts, bottoms, rights = zip(*boxes, strict=True)
        return cls(min(tops), min(lefts), max(bottoms), max(rights))

    @property
    def shape(self) -> tuple[int, int]:
        return self.bottom - self.top, self.right - self.left

    @property
    def size(self) -> int:
        return (self.bottom - self.top) * (self.right - self.left)

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.bottom), slice(self.left, self.right)

    def moved(self, down: int, across: int) -> "Box":
        return Box(self.top + down, self.left + across, self.bottom + down, self.right + across)

    def within(self, outer: "Box") -> tuple[slice, slice]:
        """This box's slices of an array that holds the pixels of `outer`."""
        return self.moved(-outer.top, -outer.left).slices

    def meet(self, other: "Box") -> "Box | None":
        """The pixels that two boxes share, or None if they share none."""
        top, left = max(self.top, other.top), max(self.left, other.left)
        bottom, right = min(self.bottom, other.bottom), min(self.right, other.right)
        return Box(top, left, bottom, right) if top < bottom and left < right else None

    def blocks(self, side: int) -> Iterator["Box"]:
        """The box cut into squares in raster order. Those at the far edges may be smaller."""
        for top in range(self.top, self.bottom, side):
            for left in range(self.left, self.right, side):
                yield Box(top, left, min(top + side, self.bottom), min(left + side, self.right))
