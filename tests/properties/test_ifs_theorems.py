from math import log

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfsim import ifs
from selfsim.ifs import hausdorff, hutchinson
from tests.pifs_cases import point_sets, systems


@given(point_sets(), point_sets(), point_sets())
def test_the_hausdorff_distance_is_a_metric(backend, a, b, c):
    def h(first, second):
        return hausdorff(first, second, backend=backend)

    assert h(a, np.vstack([a[::-1], a])) == 0
    assert (h(a, b) == 0) == (set(map(tuple, a)) == set(map(tuple, b)))
    assert h(a, b) == h(b, a)
    assert h(a, c) <= (h(a, b) + h(b, c)) * (1 + 1e-12)


@given(systems, point_sets(), point_sets())
def test_the_hutchinson_operator_contracts(system, a, b):
    s = ifs.contractivity_factors(system).max()
    assert hausdorff(hutchinson(system, a), hutchinson(system, b)) <= s * hausdorff(a, b) + 1e-6


@given(systems, point_sets())
def test_iterates_form_a_cauchy_sequence(system, start):
    s = ifs.contractivity_factors(system).max()
    iterates = [hutchinson(system, start[:5], times) for times in range(5)]
    first_step = hausdorff(iterates[0], iterates[1])
    for n in range(4):
        assert hausdorff(iterates[n], iterates[4]) <= s**n * first_step / (1 - s) + 1e-6


@given(systems, point_sets())
def test_theorem_1_every_start_converges_to_the_attractor(system, start):
    s, tolerance = ifs.contractivity_factors(system).max(), system.radius / 100 + 1e-3
    attractor, times = ifs.attractor(system, tolerance), int(log(3000, len(system.maps) + 1))
    gap = hausdorff(start[:5], attractor) + tolerance
    assert hausdorff(hutchinson(system, start[:5], times), attractor) <= s**times * gap + tolerance
    assert hausdorff(hutchinson(system, attractor), attractor) <= (1 + s) * tolerance


@given(st.sampled_from(["iteration", "chaos"]), st.sampled_from([0.5, 0.1, 0.02]))
def test_the_attractor_is_within_its_tolerance_of_a_known_set(backend, method, tolerance):
    halves = ifs.Ifs(ifs.AffineMap(np.eye(2) / 2, (x, x + 1)) for x in (0, 0.5))
    segment = np.linspace((0, 2), (1, 3), 5000)
    points = ifs.attractor(halves, tolerance, method=method, backend=backend)
    assert hausdorff(points, segment) <= tolerance


@pytest.mark.parametrize("name", ifs.CLASSICS)
def test_the_chaos_game_covers_the_attractor_and_never_leaves_it(name):
    tolerance = ifs.CLASSICS[name].radius / 100
    orbit = ifs.attractor(name, tolerance, method="chaos", seed=3)
    fine = ifs.attractor(name, tolerance / 4)
    assert hausdorff(orbit, fine) <= 1.25 * tolerance
    assert hausdorff(np.vstack([orbit, fine]), fine) <= tolerance / 4


@pytest.mark.parametrize(
    ("name", "dimension", "ratio", "powers"),
    [
        ("sierpinski-triangle", log(3) / log(2), 2, range(4, 9)),
        ("sierpinski-carpet", log(8) / log(3), 3, range(2, 6)),
        ("koch-curve", log(4) / log(3), 3, range(2, 7)),
    ],
)
def test_box_counting_gives_the_similarity_dimension(name, dimension, ratio, powers):
    sides = [float(ratio) ** -power for power in powers]
    for points in ifs.chaos_game(name, 300_000), ifs.attractor(name, sides[-1] / 2):
        assert ifs.box_dimension(points, sides) == pytest.approx(dimension, abs=0.06)


@pytest.mark.parametrize("turn", [np.eye(2), [[0, 1], [-1, 0]], -np.eye(2)])
def test_an_edge_on_a_grid_line_adds_no_boxes(turn):
    halves, thirds = 2.0 ** -np.arange(2, 7), 3.0 ** -np.arange(1, 5)
    for points, sides, dimension in [
        (np.mgrid[0:1:257j, 0:1:257j].reshape(2, -1).T, halves, 2),
        (np.linspace((0, 0), (1, 0), 1001), halves, 1),
        (np.linspace((0, 0), (1, 1), 1001), halves, 1),
        (np.array([(0, 0), (1, 1)]), halves, 0),
        (ifs.attractor("sierpinski-carpet", 0.003), thirds, log(8) / log(3)),
    ]:
        assert ifs.box_dimension(points @ turn + 0.1, sides) == pytest.approx(dimension, abs=1e-6)


def test_the_dragon_fills_an_area_of_a_half():
    """Its dimension is 2, but its rough edge inflates counts, so the limit is extrapolated."""
    points, edge = ifs.chaos_game("dragon", 400_000), 2 - 1.5236
    coarse, fine = (len({*map(complex, *np.floor(points * n).T)}) / n**2 for n in (32, 128))
    assert fine - (coarse - fine) / (4**edge - 1) == pytest.approx(0.5, abs=0.05)
