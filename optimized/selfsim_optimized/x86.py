"""Operations that are one instruction on x86, called by name where the processor has it.

Other processors get a plain form with the same result.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types

from selfsim_optimized.simd import FEATURES, call_by_name, emit_halves, emit_join, primitive


def _on_shorts(names: dict[int, str], bits: int, elsewhere: Callable[..., Any]) -> Any:
    """An x86 instruction on int16 lanes that LLVM does not reliably find by itself.

    It has a name for each number of lanes, and reads its operands as integers of so many bits.
    """
    most = 32 if "+avx512bw" in FEATURES else 16 if "+avx2" in FEATURES else 0

    def emit(builder: Any, a: Any, b: Any) -> Any:
        if not most:
            return elsewhere(builder, a, b)
        if a.type.count > most:
            parts = zip(emit_halves(builder, a), emit_halves(builder, b), strict=True)
            return emit_join(builder, None, None, *(emit(builder, *part) for part in parts))
        kind = ir.VectorType(ir.IntType(bits), a.type.count * 16 // bits)
        operands = builder.bitcast(a, kind), builder.bitcast(b, kind)
        return call_by_name(builder, f"llvm.x86.{names[a.type.count]}", a.type, *operands)

    return emit


def _plain_byte_products(builder: Any, a: Any, b: Any) -> Any:
    eight = a.type([8] * a.type.count)
    low_a, low_b = builder.shl(a, eight), builder.shl(b, eight)
    low = builder.mul(builder.lshr(low_a, eight), builder.ashr(low_b, eight))
    return builder.add(low, builder.mul(builder.lshr(a, eight), builder.ashr(b, eight)))


def _plain_high_products(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.VectorType(ir.IntType(32), a.type.count)
    product = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
    return builder.trunc(builder.ashr(product, wide([16] * wide.count)), a.type)


_byte_products = _on_shorts(
    {16: "avx2.pmadd.ub.sw", 32: "avx512.pmaddubs.w.512"}, 8, _plain_byte_products
)
_high_products = _on_shorts(
    {16: "avx2.pmulh.w", 32: "avx512.pmulh.w.512"}, 16, _plain_high_products
)


def _deposit(builder: Any, context: Any, signature: Any, a: Any, b: Any) -> Any:
    if "+bmi2" in FEATURES:
        return call_by_name(builder, "llvm.x86.bmi.pdep.64", a.type, a, b)

    def bit_by_bit(values: int, places: int) -> int:
        result = 0
        while places:
            result |= places & -places & -(values & 1)
            values, places = values >> 1, places & places - 1
        return result

    return context.compile_internal(builder, bit_by_bit, signature, (a, b))


dot_bytes = primitive(
    lambda sums, a, b: sums, lambda ll, _, s, sums, a, b: ll.add(sums, _byte_products(ll, a, b))
)
"""dot_bytes(sums, a, b): each int16 lane holds two uint8 in a, and two int8 up to ±64 in b.

Adds their dot product, modulo 2¹⁶. It takes 32 lanes or more.
"""

high_product = primitive(lambda a, b: a, lambda ll, _, s, a, b: _high_products(ll, a, b))
"""high_product(a, b): a · b >> 16, for 16 lanes of int16 or more."""

deposit = primitive(lambda a, b: types.int64, _deposit)
"""deposit(a, b): the low bits of a, each in the place of one of the set bits of b."""
