"""The fixed cases: reading, exporting and making them.

`python -m selfsim.conformance.vectors` writes them again from the reference.
"""

import json
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from pydantic_core import to_jsonable_python

from selfsim.conformance.cases.chooser import Chooser
from selfsim.conformance.cases.readings import pins
from selfsim.conformance.judges.windows import Answers, fields_of
from selfsim.conformance.operations import OPERATIONS, OPTIONS, Operation
from selfsim.conformance.output import write_own
from selfsim.conformance.serving import answer_of
from selfsim.conformance.twins import reference
from selfsim.conformance.wire import Case, parse, parse_request, schema, to_line
from selfsim.files.writing import StrPath
from selfsim_spec.conformance import PROTOCOL, VECTORS_VERSION
from selfsim_spec.conformance.messages import PIXEL_TYPES, Declaration, Image, Message, defaults
from selfsim_spec.errors import FileError

STORED = files("selfsim_spec.conformance") / "vectors.json"

EVERYTHING = Declaration(
    operations=list(OPERATIONS), options=dict.fromkeys(OPTIONS, "any"), pixel_types=[*PIXEL_TYPES]
)


def solved(name: str, operation: Operation, request: Message, *readings: int) -> Case:
    """A case with the reference's answer."""
    return Case(name, operation, request, answer_of(reference, operation, request), readings)


@cache
def stored() -> tuple[Case, ...]:
    """The vectors that come with the package."""
    cases = []
    for entry in json.loads(STORED.read_bytes())["cases"]:
        operation, request = parse_request(entry["request"])
        answer = parse(operation.answer, entry["answer"])
        cases.append(Case(entry["name"], operation, request, answer, tuple(entry["readings"])))
    return tuple(cases)


def export(folder: StrPath) -> list[Path]:
    """Write `vectors.json` and `schema.json` into a folder."""
    contents = {
        Path(folder, "vectors.json"): STORED.read_bytes(),
        Path(folder, "schema.json"): json.dumps(schema(), indent=1).encode() + b"\n",
    }
    try:
        Path(folder).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise FileError(f"Cannot make the folder {folder}: {error.strerror}.") from error
    for path, content in contents.items():
        write_own(path, content)
    return list(contents)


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
            request = parse(operation.request, to_jsonable_python(inputs))
            yield f"{of}/{name}", request, readings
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


def generate() -> str:
    """The text of `vectors.json`, with a case on each line."""
    lines = (
        to_line(_entry(solved(name, operation, request, *readings)))
        for operation in OPERATIONS.values()
        for name, request, readings in requests(operation)
    )
    head = {
        "format": "selfsim conformance vectors",
        "version": VECTORS_VERSION,
        "protocol": PROTOCOL,
    }
    return to_line(head)[:-1] + ',"cases":[\n' + ",\n".join(lines) + "\n]}\n"


if __name__ == "__main__":
    Path(str(STORED)).write_text(generate())
