"""Ranges and domains (section 3): the squares that are cut from the image."""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from selfsim_reference.batches import Squares, batches
from selfsim_reference.rounding import contrast, resolution
from selfsim_spec.arrays import Floats


def range_corner(image_side: int, i: int, k: int) -> tuple[int, int]:
    """The top-left pixel of range k at level i (fig. 1). The paper counts k from 1, we from 0."""
    row, column = divmod(k, 2**i)
    side = image_side // 2**i
    return row * side, column * side


def range_block(image: Floats, i: int, k: int) -> Floats:
    """R_ik, one of the 4^i squares that tile the image."""
    top, left = range_corner(len(image), i, k)
    side = len(image) // 2**i
    return image[top : top + side, left : left + side]


def squares(image: Floats, side: int, step: int = 1) -> Squares:
    """Every square of this side, one pixel apart, in raster order (fig. 2).

    Each keeps one in `step` of its rows and columns.
    """
    grid = sliding_window_view(image, ((side - 1) * step + 1,) * 2)[..., ::step, ::step]
    return Squares(grid, np.arange(len(grid) ** 2))


def box_means(image: Floats, factor: int) -> Floats:
    """The mean of the factor × factor box at every position, from means of pairs."""
    means, gap = np.asarray(image, float), 1
    while gap < factor:
        means = (means[..., :-gap] + means[..., gap:]) / 2
        means = (means[..., :-gap, :] + means[..., gap:, :]) / 2
        gap *= 2
    return means


def shrink(D: Floats, side: int) -> Floats:
    """D′: a domain reduced to this side by averaging neighbouring pixels.

    >>> shrink(np.arange(16.0).reshape(4, 4), 2).tolist()
    [[2.5, 4.5], [10.5, 12.5]]
    """
    factor = D.shape[-1] // side
    return box_means(D, factor)[..., ::factor, ::factor]


def prepare_domains(image: Floats, i: int, j: int) -> Squares:
    """Every domain of level j, shrunk to the ranges of level i (domain preparation, fig. 3).

    Overlapping domains share their boxes, so each box is averaged only once.
    """
    factor, side = 2 ** (i - j), len(image) // 2**i
    shrunk = squares(box_means(image, factor), side, step=factor)
    rounding = np.concatenate([resolution(D) for D in batches(squares(image, side * factor))])
    return replace(shrunk, flat=contrast(shrunk.grid).ravel() <= rounding)  # reading 2
