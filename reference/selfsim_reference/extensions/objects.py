"""Ours: what belongs to the object, where the paper says only "extract" (readings 40 and 41)."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from selfsim_reference.geometry import border
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.silhouettes import TONE_CONTRAST, TONE_SIDE


def faint_parts(pixels: Floats, mask: Bools) -> Bools:
    """In a drawing on a plain background, the flat tones that the threshold left out of `mask`."""
    nothing, rim = np.zeros_like(mask), border(mask.shape)
    background = np.median(pixels[rim])
    is_plain = np.mean((pixels[rim] == background) & ~mask[rim]) > 1 / 2
    if not is_plain or min(pixels.shape) < TONE_SIDE:
        return nothing
    contrast = np.abs(pixels - background)
    left_out = np.where(mask, 0, contrast)
    windows = sliding_window_view(left_out, (TONE_SIDE, TONE_SIDE))
    windows = windows[windows[:, :, 0, 0] > TONE_CONTRAST * np.ptp(pixels)]
    tones = windows[np.ptp(windows, axis=(1, 2)) == 0, 0, 0]
    return contrast > tones.min() / 2 if tones.size else nothing


def parts(mask: Bools) -> Ints:
    """Number each group of pixels that touch by a side or a corner. The background is 0."""
    return np.asarray(ndimage.label(mask, np.ones((3, 3)))[0])


def largest_speck(largest_part: int) -> int:
    """A part of at most this many pixels is a speck."""
    return min(largest_part // 20, 2 + largest_part // 100)


def remove_specks(mask: Bools) -> Bools:
    """The object without its specks. Holes and separate parts stay."""
    numbers = parts(mask)
    areas = np.bincount(numbers[mask])
    return np.asarray(areas[numbers] > largest_speck(areas.max()))


def count_parts(mask: Bools) -> int:
    return int(parts(remove_specks(mask)).max())
