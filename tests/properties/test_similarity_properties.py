"""What must hold in each twin on its own, whatever the other says."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfsim import similarity_features, similarity_matches, similarity_stages
from selfsim.similarity import similarity_test
from selfsim.testing.strategies import similarity_parameters, square_images
from selfsim_spec.images import FINEST
from selfsim_spec.similarity import ERROR_MEASURES, NO_DOMAIN, SHIFTING, TOLERANCE

bytes_images = square_images([4, 8], ["uint8"])
contrasts = st.sampled_from([1 / 255, -1, -0.3, 257, 1e-120, -1e120, 1])
brightnesses = st.sampled_from([0, -100.5, 1e4])  # in grey levels of the original


def options_for(data, image, **choices):
    return asdict(data.draw(similarity_parameters(image, **choices)))


def assert_same_matches(got, expected, scale, tolerance):
    for level, want in expected.items():
        np.testing.assert_allclose(got[level].errors / scale, want.errors, rtol=0, atol=tolerance)
        np.testing.assert_array_equal(got[level].domain_rows, want.domain_rows)
        np.testing.assert_array_equal(got[level].domain_columns, want.domain_columns)


@given(bytes_images, contrasts, brightnesses, st.data())
def test_reading_9_contrast_scales_and_brightness_vanishes(backend, image, alpha, beta, data):
    options = options_for(data, image) | {"invariant": False, "backend": backend}
    expected = similarity_matches(image, **options)
    options["acceptable_error"] *= abs(alpha)
    if options["bounds"]:
        options["bounds"] = np.multiply(options["bounds"], [abs(alpha), abs(alpha), 1])
    got = similarity_matches(alpha * (image + float(beta)), **options)
    assert_same_matches(got, expected, abs(alpha), TOLERANCE * np.ptp(image))


@given(bytes_images, contrasts, brightnesses, st.data())
def test_reading_9_invariant_features_ignore_both(backend, image, alpha, beta, data):
    options = options_for(data, image) | {"invariant": True, "backend": backend}
    got = similarity_matches(alpha * (image + float(beta)), **options)
    assert_same_matches(got, similarity_matches(image, **options), 1, TOLERANCE)


@given(square_images([8], ["uint8"]))
def test_reading_9_the_invariant_unit_is_the_standard_deviation(backend, image):
    plain = similarity_features(image, backend=backend)
    scaled = similarity_features(image, invariant=True, backend=backend)
    assert {level: c * image.std() for level, c in scaled.items()} == pytest.approx(dict(plain))


@pytest.mark.parametrize("image", [np.full((8, 8), 7), np.resize([0.3, 0.1 + 0.2, 0.3], (8, 8))])
def test_reading_9_a_flat_image_gives_zeros(backend, image):
    assert set(similarity_features(image, invariant=True, backend=backend).values()) == {0}


@given(square_images([4], ["uint8"]), bytes_images, contrasts, st.sampled_from(ERROR_MEASURES))
def test_reading_9_err_ignores_any_change_of_the_domain(backend, block, domain, alpha, error):
    plain, changed = (
        similarity_test(block, each, error=error, backend=backend).error
        for each in (domain, alpha * (domain - 100.5))
    )
    assert changed == pytest.approx(plain, abs=TOLERANCE * 255)


@given(square_images([16], ["uint8"]))
def test_dividing_by_255_in_float32_changes_only_the_last_digits(backend, image):
    single = similarity_features((image / 255).astype(np.float32), 2, backend=backend)
    expected = dict(similarity_features(image, 2, backend=backend))
    assert {level: 255 * c for level, c in single.items()} == pytest.approx(expected, abs=1e-3)


@given(square_images([4, 8]), st.data())
def test_stage_5_is_no_shifting(backend, image, data):
    options = options_for(data, image, variants=["pfa", "pfaic"], errors=["mae", "rms"])
    expected = similarity_features(image, **options, backend=backend)
    for variant in ["pfamsc", "pfacms"] if options["bounds"] else ["pfams"]:
        shifted = options | {"variant": variant, "stage": 5}
        assert similarity_features(image, **shifted, backend=backend) == expected


@given(square_images([4, 8]), st.data())
def test_unbounded_classification_is_none(backend, image, data):
    options = options_for(data, image, variants=["pfa", "pfams"], errors=["mae", "rms"])
    expected = similarity_features(image, **options, backend=backend)
    for variant in ["pfamsc", "pfacms"] if options["stage"] else ["pfaic"]:
        classified = options | {"variant": variant, "bounds": (np.inf,) * 3}
        assert similarity_features(image, **classified, backend=backend) == expected


@given(square_images([8], ["uint8", "float64"]), st.integers(1, 4))
def test_a_later_stage_never_raises_an_error(backend, image, stage):
    earlier, later = (
        similarity_matches(image, variant="pfams", stage=each, backend=backend)
        for each in (stage, stage + 1)
    )
    for level, before in earlier.items():
        rise = (later[level].errors - before.errors)[before.domain_rows != NO_DOMAIN]
        assert np.all(rise <= FINEST * np.ptp(image))


@given(square_images([8]), st.data())
def test_the_stages_are_the_features_at_each_stage(image, data):
    options = options_for(data, image, variants=SHIFTING, errors=["mae"])
    stage = options.pop("stage")
    stages = similarity_stages(image, **options)
    assert list(stages) == [1, 2, 3, 4, 5]
    assert stages[stage] == similarity_features(image, stage=stage, **options)


@given(square_images([16], ["uint8", "int16"]), st.data())
def test_the_reported_fit_has_the_reported_error(backend, image, data):
    level = i, j = data.draw(st.sampled_from([(1, 0), (2, 1), (2, 2), (3, 1)]))
    found = similarity_matches(image, max(j, 1), i, backend=backend)[level]
    side, factor = 16 >> i, 1 << i - j
    for row, column in np.ndindex(found.errors.shape):
        domain = image[found.domain_rows[row, column] :, found.domain_columns[row, column] :]
        shrunk = domain[: 16 >> j, : 16 >> j].reshape(side, factor, side, factor).mean((1, 3))
        fitted = found.a[row, column] * shrunk + found.b[row, column]
        residual = image[row * side :, column * side :][:side, :side] - fitted
        assert np.abs(residual).mean() == pytest.approx(found.errors[row, column], abs=1e-6)
