"""The scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d

from selfsim.backends import Backend
from selfsim.shapes.entries import Shapes
from selfsim.shapes.index import ShapeIndex
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import DEFAULT_DIVISION, DEFAULT_METHOD, Division, Method
from selfsim_spec.silhouettes import Polarity


class ShapeRecognizer(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Gives each shape the label of the nearest one that it was fitted on.

    `X` is a list of bool masks, grey pictures or image files, of any sizes.

    Parameters
    ----------
    method : the paper's "fdg", "neil-curtis", "coefficients" or "mmva", or our "silhouette",
        "contour" or "combined", which is the most accurate.
    division : the rows and columns of sub-images, or one number for both, up to 8.
    mirror : whether a shape matches its mirror image. None leaves it to the method.
    rerank : whether `kneighbors` orders those after the first by the base's own neighbourhoods.
    polarity : "light" or "dark" says which part of a grey picture is the object.
    backend : "optimized" or "reference".
    n_jobs : the number of threads. None is all cores.

    Attributes
    ----------
    classes_ : the distinct labels, sorted.
    labels_ : the label of each fitted shape.
    index_ : the `ShapeIndex` of the fitted shapes, which can be saved.
    """

    def __init__(
        self,
        method: Method = DEFAULT_METHOD,
        division: Division = DEFAULT_DIVISION,
        *,
        mirror: bool | None = None,
        rerank: bool = False,
        polarity: Polarity = "auto",
        backend: Backend = "optimized",
        n_jobs: int | None = None,
    ) -> None:
        self.method = method
        self.division = division
        self.mirror = mirror
        self.rerank = rerank
        self.polarity = polarity
        self.backend = backend
        self.n_jobs = n_jobs

    def fit(self, X: Shapes, y: ArrayLike) -> Self:
        options = self.get_params()
        del options["polarity"]
        index = ShapeIndex(**options)
        try:
            labels = column_or_1d(y, warn=True).copy()
            check_classification_targets(np.tile(labels, 3))  # one shape a class is no mistake
        except (TypeError, ValueError) as error:
            raise ParameterError(f"y must hold a class label for each shape. {error}") from None
        self.index_ = index.add(X, labels, polarity=self.polarity, pages=False)
        self.labels_, self.classes_ = labels, np.unique(labels)
        return self

    def kneighbors(self, X: Shapes, n_neighbors: int = 1) -> tuple[Floats, Ints]:
        """The distances and positions of the nearest fitted shapes, (len(X), n_neighbors)."""
        check_is_fitted(self)
        return self.index_.nearest(X, n_neighbors, polarity=self.polarity)

    def predict(self, X: Shapes) -> NDArray[Any]:
        positions = self.kneighbors(X)[1][:, 0]
        return np.asarray(self.labels_[positions])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags
