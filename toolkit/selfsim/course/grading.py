"""Putting an exercise's cases to a student's function, and saying what went wrong."""

import copy
import json
import textwrap
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np

from selfsim import conformance
from selfsim.course.exercises import EXERCISES, Question
from selfsim_spec.checks import one_of


@dataclass(frozen=True, repr=False)
class Grade:
    """The verdict on one function. It is true if the function passed, and prints its message."""

    passed: bool
    message: str

    def __bool__(self) -> bool:
        return self.passed

    def __repr__(self) -> str:
        return self.message


def grade(function: Callable[..., Any]) -> Grade:
    """Check a lesson's exercise against the reference, from its simplest case to its hardest.

    The function's name says which exercise it is. The first case that fails is shown, with a hint.
    """
    name = one_of("The function's name", getattr(function, "__name__", function), EXERCISES)
    questions = list(EXERCISES[name]())
    for number, question in enumerate(questions, 1):
        try:
            got = function(*copy.deepcopy(list(question.inputs.values())))
        except NotImplementedError:
            return Grade(False, f"{name} is not written yet. Fill it in, and run this again.")
        except Exception as error:
            line = traceback.extract_tb(error.__traceback__)[1:2]
            place = "".join(f" in line {frame.lineno}" for frame in line)
            findings = {"Fault": f"It raised {type(error).__name__}{place}: {error}"}
        else:
            findings = _findings(question, got)
        if findings:
            entries = question.inputs | findings | {"Hint": textwrap.fill(question.hint, 80)}
            lines = [f"{name} fails case {number} of {len(questions)}."]
            lines += (f"  {key:<11}" + _indented(value) for key, value in entries.items())
            return Grade(False, "\n".join(lines))
    return Grade(True, f"{name} is right in all {len(questions)} cases.")


def _findings(question: Question, got: object) -> dict[str, Any]:
    """What to tell about a wrong answer. For a right one there is nothing."""
    if got is None:
        return {"Fault": "It returned nothing. Is a return statement missing?"}
    try:
        numbers = np.asarray(got, dtype=float)
    except (TypeError, ValueError):
        return {"Fault": "It should return a number, or an array or a list of numbers.", "Got": got}
    expected = np.asarray(question.expected, dtype=float)
    if numbers.shape != expected.shape:
        fault: str | None = f"The result has the shape {numbers.shape}, not {expected.shape}."
    elif not np.isfinite(numbers).all():
        fault = "The result holds NaN or infinity. Was something divided by zero?"
    else:
        fault = question.judge(numbers, expected)
    if fault is None:
        return {}
    findings = {"Expected": expected, "Got": numbers, "Fault": fault}
    if misreading := _misreading(question, numbers):
        findings["Perhaps"] = textwrap.fill(misreading, 80)
    return findings


def _misreading(question: Question, got: object) -> str | None:
    """The known misreading of the papers that gives this answer, if the oracle has one."""
    if question.request is None:
        return None
    student = SimpleNamespace(
        **{question.request["op"]: lambda: got}, options={"variant": "any"}, pixel_types=["uint8"]
    )
    case = json.dumps(question.request, default=_on_the_wire)
    return next((each.misreading for each in conformance.check(student, case=case).findings), None)


def _on_the_wire(matrix: Any) -> dict[str, Any]:
    return {"type": matrix.dtype.name, "shape": matrix.shape, "data": matrix.ravel().tolist()}


def _indented(value: object) -> str:
    with np.printoptions(precision=6, suppress=True, threshold=100, edgeitems=3, linewidth=80):
        return str(value).replace("\n", "\n" + " " * 13)
