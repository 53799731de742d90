"""The search of one sub-image, in steps: cut, `measure`, arrange, search and report."""

import math
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import bare_kernel, inlined, kernel
from selfsim_optimized.pifs.blocks import (
    Blocks,
    Canvas,
    contrast_and_noise,
    domain_blocks,
    find_repeats,
    longest_first,
    measure,
    range_blocks,
)
from selfsim_optimized.pifs.decoding import mean_of_four, walk
from selfsim_optimized.pifs.screen import LANES, new_pool, new_scratch, pack, packed_rows, scan
from selfsim_optimized.pifs.standing import Standing
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import COARSEST, FINEST

SAMPLING = 512, 32
"""One domain in so many goes first. In a smooth image, each may otherwise beat the one before."""


class Code(NamedTuple):
    """The arrays of a `Pifs`."""

    domains: Ints
    mappings: Ints
    a7: Floats
    a8: Floats


class Arranged(NamedTuple):
    ranges: Ints
    """Those that need a search, longest first. A flat range takes the first candidate."""
    originals: Ints
    """The range whose winner each range shares."""
    domains: Ints
    """Those that repeat no earlier one, longest first."""
    standing: Standing


@kernel
def cut(canvas: Canvas, sub: int) -> tuple[Blocks, Blocks]:
    """The ranges and the domains of a sub-image."""
    row, column = divmod(sub, canvas.width // canvas.sub_width)
    origin = row * canvas.sub_height * canvas.width + column * canvas.sub_width
    return range_blocks(canvas, origin), domain_blocks(canvas, origin)


@inlined
def _distinct(blocks: Blocks, keys: Floats) -> tuple[Ints, Ints]:
    count, slots = len(blocks.lengths), 2
    while slots < 2 * count:
        slots *= 2
    table, counts = np.empty(slots, np.int64), np.empty(257, np.int64)
    order, originals = np.empty(count, np.int64), np.empty(count, np.int64)
    find_repeats(blocks, keys, table, originals)
    return order[: longest_first(blocks.lengths, originals, order, table, counts)], originals


@kernel
def arrange(canvas: Canvas, ranges: Blocks, domains: Blocks) -> Arranged:
    count, side = len(ranges.lengths), ranges.side
    ties, least, error = np.empty(count), np.empty(count), np.empty(count)
    winner, unsure = np.empty(count, np.int64), np.empty(count, np.bool_)
    for i in range(count):
        length, start = ranges.lengths[i], ranges.starts[i]
        contrast, noise = contrast_and_noise(ranges.values, start, side, side, canvas.epsilon)
        tie = min(max(noise, FINEST * contrast), COARSEST * contrast)
        ties[i] = tie * side / length if length else 0.0
        least[i], error[i], winner[i] = np.inf, np.inf, 0
    order, originals = _distinct(ranges, ties)
    searched = len(order) - (ranges.lengths[order[-1]] == 0)
    standing = Standing(ties, least, winner, error, unsure, canvas.max_contrast)
    return Arranged(order[:searched], originals, _distinct(domains, domains.lengths)[0], standing)


@kernel
def search(
    ranges: Blocks,
    domains: Blocks,
    arranged: Arranged,
    job: int,
    jobs: int,
    done: Floats,
    stop: Flag,
) -> None:
    """Settle every `jobs`-th range, from number `job`. `done[0]` rises by 1 / `jobs` meanwhile."""
    order, standing, scratch = arranged.domains, arranged.standing, new_scratch(ranges)
    copies, count = len(ranges.starts) // len(ranges.lengths), len(order)
    run = LANES * min(max(264 // packed_rows(ranges.side), 1), 16)  # fits the first-level cache
    some = new_pool(domains, min(run, count), LANES)
    mine, is_first = range(job, len(arranged.ranges), jobs), True
    while not stop[0]:
        waiting = 0
        for at in mine:
            waiting += is_first or standing.unsure[arranged.ranges[at]]
        if waiting == 0:
            return
        pool, filled = new_pool(ranges, waiting * copies, 4), 0
        for at in mine:
            i = arranged.ranges[at]
            for copy in range(copies if is_first or standing.unsure[i] else 0):
                pool.order[filled], filled = i + copy * len(ranges.lengths), filled + 1
            standing.unsure[i] = False
        pool.order[filled:] = pool.order[filled - 1]
        pack(pool, filled, scratch)
        for stride in (*SAMPLING, 1):
            if stride > 1 and count < 16 * stride:
                continue
            for start in range(stride // 2, count, run * stride):
                taken = min(run, -(-(count - start) // stride))
                for at in range(len(some.order)):
                    some.order[at] = order[start + min(at, taken - 1) * stride]
                scan(pool, some, taken, standing, is_first, scratch)
                done[0] += taken / count / jobs if is_first and stride == 1 else 0.0
                if stop[0]:
                    return
        is_first = False


@bare_kernel
def report(canvas: Canvas, ranges: Blocks, domains: Blocks, arranged: Arranged, code: Code) -> None:
    """Write each range's winner into the code, with its a7 and a8 (eqs. 10 and 11)."""
    pixels, width, size = canvas.pixels, canvas.width, canvas.size
    for own in range(len(ranges.corners)):
        corner, winner = ranges.corners[own], arranged.standing.winner[arranged.originals[own]]
        row, column = divmod(domains.corners[winner >> 3], width)
        start, down, across = walk(row, column, winner & 7, size, width)
        length = domains.lengths[winner >> 3]
        scale = math.ldexp(1.0, -math.frexp(length)[1])  # exact, and keeps squares in range
        g_first, h_first = mean_of_four(pixels, start, width), pixels[corner]
        g_sum = h_sum = gg = gh = 0.0
        for y in range(size):
            for x in range(size):
                g = (mean_of_four(pixels, start + y * down + x * across, width) - g_first) * scale
                h = pixels[np.uint64(corner + y * width + x)] - h_first
                g_sum, h_sum, gg, gh = g_sum + g, h_sum + h, gg + g * g, gh + g * h
        g_mean, h_mean = g_sum / size**2, h_sum / size**2
        slope = (gh - g_sum * h_mean) / (gg - g_sum * g_mean) * scale if length else 0.0
        a7 = min(max(slope, -canvas.max_contrast), canvas.max_contrast)
        i = (corner // width // size * width + corner % width) // size
        code.domains[i, 0], code.domains[i, 1], code.mappings[i] = row, column, winner & 7
        code.a7[i], code.a8[i] = a7, h_first + h_mean - a7 * (g_first + g_mean / scale)


@kernel
def all_steps(canvas: Canvas, first: int, end: int, code: Code, done: Floats, stop: Flag) -> None:
    """Encode some small sub-images in one call."""
    for sub in range(first, end):
        ranges, domains = cut(canvas, sub)
        parts = np.zeros((4, len(ranges.weights)))
        for blocks in ranges, domains:
            measure(canvas, blocks, parts, np.int64(0), len(blocks.lengths))
        arranged = arrange(canvas, ranges, domains)
        search(ranges, domains, arranged, np.int64(0), np.int64(1), done, stop)
        report(canvas, ranges, domains, arranged, code)
