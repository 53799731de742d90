"""Checks of single options. Each returns the plain Python value or raises `ParameterError`."""

import math
import os
import reprlib
from collections.abc import Collection
from contextlib import suppress
from numbers import Integral, Real
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from selfsim_spec.errors import ParameterError

T = TypeVar("T")

# The built-in types come first, since the abstract ones are slow to test for.
_WHOLE, _REAL = (int, Integral), (float, Real)


def whole_number(name: str, value: object, low: int, high: float = math.inf) -> int:
    """An integer from `low` to `high`, both included."""
    if isinstance(value, _WHOLE) and not isinstance(value, bool) and low <= int(value) <= high:
        return int(value)
    span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
    raise ParameterError(f"{name} must be a whole number {span}, not {value!r}.")


def real_number(name: str, value: object, *, positive: bool = False, finite: bool = True) -> float:
    """A number that is not negative, or is above zero if `positive`."""
    if isinstance(value, _REAL) and not isinstance(value, bool):
        number = float(value)
        if (number > 0 if positive else number >= 0) and (math.isfinite(number) or not finite):
            return number
    kind = "a finite number" if finite else "a number"
    span = "above 0" if positive else "of 0 or more"
    raise ParameterError(f"{name} must be {kind} {span}, not {value!r}.")


def flag(name: str, value: object) -> bool:
    """True or False, and nothing that merely converts to one."""
    if isinstance(value, bool | np.bool_):
        return bool(value)
    raise ParameterError(f"{name} must be True or False, not {value!r}.")


def file_path(name: str, value: object) -> Path:
    """Text or a path that could name a file."""
    if isinstance(value, str | os.PathLike) and isinstance(text := os.fspath(value), str):
        with suppress(UnicodeError):
            if text and b"\0" not in os.fsencode(text):
                return Path(text)
    raise ParameterError(f"{name} must be the name of a file, not {reprlib.repr(value)}.")


def one_of(name: str, value: object, choices: Collection[T]) -> T:
    """The choice that equals `value`."""
    is_plain = value is None or isinstance(value, str) or np.isscalar(value)
    for choice in choices:
        if is_plain and value == choice:
            return choice
    raise ParameterError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")


def listed(given: Any) -> list[Any]:
    """The values of an option that takes one or many."""
    return list(given) if np.iterable(given) and not isinstance(given, str | bytes) else [given]
