"""Resampling a page to another pixel size, one box at a time.

A new pixel is the mean of the old pixels under it, weighted by the area that they share. Where new
pixels are the smaller, the window keeps an old pixel's size, which is linear interpolation.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from selfsim.files.boxes import Box
from selfsim.files.raster import Pixels
from selfsim_spec.arrays import Bools, Floats, Ints

_SLACK = 1e-3  # of a pixel: more than the rounding of any header


@dataclass(frozen=True)
class Axis:
    """New pixels along one axis. Places count old pixels from the first one's leading edge."""

    old_count: int
    step: float
    start: float
    count: int

    @classmethod
    def through(cls, edge: int, old_count: int, step: float) -> "Axis":
        """The new pixels that lie wholly on the old ones, on a grid with an edge at `edge`."""
        step = 1.0 if math.isclose(step, 1, rel_tol=1e-5) else step
        start = edge + math.ceil((-edge - _SLACK) / step) * step
        return cls(old_count, step, start, math.floor((old_count + _SLACK - start) / step))

    def centres(self, first: int, last: int) -> Floats:
        return self.start + (np.arange(first, last) + 0.5) * self.step

    def nearest(self, first: int, last: int) -> Ints:
        """The old pixel under each new pixel's centre."""
        return (self.centres(first, last) + _SLACK).astype(np.int64).clip(0, self.old_count - 1)

    def covering(self, first: int, last: int) -> tuple[int, int]:
        """The new pixels whose nearest old pixel is in the range from `first` to `last`."""
        low, high = (
            math.ceil((at - _SLACK - self.start) / self.step - 0.5) for at in (first, last)
        )
        return max(low, 0), self.count if last >= self.old_count else min(high, self.count)

    def weights(self, first: int, last: int) -> tuple[Ints, Floats]:
        """(new pixels, taps): the old pixels under each new one, and their shares."""
        width = max(self.step, 1)
        low = self.centres(first, last)[:, None] - width / 2
        taps = np.floor(low + 1e-9).astype(np.int64) + np.arange(math.ceil(width) + 1)
        shares = np.minimum(taps + 1, low + width) - np.maximum(taps, low)
        unused = shares < 1e-9
        taps, shares = np.where(unused, taps[:, :1], taps), np.where(unused, 0, shares)
        return taps.clip(0, self.old_count - 1), shares / shares.sum(1, keepdims=True)


class Grid(NamedTuple):
    """New pixels on an old page."""

    rows: Axis
    columns: Axis

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows.count, self.columns.count

    @property
    def is_unchanged(self) -> bool:
        return all(axis.step == 1 and axis.count == axis.old_count for axis in self)

    def source(self, box: Box) -> Box:
        """The old pixels that a box of new ones needs."""
        rows = self.rows.weights(box.top, box.bottom)[0]
        columns = self.columns.weights(box.left, box.right)[0]
        return Box(int(rows.min()), int(columns.min()), int(rows.max()) + 1, int(columns.max()) + 1)

    def nearest(self, box: Box) -> tuple[Ints, Ints]:
        return self.rows.nearest(box.top, box.bottom), self.columns.nearest(box.left, box.right)

    def covering(self, old: Box) -> Box:
        top, bottom = self.rows.covering(old.top, old.bottom)
        left, right = self.columns.covering(old.left, old.right)
        return Box(top, left, bottom, right)

    def blocks(self, box: Box) -> list[Box]:
        """The box in parts that each need a bounded number of old pixels."""
        return list(box.blocks(max(1, int(2048 / max(self.rows.step, self.columns.step, 1)))))

    def means(self, old: Pixels, box: Box) -> Floats:
        """A box of new pixels, from the old pixels of its `source`."""
        rows = _means(old, *self.rows.weights(box.top, box.bottom))
        return _means(rows.T, *self.columns.weights(box.left, box.right)).T

    def all_of(self, old: Bools, box: Box) -> Bools:
        """Whether every old pixel under each new one is True."""
        return np.asarray(self.means(~old, box) == 0)


def _means(old: Pixels, taps: Ints, shares: Floats) -> Floats:
    """Weighted means of rows. They are summed as differences, so that flat parts stay flat."""
    taps = taps - taps.min()
    first: Floats = old[taps[:, 0]].astype(np.float64)
    means = first.copy()
    for tap, share in zip(taps.T[1:], shares.T[1:], strict=True):
        if share.any():
            means += (old[tap] - first) * share[:, None]
    return means
