"""Images that strain floating point: many errors nearly tie, or magnitudes lie far apart."""

from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from selfsim_spec.arrays import Floats
from selfsim_spec.checks import one_of

Pixels: TypeAlias = NDArray[Any]


def _as_float(image: Floats, random: Generator) -> Pixels:
    return image.astype(np.float32) if random.random() < 0.5 else image


def _blob(y: Floats, x: Floats, random: Generator) -> Pixels:
    """A Gaussian, or its negative, whose tails run into the last digits of 1."""
    top, left = random.integers(0, y.shape) * random.integers(2)
    bell = np.exp(-((x - left) ** 2 + 2 * (y - top) ** 2) / random.choice([2, 9, 40]))
    return _as_float(bell if random.random() < 0.7 else 1 - bell, random)


def _decay(y: Floats, x: Floats, random: Generator) -> Pixels:
    """Every domain is a multiple of every other, at magnitudes down to underflow."""
    down, across = random.choice([0, 0.01, 0.3, 2, 25], 2)
    return _as_float(np.exp(-down * y - across * x), random)


def _edge(y: Floats, x: Floats, random: Generator) -> Pixels:
    """A 16-bit step with two levels of noise."""
    bright = x + random.uniform(-1, 1) * y > random.uniform(0.2, 0.7) * x.max()
    return np.asarray(bright * 60000 + random.integers(0, 3, x.shape), np.uint16)


def _gradient(y: Floats, x: Floats, random: Generator) -> Pixels:
    """A slope with faint noise, like a sky, in 16 bits or as floats."""
    slope = (random.uniform(-1, 1) * x + random.uniform(-1, 1) * y) / sum(x.shape) + 1
    if random.random() < 0.4:
        return np.asarray(30000 * slope + random.integers(0, 3, x.shape), np.uint16)
    return _as_float(slope + random.normal(0, 10.0 ** -random.integers(2, 12), x.shape), random)


def _periodic(y: Floats, x: Floats, random: Generator) -> Pixels:
    """Copies of one cell, which differ only by faint noise."""
    period = random.integers(2, 9)
    cells = random.random((period, period))[y.astype(int) % period, x.astype(int) % period]
    return _as_float(cells + random.normal(0, 10.0 ** -random.integers(4, 13), x.shape), random)


def _hot_pixel(y: Floats, x: Floats, random: Generator) -> Pixels:
    """A texture with one saturated or no-data pixel."""
    dtype, top, far = _FAR_PIXELS[random.integers(len(_FAR_PIXELS))]
    image: Pixels = (random.random(x.shape) * top).astype(dtype)
    image[tuple(random.integers(0, x.shape))] = far
    return image


_FAR_PIXELS = (
    ("uint16", 20, 65535),
    ("uint32", 50, 2**32 - 1),
    ("int32", 100, -(2**31)),
    ("int64", 100, 2**52),
    ("float16", 1, 60000),
    ("float32", 1, -9999),
    ("float32", 1, -3.4e38),
    ("float64", 1, 1e9),
    ("float64", 1e-3, -1e300),
)


def _wide(y: Floats, x: Floats, random: Generator) -> Pixels:
    """A smooth field whose values span 9 to 170 powers of ten."""
    walk = random.normal(size=x.shape).cumsum(0).cumsum(1)
    reach = random.choice([10, 40, 200])
    image = np.exp(walk / np.abs(walk).max() * reach)
    return image if reach > 80 else _as_float(image, random)


_MAKERS: dict[str, Callable[[Floats, Floats, Generator], Pixels]] = {
    "blob": _blob,
    "decay": _decay,
    "edge": _edge,
    "gradient": _gradient,
    "near-periodic": _periodic,
    "hot-pixel": _hot_pixel,
    "wide": _wide,
}
AWKWARD = tuple(_MAKERS)


def awkward_image(name: str, shape: tuple[int, int], seed: int = 0) -> Pixels:
    """An image of one of the `AWKWARD` kinds. The seed also picks its pixel type."""
    y, x = np.indices(shape, float)
    return _MAKERS[one_of("name", name, AWKWARD)](y, x, np.random.default_rng(seed))
