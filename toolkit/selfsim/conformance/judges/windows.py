"""A judge turns an answer into quantities, each with the window that it must lie in."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from selfsim_spec.arrays import Floats
from selfsim_spec.conformance.messages import Message, Precision

Fields: TypeAlias = dict[str, Floats]
"""An answer, with a flat array for each field."""

RELATIVE: dict[Precision, float] = {"float64": 1e-12, "float32": 1e-5}
"""The tolerance of well-conditioned steps, as a share of the size of their numbers."""


def fields_of(answer: Message) -> Fields:
    return {name: np.ravel(value).astype(float) for name, value in vars(answer).items()}


@dataclass(frozen=True)
class Quantity:
    name: str
    expected: Floats
    got: Floats
    low: ArrayLike
    high: ArrayLike

    def difference(self) -> str | None:
        """The first entry that is outside its window, in words."""
        count, shared = len(self.expected), min(len(self.expected), len(self.got))
        low, high = (np.broadcast_to(limit, count)[:shared] for limit in (self.low, self.high))
        wrong = np.flatnonzero(~((low <= self.got[:shared]) & (self.got[:shared] <= high)))
        notes = []
        if len(self.got) != count:
            notes.append(f"{self.name}: expected {count} numbers, got {len(self.got)}")
        if len(wrong):
            at = wrong[0]
            expected, got = self.expected[at], self.got[at]
            room = expected - low[at] if got < expected else high[at] - expected
            notes.append(
                f"{self.name}{f'[{at}]' * (count > 1)}: expected {expected:.12g}"
                f"{f' (within {room:.2g})' * bool(room)}, got {got:.12g}"
                + f"; {len(wrong)} of {shared} differ"
                * (len(wrong) > 1)
            )
        return "; ".join(notes) or None


@dataclass(frozen=True)
class Answers:
    """The reference's answer to a request, and the one on trial."""

    expected: Fields
    got: Fields
    precision: Precision

    @property
    def epsilon(self) -> float:
        return float(np.finfo(self.precision).eps)

    @property
    def relative(self) -> float:
        return RELATIVE[self.precision]

    def misses(self, quantity: Quantity) -> list[int]:
        """The entries outside their windows. None is worth a closer look if a length is wrong."""
        if any(len(self.got[name]) != len(values) for name, values in self.expected.items()):
            return []
        outside = np.less(quantity.got, quantity.low) | np.greater(quantity.got, quantity.high)
        return list(map(int, np.flatnonzero(outside)))

    def between(self, name: str, low: ArrayLike, high: ArrayLike) -> Quantity:
        return Quantity(name, self.expected[name], self.got[name], low, high)

    def near(self, name: str, tolerance: float | Floats = 0.0) -> Quantity:
        return self.between(name, self.expected[name] - tolerance, self.expected[name] + tolerance)

    def pardoned(self, name: str, where: ArrayLike) -> Quantity:
        """Exact, apart from the entries that have been judged in another way."""
        value = (
            np.where(where, self.got[name], self.expected[name])
            if np.any(where)
            else self.expected[name]
        )
        return self.between(name, value, value)


Judge: TypeAlias = Callable[[Any, Answers], Iterator[Quantity]]


def largest(*arrays: ArrayLike) -> float:
    return max(float(np.abs(np.asarray(array, float)).max(initial=0)) for array in arrays)


def exact(request: Message, answers: Answers) -> Iterator[Quantity]:
    return map(answers.near, answers.expected)


def relative_to(size: Callable[[Any], float] = lambda request: 1.0) -> Judge:
    """Within `RELATIVE` of the largest expected value, or of the request's size if that is more."""

    def judge(request: Message, answers: Answers) -> Iterator[Quantity]:
        for name, values in answers.expected.items():
            yield answers.near(name, answers.relative * largest(values, size(request)))

    return judge
