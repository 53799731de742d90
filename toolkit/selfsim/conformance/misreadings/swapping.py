"""A misreading is a private copy of the reference, in which one function is replaced.

The reference's modules are run again into namespaces of their own. Nothing that others use is
changed, so any number of copies can work at once, beside the real one.
"""

import builtins
import threading
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from importlib.util import find_spec, module_from_spec
from types import ModuleType
from typing import Any, TypeAlias, TypeVar, cast

import selfsim_reference
from selfsim.backends import Backend
from selfsim.conformance.twins import Twin

T = TypeVar("T")

Swaps: TypeAlias = Mapping[Callable[..., Any], Callable[..., Any]]
"""What replaces each function. It is called with the right function, and then its arguments."""


class _SwappedReference:
    def __init__(self, swaps: Swaps) -> None:
        self._swaps = swaps
        self._modules: dict[str, ModuleType] = {}

    def module(self, name: str) -> ModuleType:
        """The copy of one of the reference's modules."""
        if name not in self._modules:
            spec = find_spec(name)
            assert spec
            assert spec.loader
            module = self._modules[name] = module_from_spec(spec)
            vars(module)["__builtins__"] = vars(builtins) | {"__import__": self._import}
            spec.loader.exec_module(module)
            for right, wrong in self._swaps.items():
                if right.__module__ == name:
                    setattr(module, right.__name__, partial(wrong, getattr(module, right.__name__)))
        return self._modules[name]

    def _import(
        self,
        name: str,
        outer: Any = None,
        inner: Any = None,
        names: Sequence[str] = (),
        up: int = 0,
    ) -> ModuleType:
        real = __import__(name, outer, inner, names, up)
        if not real.__name__.startswith(selfsim_reference.__name__):
            return real
        module = self.module(real.__name__)
        for each in names or ():
            if not hasattr(module, each):
                setattr(module, each, self.module(f"{real.__name__}.{each}"))
        return module


class Misreading(Twin):
    """The reference with one slip. A swap names one of its functions, or a method of `Twin`."""

    def __init__(self, message: str, swaps: Swaps) -> None:
        super().__init__("reference")
        self.message, self.swaps = " ".join(message.split()), swaps
        self._reference, self._loading = _SwappedReference(swaps), threading.Lock()
        for right, wrong in swaps.items():
            if right.__module__ == Twin.__module__:
                setattr(self, right.__name__, partial(wrong, getattr(self, right.__name__)))

    def _twin(self, area: Callable[[Backend], T]) -> T:
        with self._loading:
            return cast(
                "T", self._reference.module(cast("ModuleType", area(self.backend)).__name__)
            )


def instead_of(
    function: Callable[..., Any], also: Swaps | None = None
) -> Callable[[Callable[..., Any]], Misreading]:
    """Make a misreading of a wrong function, whose docstring is what the user is told."""

    def misreading(wrong: Callable[..., Any]) -> Misreading:
        return Misreading(wrong.__doc__ or wrong.__name__, {function: wrong, **(also or {})})

    return misreading
