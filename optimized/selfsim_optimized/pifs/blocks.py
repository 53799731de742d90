"""The ranges and shrunk domains of a sub-image, in a form where one dot product serves four flips.

*Folding* splits a centred block into four parts: even or odd along x, even or odd along y. It is
a rotation of the block's vector, so it keeps lengths and dot products, and a flip of the block
only changes the sign of two parts.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import bare, inlined
from selfsim_optimized.pifs.decoding import mean_of_four
from selfsim_optimized.simd import load, splat, store, total
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import FINEST, ROUNDINGS, TINY

USUAL_SIDE = 8
"""The loops over a block are also compiled for this side alone, which unrolls them."""

_MARGIN = 4


class Canvas(NamedTuple):
    """The padded image and the options of its search."""

    pixels: Floats
    """Row after row. A *corner* is a block's first place here."""
    width: int
    epsilon: float
    doubt: float
    """No block with more contrast than this is flat."""
    sub_height: int
    sub_width: int
    size: int
    step: int
    transposes: bool
    max_contrast: float


class Blocks(NamedTuple):
    """Squares of a range's side."""

    values: Floats
    """Their pixels, then the same backwards, between margins of zeros."""
    starts: Ints
    """Where each block's first pixel is in `values`."""
    stride: int
    side: int
    weights: Floats
    """The scale of each entry of a folded part, then zeros that cancel what a vector overruns."""
    corners: Ints
    factor: int
    """By how much the squares at those corners were shrunk."""
    lengths: Floats
    """Of each centred block, and 0 if it is flat. `measure` fills this and the next."""
    hashes: Floats
    """A number that blocks share if they differ by a constant."""


@inlined
def part_size(side: int) -> int:
    return ((side + 1) >> 1) * ((side + 1) >> 1)


@inlined
def part_room(side: int) -> int:
    """A part, and what a vector overruns it by: the length of `Blocks.weights`."""
    return (part_size(side) + 7) >> 2 << 2


@cache
def _weights(side: int) -> Floats:
    along = np.where(np.arange((side + 1) // 2) < side // 2, 1.0, 0.5)  # a middle is its own mirror
    weights = np.zeros((len(along) ** 2 + 7) // 4 * 4)
    weights[: len(along) ** 2] = np.sqrt(np.outer(along, along)).ravel() / 2
    return weights


def new_blocks(canvas: Canvas) -> tuple[Blocks, Blocks]:
    """Room for the ranges and the domains of one sub-image."""
    height, width, side, step = canvas.sub_height, canvas.sub_width, canvas.size, canvas.step

    def room(pixels: int, count: int, copies: int, stride: int, factor: int) -> Blocks:
        values, starts = np.zeros(2 * (pixels + _MARGIN)), np.empty(count * copies, np.int64)
        rest = np.empty(count, np.int64), factor, np.empty(count), np.empty(count)
        return Blocks(values, starts, stride, side, _weights(side), *rest)

    copies, means = 1 + canvas.transposes, (height // 2) * (width // 2) * (4 if step & 1 else 1)
    domains = ((height - 2 * side) // step + 1) * ((width - 2 * side) // step + 1)
    return (
        room(copies * height * width, height * width // side**2, copies, side, 1),
        room(means, domains, 1, width // 2, 2),
    )


@inlined
def _put(values: Floats, at: int, value: float) -> None:
    values[np.uint64(_MARGIN + at)] = values[np.uint64(len(values) - 1 - _MARGIN - at)] = value


@bare
def cut_ranges(canvas: Canvas, origin: int, blocks: Blocks) -> None:
    """The M ranges of the sub-image at this corner. Block M + i, if any, is range i transposed."""
    side, across, count = canvas.size, canvas.sub_width // canvas.size, len(blocks.lengths)
    for block in range(len(blocks.starts)):
        i, start = block % count, block * side * side
        corner = origin + (i // across * canvas.width + i % across) * side
        down, along = (canvas.width, 1) if block < count else (1, canvas.width)
        blocks.corners[i], blocks.starts[block] = corner, _MARGIN + start
        for y in range(side):
            for x in range(side):
                value = canvas.pixels[np.uint64(corner + y * down + x * along)]
                _put(blocks.values, start + y * side + x, value)


@bare
def cut_domains(canvas: Canvas, origin: int, blocks: Blocks) -> None:
    """Shrunk domains are squares in the four phases of the image of 2×2 means."""
    height, width, step = canvas.sub_height, canvas.sub_width, canvas.step
    down, across, at = height // 2, width // 2, 0
    for phase in range(4 if step & 1 else 1):
        for y in range((height - (phase >> 1)) // 2):
            corner = origin + (2 * y + (phase >> 1)) * canvas.width + (phase & 1)
            for x in range((width - (phase & 1)) // 2):
                mean = mean_of_four(canvas.pixels, corner + 2 * x, canvas.width)
                _put(blocks.values, (phase * down + y) * across + x, mean)
    for y in range(0, height - 2 * canvas.size + 1, step):
        for x in range(0, width - 2 * canvas.size + 1, step):
            phase = 2 * (y & 1) + (x & 1)
            blocks.corners[at] = origin + y * canvas.width + x
            blocks.starts[at] = _MARGIN + (phase * down + (y >> 1)) * across + (x >> 1)
            at += 1


@inlined
def fold(blocks: Blocks, index: int, parts: Floats) -> None:
    """Fill `parts`, of shape (4, len(weights)): even, odd in x, odd in y, odd in both."""
    values, start, weights = blocks.values, blocks.starts[np.uint64(index)], blocks.weights
    if blocks.side == USUAL_SIDE:
        _fold(values, start, blocks.stride, USUAL_SIDE, weights, parts)
    else:
        _fold(values, start, blocks.stride, blocks.side, weights, parts)


@inlined
def _fold(
    values: Floats, start: int, stride: int, side: int, weights: Floats, parts: Floats
) -> None:
    half, room = (side + 1) >> 1, part_room(side)
    mirror = len(values) - start - side
    first = splat(values[np.uint64(start)], 4)  # subtracted, so that rounding is relative
    constant = splat(0.0, 4)
    for i in range(half):
        top, bottom = i * stride, (side - 1 - i) * stride
        for quarter in range((half + 3) >> 2):
            j = 4 * quarter
            a, b = load(values, start + top + j, 4), load(values, mirror - top + j, 4)
            c, d = load(values, start + bottom + j, 4), load(values, mirror - bottom + j, 4)
            upper, lower = (a - first) + (b - first), (c - first) + (d - first)
            at = i * half + j
            weight = load(weights, at, 4)
            store(parts, at, (upper + lower) * weight)
            store(parts, room + at, ((a - b) + (c - d)) * weight)
            store(parts, 2 * room + at, (upper - lower) * weight)
            store(parts, 3 * room + at, ((a - b) - (c - d)) * weight)
    for at in range(0, half * half, 4):  # a constant block folds to a multiple of the weights
        constant += load(parts, at, 4) * load(weights, at, 4)
    constant = splat(total(constant) * (16 / (side * side)), 4)
    for at in range(0, half * half, 4):
        store(parts, at, load(parts, at, 4) - constant * load(weights, at, 4))


@bare
def contrast_and_noise(
    values: Floats, start: int, stride: int, side: int, epsilon: float
) -> tuple[float, float]:
    """Of one square (reading 22)."""
    low, high, noise = np.inf, -np.inf, 0.0
    for y in range(side):
        for x in range(side):
            z = values[np.uint64(start + y * stride + x)]
            low, high, size = min(low, z), max(high, z), epsilon * abs(z)
            noise = max(noise, size if z != np.rint(z) or size > 2 else 0.0)
    return high - low, ROUNDINGS * noise


@bare
def _careful_length(canvas: Canvas, blocks: Blocks, index: int, parts: Floats) -> float:
    """The length of a block that may be flat (reading 2), or whose squares leave float64."""
    side, start = blocks.side, blocks.starts[index]
    contrast, _ = contrast_and_noise(blocks.values, start, blocks.stride, side, 0.0)
    before, noise = contrast_and_noise(
        canvas.pixels, blocks.corners[index], canvas.width, side * blocks.factor, canvas.epsilon
    )
    if contrast <= max(noise, FINEST * before, TINY):
        return 0.0
    squares = 0.0
    for part in range(4):
        for at in range(part_size(side)):
            squares += (parts[part, at] / contrast) * (parts[part, at] / contrast)
    return float(contrast * np.sqrt(squares))


@bare
def measure(canvas: Canvas, blocks: Blocks, parts: Floats, stop: Flag) -> None:
    """Fill in the lengths and hashes of the blocks. `parts` is scratch for `fold`."""
    room = len(blocks.weights)
    for index in range(len(blocks.lengths)):
        if stop[0]:
            return
        fold(blocks, index, parts)
        squares, mixed = splat(0.0, 4), splat(0.0, 4)
        for at in range(0, part_size(blocks.side), 4):
            a, b = load(parts, at, 4), load(parts, room + at, 4)
            c, d = load(parts, 2 * room + at, 4), load(parts, 3 * room + at, 4)
            squares += (a * a + b * b) + (c * c + d * d)
            mixed = mixed * splat(-0.99371, 4) + (
                (a + b * splat(0.7309, 4)) + (c * splat(0.5417, 4) + d * splat(0.3163, 4))
            )
        length = np.sqrt(total(squares))
        if canvas.doubt and not max(canvas.doubt * blocks.side, 1e-140) < length < 1e140:
            length = _careful_length(canvas, blocks, index, parts)
        store(parts, 0, mixed)
        mix = parts[0, 0] + 0.6173 * parts[0, 1] + 0.4391 * parts[0, 2] + 0.2729 * parts[0, 3]
        blocks.lengths[index], blocks.hashes[index] = length, mix if length else 0.0


@inlined
def _differ_by_a_constant(blocks: Blocks, one: int, other: int) -> bool:
    values, side = blocks.values, np.uint64(blocks.side)
    a, b = np.uint64(blocks.starts[one]), np.uint64(blocks.starts[other])
    a_first, b_first, differences = values[a], values[b], 0
    for _ in range(side):
        for j in range(side):
            at = np.uint64(j)
            differences += values[a + at] - a_first != values[b + at] - b_first
        a, b = a + np.uint64(blocks.stride), b + np.uint64(blocks.stride)
    return differences == 0


@bare
def find_repeats(blocks: Blocks, keys: Floats, table: Ints, originals: Ints) -> None:
    """Point each block at an earlier one that has the same errors, or else at itself.

    That is one with the same key, from which it differs by a constant, or one flat like itself.
    The size of `table` is a power of two. A repeat that a collision hides only costs time.
    """
    mask, hashes, lengths = len(table) - 1, blocks.hashes, blocks.lengths
    table[:] = -1
    for index in range(len(lengths)):
        bits = np.float64(hashes[index]).view(np.int64)
        slot = np.uint64((bits ^ bits >> 32) * 0x2545F4914F6CDD1D >> 32 & mask)
        while table[slot] >= 0 and hashes[table[slot]] != hashes[index]:
            slot = np.uint64(np.int64(slot) + 1 & mask)
        earlier, originals[index] = table[slot], index
        if earlier < 0:
            table[slot] = index
        elif (lengths[earlier], keys[earlier]) == (lengths[index], keys[index]) and (
            lengths[index] == 0 or _differ_by_a_constant(blocks, earlier, index)
        ):
            originals[index] = earlier


UNSORTED = 1 + 2.0**-12
"""After `longest_first`, no block is more than this many times as long as one before it."""


@bare
def longest_first(lengths: Floats, originals: Ints, out: Ints, spare: Ints, counts: Ints) -> int:
    """List the blocks that repeat no other in `out`, and return how many they are.

    It is a radix sort on the first three bytes of each length, which travel above the index.
    """
    count = 0
    for index in range(len(lengths)):
        spare[count] = (~np.float64(lengths[index]).view(np.int64) >> 39 & 0xFFFFFF) << 32 | index
        count += originals[index] == index
    source, target = spare, out
    for shift in range(32, 56, 8):
        counts[:] = 0
        for at in range(count):
            counts[np.uint64((source[at] >> shift & 255) + 1)] += 1
        for digit in range(256):
            counts[digit + 1] += counts[digit]
        for at in range(count):
            place = np.uint64(source[at] >> shift & 255)
            target[np.uint64(counts[place])] = source[at] & (0xFFFFFFFF if shift == 48 else -1)
            counts[place] += 1
        source, target = target, source
    return count
