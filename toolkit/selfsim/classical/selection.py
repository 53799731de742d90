"""The multidimensional Fisher coefficient (section 6.1) and floating forward selection."""

from collections.abc import Callable
from typing import Any, Literal, Self, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.preprocessing import StandardScaler
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y, validate_data

from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import one_of, whole_number
from selfsim_spec.errors import ParameterError

Distance: TypeAlias = Literal["euclidean", "mahalanobis"]
DISTANCES: tuple[Distance, ...] = get_args(Distance)

Criterion: TypeAlias = Callable[[Ints], Floats]
"""Scores each row of an array of column numbers."""

OVERSHOOT = 2
"""The search grows this far past the wanted size, so that it can float back to a better set."""

RIDGE = 1e-12
"""Share of each feature's variance that is added within classes, so that copies can be whitened."""


def fisher_coefficient(X: ArrayLike, y: ArrayLike, *, distance: Distance = "euclidean") -> float:
    """Mean squared distance between class means, over the classes' mean squared spread.

    A class's spread is measured from its mean. The paper's distance is Euclidean; "mahalanobis"
    measures in units of the classes' mean covariance.
    """
    try:
        features, labels = check_X_y(X, y, dtype=np.float64)
        check_classification_targets(labels)
    except (TypeError, ValueError) as error:
        raise ParameterError(
            f"X must be rows of numbers, and y a class for each. {error}"
        ) from None
    every_column = np.arange(features.shape[1])
    return float(_fisher_criterion(features, labels, distance)(every_column[None])[0])


def _fisher_criterion(features: Floats, labels: ArrayLike, distance: Distance) -> Criterion:
    one_of("distance", distance, DISTANCES)
    _, classes, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    count = len(sizes)
    if count < 2:
        raise ParameterError("The Fisher coefficient needs two classes or more, not 1 class.")
    means = np.array([features[classes == k].mean(axis=0) for k in range(count)])
    # Rows scaled so that their squares sum to the numerator, and to the denominator.
    between = (means - means.mean(axis=0)) * np.sqrt(2 / (count - 1))
    within = (features - means[classes]) / np.sqrt(count * sizes[classes, None])
    b, w = np.square(between).sum(axis=0), np.square(within).sum(axis=0)

    def euclidean(subsets: Ints) -> Floats:
        apart, spread = b[subsets].sum(axis=1), w[subsets].sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.where(apart > 0, apart / spread, 0.0)

    if distance == "euclidean":
        return euclidean
    scatter_between = between.T @ between
    scatter_within = within.T @ within + np.diag(np.where(b + w > 0, RIDGE * (b + w), 1.0))

    def mahalanobis(subsets: Ints) -> Floats:
        cells = subsets[:, :, None], subsets[:, None, :]
        ratios = np.linalg.solve(scatter_within[cells], scatter_between[cells])
        return np.asarray(np.trace(ratios, axis1=1, axis2=2) / subsets.shape[1])

    return mahalanobis


def floating_forward(criterion: Criterion, candidates: int, size: int) -> tuple[float, list[int]]:
    """The score and members of the best set of `size` that the search meets (Pudil et al. 1994).

    It adds the best candidate, then drops members while that beats every set seen of the smaller
    size. Ties go to the lowest column.
    """
    records: dict[int, tuple[float, list[int]]] = {}

    def best_of(subsets: list[list[int]]) -> tuple[list[int], bool]:
        scores = criterion(np.array(subsets))
        score, subset = float(scores.max()), subsets[scores.argmax()]
        is_record = len(subset) not in records or score > records[len(subset)][0]
        if is_record:
            records[len(subset)] = score, subset
        return records[len(subset)][1], is_record

    chosen: list[int] = []
    while len(chosen) < min(size + OVERSHOOT, candidates):
        chosen, _ = best_of([sorted([*chosen, c]) for c in range(candidates) if c not in chosen])
        while len(chosen) > 2:
            fewer, is_record = best_of([[c for c in chosen if c != out] for out in chosen[::-1]])
            if not is_record:
                break
            chosen = fewer
    return records[size]


class FisherSelector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """Keeps the features with the greatest Fisher coefficient, by floating forward search.

    Features are compared after standardising, so their units do not matter. Constant ones are
    kept only when no others are left.

    Parameters
    ----------
    n_features
        How many to keep.
    distance
        "euclidean" is the paper's, and does not mind near copies of a good feature.
        "mahalanobis" prefers features that complement each other.

    Attributes
    ----------
    fisher_coefficient_
        Of the kept features, standardised.
    """

    def __init__(self, n_features: int = 2, *, distance: Distance = "euclidean") -> None:
        self.n_features = n_features
        self.distance = distance

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        features, labels = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(labels)
        size = whole_number("n_features", self.n_features, 1)
        if size > features.shape[1]:
            raise ParameterError(f"Cannot keep {size} of {features.shape[1]} feature(s).")
        scaler = StandardScaler().set_output(transform="default")
        features = scaler.fit_transform(features)
        # A constant dilutes no ratio, so it would be the favourite partner of the best feature.
        varies = features.std(axis=0) > 0.5
        features[:, ~varies] = 0
        candidates = np.argsort(~varies, kind="stable")[: max(size, varies.sum())]
        criterion = _fisher_criterion(features[:, candidates], labels, self.distance)
        self.fisher_coefficient_, chosen = floating_forward(criterion, len(candidates), size)
        self.support_ = np.isin(np.arange(len(varies)), candidates[chosen])
        return self

    def _get_support_mask(self) -> Bools:
        check_is_fitted(self)
        return self.support_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags
