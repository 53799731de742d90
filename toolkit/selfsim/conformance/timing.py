"""Time an implementation beside both twins, on the same inputs."""

from collections.abc import Iterable, Iterator
from typing import Any

from selfsim.conformance import twins
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.child import ImplementationError
from selfsim.conformance.implementations import (
    DEFAULT_TIMEOUT,
    Implementation,
    Reply,
)
from selfsim.conformance.operations import OPERATIONS, Operation, operation_named
from selfsim.files.tables import Table
from selfsim_spec.conformance.answers import Values
from selfsim_spec.conformance.messages import Array, Message
from selfsim_spec.conformance.requests import Levels, Search
from selfsim_spec.similarity import SimilarityParameters

_REPEATS, _PATIENCE = 5, 1.0
"""The best of up to so many runs counts. No more are started after so many seconds."""

COLUMNS = "step", "input", "yours ms", "optimized ms", "reference ms", "optimized / yours", "timed"


def benchmark(
    implementation: object,
    *,
    operations: Iterable[str] | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Table:
    """A row for each costly operation that is declared. The arguments are those of `check`.

    Raises `ImplementationError` if an answer is wrong, since its time would mean nothing.
    """
    wanted = {operation_named(name).name for name in operations or OPERATIONS}
    with Implementation(implementation, timeout) as subject:
        names = wanted & set(subject.declared.operations)
        names |= {"features"} if "feature" in names else set()
        timed = [each for each in OPERATIONS.values() if each.timed and each.name in names]
        rows = [row for operation in timed for row in _rows(subject, operation)]
    return Table("Time of one answer", COLUMNS, rows)


def _rows(subject: Implementation, operation: Operation) -> Iterator[list[object]]:
    declared = subject.declared
    request = operation.case(Chooser.seeded(operation.name, declared, large=True))
    if declared.lacks(request):
        return
    try:
        yours = _best(subject, operation, request, least=2)
    except ImplementationError as error:
        raise ImplementationError(f"No time for {operation.name}: {error}", error.kind) from None
    with Implementation(twins.optimized) as fast, Implementation(twins.reference) as plain:
        optimized = _best(fast, operation, request, least=2)
        reference = _best(plain, operation, request, least=1)
    if wrong := operation.difference(request, reference.answer, yours.answer, declared.precision):
        message = f"{operation.name} is wrong on the benchmark's {_size(request)} input: {wrong}."
        raise ImplementationError(message, "wrong")
    times = [float(f"{1000 * each.seconds:.3g}") for each in (yours, optimized, reference)]
    ratio = float(f"{optimized.seconds / yours.seconds:.3g}") if yours.seconds else None
    how = "by itself" if yours.self_timed else "with JSON"
    yield [operation.name, _size(request), *times, ratio, how]


def _best(subject: Implementation, operation: Operation, request: Message, least: int) -> Reply:
    """A first run may compile or warm a cache, so most get two at `least`."""
    replies: list[Reply] = []
    while len(replies) < least or (
        len(replies) < _REPEATS and sum(each.seconds for each in replies[least - 1 :]) < _PATIENCE
    ):
        if isinstance(request, Levels) and "features" not in subject.declared.operations:
            replies.append(_level_by_level(subject, request))
        else:
            replies.append(subject.ask(operation, request))
    return min(replies, key=lambda each: each.seconds)


def _level_by_level(subject: Implementation, request: Levels) -> Reply:
    """The twins find all features in one call, so one that gives a C_ij is asked for each."""
    shared: dict[str, Any] = {k: v for k, v in vars(request).items() if not k.endswith("_level")}
    levels = SimilarityParameters(request.min_level, request.max_level).levels
    replies = [
        subject.ask(OPERATIONS["feature"], Search(**shared, i=i, j=j))
        for i, j in levels(request.image.shape[0])
    ]
    values = Values(values=[vars(each.answer)["value"] for each in replies])
    return Reply(values, sum(each.seconds for each in replies), replies[0].self_timed)


def _size(request: Message) -> str:
    inputs = vars(request)
    if "count" in inputs:
        return f"{inputs['count']} points"
    shapes = [value.shape for value in inputs.values() if isinstance(value, Array)]
    return "{}×{}".format(*inputs.get("canvas") or max(shapes))
