"""A range against a vector of domains in float32, as `estimates` and `duality` read them."""

from typing import NamedTuple

from selfsim_optimized.compiler import lean_inlined
from selfsim_optimized.memory import Span
from selfsim_optimized.simd import WIDTH, Vec, load, lowest_bit, multiply_add, splat

ROUNDING = 2.0**-24


class Group(NamedTuple):
    """A range of length 1, and a domain in each lane. Both are read in lines of pixels."""

    r: Span
    d: Span
    side: int
    lines: int
    pitch: int
    """From one line of the domains to the next."""
    to_unit: tuple[Vec, Vec] | None
    """For neighbours in a plane, the scale and then the shift that give them length 1.

    None for domains that have it, and are packed with one vector for each pixel.
    """


@lean_inlined
def read(r: Span, d: Span, to_unit: Vec, pixel: int) -> tuple[Vec, Vec]:
    if to_unit is None:
        return splat(r[pixel], WIDTH), load(d, pixel * WIDTH, WIDTH)
    return splat(r[pixel], WIDTH), multiply_add(load(d, pixel, WIDTH), to_unit[0], to_unit[1])


@lean_inlined
def line_of(group: Group, line: int) -> tuple[Span, Span, int]:
    width = group.side * group.side >> lowest_bit(group.lines)
    return group.r + line * width, group.d + line * group.pitch, width
