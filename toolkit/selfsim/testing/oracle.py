"""The conformance checks, as parts of a test."""

from typing import Any

import hypothesis
from hypothesis import strategies as st

from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.implementations import checked_declaration
from selfsim.conformance.operations import operation_named
from selfsim.conformance.report import Report
from selfsim.conformance.runner import check
from selfsim.conformance.serving import answer_from
from selfsim.conformance.vectors import EVERYTHING, solved
from selfsim.conformance.wire import Case
from selfsim_spec.checks import one_of
from selfsim_spec.conformance.messages import PRECISIONS, Precision
from selfsim_spec.errors import SelfsimError


def assert_conforms(implementation: object, **settings: Any) -> Report:
    """Raise `AssertionError`, with the whole report, unless the implementation passes.

    The arguments are those of `selfsim.conformance.check`. The seed is 0 unless one is given.
    """
    __tracebackhide__ = True
    if "case" not in settings:
        settings.setdefault("seed", 0)
    report = check(implementation, **settings)
    if not report.passed:
        raise AssertionError(f"\n{report}")
    return report


def cases(operation: str, **declared: Any) -> st.SearchStrategy[Case]:
    """Cases of one operation: `.inputs` by name, and the reference's answer as `.expected`.

    `options` and `pixel_types` narrow them as in a declaration. By default everything varies.
    """
    chosen, within = operation_named(operation), checked_declaration(vars(EVERYTHING) | declared)

    @st.composite
    def drawn(draw: st.DrawFn) -> Case:
        request = chosen.case(Chooser(lambda count: draw(st.sampled_from(range(count))), within))
        hypothesis.assume(within.lacks(request) is None)
        try:
            return solved("fresh", chosen, request)
        except SelfsimError:
            hypothesis.reject()

    return drawn()


def assert_answer(case: Case, result: object, precision: Precision = "float64") -> None:
    """Raise `AssertionError` unless a function's result is right for a case, within tolerance."""
    __tracebackhide__ = True
    got, profile = answer_from(case.operation, result), one_of("precision", precision, PRECISIONS)
    if difference := case.operation.difference(case.request, case.expected, got, profile):
        raise AssertionError(f"{case.operation.name}, {case.operation.equation}: {difference}")
