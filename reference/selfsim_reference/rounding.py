"""What floating point needs and the papers do not. On paper, none of this changes a result."""

from typing import TypeAlias

import numpy as np

from selfsim_spec.arrays import Floats

Axes: TypeAlias = int | tuple[int, int]

BLOCK = (-2, -1)
"""The axes of a block's rows and columns. Any axis before them runs over blocks."""


def centred(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """Each block less its mean. Its least value goes first, so brightness costs no digits."""
    moved = np.subtract(blocks, blocks.min(axis, keepdims=True), dtype=float)
    return np.asarray(moved - moved.mean(axis, keepdims=True))


def stretched(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """Each block moved and scaled to run from 0 to 1, where its squares cannot overflow."""
    moved = np.subtract(blocks, blocks.min(axis, keepdims=True), dtype=float)
    return quotient(moved, moved.max(axis, keepdims=True))


def quotient(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is 0."""
    with np.errstate(over="ignore"):
        return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def root_mean_square(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """√(Σx² / k) of each block, however large or small its values."""
    largest = np.abs(blocks).max(axis, keepdims=True)
    return np.asarray(largest.squeeze(axis) * np.sqrt((quotient(blocks, largest) ** 2).mean(axis)))
