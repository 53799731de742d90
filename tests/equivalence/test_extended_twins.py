"""The optimized twin gives the reference's extended features."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import selfsim
from selfsim.testing.strategies import PATTERNS, pattern, similarity_parameters, square_images
from selfsim_optimized import extended as optimized
from selfsim_optimized.similarity import search
from selfsim_reference.extensions import extended as reference
from selfsim_spec.extended import ROOT, TOLERANCE, columns, searched
from selfsim_spec.images import grey_image


@pytest.mark.parametrize("sides", [(4, 8), (16, 32)])
@given(data=st.data())
def test_describe(sides, data):
    pixels = data.draw(square_images(sides))
    parameters = searched(data.draw(similarity_parameters(pixels)), len(pixels))
    image = grey_image(pixels)
    matches = search(image, replace(parameters, invariant=False))
    scales = {"root": image.span**ROOT, "grey": image.span + 1e-9 * abs(image.low)}
    answers = optimized.describe(image, matches), reference.describe(image, matches)
    for column, got, expected in zip(columns(parameters, len(pixels)), *answers, strict=True):
        assert abs(got - expected) <= TOLERANCE * scales.get(column.response, 1), column.name


@pytest.mark.parametrize("error", ["mae", "lad"])
@pytest.mark.parametrize("name", PATTERNS)
def test_each_twin_on_its_own_search(name, error):
    images = [pattern(name, (16, 16) if error == "mae" else (8, 8))]
    got, expected = (
        selfsim.SimilarityFeatures(
            len(images[0]), extended=True, error=error, backend=backend
        ).transform(images)
        for backend in ("optimized", "reference")
    )
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE)
