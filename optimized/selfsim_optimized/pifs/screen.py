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
from selfsim_optimized.pifs.blocks import UNSORTED, Blocks, fold, part_size
from selfsim_optimized.pifs.standing import ROUNDING, Standing, bar, evaluate, is_perfect
from selfsim_optimized.simd import (
    Vec,
    absolute,
    convert,
    dot_pairs,
    greater,
    load,
    lowest_bit,
    splat,
    store,
    total,
)
from selfsim_spec.arrays import Floats, Ints

ONE = 32767
"""The length of a block once it is scaled for 16-bit arithmetic."""

LANES = 32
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
    rounded: NDArray[np.int16]
    """The parts of one block, rounded."""
    pairs: NDArray[np.int32]
    """The same memory."""
    bounds: NDArray[np.int32]
    found: NDArray[np.int32]
    """The scores of four ranges against a group of domains."""


@inlined
def packed_rows(side: int) -> int:
    return 1 + 4 * ((part_size(side) + 1) // 2)


@inlined
def new_pool(blocks: Blocks, count: int, lanes: int) -> Pool:
    """Room for this many blocks, starting on a cache line."""
    groups, rows = -(-count // lanes), packed_rows(blocks.side)
    memory = np.empty(groups * rows * lanes + 16, np.int32)
    start = (-np.int64(memory.ctypes.data) & 63) >> 2
    packed = memory[start : start + groups * rows * lanes].reshape((groups, rows, lanes))
    return Pool(blocks, np.empty(groups * lanes, np.int64), packed)


@inlined
def new_scratch(blocks: Blocks) -> Scratch:
    room = len(blocks.weights)
    rounded, bounds, found = (
        np.empty(4 * room, np.int16),
        np.empty(4, np.int32),
        np.empty(4 * LANES, np.int32),
    )
    return Scratch(
        np.zeros((4, room)), np.zeros((4, room)), rounded, rounded.view(np.int32), bounds, found
    )


@inlined
def _own(blocks: Blocks, block: int) -> int:
    """Block M + i, if there is one, is range i transposed. It stands for mappings 4 to 7."""
    return block if block < len(blocks.lengths) else block - len(blocks.lengths)


@bare
def pack(pool: Pool, count: int, scratch: Scratch) -> None:
    """Fold the first blocks of a pool, scale them to length `ONE` and round them."""
    blocks, parts, packed = pool.blocks, scratch.d, pool.packed
    room, (_, rows, lanes) = len(blocks.weights), packed.shape
    shift, back = splat(ONE + 1.5, 4), splat(np.int32(ONE + 1), 4)
    for group in range(-(-count // lanes)):
        for lane in range(lanes):
            block, at = pool.order[group * lanes + lane], group * rows * lanes + lane
            fold(blocks, block, parts)
            length, squares = blocks.lengths[_own(blocks, block)], splat(np.int32(0), 4)
            scale, to = splat(ONE / length if length > 0 else 0.0, 4), at
            for part in range(4):
                for entry in range(part * room, part * room + part_size(blocks.side), 4):
                    whole = convert(load(parts, entry, 4) * scale + shift, np.int32) - back
                    store(scratch.rounded, entry, convert(whole, np.int16))
                    squares += whole * whole
                for pair in range(part * room >> 1, (part * room >> 1) + (rows >> 2)):
                    to += lanes
                    store(packed, to, load(scratch.pairs, pair, 1))
            store(packed, at, splat(np.int32(-(total(squares) >> 1)), 1))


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
    group: int,
    standing: Standing,
    skips: bool,
    scratch: Scratch,
) -> int:
    """Evaluate the group's domains that could win the range at `place`. Returns its new bound."""
    block, r, d = ranges.order[place], scratch.r, scratch.d
    i, lengths = _own(ranges.blocks, block), domains.blocks.lengths
    longest, last = (
        lengths[domains.order[group]] * UNSORTED,
        _last_wanted(ranges, standing, place, skips),
    )
    waiting = greater(splat(last + 1, LANES), load(domains.order, group, LANES))
    found, folded = load(scratch.found, (place & 3) * LANES, LANES), False
    while True:
        bound = _bound(ranges, standing, place, longest)
        waiting &= greater(found, splat(np.int32(bound), LANES))
        if waiting == 0:
            return bound
        lane = _highest(scratch.found, (place & 3) * LANES, waiting)
        domain = domains.order[group + lane]
        waiting &= ~(1 << lane)
        if not folded:
            fold(ranges.blocks, block, r)
        fold(domains.blocks, domain, d)
        folded, size, length = True, part_size(ranges.blocks.side), ranges.blocks.lengths[i]
        evaluate(standing, i, block != i, domain, r, length, d, lengths[domain], size)


@inlined
def _highest(found: NDArray[np.int32], first: int, lanes: int) -> int:
    """The lane with the best score. Its domain is likely to rule out the others."""
    best: int = lowest_bit(lanes)
    while lanes:
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        best = lane if found[np.uint64(first + lane)] > found[np.uint64(first + best)] else best
    return best


@bare
def scan(
    ranges: Pool, domains: Pool, count: int, standing: Standing, skips: bool, scratch: Scratch
) -> None:
    """Offer each range those of the pool's first `count` domains that could win."""
    rows, bounds, is_packed, earliest = ranges.packed.shape[1], scratch.bounds, False, _NEVER
    longest = domains.blocks.lengths[domains.order[0]] * UNSORTED
    for at in range(count):
        earliest = min(earliest, domains.order[at])
    for tile in range(0, len(ranges.order), 4):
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
        for group in range(0, count, LANES):
            s0, s1, s2, s3 = scores(ranges.packed, tile * rows, domains.packed, group * rows)
            hits = (
                (greater(s0, splat(bounds[0], LANES)) != 0)
                | (greater(s1, splat(bounds[1], LANES)) != 0) << 1
                | (greater(s2, splat(bounds[2], LANES)) != 0) << 2
                | (greater(s3, splat(bounds[3], LANES)) != 0) << 3
            )
            if hits == 0:
                continue
            store(scratch.found, 0, s0)
            store(scratch.found, LANES, s1)
            store(scratch.found, 2 * LANES, s2)
            store(scratch.found, 3 * LANES, s3)
            while hits:
                k = lowest_bit(hits)
                hits &= hits - 1
                bounds[k] = _sift(ranges, tile + k, domains, group, standing, skips, scratch)
