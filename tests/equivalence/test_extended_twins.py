"""The optimized twin gives the reference's extended features, at every scale."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfsim.backends import BACKENDS, extended_twin
from selfsim.testing.strategies import PATTERNS, pattern, similarity_parameters, square_images
from selfsim.textures.extended import tile_columns, tile_values
from selfsim_optimized.extended import tiles
from selfsim_spec.extended import ROOT, TOLERANCE, FeatureSet
from selfsim_spec.similarity import SimilarityParameters

EVERYTHING = FeatureSet(extended=True, scales=(1, 2, 4))
DEFAULT, ORIGIN = SimilarityParameters(), np.zeros((1, 2), np.int64)


def check(pixels, corners, side, parameters=DEFAULT, features=EVERYTHING):
    got, expected = (
        tile_values(pixels, corners, side, parameters, features, backend=name) for name in BACKENDS
    )
    low, span = float(np.nanmin(pixels)), float(np.nanmax(pixels)) - float(np.nanmin(pixels))
    sizes = {"root": span**ROOT, "gain": span, "grey": span + 1e-9 * abs(low)}
    for k, column in enumerate(tile_columns(parameters, side, features)):
        allowed = TOLERANCE * sizes.get(column.response, 1)
        assert np.abs(got[:, k] - expected[:, k]).max() <= allowed, column.name


@given(st.data(), square_images((4, 8, 16)), st.booleans())
def test_any_image_and_options(data, pixels, extended):
    parameters = data.draw(similarity_parameters(pixels))
    check(pixels, ORIGIN, len(pixels), parameters, FeatureSet(extended, scales=(1, 2, 4)))


@pytest.mark.parametrize("name", PATTERNS)
def test_each_pattern(name):
    check(pattern(name, (16, 16)), ORIGIN, 16)


def test_large_ranges():
    check(pattern("smooth", (32, 32)), ORIGIN, 32, SimilarityParameters(max_level=2))


@pytest.mark.parametrize("dtype", ["u1", ">i2", "f2", "f4"])
def test_many_tiles_in_several_jobs_of_any_pixel_type(dtype, monkeypatch):
    monkeypatch.setattr(tiles, "_JOB_PIXELS", 16 * 8 * 8)
    pixels = pattern("noise", (30, 60)).astype(dtype)[:, ::-2]
    pixels[:9, :9] = 7
    if pixels.dtype.kind == "f":
        pixels[-1] = np.nan  # in no tile
    corners = np.vstack([ORIGIN, np.random.default_rng(0).integers(0, 22, (18, 2))])
    check(pixels, corners, 8)


def test_box_means_are_exact(backend):
    pixels = np.random.default_rng(0).integers(2**31, 2**32, (9, 11), np.uint32)
    (means,) = extended_twin(backend).shrink_tiles(pixels, np.array([[1, 2]]), 8, 4)
    sums = [[sum(pixels[y : y + 4, x : x + 4].ravel().tolist()) for x in (2, 6)] for y in (1, 5)]
    assert (16 * means).tolist() == sums


def test_box_means_of_floats_are_rounded_once(backend):
    pixels = 1e6 + np.random.default_rng(0).random((16, 16))
    (means,) = extended_twin(backend).shrink_tiles(pixels, ORIGIN, 16, 4)
    for y, x in np.ndindex(4, 4):
        assert means[y, x] == float(sum(map(Fraction, pixels[4 * y :, 4 * x :][:4, :4].flat)) / 16)
