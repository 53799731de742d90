"""The fixed cases: reading and making them.

`python -m selfsim.conformance.vectors [OPERATION...]` writes the small ones again from the
reference, and the large ones that are new, that have changed or whose operation is named.
"""

import json
import lzma
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from selfsim.conformance.cases import large
from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.cases.readings import pins
from selfsim.conformance.judges.windows import Answers, fields_of
from selfsim.conformance.operations import OPERATIONS, OPTIONS, Operation, operation_named
from selfsim.conformance.serving import answer_of
from selfsim.conformance.sizes import effort
from selfsim.conformance.twins import reference
from selfsim.conformance.wire import Case, parse, parse_request, to_line
from selfsim_runtime.progress import track
from selfsim_spec.conformance import PROTOCOL, VECTORS_VERSION
from selfsim_spec.conformance.messages import PIXEL_TYPES, Declaration, Image, Message, defaults

STORED = files("selfsim_spec.conformance") / "vectors.json"
STORED_LARGE = files("selfsim_spec.conformance") / "large.jsonl.xz"
"""More cases, one a line. They share a few images, so compression keeps them small."""

EVERYTHING = Declaration(
    operations=list(OPERATIONS),
    options=dict.fromkeys(OPTIONS, "any"),
    pixel_types=[*PIXEL_TYPES],
    no_data=True,
)


def solved(name: str, operation: Operation, request: Message, *readings: int) -> Case:
    """A case with the reference's answer."""
    return Case(name, operation, request, answer_of(reference, operation, request), readings)


def _case(entry: dict[str, Any], is_large: bool = False) -> Case:
    operation, request = parse_request(entry["request"])
    answer = parse(operation.answer, entry["answer"])
    return Case(entry["name"], operation, request, answer, tuple(entry["readings"]), is_large)


@cache
def stored() -> tuple[Case, ...]:
    """The small vectors."""
    return tuple(map(_case, json.loads(STORED.read_bytes())["cases"]))


@cache
def _large_lines() -> dict[str, str]:
    lines = lzma.decompress(STORED_LARGE.read_bytes()).decode().splitlines()
    return {line.split('"', 4)[3]: line for line in lines}


def large_names(operation: Operation) -> list[str]:
    """The names of an operation's large vectors, the quickest first."""
    return [name for name in _large_lines() if name.startswith(f"{operation.name}/")]


def named(name: str) -> Case | None:
    if name in _large_lines():
        return _case(json.loads(_large_lines()[name]), is_large=True)
    return next((case for case in stored() if case.name == name), None)


def large_text() -> str:
    """The large vectors, in the form of `vectors.json`."""
    return _text(_large_lines().values())


def _families(operation: Operation) -> Iterator[tuple[str, int, dict[str, Any]]]:
    """Each option and pixel type also varies alone, so that a partial implementation gets cases."""
    weight, options = operation.weight, defaults(operation.request)
    yield "default", weight, {}
    for name in options:
        count = weight if name == "variant" else -(-weight // 4)
        yield name, count, {"options": {name: "any"}}
    example = operation.case(Chooser.seeded("", EVERYTHING))
    if any(isinstance(value, Image) for value in vars(example).values()):
        yield from ((each, -(-weight // 8), {"pixel_types": [each]}) for each in PIXEL_TYPES[1:])
    if len(options) > 1:
        yield "mixed", weight // 2, vars(EVERYTHING)


def requests(operation: Operation) -> Iterator[tuple[str, Message, tuple[int, ...]]]:
    """The name, request and readings of each vector of an operation."""
    for name, readings, of, inputs in pins():
        if of == operation.name:
            yield f"{of}/{name}", parse(operation.request, to_jsonable_python(inputs)), readings
    for family, count, declares in _families(operation):
        declared = Declaration(**{"operations": [], **declares})
        for number in range(count):
            name, turn = (
                f"{operation.name}/{family}-{number + 1}",
                None if family == "mixed" else number,
            )
            yield name, operation.case(Chooser.seeded(name, declared, turn=turn)), ()


def _entry(case: Case) -> dict[str, Any]:
    expected = fields_of(case.expected)
    windows = case.operation.judge(case.request, Answers(expected, expected, "float64"))
    room = {each.name: np.max(np.subtract(each.high, each.expected), initial=0) for each in windows}
    return {
        "name": case.name,
        "readings": case.readings,
        "request": case.message,
        "answer": case.expected,
        "tolerance": {name: float(f"{room[name]:.3g}") for name in expected if name in room},
    }


def _text(lines: Iterable[str]) -> str:
    head = {
        "format": "selfsim conformance vectors",
        "version": VECTORS_VERSION,
        "protocol": PROTOCOL,
    }
    return to_line(head)[:-1] + ',"cases":[\n' + ",\n".join(lines) + "\n]}\n"


def large_requests() -> list[tuple[str, Operation, Message]]:
    """By operation, and then with the quickest first, so that slow code gets as far as it can."""
    found = [
        (f"{of}/{name}", OPERATIONS[of], parse(OPERATIONS[of].request, to_jsonable_python(inputs)))
        for name, _, of, inputs in large.pins()
    ]
    return sorted(found, key=lambda each: (list(OPERATIONS).index(each[1].name), effort(each[2])))


def write(again: Sequence[str]) -> None:
    small = (
        to_line(_entry(solved(name, operation, request, *readings)))
        for operation in OPERATIONS.values()
        for name, request, readings in requests(operation)
    )
    Path(str(STORED)).write_text(_text(small))
    stored.cache_clear()
    lines = []
    for name, operation, request in track(large_requests(), "Large vectors"):
        case = named(name)
        if case is None or case.request != request or operation.name in again:
            case = solved(name, operation, request)
        lines.append(to_line(_entry(case)) + "\n")
    Path(str(STORED_LARGE)).write_bytes(lzma.compress("".join(lines).encode(), preset=9))


if __name__ == "__main__":
    write([operation_named(name).name for name in sys.argv[1:]])
