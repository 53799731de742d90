"""The search of one sub-image, in three steps: prepare its blocks, search them and report."""

import math
from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import bare, bare_kernel
from selfsim_optimized.pifs.blocks import (
    Blocks,
    Canvas,
    contrast_and_noise,
    cut_domains,
    cut_ranges,
    find_repeats,
    longest_first,
    measure,
    new_blocks,
)
from selfsim_optimized.pifs.decoding import mean_of_four, walk
from selfsim_optimized.pifs.screen import (
    LANES,
    Pool,
    Scratch,
    new_pool,
    new_scratch,
    pack,
    packed_rows,
    scan,
)
from selfsim_optimized.pifs.standing import Standing
from selfsim_runtime.threads import Flag
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import COARSEST, FINEST

_TOGETHER = 2048
"""The most ranges that meet the domains in one scan. They fit the second-level cache."""

SAMPLING = 512, 32, 1
"""Sparse samples of the domains go first. In a smooth image, each may otherwise beat the last."""

SAMPLED = 64
"""The fewest domains in a sample."""


class Code(NamedTuple):
    """The arrays of a `Pifs`."""

    domains: Ints
    mappings: Ints
    a7: Floats
    a8: Floats


class Share(NamedTuple):
    """Every `jobs`-th range from number `job`, in each of the sub-images `first` to `end`."""

    first: int
    end: int
    job: int
    jobs: int


class Room(NamedTuple):
    """All the memory of one job, so that the kernel allocates none."""

    ranges: Pool
    domains: Pool
    standing: Standing
    scratch: Scratch
    originals: Ints
    """The range whose winner each range shares."""
    range_order: Ints
    domain_order: Ints
    """The blocks that repeat no earlier one, longest first."""
    waiting: Ints
    spare: Ints
    table: Ints
    counts: Ints


def new_room(canvas: Canvas) -> Room:
    ranges, domains = new_blocks(canvas)
    m, n = len(ranges.lengths), len(domains.lengths)
    run = 32 * min(max(264 // packed_rows(canvas.size), 1), 16)  # fits the first-level cache
    together = min(m, _TOGETHER)
    pools = (
        new_pool(ranges, together * (1 + canvas.transposes), 4),
        new_pool(domains, min(run, n), LANES),
    )
    floats = np.empty(m), np.empty(m), np.empty(m)
    standing = Standing(*floats, np.empty(m, np.int64), np.empty(m, bool), canvas.max_contrast)
    sizes = m, m, n, together, n, 2 << max(m, n).bit_length(), 257
    return Room(
        *pools, standing, new_scratch(pools[1]), *[np.empty(size, np.int64) for size in sizes]
    )


@bare
def _distinct(blocks: Blocks, keys: Floats, originals: Ints, order: Ints, room: Room) -> int:
    find_repeats(blocks, keys, room.table, originals)
    return longest_first(blocks.lengths, originals, order, room.table, room.counts)


@bare
def prepare(canvas: Canvas, sub: int, room: Room, stop: Flag) -> tuple[int, int]:
    """Cut, measure and order a sub-image's blocks. Gives how many ranges and domains to search.

    A flat range needs no search, since it takes the first candidate.
    """
    ranges, domains, standing, side = (
        room.ranges.blocks,
        room.domains.blocks,
        room.standing,
        canvas.size,
    )
    across = canvas.width // canvas.sub_width
    origin = sub // across * canvas.sub_height * canvas.width + sub % across * canvas.sub_width
    cut_ranges(canvas, origin, ranges)
    cut_domains(canvas, origin, domains)
    measure(canvas, ranges, room.scratch.r, stop)
    measure(canvas, domains, room.scratch.d, stop)
    if stop[0]:
        return 0, 0
    for i in range(len(ranges.lengths)):
        length, start = ranges.lengths[i], ranges.starts[i]
        contrast, noise = contrast_and_noise(ranges.values, start, side, side, canvas.epsilon)
        slack = min(max(noise, FINEST * contrast), COARSEST * contrast)
        standing.slack[i] = slack * side / length if length else 0.0
        standing.least[i], standing.error[i], standing.winner[i] = np.inf, np.inf, 0
    m = _distinct(ranges, standing.slack, room.originals, room.range_order, room)
    n = _distinct(domains, domains.lengths, room.spare, room.domain_order, room)
    return m - (ranges.lengths[room.range_order[m - 1]] == 0), n


@bare
def _search(room: Room, left: int, count: int, worth: float, done: Floats, stop: Flag) -> None:
    """Settle `left` waiting ranges among `count` domains. `done[0]` rises by `worth` meanwhile."""
    ranges, some, standing, waiting = room.ranges, room.domains, room.standing, room.waiting
    m, run, is_first = len(standing.least), len(some.order), bool(left)
    copies = len(ranges.blocks.starts) // m
    while left:
        filled = (left * copies + 3) >> 2 << 2
        for at in range(filled):
            i = waiting[min(at // copies, left - 1)]
            ranges.order[at], standing.unsure[i] = i + at % copies * m, False
        pack(ranges, filled, room.scratch)
        for stride in SAMPLING:
            if stride > 1 and count < SAMPLED * stride:
                continue
            for start in range(stride // 2, count, run * stride):
                taken = min(run, -(-(count - start) // stride))
                for at in range(run):
                    some.order[at] = room.domain_order[start + min(at, taken - 1) * stride]
                scan(ranges, filled, some, taken, standing, is_first, room.scratch)
                done[0] += worth * taken / count if is_first and stride == 1 else 0.0
                if stop[0]:
                    return
        scanned, left, is_first = left, 0, False
        for at in range(scanned):
            waiting[left] = waiting[at]
            left += standing.unsure[waiting[at]]


@bare
def _report(canvas: Canvas, room: Room, is_first_job: bool, code: Code) -> None:
    """Write this job's winners into the code, with their a7 and a8 (eqs. 10 and 11)."""
    pixels, width, size = canvas.pixels, canvas.width, canvas.size
    ranges, domains = room.ranges.blocks, room.domains.blocks
    for own in range(len(ranges.corners)):
        original = room.originals[own]
        is_searched = room.standing.least[original] < np.inf
        if not (is_searched if ranges.lengths[own] else is_first_job):
            continue
        corner, winner = ranges.corners[own], room.standing.winner[original]
        row, column = domains.corners[winner >> 3] // width, domains.corners[winner >> 3] % width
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
        g_mean, h_mean = g_sum / (size * size), h_sum / (size * size)
        slope = (gh - g_sum * h_mean) / (gg - g_sum * g_mean) * scale if length else 0.0
        a7 = min(max(slope, -canvas.max_contrast), canvas.max_contrast)
        i = (corner // width // size * width + corner % width) // size
        code.domains[i, 0], code.domains[i, 1], code.mappings[i] = row, column, winner & 7
        code.a7[i], code.a8[i] = a7, h_first + h_mean - a7 * (g_first + g_mean / scale)


@bare_kernel
def encode_share(
    canvas: Canvas, share: Share, room: Room, code: Code, done: Floats, stop: Flag
) -> None:
    """Fill in one job's part of the code. `done[0]` rises by 1 for each whole sub-image."""
    for sub in range(share.first, share.end):
        m, n = prepare(canvas, sub, room, stop)
        if stop[0]:
            return
        step = share.jobs * (m // (share.jobs * _TOGETHER) + 1)
        for first in range(share.job, step, share.jobs):
            left = (m - first + step - 1) // step
            for at in range(left):
                room.waiting[at] = room.range_order[first + at * step]
            _search(room, left, n, 1 / step, done, stop)
        _report(canvas, room, share.job == 0, code)
