"""Which domains a range may see (section 5). The five algorithms differ in nothing else.

A pool is an ascending list of domain numbers; domains are numbered from 0 in raster order.
"""

from collections.abc import Iterator

import numpy as np

from selfsim_reference.similarity.blocks import BLOCK, for_all, is_flat, unit_pixels, windows
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.images import GreyImage
from selfsim_spec.similarity import ALGORITHMS, Bounds, Statistics, Thresholds, Variant


def skewness(blocks: Floats, noise: float) -> Floats:
    """The population skewness of each block, and 0 for a flat one (reading 6)."""
    centred = blocks - blocks.mean(axis=BLOCK, keepdims=True)
    third, cubed = (centred**2 * centred).mean(axis=BLOCK), (centred**2).mean(axis=BLOCK) ** 1.5
    varies = ~is_flat(blocks, noise)
    return np.asarray(np.divide(third, cubed, out=np.zeros_like(third), where=varies))


def statistics(pixels: Floats, side: int, noise: float) -> Statistics:
    """m, d and b of section 5.2 (not the b of the fit), for the block at every position."""
    blocks = windows(pixels, side)
    return Statistics(
        mean=for_all(lambda some: some.mean(axis=BLOCK), blocks),
        deviation=for_all(lambda some: some.std(axis=BLOCK), blocks),
        skewness=for_all(lambda some: skewness(some, noise), blocks),
    )


def block_statistics(image: GreyImage, side: int) -> Statistics:
    """`statistics` in the image's own grey units."""
    mean, deviation, skew = statistics(unit_pixels(image), side, image.noise / image.unit)
    return Statistics(mean * image.unit + image.low, deviation * image.unit, skew)


def initial_classification(
    ranges: Statistics, corner: tuple[int, int], domains: Statistics, bounds: Bounds
) -> Bools:
    """Whether each domain belongs to D_Rj, for the range at this corner (eq. 11)."""
    return np.ravel(
        (np.abs(ranges.mean[corner] - domains.mean) < bounds.mean)
        & (np.abs(ranges.deviation[corner] - domains.deviation) < bounds.deviation)
        & (np.abs(ranges.skewness[corner] - domains.skewness) < bounds.skewness)
    )


def accepted_domains(
    pixels: Floats,
    corners: list[tuple[int, int]],
    range_side: int,
    domain_side: int,
    limits: Thresholds,
) -> Iterator[Bools]:
    """`initial_classification` for the range at each corner. Without bounds, all are accepted."""
    if limits.bounds is None:
        return (np.ones((len(pixels) - domain_side + 1) ** 2, bool) for _ in corners)
    ranges = statistics(pixels, range_side, limits.flat)
    domains = statistics(pixels, domain_side, limits.flat)
    return (initial_classification(ranges, corner, domains, limits.bounds) for corner in corners)


def variant_pool(variant: Variant, stride: int, accepted: Bools) -> Ints:
    """The pool of each algorithm, given which domains eq. 11 accepts (readings 5 and 6)."""
    pool = np.arange(len(accepted))
    for step in ALGORITHMS[variant].steps:
        pool = pool[::stride] if step == "shift" else pool[accepted[pool]]
    return pool


def without_overlap(pool: Ints, places: int, corner: tuple[int, int], side: int) -> Ints:
    """The pool, less the domains that share a pixel with a range of their own side (reading 7)."""
    rows, columns = np.divmod(pool, places)
    overlaps = (np.abs(rows - corner[0]) < side) & (np.abs(columns - corner[1]) < side)
    return np.compress(~overlaps, pool)
