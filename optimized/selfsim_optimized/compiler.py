"""How every kernel is compiled: serial, without the GIL or fastmath, and cached on disk."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from selfsim_optimized.internals import WITHOUT_COUNTING, InnerCompiler, cache_on_disk

F = TypeVar("F", bound=Callable[..., Any])

_EVERY = {"error_model": "numpy", "no_cfunc_wrapper": True}
_INNER = _EVERY | {"no_cpython_wrapper": True, "pipeline_class": InnerCompiler}


def kernel(function: F, **options: bool) -> F:
    """Compile a function that Python calls. For Ctrl-C, keep calls short or see `stoppable`."""
    return cast(F, cache_on_disk(numba.njit(nogil=True, **_EVERY, **options)(function)))


def bare_kernel(function: F) -> F:
    """A `kernel` that allocates nothing, so it need not count references in its loops."""
    return kernel(function, **WITHOUT_COUNTING)


def bare(function: F) -> F:
    """A `bare_kernel` that only kernels call."""
    return cast(F, numba.njit(**WITHOUT_COUNTING, **_INNER)(function))


def inlined(function: F) -> F:
    """Compile a function that only kernels call. Its arguments may be vectors."""
    return cast(F, numba.njit(forceinline=True, **_INNER)(function))
