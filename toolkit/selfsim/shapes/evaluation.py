"""The paper's two protocols (section 7), and the bullseye score of its Table 5 (reading 19)."""

import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.backends import Backend, shape_twin
from selfsim.files.tables import ShownAsTable, Table
from selfsim.shapes import calibration
from selfsim.shapes.base import Base
from selfsim.shapes.entries import Describer, OnError
from selfsim.shapes.extraction import Extractor
from selfsim.shapes.ranking import by_blocks, nearest
from selfsim.shapes.reranking import MOST_NEIGHBOURS, Reranker, neighbourhood_size
from selfsim.shapes.specimens import Shapes, labelled_specimens
from selfsim_runtime.progress import track
from selfsim_runtime.threads import stream_threads
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import flag, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.margins import USUAL_WEIGHT
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    Description,
    Division,
    Method,
    ShapeParameters,
    ShapeTwin,
)
from selfsim_spec.silhouettes import Parts, Polarity

_MOST_HELD = 6000


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation(ShownAsTable):
    """How well a method did on labelled shapes."""

    parameters: ShapeParameters
    names: list[str]
    labels: NDArray[Any]
    """The true label of each shape."""
    folds: Ints
    """The fold of each shape in each shuffle, (shuffles, shapes)."""
    predictions: NDArray[Any]
    """The label of each shape's nearest in the other folds, (shuffles, shapes)."""
    bullseye: float
    """The percentage of a shape's class among its nearest, taking twice the class's size."""
    reranked: bool
    """Whether the bullseye score is after re-ranking, which never changes a prediction."""
    seconds: float
    """The time for everything, reading the files included."""

    @property
    def error(self) -> float:
        """The percentage of wrong predictions, over all shuffles."""
        return 100 * float(np.mean(self.predictions != self.labels))

    def table(self) -> Table:
        return evaluation_table([self])


def evaluation_table(results: list[Evaluation]) -> Table:
    """A row for each evaluation of one set of shapes."""
    if not isinstance(results, Sequence) or {type(result) for result in results} != {Evaluation}:
        raise ParameterError("Give a list of results from selfsim.shapes.evaluate.")
    first = results[0]
    (shuffles, count), folds = first.folds.shape, first.folds.max() + 1
    protocol = "leave-one-out" if folds == count else f"stratified {folds}-fold"
    protocol += f", {shuffles} shuffles" * (shuffles > 1) + ", re-ranked" * first.reranked
    rows = [
        (
            result.parameters.method,
            "{}x{}".format(*result.parameters.division) if result.parameters.has_code else None,
            *(round(value, 2) for value in (result.error, result.bullseye, result.seconds)),
        )
        for result in results
    ]
    title = f"{count} shapes in {len(np.unique(first.labels))} classes, {protocol}"
    return Table(title, ("method", "division", "error %", "bullseye %", "seconds"), rows)


def stratified_folds(classes: Ints, folds: int, random: np.random.Generator) -> Ints:
    """Shuffle each class, and deal its shapes to the folds in turn."""
    order = np.lexsort((random.random(len(classes)), classes))
    return np.argsort(order) % folds


def evaluate(
    shapes: Shapes,
    labels: Iterable[Any] | None = None,
    *,
    method: Method = DEFAULT_METHOD,
    division: Division = DEFAULT_DIVISION,
    mirror: bool | None = None,
    rerank: bool = False,
    folds: int | None = 10,
    shuffles: int = 1,
    seed: int = 0,
    polarity: Polarity = "auto",
    parts: Parts = "auto",
    on_error: OnError = None,
    backend: Backend = "optimized",
    n_jobs: int | None = None,
) -> Evaluation:
    """Cross-validate a method on labelled shapes, or on a folder that labels its own.

    `folds=None` leaves one out. The predictions are those of a `ShapeRecognizer` fitted on the
    other folds, so all that "learned" learns comes from those. The bullseye score uses no labels.
    """
    parameters, twin = ShapeParameters(method, division, mirror), shape_twin(backend)
    folds = None if folds is None else whole_number("folds", folds, 2)
    if whole_number("shuffles", shuffles, 1, 1000) > 1 and folds is None:
        raise ParameterError("Leaving one out has no folds to shuffle. Leave shuffles out.")
    random, rerank = np.random.default_rng(whole_number("seed", seed, 0)), flag("rerank", rerank)
    start = time.perf_counter()

    describer = Describer(parameters, Extractor(polarity, parts, backend), n_jobs)
    entries = list(describer.entries(labelled_specimens(shapes, labels), on_error))
    truth = np.array([entry.label for entry in entries])
    _, classes, sizes = np.unique(truth, return_inverse=True, return_counts=True)
    if truth.ndim != 1 or sizes.max(initial=0) < 2:
        raise ParameterError(
            "No two shapes have the same label, so there is nothing to recognise. Give several "
            "of each class: in a sub-folder each, or named like apple-1.png and apple-2.png."
        )
    fold_of = np.array(
        [stratified_folds(classes, folds or len(classes), random) for _ in range(shuffles)]
    )

    base = [entry.description for entry in entries]
    count, listed = len(base), min(max(2 * int(sizes.max()), MOST_NEIGHBOURS), len(base))

    learning = _Learning(twin, parameters, base) if parameters.learns else None

    def judge(distances: Floats, rows: slice) -> tuple[Ints, Any]:
        distances = learning.without_labels(distances, rows) if learning else distances
        winners = [np.where(f[rows, None] == f, np.inf, distances).argmin(axis=1) for f in fold_of]
        first = partial(nearest, distances)
        return np.array(winners), (rows, *first(listed)) if rerank else _hits(first, classes, rows)

    blocks = by_blocks(
        twin.matcher(base, calibration.unlearned(parameters), n_jobs), count, base, judge, n_jobs
    )
    winners, found = zip(*blocks, strict=True)
    nearest_of = np.concatenate(winners, axis=1)
    if learning:
        nearest_of = _by_folds(partial(learning.winners, classes), fold_of, n_jobs)
    return Evaluation(
        parameters,
        [entry.name for entry in entries],
        truth,
        fold_of,
        truth[nearest_of],
        100 * (_reranked_hits(found, classes) if rerank else sum(found)) / int(sizes @ sizes),
        rerank,
        time.perf_counter() - start,
    )


class _Learning:
    """Cross-validation of "learned". The unlearned distances serve all folds, if they fit."""

    def __init__(
        self, twin: ShapeTwin, parameters: ShapeParameters, base: list[Description]
    ) -> None:
        self.twin, self.parameters, self.base = twin, parameters, base
        self.margins = np.array([shape.margins for shape in base])
        self.held = np.empty((len(base), len(base))) if len(base) <= _MOST_HELD else None
        self.unlabelled = twin.margin_metric(self.margins, np.arange(len(base)))

    def without_labels(self, plain: Floats, rows: slice) -> Floats:
        """Must see every row before `winners` is called."""
        if self.held is not None:
            self.held[rows] = plain
        return calibration.blended(plain, self.unlabelled(self.margins[rows, 0]), USUAL_WEIGHT)

    def winners(self, classes: Ints, is_tested: Bools) -> Ints:
        """The position of each tested shape's nearest, once the other shapes have been learned."""
        tested, rest, held = np.flatnonzero(is_tested), np.flatnonzero(~is_tested), self.held
        own = calibration.class_numbers(classes[rest].tolist())
        if held is None:
            fitted = Base(self.twin, self.parameters, [self.base[n] for n in rest], own, 1)
            return np.asarray(
                rest[fitted.nearest([self.base[n] for n in tested], 1, False)[1][:, 0]]
            )
        first = slice(calibration.sample_size(len(rest)))
        margins = self.margins[rest]
        trial = calibration.learning_trial(
            self.twin, lambda one, few: held[rest[one], rest[few]], margins[first], own[first], 1
        )
        by_margins = self.twin.margin_metric(margins, own)(self.margins[tested, 0])
        distances = calibration.blended(
            held[np.ix_(tested, rest)], by_margins, calibration.chosen_weight(trial)
        )
        return np.asarray(rest[distances.argmin(axis=1)])


def _by_folds(nearest_in: Callable[[Bools], Ints], fold_of: Ints, n_jobs: int | None) -> Ints:
    folds = [(shuffle, fold) for shuffle, dealt in enumerate(fold_of) for fold in np.unique(dealt)]
    winners = np.empty_like(fold_of)
    found = track(
        stream_threads(nearest_in, (fold_of[shuffle] == fold for shuffle, fold in folds), n_jobs),
        "Folds",
        len(folds),
    )
    for (shuffle, fold), positions in zip(folds, found, strict=True):
        winners[shuffle, fold_of[shuffle] == fold] = positions
    return winners


def _hits(first: Callable[[int], tuple[Floats, Ints]], classes: Ints, rows: slice) -> int:
    """How many of their own class these queries find among their `first`, twice its size."""
    own = classes[rows, None]
    allowed = 2 * np.bincount(classes)[own]
    ranked = first(min(int(allowed.max()), len(classes)))[1]
    return int(np.sum((classes[ranked] == own) & (np.arange(ranked.shape[1]) < allowed)))


def scores(distances: Floats, classes: Ints) -> tuple[float, float]:
    """The leave-one-out error and the bullseye score, in per cent, from all pairs' distances."""
    _, classes, sizes = np.unique(classes, return_inverse=True, return_counts=True)
    others = np.where(np.eye(len(classes)), np.inf, distances).argmin(axis=1)
    hits = _hits(partial(nearest, distances), classes, slice(None))
    return 100 * float(np.mean(classes[others] != classes)), 100 * hits / int(sizes @ sizes)


def _reranked_hits(listings: Sequence[Any], classes: Ints) -> int:
    """Each listing is a block of queries, with the distances and positions of their nearest."""
    size = neighbourhood_size(classes.tolist())
    reranker = Reranker(np.concatenate([positions[:, :size] for _, _, positions in listings]))
    hits = 0
    for rows, listed, positions in listings:
        distances = np.full((len(positions), len(classes)), np.inf)
        np.put_along_axis(distances, positions, listed, axis=1)
        hits += _hits(partial(reranker.nearest, distances), classes, rows)
    return hits
