import numpy as np
import pytest

from selfsim_spec.errors import LimitError, ParameterError
from selfsim_spec.ifs import AffineMap, Ifs, check_reach, point_set

HALF = [[0.5, 0], [0, 0.5]]


@pytest.mark.parametrize(
    "matrix",
    [
        [[1, 0], [0, 0.5]],
        [[0.6, -0.8], [0.8, 0.6]],  # a rotation
        [[0.5, 2], [0, 0.5]],  # small eigenvalues and determinant, yet it stretches
    ],
)
def test_a_map_that_is_not_a_contraction_is_refused_by_name(matrix):
    with pytest.raises(ParameterError, match=r"Map 2 \('twig'\) is not a contraction"):
        Ifs([AffineMap(HALF), AffineMap(matrix, name="twig")])


@pytest.mark.parametrize(
    "make",
    [
        lambda: Ifs([]),
        lambda: Ifs([HALF]),
        lambda: Ifs([AffineMap(HALF, weight=1), AffineMap(HALF)]),
        lambda: AffineMap([[0.5, 0]]),
        lambda: AffineMap(HALF, [1, 2, 3]),
        lambda: AffineMap(HALF, [np.inf, 0]),
        lambda: AffineMap(HALF, weight=0),
        lambda: point_set([]),
        lambda: point_set([(0, 0), (1,)]),
        lambda: point_set([(0, np.nan)]),
        lambda: point_set([(0, 0, 0)]),
    ],
)
def test_malformed_input_is_refused(make):
    with pytest.raises(ParameterError):
        make()


def test_the_shared_contractivity_and_the_radius_by_hand():
    # [[3, 0], [4, 5]] has the singular values 3√5 and √5. The first map fixes (2, 4).
    ifs = Ifs([AffineMap(HALF, (1, 2)), AffineMap([[0.3, 0], [0.4, 0.5]], (4.4, 5.2))])
    assert ifs.contractivity == pytest.approx(0.3 * 5**0.5, rel=1e-15)
    assert ifs.radius == pytest.approx(5 / (1 - 0.3 * 5**0.5))  # the second sends it to (5, 8)


@pytest.mark.parametrize(("scale", "tolerance"), [(0.5, 1e-30), (1 - 1e-8, 1e-3)])
def test_a_tolerance_out_of_reach_is_refused(scale, tolerance):
    with pytest.raises(LimitError, match="out of reach"):
        check_reach(Ifs(AffineMap(scale * np.eye(2), (x, 0)) for x in (0, 1)), tolerance)
