"""How every kernel is compiled: serial, without the GIL or fastmath, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba import extending

from selfsim_optimized.internals import (
    WITHOUT_COUNTING,
    InnerCompiler,
    KernelCompiler,
    LeanCompiler,
    LeanKernelCompiler,
    cache_on_disk,
)

F = TypeVar("F", bound=Callable[..., Any])

_EVERY = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _EVERY | {"no_cpython_wrapper": True, "pipeline_class": InnerCompiler}
_LEAN = _INNER | WITHOUT_COUNTING | {"pipeline_class": LeanCompiler}


def intrinsic(typer: Callable[..., Any]) -> Callable[..., Any]:
    """A function of kernels that emits LLVM itself. `typer` gives its signature and its emitter."""
    return cast("Callable[..., Any]", extending.intrinsic(typer))


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls. For Ctrl-C, keep calls short or see `stoppable`."""
    compile_ = numba.njit(nogil=True, **_EVERY | {"pipeline_class": KernelCompiler} | options)
    return cast(F, cache_on_disk(compile_(function)))


def bare_kernel(function: F) -> F:
    """A `kernel` that allocates nothing, so it need not count references in its loops."""
    return kernel(function, **WITHOUT_COUNTING)


def lean_kernel(function: F) -> F:
    """A `bare_kernel` whose loops are all in `lean` functions, which compiles faster."""
    return kernel(function, pipeline_class=LeanKernelCompiler, **WITHOUT_COUNTING)


def bare(function: F) -> F:
    """A `bare_kernel` that only kernels call."""
    return cast(F, numba.njit(**WITHOUT_COUNTING, **_INNER)(function))


def inlined(function: F) -> F:
    """Compile a function that only kernels call. Its arguments may be vectors."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))


def lean(function: F) -> F:
    """A `bare` function of scalars, spans and vectors, which compiles in about half the time.

    It may use no array expression or closure, and its loops are not vectorised for it.
    """
    # Without `forceinline`, it would inherit that from the first function that calls it.
    return cast(F, numba.njit(forceinline=False, **_LEAN)(function))


def lean_inlined(function: F) -> F:
    return cast(F, numba.njit(forceinline=True, **_LEAN)(function))


@intrinsic
def settled(_: Any, value: Any) -> Any:
    """settled(f(x)), where f returns None exactly if x is: the result with its own type.

    numba compiles only the branch `x is None` for None, but both branches for anything else.
    """
    kind = value.type if isinstance(value, numba.types.Optional) else value
    return kind(value), lambda context, builder, _, given: context.cast(
        builder, *given, value, kind
    )
