"""The ranges and shrunk domains of a sub-image, in a form where one dot product serves four flips.

*Folding* splits a centred block into four parts: even or odd along x, even or odd along y. It is
a rotation of the block's vector, so it keeps lengths and dot products, and a flip of the block
only changes the sign of two parts.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import bare, bare_kernel, inlined
from selfsim_optimized.pifs.decoding import mean_of_four
from selfsim_optimized.simd import load, splat, store, total
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import FINEST, ROUNDINGS, TINY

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
    return ((side + 1) // 2) ** 2


@inlined
def _empty_blocks(
    pixels: int, count: int, copies: int, stride: int, side: int, factor: int
) -> Blocks:
    half, weights = (side + 1) // 2, np.zeros((part_size(side) + 7) // 4 * 4)
    for i in range(half):
        for j in range(half):  # a middle row or column is its own mirror
            middles = (2 * i + 1 == side) + (2 * j + 1 == side)
            weights[i * half + j] = np.sqrt(1 / (4 << middles))
    values, starts = np.zeros(2 * (pixels + _MARGIN)), np.empty(count * copies, np.int64)
    corners, lengths, hashes = np.empty(count, np.int64), np.empty(count), np.empty(count)
    return Blocks(values, starts, stride, side, weights, corners, factor, lengths, hashes)


@inlined
def _put(values: Floats, at: int, value: float) -> None:
    values[np.uint64(_MARGIN + at)] = values[np.uint64(len(values) - 1 - _MARGIN - at)] = value


@inlined
def range_blocks(canvas: Canvas, origin: int) -> Blocks:
    """The M ranges of the sub-image at this corner. Block M + i, if any, is range i transposed."""
    side, across, copies = canvas.size, canvas.sub_width // canvas.size, 1 + canvas.transposes
    count = canvas.sub_height // side * across
    blocks = _empty_blocks(copies * count * side**2, count, copies, side, side, 1)
    values, pixels = blocks.values, canvas.pixels
    for block in range(copies * count):
        i, start = block % count, block * side**2
        corner = origin + (i // across * canvas.width + i % across) * side
        down, along = (canvas.width, 1) if block < count else (1, canvas.width)
        blocks.corners[i], blocks.starts[block] = corner, _MARGIN + start
        for y in range(side):
            for x in range(side):
                _put(values, start + y * side + x, pixels[np.uint64(corner + y * down + x * along)])
    return blocks


@inlined
def domain_counts(canvas: Canvas) -> tuple[int, int]:
    """Rows and columns of domains in a sub-image."""
    side, step = 2 * canvas.size, canvas.step
    return (canvas.sub_height - side) // step + 1, (canvas.sub_width - side) // step + 1


@inlined
def domain_blocks(canvas: Canvas, origin: int) -> Blocks:
    """Shrunk domains are squares in the four phases of the image of 2×2 means."""
    height, width, step = canvas.sub_height, canvas.sub_width, canvas.step
    (rows, columns), down, across = domain_counts(canvas), height // 2, width // 2
    phases = 4 if step & 1 else 1
    blocks = _empty_blocks(phases * down * across, rows * columns, 1, across, canvas.size, 2)
    values, pixels = blocks.values, canvas.pixels
    for phase in range(phases):
        for y in range((height - (phase >> 1)) // 2):
            corner = origin + (2 * y + (phase >> 1)) * canvas.width + (phase & 1)
            for x in range((width - (phase & 1)) // 2):
                mean = mean_of_four(pixels, corner + 2 * x, canvas.width)
                _put(values, (phase * down + y) * across + x, mean)
    for row in range(rows):
        for column in range(columns):
            y, x, at = row * step, column * step, np.uint64(row * columns + column)
            phase = 2 * (y & 1) + (x & 1)
            blocks.corners[at] = origin + y * canvas.width + x
            blocks.starts[at] = _MARGIN + (phase * down + (y >> 1)) * across + (x >> 1)
    return blocks


@inlined
def fold(blocks: Blocks, index: int, parts: Floats) -> None:
    """Fill `parts`, of shape (4, len(weights)): even, odd in x, odd in y, odd in both."""
    values, stride, side, weights = blocks.values, blocks.stride, blocks.side, blocks.weights
    half, room, start = (side + 1) >> 1, len(weights), blocks.starts[np.uint64(index)]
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
            squares += (parts[part, at] / contrast) ** 2
    return float(contrast * np.sqrt(squares))


@bare_kernel
def measure(canvas: Canvas, blocks: Blocks, parts: Floats, first: int, end: int) -> None:
    """Fill in the lengths and hashes of some blocks. `parts` is scratch for `fold`."""
    room = len(blocks.weights)
    for index in range(first, end):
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
