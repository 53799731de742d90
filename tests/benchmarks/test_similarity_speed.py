"""Single steps in both twins. `report` times the search itself. `size` is the image's side."""

from functools import partial

import pytest
from skimage import data

import selfsim
from selfsim.backends import BACKENDS
from selfsim.similarity import domain_pool, error_map, similarity_test

STEPS = {
    "similarity_stages": selfsim.similarity_stages,
    "similarity_features, lad": partial(selfsim.similarity_features, max_level=2, error="lad"),
    "similarity_test": lambda x, backend: similarity_test(x[::2, ::2], x, backend=backend),
    "error_map": partial(error_map, level=(3, 2), k=9),
    "domain_pool": partial(
        domain_pool, level=(3, 2), k=9, variant="pfacms", stage=3, bounds=(40, 15, 1)
    ),
    "choose_bounds": lambda x, backend: selfsim.choose_bounds([x], samples=200, backend=backend),
}


@pytest.mark.parametrize("size", [16, 32])
@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("step", STEPS)
def test_step(benchmark, step, backend, size):
    benchmark.group = step
    job = partial(STEPS[step], data.camera()[240 : 240 + size, 240 : 240 + size], backend=backend)
    benchmark.pedantic(job, rounds=5 if backend == "optimized" else 1, warmup_rounds=1)
