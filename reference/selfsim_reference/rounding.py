"""What floating point needs and the papers do not: when two numbers count as equal, and how to
keep digits. Every function looks at one block alone, so no far pixel can change its result.
"""

from typing import TypeAlias

import numpy as np

from selfsim_spec.arrays import Floats
from selfsim_spec.images import COARSEST, FINEST, ROUNDINGS, TINY, epsilon
from selfsim_spec.similarity import SKEWNESS_SLACK, Bounds

Axes: TypeAlias = int | tuple[int, int]

BLOCK = (-2, -1)
"""The axes of a block's rows and columns. Any axis before them runs over blocks."""


def contrast(blocks: Floats) -> Floats:
    """Each block's largest value less its least."""
    return np.asarray(np.subtract(blocks.max(BLOCK), blocks.min(BLOCK), dtype=float))


def noise(blocks: Floats) -> Floats:
    """How far its type may have rounded a block's pixels. Whole ones are exact (reading 22)."""
    if blocks.dtype.kind != "f":
        return np.zeros(blocks.shape[:-2])
    size = epsilon(blocks.dtype) * np.abs(blocks, dtype=float)
    whole = (blocks == np.rint(blocks)) & (size <= 2)
    return np.asarray(ROUNDINGS * np.where(whole, 0.0, size).max(BLOCK))


def resolution(blocks: Floats) -> Floats:
    """A block, shrunk or not, is flat if its contrast is no more than this (reading 2)."""
    return np.asarray(np.maximum(np.maximum(noise(blocks), FINEST * contrast(blocks)), TINY))


def tie(R: Floats) -> float:
    """Errors of this range that are no further apart are equal but for arithmetic (reading 20)."""
    return FINEST * float(contrast(R))


def slack(R: Floats) -> float:
    """An error of this range that is no larger is 0 but for its pixels' rounding (reading 4)."""
    size = float(contrast(R))
    if size <= resolution(R):  # every domain fits a flat range
        return size
    return min(max(float(noise(R)), FINEST * size), COARSEST * size)


def tightened(bounds: tuple[float, float, float], R: Floats) -> Bounds:
    """The bounds, less enough that a difference equal to one stays outside it (reading 6)."""
    *grey, bMax = bounds
    off = float(noise(R))
    mMax, dMax = (min(max(t - off, t * (1 - COARSEST)), t * (1 - FINEST)) for t in grey)
    if dMax > 0:  # deviations that are equal on paper stay inside it, however small it is
        dMax = max(dMax, FINEST * float(root_mean_square(centred(R))))
    return Bounds(mMax, dMax, bMax - SKEWNESS_SLACK)


def centred(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """Each block less its mean. Its least value goes first, so brightness costs no digits."""
    moved = np.subtract(blocks, blocks.min(axis, keepdims=True), dtype=float)
    return np.asarray(moved - moved.mean(axis, keepdims=True))


def stretched(blocks: Floats) -> Floats:
    """Each block moved and scaled to run from 0 to 1, where its squares cannot overflow."""
    moved = np.subtract(blocks, blocks.min(BLOCK, keepdims=True), dtype=float)
    return quotient(moved, moved.max(BLOCK, keepdims=True))


def scale(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """The power of two that brings each block's largest magnitude to between 1/2 and 1."""
    return np.asarray(np.ldexp(1.0, -np.frexp(np.abs(blocks).max(axis, keepdims=True))[1]))


def quotient(numerator: Floats, denominator: Floats) -> Floats:
    """The quotient, or 0 where the denominator is 0."""
    with np.errstate(over="ignore"):
        return np.asarray(numerator / np.where(denominator == 0, np.inf, denominator))


def root_mean_square(blocks: Floats, axis: Axes = BLOCK) -> Floats:
    """√(Σx² / k) of each block, however large or small its values."""
    largest = np.abs(blocks).max(axis, keepdims=True)
    return np.asarray(largest.squeeze(axis) * np.sqrt((quotient(blocks, largest) ** 2).mean(axis)))
