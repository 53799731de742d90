"""The exhaustive search's result, from a screen over distinct blocks in order of length."""

from functools import partial

import numpy as np

from selfsim_optimized.compiler import bare_kernel
from selfsim_optimized.pifs.blocks import REPEAT
from selfsim_optimized.pifs.decoding import mean_of_four, walk
from selfsim_optimized.pifs.pools import (
    JOB_PIXELS,
    domain_blocks,
    in_pieces,
    longest_first,
    make_pool,
    range_blocks,
    scratch,
    survey,
)
from selfsim_optimized.pifs.screen import LANES, Pool, scan
from selfsim_optimized.pifs.standing import Standing
from selfsim_runtime.threads import map_threads, thread_count
from selfsim_spec.arrays import Floats, Ints
from selfsim_spec.images import GreyImage
from selfsim_spec.pifs import Partition, Pifs, PifsParameters, tie_slack

_CHUNK_PIXELS, _CHUNK_DOMAINS = 1 << 23, 1 << 16
"""The most that is packed at a time. This bounds memory, and the length of a scan."""


def encode(image: GreyImage, partition: Partition, n_jobs: int | None = None) -> Pifs:
    parameters, (height, width) = partition.parameters, partition.sub_shape
    size, step, columns = parameters.range_size, parameters.domain_step, parameters.division[1]
    pixels = (image.pixels - image.low) / image.unit
    noise, slack = image.noise / image.unit, size * tie_slack(image) / image.unit
    subs = pixels.reshape(-1, height, columns, width).swapaxes(1, 2).reshape(-1, height, width)
    corners = _corners(height - 2 * size, width - 2 * size, step)

    if pixels.size <= 96 * 96:  # starting threads would take longer than the search
        n_jobs = min(thread_count(n_jobs), 1)
    together = max(1, JOB_PIXELS // (size**2 * max(len(corners), height * width // size**2)))
    batches = [subs[first : first + together] for first in range(0, len(subs), together)]
    search = partial(_search, corners, parameters, noise, slack, n_jobs)
    many = len(batches) >= 2 * thread_count(n_jobs)  # otherwise threads share each batch
    found = map_threads(search, batches, n_jobs) if many else list(map(search, batches))
    winners = np.empty(pixels.size // size**2, np.int64)
    winners[partition.members] = np.concatenate(found)

    domains = partition.ranges // (height, width) * (height, width) + corners[winners // 8]
    domains, mappings = np.ascontiguousarray(domains), winners % 8
    a7, a8 = np.empty((2, len(winners)))
    flat = pixels.reshape(-1), pixels.shape[1]
    _fit(*flat, domains, mappings, size, parameters.max_contrast, noise, a7, a8)
    a8 = a8 * image.unit + image.low * (1 - a7)
    return Pifs(partition, domains, mappings, a7, a8, image.low, image.span)


def _corners(last_row: int, last_column: int, step: int) -> Ints:
    return np.mgrid[: last_row + 1 : step, : last_column + 1 : step].reshape(2, -1).T


def _search(
    corners: Ints,
    parameters: PifsParameters,
    noise: float,
    slack: float,
    n_jobs: int | None,
    subs: Floats,
) -> Ints:
    """8 × domain + mapping for each range of each of these sub-images."""
    size, sides = parameters.range_size, parameters.isometries // 4
    blocks = range_blocks(subs, size, parameters.isometries, noise)
    lengths, originals = survey(blocks, len(blocks.starts) // sides, n_jobs)
    shape = lengths.shape
    unsure = lengths > slack  # a shorter range ties with every domain, so the first wins
    least, error = np.full((2, *shape), np.inf)
    winner = np.zeros(shape, np.int64)
    standing = Standing(least, winner, error, unsure, slack, parameters.max_contrast)
    domains = domain_blocks(subs, corners, size, noise)
    order, domain_lengths = longest_first(survey(domains, len(corners), n_jobs)[0])
    while unsure.any():
        waiting, waiting_lengths = longest_first(np.where(unsure, lengths, REPEAT))
        unsure[:] = False
        # A range and its transpose are neighbours, so that one job owns both.
        waiting = (waiting[..., None] + shape[1] * np.arange(sides)).reshape(shape[0], -1)
        ranges = make_pool(blocks, waiting, waiting_lengths.repeat(sides, axis=1), 4, n_jobs)
        count = ranges.order.shape[1]
        piece = 4 * min(max(count // (32 * thread_count(n_jobs)), 1), 32)
        for chunks in _rounds(order.shape[1], size):
            pools = [
                make_pool(domains, order[:, some], domain_lengths[:, some], LANES, n_jobs)
                for some in chunks
            ]
            in_pieces(partial(_scan, ranges, pools, standing), count, piece, n_jobs)
    return np.take_along_axis(winner, originals, axis=1)


def _rounds(count: int, size: int) -> list[list[slice]]:
    """Chunks of the sorted domains, a list for each round of jobs.

    Sparse samples go first. In a smooth image each domain may otherwise beat the one before.
    """
    most = min(_CHUNK_DOMAINS, _CHUNK_PIXELS // size**2)
    strides = [stride for stride in (512, 32) if 16 * stride <= count <= most * stride]
    samples = [slice(stride // 2, None, stride) for stride in strides]
    first, *rest = (slice(start, start + most) for start in range(0, count, most))
    return [[*samples, first], *([chunk] for chunk in rest)]


def _scan(ranges: Pool, pools: list[Pool], standing: Standing, first: int, end: int) -> None:
    bounds, found = np.empty(4, np.int32), np.empty(4 * LANES, np.int32)
    r, d = scratch(ranges.blocks), scratch(ranges.blocks)
    for domains in pools:
        scan(ranges, domains, standing, bounds, found, r, d, first, end)


@bare_kernel
def _fit(
    flat: Floats,
    width: int,
    domains: Ints,
    mappings: Ints,
    size: int,
    max_contrast: float,
    noise: float,
    a7: Floats,
    a8: Floats,
) -> None:
    """Eqs. 10 and 11 for each range and its chosen domain."""
    for i in range(len(mappings)):
        corner = (i // (width // size) * width + i % (width // size)) * size
        start, down, across = walk(domains[i, 0], domains[i, 1], mappings[i], size, width)
        g_first, h_first = mean_of_four(flat, start, width), flat[corner]
        low = high = g_sum = h_sum = gg = gh = 0.0
        for y in range(size):
            for x in range(size):
                g = mean_of_four(flat, start + y * down + x * across, width) - g_first
                h = flat[corner + y * width + x] - h_first
                low, high = min(low, g), max(high, g)
                g_sum, h_sum, gg, gh = g_sum + g, h_sum + h, gg + g * g, gh + g * h
        k = size * size
        slope = (k * gh - g_sum * h_sum) / (k * gg - g_sum**2) if high - low > noise else 0.0
        a7[i] = min(max(slope, -max_contrast), max_contrast)
        a8[i] = h_first + h_sum / k - a7[i] * (g_first + g_sum / k)
