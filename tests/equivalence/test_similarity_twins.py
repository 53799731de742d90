"""The optimized twin gives the reference's answers, winners included."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfsim.similarity import grey_unit
from selfsim.testing.awkward import AWKWARD, awkward_image
from selfsim.testing.strategies import (
    PATTERNS,
    awkward_images,
    pattern,
    similarity_parameters,
    square_images,
)
from selfsim_optimized import similarity as optimized
from selfsim_reference import similarity as reference
from selfsim_reference.rounding import contrast
from selfsim_reference.similarity.blocks import shrink, squares
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import ERROR_MEASURES, TOLERANCE, VARIANTS, SimilarityParameters
from tests.twin_checks import assert_same_pool, assert_same_sample, assert_same_search

PFA = SimilarityParameters()


def any_squares(*sides):
    return square_images(sides) | awkward_images(st.sampled_from([(n, n) for n in sides]))


def grey_parameters(pixels, *choices, **named):
    return similarity_parameters(pixels, *choices, **named).map(
        lambda drawn: drawn.in_grey_levels(grey_unit(pixels, drawn.invariant))
    )


def texture(side):
    return pattern("smooth", (side, side)) // 2 + pattern("noise", (side, side)) // 16


@pytest.mark.parametrize("error", ERROR_MEASURES)
@pytest.mark.parametrize("variant", VARIANTS)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_search(variant, error, data):
    pixels = data.draw(any_squares(4, 8) if error == "lad" else any_squares(4, 8, 16))
    assert_same_search(pixels, data.draw(grey_parameters(pixels, [variant], [error])))


@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_sampled_ranges_at_32_and_64_px(data):
    pixels = data.draw(any_squares(32, 64))
    parameters = data.draw(grey_parameters(pixels, errors=["mae", "rms"]))
    assert_same_sample(pixels, parameters, parameters.levels(len(pixels)), count=4)


def test_every_range_of_the_default_tile():
    assert_same_search(texture(64), PFA)


@pytest.mark.parametrize("name", ["texture", "edge", "hot-pixel", "wide"])
def test_sampled_ranges_at_128_px(name):
    pixels = texture(128) if name == "texture" else awkward_image(name, (128, 128))
    assert_same_sample(pixels, PFA, [(1, 1), (1, 0), (2, 1), (3, 3), (4, 2), (5, 4), (6, 3)], 2)


@pytest.mark.parametrize("name", ["texture", "hot-pixel"])
def test_sampled_ranges_at_256_px(name):
    """A stage spares the reference, and still leaves thousands of domains."""
    pixels = texture(256) if name == "texture" else awkward_image(name, (256, 256))
    assert_same_sample(pixels, PFA, [(1, 1), (5, 4), (7, 5)], 2)
    assert_same_sample(pixels, SimilarityParameters(variant="pfams", stage=1), [(2, 1)], 2)


@pytest.mark.parametrize("name", PATTERNS + AWKWARD)
def test_least_absolute_deviations_of_larger_ranges(name):
    make = pattern if name in PATTERNS else awkward_image
    assert_same_search(make(name, (16, 16)), SimilarityParameters(max_level=2, error="lad"))


def test_a_gaussian_whose_errors_all_nearly_tie():
    y, x = np.indices((16, 16))
    assert_same_search(np.exp(-(x * x + 2 * y * y) / 9), PFA)


@settings(max_examples=settings().max_examples * 3)
@given(data=st.data())
def test_pools_and_error_maps(data):
    pixels = data.draw(any_squares(4, 8, 16))
    parameters = data.draw(grey_parameters(pixels))
    level = data.draw(st.sampled_from(parameters.levels(len(pixels))))
    assert_same_pool(pixels, parameters, level, data.draw(st.integers(0, 4 ** level[0] - 1)))


@given(any_squares(4, 8, 16), st.sampled_from([2, 4]))
def test_block_statistics(pixels, side):
    image = grey_image(pixels)
    got, expected = (twin.block_statistics(image, side) for twin in (optimized, reference))
    size = contrast(squares(image.pixels, side).grid)
    np.testing.assert_array_equal(got.mean, expected.mean)
    assert np.all(np.abs(got.deviation - expected.deviation) <= TOLERANCE * size + 1e-290)
    np.testing.assert_allclose(got.skewness, expected.skewness, rtol=0, atol=1e-10)


@given(any_squares(2, 4), st.data())
def test_single_pairs(range_pixels, data):
    R, D = grey_image(range_pixels), grey_image(data.draw(any_squares(len(range_pixels), 16)))
    error = data.draw(st.sampled_from(ERROR_MEASURES))
    got, expected = (twin.similarity_test(R, D, error) for twin in (optimized, reference))
    assert abs(got.error - expected.error) <= TOLERANCE * R.span
    assert optimized.norm(R.pixels) == pytest.approx(reference.norm(R.pixels))
    if error != "lad" and np.isfinite(expected.a):
        size = np.ptp(shrink(D.pixels, len(R.pixels)))
        assert abs(got.a - expected.a) * size <= TOLERANCE * R.span + 1e-300 * size
