import numba
import numpy as np
import pytest
from scipy.spatial import KDTree

from selfsim import ifs
from selfsim.backends import BACKENDS

FERN = ifs.CLASSICS["fern"]


@numba.njit
def plain_chaos_game(maps, cumulative, count, seed):
    """The baseline: the loop that one would write first."""
    np.random.seed(seed)  # noqa: NPY002
    orbit, x, y = np.empty((count, 2)), 0.0, 0.0
    for i in range(count):
        u, k = np.random.random(), 0  # noqa: NPY002
        while k < len(maps) - 1 and u >= cumulative[k]:
            k += 1
        x, y = (
            maps[k, 0] * x + maps[k, 1] * y + maps[k, 4],
            maps[k, 2] * x + maps[k, 3] * y + maps[k, 5],
        )
        orbit[i, 0], orbit[i, 1] = x, y
    return orbit


def measure(benchmark, group, job):
    benchmark.group = group
    job()
    benchmark(job)


@pytest.mark.parametrize(
    ("backend", "size"),
    [("reference", 10**4), ("reference", 10**5)]
    + [(backend, 10**n) for backend in ("optimized", "plain numba") for n in (4, 5, 6, 7)],
)
def test_chaos_game(benchmark, backend, size):
    maps, cumulative = FERN.coefficients, np.cumsum([w.weight for w in FERN.maps])
    if backend == "plain numba":
        measure(benchmark, "chaos_game", lambda: plain_chaos_game(maps, cumulative, size, 0))
    else:
        measure(benchmark, "chaos_game", lambda: ifs.chaos_game(FERN, size, backend=backend))


@pytest.mark.parametrize(
    ("backend", "size"),
    [("reference", 1000), ("reference", 4000)]
    + [(backend, n) for backend in ("optimized", "scipy") for n in (1000, 4000, 10**5, 10**6)],
)
def test_hausdorff(benchmark, backend, size):
    a, b = (ifs.chaos_game(FERN, size, seed=seed) for seed in (0, 1))
    if backend == "scipy":
        pairs = (a, b), (b, a)
        measure(benchmark, "hausdorff", lambda: max(KDTree(p).query(q)[0].max() for p, q in pairs))
    else:
        measure(benchmark, "hausdorff", lambda: ifs.hausdorff(a, b, backend=backend))


@pytest.mark.parametrize("size", [10**4, 10**5, 10**6])
@pytest.mark.parametrize("backend", BACKENDS)
def test_hutchinson(benchmark, backend, size):
    points = ifs.chaos_game(FERN, size)
    measure(benchmark, "hutchinson", lambda: ifs.hutchinson(FERN, points, backend=backend))


@pytest.mark.parametrize("size", [100, 300, 1000])
@pytest.mark.parametrize("backend", BACKENDS)
def test_attractor(benchmark, backend, size):
    """To a tolerance of 1 / size."""
    name = "sierpinski-triangle"
    measure(benchmark, "attractor", lambda: ifs.attractor(name, 1 / size, backend=backend))
