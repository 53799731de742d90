"""The implementation on trial: a command, the name of a Python object, or the object itself."""

import os
import shlex
import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from typing import Any, Self

import numpy as np

from selfsim.conformance import serving
from selfsim.conformance.child import Child, ImplementationError
from selfsim.conformance.operations import OPTIONS, Operation, operation_named
from selfsim.conformance.wire import from_line, parse, parse_answer, to_line
from selfsim_spec.checks import one_of, real_number
from selfsim_spec.conformance import PROTOCOL
from selfsim_spec.conformance.messages import Declaration, Message
from selfsim_spec.errors import ParameterError

DEFAULT_TIMEOUT = 30.0
NOT_FINITE = "is NaN, infinite or null, and no right answer is"
_START_UP = 10.0
"""The seconds that `hello` may take at least, however short the timeout."""


@dataclass(frozen=True)
class Reply:
    answer: Message
    seconds: float
    self_timed: bool
    """If not, `seconds` includes reading and writing the JSON."""


class Implementation:
    """Asks questions. A child that crashes, hangs or garbles one is started again for the next."""

    def __init__(
        self, subject: object, timeout: float = DEFAULT_TIMEOUT, threads: int | None = None
    ) -> None:
        self._subject, self._threads, self._ids = subject, threads, count()
        self.timeout = real_number("timeout", timeout, positive=True)
        self._child: Child | None = None
        self._command: list[str] | None = None
        self.arguments: str | None = None
        """What names it after `selfsim conformance`."""
        if isinstance(subject, str):
            self._command = [sys.executable, "-m", serving.__name__, subject]
            self.arguments = shlex.join(["--module", subject])
        elif isinstance(subject, list | tuple | os.PathLike):
            words = [subject] if isinstance(subject, os.PathLike) else subject
            if not words:
                raise ParameterError("The command is empty. Give a program and its arguments.")
            self._command = list(map(str, words))
            self.arguments = shlex.join(["--", *self._command])

    def __enter__(self) -> Self:
        try:
            self.declared = self._greet()
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, error: object, *details: object) -> None:
        self._stop(politely=error is None)

    def _stop(self, politely: bool = False) -> None:
        if self._child is not None:
            self._child.close(politely)
        self._child = None

    def _greet(self) -> Declaration:
        if self._command is not None:
            self._child = Child(self._command, self._threads)
        try:
            hello = {"op": "hello", "protocol": PROTOCOL}
            document = self._exchange(hello, max(self.timeout, _START_UP))
            return checked_declaration(document)
        except (ImplementationError, ParameterError) as error:
            self._stop()
            kind = error.kind if isinstance(error, ImplementationError) else "garbled"
            raise ImplementationError(f"No usable answer to hello: {error}", kind) from None

    def _exchange(self, request: dict[str, Any], timeout: float) -> dict[str, Any]:
        number = next(self._ids)
        line = to_line({"id": number, **request})
        start = time.perf_counter()
        if self._child is None:
            line = serving.respond(self._subject, line)
        else:
            line = self._child.exchange(line, timeout)
        self._round_trip = time.perf_counter() - start
        try:
            document = from_line(line)
            if document.pop("id", None) != number:
                raise ParameterError(f'it lacks "id": {number}')
        except ParameterError as error:
            raise ImplementationError(
                f"it wrote {line.strip()[:120]!r}, but {error}. "
                "Standard output is for answers, one a line, and standard error for all else.",
                "garbled",
            ) from None
        if "failure" in document:
            raise ImplementationError(str(document["failure"])[:2000], "failed")
        return document

    def ask(self, operation: Operation, request: Message) -> Reply:
        """Raises `ImplementationError` if no answer of the right form comes."""
        try:
            if self._command is not None and self._child is None:
                self._greet()
            document = self._exchange({"op": operation.name, **vars(request)}, self.timeout)
        except ImplementationError as error:
            if error.kind != "failed":
                self._stop()
            raise
        for name, value in document.items():
            if name != "seconds" and (place := _first_not_finite(value)) is not None:
                where = f"[{place}]" * isinstance(value, list)
                raise ImplementationError(f"{name}{where} {NOT_FINITE}", "wrong")
        try:
            seconds = document.pop("seconds", None)
            spent = self._round_trip if seconds is None else real_number("seconds", seconds)
            return Reply(parse_answer(operation.answer, document), spent, seconds is not None)
        except ParameterError as error:
            raise ImplementationError(
                f"the answer has the wrong form: {error}", "garbled"
            ) from None


def _first_not_finite(value: object) -> int | None:
    """MATLAB and JavaScript write NaN as null."""
    with suppress(TypeError, ValueError, OverflowError):  # the check of its form says what it is
        return next(iter(np.flatnonzero(~np.isfinite(np.array(value, float))).tolist()), None)
    return None


def checked_declaration(document: dict[str, Any]) -> Declaration:
    """A misspelt name would otherwise leave its cases skipped."""
    declared = parse_answer(Declaration, document)
    for name in declared.operations:
        operation_named(name)
    for name, values in declared.options.items():
        kind = OPTIONS[one_of("An option", name, OPTIONS)]
        if values != "any":
            try:
                declared.options[name] = [parse(kind, value) for value in values]
            except ParameterError as error:
                raise ParameterError(f"options.{name}: {error}") from None
    if not declared.pixel_types or [] in declared.options.values():
        raise ParameterError("a list of pixel types or of an option's values is empty")
    return declared
