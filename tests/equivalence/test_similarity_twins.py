"""The optimized twin gives the reference's answers, winners included."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfsim.similarity import grey_unit
from selfsim.testing.strategies import (
    PATTERNS,
    pattern,
    similarity_parameters,
    square_images,
)
from selfsim_optimized import similarity as optimized
from selfsim_reference import similarity as reference
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import (
    ERROR_MEASURES,
    TOLERANCE,
    VARIANTS,
    SimilarityParameters,
)


def grey_parameters(pixels, *choices, **named):
    return similarity_parameters(pixels, *choices, **named).map(
        lambda drawn: drawn.in_grey_levels(grey_unit(pixels, drawn.invariant))
    )


def tolerance(image, parameters):
    return TOLERANCE * image.span


def assert_same(got, expected, image, parameters):
    assert list(got) == list(expected)
    close = {"rtol": 0, "atol": tolerance(image, parameters)}
    for level, want in expected.items():
        have, where = got[level], f"{level} {asdict(parameters)}"
        np.testing.assert_allclose(have.errors, want.errors, **close, err_msg=where)
        np.testing.assert_allclose(have.feature, want.feature, **close, err_msg=where)
        np.testing.assert_array_equal(have.domain_rows, want.domain_rows, err_msg=where)
        np.testing.assert_array_equal(have.domain_columns, want.domain_columns, err_msg=where)
        if parameters.error != "lad":
            np.testing.assert_allclose(have.a, want.a, rtol=1e-6, atol=1e-8, err_msg=where)
            magnitude = (abs(image.low) + image.span) * (1 + np.abs(want.a))
            assert np.all(np.abs(have.b - want.b) <= 1e-6 * magnitude), where


def assert_twins_agree(pixels, parameters):
    image = grey_image(pixels)
    expected = reference.search(image, parameters)
    assert_same(optimized.search(image, parameters), expected, image, parameters)


@pytest.mark.parametrize("error", ERROR_MEASURES)
@pytest.mark.parametrize("variant", VARIANTS)
@given(data=st.data())
def test_search(variant, error, data):
    pixels = data.draw(square_images((4, 8) if error == "lad" else (4, 8, 16)))
    assert_twins_agree(pixels, data.draw(grey_parameters(pixels, [variant], [error])))


@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_search_over_many_tiles_and_cells(data):
    pixels = data.draw(square_images([32]))
    assert_twins_agree(pixels, data.draw(grey_parameters(pixels, errors=["mae", "rms"])))


@pytest.mark.parametrize("name", PATTERNS)
def test_least_absolute_deviations_of_larger_ranges(name):
    assert_twins_agree(pattern(name, (16, 16)), SimilarityParameters(max_level=2, error="lad"))


@settings(max_examples=settings().max_examples * 3)
@given(data=st.data())
def test_pools_and_error_maps(data):
    pixels = data.draw(square_images())
    parameters, image = data.draw(grey_parameters(pixels)), grey_image(pixels)
    level = data.draw(st.sampled_from(parameters.levels(len(pixels))))
    one = image, parameters, level, data.draw(st.integers(0, 4 ** level[0] - 1))
    np.testing.assert_array_equal(optimized.domain_pool(*one), reference.domain_pool(*one))
    np.testing.assert_allclose(
        optimized.error_map(*one), reference.error_map(*one), 0, tolerance(image, parameters)
    )


@given(square_images(), st.sampled_from([2, 4]))
def test_block_statistics(pixels, side):
    image = grey_image(pixels)
    got, expected = (twin.block_statistics(image, side) for twin in (optimized, reference))
    for have, want, scale in zip(got, expected, (image.span, image.span, 1), strict=True):
        np.testing.assert_allclose(have, want, rtol=1e-15, atol=TOLERANCE * scale)


@given(square_images([2, 4], ["uint8", "float64", "offset"]), st.data())
def test_single_pairs(range_pixels, data):
    domain_pixels = data.draw(square_images([len(range_pixels), 16]))
    error = data.draw(st.sampled_from(ERROR_MEASURES))
    pair = grey_image(range_pixels), grey_image(domain_pixels)
    got, expected = (twin.similarity_test(*pair, error) for twin in (optimized, reference))
    assert got.error == pytest.approx(expected.error, abs=TOLERANCE * pair[0].span)
    assert optimized.norm(pair[0].pixels) == pytest.approx(reference.norm(pair[0].pixels))
    if error != "lad":
        assert got.a * pair[1].span == pytest.approx(expected.a * pair[1].span, abs=1e-8)
