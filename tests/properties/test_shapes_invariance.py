import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from selfsim import ShapeRecognizer
from selfsim.shapes import ShapeIndex, evaluate, shape_distance, shape_stages
from selfsim_reference import shapes as reference
from selfsim_reference.geometry import coverage
from selfsim_spec.shapes import METHODS, PAPER_METHODS
from tests.shapes_cases import OUTLINES, collection, disc, masks, shape


@given(masks(12))
def test_coverage_keeps_the_objects_area(mask):
    turn = reference.correct_orientations(mask)[0]
    covered = coverage(mask, turn, (5, 7))
    assert covered.mean() * turn.width * turn.height == pytest.approx(mask.sum())
    assert -1e-9 < covered.min() <= covered.max() < 1 + 1e-9


@given(masks(), st.integers(0, 9), st.integers(0, 70), st.sampled_from(METHODS))
def test_a_shape_is_as_near_to_itself_anywhere_in_the_picture(mask, top, left, method):
    moved = np.pad(mask, ((top, 3), (left, 0)))
    assert shape_distance(moved, mask, method) == shape_distance(mask, mask, method)


@pytest.mark.parametrize("name", OUTLINES)
def test_quarter_turns_and_doubling_leave_the_graph_as_it_is(name):
    mask = shape(name, 80, 17)
    for changed in [np.rot90(mask, k) for k in (1, 2, 3)] + [np.kron(mask, np.ones((2, 2), bool))]:
        assert shape_distance(changed, mask, "fdg") == 0


def test_no_orientation_has_a_smaller_box():
    mask = shape("comb", 90, 33)
    turn, hull = shape_stages(mask).orientation, np.argwhere(mask) @ (1j, 1)
    corners = (hull[:, None] + [0, 1, 1j, 1 + 1j]).ravel()
    turned = np.outer(np.exp(1j * np.linspace(0, np.pi / 2, 200)), corners)
    areas = np.ptp(turned.real, axis=1) * np.ptp(turned.imag, axis=1)
    assert turn.width * turn.height <= areas.min() + 1e-9


@pytest.mark.parametrize("method", METHODS)
def test_every_method_recognises_turned_and_scaled_shapes(method):
    assert evaluate(*collection(4), method=method, folds=None).error <= (
        10 if method in PAPER_METHODS else 0
    )


@pytest.mark.parametrize("method", ["contour", "combined", "learned"])
def test_one_example_is_enough_under_rotation_scaling_and_cuts(method):
    recognizer = ShapeRecognizer(method).fit([shape(name, 96) for name in OUTLINES], list(OUTLINES))
    random, queries, labels = np.random.default_rng(1), [], list(OUTLINES) * 8
    for name in labels:
        size = int(96 * 2 ** random.uniform(-1, 1))
        mask, bite = np.pad(shape(name, size, random.uniform(0, 360)), size), disc(size // 20)
        y, x = random.choice(np.argwhere(mask & ~np.roll(mask, 1))) - len(bite) // 2
        mask[y : y + len(bite), x : x + len(bite)] &= ~bite
        queries.append(mask)
    assert recognizer.predict(queries).tolist() == labels


@pytest.mark.parametrize("method", ["fdg", "silhouette", "contour", "combined", "learned"])
def test_mirror_matching_can_be_turned_on_and_off(method):
    mask = shape("comb", 120)
    on, off = (shape_distance(mask[:, ::-1], mask, method, mirror=way) for way in (True, False))
    assert on < off / 3


def test_without_mirror_matching_a_shape_and_its_mirror_image_are_two_classes():
    left, right = shape("comb"), shape("comb")[:, ::-1]
    recognizer = ShapeRecognizer(mirror=False).fit([left, right], ["left", "right"])
    turned = shape("comb", 100, 130)
    assert recognizer.predict([turned, turned[::-1]]).tolist() == ["left", "right"]


def test_the_default_sees_holes_and_the_contour_does_not():
    filled = disc(30)
    pierced = filled & ~np.pad(disc(12), 18)
    assert shape_distance(pierced, filled, "contour") == 0
    assert shape_distance(pierced, filled) > shape_distance(disc(45), filled)


def test_a_distance_depends_on_its_two_shapes_alone():
    some, labels = collection(2)
    together = ShapeIndex("combined").add(some, labels).distances(some)
    assert together[3, 7] == shape_distance(some[3], some[7], "combined")
