"""Small images on which implementations tend to differ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

PATTERNS = ("noise", "flat", "two-level", "ties", "periodic", "sparse", "ramp", "smooth")
SCALES = ("uint8", "uint16", "int16", "float64", "float32", "offset", "float-offset", "tiny")


def pattern(name: str, shape: tuple[int, int], seed: int = 0) -> NDArray[np.uint8]:
    """An 8-bit image of one of the `PATTERNS`."""
    random = np.random.default_rng(seed)
    rows, columns = np.indices(shape)
    dark, light = np.sort(random.choice(256, 2, replace=False))
    period = random.integers(1, 5, 2)
    walk = random.normal(size=shape).cumsum(0).cumsum(1)
    images = {
        "noise": random.integers(0, 256, shape),
        "flat": np.full(shape, light),
        "two-level": np.where(random.random(shape) < 0.5, dark, light),
        "ties": random.integers(0, 3, shape) * 5,
        "periodic": random.integers(0, 256, period)[rows % period[0], columns % period[1]],
        "sparse": np.where(random.random(shape) < 0.05, light, dark),
        "ramp": (rows * period[0] + columns * period[1]) % 256,
        "smooth": (walk - walk.min()) / (np.ptp(walk) or 1) * light,
    }
    return np.asarray(images[name], np.uint8)


def photograph(shape: tuple[int, int], seed: int = 0) -> NDArray[np.float64]:
    """Greys from 0 to 1 like a photograph's: shaded discs of all sizes, soft edges and grain."""
    random, side = np.random.default_rng(seed), max(shape)
    places = np.indices((shape[0] + 1, shape[1] + 1))
    scene = np.full(places.shape[1:], 0.5)
    for radius in np.sort(side / random.uniform(3, side / 2 + 3, side))[::-1]:
        y, x = places - random.uniform(0, 1, (2, 1, 1)) * np.reshape(shape, (2, 1, 1))
        inside = x * x + y * y < radius * radius
        tone = random.uniform(0.15, 0.85)
        across, down = random.uniform(-0.1, 0.1, 2) / radius
        scene[inside] = tone + across * x[inside] + down * y[inside]
    soft = (scene[1:, 1:] + scene[:-1, 1:] + scene[1:, :-1] + scene[:-1, :-1]) / 4
    return np.asarray(np.clip(soft + random.normal(0, 0.012, shape), 0, 1))


def rescaled(image: NDArray[np.uint8], scale: str) -> NDArray[Any]:
    """An 8-bit image in one of the `SCALES`."""
    wide = image.astype(np.int64)
    images: dict[str, NDArray[Any]] = {
        "uint8": image,
        "uint16": (wide * 257).astype(np.uint16),
        "int16": (wide * 100 - 20000).astype(np.int16),
        "float64": wide / 255,
        "float32": (wide / 255).astype(np.float32),
        "offset": wide + 10**12,
        "float-offset": wide / 255 + 1e6,
        "tiny": wide * 1e-200,
    }
    return images[scale]


def grey_step(image: NDArray[Any], invariant: bool) -> float:
    """A unit whose round multiples, as thresholds, tie with this image's errors."""
    span = float(image.max()) - float(image.min())
    whole = image.dtype.kind != "f" and span < 256
    return 1 / 64 if invariant else 1.0 if whole else span / 255
