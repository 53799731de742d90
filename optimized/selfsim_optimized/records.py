"""Named tuples that kernels pass by address.

numba copies every field of a tuple into each call. For the large ones of a search, that code is a
good part of what it compiles. A record has the same fields, and cannot change either.
"""

from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_getattr_generic, models, register_model

from selfsim_optimized.compiler import intrinsic, lean_inlined
from selfsim_optimized.memory import Span, address, longs

T = TypeVar("T")

_WORDS = 64
"""The most that a record takes."""


class _Record(types.Type):  # type: ignore[misc]
    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"Record({fields})")


register_model(_Record)(models.OpaqueModel)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = _Record

    def generic_resolve(self, record: _Record, name: str) -> Any:
        return record.fields[record.fields.fields.index(name)]


@lower_getattr_generic(_Record)
def _field(context: Any, builder: Any, record: _Record, start: Any, name: str) -> Any:
    layout, number = context.get_value_type(record.fields), record.fields.fields.index(name)
    at = [ir.IntType(32)(0), ir.IntType(32)(number)]
    field = builder.load(builder.gep(builder.bitcast(start, layout.as_pointer()), at))
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field


@intrinsic
def _write(_: Any, words: Any, at: Any, fields: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        assert context.get_abi_sizeof(values[2].type) <= 8 * _WORDS
        start, pointer = (
            address(context, builder, signature, values),
            context.get_value_type(_Record(fields)),
        )
        builder.store(values[2], builder.bitcast(start, values[2].type.as_pointer()))
        # LLVM is told that the fields never change, so it must take this address for a new one.
        hide = ir.InlineAsm(ir.FunctionType(pointer, [pointer]), "", "=r,0,~{memory}", True)
        return builder.call(hide, [builder.bitcast(start, pointer)])

    return _Record(fields)(words, types.int64, fields), emit


@lean_inlined
def record(arena: Span, fields: T) -> T:
    """It lasts as long as a span that is taken from the arena now."""
    return _write(longs(arena, _WORDS), 0, fields)  # type: ignore[no-any-return]
