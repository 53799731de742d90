"""From sub-images to their distinct ranges and domains, longest first and packed for the screen."""

from collections.abc import Callable
from functools import partial

import numpy as np

from selfsim_optimized.pifs.blocks import REPEAT, Blocks, make_blocks, mark_repeats, measure, pack
from selfsim_optimized.pifs.screen import LANES, Pool
from selfsim_optimized.simd import aligned_zeros
from selfsim_runtime.threads import map_threads
from selfsim_spec.arrays import Floats, Ints

JOB_PIXELS = 1 << 19
"""Block pixels that are prepared in one kernel call."""


def domain_blocks(subs: Floats, corners: Ints, size: int, noise: float) -> Blocks:
    """Shrunk domains are squares in the four phases of the image of 2×2 means."""
    count, height, width = subs.shape
    down, across = height // 2, width // 2
    rows, columns = corners.T
    phases = 2 if (corners & 1).any() else 1
    planes = np.zeros((count, phases, phases, down, across))
    for y in range(phases):
        pairs = subs[:, y:-1:2] + subs[:, y + 1 :: 2]
        for x in range(phases):
            means = (pairs[..., x:-1:2] + pairs[..., x + 1 :: 2]) * 0.25
            planes[:, y, x, : means.shape[1], : means.shape[2]] = means
    phase = 2 * (rows & 1) + (columns & 1)
    return make_blocks(planes, (phase * down + (rows >> 1)) * across + (columns >> 1), size, noise)


def range_blocks(subs: Floats, size: int, isometries: int, noise: float) -> Blocks:
    """Each range, and then each range transposed if there are 8 isometries."""
    count, _, width = subs.shape
    cut = subs.reshape(count, -1, size, width // size, size).swapaxes(2, 3)
    planes = np.stack([cut, cut.swapaxes(3, 4)][: isometries // 4], axis=1)
    return make_blocks(planes, np.arange(0, planes[0].size, size**2), size, noise)


def in_pieces(job: Callable[[int, int], None], count: int, piece: int, n_jobs: int | None) -> None:
    map_threads(lambda at: job(at, min(at + piece, count)), range(0, count, piece), n_jobs)


def _piece(blocks: Blocks) -> int:
    return max(LANES, JOB_PIXELS // (len(blocks.values) * blocks.side**2) // LANES * LANES)


def scratch(blocks: Blocks) -> Floats:
    return np.zeros((4, len(blocks.weights)))


def survey(blocks: Blocks, count: int, n_jobs: int | None) -> tuple[Floats, Ints]:
    """The lengths of the first `count` blocks, `REPEAT` for repeats, and what each repeats."""
    shape = len(blocks.values), count
    lengths, hashes, originals = np.empty(shape), np.empty(shape), np.empty(shape, np.int64)
    salt = np.sin(np.arange(1.0, scratch(blocks).size + 1) ** 2)
    in_pieces(
        lambda first, end: measure(blocks, salt, scratch(blocks), lengths, hashes, first, end),
        count,
        _piece(blocks),
        n_jobs,
    )
    table = np.full((shape[0], 2 << count.bit_length()), -1, np.int32)
    mark = partial(mark_repeats, blocks, hashes.view(np.int64), table, lengths, originals)
    in_pieces(mark, count, 16 * _piece(blocks), n_jobs=1)
    return lengths, originals


def longest_first(lengths: Floats) -> tuple[Ints, Floats]:
    """The order of the blocks, and their lengths in it. Repeats are left out."""
    order = np.argsort(-lengths, axis=1)[:, : (lengths != REPEAT).sum(axis=1).max()]
    return order, np.take_along_axis(lengths, order, axis=1)


def make_pool(blocks: Blocks, order: Ints, lengths: Floats, lanes: int, n_jobs: int | None) -> Pool:
    subs, count = order.shape
    pairs = (((blocks.side + 1) // 2) ** 2 + 1) // 2  # in each of the four parts
    groups, rows = -(-count // lanes), 1 + 4 * pairs
    pool = Pool(
        blocks,
        np.zeros((subs, groups * lanes), np.int64),
        np.full((subs, groups * lanes), REPEAT),
        aligned_zeros(subs * groups * rows * lanes, np.int32).reshape(subs, groups, rows, lanes),
    )
    pool.order[:, :count], pool.lengths[:, :count] = order, lengths

    def fill(first: int, end: int) -> None:
        parts = scratch(blocks)
        rounded = np.empty((lanes, *parts.shape), np.int16)
        pack(*pool[:3], parts, rounded, rounded.view(np.int32), pool.packed, first, end)

    in_pieces(fill, count, _piece(blocks), n_jobs)
    return pool
