"""Step 1: binarise the image (readings 17 and 40)."""

import numpy as np

from selfsim_reference.extensions.objects import faint_parts
from selfsim_reference.geometry import border
from selfsim_spec.arrays import Bools, Floats
from selfsim_spec.silhouettes import (
    CLEAR_MAJORITY,
    THRESHOLD_SLACK,
    Greys,
    Polarity,
    blank_picture,
    unclear_polarity,
)


def binarise(picture: Greys, polarity: Polarity = "auto") -> Bools:
    """True on the object, which is the light or the dark side of a threshold."""
    pixels = picture.astype(np.float64)
    if pixels.min() == pixels.max():
        raise blank_picture()
    light = pixels > otsu_threshold(pixels)
    is_light = object_is_light(light) if polarity == "auto" else polarity == "light"
    mask = light if is_light else ~light
    return mask | faint_parts(pixels, mask)


def otsu_threshold(pixels: Floats) -> float:
    """The grey value that leaves the most variance between the pixels up to it and the rest."""
    values, counts = np.unique(pixels, return_counts=True)
    masses = counts * (values - values[0]) / (values[-1] - values[0])
    dark, dark_mass = np.cumsum(counts)[:-1], np.cumsum(masses)[:-1]
    light, light_mass = counts.sum() - dark, masses.sum() - dark_mass
    between = dark * light * (light_mass / light - dark_mass / dark) ** 2
    return float(values[np.argmax(between >= between.max() * (1 - THRESHOLD_SLACK))])


def object_is_light(light: Bools) -> bool:
    """The background is the side that has most of the border, if the corners agree."""
    share, corners = light[border(light.shape)].mean(), light[np.ix_([0, -1], [0, -1])].sum()
    if share >= CLEAR_MAJORITY and corners > 0:
        return False
    if share <= 1 - CLEAR_MAJORITY and corners < 4:
        return True
    raise unclear_polarity(share, corners)
