"""The default method: what it learns from its base, and its confidence."""

import numpy as np
import pytest

from selfsim import ParameterError, ShapeRecognizer
from selfsim.shapes import NONE_OF_THESE, ShapeIndex, evaluate, evaluation, extract
from selfsim_optimized.shapes import describe
from selfsim_reference.extensions import margins
from selfsim_spec.margins import STEPS, USUAL_WEIGHT
from selfsim_spec.shapes import METHODS, ShapeParameters
from tests.shapes_cases import collection, disc, shape

TEETH = (0, 45, 70, 110)


def leaves(each, seed=0):
    """Outlines whose form varies at random, and whose class shows only in their fine teeth."""
    random, t = np.random.default_rng(seed), np.linspace(0, 2 * np.pi, 3000, endpoint=False)
    labels = np.repeat(TEETH, each)

    def leaf(teeth):
        form = sum(random.normal(0, 0.05) * np.cos(n * t + random.uniform(0, 7)) for n in (2, 3, 4))
        z = (1 + form + 0.008 * np.sin(teeth * t)) * np.exp(1j * t)
        return extract((1.5 * z.real + 1j * z.imag) * np.exp(1j * random.uniform(0, 7)))

    return list(map(leaf, labels)), labels


def test_fine_teeth_are_seen_where_the_rings_are_blind():
    some, labels = leaves(8)
    assert evaluate(some, labels, folds=4).error == 0
    assert evaluate(some, labels, folds=4, method="combined").error > 25
    assert ShapeRecognizer().fit(some, labels).weight_ >= 0.7


def test_a_base_that_differs_only_in_its_holes_gives_the_margins_little_weight():
    def pierced(radius, hole):
        return disc(radius) & ~np.pad(disc(int(hole * radius)), radius - int(hole * radius))

    some = [pierced(radius, hole) for hole in (0.2, 0.5, 0.8) for radius in range(30, 70, 7)]
    recognizer = ShapeRecognizer().fit(some, np.repeat([2, 5, 8], 6))
    assert recognizer.weight_ <= USUAL_WEIGHT
    assert recognizer.predict([pierced(90, 0.5), pierced(25, 0.8)]).tolist() == [5, 8]


def test_one_shape_a_class_takes_the_usual_weight():
    assert ShapeIndex().add(*collection(1)).weight == USUAL_WEIGHT
    assert ShapeIndex("combined").add(*collection(1)).weight is None


def test_labels_that_mean_nothing_teach_nothing():
    """Anything that leaked from the tested fold would beat chance, which is 75%."""
    some, labels = leaves(10)
    shuffled = np.random.default_rng(1).permutation(labels)
    result = evaluate(some, shuffled, folds=5, shuffles=2)
    assert result.error > 60
    ranked = ShapeIndex().add(some, range(40)).nearest(some, 20)[1]
    assert result.bullseye == pytest.approx(
        100 * np.sum(shuffled[ranked] == shuffled[:, None]) / 400
    )


def test_an_evaluation_too_large_to_hold_its_distances_predicts_the_same(monkeypatch):
    some, labels = leaves(5)[0], np.arange(20) % 3
    expected = evaluate(some, labels, folds=3)
    monkeypatch.setattr(evaluation, "_MOST_HELD", 10)
    np.testing.assert_array_equal(evaluate(some, labels, folds=3).predictions, expected.predictions)


def test_a_circles_statistics_are_those_worked_by_hand():
    circle = np.exp(2j * np.pi * np.arange(2048) / 2048)
    widest = margins.at_scale(circle, 512)  # each chord is a diameter, and half the arc is π/2
    np.testing.assert_allclose(widest[:7], -2 / np.pi, atol=2e-3)
    assert widest[17] == pytest.approx(2 / np.pi, abs=1e-4)
    form = margins.of_the_form(circle)
    np.testing.assert_allclose(form[:24], 0, atol=1e-6)
    np.testing.assert_allclose(form[24:], [1] * 7 + [np.log(2 * np.pi), np.log(np.pi)], atol=1e-3)


def test_a_margin_hardly_changes_with_a_quarter_turn_or_a_mirror():
    mask = shape("comb", 400, 20)
    some = [mask, np.rot90(mask).copy(), mask[::-1].copy(), shape("crown", 400, 20)]
    first, *others = (d.margins[0] / STEPS for d in describe(some, ShapeParameters("learned")))
    turned, mirrored, other = (np.sqrt(np.mean((first - each) ** 2)) for each in others)
    assert max(turned, mirrored) < 0.4 < 1.5 < other


@pytest.mark.parametrize("method", ["fdg", "combined", "learned"])
def test_a_class_that_the_base_lacks_is_none_of_these(method):
    (some, labels), (queries, truth) = collection(8), collection(4, seed=1)
    recognizer = ShapeRecognizer(method, min_confidence=0.5).fit(some[8:], labels[8:])
    expected = np.where(np.equal(truth, labels[0]), NONE_OF_THESE, truth)
    assert np.mean(recognizer.predict(queries) == expected) >= (0.8 if method == "fdg" else 1)
    confidences = recognizer.confidence(queries)
    assert 0 <= confidences[:4].mean() < 0.3 < 0.8 < confidences[4:].mean() <= 1


def test_the_table_keeps_confident_matches_or_says_none_of_these():
    index = ShapeIndex().add(*collection(3))
    queries = [shape("kite", 90, 10), disc(40)]
    everything = index.query(queries, 6)
    assert everything.columns[-1] == "confidence"
    assert [row[5] for row in everything.rows[:3]] == [index.query(queries).rows[0][5]] * 3
    rows = index.query(queries, 6, min_confidence=0.5).rows
    assert [row[1:3] for row in rows] == [(1, "kite"), (2, "kite"), (3, "kite"), (1, NONE_OF_THESE)]
    assert rows[3][3:] == everything.rows[6][3:]


def test_one_shape_a_class_can_say_none_of_these():
    recognizer = ShapeRecognizer(min_confidence=0.5, unknown_label=-1)
    recognizer.fit(collection(1)[0][:4], [1, 2, 3, 4])
    assert recognizer.predict([shape("arrow", 90, 77), shape("crown", 90)]).tolist() == [2, -1]
    recognizer.set_params(unknown_label=NONE_OF_THESE)
    assert recognizer.predict([shape("ell"), shape("crown")]).tolist() == [1, NONE_OF_THESE]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("labels", ["aa", "ab", "aab", "aabb"])
def test_a_base_of_equal_shapes_still_gives_confidences(method, labels):
    index = ShapeIndex(method).add([shape("ell")] * len(labels), list(labels))
    confidences = index.matches([shape("ell"), shape("kite")], len(labels))[2]
    assert ((confidences >= 0) & (confidences <= 1)).all()


def test_one_shape_alone_has_no_confidence():
    index = ShapeIndex().add([shape("ell")], ["ell"])
    assert index.query([shape("kite")]).rows[0][5] is None
    with pytest.raises(ParameterError, match="One shape alone"):
        index.query([shape("kite")], min_confidence=0.5)
    with pytest.raises(ParameterError, match="from 0 to 1"):
        index.query([shape("kite")], min_confidence=50)
