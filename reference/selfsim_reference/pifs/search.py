"""Fractal image compression (section 3), of each sub-image on its own (section 4).

Every range is compared with every transformed domain of its sub-image, and keeps the nearest.
As in the paper, h holds a range's pixels. g has a row of pixels for each transformed domain.
"""

from typing import NamedTuple

import numpy as np

from selfsim_reference import rounding
from selfsim_reference.pifs.blocks import block, shrink, turn
from selfsim_reference.rounding import centred, quotient, root_mean_square
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.pifs import Partition


class Transformation(NamedTuple):
    """One T of eq. 7: its domain's corner, its mapping, its contrast and its brightness."""

    domain: Ints
    mapping: int
    a7: float
    a8: float


def domain_corners(partition: Partition, origin: Ints) -> Ints:
    """The corners of all domains in the sub-image at `origin`, in raster order (reading 11)."""
    side, step = 2 * partition.parameters.range_size, partition.parameters.domain_step
    rows, columns = (range(0, length - side + 1, step) for length in partition.sub_shape)
    return np.array([(origin[0] + row, origin[1] + column) for row in rows for column in columns])


def transformed_domains(image: Floats, corners: Ints, size: int, isometries: int) -> Floats:
    """g: each domain, shrunk to a range's size, under each mapping in turn."""
    domains = np.array([block(image, corner, 2 * size) for corner in corners])
    shrunk = shrink(domains)
    flat = rounding.contrast(shrunk) <= rounding.resolution(domains)  # but for rounding
    shrunk[flat] = shrunk[flat, :1, :1]
    turned = np.stack([turn(shrunk, mapping) for mapping in range(isometries)], axis=1)
    return turned.reshape(-1, size * size)


def fit(g: Floats, h: Floats, max_contrast: float) -> tuple[Floats, Floats]:
    """a7 (eq. 10) and a8 (eq. 11) that carry each row of g nearest to h.

    Eq. 10 is the covariance of g and h over the variance of g. A flat domain has a7 = 0, and a7
    is clamped before a8 is found (reading 12).
    """
    dg, dh = centred(g, axis=1), centred(h, axis=0)
    scale = rounding.scale(dg, axis=1)  # it cancels, but keeps the products within float64
    covariance, variance = (scale * dg * dh).mean(axis=1), (scale * dg * dg).mean(axis=1)
    a7 = np.clip(quotient(covariance, variance), -max_contrast, max_contrast)
    return a7, h.mean() - a7 * g.mean(axis=1)


def trials(g: Floats, h: Floats, max_contrast: float | None) -> tuple[Floats, Floats, Floats]:
    """a7, a8 and the distance from a7·g + a8 to h, for each row of g.

    A binary image, which has no `max_contrast`, copies its domains unchanged.
    """
    if max_contrast is None:
        return np.ones(len(g)), np.zeros(len(g)), np.sqrt(np.mean((g - h) ** 2, axis=1))
    a7, a8 = fit(g, h, max_contrast)
    residual = a7[:, None] * centred(g, axis=1) - centred(h, axis=0)  # a8 matches the means
    return a7, a8, root_mean_square(residual, axis=1)


def first_least(errors: Floats, tie: float) -> int:
    """The place of the first error that ties for the least (readings 11 and 30)."""
    return int(np.argmax(errors <= errors.min() + tie))


def search(image: Floats, partition: Partition, max_contrast: float | None) -> list[Transformation]:
    """The PIFS with division (definition 9): for each range, the T that comes nearest to it."""
    size, isometries = partition.parameters.range_size, partition.parameters.isometries
    ranges, code = partition.ranges, {}
    for sub_image in partition.members:
        corners = domain_corners(partition, origin=ranges[sub_image[0]])
        g = transformed_domains(image, corners, size, isometries)
        for i in sub_image:
            R = block(image, ranges[i], size)
            a7, a8, errors = trials(g, R.ravel().astype(float), max_contrast)
            best = first_least(errors, rounding.slack(R))
            domain, mapping = divmod(best, isometries)
            code[i] = Transformation(corners[domain], mapping, a7[best], a8[best])
    return [code[i] for i in range(len(ranges))]
