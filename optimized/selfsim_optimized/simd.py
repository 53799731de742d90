"""Vectors for kernels, as LLVM vector types, which compile on any processor.

A vector supports `+ - * / & | ^ >> <<` with another of its type or with a scalar, `vector[l]` and
`len`. Comparisons give a mask, for `where` and `bits`. Offsets count elements from the start of a
span or a C-contiguous array. `lanes` is a constant, or a vector with that many lanes. Only
`multiply_add` may round differently on another processor, so use it to discard, never to decide.
"""

import operator
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import DTypeLike, NDArray

from selfsim_optimized.memory import address

Vec = Any
"""The annotation of a vector inside a kernel."""

_I32 = ir.IntType(32)


def _features() -> str:
    chosen = numba.config.CPU_FEATURES
    return str(binding.get_host_cpu_features().flatten() if chosen is None else chosen)


FEATURES = _features()

WIDTH = 16 if "+avx512f" in FEATURES else 8
"""The float32 lanes to work in: one register's with AVX-512 or AVX2, and two elsewhere."""


def aligned_zeros(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """A 1-D array that starts on a cache line, so that no vector load straddles two."""
    length = size * np.dtype(dtype).itemsize
    buffer = np.zeros(length + 64, np.uint8)
    start = -buffer.ctypes.data % 64
    return buffer[start : start + length].view(dtype)


class _Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        super().__init__(f"Vector({dtype} x {lanes})")


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: _Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def primitive(
    result: Callable[..., Any], emit: Callable[..., Any], literal: bool = False
) -> Callable[..., Any]:
    """An intrinsic from `result(*types)` and `emit(builder, context, signature, *values)`."""

    def typed(*arguments: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(builder, context, signature, *values)

        return result(*arguments)(*arguments), generate

    by_arity = {
        1: lambda _, a: typed(a),
        2: lambda _, a, b: typed(a, b),
        3: lambda _, a, b, c: typed(a, b, c),
    }
    made: Callable[..., Any] = intrinsic(prefer_literal=literal)(
        by_arity[result.__code__.co_argcount]
    )
    return made


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    """Call an LLVM intrinsic that is overloaded on its first argument's type."""
    kind = values[0].type
    if isinstance(kind, ir.VectorType):
        suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    else:
        suffix = kind.intrinsic_name
    return call_by_name(builder, f"llvm.{name}.{suffix}", result, *values)


def call_by_name(builder: Any, name: str, result: Any, *values: Any) -> Any:
    signature = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, signature, name), values)


def _pick(builder: Any, vector: Any, lanes: Any) -> Any:
    indices = list(lanes)
    return builder.shuffle_vector(vector, vector, ir.VectorType(_I32, len(indices))(indices))


def _lanes(count: Any) -> int:
    return int(count.lanes if isinstance(count, _Vector) else count.literal_value)


def _load(builder: Any, context: Any, signature: Any, *values: Any) -> Any:
    kind = context.get_value_type(signature.return_type)
    start = address(context, builder, signature, values, kind.count)
    return builder.load(builder.bitcast(start, kind.as_pointer()), typ=kind, align=1)


def _store(builder: Any, context: Any, signature: Any, *values: Any) -> Any:
    kind = values[2].type
    start = address(context, builder, signature, values, kind.count)
    builder.store(values[2], builder.bitcast(start, kind.as_pointer()), align=1)
    return context.get_dummy_value()


def _gather(builder: Any, context: Any, signature: Any, array: Any, offset: Any, at: Any) -> Any:
    vector = context.get_value_type(signature.return_type)(None)
    for lane in map(_I32, range(vector.type.count)):
        index = builder.add(offset, builder.sext(builder.extract_element(at, lane), offset.type))
        element = address(context, builder, signature, (array, index))
        vector = builder.insert_element(
            vector, builder.load(element, typ=vector.type.element), lane
        )
    return vector


def _splat_as(builder: Any, kind: Any, value: Any) -> Any:
    return _pick(builder, builder.insert_element(kind(None), value, _I32(0)), [0] * kind.count)


def _splat(builder: Any, context: Any, signature: Any, value: Any, _: Any) -> Any:
    return _splat_as(builder, context.get_value_type(signature.return_type), value)


def _convert(builder: Any, context: Any, signature: Any, value: Any, _: Any) -> Any:
    old, new = signature.args[0], signature.return_type
    wider = new.dtype.bitwidth > old.dtype.bitwidth
    if old.is_float and new.is_float:
        instruction = "fpext" if wider else "fptrunc"
    elif old.is_float or new.is_float:
        instruction = "fptosi" if old.is_float else "sitofp"
    else:
        instruction = ("sext" if old.dtype.signed else "zext") if wider else "trunc"
    return getattr(builder, instruction)(value, context.get_value_type(new))


def _absolute(builder: Any, context: Any, signature: Any, a: Any) -> Any:
    if signature.args[0].is_float:
        return _call(builder, "fabs", a.type, a)
    return _call(builder, "abs", a.type, a, cgutils.false_bit)


def _compare(builder: Any, vector: _Vector, a: Any, b: Any) -> Any:
    if vector.is_float:
        return builder.fcmp_ordered(">", a, b)
    return (builder.icmp_signed if vector.dtype.signed else builder.icmp_unsigned)(">", a, b)


def _greater(builder: Any, context: Any, signature: Any, a: Any, b: Any) -> Any:
    bits = builder.bitcast(_compare(builder, signature.args[0], a, b), ir.IntType(a.type.count))
    return builder.zext(bits, ir.IntType(64))


def _bits(builder: Any, context: Any, signature: Any, mask: Any) -> Any:
    return builder.zext(builder.bitcast(mask, ir.IntType(mask.type.count)), ir.IntType(64))


def emit_halves(builder: Any, a: Any) -> tuple[Any, Any]:
    half = a.type.count // 2
    return _pick(builder, a, range(half)), _pick(builder, a, range(half, 2 * half))


def _total(builder: Any, context: Any, signature: Any, a: Any) -> Any:
    add = builder.fadd if signature.args[0].is_float else builder.add
    while a.type.count > 1:
        a = add(*emit_halves(builder, a))
    return builder.extract_element(a, _I32(0))


def _extreme_lane(order: int) -> Callable[..., Any]:
    def emit(builder: Any, context: Any, signature: Any, a: Any) -> Any:
        while a.type.count > 1:
            pair = emit_halves(builder, a)
            a = builder.select(_compare(builder, signature.args[0], *pair[::order]), *pair)
        return builder.extract_element(a, _I32(0))

    return primitive(lambda a: a.dtype, emit)


def emit_join(builder: Any, context: Any, signature: Any, a: Any, b: Any) -> Any:
    count = 2 * a.type.count
    return builder.shuffle_vector(a, b, ir.VectorType(_I32, count)(list(range(count))))


def _least_lane(builder: Any, context: Any, signature: Any, a: Any, mask: Any) -> Any:
    lanes = a.type.count
    bits = builder.trunc(mask, ir.IntType(lanes))
    kind = ir.VectorType(_I32, lanes)
    keys = builder.select(
        builder.bitcast(bits, ir.VectorType(ir.IntType(1), lanes)),
        builder.bitcast(a, kind),
        kind([-1] * lanes),
    )
    least = _splat_as(builder, kind, _call(builder, "vector.reduce.umin", _I32, keys))
    equal = builder.bitcast(builder.icmp_unsigned("==", keys, least), bits.type)
    first = _call(builder, "cttz", bits.type, builder.and_(equal, bits), cgutils.false_bit)
    return builder.zext(first, mask.type)


def _dot_pairs(builder: Any, context: Any, signature: Any, sums: Any, a: Any, b: Any) -> Any:
    count = 2 * sums.type.count
    halves = [builder.bitcast(v, ir.VectorType(ir.IntType(16), count)) for v in (a, b)]
    products = builder.mul(*(builder.sext(v, ir.VectorType(_I32, count)) for v in halves))
    even, odd = (_pick(builder, products, range(first, count, 2)) for first in (0, 1))
    return builder.add(sums, builder.add(even, odd))


load = primitive(lambda array, at, lanes: _Vector(array.dtype, _lanes(lanes)), _load, True)
"""load(array, offset, lanes)"""

gather = primitive(lambda array, offset, at: _Vector(array.dtype, at.lanes), _gather)
"""gather(array, offset, indices): the element at offset + index, for each lane."""

store = primitive(lambda array, offset, vector: types.none, _store)
"""store(array, offset, vector)"""

splat = primitive(lambda x, lanes: _Vector(types.unliteral(x), _lanes(lanes)), _splat, True)
"""splat(scalar, lanes): the scalar in every lane."""

convert = primitive(lambda vector, dtype: _Vector(dtype.instance_type, vector.lanes), _convert)
"""convert(vector, np.float32): like `astype`."""

view = primitive(
    lambda a, to: _Vector(
        to.instance_type, a.lanes * a.dtype.bitwidth // to.instance_type.bitwidth
    ),
    lambda ll, context, s, a, _: ll.bitcast(a, context.get_value_type(s.return_type)),
)
"""view(vector, np.int16): the same bits as another type."""

counting = primitive(
    lambda lanes: _Vector(types.int32, _lanes(lanes)),
    lambda ll, context, s, _: context.get_value_type(s.return_type)([*range(s.return_type.lanes)]),
    True,
)
"""counting(lanes): 0, 1, 2, … as int32."""

join = primitive(lambda a, b: _Vector(a.dtype, 2 * a.lanes), emit_join)
"""join(a, b): the lanes of a, and then those of b."""

halves = primitive(
    lambda a: types.UniTuple(_Vector(a.dtype, a.lanes // 2), 2),
    lambda ll, context, s, a: context.make_tuple(ll, s.return_type, emit_halves(ll, a)),
)
"""halves(vector): the two vectors that `join` would make it of."""

absolute = primitive(lambda a: a, _absolute)

floor = primitive(lambda a: a, lambda ll, _, s, a: _call(ll, "floor", a.type, a))


def _spread(builder: Any, context: Any, signature: Any, values: Any) -> list[Any]:
    """The last two arguments, of which one may be a scalar, as vectors."""
    kinds = signature.args[-2:]
    vector = _either(*kinds)
    lanes = context.get_value_type(vector)
    return [
        value
        if kind == vector
        else _splat_as(builder, lanes, context.cast(builder, value, kind, vector.dtype))
        for kind, value in zip(kinds, values[-2:], strict=True)
    ]


def _either(a: Any, b: Any) -> Any:
    """The vector type of two operands, or None if they do not go together."""
    if isinstance(a, _Vector):
        return a if a == b or isinstance(b, types.Number) else None
    return b if isinstance(b, _Vector) and isinstance(a, types.Number) else None


def _extreme(order: int) -> Callable[..., Any]:
    def emit(builder: Any, context: Any, signature: Any, *values: Any) -> Any:
        pair = _spread(builder, context, signature, values)
        return builder.select(_compare(builder, signature.return_type, *pair[::order]), *pair)

    return primitive(_either, emit)


maximum, minimum = _extreme(1), _extreme(-1)
"""maximum(a, b): of each pair of lanes; b's where one is NaN. Either may be a scalar."""

where = primitive(
    lambda mask, a, b: _either(a, b),
    lambda ll, context, s, mask, *both: ll.select(mask, *_spread(ll, context, s, both)),
)
"""where(mask, a, b): like NumPy's. Either may be a scalar."""

bits = primitive(lambda mask: types.int64, _bits)
"""bits(mask): an int64 with a bit for each lane."""

largest, smallest = _extreme_lane(1), _extreme_lane(-1)
"""largest(vector), smallest(vector): that one of its lanes."""

sqrt = primitive(lambda a: a, lambda ll, _, s, a: _call(ll, "sqrt", a.type, a))

multiply_add = primitive(
    lambda a, b, c: a, lambda ll, _, s, a, b, c: _call(ll, "fmuladd", a.type, a, b, c)
)
"""multiply_add(a, b, c): a * b + c on floats, fused where the processor can."""

fused = primitive(lambda a, b, c: a, lambda ll, _, s, a, b, c: _call(ll, "fma", a.type, a, b, c))
"""fused(a, b, c): a * b + c with one rounding on every processor, if slowly on the oldest."""

dot_pairs = primitive(lambda sums, a, b: sums, _dot_pairs)
"""dot_pairs(sums, a, b): each int32 lane of a and b holds two int16; add their dot product."""

greater = primitive(lambda a, b: types.int64, _greater)
"""greater(a, b): an int64 whose bit l says whether a[l] > b[l]."""

least_lane = primitive(lambda a, mask: types.int64, _least_lane)
"""least_lane(vector, mask): the mask's first least lane, of 32-bit values that are not negative."""

total = primitive(lambda a: a.dtype, _total)
"""total(vector): the sum of the lanes, added in the same order on every processor."""

count_bits = primitive(lambda a: a, lambda ll, _, s, a: _call(ll, "ctpop", a.type, a))
"""count_bits(x): the set bits of an integer, or of each lane."""

lowest_bit = primitive(
    lambda a: a, lambda ll, _, s, a: _call(ll, "cttz", a.type, a, cgutils.false_bit)
)
"""lowest_bit(x): the position of the lowest set bit of an integer."""


def _define_operator(name: str, on_integers: str, on_floats: str = "", relation: str = "") -> None:
    def result(a: Any, b: Any) -> Any:
        vector = _either(a, b)
        return _Vector(types.boolean, vector.lanes) if vector and relation else vector

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        instruction = on_floats if _either(*signature.args).is_float else on_integers
        operands = _spread(builder, context, signature, values)
        return getattr(builder, instruction)(*[relation] * bool(relation), *operands)

    for prefix in [""] if relation else ["", "i"]:
        function = getattr(operator, f"__{prefix}{name}__")
        type_callable(function)(lambda _: result)
        for kinds in (_Vector, _Vector), (_Vector, types.Number), (types.Number, _Vector):
            lower_builtin(function, *kinds)(emit)


_define_operator("add", "add", "fadd")
_define_operator("sub", "sub", "fsub")
_define_operator("mul", "mul", "fmul")
_define_operator("truediv", "", "fdiv")
_define_operator("and", "and_")
_define_operator("or", "or_")
_define_operator("xor", "xor")
_define_operator("rshift", "ashr")
_define_operator("lshift", "shl")
for _name, _relation in {"lt": "<", "le": "<=", "gt": ">", "ge": ">=", "eq": "=="}.items():
    _define_operator(_name, "icmp_signed", "fcmp_ordered", _relation)

type_callable(operator.getitem)(lambda _: lambda a, at: a.dtype if isinstance(a, _Vector) else None)
lower_builtin(operator.getitem, _Vector, types.Integer)(
    lambda context, builder, signature, values: builder.extract_element(*values)
)
type_callable(len)(lambda _: lambda a: types.int64 if isinstance(a, _Vector) else None)
lower_builtin(len, _Vector)(lambda _, ll, s, values: ir.IntType(64)(s.args[0].lanes))
