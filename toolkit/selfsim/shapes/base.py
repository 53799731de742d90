"""Described shapes with their classes, and all that is worked out from them once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.shapes import calibration
from selfsim.shapes.calibration import Calibration
from selfsim.shapes.ranking import by_blocks, nearest
from selfsim.shapes.reranking import Reranker, neighbourhood_size
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.margins import Margins, Training
from selfsim_spec.shapes import Description, Matcher, ShapeParameters, ShapeTwin

SHORTLIST = 64
"""For re-ranking, each shape keeps this many of its nearest by the unlearned distance."""


@dataclass(eq=False)
class Base:
    """It never changes. Adding shapes makes another, which takes over what still holds."""

    twin: ShapeTwin
    parameters: ShapeParameters
    shapes: Sequence[Description]
    classes: Ints
    n_jobs: int | None
    kept: dict[str, NDArray[Any]] = field(default_factory=dict)
    """The slow results, which an index saves. A shortlist may be that of the first shapes only."""

    def distances(self, queries: Sequence[Description]) -> Floats:
        blocks = by_blocks(self.matcher, len(self.shapes), queries, lambda d, _: d, self.n_jobs)
        return np.concatenate(list(blocks))

    def nearest(self, queries: Sequence[Description], k: int, rerank: bool) -> tuple[Floats, Ints]:
        if rerank and k > 1:
            return self._listed(self.matcher, queries, k, self._reranker.nearest)
        return self._listed(partial(self.matcher, k=k), queries, k, nearest)

    def matches(
        self, queries: Sequence[Description], k: int, rerank: bool
    ) -> tuple[Floats, Ints, Floats]:
        """As `nearest`, with the confidence in each match's class."""
        voters = min(calibration.VOTERS, len(self.shapes))
        near, among = self.nearest(queries, max(k, voters), False)
        is_reranked = rerank and k > 1
        found = self.nearest(queries, k, True) if is_reranked else (near[:, :k], among[:, :k])
        votes = near[:, :voters], self.classes[among[:, :voters]]
        return *found, self.calibration.confidences(*votes, self.classes[found[1]])

    @cached_property
    def matcher(self) -> Matcher:
        training = (
            Training(self.classes, self.calibration.weight) if self.parameters.learns else None
        )
        return self.twin.matcher(self.shapes, self.parameters, self.n_jobs, training)

    @property
    def calibration(self) -> Calibration:
        if "calibration" not in self.kept:
            count = calibration.sample_size(len(self.shapes))
            classes = self.classes[:count]
            if self.parameters.learns:
                plain = calibration.pair_distances(self.twin, self.shapes, self.parameters)
                trial = calibration.learning_trial(
                    self.twin, plain, self._margins[:count], classes, self.n_jobs
                )
            else:
                trial = calibration.plain_trial(self.matcher, self.shapes, classes, self.n_jobs)
            self.kept["calibration"] = np.array(calibration.calibrated(trial))
        return Calibration(*self.kept["calibration"].tolist())

    @property
    def neighbours(self) -> Ints:
        """Each shape's nearest, along which re-ranking spreads."""
        if "neighbours" not in self.kept:
            distances, positions = self._shortlist()
            if self.parameters.learns:
                metric = self.twin.margin_metric(self._margins, self.classes)
                blocks = [slice(start, start + 64) for start in range(0, len(positions), 64)]
                by_margins = [
                    np.take_along_axis(metric(self._margins[rows, 0]), positions[rows], 1)
                    for rows in blocks
                ]
                distances = calibration.blended(
                    distances, np.vstack(by_margins), self.calibration.weight
                )
            order = nearest(distances, neighbourhood_size(self.classes.tolist()))[1]
            self.kept["neighbours"] = np.take_along_axis(positions, order, axis=1)
        return self.kept["neighbours"]

    @cached_property
    def _margins(self) -> Margins:
        return np.array([shape.margins for shape in self.shapes])

    @cached_property
    def _reranker(self) -> Reranker:
        return Reranker(self.neighbours)

    def _shortlist(self) -> tuple[Floats, Ints]:
        """Only pairs with a shape that is new since the last shortlist are compared."""
        done, k = len(self.kept.get("shortlist", ())), min(SHORTLIST, len(self.shapes))
        old, new = self.shapes[:done], self.shapes[done:]

        def plain(
            base: Sequence[Description], queries: Sequence[Description]
        ) -> tuple[Floats, Ints]:
            matcher = self.twin.matcher(base, calibration.unlearned(self.parameters), self.n_jobs)
            most = min(k, len(base))
            return self._listed(partial(matcher, k=most), queries, most, nearest)

        if new:
            distances, positions = plain(self.shapes, new)
            if old:
                to_new, of_new = plain(new, old)
                merged, order = nearest(np.hstack([self.kept["shortlist_distances"], to_new]), k)
                of_old = np.take_along_axis(
                    np.hstack([self.kept["shortlist"], done + of_new]), order, 1
                )
                distances, positions = (
                    np.vstack([merged, distances]),
                    np.vstack([of_old, positions]),
                )
            self.kept |= {"shortlist_distances": distances, "shortlist": positions}
        return self.kept["shortlist_distances"], self.kept["shortlist"]

    def _listed(
        self, matcher: Matcher, queries: Sequence[Description], k: int, choose: Any
    ) -> tuple[Floats, Ints]:
        found = [(np.empty((0, k)), np.empty((0, k), np.int64))]
        found += by_blocks(
            matcher, len(self.shapes), queries, lambda d, _: choose(d, k), self.n_jobs
        )
        distances, positions = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(positions)


def still_valid(kept: dict[str, NDArray[Any]], before: int, after: int) -> dict[str, NDArray[Any]]:
    """What holds of a base's slow results once it has grown from one size to another."""
    stale = {"neighbours"} if after > before else set()
    if calibration.sample_size(before) != calibration.sample_size(after):
        stale.add("calibration")
    return {name: array for name, array in kept.items() if name not in stale}
