"""What it means for the twins to agree. Every tolerance is relative to one range and its winner."""

from dataclasses import replace

import numpy as np

import selfsim
from selfsim_optimized import similarity as optimized
from selfsim_reference import similarity as reference
from selfsim_reference.pifs import block
from selfsim_reference.rounding import contrast
from selfsim_reference.similarity.blocks import box_means, range_block, squares
from selfsim_reference.similarity.protocol import match_ranges
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import TOLERANCE


def assert_same_ranges(got, image, parameters, level, ks):
    """The fast twin's matches at one level are the reference's, for these ranges.

    Returns the reference's errors, and the tolerance of each.
    """
    (i, j), where = level, f"level {level}, {parameters}"
    E, rows, columns, a, b = np.transpose(match_ranges(image, parameters, level, ks))
    winners = np.array([got.domain_rows.flat[ks], got.domain_columns.flat[ks]])
    np.testing.assert_array_equal(winners, [rows, columns], err_msg=where)

    ranges = np.array([range_block(image.pixels, i, k) for k in ks])
    tolerance = TOLERANCE * contrast(ranges) + 1e-320  # subnormal pixels have few digits
    assert np.all(np.abs(got.errors.flat[ks] - E) <= tolerance), where
    if parameters.error != "lad":  # which has several best fits
        factor = 2 ** (i - j)
        D = squares(box_means(image.pixels, factor), len(ranges[0]), factor).grid[*winners]
        with np.errstate(all="ignore"):  # a can be beyond float64, and a flat domain has a = 0
            of_a = np.where(contrast(D) > 0, tolerance / contrast(D), 0) + 1e-300
            of_b = (of_a + 1e-12 * np.abs(a)) * np.abs(D).max((1, 2))
            of_b += tolerance + 1e-12 * np.abs(ranges).max((1, 2))
            wrong = ~(np.abs(got.a.flat[ks] - a) <= of_a) | ~(np.abs(got.b.flat[ks] - b) <= of_b)
        assert not np.any(wrong & np.isfinite(a + b)), where
    return E, tolerance


def assert_same_search(pixels, parameters):
    """Every range at every level, by each of the fast twin's entries.

    In a batch, small tiles take another kernel. There the tile lies between two others.
    """
    image, side = grey_image(pixels), len(pixels)
    found = optimized.search(image, parameters)
    batch = np.hstack([pixels[::-1], pixels, pixels.T]), np.outer(range(3), (0, side)), side
    row = optimized.tile_features(*batch, parameters)[1]
    together = optimized.tile_matches(*batch, parameters).winners[1]
    assert list(found) == parameters.levels(side)
    for (level, got), feature in zip(found.items(), row, strict=True):
        E, tolerance = assert_same_ranges(got, image, parameters, level, np.arange(4 ** level[0]))
        winners = np.where(got.domain_rows < 0, -1, got.domain_rows * side + got.domain_columns)
        own, together = np.split(together, [winners.size])
        np.testing.assert_array_equal(own, winners.ravel(), err_msg=f"{level}")
        assert abs(got.feature - E.mean()) <= tolerance.mean(), level
        assert abs(feature - E.mean()) <= tolerance.mean(), level


def assert_same_sample(pixels, parameters, levels, count, seed=0):
    """Some ranges of these levels, where the reference is too slow for all."""
    image, random = grey_image(pixels), np.random.default_rng(seed)
    for level in levels:
        ks = np.sort(random.permutation(4 ** level[0])[:count])
        got = optimized.search_level(image, parameters, level)
        assert_same_ranges(got, image, parameters, level, ks)


def assert_same_pool(pixels, parameters, level, k):
    one = grey_image(pixels), parameters, level, k
    np.testing.assert_array_equal(optimized.domain_pool(*one), reference.domain_pool(*one))
    tolerance = TOLERANCE * contrast(range_block(one[0].pixels, level[0], k))
    np.testing.assert_allclose(optimized.error_map(*one), reference.error_map(*one), 0, tolerance)


def assert_same_code(image, **options):
    expected = selfsim.encode(image, **options, backend="reference")
    code = selfsim.encode(image, **options)
    np.testing.assert_array_equal(code.domains, expected.domains)
    np.testing.assert_array_equal(code.mappings, expected.mappings)
    np.testing.assert_allclose(code.contrast, expected.contrast, rtol=0, atol=1e-6)
    assert replace(code) == code  # it passes the checks that `Pifs.found` leaves out

    side, far = code.parameters.range_size, np.abs(image.astype(float))
    far = np.pad(far, [(0, n) for n in np.subtract(code.partition.canvas, far.shape)], "edge")
    of_ranges = np.array([block(far, corner, side).max() for corner in code.partition.ranges])
    of_domains = np.array([block(far, corner, 2 * side).max() for corner in code.domains])
    of_a7 = np.abs(code.contrast - expected.contrast) + 1e-12 * np.abs(expected.contrast)
    tolerance = 1e-12 * of_ranges + of_a7 * of_domains + 1e-300
    assert np.all(np.abs(code.brightness - expected.brightness) <= tolerance)
