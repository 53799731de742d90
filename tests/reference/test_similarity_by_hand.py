"""Cases worked on paper, and each reading of the first paper, in both twins."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linprog

from selfsim import similarity_features, similarity_matches
from selfsim.backends import similarity_twin
from selfsim.similarity import domain_pool, similarity_test
from selfsim.testing.strategies import pattern, square_images
from selfsim_reference.similarity.blocks import prepare_domains, shrink
from selfsim_reference.similarity.features import E_ijk, pseudo_fractal
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import SimilarityParameters

INF = np.inf
QUARTERS = [[0, 0, 1, 1], [0, 4, 1, 1], [2, 2, 3, 3], [2, 2, 3, 3]]


def pool(image, level, k, backend, **options):
    return np.flatnonzero(domain_pool(image, level, k, backend=backend, **options)).tolist()


def winner(matches, row, column):
    return matches.domain_rows[row, column], matches.domain_columns[row, column]


def test_norm(backend):
    assert similarity_twin(backend).norm(np.array([[1.0, -2.0], [3.0, -6.0]])) == 3


@pytest.mark.parametrize(("error", "expected"), [("mae", 2), ("rms", 5**0.5), ("lad", 2)])
def test_reading_1_err(backend, error, expected):
    """The fit is each row's mean, 1 and 7, which leaves residuals of −1, 1, −3 and 3."""
    fit = similarity_test([[0, 2], [4, 10]], [[0, 0], [1, 1]], error=error, backend=backend)
    assert fit.error == pytest.approx(expected)
    assert error == "lad" or (fit.a, fit.b) == pytest.approx((6, 1))


def test_lad_ignores_an_outlier_that_pulls_least_squares(backend):
    """Three pixels lie on R = D, and the fourth is 9 above it."""
    pair = [[0, 10], [2, 3]], [[0, 1], [2, 3]]
    assert similarity_test(*pair, error="lad", backend=backend) == pytest.approx((1, 0, 9 / 4))
    assert similarity_test(*pair, backend=backend).error == pytest.approx(3.15)


@given(square_images([2, 4, 8], ["uint8"]), square_images([8], ["uint8"]))
def test_lad_is_the_optimum_of_the_linear_program(backend, range_block, domain):
    r, d = range_block.ravel(), shrink(domain.astype(float), len(range_block)).ravel()
    k = len(r)
    equations = np.column_stack([d, np.ones(k), np.eye(k), -np.eye(k)])
    bounds = [(None, None)] * 2 + [(0, None)] * 2 * k
    optimum = linprog([0, 0, *[1 / k] * 2 * k], A_eq=equations, b_eq=r, bounds=bounds).fun
    fit = similarity_test(range_block, domain, error="lad", backend=backend)
    assert fit.error == pytest.approx(optimum, abs=1e-7)
    assert np.abs(r - fit.a * d - fit.b).mean() == pytest.approx(optimum, abs=1e-7)


def test_an_affine_copy_has_no_error(backend):
    domain = pattern("noise", (8, 8))
    fit = similarity_test(7 - 2.5 * shrink(domain * 1.0, 4), domain, backend=backend)
    assert fit == pytest.approx((-2.5, 7, 0), abs=1e-11)


@pytest.mark.parametrize(
    ("error", "expected"), [("mae", (0, 4, 3)), ("rms", (0, 4, 14**0.5)), ("lad", (0, 3, 3))]
)
def test_reading_2_a_domain_that_shrinks_to_a_constant_is_flat(backend, error, expected):
    boxes = np.array([[0.1, 0.2, 0.3, 0.0], [0.0, 0.0, 0.0, 0.0]] * 2)  # 0.1 + 0.2 > 0.3
    for domain in boxes, boxes * 1e-150, boxes.astype(np.float32), boxes * 10, boxes + 1e3:
        fit = similarity_test([[0, 2], [4, 10]], domain, error=error, backend=backend)
        assert fit == pytest.approx(expected)


def test_reading_2_one_grey_level_is_not_flat(backend):
    domain = np.full((64, 64), 65535, np.uint16)
    domain[0, 0] -= 1
    assert similarity_test([[9, 0], [0, 0]], domain, backend=backend).error < 1e-12


def test_reading_3_the_papers_features():
    nine = [(3, 3), (3, 2), (4, 4), (4, 3), (4, 2), (5, 5), (5, 4), (5, 3), (5, 2)]
    assert list(similarity_features(pattern("noise", (64, 64)), 3, 5)) == nine
    assert [len(SimilarityParameters().levels(side)) for side in (32, 128)] == [14, 27]


def test_a_whole_image_by_hand(backend):
    """Three ranges are flat. The other, [0, 0, 0, 4], has a flat-fit error of 1.5.

    At j = 0, D′ = [1, 1, 2, 3] gives a = 20/11 and residuals of (4, 4, −16, 8) / 11.
    At j = 1, the domains clear of it are flat or two-level, and [1, 1, 3, 3] leaves (0, 0, −2, 2).
    """
    matches = similarity_matches(QUARTERS, backend=backend)
    np.testing.assert_allclose(matches[1, 0].errors, [[8 / 11, 0], [0, 0]])
    assert (matches[1, 0].a[0, 0], matches[1, 0].b[0, 0]) == pytest.approx((20 / 11, -24 / 11))
    assert winner(matches[1, 1], 0, 0) == (1, 2)
    assert dict(similarity_features(QUARTERS, backend=backend)) == pytest.approx(
        {(1, 1): 1 / 4, (1, 0): 2 / 11}
    )


def test_e_ijk_takes_plain_arrays_in_grey_levels():
    R, domains = np.array([[0, 0], [0, 4]]), np.array([[[2, 2], [2, 2]], [[1, 1], [3, 3]]])
    assert [E_ijk(R, domains), E_ijk(R, domains, 1.5), E_ijk(R, domains[:0])] == [1, 1.5, 1.5]


def test_the_plain_loop_gives_the_features(backend):
    image, options = pattern("noise", (8, 8)), {"variant": "pfams", "stage": 3}
    expected = dict(similarity_features(image, **options, backend=backend))
    assert pseudo_fractal(image, SimilarityParameters(**options)) == pytest.approx(expected)


@pytest.mark.parametrize("scale", [1, 1 / 255, 0.1])
def test_reading_4_an_error_equal_to_aerr_is_acceptable(backend, scale):
    image = np.array(QUARTERS) * scale
    at, below = (
        similarity_matches(image, acceptable_error=aerr * scale, backend=backend)[1, 1]
        for aerr in (1.5, 1.4999)
    )
    assert (winner(at, 0, 0), at.errors[0, 0]) == ((0, 2), pytest.approx(1.5 * scale))
    assert (winner(below, 0, 0), below.errors[0, 0]) == ((1, 2), pytest.approx(scale))


def test_reading_5_a_stage_strides_along_the_list(backend):
    image = pattern("noise", (8, 8))
    assert pool(image, (2, 1), 0, backend) == list(range(25))
    assert pool(image, (2, 1), 0, backend, variant="pfams", stage=1) == [0, 16]
    assert pool(image, (2, 1), 0, backend, variant="pfams", stage=2) == [0, 8, 16, 24]


def test_reading_6_statistics_are_the_populations(backend):
    found = similarity_twin(backend).block_statistics(grey_image(QUARTERS), 2)
    assert [values[0, 0] for values in found] == pytest.approx([1, 3**0.5, 2 / 3**0.5])
    assert [values[0, 2] for values in found] == [1, 0, 0]


def test_reading_6_bounds_are_strict(backend):
    """On a ramp, domain means are 1.5 to 5.5 by column. The first range's is 0.5."""
    ramp = np.tile(np.arange(8), (8, 1))
    for image, scale in (ramp, 1), (ramp / 255, 1 / 255):
        for mean, columns in (2, 1), (2.001, 2), (1, 0):
            options = {"variant": "pfaic", "bounds": (mean * scale, INF, INF)}
            expected = [number for number in range(25) if number % 5 < columns]
            assert pool(image, (2, 1), 0, backend, **options) == expected


def test_reading_6_the_domain_is_classified_before_shrinking(backend):
    board = np.indices((8, 8)).sum(0) % 2  # shrinks to a constant, whose deviation would be 0
    assert len(pool(board, (2, 1), 0, backend, variant="pfaic", bounds=(INF, 0.1, INF))) == 25


@pytest.mark.parametrize("seed", range(5))
def test_reading_6_the_least_bound_accepts_an_equal_deviation(backend, seed):
    R = np.random.default_rng(seed).random((8, 8))
    image = np.block([[R, R.T], [R[::-1], R]])  # each domain at the bottom has R's pixels
    for dMax, expected in (1e-30, [8, *range(72, 81)]), (0, []):
        found = pool(image, (1, 1), 0, backend, variant="pfaic", bounds=(INF, dMax, INF))
        assert found == expected


def test_reading_6_the_hybrids_differ(backend):
    """The first range accepts the first two columns: 0, 1, 5, 6, 10, 11, 15, 16, 20 and 21."""
    ramp, options = np.tile(np.arange(8), (8, 1)), {"stage": 3, "bounds": (2.5, INF, INF)}
    assert pool(ramp, (2, 1), 0, backend, variant="pfamsc", **options) == [0, 16, 20]
    assert pool(ramp, (2, 1), 0, backend, variant="pfacms", **options) == [0, 10, 20]


def test_reading_7_overlapping_domains_leave_last(backend):
    assert pool(QUARTERS, (1, 1), 0, backend) == [2, 5, 6, 7, 8]
    for options in {"variant": "pfams"}, {"variant": "pfacms", "bounds": (INF,) * 3}:
        assert pool(QUARTERS, (1, 1), 0, backend, stage=4, **options) == [2, 6, 8]


@pytest.mark.parametrize(("error", "expected", "b"), [("mae", 1.5, 1), ("lad", 1, 0)])
def test_reading_8_an_empty_pool_gives_the_flat_fit(backend, error, expected, b):
    found = similarity_matches(QUARTERS, variant="pfams", stage=1, error=error, backend=backend)
    assert winner(found[1, 1], 0, 0) == (-1, -1)
    assert [found[1, 1].errors[0, 0], found[1, 1].a[0, 0], found[1, 1].b[0, 0]] == [expected, 0, b]


def test_reading_20_the_first_of_equal_errors_wins(backend):
    """Domains (1, 2) and (2, 1) both leave an error of 1, and a change of scale must not matter."""
    for scale in 1, 0.1, 1 / 3, -0.7:
        found = similarity_matches(np.array(QUARTERS) * scale, backend=backend)[1, 1]
        assert winner(found, 0, 0) == (1, 2)
    ramp = similarity_features(np.indices((8, 8)).sum(0) / 7, backend=backend)
    assert set(ramp.values()) == {0}


def test_reading_21_ranges_are_in_raster_order(backend):
    hidden = ~domain_pool(np.zeros((8, 8)), (2, 2), 6, backend=backend)  # row 1, column 2
    assert np.argwhere(hidden).mean(axis=0).tolist() == [2, 4]


def test_reading_22_whole_floats_are_integers(backend):
    image = pattern("ties", (8, 8)) // 5
    expected = similarity_features(image, backend=backend)
    assert similarity_features(image.astype(np.float32) + 1e7, backend=backend) == expected


def test_reading_22_a_match_within_rounding_is_exact(backend):
    ramp = (np.indices((8, 8)).sum(0) / 255).astype(np.float32)
    found = similarity_matches(ramp, backend=backend)[2, 1]
    assert not found.domain_rows.any()
    assert not found.domain_columns.any()


@given(square_images([16], ["uint8"]), st.integers(1, 3), st.data())
def test_domain_preparation_equals_shrinking_each_domain(image, i, data):
    j = data.draw(st.integers(0, i))
    top, left = (data.draw(st.integers(0, 16 - (16 >> j))) for _ in "yx")
    domain = image[top:, left:][: 16 >> j, : 16 >> j] * 1.0
    prepared = prepare_domains(image * 1.0, i, j)
    np.testing.assert_array_equal(
        np.asarray(prepared)[top * (17 - (16 >> j)) + left], shrink(domain, 16 >> i)
    )
