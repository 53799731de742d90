"""Working memory for kernels: spans, cut from an arena that the caller allocates.

A span is a bare pointer, so it is quicker than an array to pass, to index and to compile. It
supports `span[i]`, and `span + n` for the span that starts n elements later. Under
NUMBA_BOUNDSCHECK=1 it also carries its length, and every access is checked, by vectors too.
"""

import operator
from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model, type_callable

from selfsim_optimized.compiler import intrinsic, lean, lean_inlined
from selfsim_spec.arrays import Ints

Span = Any
"""The annotation of a span inside a kernel."""

SPARE = 128
"""So many bytes follow each span from an arena, for the last vector to run into."""

_CHECKED = bool(numba.config.BOUNDSCHECK)
_USED, _SIZE, _HEADER = 0, 1, 8


class _Span(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Span({dtype})")


@register_model(_Span)
class _SpanModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, span: _Span) -> None:
        pointer = manager.lookup(span.dtype).get_data_type().as_pointer()
        checked = ir.LiteralStructType([pointer, ir.IntType(64)])
        super().__init__(manager, span, checked if _CHECKED else pointer)


def _opened(context: Any, builder: Any, kind: Any, value: Any) -> tuple[Any, Any]:
    """The first element's address and, if known, the length of a span or a contiguous array."""
    if isinstance(kind, types.Array):
        array = context.make_array(kind)(context, builder, value)
        return array.data, array.nitems
    if _CHECKED:
        return builder.extract_value(value, 0), builder.extract_value(value, 1)
    return value, None


def _closed(context: Any, builder: Any, kind: _Span, start: Any, length: Any) -> Any:
    start = builder.bitcast(start, context.get_data_type(kind.dtype).as_pointer())
    if not _CHECKED:
        return start
    both = builder.insert_value(context.get_value_type(kind)(None), start, 0)
    return builder.insert_value(both, length, 1)


def address(context: Any, builder: Any, signature: Any, values: Any, count: int = 1) -> Any:
    """For intrinsics whose first arguments are a span or an array, and an offset into it."""
    start, length = _opened(context, builder, signature.args[0], values[0])
    at = context.cast(builder, values[1], signature.args[1], types.int64)
    if _CHECKED:
        past = builder.icmp_signed(">", builder.add(at, at.type(count)), length)
        with builder.if_then(builder.or_(past, builder.icmp_signed("<", at, at.type(0)))):
            context.call_conv.return_user_exc(builder, IndexError, ("outside a span",))
    return builder.gep(start, [at], source_etype=context.get_data_type(signature.args[0].dtype))


@intrinsic
def span(_: Any, array: Any) -> Any:
    """span(array): all of a C-contiguous array, which the caller keeps alive."""
    kind = _Span(array.dtype)
    return kind(array), lambda c, ll, _, values: _closed(
        c, ll, kind, *_opened(c, ll, array, *values)
    )


@intrinsic
def _first(_: Any, words: Any, count: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, _ = _opened(context, builder, words, values[0])
        return _closed(context, builder, words, start, values[1])

    return words(words, types.int64), emit


@intrinsic
def retyped(_: Any, words: Any, dtype: Any) -> Any:
    """retyped(span, np.uint8): the same memory as a narrower type."""
    kind = _Span(dtype.instance_type)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        start, length = _opened(context, builder, words, values[0])
        if _CHECKED:
            length = builder.mul(length, length.type(words.dtype.bitwidth // kind.dtype.bitwidth))
        return _closed(context, builder, kind, start, length)

    return kind(words, dtype), emit


@intrinsic
def claim(_: Any, counters: Any, at: Any) -> Any:
    """claim(counters, at): the counter's value, which goes up by one. Threads may share it."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        counter = address(context, builder, signature, values)
        return builder.atomic_rmw("add", counter, ir.IntType(64)(1), "monotonic")

    return types.int64(counters, at), emit


def _if_span(result: Any) -> Any:
    return lambda _: lambda a, b: result(a) if isinstance(a, _Span) else None


type_callable(operator.getitem)(_if_span(lambda a: a.dtype))
type_callable(operator.add)(_if_span(lambda a: a))
type_callable(operator.setitem)(
    lambda _: lambda a, at, value: types.none if isinstance(a, _Span) else None
)


def _get(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    model = context.data_model_manager[signature.return_type]
    at = address(context, builder, signature, values)
    return model.from_data(builder, builder.load(at, typ=model.get_data_type()))


def _set(context: Any, builder: Any, signature: Any, values: Any) -> None:
    value = context.cast(builder, values[2], signature.args[2], signature.args[0].dtype)
    builder.store(value, address(context, builder, signature, values))


def _later(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind, skipped = (
        signature.args[0],
        context.cast(builder, values[1], signature.args[1], types.int64),
    )
    length = (
        builder.sub(_opened(context, builder, kind, values[0])[1], skipped) if _CHECKED else None
    )
    return _closed(context, builder, kind, address(context, builder, signature, values, 0), length)


lower_builtin(operator.getitem, _Span, types.Integer)(_get)
lower_builtin(operator.setitem, _Span, types.Integer, types.Any)(_set)
lower_builtin(operator.add, _Span, types.Integer)(_later)


def new_arena(words: int) -> Ints:
    """Room for so many 8-byte words. Pages that are never used cost nothing."""
    return np.empty(words + 2 * _HEADER, np.int64)


@lean_inlined
def open_arena(memory: Ints) -> Span:
    """The arena in this memory, with nothing taken. Every span will start on a cache line."""
    arena = span(memory)
    arena[_USED], arena[_SIZE] = _HEADER + (-np.int64(memory.ctypes.data) & 63) // 8, memory.size
    return arena


@lean_inlined
def used(arena: Span) -> int:
    return int(arena[_USED])


@lean_inlined
def give_back(arena: Span, mark: int) -> None:
    """Free all that was taken since `used` gave this mark."""
    arena[_USED] = mark


@lean
def longs(arena: Span, count: int) -> Span:
    """A new span of int64, not cleared."""
    at, words = arena[_USED], count + SPARE // 8 + 7 & -8
    if at + words > arena[_SIZE]:
        raise MemoryError("the arena is too small")
    arena[_USED] = at + words
    return _first(arena + at, words)


@lean_inlined
def doubles(arena: Span, count: int) -> Span:
    return retyped(longs(arena, count), np.float64)


@lean_inlined
def singles(arena: Span, count: int) -> Span:
    return retyped(longs(arena, count + 1 >> 1), np.float32)


@lean_inlined
def ints(arena: Span, count: int) -> Span:
    return retyped(longs(arena, count + 1 >> 1), np.int32)
