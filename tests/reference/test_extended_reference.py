"""The extended features are what the similarity search finds, on images with known answers."""

import numpy as np
import pytest

import selfsim
from selfsim.similarity import similarity_test
from selfsim.testing.strategies import pattern
from selfsim_reference.extensions.extended import flat_fit, near_pool

NOISE = pattern("noise", (16, 16)).astype(float)


def named(image, **options):
    features = selfsim.SimilarityFeatures(len(image), extended=True, **options)
    return dict(zip(features.get_feature_names_out(), features.transform([image])[0], strict=True))


def test_rho_restates_the_similarity_test():
    R, D = NOISE[4:8, 8:12], NOISE[4:8, 10:14]
    rho = near_pool(NOISE, 2, 2)[0, 0, 1, 2]
    fit = similarity_test(R, D, error="rms")
    assert rho == pytest.approx(fit.a * D.std() / R.std())
    assert np.sqrt(1 - rho**2) == pytest.approx(fit.error / R.std())


def test_a_near_pool_holds_only_domains_inside_the_tile():
    sizes = np.isfinite(near_pool(NOISE, 2, 3)).sum(axis=(0, 1))
    assert sizes.tolist() == [[3, 5, 5, 3], [5, 8, 8, 5], [5, 8, 8, 5], [3, 5, 5, 3]]


def test_contrast_is_the_error_of_a_range_with_no_domain():
    alone = selfsim.similarity_matches(NOISE, variant="pfaic", bounds=(0, 0, 0))[2, 2]
    np.testing.assert_allclose(flat_fit(NOISE, 2), [alone.b, alone.errors])


def test_features_restate_the_matches(backend):
    values, found = named(NOISE, backend=backend), selfsim.similarity_matches(NOISE)
    soft_F = flat_fit(NOISE, 2)[1] + NOISE.std() / 100
    assert values["brightness"] == pytest.approx(NOISE.mean())
    assert values["contrast_2"] == pytest.approx(soft_F.mean() ** 0.25)
    assert values["error_2_1"] == pytest.approx(np.mean(found[2, 1].errors / soft_F))
    assert values["inverted_2"] == pytest.approx(np.mean(found[2, 2].a < 0))


@pytest.mark.parametrize(
    ("direction", "down", "across"),
    [("horizontal", 1, 0), ("vertical", 0, 1), ("rising", 1, 1), ("falling", 1, -1)],
)
def test_stripes_fit_themselves_along_their_direction(direction, down, across, backend):
    rows, columns = np.indices((16, 16))
    values = named(NOISE.ravel()[down * rows + across * columns], backend=backend)
    along = {
        name: values[f"near_{name}_1_d1"]
        for name in ("horizontal", "vertical", "rising", "falling")
    }
    assert along.pop(direction) == pytest.approx(1, abs=1e-3)
    assert max(along.values()) < 0.5
    assert (values["near_axial_1_d1"] > 0) == (direction in ("horizontal", "vertical"))


def test_rough_bright_ranges_tie_contrast_to_brightness(backend):
    image = np.where(np.arange(16) < 8, NOISE / 20, 500 + NOISE)
    values = named(image, backend=backend)
    assert values["brightness_contrast_2"] > 0.95
    assert values["contrast_spread_2"] > 2 * named(NOISE)["contrast_spread_2"]
