"""How the extended features answer to z → αz + β, to turning and to scale."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter, rotate

import selfsim
from selfsim.testing.strategies import PATTERNS, pattern, similarity_parameters, square_images
from selfsim.textures.extended import tile_columns
from selfsim_spec.extended import ROOT, TOLERANCE, FeatureSet
from selfsim_spec.similarity import SimilarityParameters

GAINS = st.sampled_from([-1, 3, -257, 0.1, -1 / 255, 1e-200, 1e200])
OFFSETS = st.sampled_from([0, 7, -1000])


def row(image, tile=None, **options):
    features = selfsim.SimilarityFeatures(tile or len(image), extended=True, **options)
    return features.transform([image])[0]


@given(st.data(), square_images(scales=["uint8"]), GAINS, OFFSETS)
def test_invariant_features_ignore_gain_and_offset(data, image, gain, offset):
    parameters = data.draw(similarity_parameters(image).filter(lambda drawn: drawn.invariant))
    changed = gain * (image.astype(float) + offset)
    got, expected = (row(each, scales=(1, 2), **asdict(parameters)) for each in (changed, image))
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize("name", PATTERNS)
def test_an_image_of_several_tiles_is_invariant_too(name):
    image = pattern(name, (40, 27)).astype(float)
    got, expected = (row(each, 16, invariant=True) for each in (100 - 0.3 * image, image))
    np.testing.assert_allclose(got, expected, rtol=0, atol=TOLERANCE)


@given(square_images(scales=["uint8"]), GAINS, OFFSETS)
def test_each_feature_responds_as_its_column_says(image, gain, offset):
    before, after = (row(each, scales=(1, 2)) for each in (image, gain * (image + float(offset))))
    described = tile_columns(SimilarityParameters(), len(image), FeatureSet(True, scales=(1, 2)))
    for column, was, now in zip(described, before, after, strict=True):
        undone = {
            "none": now,
            "sign": now * np.sign(gain),
            "root": now / abs(gain) ** ROOT,
            "grey": now / gain - offset if column.response == "grey" else None,
        }
        assert undone[column.response] == pytest.approx(was, abs=TOLERANCE), column.name


@given(square_images(), st.integers(0, 3), st.booleans())
def test_quarter_turns_and_mirrors_change_no_rotation_invariant_feature(image, turns, mirror):
    moved = np.rot90(image.T if mirror else image, turns)
    options = {"rotation_invariant": True, "scales": (1, 2), "invariant": True}
    np.testing.assert_allclose(row(moved, **options), row(image, **options), rtol=0, atol=TOLERANCE)


def test_any_turn_changes_them_far_less_than_another_texture_does():
    noise = np.random.default_rng(0).normal(size=(192, 192))

    def turned(blur, degrees, **options):
        image = rotate(gaussian_filter(noise, blur), degrees, reshape=False)[32:-32, 32:-32]
        return row(image, 32, invariant=True, **options)

    def share(**options):
        upright, other = turned((1, 3), 5, **options), turned(1, 5, **options)
        moved = [turned((1, 3), degrees, **options) - upright for degrees in (30, 45, 110)]
        return np.linalg.norm(moved, axis=1).max() / np.linalg.norm(other - upright)

    assert share(rotation_invariant=True) < 0.5
    assert share() > 0.8


@pytest.mark.parametrize("options", [{}, {"extended": True, "rotation_invariant": True}])
@pytest.mark.parametrize("scale", [2, 4])
def test_a_scale_is_the_image_shrunk_by_box_means(scale, options, backend):
    image = pattern("noise", (16, 32))
    means = image.reshape(16 // scale, scale, -1, scale).mean(axis=(1, 3))
    scaled = selfsim.SimilarityFeatures(16, scales=(scale,), backend=backend, **options)
    small = selfsim.SimilarityFeatures(16 // scale, **options)
    names = [name.partition("_tile")[0] for name in small.get_feature_names_out()]
    assert [*scaled.get_feature_names_out()] == [f"{name}_s{scale}_tile16" for name in names]
    np.testing.assert_allclose(scaled.transform([image]), small.transform([means]), atol=TOLERANCE)


@given(st.data(), square_images())
def test_values_are_finite_under_any_options(data, image):
    assert np.isfinite(
        row(image, scales=(1, 2), **asdict(data.draw(similarity_parameters(image))))
    ).all()


@pytest.mark.parametrize("invariant", [False, True])
@pytest.mark.parametrize("scale", [0, 5e-324, 1e-310, 1e297])
def test_values_are_finite_at_the_ends_of_float64(scale, invariant):
    assert np.isfinite(row(pattern("sparse", (16, 16)) * float(scale), invariant=invariant)).all()


def test_without_any_domain_the_error_is_that_of_the_flat_fit(backend):
    features = selfsim.SimilarityFeatures(
        16, extended=True, variant="pfaic", bounds=(0, 0, 0), backend=backend
    )
    values = features.transform([pattern("noise", (16, 16))])[0]
    named = dict(zip(features.get_feature_names_out(), values, strict=True))
    assert named["error_2_2"] == named["error_2_1"] == pytest.approx(1, abs=0.02)
    assert named["inverted_2"] == 0
