"""The base of the paper's step 6: labelled shapes that can be queried, added to and saved."""

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from selfsim.backends import BACKENDS, Backend, shape_twin
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath
from selfsim.shapes.entries import (
    Describer,
    Entry,
    OnError,
    Shapes,
    check_count,
    labelled_sources,
    sources,
)
from selfsim.shapes.index_file import read_index, write_index
from selfsim.shapes.ranking import by_blocks, nearest
from selfsim.shapes.reranking import Reranker, neighbourhood_size
from selfsim_spec.arrays import Bools, Floats, Ints
from selfsim_spec.checks import flag, one_of, whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.shapes import (
    DEFAULT_DIVISION,
    DEFAULT_METHOD,
    Description,
    Division,
    Matcher,
    Method,
    ShapeParameters,
)
from selfsim_spec.silhouettes import Polarity

_DERIVED = ("_matcher", "_reranker")


class ShapeIndex:
    """Shapes with text labels, in the order in which they were added.

    Wherever shapes are asked for, give a list of masks, grey pictures and files, or one folder.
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
        self._neighbours: Ints | None = None

    @classmethod
    def load(
        cls, path: StrPath, *, backend: Backend = "optimized", n_jobs: int | None = None
    ) -> "ShapeIndex":
        """Open an index that this or any earlier release saved."""
        index = cls(backend=backend, n_jobs=n_jobs)
        saved = read_index(path, shape_twin(backend), n_jobs)
        index.parameters, index._entries, index.rerank, index._neighbours = saved
        return index

    def save(self, path: StrPath) -> None:
        """Write the index whole, or leave any earlier file as it was."""
        neighbours = self._own_neighbours() if self.rerank else None
        write_index(path, self.parameters, self._filled(), neighbours)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return f"<ShapeIndex of {len(self)} shapes: {self.parameters}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in _DERIVED}

    @property
    def labels(self) -> list[str]:
        return [entry.label for entry in self._entries]

    @property
    def names(self) -> list[str]:
        """Each shape's file and page, or its number if it was an array."""
        return [entry.name for entry in self._entries]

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
        pages: bool = True,
        on_error: OnError = None,
    ) -> "ShapeIndex":
        """Add labelled shapes, or a folder that labels its own. Returns the index.

        Each page of a file is a shape; with `pages=False` a file of several is refused. A refusal
        leaves the index as it was, unless `on_error` is given: it is told, and the rest are added.
        A file that the index already holds, unchanged, is not added again.
        """
        describer = self._describer(polarity, keep_masks=True, pages=flag("pages", pages))
        found = describer.entries(labelled_sources(shapes, labels, len(self)), on_error)
        held = {entry.identity for entry in self._entries}
        labelled = (replace(entry, label=str(entry.label)) for entry in found)
        entries = self._entries + [entry for entry in labelled if entry.identity not in held]
        check_count(entries)
        self._entries, self._neighbours = entries, None
        for name in _DERIVED:
            vars(self).pop(name, None)
        return self

    def distances(self, shapes: Shapes, *, polarity: Polarity = "auto") -> Floats:
        """The distance from each shape to every one in the index, (shapes, len(index))."""
        queries = self._queries(shapes, polarity)
        blocks = by_blocks(self._matcher, len(self), queries, lambda rows, _: rows, self.n_jobs)
        return np.concatenate(list(blocks))

    def nearest(
        self, shapes: Shapes, k: int = 1, *, polarity: Polarity = "auto"
    ) -> tuple[Floats, Ints]:
        """The distances and positions of each shape's k nearest, (shapes, k), nearest first."""
        k = whole_number("The number of neighbours", k, 1, len(self._filled()))
        return self._nearest(self._queries(shapes, polarity), k, self.rerank)

    def query(
        self,
        shapes: Shapes,
        k: int = 1,
        *,
        polarity: Polarity = "auto",
        objects: bool = False,
        on_error: OnError = None,
    ) -> Table:
        """A table of the k nearest, or all if there are fewer, for each page or each object."""
        k = min(whole_number("The number of neighbours", k, 1), len(self._filled()))
        describer = self._describer(polarity, objects=flag("objects", objects))
        queries = list(describer.entries(sources(shapes), on_error))
        distances, positions = self._nearest(
            [query.description for query in queries], k, self.rerank
        )
        names = [query.name for query in queries]
        rows = [
            (name, rank + 1, self._entries[position].label, distance, self._entries[position].name)
            for name, *found in zip(names, distances.tolist(), positions.tolist(), strict=True)
            for rank, (distance, position) in enumerate(zip(*found, strict=True))
        ]
        title = f"Nearest shapes by {self.parameters.method}"
        return Table(title, ("query", "rank", "label", "distance", "match"), rows)

    def _filled(self) -> list[Entry]:
        if not self._entries:
            raise ParameterError("The index has no shapes. Add at least one.")
        return self._entries

    @cached_property
    def _matcher(self) -> Matcher:
        base = [entry.description for entry in self._filled()]
        return shape_twin(self.backend).matcher(base, self.parameters, self.n_jobs)

    @cached_property
    def _reranker(self) -> Reranker:
        return Reranker(self._own_neighbours())

    def _own_neighbours(self) -> Ints:
        if self._neighbours is None:
            base = [entry.description for entry in self._filled()]
            self._neighbours = self._nearest(base, neighbourhood_size(self.labels), False)[1]
        return self._neighbours

    def _describer(self, polarity: Polarity, **options: bool) -> Describer:
        return Describer(self.parameters, self.backend, self.n_jobs, polarity, **options)

    def _queries(self, shapes: Shapes, polarity: Polarity) -> list[Description]:
        entries = self._describer(polarity, pages=False).entries(sources(shapes))
        return [entry.description for entry in entries]

    def _nearest(self, queries: Iterable[Description], k: int, rerank: bool) -> tuple[Floats, Ints]:
        rerank = rerank and k > 1
        matcher = partial(self._matcher, k=None if rerank else k)
        choose = self._reranker.nearest if rerank else nearest
        found = [(np.empty((0, k)), np.empty((0, k), np.int64))]
        found += by_blocks(
            matcher, len(self), queries, lambda rows, _: choose(rows, k), self.n_jobs
        )
        distances, positions = zip(*found, strict=True)
        return np.concatenate(distances), np.concatenate(positions)
