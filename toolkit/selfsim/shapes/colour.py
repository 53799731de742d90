"""Photographs: uneven light, and how far a colour is from the background's (reading 50)."""

import numpy as np
from scipy import ndimage

from selfsim_reference.geometry import border
from selfsim_spec.arrays import Bools
from selfsim_spec.shapes import ShapeTwin
from selfsim_spec.silhouettes import CLEAR_MAJORITY, Greys, checked_picture

_DEEPEST_SHADOW = 0.55
"""A shadow takes away at most this share of the light, and leaves the hue as it was."""
_LEAST_TINT = 0.08
"""The sine of the angle between two colours that are told apart by hue."""
_GLINT = 0.01
"""In a photograph, a hole under this share of the object is glare."""


def coloured_object(colours: Greys, twin: ShapeTwin) -> Bools | None:
    """What differs from the background's colour, or None if the border shows no background."""
    rim = border(colours.shape[1:])
    is_drawing = _is_drawing(colours, rim)
    pixels = colours.astype(np.float32)
    if is_drawing:
        background = np.median(pixels[:, rim], axis=1)[:, None, None]
    else:
        pixels = ndimage.gaussian_filter(pixels, (0, 0.7, 0.7))
        background = _lighting(pixels, rim)
    distance = np.sqrt(
        sum((own - plain) ** 2 for own, plain in zip(pixels, background, strict=True))
    )
    if not np.ptp(distance):
        return None
    mask = twin.binarise(checked_picture(distance) if is_drawing else _levels(distance), "light")
    if not is_drawing:
        mask = _without_shadows(pixels, background, distance, mask, rim, twin)
    return mask if mask[rim].mean() <= 1 - CLEAR_MAJORITY else None


def evenly_lit(greys: Greys) -> Greys:
    """A grey picture without the slope or the vignette that its border shows, if it shows one."""
    rim = border(greys.shape)
    if min(greys.shape) < 16 or len(np.unique(greys[rim])) < 8 or abs(greys).max() > 1e30:
        return greys
    light = _lighting(greys[None].astype(np.float32), rim)[0]
    if np.mean(abs(greys[rim] - light[rim]) < np.ptp(light) / 6) < 0.85:
        return greys
    even = greys / light if light.min() > greys.max() / 5 > 0 else greys - light
    return checked_picture(even)


def _is_drawing(colours: Greys, rim: Bools) -> bool:
    """Whether most of the border is exactly one colour, and the rest is mostly flat."""
    usual = np.median(colours[:, rim], axis=1)
    drawn = (colours != usual[:, None, None]).any(axis=0)
    is_flat = (colours[:, :, 1:] == colours[:, :, :-1]).all(axis=0)[drawn[:, 1:]]
    return bool(drawn[rim].mean() < 1 / 2 and 3 * is_flat.sum() >= 2 * is_flat.size)


def _lighting(pixels: Greys, rim: Bools) -> Greys:
    """The background as a quadratic in x and y, fitted to the plainest part of the border."""
    y, x = (np.linspace(-1, 1, side, dtype=np.float32) for side in rim.shape)
    rows, columns = np.nonzero(rim)
    powers = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    terms, seen = (
        np.transpose([y[rows] ** i * x[columns] ** j for i, j in powers]),
        pixels[:, rim].T,
    )
    misfit = np.linalg.norm(seen - np.median(seen, axis=0), axis=1)
    for _ in range(4):
        plain = misfit <= 3 * np.median(misfit)
        fit = np.linalg.lstsq(terms[plain], seen[plain])[0].astype(np.float32)
        misfit = np.linalg.norm(seen - terms @ fit, axis=1)
    down, across = (np.array([axis ** p[n] for p in powers]) for n, axis in enumerate((y, x)))
    return np.array([(down.T * weights) @ across for weights in fit.T])


def _without_shadows(
    pixels: Greys, background: Greys, distance: Greys, rough: Bools, rim: Bools, twin: ShapeTwin
) -> Bools:
    """An object with a hue of its own is cut by hue. Its strongest parts count as any other."""
    pairs = (pixels, pixels), (pixels, background), (background, background)
    own, shared, plain = (np.einsum("cyx,cyx->yx", *pair) for pair in pairs)
    contrast, full = distance, np.median(distance[rough])
    if plain.min() > own.max() / 16:  # a dark background has no hue, and shows no shadow
        light = shared / plain
        tint = np.sqrt(np.maximum(own - light * shared, 0) / np.maximum(own, plain / 9))
        is_tinted = rough & (tint > max(_LEAST_TINT, 4 * np.median(tint[rim])))
        if is_tinted.sum() > 0.4 * rough.sum():
            contrast = np.maximum(tint, np.maximum(1 - _DEEPEST_SHADOW - light, light - 1.1))
            full = np.quantile(contrast[is_tinted], 0.25)
    mask = twin.binarise(_levels(np.minimum(contrast, full)), "light")
    gaps = ndimage.label(np.pad(~mask, 1, constant_values=True))[0]
    is_glint = np.bincount(gaps.ravel()) < _GLINT * mask.sum()
    is_glint[1] = False  # the outside
    return np.asarray(mask | is_glint[gaps[1:-1, 1:-1]])


def _levels(contrast: Greys) -> Greys:
    """Whole numbers, which are quicker to threshold."""
    return np.asarray(np.rint(contrast * (4095 / contrast.max())), np.uint16)
