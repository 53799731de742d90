"""The base of the paper's step 6: labelled shapes that can be queried, added to and saved."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from selfsim.backends import BACKENDS, Backend, shape_twin
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.shapes.base import Base, still_valid
from selfsim.shapes.calibration import class_numbers
from selfsim.shapes.entries import Describer, Entry, OnError
from selfsim.shapes.extraction import Extractor
from selfsim.shapes.index_file import read_index, write_index
from selfsim.shapes.specimens import Shapes, check_count, labelled_specimens, specimens
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import flag, one_of, real_number, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    Description,
    Division,
    Method,
    ShapeParameters,
)
from selfsim_spec.silhouettes import Parts, Polarity

NONE_OF_THESE = "none of these"
"""The label of a query that has no match with enough confidence."""

QUERY_COLUMNS = "query", "rank", "label", "distance", "match", "confidence"


def checked_confidence(least: float, shapes: int) -> float:
    if real_number("min_confidence", least) > 1:
        raise ParameterError(f"min_confidence must be from 0 to 1, not {least!r}.")
    if least and shapes == 1:
        raise ParameterError("One shape alone gives no confidence. Add more to the base.")
    return float(least)


class ShapeIndex:
    """Shapes with text labels, in the order in which they were added.

    Wherever shapes are asked for, give a list of masks, pictures, outlines and files, or else one
    folder, one file, or a CSV list of files.
    With `rerank`, matches after the first are ordered by how they hang together in the index.
    """

    def __init__(
        self,
        method: Method = DEFAULT_METHOD,
        division: Division = DEFAULT_DIVISION,
        *,
        mirror: bool | None = None,
        rerank: bool = False,
        backend: Backend = "optimized",
        n_jobs: int | None = None,
    ) -> None:
        self.parameters = ShapeParameters(method, division, mirror)
        self.backend, self.n_jobs = one_of("backend", backend, BACKENDS), n_jobs
        self.rerank = flag("rerank", rerank)
        self._entries: list[Entry] = []
        self._kept: dict[str, NDArray[Any]] = {}

    @classmethod
    def load(
        cls, path: StrPath, *, backend: Backend = "optimized", n_jobs: int | None = None
    ) -> "ShapeIndex":
        """Open an index that this or any earlier release saved."""
        index = cls(backend=backend, n_jobs=n_jobs)
        saved = read_index(path, shape_twin(backend), n_jobs)
        index.parameters, index._entries, index.rerank, index._kept = saved
        return index

    def save(self, path: StrPath, *, keep_earlier: bool = False) -> None:
        """Write the index whole, or leave any earlier file as it was.

        With `keep_earlier`, an earlier file that differs is kept as `NAME.1.old`.
        """
        slow = {"calibration": np.array(self._base.calibration)}
        if self.rerank:
            slow |= {"neighbours": self._base.neighbours, **self._kept}
        write_index(path, self.parameters, self._entries, slow, keep_earlier)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<ShapeIndex of {len(self)} shapes: {self.parameters}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_base"}

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self._entries]

    @property
    def names(self) -> list[str]:
        """Each shape's file and page, or its number if it was an array."""
        return [entry.name for entry in self._entries]

    @property
    def weight(self) -> float | None:
        """How much the margins count in the method "learned", from 0 to 0.9, as the base chose."""
        return self._base.calibration.weight if self.parameters.learns else None

    def mask(self, position: int) -> Bools:
        """The shape at a position, as it was binarised."""
        stored = self._filled()[whole_number("position", position, 0, len(self) - 1)].mask
        assert stored is not None
        return stored.unpack()

    def add(
        self,
        shapes: Shapes,
        labels: Iterable[object] | None = None,
        *,
        polarity: Polarity = "auto",
        parts: Parts = "auto",
        pages: bool = True,
        on_error: OnError = None,
    ) -> "ShapeIndex":
        """Add labelled shapes, or a folder or a file that labels its own. Returns the index.

        Each page of a file is a shape; with `pages=False` a file of several is refused. A refusal
        leaves the index as it was, unless `on_error` is given: it is told, and the rest are added.
        A file that the index already holds, unchanged, is not added again.
        """
        describer = self._describer(polarity, parts, keep_masks=True, pages=flag("pages", pages))
        found = describer.entries(labelled_specimens(shapes, labels, len(self)), on_error)
        held = {entry.identity for entry in self._entries}
        labelled = (replace(entry, label=str(entry.label)) for entry in found)
        entries = self._entries + [entry for entry in labelled if entry.identity not in held]
        check_count(entries)
        self._entries, self._kept = entries, still_valid(self._kept, len(self), len(entries))
        vars(self).pop("_base", None)
        return self

    def distances(
        self, shapes: Shapes, *, polarity: Polarity = "auto", parts: Parts = "auto"
    ) -> Floats:
        """The distance from each shape to every one in the index, (shapes, len(index))."""
        return self._base.distances(self._queries(shapes, polarity, parts))

    def nearest(
        self, shapes: Shapes, k: int = 1, *, polarity: Polarity = "auto", parts: Parts = "auto"
    ) -> tuple[Floats, Ints]:
        """The distances and positions of each shape's k nearest, (shapes, k), nearest first."""
        k = whole_number("The number of neighbours", k, 1, len(self._filled()))
        return self._base.nearest(self._queries(shapes, polarity, parts), k, self.rerank)

    def matches(
        self, shapes: Shapes, k: int = 1, *, polarity: Polarity = "auto", parts: Parts = "auto"
    ) -> tuple[Floats, Ints, Floats]:
        """As `nearest`, and then the confidence, from 0 to 1, that each match's label is right."""
        k = whole_number("The number of neighbours", k, 1, len(self._filled()))
        return self._base.matches(self._queries(shapes, polarity, parts), k, self.rerank)

    def query(
        self,
        shapes: Shapes,
        k: int = 1,
        *,
        polarity: Polarity = "auto",
        parts: Parts = "auto",
        objects: bool = False,
        min_confidence: float = 0.0,
        on_error: OnError = None,
    ) -> Table:
        """A table of the k nearest, or all if there are fewer, for each page or each object.

        Matches under `min_confidence` are left out. A shape that has none left gets one row, that
        of its nearest, with the label "none of these".
        """
        k = min(whole_number("The number of neighbours", k, 1), len(self._filled()))
        describer = self._describer(polarity, parts, queries=True, objects=flag("objects", objects))
        least = checked_confidence(min_confidence, len(self))
        queries = list(describer.entries(specimens(shapes), on_error))
        found = self._base.matches([q.description for q in queries], k, self.rerank)
        rows: list[tuple[object, ...]] = []
        for query, *lists in zip(queries, *(array.tolist() for array in found), strict=True):
            own = [
                (
                    query.name,
                    rank,
                    match.label,
                    distance,
                    match.name,
                    None if np.isnan(sure) else sure,
                )
                for rank, (distance, position, sure) in enumerate(zip(*lists, strict=True), 1)
                for match in [self._entries[position]]
            ]
            kept = [row for row in own if (row[5] or 0) >= least]
            rows += kept or [(*own[0][:2], NONE_OF_THESE, *own[0][3:])]
        return Table(f"Nearest shapes by {self.parameters.method}", QUERY_COLUMNS, rows)

    def _filled(self) -> list[Entry]:
        if not self._entries:
            raise ParameterError("The index has no shapes. Add at least one.")
        return self._entries

    @cached_property
    def _base(self) -> Base:
        shapes, classes = (
            [entry.description for entry in self._filled()],
            class_numbers(self.labels),
        )
        return Base(
            shape_twin(self.backend), self.parameters, shapes, classes, self.n_jobs, self._kept
        )

    def _describer(self, polarity: Polarity, parts: Parts, **options: bool) -> Describer:
        extractor = Extractor(polarity, parts, self.backend)
        return Describer(self.parameters, extractor, self.n_jobs, **options)

    def _queries(self, shapes: Shapes, polarity: Polarity, parts: Parts) -> list[Description]:
        describer = self._describer(polarity, parts, queries=True, pages=False)
        return [entry.description for entry in describer.entries(specimens(shapes))]
