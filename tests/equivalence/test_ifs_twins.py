import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfsim import ifs
from selfsim.backends import BACKENDS, ifs_twin
from selfsim_optimized.ifs import metric
from tests.pifs_cases import point_sets, systems


def both(function, *arguments, **options):
    return [function(*arguments, **options, backend=backend) for backend in BACKENDS]


@given(systems)
def test_contractivity_factors(system):
    np.testing.assert_allclose(*both(ifs.contractivity_factors, system), rtol=1e-12)


@given(systems)
def test_probabilities(system):
    np.testing.assert_array_equal(*(ifs_twin(name).probabilities(system) for name in BACKENDS))


@given(point_sets(), point_sets(), st.sampled_from([1, 1e-200, 1e80]), st.sampled_from([0, 1e6]))
def test_hausdorff(first, second, scale, offset):
    sets = ((points + offset) * scale for points in (first, second))
    np.testing.assert_allclose(*both(ifs.hausdorff, *sets), rtol=1e-12)


def test_hausdorff_of_sets_that_nearly_coincide():
    orbits = (ifs.chaos_game("fern", 2500, seed=seed) for seed in (0, 1))
    np.testing.assert_allclose(*both(ifs.hausdorff, *orbits), rtol=1e-12)


@pytest.mark.parametrize("far", [[1e9], [1e90, 1e50, -1e20, 1e9]])
def test_far_points_leave_the_others_in_compact_leaves(far):
    random = np.random.default_rng(0)
    outliers, repeats = np.outer(far, (1, 1)), np.full((200, 2), 0.5)
    sets = [np.vstack([random.random((1000, 2)), outliers, repeats]) for _ in range(2)]
    np.testing.assert_allclose(*both(ifs.hausdorff, *sets), rtol=1e-12)
    steps = np.hypot(*np.diff(metric._z_ordered(sets[0]), axis=0).T)
    assert np.median(steps) < 0.05  # 0.5 in no order, and then the search is quadratic


@given(systems, point_sets(), st.integers(0, 2))
def test_hutchinson(system, points, times):
    np.testing.assert_array_equal(*both(ifs.hutchinson, system, points, times))


@given(systems, st.sampled_from([2, 0.2, 0.05]))
def test_attractor(system, share):
    np.testing.assert_array_equal(*both(ifs.attractor, system, share * (system.radius + 0.01)))


def test_attractor_that_is_too_sparse_for_a_bitmap():
    dust = ifs.Ifs(ifs.AffineMap(np.eye(2) / 10, corner) for corner in [(0, 0), (1, 0), (0, 1)])
    np.testing.assert_array_equal(*both(ifs.attractor, dust, 1e-5))


@given(systems, st.integers(1, 600), st.integers(0, 2**64 - 1))
def test_chaos_game(system, count, seed):
    np.testing.assert_array_equal(*both(ifs.chaos_game, system, count, seed=seed))


@pytest.mark.parametrize("scale", [0.8, 0.9999])
def test_a_long_chaos_game_however_slowly_it_forgets(scale):
    system = ifs.Ifs(ifs.AffineMap(scale * np.eye(2), (x, 1 - x)) for x in (0, 1))
    np.testing.assert_array_equal(*both(ifs.chaos_game, system, 33_003, seed=5))
