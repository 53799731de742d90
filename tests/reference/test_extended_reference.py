"""The extended features are what the similarity search finds, on images with known answers."""

import numpy as np
import pytest

import selfsim
from selfsim.similarity import similarity_test
from selfsim.testing.strategies import pattern
from selfsim_reference.extensions.extended import arc_features, flat_fit, near_pool

NOISE = pattern("noise", (16, 16)).astype(float)


def named(image, **options):
    features = selfsim.SimilarityFeatures(len(image), extended=True, **options)
    names = [name.partition("_tile")[0] for name in features.get_feature_names_out()]
    return dict(zip(names, features.transform([image])[0], strict=True))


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


def test_a_ring_takes_the_mean_the_best_and_the_worst_fit_around_a_range(backend):
    # Columns alternate, so a domain fits with ρ = 1 at even shifts across, and −1 at odd ones.
    values = named(np.tile([0, 9], (16, 8)), rotation_invariant=True, backend=backend)
    assert values["ring_mean_1_d1"] == pytest.approx((2 - 6) / 8, abs=1e-3)
    assert values["ring_mean_2_d2"] == pytest.approx((8 - 4) / 12, abs=1e-3)
    assert values["ring_variation_1_d1"] == pytest.approx((0.75**0.5 + 0.01) ** 0.5, abs=1e-3)
    assert values["ring_best_1_d1"] == pytest.approx(0.01**0.5, abs=1e-3)
    assert values["ring_worst_1_d1"] == pytest.approx(-1, abs=1e-3)


def test_arcs_of_one_bright_pixel_and_of_a_ramp_by_hand():
    spot = np.zeros((5, 5))
    spot[2, 2] = 1  # of the nine inner pixels, it has 8 darker ones, and the others 1 brighter
    found = {name: 9 * value for name, value in arc_features(spot, 1).items() if value}
    assert found == pytest.approx({"1": 4, "balance_1": 8, "8": 0.5, "balance_8": -1})
    ramp = np.add.outer(np.arange(5.0), 3 * np.arange(5))
    assert (arc_features(ramp, 2)["4"], arc_features(ramp, 2)["broken"]) == (1, 0)
    assert arc_features(np.indices((5, 5)).sum(axis=0) % 2, 1)["broken"] == 0.5


@pytest.mark.parametrize("scales", [(1,), (2,)])
def test_rounding_noise_is_flat_and_whole_numbers_never_are(scales, backend):
    bumps = (NOISE > 128).astype(np.float32)
    options = {"scales": scales, "backend": backend}
    rounded = named(np.float32(0.1) + np.spacing(np.float32(0.1)) * bumps, **options)
    assert rounded == pytest.approx(named(np.full((16, 16), 0.1), **options), abs=1e-6)
    assert named(2**23 + bumps, backend=backend)["contrast_1"] > 0.8
