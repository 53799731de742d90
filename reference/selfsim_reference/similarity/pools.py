"""Which domains a range may see (section 5). The five algorithms differ in nothing else.

A range's *pool* is an ascending list of domain numbers, counted from 0 in raster order.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from selfsim_reference import rounding
from selfsim_reference.batches import Blocks, batches
from selfsim_reference.rounding import BLOCK, centred, quotient, root_mean_square, stretched
from selfsim_reference.similarity.blocks import range_block, range_corner, shrink, squares
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.similarity import ALGORITHMS, Bounds, SimilarityParameters, Variant


def skewness(blocks: Floats) -> Floats:
    """The population skewness of each block, and 0 for a flat one (reading 6)."""
    z = centred(stretched(blocks))
    skew = quotient((z * z * z).mean(BLOCK), (z * z).mean(BLOCK) ** 1.5)
    return np.where(rounding.contrast(blocks) <= rounding.resolution(blocks), 0.0, skew)


def statistics(blocks: Blocks) -> Floats:
    """Three rows, with each block's mean m, deviation d and skewness b (section 5.2)."""
    found = [
        (shrink(some, 1).ravel(), root_mean_square(centred(some)), skewness(some))
        for some in batches(blocks)
    ]
    return np.concatenate(found, axis=1)


def initial_classification(R: Floats, of_domains: Floats, bounds: Bounds) -> Bools:
    """Whether each domain's statistics are near those of the range (eq. 11)."""
    (mR, dR, bR), (mD, dD, bD) = statistics(R[None]), of_domains
    mMax, dMax, bMax = rounding.tightened(bounds, R)
    return np.asarray((abs(mR - mD) < mMax) & (abs(dR - dD) < dMax) & (abs(bR - bD) < bMax))


def shift(pool: Ints, stride: int) -> Ints:
    """One in every `stride` entries of a list of domains (section 5.1, reading 5)."""
    return pool[::stride]


def variant_pool(variant: Variant, stride: int, accepted: Bools) -> Ints:
    """The pool of each algorithm, given which domains eq. 11 accepts.

    PFAMS shifts and PFAIC classifies. PFAMSC does both in that order, and PFACMS in the other.
    """
    pool = np.arange(len(accepted))
    for step in ALGORITHMS[variant].steps:
        pool = shift(pool, stride) if step == "shift" else pool[accepted[pool]]
    return pool


def without_overlap(pool: Ints, places: int, corner: tuple[int, int], side: int) -> Ints:
    """The pool, less the domains that share a pixel with a range of their own side (reading 7)."""
    rows, columns = np.divmod(pool, places)
    overlaps = (abs(rows - corner[0]) < side) & (abs(columns - corner[1]) < side)
    return np.compress(~overlaps, pool)


def pools(
    image: Floats, i: int, j: int, options: SimilarityParameters, ks: Iterable[int]
) -> Iterator[Ints]:
    """The pool of each range k of level i, among the domains of level j."""
    side = len(image) // 2**j
    domains, places = squares(image, side), len(image) - side + 1
    accepted = np.ones(len(domains), bool)
    if options.bounds:
        bounds, of_domains = Bounds(*options.bounds), statistics(domains)
    for k in ks:
        if options.bounds:
            accepted = initial_classification(range_block(image, i, k), of_domains, bounds)
        pool = variant_pool(options.variant, options.stride, accepted)
        corner = range_corner(len(image), i, k)
        yield without_overlap(pool, places, corner, side) if i == j else pool
