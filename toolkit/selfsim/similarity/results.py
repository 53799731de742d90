"""The mappings that the similarity functions return. Each shows as a table."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeVar

import numpy as np

from selfsim.files.tables import ShownAsTable, Table
from selfsim_spec.checks import whole_number
from selfsim_spec.errors import ParameterError
from selfsim_spec.similarity import NO_DOMAIN, Level, Matches

K = TypeVar("K")
V = TypeVar("V")


def checked_level(level: Any, deepest: float = math.inf) -> Level:
    """A pair (i, j) of whole numbers, with 1 ≤ i ≤ `deepest` and 0 ≤ j ≤ i."""
    try:
        i, j = level
    except (TypeError, ValueError):
        raise ParameterError(
            f"level must be a pair (i, j), such as (3, 2), not {level!r}."
        ) from None
    i = whole_number("The range level i", i, 1, deepest)
    return i, whole_number("The domain level j", j, 0, i)


def feature_name(level: Level) -> str:
    """The column of C_ij in a table, such as `C_3_2`."""
    return "C_{}_{}".format(*checked_level(level))


class _Results(ShownAsTable, Mapping[K, V]):
    def __init__(self, values: Mapping[K, V] | Iterable[tuple[K, V]]) -> None:
        self._values = dict(values)

    def __getitem__(self, key: K) -> V:
        return self._values[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)


class Features(_Results[Level, float]):
    """C_ij by (i, j), in the paper's order."""

    def table(self) -> Table:
        """A row for each range level i and a column for each domain level j."""
        rows, columns = (sorted(set(levels)) for levels in zip(*self, strict=True))
        return Table(
            "Similarity features C_ij",
            ["i", *(f"j = {j}" for j in columns)],
            [[i, *(self.get((i, j)) for j in columns)] for i in rows],
        )


class Stages(_Results[int, Features]):
    """`Features` by stage."""

    def table(self) -> Table:
        rows = [
            [feature_name(level), *(each[level] for each in self.values())] for level in self[1]
        ]
        return Table("Similarity features", ["feature", *(f"stage {n}" for n in self)], rows)


class Search(_Results[Level, Matches]):
    """`Matches` by (i, j), in the paper's order."""

    def table(self, level: Level | None = None) -> Table:
        """A row for each level, or for each range of one level."""
        if level is not None:
            found = self.get(checked_level(level))
            if found is None:
                raise ParameterError(f"The level {level} was not searched. These were: {[*self]}.")
            parts = found.errors, found.domain_rows, found.domain_columns, found.a, found.b
            rows = list(
                zip(range(found.errors.size), *(p.ravel().tolist() for p in parts), strict=True)
            )
            columns = "k", "E_ijk", "domain row", "domain column", "a", "b"
            return Table(f"The ranges of {feature_name(level)}", columns, rows)
        summary = [
            (
                *level,
                found.feature,
                float(found.errors.max()),
                found.errors.size,
                np.count_nonzero(found.domain_rows == NO_DOMAIN),
            )
            for level, found in self.items()
        ]
        columns = "i", "j", "C_ij", "largest E_ijk", "ranges", "without a domain"
        return Table("Matches", columns, summary)
