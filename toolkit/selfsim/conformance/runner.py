"""Put the vectors and fresh cases to an implementation, from the lowest step up."""

import os
import secrets
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from selfsim.conformance import vectors
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.child import ImplementationError
from selfsim.conformance.implementations import DEFAULT_TIMEOUT, NOT_FINITE, Implementation
from selfsim.conformance.misreadings import DIVISION_BY_ZERO, Seen, diagnose, is_rounding
from selfsim.conformance.operations import OPERATIONS, Operation, operation_named
from selfsim.conformance.report import TOO_SLOW, Failure, Finding, Report, Step
from selfsim.conformance.shrinking import plainer
from selfsim.conformance.wire import Case, from_line, parse_request, to_line
from selfsim.files.writing import StrPath
from selfsim_runtime.progress import track
from selfsim_spec.checks import flag, whole_number
from selfsim_spec.conformance.messages import Message
from selfsim_spec.errors import ParameterError, SelfsimError

DEFAULT_FRESH = 40
MAX_HANGS = 2
"""After this many, the rest of an operation's cases are skipped, so that the run ends."""

_AFTER_FAILURES = "an earlier failure"

_PATIENCE = 4
"""An operation's large cases may take this many timeouts in all."""

_SLOW = 1 / 200
"""Code that took this share of the timeout for one answer may just be too slow for a large one."""

_SHRINK_BUDGET = 200
_SHRINK_COSTS = {"hung": 200, "crashed": 10, "garbled": 10}
"""Shrinking may ask so many questions. One that needs a restart counts as several."""

_ROUNDING = (
    "Every difference is as small as rounding in float32. If you compute in float32, declare "
    '"precision": "float32". If not, print 17 digits, and look at how you settle ties.'
)
_AT_SIZE = (
    "Every smaller case passed. Look for a sum or an index that overflows, a buffer of a fixed "
    "size, a search that leaves some candidates out, or code that only large inputs reach."
)


def check(
    implementation: object,
    *,
    operations: Iterable[str] | None = None,
    quick: bool = False,
    fresh: int | None = None,
    seed: int | None = None,
    case: StrPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Report:
    """Check an implementation against the reference.

    Args:
        implementation: A command as a list of words, a name such as "package.module:object" to run
            in a child process, or any object with a function for each of its operations.
        operations: Check only these.
        quick: Leave out the large cases, of 64 px and more.
        fresh: New cases for each operation, 40 by default. Slow operations get fewer.
        seed: For the fresh cases. By default it is random, and the report has it.
        case: Run only this: a vector's name, a request as JSON, or a file that holds a request.
        timeout: The seconds that a child may take over one answer. Once the large cases of an
            operation have taken four times as long, the rest of them are skipped.
    """
    if case is not None and (operations, fresh, seed, quick) != (None, None, None, False):
        raise ParameterError("A single case takes no operations, fresh cases, seed or quick.")
    cases = vectors.stored() if case is None else [_one_case(case)]
    names = [operations] if isinstance(operations, str) else operations
    wanted = set(map(operation_named, OPERATIONS if names is None else names))
    fresh = 0 if case else whole_number("fresh", DEFAULT_FRESH if fresh is None else fresh, 0)
    seed = secrets.randbelow(10**6) if seed is None else whole_number("seed", seed, 0)
    chosen = [each for each in dict.fromkeys(c.operation for c in cases) if each in wanted]

    steps: list[Step] = []
    findings: dict[str, Finding] = {}
    with Implementation(implementation, timeout) as subject:
        for operation in track(chosen, "Checking"):
            trial, is_lowest = _Trial(subject, operation), operation.part not in findings
            trial.run(each for each in cases if each.operation is operation)
            if fresh and trial.may_go_on and (is_lowest or not trial.failures):
                trial.explore(fresh, seed)
            if case is None and not flag("quick", quick):
                trial.run_large()
            if trial.failures and is_lowest:
                findings[operation.part] = trial.finding(alone=case is not None)
            steps.append(Step(operation, trial.failures, trial.skipped, trial.passed))
    return Report(subject.declared, seed if fresh else None, steps, list(findings.values()))


def _one_case(given: StrPath) -> Case:
    text = os.fspath(given)
    if case := vectors.named(text):
        return case
    try:
        if not text.lstrip().startswith("{"):
            text = Path(text).read_text(encoding="utf-8-sig")
        document = from_line(text)
        document = next(iter(document.get("findings", [])), document)  # a report's first failure
        return vectors.solved("given", *parse_request(document.get("request", document)))
    except OSError:
        raise ParameterError(
            f"There is no vector {text!r}, and no such file. "
            "Give a name such as 'err/by-hand', a request as JSON, or a file that holds one."
        ) from None
    except (SelfsimError, UnicodeError, TypeError, AttributeError) as error:
        raise ParameterError(f"The case is not a valid request: {error}") from None


def _size(case: Case) -> int:
    return len(to_line(case.request))


@dataclass
class _Trial:
    """The cases of one operation."""

    subject: Implementation
    operation: Operation
    passed: list[Case] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    seconds: list[float] = field(default_factory=list)
    """Of each answer."""

    @property
    def may_go_on(self) -> bool:
        is_declared = self.operation.name in self.subject.declared.operations
        return is_declared and all(failure.kind != "hung" for failure in self.failures)

    def _failure(self, case: Case) -> Failure | None:
        try:
            reply = self.subject.ask(self.operation, case.request)
        except ImplementationError as error:
            return Failure(case, error.kind, str(error), None)
        self.seconds.append(reply.seconds)
        got, precision = reply.answer, self.subject.declared.precision
        difference = self.operation.difference(case.request, case.expected, got, precision)
        return Failure(case, "wrong", difference, got) if difference else None

    def run(self, cases: Iterable[Case]) -> None:
        declared = self.subject.declared
        for case in cases:
            if self.operation.name not in declared.operations:
                self.skipped["not declared"] += 1
            elif lacking := declared.lacks(case.request):
                self.skipped[lacking] += 1
            elif sum(failure.kind == "hung" for failure in self.failures) >= MAX_HANGS:
                self.skipped["after hangs"] += 1
            elif failure := self._failure(case):
                self.failures.append(failure)
            else:
                self.passed.append(case)

    def run_large(self) -> None:
        """Run the large vectors, until one fails or they have taken too long."""
        names, timeout = vectors.large_names(self.operation), self.subject.timeout
        if self.failures or not self.may_go_on:
            self.skipped.update([_AFTER_FAILURES if self.failures else "not declared"] * len(names))
            return
        first = len(self.seconds)
        for case in filter(None, map(vectors.named, track(names, self.operation.name))):
            if lacking := self.subject.declared.lacks(case.request):
                self.skipped[lacking] += 1
            elif self.failures:
                self.skipped[_AFTER_FAILURES] += 1
            elif sum(self.seconds[first:]) >= _PATIENCE * timeout:
                self.skipped[TOO_SLOW] += 1
            elif (failure := self._failure(case)) is None:
                self.passed.append(case)
            elif failure.kind == "hung" and max(self.seconds, default=0) >= _SLOW * timeout:
                self.skipped[TOO_SLOW] += 1
                self.seconds.append(np.inf)
            else:
                self.failures.append(failure)

    def _solved(self, name: str, request: Message) -> Case | None:
        try:
            return vectors.solved(name, self.operation, request)
        except SelfsimError:  # the reference refuses it, so it is no case
            return None

    def explore(self, count: int, seed: int) -> None:
        """Run fresh cases. Bulky and slow operations get fewer."""
        declared, count = self.subject.declared, -(-count * min(self.operation.weight, 8) // 8)
        choosers = (Chooser.seeded(f"{seed}-{number}", declared) for number in range(count))
        distinct = {to_line(each): each for each in map(self.operation.case, choosers)}
        allowed = (each for each in distinct.values() if not declared.lacks(each))
        self.run(filter(None, (self._solved("fresh", each) for each in allowed)))

    def _shrunk(self, failure: Failure) -> Failure:
        """A plainer case that fails in the same way."""
        budget, kept = _SHRINK_BUDGET * min(self.operation.weight, 4) // 4, [failure]
        for request in plainer(lambda: kept[-1].case.request):
            if budget <= 0:
                break
            case = self._solved("shrunk", request)
            found = self._failure(case) if case else None
            budget -= _SHRINK_COSTS.get(found.kind, 1) if found else 1
            if found and found.kind == failure.kind:
                kept.append(found)
        return kept[-1]

    def finding(self, alone: bool) -> Finding:
        failure = min(self.failures, key=lambda each: _size(each.case))
        if self.may_go_on and not alone and not failure.case.large:
            failure = self._shrunk(failure)
        wrong = [Seen(each.case, each.got) for each in self.failures if each.got]
        precision = self.subject.declared.precision
        misreading = diagnose(self.operation, wrong, list(map(Seen, self.passed)), precision)
        if NOT_FINITE in failure.message or "ZeroDivisionError" in failure.message:
            misreading = misreading or DIVISION_BY_ZERO.get(self.operation.part)
        hint = None
        if len(wrong) == len(self.failures) and is_rounding(wrong, precision):
            hint = _ROUNDING
        elif failure.case.large and not alone and not misreading:
            hint = _AT_SIZE
        return Finding(failure, misreading, hint, self.subject.arguments)
