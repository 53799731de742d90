"""The scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from selfsim.backends import Backend
from selfsim.shapes.index import NONE_OF_THESE, ShapeIndex, checked_confidence
from selfsim.shapes.specimens import Shapes
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import DEFAULT_DIVISION, DEFAULT_METHOD, Division, Method
from selfsim_spec.silhouettes import Parts, Polarity


class ShapeRecognizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each shape the label of the nearest one that it was fitted on.

    `X` is a list of bool masks, grey or colour pictures, outlines or files, of any sizes.

    Args:
        method: The paper's "fdg", "neil-curtis", "coefficients" or "mmva", or our "silhouette",
            "contour", "combined" or "learned", which is the most accurate.
        division: The rows and columns of sub-images, or one number for both, up to 8.
        mirror: Whether a shape matches its mirror image. None leaves it to the method.
        rerank: Whether `kneighbors` orders those after the first by the base's neighbourhoods.
        polarity: "light" or "dark" says which tone of a picture is the object.
        parts: "all" or "largest" says which of a picture's separate parts make its shape.
        min_confidence: From 0 to 1. `predict` gives `unknown_label` to a match with less.
        unknown_label: The answer "none of these". With labels that are numbers, give a number.
        backend: "optimized" or "reference".
        n_jobs: The number of threads. None is all cores.

    Attributes:
        classes_: The distinct labels, sorted.
        labels_: The label of each fitted shape.
        weight_: How much the margins count in "learned", as chosen on the fitted shapes, or None.
        index_: The `ShapeIndex` of the fitted shapes, which can be saved.
    """

    def __init__(
        self,
        method: Method = DEFAULT_METHOD,
        division: Division = DEFAULT_DIVISION,
        *,
        mirror: bool | None = None,
        rerank: bool = False,
        polarity: Polarity = "auto",
        parts: Parts = "auto",
        min_confidence: float = 0.0,
        unknown_label: object = NONE_OF_THESE,
        backend: Backend = "optimized",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.division = division
        self.mirror = mirror
        self.rerank = rerank
        self.polarity = polarity
        self.parts = parts
        self.min_confidence = min_confidence
        self.unknown_label = unknown_label
        self.backend = backend
        self.n_jobs = n_jobs

    def fit(self, X: Shapes, y: ArrayLike) -> Self:
        names = "method", "division", "mirror", "rerank", "backend", "n_jobs"
        index = ShapeIndex(**{name: getattr(self, name) for name in names})
        try:
            labels = column_or_1d(y, warn=True).copy()
            check_classification_targets(np.tile(labels, 3))  # one shape a class is no mistake
        except (TypeError, ValueError) as error:
            raise ParameterError(f"y must hold a class label for each shape. {error}") from None
        self.index_ = index.add(X, labels, polarity=self.polarity, parts=self.parts, pages=False)
        checked_confidence(self.min_confidence, len(index))
        self.labels_, self.classes_, self.weight_ = labels, np.unique(labels), index.weight
        return self

    def kneighbors(self, X: Shapes, n_neighbors: int = 1) -> tuple[Floats, Ints]:
        """The distances and positions of the nearest fitted shapes, (len(X), n_neighbors)."""
        check_is_fitted(self)
        return self.index_.nearest(X, n_neighbors, polarity=self.polarity, parts=self.parts)

    def confidence(self, X: Shapes) -> Floats:
        """For each shape, the confidence from 0 to 1 that its nearest has the right label."""
        return self._best(X)[1]

    def predict(self, X: Shapes) -> NDArray[Any]:
        if not self.min_confidence:
            positions = self.kneighbors(X)[1][:, 0]
            return np.asarray(self.labels_[positions])
        labels, confidences = self._best(X)
        unknown = np.array(self.unknown_label)
        if (unknown.dtype.kind == "U") != (labels.dtype.kind == "U"):  # neither becomes the other
            labels, unknown = labels.astype(object), unknown.astype(object)
        return np.where(
            confidences >= checked_confidence(self.min_confidence, len(self.index_)),
            labels,
            unknown,
        )

    def _best(self, X: Shapes) -> tuple[NDArray[Any], Floats]:
        check_is_fitted(self)
        _, positions, confidences = self.index_.matches(X, polarity=self.polarity, parts=self.parts)
        return self.labels_[positions[:, 0]], confidences[:, 0]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
