"""Known ways to misread the papers, each as an implementation with that one slip.

A wrong implementation is diagnosed by finding the misreading that gives the same answers.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np

from selfsim.conformance.judges.windows import fields_of, largest
from selfsim.conformance.misreadings import fractals, similarity
from selfsim.conformance.misreadings.swapping import Misreading
from selfsim.conformance.operations import Operation
from selfsim.conformance.serving import answer_of
from selfsim.conformance.wire import Case
from selfsim_spec.arrays import Floats
from selfsim_spec.conformance.messages import Message, Precision, defaults

MISREADINGS = {
    name: each
    for module in (similarity, fractals)
    for name, each in vars(module).items()
    if isinstance(each, Misreading)
}

Evidence: TypeAlias = Sequence[tuple[Case, Message | None]]
"""Cases of one operation, each with its wrong answer, or None if it was right."""

_EVIDENCE = 16
"""A misreading is tried on up to this many wrong answers, and as many right ones."""

_UNEXPLAINED = 1e-3
"""The share of a wrong answer's difference from the right one that a misreading may leave."""

_MISSES: dict[Precision, float] = {"float64": 0.0, "float32": 0.25}
"""The share of the answers that it need not give. Near ties fall either way in float32."""


def diagnose(operation: Operation, evidence: Evidence, precision: Precision) -> str | None:
    """The misreading that gives the wrong answers, and the right ones too.

    A slip may lie in the code of the default options alone, so those get a second look.
    """
    module = similarity if operation.part == "similarity" else fractals
    kinds = [each for name, each in MISREADINGS.items() if name in vars(module)]
    plain = [(case, got) for case, got in evidence if _has_defaults(case.request)]
    for some in [evidence, plain] if len(plain) < len(evidence) else [evidence]:
        wrong = [each for each in some if each[1]][:_EVIDENCE]
        right = [each for each in some if not each[1]][:_EVIDENCE]
        misses = {
            kind: missed + _misses(kind, right, precision)
            for kind in kinds
            if wrong and (missed := _misses(kind, wrong, precision)) < np.inf
        }
        if min(misses.values(), default=np.inf) < np.inf:
            return min(misses, key=misses.__getitem__).message
    return None


def _has_defaults(request: Message) -> bool:
    return defaults(type(request)).items() <= vars(request).items()


def _misses(misreading: Misreading, evidence: Evidence, precision: Precision) -> float:
    """How many of the answers a misreading does not give. Too many count as infinity."""
    count = 0
    for case, got in evidence:
        theirs = answer_of(misreading, case.operation, case.request)
        if got is None:
            count += bool(case.operation.difference(case.request, case.expected, theirs, precision))
        else:
            count += not _explains(*map(_numbers, (theirs, got, case.expected)))
        if count > _MISSES[precision] * len(evidence):
            return np.inf
    return count


def _numbers(answer: Message) -> Floats:
    return np.concatenate(list(fields_of(answer).values()))


def _explains(theirs: Floats, got: Floats, expected: Floats) -> bool:
    difference = largest(got - expected) if len(got) == len(expected) else 0.0
    return len(theirs) == len(got) and largest(theirs - got) <= _UNEXPLAINED * difference
