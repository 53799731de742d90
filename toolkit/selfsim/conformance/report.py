"""What a run found, as text and as JSON."""

import json
import shlex
import textwrap
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_jsonable_python

from selfsim.conformance.child import Kind
from selfsim.conformance.operations import PAPERS, Operation
from selfsim.conformance.sizes import Extent, extent
from selfsim.conformance.timing import Benchmark
from selfsim.conformance.wire import Case, to_line
from selfsim.files import outputs
from selfsim.files.tables import Table
from selfsim.files.writing import StrPath, replacing
from selfsim_spec.conformance import PROTOCOL, VECTORS_VERSION
from selfsim_spec.conformance.messages import PIXEL_TYPES, Array, Declaration, Image, Message
from selfsim_spec.similarity import VARIANTS

REPORT = outputs.marked("a conformance report", (), b'"format": "selfsim conformance report"')
TOO_SLOW = "lack of time"

_HEADINGS: dict[Kind, str] = {
    "wrong": "Difference",
    "failed": "It failed",
    "crashed": "It crashed",
    "hung": "It hung",
    "garbled": "Bad output",
}
_SHOWN_SIDE, _SHOWN_LENGTH = 16, 180


@dataclass(frozen=True)
class Failure:
    case: Case
    kind: Kind
    message: str
    got: Message | None

    def document(self) -> dict[str, Any]:
        about = {"case": self.case.name, "kind": self.kind, "message": self.message}
        answers = {"expected": self.case.expected, "got": self.got}
        return about | {"readings": self.case.readings, "request": self.case.message} | answers


@dataclass(frozen=True)
class Step:
    """The outcome of one operation."""

    operation: Operation
    failures: list[Failure]
    skipped: Counter[str]
    """Cases that were not run, by the reason."""
    passes: list[Case]

    @property
    def passed(self) -> int:
        return len(self.passes)

    @property
    def largest(self) -> Extent | None:
        """Of the cases that passed."""
        return max((extent(case.request) for case in self.passes), default=None)

    @property
    def result(self) -> str:
        return "failed" if self.failures else "passed" if self.passed else "skipped"

    def row(self) -> list[object]:
        kinds = Counter(failure.kind for failure in self.failures)
        result = "FAILED: " + ", ".join(kinds) if kinds else self.result
        counts = self.passed, len(self.failures), self.skipped.total()
        return [
            self.operation.name,
            self.operation.equation,
            *counts,
            str(self.largest or ""),
            result,
        ]


@dataclass(frozen=True)
class Finding:
    """The lowest step of one part that differs, with its smallest failure."""

    failure: Failure
    misreading: str | None
    hint: str | None
    arguments: str | None
    """What names the implementation on the command line, if anything does."""

    @property
    def operation(self) -> Operation:
        return self.failure.case.operation

    @property
    def repeat(self) -> str:
        """The command, or for an object in this process the call, that runs this case alone."""
        case = self.failure.case
        text = case.name if "/" in case.name else to_line(case.message)
        if self.arguments is None:
            return f"selfsim.conformance.check(implementation, case={text!r})"
        return f"selfsim conformance --case {shlex.quote(text)} {self.arguments}"

    def __str__(self) -> str:
        failure, operation = self.failure, self.operation
        entries = {"Input": "\n".join(_described(failure.case.request))}
        if failure.got:
            entries |= {"Expected": _brief(failure.case.expected), "Got": _brief(failure.got)}
        entries[_HEADINGS[failure.kind]] = failure.message
        for heading, text in ("Misreading", self.misreading), ("Hint", self.hint):
            entries |= {heading: textwrap.fill(text, 84)} if text else {}
        entries["Repeat"] = self.repeat
        place = f"{operation.equation} of {PAPERS[operation.part]}"
        lines = [f"Lowest step that differs: {operation.name}, {place}"]
        lines += (
            f"  {heading:<12}" + text.replace("\n", "\n" + " " * 14)
            for heading, text in entries.items()
        )
        return "\n".join(lines)


def _brief(value: object) -> str:
    text = json.dumps(value, default=vars)
    return text if len(text) <= _SHOWN_LENGTH else text[:_SHOWN_LENGTH] + " ..."


def _described(request: Message) -> Iterator[str]:
    arrays = {name: value for name, value in vars(request).items() if isinstance(value, Array)}
    plain = [
        f"{k}={_brief(v)}" for k, v in vars(request).items() if k not in arrays and v is not None
    ]
    yield from textwrap.wrap(", ".join(plain), 84)
    for name, array in arrays.items():
        rows, columns = array.shape
        yield f"{name}: {rows}×{columns} {array.type}"
        if max(array.shape) <= _SHOWN_SIDE * (1 + (max(map(abs, array.data)) < 10)):
            cells = [f"{value:.9g}" for value in array.data]
            width = max(map(len, cells)) + 1
            for start in range(0, len(cells), columns):
                yield " " + "".join(cell.rjust(width) for cell in cells[start : start + columns])


@dataclass(frozen=True, repr=False)
class Report:
    """The result of `check`. It is true if the implementation passed, and prints as a table."""

    declared: Declaration
    seed: int | None
    """Of the fresh cases, if there were any."""
    steps: list[Step]
    findings: list[Finding]
    """One for each part that has a failure."""
    benchmark: Benchmark | None = None

    @property
    def passed(self) -> bool:
        """Something was checked, and nothing failed."""
        timed_wrongly = self.benchmark is not None and not self.benchmark.passed
        return any(step.passed for step in self.steps) and not self.findings and not timed_wrongly

    @property
    def sizes(self) -> dict[str, int]:
        """The side of the largest image that passed, for each variant and each pixel type."""
        largest: dict[str, int] = {}
        for inputs in (vars(case.request) for step in self.steps for case in step.passes):
            if isinstance(image := inputs.get("image"), Image) and "variant" in inputs:
                for name in inputs["variant"], image.type:
                    largest[name] = max(largest.get(name, 0), *image.shape)
        return {name: largest[name] for name in (*VARIANTS, *PIXEL_TYPES) if name in largest}

    def __bool__(self) -> bool:
        return self.passed

    def _declared_steps(self) -> list[Step]:
        return [step for step in self.steps if step.operation.name in self.declared.operations]

    def table(self) -> Table:
        name = self.declared.name or "The implementation"
        title = f"{name}: {self.declared.precision} profile, vectors version {VECTORS_VERSION}"
        title += f", seed {self.seed}" * (self.seed is not None)
        columns = "step", "paper", "passed", "failed", "skipped", "passed up to", "result"
        return Table(title, columns, [step.row() for step in self._declared_steps()])

    def summary(self) -> str:
        """What follows the table."""
        steps, notes = self._declared_steps(), []
        absent = [step.operation.name for step in self.steps if step not in steps]
        reasons = sorted({reason for step in steps for reason in step.skipped})
        sizes = [f"{name} {side} px" for name, side in self.sizes.items()]
        for heading, names in (
            ("Searches passed up to", sizes),
            ("Skipped operations", absent),
            ("Cases skipped for", reasons),
        ):
            if names:
                notes.append(textwrap.fill(f"{heading}: {', '.join(names)}.", 98))
        passed = sum(step.passed for step in steps)
        failed = sum(len(step.failures) for step in steps)
        if failed:
            verdict = f"FAILED: {failed} of {passed + failed} cases."
        elif passed:
            verdict = f"Passed: {passed} case{'s' * (passed > 1)}."
            if late := sum(step.skipped[TOO_SLOW] for step in steps):
                verdict += f" {late} of the largest were not checked: raise the timeout for those."
        else:
            verdict = "FAILED: nothing was checked. Declare the operations and options it needs."
        return "\n\n".join(filter(None, ["\n".join(notes), *map(str, self.findings), verdict]))

    def __repr__(self) -> str:
        return f"{self.table()}\n\n{self.summary()}"

    def document(self) -> dict[str, Any]:
        """The report as JSON values."""
        steps = [
            {
                "operation": step.operation.name,
                "result": step.result,
                "passed": step.passed,
                "skipped": step.skipped,
                "largest": step.largest and step.largest._asdict(),
                "failures": [failure.document() for failure in step.failures],
            }
            for step in self.steps
        ]
        findings = [
            {
                "operation": finding.operation.name,
                "paper": PAPERS[finding.operation.part],
                "equation": finding.operation.equation,
                "misreading": finding.misreading,
                "hint": finding.hint,
                "repeat": finding.repeat,
                **finding.failure.document(),
            }
            for finding in self.findings
        ]
        whole = {
            "format": "selfsim conformance report",
            "protocol": PROTOCOL,
            "vectors_version": VECTORS_VERSION,
            "passed": self.passed,
            "seed": self.seed,
            "declared": self.declared,
            "sizes": self.sizes,
            "findings": findings,
            "steps": steps,
        }
        if self.benchmark is not None:
            timed = self.benchmark.document()
            whole |= {"benchmark": timed["timings"], "conditions": timed["conditions"]}
        plain: dict[str, Any] = to_jsonable_python(whole, inf_nan_mode="null")
        return plain

    def write_json(self, path: StrPath) -> None:
        with replacing(path, REPORT) as file:
            file.write(json.dumps(self.document()).encode() + b"\n")
