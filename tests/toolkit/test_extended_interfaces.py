"""`extended` in the estimator, maps and batches."""

import csv

import numpy as np
import pytest
from PIL import Image

import selfsim
from selfsim.testing.strategies import pattern
from selfsim.textures.extended import tile_values
from selfsim_spec.errors import ParameterError
from selfsim_spec.extended import FeatureSet
from selfsim_spec.similarity import SimilarityParameters

IMAGE = pattern("smooth", (32, 48))


def names(tile=64, **options):
    features = selfsim.SimilarityFeatures(tile, extended=True, **options)
    return features.get_feature_names_out().tolist()


def test_names_are_unique_and_cover_the_three_deepest_levels():
    assert len(names()) == len(set(names())) == 91
    errors = [name for name in names() if name[6].isdigit()]
    assert errors == [f"error_{i}_{j}" for i in (3, 4, 5) for j in range(i, 1, -1)]
    assert "contrast_2" in names(max_level=4)
    assert "contrast_4" not in names(min_level=5)
    assert names(invariant=True) == [name for name in names() if name != "brightness"]


def test_a_name_has_one_value_whatever_the_other_options():
    image = pattern("smooth", (64, 64))

    def named(**options):
        features = selfsim.SimilarityFeatures(extended=True, **options)
        return dict(zip(names(**options), features.transform([image])[0], strict=True))

    everything = named(scales=(4, 1, 2))
    assert len(names(rotation_invariant=True)) == 98
    for options in {}, {"rotation_invariant": True}, {"rotation_invariant": True, "scales": [2]}:
        assert named(**options).items() < everything.items()


def test_a_scale_keeps_the_levels_that_are_left_to_it():
    features = selfsim.SimilarityFeatures(16, min_level=2, scales=(1, 2, 4))
    assert " ".join(features.get_feature_names_out()).replace("_tile16", "") == (
        "C_2_2 C_2_1 C_3_3 C_3_2 C_3_1 C_2_2_s2 C_2_1_s2"
    )


@pytest.mark.parametrize("scales", [(), (1, 3), (2, 2), (0,), 2, "12", (1.0,), None])
def test_bad_scales_are_refused(scales):
    with pytest.raises(ParameterError, match="scale"):
        names(scales=scales)


def test_rotation_invariance_is_an_option_of_the_extended_features():
    with pytest.raises(ParameterError, match="extended=True"):
        selfsim.SimilarityFeatures(rotation_invariant=True).fit([IMAGE])


def test_bad_options_are_refused():
    with pytest.raises(ParameterError, match="extended"):
        selfsim.SimilarityFeatures(extended="yes").fit([IMAGE])
    with pytest.raises(ParameterError, match="max_level"):
        names(16, max_level=4)


def test_a_row_is_the_mean_of_a_map_of_its_tiles():
    maps = selfsim.feature_map(IMAGE, 16, 16, extended=True)
    row = selfsim.SimilarityFeatures(16, extended=True).fit_transform([IMAGE])[0]
    assert list(maps) == names(16)
    np.testing.assert_allclose([each.mean() for each in maps.values()], row, atol=1e-12)


def test_automatic_bounds_serve_the_described_levels():
    options = {"variant": "pfaic", "bounds": "auto"}
    extended = selfsim.SimilarityFeatures(32, extended=True, **options).fit([IMAGE])
    plain = selfsim.SimilarityFeatures(32, min_level=2, **options).fit([IMAGE])
    assert extended.bounds_ == plain.bounds_
    assert np.isfinite(extended.transform([IMAGE])).all()


def test_commands(cli, tmp_path):
    path, table, arrays = (tmp_path / name for name in ("a.png", "a.csv", "a.npz"))
    Image.fromarray(IMAGE).save(path)
    assert cli("features", path, "--tile", 16, "--extended", "-o", table).status == 0
    (written,) = csv.DictReader(table.read_text().splitlines())
    expected = selfsim.SimilarityFeatures(16, extended=True).transform([IMAGE])[0]
    assert [float(written[name]) for name in names(16)] == expected.tolist()
    assert "extended was True" in cli("features", path, "--tile", 16, "-o", table, "--resume").err

    run = cli("map", path, "--tile", 16, "--extended", "--feature", "contrast_2", "-o", arrays)
    assert run.status == 0
    with np.load(arrays) as saved:
        assert saved["contrast_2"].shape == (5, 9)


@pytest.mark.parametrize("acceptable_error", [0, 0.2])
def test_each_tile_may_have_a_unit_of_its_own(acceptable_error):
    search = SimilarityParameters(acceptable_error=acceptable_error, invariant=True)
    pixels, corners = np.hstack([IMAGE[:8, :8], 4.0 * IMAGE[:8, :8]]), np.array([[0, 0], [0, 8]])
    for features in FeatureSet(scales=(1, 2)), FeatureSet(True, scales=(1, 2)):
        first, second = tile_values(pixels, corners, 8, search, features, np.array([9.0, 36.0]))
        np.testing.assert_allclose(first, second, atol=1e-9)
