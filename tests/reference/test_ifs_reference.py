from itertools import islice

import numpy as np
import pytest

from selfsim_reference import ifs
from selfsim_reference.extensions import random_maps
from selfsim_spec.ifs import AffineMap, Ifs

CANTOR = Ifs(AffineMap(np.eye(2) / 3, (x, 0)) for x in (0, 2 / 3))


def test_hausdorff_takes_the_further_direction():
    near, far = np.array([[0.0, 0], [1, 0]]), np.array([[0.0, 1], [4, 4]])
    assert ifs.hausdorff(near, far) == ifs.hausdorff(far, near) == 5


def test_the_hutchinson_operator_is_the_union_of_the_images():
    images = ifs.hutchinson(CANTOR, np.array([[0.0, 0], [1, 3]]))
    np.testing.assert_allclose(images, [[0, 0], [1 / 3, 1], [2 / 3, 0], [1, 1]])


def test_the_contractivity_factor_is_the_greatest_stretch():
    shear = Ifs([AffineMap([[0.5, 0.3], [0, 0.5]], (7, 7))])
    angles = np.linspace(0, np.pi, 10_000)
    moved = ifs.transform(shear.maps[0], np.column_stack([np.cos(angles), np.sin(angles)]))
    stretch = ifs.rho(moved, np.array([7.0, 7])).max()
    assert ifs.contractivity_factors(shear) == pytest.approx([stretch])


def test_the_start_the_radius_and_the_cells_by_hand():
    assert ifs.fixed_point(AffineMap([[0, 0.5], [-0.5, 0]], (1, 3))) == pytest.approx([2, 2])
    assert ifs.radius(CANTOR, np.zeros(2)) == pytest.approx(1)
    # With s = 1/2 a step leaves 3/4 of the distance, and a quarter of it is spent on rounding.
    assert ifs.cells(0.5, 15, 9) == pytest.approx([2**0.5 * 16 / 4, 2**0.5 * 12 / 4])


def test_slots_follow_the_weights_and_every_map_has_one():
    system = Ifs(AffineMap(np.eye(2) / 2, weight=weight) for weight in (3, 1e-30, 1))
    assert [random_maps.slots(system).count(w) for w in system.maps] == [49151, 1, 16384]


def test_default_weights_follow_area_and_leave_out_no_map():
    scales = (0.8, 0.8), (0.4, 0.4), (0, 0.5), (0, 0)
    weights = np.array([0.64, 0.16, 0.0635, 0.001])
    found = ifs.probabilities(Ifs(AffineMap(np.diag(each)) for each in scales))
    assert found == pytest.approx(weights / weights.sum())


def test_the_generator_is_splitmix64():
    assert list(islice(random_maps.random_slots(0), 4)) == [0xCDAF, 0x7B1D, 0xA839, 0xE220]


def test_the_chaos_game_follows_the_slots():
    orbit = ifs.chaos_game(CANTOR, 3, seed=0)  # slots in the upper, lower and upper half
    np.testing.assert_allclose(orbit[:, 0], [2 / 3, 2 / 9, 2 / 27 + 2 / 3])
