from itertools import combinations

import numpy as np
import pytest
from scipy.spatial.distance import pdist
from sklearn.utils.estimator_checks import check_estimator

from selfsim.classical import FisherSelector, WangMendelClassifier, fisher_coefficient
from selfsim.classical.selection import floating_forward
from selfsim.errors import ParameterError


def classes(seed, columns=7):
    random = np.random.default_rng(seed)
    labels = np.repeat([0, 1, 2], [10, 25, 15])
    spread = random.normal(size=(50, columns)) @ random.normal(size=(columns, columns))
    return spread + 2 * random.normal(size=(3, columns))[labels], labels


def test_fisher_coefficient_by_hand():
    assert fisher_coefficient([[0], [2], [10], [14]], list("aabb")) == pytest.approx(11**2 / 2.5)


@pytest.mark.parametrize("distance", ["euclidean", "mahalanobis"])
def test_fisher_coefficient_follows_the_papers_words(distance):
    features, labels = classes(0)
    groups = [features[labels == k] for k in range(3)]
    if distance == "mahalanobis":
        covariance = np.mean([np.cov(group.T, bias=True) for group in groups], axis=0)
        groups = [group @ np.linalg.cholesky(np.linalg.inv(covariance)) for group in groups]
    between = pdist([group.mean(axis=0) for group in groups], "sqeuclidean").mean()
    within = np.mean([group.var(axis=0).sum() for group in groups])
    found = fisher_coefficient(features, labels, distance=distance)
    assert found == pytest.approx(between / within, rel=1e-6)


def test_the_search_floats_back_from_a_greedy_start():
    scores = {(0,): 5, (0, 1): 6, (0, 1, 2): 10, (1, 2): 9}

    def criterion(subsets):
        return np.array([scores.get(tuple(subset), 1) for subset in subsets])

    assert floating_forward(criterion, 5, 2) == (9, [1, 2])


@pytest.mark.parametrize("seed", range(5))
def test_the_selector_finds_the_best_pair_whatever_the_units(seed):
    features, labels = classes(seed)
    standard = features / features.std(axis=0)
    scores = {p: fisher_coefficient(standard[:, p], labels) for p in combinations(range(7), 2)}
    selector = FisherSelector().fit(features * 10.0 ** np.arange(-9, 12, 3), labels)
    assert tuple(selector.get_support(indices=True)) == max(scores, key=scores.get)
    assert selector.fisher_coefficient_ == pytest.approx(max(scores.values()))


@pytest.mark.parametrize(("distance", "expected"), [("euclidean", [1, 2]), ("mahalanobis", [1, 3])])
def test_constants_are_passed_over_and_copies_only_by_mahalanobis(distance, expected):
    labels = np.repeat([0, 1, 2, 3], 30)
    noise = np.random.default_rng(0).normal(size=(2, 120))
    strong, weak = 9 * (labels % 2) + noise[0], 4 * (labels // 2) + noise[1]
    features = np.column_stack([np.full(120, 0.1), strong, strong, weak])
    selector = FisherSelector(distance=distance).fit(features, labels)
    assert selector.get_support(indices=True).tolist() == expected
    assert FisherSelector(4, distance=distance).fit(features, labels).get_support().all()


def test_bad_selections_are_refused():
    features, labels = classes(0)
    with pytest.raises(ParameterError, match="8 of 7"):
        FisherSelector(8).fit(features, labels)
    with pytest.raises(ParameterError, match="distance"):
        FisherSelector(distance="cosine").fit(features, labels)
    with pytest.raises(ParameterError, match="two classes"):
        fisher_coefficient(features, 0 * labels)


def test_wang_mendel_keeps_the_strongest_rule_of_each_cell():
    fuzzy = WangMendelClassifier(3).fit([[1], [0], [2], [4], [7], [9], [8]], list("babbcac"))
    assert fuzzy.peaks_[0].tolist() == [0, 4, 9]
    assert fuzzy.rules_.tolist() == [[0], [1], [2]]
    assert fuzzy.rule_classes_.tolist() == ["a", "b", "a"]
    assert fuzzy.predict_proba([[1], [5], [99]]) == pytest.approx(
        np.array([[0.75, 0.25, 0], [0.2, 0.8, 0], [1, 0, 0]])
    )


def test_wang_mendel_takes_the_nearest_rule_where_none_fires():
    fuzzy = WangMendelClassifier(5).fit([[k, k] for k in range(5)], list("abcde"))
    assert fuzzy.predict([[0, 4], [4, 2]]).tolist() == ["c", "d"]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", [FisherSelector(), WangMendelClassifier()], ids=repr)
def test_scikit_learns_own_checks(estimator):
    check_estimator(estimator)


@pytest.mark.parametrize("bad", [None, 3, object()])
def test_the_fisher_coefficient_names_wrong_types(bad):
    for given in (bad, [0, 1]), ([[0], [1]], bad):
        with pytest.raises(ParameterError, match="rows of numbers"):
            fisher_coefficient(*given)
