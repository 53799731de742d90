"""Messages as JSON, and their schema."""

import json
import re
from copy import deepcopy
from dataclasses import dataclass, field, fields
from functools import cache
from typing import Any, Literal, TypeVar, get_origin

from pydantic import TypeAdapter, ValidationError
from pydantic_core import to_jsonable_python

from selfsim.conformance.operations import OPERATIONS, Operation, operation_named
from selfsim_spec.conformance import PROTOCOL
from selfsim_spec.conformance.messages import Array, Declaration, Message
from selfsim_spec.conformance.requests import Hello
from selfsim_spec.errors import ParameterError

T = TypeVar("T")

_adapter: Any = cache(TypeAdapter)


def to_line(document: object) -> str:
    return json.dumps(document, separators=(",", ":"), default=vars)


_NOT_FINITE = re.compile(r"(?<=[:,\[])\s*[-+]?(nan(\(\w*\))?|inf(inity)?)(?=\s*[,\]}])", re.I)


def from_line(line: str) -> dict[str, Any]:
    """One JSON object. It may hold NaN or infinity, as any language prints them."""
    try:
        document = json.loads(_NOT_FINITE.sub("NaN", line))
    except (json.JSONDecodeError, RecursionError) as error:
        raise ParameterError(f"it is not JSON ({error})") from None
    if not isinstance(document, dict):
        raise ParameterError("it is not a JSON object")
    return document


def parse(kind: type[T], document: object) -> T:
    try:
        parsed: T = _adapter(kind).validate_python(document)
    except ValidationError as error:
        problems = (
            f"{'.'.join(map(str, each['loc']))}: {each['msg']}".lstrip(": ")
            for each in error.errors()[:2]
        )
        text = "; ".join(problems).replace("Unexpected keyword argument", "Unknown key")
        raise ParameterError(text.rstrip(".")) from None
    return parsed


def parse_answer(kind: type[T], document: dict[str, Any]) -> T:
    """A list of one may come as the bare value, which is how MATLAB writes it."""
    lists = {each.name for each in fields(kind) if get_origin(each.type) is list}  # type: ignore[arg-type]
    bare = {k: [v] for k, v in document.items() if k in lists and not isinstance(v, list)}
    return parse(kind, document | bare)


def inputs_of(request: Message) -> dict[str, Any]:
    """The fields as a Python function gets them, with NumPy arrays."""
    return {k: v.values if isinstance(v, Array) else deepcopy(v) for k, v in vars(request).items()}


@dataclass(frozen=True)
class Case:
    """A request, with the reference's answer."""

    name: str
    operation: Operation = field(repr=False)
    request: Message
    expected: Message
    readings: tuple[int, ...] = ()
    large: bool = False
    """Whether it is one of the vectors at real sizes."""

    @property
    def inputs(self) -> dict[str, Any]:
        return inputs_of(self.request)

    @property
    def message(self) -> dict[str, Any]:
        """The request as it is sent, without its id."""
        return {"op": self.operation.name, **to_jsonable_python(self.request)}


def parse_request(document: dict[str, Any]) -> tuple[Operation, Message]:
    operation = operation_named(document.get("op"))
    inputs = {key: value for key, value in document.items() if key not in ("id", "op")}
    return operation, parse(operation.request, inputs)


def schema() -> dict[str, Any]:
    """The JSON Schema of every line. `$defs` has `NAME_request` and `NAME_answer` for each."""
    pairs: list[tuple[str, type[Message], type[Message]]] = [("hello", Hello, Declaration)]
    pairs += [(each.name, each.request, each.answer) for each in OPERATIONS.values()]
    lines: Any = _line("failure", Message, {"failure": str})
    for name, request, answer in pairs:
        lines |= _line(f"{name}_request", request, {"op": Literal[name]})
        lines |= _line(f"{name}_answer", answer, {"seconds": float | None}, seconds=None)
    return {
        "title": f"A line of the selfsim conformance protocol, version {PROTOCOL}",
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        **TypeAdapter(lines).json_schema(),
    }


def _line(name: str, base: type[Message], keys: dict[str, Any], **defaults: object) -> type:
    """A message with the keys that surround it on the wire."""
    about = {"__doc__": name.replace("_", " "), "__annotations__": {"id": int, **keys}}
    return type(name, (base,), about | defaults)
