"""Known ways to misread the papers, each as an implementation with that one slip.

A wrong implementation is diagnosed by finding the misreading that gives the same answers.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from selfsim.conformance.judges.windows import fields_of, largest
from selfsim.conformance.misreadings import fitting, fractals, searching
from selfsim.conformance.misreadings.swapping import Misreading
from selfsim.conformance.operations import Operation
from selfsim.conformance.serving import answer_of
from selfsim.conformance.sizes import effort
from selfsim.conformance.wire import Case
from selfsim_spec.arrays import Floats
from selfsim_spec.conformance.messages import Declaration, Message, Precision

MISREADINGS = {
    name: each
    for module in (fitting, searching, fractals)
    for name, each in vars(module).items()
    if isinstance(each, Misreading)
}

DIVISION_BY_ZERO = {
    "similarity": "Probably a division by zero. A flat domain has no variance, so it gets a = 0 "
    "(reading 2). A flat block has skewness 0 (reading 6), and a range with no domain gets the fit "
    "of a flat one (reading 8).",
    "pifs": "Probably a division by zero. A flat domain has no variance, so it gets a7 = 0.",
}
"""What an answer that is not a number usually means, in each part."""


class Seen(NamedTuple):
    """A case, with the answer that it got if that was wrong."""

    case: Case
    got: Message | None = None
    digits: float = 0.0
    """How far the answer may have moved when it was printed."""


_MOST_CASES, _MOST_EFFORT = 16, 1.0
"""A misreading is tried on so many wrong answers and as many right ones. If several fit those,
they are tried on all that this effort allows."""

_UNEXPLAINED = 1e-3
"""The share of a wrong answer's difference from the right one that a misreading may leave."""

_MISSES: dict[Precision, float] = {"float64": 0.0, "float32": 0.25}
"""The share of the answers that it need not give. Near ties fall either way in float32."""


def diagnose(
    operation: Operation, wrong: Sequence[Seen], right: Sequence[Seen], precision: Precision
) -> str | None:
    """The misreading that gives the wrong answers, and the right ones too.

    A slip may lie only in the code for the defaults and 8-bit pixels, so those get a second look.
    """
    is_first_paper = operation.part == "similarity"
    kinds = [
        each for name, each in MISREADINGS.items() if hasattr(fractals, name) != is_first_paper
    ]
    plain = [[each for each in some if _has_defaults(each.case.request)] for some in (wrong, right)]
    for evidence in [wrong, right], plain:
        affordable, left = list(map(_cheapest, evidence)), kinds
        for some_wrong, some_right in map(_sample, affordable), affordable:
            misses = {kind: _misses(kind, some_wrong, some_right, precision) for kind in left}
            if len(left := [kind for kind in left if misses[kind] < np.inf]) < 2:
                break
        if left:
            return min(left, key=misses.__getitem__).message
        if sum(map(len, plain)) == len(wrong) + len(right):
            break
    return None


def is_rounding(wrong: Sequence[Seen], precision: Precision) -> bool:
    """Whether answers that fail the float64 profile would pass the float32 one."""
    some = _sample(_cheapest(wrong)) if precision == "float64" else []
    return bool(some) and not any(
        case.operation.difference(case.request, case.expected, got or case.expected, "float32")
        for case, got, _ in some
    )


def _effort(seen: Seen) -> float:
    return effort(seen.case.request)


def _cheapest(evidence: Sequence[Seen]) -> list[Seen]:
    affordable = [each for each in sorted(evidence, key=_effort) if _effort(each) <= _MOST_EFFORT]
    spent = np.cumsum([_effort(each) for each in affordable])
    return affordable[: int(np.searchsorted(spent, _MOST_EFFORT, side="right"))]


def _sample(evidence: list[Seen]) -> list[Seen]:
    return evidence[:: -(-len(evidence) // _MOST_CASES) or 1]


def _has_defaults(request: Message) -> bool:
    """Whether it would be sent to an implementation that declares nothing but its operations."""
    return Declaration(operations=[]).lacks(request) is None


def _misses(kind: Misreading, wrong: list[Seen], right: list[Seen], precision: Precision) -> float:
    """How many of the answers a misreading does not give. Too many count as infinity."""
    room = {False: _MISSES[precision] * len(wrong), True: _MISSES[precision] * len(right)}
    missed, explained = Counter[bool](), 0
    # Most misreadings fall at the first wrong answer, so that is worth a greater effort.
    in_turn = sorted(wrong + right, key=lambda each: _effort(each) / (50 if each.got else 1))
    for seen in in_turn if wrong else ():
        gives = _gives(kind, seen, precision)
        missed[seen.got is None] += gives is False
        explained += bool(gives and seen.got)
        if missed[seen.got is None] > room[seen.got is None]:
            return np.inf
    return missed.total() if explained else np.inf


def _gives(kind: Misreading, seen: Seen, precision: Precision) -> bool | None:
    """Whether a misreading gives this answer, or None if it would give no number at all."""
    case = seen.case
    try:
        with np.errstate(all="ignore"):
            answer = answer_of(kind, case.operation, case.request)
    except (ValueError, IndexError):
        return None
    theirs, got, expected = map(_numbers, (answer, seen.got or case.expected, case.expected))
    if not np.isfinite(theirs).all():  # a search that finds nothing keeps its huge first value
        return largest(got) > 1e4 * largest(expected, 255) or None
    if len(theirs) != len(got):
        return False
    if seen.got is None:
        is_near = largest(theirs - got) <= 2 * seen.digits
        return is_near or not case.operation.difference(
            case.request, case.expected, answer, precision
        )
    difference = largest(got - expected) if len(got) == len(expected) else 0.0
    return largest(theirs - got) <= _UNEXPLAINED * difference + seen.digits


def _numbers(answer: Message) -> Floats:
    return np.concatenate(list(fields_of(answer).values()))
