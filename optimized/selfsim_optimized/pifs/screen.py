"""Compare ranges with domains in 16 bits, and evaluate only the pairs that could win.

Let r be a centred range and d a centred, shrunk and turned domain, with correlation ρ. With
|a7| ≤ s, the fit removes the share 2uρ − u² of ‖r‖², where u = min(|ρ|, t) and t = s‖d‖/‖r‖.
To remove a share g or more therefore takes

    |ρ| ≥ √g  if t ≥ √g,      |ρ| ≥ (g + t²) / 2t  otherwise.

This only rises as ‖d‖ falls. Domains come longest first, so one bound serves a run of them, and
a range is finished once the bound passes 1.

Scaled to length ONE, r and ±d are ONE·√(2 − 2|ρ|) apart. Rounding a block of side n to whole
numbers moves it by at most n/2, so the rounded p and q are at most n further apart, and

    ⟨p, q⟩ − ‖q‖²/2  =  (‖p‖² − ‖p − q‖²)/2  ≥  (‖p‖² − (ONE·√(2 − 2|ρ|) + n)²)/2.

Under any flip and sign, ⟨p, q⟩ is at most the sum of the four folded parts' absolute dot
products. That sum less ‖q‖²/2 is the pair's *score*, and it is exact in 32 bits.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from selfsim_optimized.compiler import bare, inlined
from selfsim_optimized.pifs.blocks import UNSORTED, USUAL_SIDE, Blocks, fold, part_room, part_size
from selfsim_optimized.pifs.standing import ROUNDING, Standing, bar, evaluate, is_perfect
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    aligned_zeros,
    convert,
    dot_pairs,
    greater,
    load,
    lowest_bit,
    maximum,
    splat,
    store,
    total,
    view,
)
from selfsim_spec.arrays import Floats, Ints

ONE = 32767
"""The length of a block once it is scaled for 16-bit arithmetic."""

LANES = 2 * WIDTH
"""Domains compared at once, with each of four ranges."""

_NEVER = 2**31 - 1


class Pool(NamedTuple):
    """Some blocks, in groups. The last block repeats to fill its group."""

    blocks: Blocks
    order: Ints
    packed: NDArray[np.int32]
    """Shape (group, row, block in the group). Row 0 is minus half the rounded block's squared
    length, and each later row is a pair of its entries."""


class Scratch(NamedTuple):
    r: Floats
    d: Floats
    """A folded range and a folded domain."""
    bounds: NDArray[np.int32]
    found: NDArray[np.int32]
    """The scores of four ranges against a pool of domains."""
    tops: NDArray[np.int32]
    """The best of them in each lane."""


def packed_rows(side: int) -> int:
    return 1 + 4 * ((((side + 1) // 2) ** 2 + 1) // 2)


def new_pool(blocks: Blocks, count: int, lanes: int) -> Pool:
    """Room for this many blocks."""
    groups, rows = -(-count // lanes), packed_rows(blocks.side)
    empty = aligned_zeros if lanes == LANES else np.empty  # only domains are loaded as vectors
    packed = empty(groups * rows * lanes, np.int32).reshape(groups, rows, lanes)
    return Pool(blocks, np.empty(groups * lanes, np.int64), packed)


def new_scratch(domains: Pool) -> Scratch:
    shape, sizes = (4, len(domains.blocks.weights)), (4, 4 * len(domains.order), 4 * LANES)
    return Scratch(np.zeros(shape), np.zeros(shape), *[np.empty(size, np.int32) for size in sizes])


@inlined
def _own(blocks: Blocks, block: int) -> int:
    """Block M + i, if there is one, is range i transposed. It stands for mappings 4 to 7."""
    return block if block < len(blocks.lengths) else block - len(blocks.lengths)


@bare
def pack(pool: Pool, count: int, scratch: Scratch) -> None:
    """Fold the first blocks of a pool, scale them to length `ONE` and round them."""
    blocks, (_, rows, lanes) = pool.blocks, pool.packed.shape
    for group in range(-(-count // lanes)):
        for lane in range(lanes):
            block, at = pool.order[np.uint64(group * lanes + lane)], group * rows * lanes + lane
            fold(blocks, block, scratch.d)
            length = blocks.lengths[np.uint64(_own(blocks, block))]
            scale = ONE / length if length > 0 else 0.0
            if blocks.side == USUAL_SIDE:
                _round(scratch.d, USUAL_SIDE, scale, pool.packed, at)
            else:
                _round(scratch.d, blocks.side, scale, pool.packed, at)


@inlined
def _round(parts: Floats, side: int, scale: float, packed: NDArray[np.int32], first: int) -> None:
    """Write a folded block down one column of `packed`."""
    shift, back = splat(ONE + 1.5, 4), splat(np.int32(ONE + 1), 4)
    at, lanes, squares = first, packed.shape[2], splat(np.int32(0), 4)
    for part in range(4):
        for entry in range(0, part_size(side), 4):
            values = load(parts, part * part_room(side) + entry, 4) * splat(scale, 4)
            whole = convert(values + shift, np.int32) - back
            squares += whole * whole
            two_pairs = total(view(convert(whole, np.int16), np.int64))
            for pair in range(min(2, (part_size(side) - entry + 1) >> 1)):
                at += lanes
                store(packed, at, splat(np.int32(two_pairs >> 32 * pair), 1))
    store(packed, first, splat(np.int32(-(total(squares) >> 1)), 1))


@inlined
def score_to_beat(error: float, reach: float, side: int, own: int) -> int:
    """Pairs that score no more are over this error. The rest: t or more, n, and −‖p‖²/2."""
    share = 1 - error * error - ROUNDING
    if share <= 0:
        return -_NEVER
    correlation = (
        np.sqrt(share) if reach * reach >= share else (share + reach * reach) / (2 * reach)
    )
    if correlation > 1:
        return _NEVER
    return -own - int((ONE * np.sqrt(2 - 2 * correlation) + side + 1) ** 2 / 2) - 2


@inlined
def scores(
    ranges: NDArray[np.int32], r: int, domains: NDArray[np.int32], d: int
) -> tuple[Vec, Vec, Vec, Vec]:
    """The scores of the four ranges packed at offset r against the domains packed at d."""
    zero = splat(np.int32(0), LANES)
    s0 = s1 = s2 = s3 = load(domains, d, LANES)
    for _ in range(4):
        p0 = p1 = p2 = p3 = zero
        for _ in range(ranges.shape[1] // 4):
            r, d = r + 4, d + LANES
            pairs = load(domains, d, LANES)
            p0 = dot_pairs(p0, pairs, splat(total(load(ranges, r, 1)), LANES))
            p1 = dot_pairs(p1, pairs, splat(total(load(ranges, r + 1, 1)), LANES))
            p2 = dot_pairs(p2, pairs, splat(total(load(ranges, r + 2, 1)), LANES))
            p3 = dot_pairs(p3, pairs, splat(total(load(ranges, r + 3, 1)), LANES))
        s0, s1 = s0 + absolute(p0), s1 + absolute(p1)
        s2, s3 = s2 + absolute(p2), s3 + absolute(p3)
    return s0, s1, s2, s3


@inlined
def _bound(ranges: Pool, standing: Standing, place: int, longest: float) -> int:
    """The score that a domain no longer than this must beat, for the range at `place`."""
    at = np.uint64(place)
    i = _own(ranges.blocks, ranges.order[at])
    reach = standing.max_contrast * longest / ranges.blocks.lengths[np.uint64(i)]
    own = ranges.packed[np.uint64(place >> 2), 0, np.uint64(place & 3)]
    return score_to_beat(bar(standing, i), reach, ranges.blocks.side, own)


@inlined
def _last_wanted(ranges: Pool, standing: Standing, place: int, skips: bool) -> int:
    """The last domain in raster order that matters: none comes after a perfect match."""
    i = _own(ranges.blocks, ranges.order[np.uint64(place)])
    return standing.winner[i] >> 3 if skips and is_perfect(standing, i) else _NEVER


@inlined
def _sift(
    ranges: Pool,
    place: int,
    domains: Pool,
    count: int,
    standing: Standing,
    skips: bool,
    scratch: Scratch,
) -> None:
    """Evaluate the domains whose scores could win the range at `place`.

    The best score goes first, since its error is likely to rule out the others.
    """
    block, found, row = ranges.order[place], scratch.found, (place & 3) * len(domains.order)
    i, lengths = _own(ranges.blocks, block), domains.blocks.lengths
    r, d, size = scratch.r, scratch.d, part_size(ranges.blocks.side)
    fold(ranges.blocks, block, r)
    floor = -_NEVER
    for lane in range(LANES):
        floor = max(floor, scratch.tops[np.uint64((place & 3) * LANES + lane)] - 1)
    for is_best in True, False:
        for group in range(0, count, LANES):
            waiting = greater(load(found, row + group, LANES), splat(np.int32(floor), LANES))
            while waiting:
                at, waiting = group + lowest_bit(waiting), waiting & (waiting - 1)
                domain, score = domains.order[np.uint64(at)], found[np.uint64(row + at)]
                length, found[np.uint64(row + at)] = lengths[np.uint64(domain)], -_NEVER
                if at >= count or domain > _last_wanted(ranges, standing, place, skips):
                    continue
                if score > _bound(ranges, standing, place, length):
                    fold(domains.blocks, domain, d)
                    evaluate(
                        standing,
                        i,
                        block != i,
                        domain,
                        r,
                        ranges.blocks.lengths[i],
                        d,
                        length,
                        size,
                    )
                    if not is_best:
                        floor = _bound(ranges, standing, place, length * UNSORTED)
        floor = _bound(ranges, standing, place, lengths[domains.order[0]] * UNSORTED)


@bare
def scan(
    ranges: Pool,
    filled: int,
    domains: Pool,
    count: int,
    standing: Standing,
    skips: bool,
    scratch: Scratch,
) -> None:
    """Offer each of the first `filled` ranges those of the first `count` domains that could win."""
    rows, run, bounds = ranges.packed.shape[1], len(domains.order), scratch.bounds
    longest = domains.blocks.lengths[domains.order[0]] * UNSORTED
    is_packed, earliest = False, _NEVER
    for at in range(count):
        earliest = min(earliest, domains.order[at])
    for tile in range(0, filled, 4):
        wanted = False
        for k in range(4):
            bounds[k] = _NEVER
            if earliest <= _last_wanted(ranges, standing, tile + k, skips):
                bounds[k] = _bound(ranges, standing, tile + k, longest)
                wanted |= bounds[k] != _NEVER
        if not wanted:
            continue
        if not is_packed:
            pack(domains, count, scratch)
            is_packed = True
        for k in range(4):
            store(scratch.tops, k * LANES, splat(np.int32(-_NEVER), LANES))
        for group in range(0, count, LANES):
            four = scores(ranges.packed, tile * rows, domains.packed, group * rows)
            for k in range(4):
                store(scratch.found, k * run + group, four[k])
                store(
                    scratch.tops, k * LANES, maximum(load(scratch.tops, k * LANES, LANES), four[k])
                )
        for k in range(4):
            if greater(load(scratch.tops, k * LANES, LANES), splat(bounds[k], LANES)):
                _sift(ranges, tile + k, domains, count, standing, skips, scratch)
