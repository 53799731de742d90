"""Put the vectors and fresh cases to an implementation, from the lowest step up."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from selfsim.conformance import vectors
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.child import ImplementationError
from selfsim.conformance.implementations import DEFAULT_TIMEOUT, Implementation
from selfsim.conformance.misreadings import diagnose
from selfsim.conformance.operations import OPERATIONS, Operation, operation_named
from selfsim.conformance.report import Failure, Finding, Report, Step
from selfsim.conformance.shrinking import plainer
from selfsim.conformance.wire import Case, from_line, parse_request, to_line
from selfsim_spec.checks import whole_number
from selfsim_spec.conformance.messages import Message
from selfsim_spec.errors import ParameterError, SelfsimError

DEFAULT_FRESH = 40
MAX_HANGS = 2
"""After this many, the rest of an operation's cases are skipped, so that the run ends."""

_SHRINK_BUDGET = 200
_SHRINK_COSTS = {"hung": 200, "crashed": 10, "garbled": 10}
"""Shrinking may ask so many questions. One that needs a restart counts as several."""


def check(
    implementation: object,
    *,
    operations: Iterable[str] | None = None,
    fresh: int | None = None,
    seed: int | None = None,
    case: str | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    progress: Callable[[Sequence[Operation]], Iterable[Operation]] = iter,
) -> Report:
    """Check an implementation against the reference.

    Args:
        implementation: A command as a list of words, a name such as "package.module:object" to run
            in a child process, or any object with a function for each of its operations.
        operations: Check only these.
        fresh: New cases for each operation, 40 by default. Slow operations get fewer.
        seed: For the fresh cases. By default it is random, and the report has it.
        case: Run only this: a vector's name, or a request as JSON.
        timeout: The seconds that a child may take over one answer.
    """
    if case is not None and (operations, fresh, seed) != (None, None, None):
        raise ParameterError("A single case takes no operations, fresh cases or seed.")
    cases = vectors.stored() if case is None else [_one_case(case)]
    names = [operations] if isinstance(operations, str) else operations
    wanted = set(map(operation_named, OPERATIONS if names is None else names))
    fresh = 0 if case else whole_number("fresh", DEFAULT_FRESH if fresh is None else fresh, 0)
    seed = secrets.randbelow(10**6) if seed is None else whole_number("seed", seed, 0)
    chosen = [each for each in dict.fromkeys(c.operation for c in cases) if each in wanted]

    steps: list[Step] = []
    findings: dict[str, Finding] = {}
    with Implementation(implementation, timeout) as subject:
        for operation in progress(chosen):
            trial, is_lowest = _Trial(subject, operation), operation.part not in findings
            trial.run(each for each in cases if each.operation is operation)
            if fresh and trial.may_go_on and (is_lowest or not trial.failures):
                trial.explore(fresh, seed)
            if trial.failures and is_lowest:
                findings[operation.part] = trial.finding(shrink=case is None)
            steps.append(Step(operation, len(trial.passed), trial.failures, trial.skipped))
    return Report(subject.declared, seed if fresh else None, steps, list(findings.values()))


def _one_case(text: str) -> Case:
    if text.lstrip().startswith("{"):
        try:
            return vectors.solved("given", *parse_request(from_line(text)))
        except SelfsimError as error:
            raise ParameterError(f"The case is not a valid request: {error}") from None
    for case in vectors.stored():
        if case.name == text:
            return case
    raise ParameterError(
        f"There is no vector {text!r}. Give a name such as 'err/by-hand', or a request as JSON."
    )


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

    @property
    def may_go_on(self) -> bool:
        is_declared = self.operation.name in self.subject.declared.operations
        return is_declared and all(failure.kind != "hung" for failure in self.failures)

    def _failure(self, case: Case) -> Failure | None:
        try:
            got = self.subject.ask(self.operation, case.request).answer
        except ImplementationError as error:
            return Failure(case, error.kind, str(error), None)
        precision = self.subject.declared.precision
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

    def finding(self, shrink: bool) -> Finding:
        failure = min(self.failures, key=lambda each: _size(each.case))
        if shrink and self.may_go_on:
            failure = self._shrunk(failure)
        evidence = [(each.case, each.got) for each in self.failures if each.got]
        right = [(case, None) for case in self.passed]
        by_size = sorted([*evidence, *right], key=lambda each: _size(each[0]))
        misreading = diagnose(self.operation, by_size, self.subject.declared.precision)
        return Finding(failure, misreading, self.subject.arguments)
