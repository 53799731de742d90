"""Time the twins and other implementations on the same inputs, and check every answer."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from selfsim.backends import BACKENDS, Backend
from selfsim.conformance.child import ImplementationError
from selfsim.conformance.implementations import DEFAULT_TIMEOUT, Implementation, Reply
from selfsim.conformance.operations import OPERATIONS, Operation
from selfsim.conformance.serving import answer_from, answer_of
from selfsim.conformance.sizes import AFFORDABLE, effort, extent
from selfsim.conformance.timing import Benchmark, Check, Timing, repeat_runs
from selfsim.conformance.twins import Pixels, Twin, reference
from selfsim.conformance.workloads import WORKLOADS, SampleError, Subject
from selfsim.files import read_image
from selfsim_runtime.progress import track
from selfsim_runtime.threads import thread_count
from selfsim_spec.checks import listed, one_of, whole_number
from selfsim_spec.conformance.answers import Values
from selfsim_spec.conformance.messages import Message
from selfsim_spec.conformance.requests import Levels, Search
from selfsim_spec.errors import ParameterError
from selfsim_spec.images import grey_image
from selfsim_spec.similarity import CLASSIFYING, SHIFTING, VARIANTS, SimilarityParameters, Variant

DEFAULT_OPERATIONS = "features", "encode"
"""Without another implementation, the two searches are timed."""
DEFAULT_STAGE, DEFAULT_BOUNDS = 3, (30.0, 12.0, 1.0)
MOST_PIXELS, MOST_POINTS = 4096, 10**7


def benchmark(
    implementation: object = None,
    *,
    operations: Iterable[str] | str | None = None,
    sizes: Iterable[int] | int | None = None,
    variants: Iterable[Variant] | Variant = "pfa",
    threads: Iterable[int] | int | None = None,
    images: Iterable[Any] | str | None = None,
    backends: Iterable[Backend] | Backend = BACKENDS,
    repeats: int | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    keep_going: bool = False,
    **options: Any,
) -> Benchmark:
    """Time both twins, and any other implementations beside them. Every answer is checked.

    Args:
        implementation: As for `check`, or a dict of several by name.
        operations: By default, those that the implementations have, or else the two searches.
        sizes: Sides of images, or numbers of points. Each operation has its own default.
        variants: Of the similarity features.
        threads: How many to allow, in turn. By default, all cores.
        images: Files, or a dict of arrays by name, in place of generated inputs.
        backends: The twins to time.
        repeats: Runs for each timing. By default, as many as suit its length.
        timeout: The seconds that a program may take over one answer.
        keep_going: List a wrong answer without a time, and do not raise `ImplementationError`.
        options: Of `similarity_features`, such as `stage`, `bounds` or `acceptable_error`.
    """
    counts = [whole_number("threads", each, 1, 1024) for each in _several(threads)]
    twins = [one_of("backend", each, BACKENDS) for each in _several(backends)]
    repeats = None if repeats is None else whole_number("repeats", repeats, 1)
    searches = _searches(
        [one_of("variant", each, VARIANTS) for each in _several(variants)], options
    )
    names = _timed_names(_several(operations))
    pictures, timings = _read(images), []
    with ExitStack() as stack:
        others = list(_others(implementation, counts, timeout, stack))
        entrants, limits = list(others), {reference.backend: AFFORDABLE}
        for each, count in product(twins, counts or [thread_count(None)]):
            subject = stack.enter_context(Implementation(Twin(each, count)))
            entrants.append(_Entrant(each, subject, count, limits.get(each, np.inf)))
        if not names:
            known = (name for name in WORKLOADS if any(each.has(name) for each in others))
            names = list(known if others else DEFAULT_OPERATIONS)
            names = [name for name in names if WORKLOADS[name].takes_images or not pictures]
        tasks = [
            task
            for name in dict.fromkeys(names)
            for task in _tasks(name, _several(sizes), pictures, searches)
        ]
        for task, entrant in track(list(product(tasks, entrants)), "Timing"):
            timing = entrant.time(task, repeats)
            if task is tasks[-1] and entrant in others and not entrant.was_timed:
                fate: Check = "wrong" if timing.checked == "wrong" else "failed"
                timing = replace(timing, checked=fate, note=timing.note or "It was never in time.")
            if timing.checked in ("wrong", "failed") and not keep_going:
                raise ImplementationError(f"{entrant.name}: {timing.note}", timing.checked)
            timings.append(timing)
    return Benchmark(timings)


def _several(given: Any) -> list[Any]:
    return [] if given is None else list(dict.fromkeys(listed(given)))


def _timed_names(asked: list[str]) -> list[str]:
    """The list may be one for `check`, so steps that are too quick to time are passed over."""
    names = ["features" if each == "feature" else each for each in asked]
    timed = [each for each in names if each in WORKLOADS or each not in OPERATIONS]
    return [one_of("A timed operation", each, WORKLOADS) for each in timed or names]


def _searches(variants: list[Variant], options: dict[str, Any]) -> list[SimilarityParameters]:
    """Each variant with the stage and the bounds if it uses them."""
    for name in options:
        one_of(
            "An option", name, [each for each in vars(SimilarityParameters()) if each != "variant"]
        )
    found: list[dict[str, Any]] = [options | {"variant": each} for each in variants]
    for name, users, default in (
        ("stage", SHIFTING, DEFAULT_STAGE),
        ("bounds", CLASSIFYING, DEFAULT_BOUNDS),
    ):
        if set(variants) & set(users):
            given = default if options.get(name) is None else options[name]
            found = [each | {name: given if each["variant"] in users else None} for each in found]
    return [SimilarityParameters(**each) for each in found]


def _read(images: Any) -> dict[str, Pixels]:
    if isinstance(images, np.ndarray):
        images = {"image": images}
    if not isinstance(images, Mapping):
        paths = _several(images)
        are_distinct = len({Path(each).name for each in paths}) == len(paths)
        images = {Path(p).name if are_distinct else str(p): read_image(p) for p in paths}
    for each in images.values():
        grey_image(each)
    return {name: np.asarray(each) for name, each in images.items()}


@dataclass
class _Task:
    operation: Operation
    input: str
    subject: Subject

    def __post_init__(self) -> None:
        self.request = WORKLOADS[self.operation.name].request(self.subject)

    @cached_property
    def expected(self) -> tuple[Message, Check]:
        sampled = WORKLOADS[self.operation.name].sampled
        if sampled is None or effort(self.request) <= AFFORDABLE:
            return answer_of(reference, self.operation, self.request), "reference"
        try:
            return answer_from(self.operation, sampled(self.request)), "sampled"
        except SampleError as error:
            raise ImplementationError(f"the twins differ on {error}", "wrong") from None


def _tasks(
    name: str, sizes: list[int], images: dict[str, Pixels], searches: list[SimilarityParameters]
) -> Iterator[_Task]:
    workload, operation = WORKLOADS[name], OPERATIONS[name]
    if images and not workload.takes_images:
        raise ParameterError(f"{name} takes no image. Time it in a run of its own.")
    most = MOST_POINTS if operation.part == "ifs" else MOST_PIXELS
    sizes = sorted(whole_number(f"A size for {name}", each, 4, most) for each in sizes)
    inputs: Mapping[str, Pixels | None] = images or {workload.generated: None}
    for (label, pixels), options in product(inputs.items(), searches):
        if options is not searches[0] and operation.part != "similarity":
            continue
        room = most if pixels is None or operation.part == "shapes" else min(pixels.shape)
        chosen = sizes or [each for each in workload.sizes if each <= room] or workload.sizes[:1]
        if chosen[-1] > room:
            raise ParameterError(f"{label} has no square of {chosen[-1]} px. Give a smaller size.")
        for size in chosen if len(workload.sizes) > 1 else workload.sizes:
            yield _Task(operation, label, Subject(size, pixels, options))


@dataclass(eq=False)
class _Entrant:
    """An implementation with one number of threads."""

    name: str
    subject: Implementation
    threads: int | None
    limit: float = np.inf
    """The most `effort` that it is asked for."""
    was_timed: bool = False
    _timed_out: dict[str, float] = field(default_factory=dict)

    def has(self, operation: str) -> bool:
        declared = self.subject.declared.operations
        return operation in declared or (operation == "features" and "feature" in declared)

    def _ask(self, operation: Operation, request: Message) -> Reply:
        """One that gives only a single C_ij is asked for each in turn."""
        if not isinstance(request, Levels) or operation.name in self.subject.declared.operations:
            return self.subject.ask(operation, request)
        shared: dict[str, Any] = {k: v for k, v in vars(request).items() if "_level" not in k}
        replies = [
            self.subject.ask(OPERATIONS["feature"], Search(**shared, i=i, j=j))
            for i, j in SimilarityParameters.among(vars(request)).levels(request.image.shape[0])
        ]
        values = Values(values=[vars(each.answer)["value"] for each in replies])
        return Reply(values, sum(each.seconds for each in replies), replies[0].self_timed)

    def time(self, task: _Task, repeats: int | None) -> Timing:
        operation, request, declared = task.operation, task.request, self.subject.declared
        size, variant = extent(request), vars(request).get("variant")
        timing = Timing(
            operation.name, task.input, size.number, self.name, (), variant, self.threads
        )
        timing = replace(timing, unit=size.unit)
        if lacking := declared.lacks(request) if self.has(operation.name) else operation.name:
            return replace(timing, note=f"It was not asked what it does not declare: {lacking}.")
        if effort(request) > self._timed_out.get(operation.name, self.limit):
            return replace(timing, checked="too slow")
        right: list[Reply] = []

        def run() -> float:
            reply = self._ask(operation, request)
            if not right or reply.answer != right[0].answer:
                expected = task.expected[0]
                if wrong := operation.difference(
                    request, expected, reply.answer, declared.precision
                ):
                    raise ImplementationError(wrong, "wrong")
                right[:] = [reply]
            return reply.seconds

        try:
            seconds = repeat_runs(run, repeats)
        except ImplementationError as error:
            if error.kind == "hung":
                self._timed_out[operation.name] = effort(request)
                return replace(timing, checked="too slow", note=f"{operation.name}: {error}")
            fate: Check = "wrong" if error.kind == "wrong" else "failed"
            verb = "is wrong" if fate == "wrong" else "failed"
            note = f"{operation.name} {verb} on the benchmark's {task.input} at {size}: {error}."
            return replace(timing, checked=fate, note=note)
        notes = {
            'Its times include the JSON. Answer with "seconds".': not right[0].self_timed,
            "It was asked for each C_ij in turn, so it could share no work between them.": (
                operation.name not in declared.operations
            ),
        }
        self.was_timed, note = True, " ".join(filter(notes.get, notes))
        return replace(timing, seconds=seconds, checked=task.expected[1], note=note)


def _others(
    given: object, counts: list[int], timeout: float, stack: ExitStack
) -> Iterator[_Entrant]:
    """A program is started once for each number of threads. An object has its own."""
    named = given if isinstance(given, Mapping) else {} if given is None else {"": given}
    for name, each in named.items():
        is_program = isinstance(each, str | list | tuple | os.PathLike)
        for count in (counts or [thread_count(None)]) if is_program else [None]:
            subject = stack.enter_context(Implementation(each, timeout, count))
            yield _Entrant(name or subject.declared.name or "yours", subject, count)
