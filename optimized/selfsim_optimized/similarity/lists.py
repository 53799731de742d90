"""Turning bits into a list, with few branches."""

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import count_bits, lowest_bit


@lean_inlined
def list_bits(set_bits: int, left: int, first: int, step: int, out: Span, count: int) -> int:
    """Add first + step · b to a list, for each set bit b among the lowest `left`."""
    set_bits &= ~(-2 << min(left - 1, 63))
    free, count = out + count, count + count_bits(set_bits)
    while set_bits:
        for at in range(8):  # those past the last are overwritten
            free[at], set_bits = first + step * lowest_bit(set_bits), set_bits & set_bits - 1
        free = free + 8
    return int(count)
