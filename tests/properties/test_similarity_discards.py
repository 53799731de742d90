"""No route discards a domain that could have won: each ends where judging every domain does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from selfsim.testing.strategies import similarity_parameters, square_images
from selfsim_optimized.similarity import jobs
from selfsim_optimized.similarity.features import Found, run
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import ERROR_MEASURES, SimilarityParameters

SIDES = {jobs.SPHERE: [2], jobs.PACKED: [4, 8, 16, 32], jobs.SPECTRUM: [16, 32]}
ROUTES = pytest.mark.parametrize("route", SIDES, ids=["sphere", "packed", "spectrum"])


def by_route_and_exhaustively(route, pixels, parameters, data):
    image, i = grey_image(pixels), (64 // data.draw(st.sampled_from(SIDES[route]))).bit_length() - 1
    plan = jobs.plan(64, parameters, (i, data.draw(st.integers(1, i))))
    count = min(4**i, 2 if parameters.error == "lad" else 64)
    first = data.draw(st.integers(0, 4**i // count - 1)) * count
    for way in route, jobs.EXHAUSTIVE:
        job = plan.jobs[:1].copy()
        one = replace(plan, jobs=job, spectrum=True)
        job[0, [jobs.ROUTE, jobs.FIRST, jobs.COUNT]] = way, first, count
        found = Found(np.empty((1, 1)), np.empty((1, count)), np.empty((1, count), np.int64))
        run(image.pixels, np.zeros((1, 2), int), image.epsilon, one, found, 1)
        yield found.errors, found.winners


@ROUTES
@pytest.mark.parametrize("error", ERROR_MEASURES)
@given(data=st.data())
def test_no_discarded_domain_could_have_won(route, error, data):
    pixels = data.draw(square_images([64]))
    parameters = data.draw(similarity_parameters(pixels, errors=[error]))
    np.testing.assert_equal(*by_route_and_exhaustively(route, pixels, parameters, data))


@ROUTES
@pytest.mark.parametrize("error", ERROR_MEASURES)
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_margins_cover_differences_finer_than_the_short_formats(route, error, data):
    """Every domain nearly ties: a periodic image, with noise around the formats' last bits."""
    random = np.random.default_rng(data.draw(st.integers(0, 2**16)))
    noise = random.normal(size=(64, 64)) * 10.0 ** -data.draw(st.integers(1, 11))
    period = random.random((3, 5)) ** data.draw(st.sampled_from([1, 9]))
    pixels, parameters = (
        np.tile(period, (22, 13))[:64, :64] + noise,
        SimilarityParameters(error=error),
    )
    np.testing.assert_equal(*by_route_and_exhaustively(route, pixels, parameters, data))
