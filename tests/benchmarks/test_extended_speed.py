"""The extended features beside the plain ones, on one thread."""

import pytest

import selfsim
from selfsim.testing.strategies import pattern

SETS = {
    "plain": {},
    "extended": {"extended": True},
    "rotation-invariant": {"extended": True, "rotation_invariant": True},
    "scales": {"extended": True, "rotation_invariant": True, "scales": (1, 2, 4)},
}


@pytest.mark.parametrize("name", SETS)
@pytest.mark.parametrize("tile", [4, 8, 16, 32, 64, 128])
def test_features(benchmark, tile, name):
    benchmark.group = f"{tile} px"
    features = selfsim.SimilarityFeatures(tile, n_jobs=1, **SETS[name])
    images = [pattern("smooth", (256, 256))]
    features.transform(images)
    assert len(benchmark(features.transform, images)) == 1
