"""Nested validation by image, with the classifiers of Janaszewski and Kącki (section 6.1).

Samples are tiles. Every split is a split of images, so the tiles of one image stay together.
"""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.random import default_rng
from sklearn.base import clone
from sklearn.neighbors import KNeighborsClassifier, NearestCentroid
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

from selfsim.classical import FisherSelector, WangMendelClassifier
from selfsim.shapes.evaluation import stratified_folds
from selfsim_runtime.progress import track
from selfsim_runtime.threads import thread_count
from selfsim_spec.arrays import Bools, Floats, Ints

FOLDS = 10
INNER_FOLDS = 3
ENOUGH_INNER_TILES = 1000
"""Once this many tiles have been scored, further inner folds would hardly change the choice."""

CLASSIFIERS: Mapping[str, Any] = {
    "NM": NearestCentroid(),
    **{f"{k}-NN": KNeighborsClassifier(k) for k in (8, 1, 2)},
    "NFS": WangMendelClassifier(),
    **{
        f"MLP-{units}": MLPClassifier(
            (units,), activation="tanh", solver="lbfgs", max_iter=100, random_state=0
        )
        for units in range(2, 9)
    },
}
"""A tie goes to the earlier."""


@dataclass(frozen=True, eq=False)
class Design:
    """Who is tested when."""

    classes: Ints
    """The class number of each image."""
    folds: Ints
    """The fold that tests each image."""
    images: Ints
    """The image of each tile."""

    @classmethod
    def of(cls, classes: Ints, images: Ints, seed: int) -> "Design":
        """Ten stratified folds, or one per image if a class has fewer than ten images."""
        count = FOLDS if np.bincount(classes).min() >= FOLDS else len(classes)
        return cls(classes, stratified_folds(classes, count, default_rng(seed)), images)

    @property
    def fold_count(self) -> int:
        return int(self.folds.max()) + 1

    @property
    def truth(self) -> Ints:
        """The class number of each tile."""
        return self.classes[self.images]

    def tested(self, fold: int) -> Bools:
        """For each tile, whether this fold tests it."""
        return np.asarray(self.folds[self.images] == fold)

    def inner_folds(self, fold: int) -> Ints:
        """The inner fold of each tile that this fold trains on, and -1 for the others."""
        training = self.folds != fold
        inner = np.full(len(self.classes), -1)
        inner[training] = stratified_folds(self.classes[training], INNER_FOLDS, default_rng(fold))
        return inner[self.images]


@dataclass(frozen=True, eq=False)
class Outcome:
    """One feature set's predictions, each made by a fold that had not seen the tile's image."""

    predictions: Ints
    """(classifiers, tiles)"""
    honest: Ints
    """For each tile, the prediction of the classifier that its fold chose before testing."""
    choices: list[str]
    """That classifier, for each fold."""
    selections: list[tuple[int, ...]]
    """The columns that each fold selected."""


def validate(
    sets: Mapping[str, Sequence[Floats]],
    design: Design,
    selector: FisherSelector,
    n_jobs: int | None = None,
) -> dict[str, Outcome]:
    """Validate feature sets, each given as one (tiles, features) array per fold."""
    truth, folds = design.truth, range(design.fold_count)
    selections: dict[str, list[tuple[int, ...]]] = {name: [] for name in sets}
    job_of: dict[tuple[str, int], int] = {}
    jobs: list[Any] = []
    for fold in track(folds, "Selecting features"):
        training, inner = ~design.tested(fold), design.inner_folds(fold)
        seen: dict[bytes, int] = {}  # sets that select the same values share their classifiers
        for name, by_fold in sets.items():
            kept = selector.fit(by_fold[fold][training], truth[training]).get_support(indices=True)
            selections[name].append(tuple(kept.tolist()))
            features = by_fold[fold][:, kept]
            job_of[name, fold] = seen.setdefault(features.tobytes(), len(jobs))
            if job_of[name, fold] == len(jobs):
                jobs.append(delayed(_run_fold)(features, truth[training], inner))

    results = Parallel(thread_count(n_jobs), return_as="generator")(jobs)
    done = list(track(results, "Training classifiers", len(jobs)))
    outcomes = {}
    for name in sets:
        predictions = np.empty((len(CLASSIFIERS), len(truth)), np.int64)
        honest, choices = np.empty_like(truth), []
        for fold in folds:
            choice, predicted = done[job_of[name, fold]]
            predictions[:, design.tested(fold)] = predicted
            honest[design.tested(fold)] = predicted[choice]
            choices.append(list(CLASSIFIERS)[choice])
        outcomes[name] = Outcome(predictions, honest, choices, selections[name])
    return outcomes


def _run_fold(features: Floats, known: Ints, inner: Ints) -> tuple[int, Ints]:
    """The classifier that does best in the inner folds, and every classifier's test predictions.

    `known` holds the classes of the training tiles only.
    """
    training, test, inner = features[inner >= 0], features[inner < 0], inner[inner >= 0]
    hits = np.zeros(len(CLASSIFIERS), np.int64)
    for held in np.unique(inner):
        out = inner == held
        hits += (_predictions(training[~out], known[~out], training[out]) == known[out]).sum(axis=1)
        if (inner <= held).sum() >= ENOUGH_INNER_TILES:
            break
    return int(hits.argmax()), _predictions(training, known, test)


def _predictions(training: Floats, known: Ints, queries: Floats) -> Ints:
    """(classifiers, queries), after standardising by the training tiles."""
    scaler = StandardScaler().set_output(transform="default").fit(training)
    training, queries = (scaler.transform(z).astype(np.float32) for z in (training, queries))
    if np.ptp(known) == 0 or not np.ptp(training, axis=0).any():  # nothing to learn
        return np.full((len(CLASSIFIERS), len(queries)), np.bincount(known).argmax())
    rows = []
    with warnings.catch_warnings():
        # The MLPs' iterations are capped, and NM warns about a spread that it does not use.
        warnings.filterwarnings("ignore", module="sklearn")
        for classifier in map(clone, CLASSIFIERS.values()):
            if getattr(classifier, "n_neighbors", 0) > len(training):
                classifier.n_neighbors = len(training)
            rows.append(classifier.fit(training, known).predict(queries))
    return np.array(rows)
