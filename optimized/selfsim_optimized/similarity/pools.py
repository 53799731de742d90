"""Which domains a range may see (section 5).

The *candidates* are the domains that any range may see. A range's pool is found 64 candidates at a
time, as the bits of an integer. Eq. 11 is first tested on float32 *keys*, which are the statistics
over their bounds, and in float64 where that is too close to call.
"""

from typing import NamedTuple

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, ints, longs, singles
from selfsim_optimized.simd import (
    WIDTH,
    Vec,
    absolute,
    bits,
    count_bits,
    counting,
    largest,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    store,
)
from selfsim_optimized.similarity.blocks import Domains, Ranges, position_of
from selfsim_optimized.x86 import deposit
from selfsim_spec.images import COARSEST, FINEST
from selfsim_spec.similarity import SKEWNESS_SLACK

WORD = 64


class Classifier(NamedTuple):
    """Eq. 11 at one level."""

    of_ranges: Span
    of_domains: Span
    """Three planes each, by position."""
    plane: int
    bounds: tuple[float, float, float]
    thinning: int
    """A range keeps every so-manieth domain that it accepts (PFACMS)."""


class Classes(NamedTuple):
    """A `Classifier`, ready for some ranges and candidates."""

    of_domains: Span
    plane: int
    thinning: int
    comb: int
    """Every so-manieth bit."""
    intervals: Span
    """Each range's three statistics, and how far from each a domain's may be."""
    own_keys: Span
    """Each range's three keys, and the most that rounding can move a difference of keys."""
    keys: Span
    """For each word, the three keys of its 64 candidates."""
    hulls: Span
    """For each word, the least and the largest of each key."""
    numbers: Span
    """Of the candidate at each position."""
    words: Span
    """After `count_accepted`: each word's accepted candidates, and how many come before."""
    counted: Span
    """The row that those are for."""


class Pools(NamedTuple):
    candidates: Span
    """Ascending positions."""
    size: int
    classes: Classes | None
    overlap: int
    """The side within which a domain overlaps a range (reading 7), or 0 if it may."""
    tile_side: int


@lean
def list_candidates(domains: Domains, stride: int, every: bool, out: Span) -> int:
    """Every `stride`-th domain. Unless `every`, those that overlap all ranges are left out."""
    places, count, left = domains.places, 0, 0
    border_only = not every and domains.factor == 1 and places == domains.grid.side + 1
    for top in range(places):
        skips = border_only and 0 < top < places - 1
        while stride == 1 and not skips and left < places:
            store(out, count, counting(WIDTH) + (top * domains.tile_side + left))
            count, left = count + min(places - left, WIDTH), min(left + WIDTH, places)
        while left < places:
            out[count] = top * domains.tile_side + left
            count += not (skips and 0 < left < places - 1)
            left += stride
        left -= places
    return count


@lean_inlined
def reach_of(classifier: Classifier, axis: int, own: Vec, noise: Vec) -> Vec:
    """A difference must be below this (reading 6)."""
    bound = classifier.bounds[axis]
    if axis == 2:
        return splat(bound - SKEWNESS_SLACK, noise)
    reach = bound - minimum(maximum(noise, bound * FINEST), bound * COARSEST)
    return maximum(reach, own * FINEST) if axis == 1 else reach


@lean_inlined
def _key(value: float, bound: float) -> float:
    return float(maximum(minimum(splat(value / bound, 1), 1e30), -1e30)[0])


@lean
def classify(
    arena: Span, classifier: Classifier | None, ranges: Ranges, candidates: Span, count: int
) -> Classes | None:
    if classifier is None:
        return None
    words, plane = (count + WORD - 1) // WORD, classifier.plane
    intervals, own_keys = doubles(arena, 6 * ranges.rows), singles(arena, 4 * ranges.rows)
    keys, hulls = singles(arena, 3 * WORD * words), singles(arena, 8 * words)
    for row in range(ranges.rows):
        doubt = 0.0
        for axis in range(3):
            own = classifier.of_ranges[axis * plane + position_of(ranges, row)]
            reach = reach_of(classifier, axis, splat(own, 1), load(ranges.noise, row, 1))[0]
            intervals[6 * row + axis], intervals[6 * row + 3 + axis] = own, reach
            key = own_keys[4 * row + axis] = _key(own, classifier.bounds[axis])
            doubt += 2.0**-22 * (abs(key) + 2) + abs(1 - reach / classifier.bounds[axis])
        own_keys[4 * row + 3] = doubt
    for word in range(words):
        hulls[8 * word + 3], hulls[8 * word + 7] = 0.0, np.inf
        for axis in range(3):
            some = keys + (3 * word + axis) * WORD
            for lane in range(WORD):
                position = candidates[min(word * WORD + lane, count - 1)]
                some[lane] = _key(
                    classifier.of_domains[axis * plane + position], classifier.bounds[axis]
                )
            hulls[8 * word + axis] = -largest(0.0 - load(some, 0, WORD))
            hulls[8 * word + 4 + axis] = largest(load(some, 0, WORD))
    numbers = ints(arena, plane)
    for number in range(count):
        numbers[candidates[number]] = number
    room, counted = longs(arena, 2 * words), longs(arena, 1)
    counted[0], given = -1, (classifier.of_domains, plane, classifier.thinning)
    comb = 0
    for bit in range(0, WORD, classifier.thinning):
        comb |= 1 << bit
    return Classes(*given, comb, intervals, own_keys, keys, hulls, numbers, room, counted)


@lean_inlined
def _accepts(classes: Classes, row: int, position: int) -> bool:
    interval, accepts = classes.intervals + 6 * row, True
    for axis in range(3):
        gap = interval[axis] - classes.of_domains[axis * classes.plane + position]
        accepts &= abs(gap) < interval[3 + axis]
    return accepts


@lean_inlined
def accepted(pools: Pools, classes: Classes | None, row: int, word: int) -> int:
    """The candidates of one word that satisfy eq. 11."""
    left = pools.size - word * WORD
    present = -1 if left >= WORD else (1 << left) - 1
    if classes is None:
        return present
    if classes.counted[0] == row:
        return int(classes.words[2 * word])
    own, hull = load(classes.own_keys, 4 * row, 4), classes.hulls + 8 * word
    if bits(maximum(load(hull, 0, 4) - own, own - load(hull, 4, 4)) > 1 + own[3]):
        return 0
    gap = _gaps(own, classes.keys + 3 * WORD * word, WORD, counting(WORD))
    sure = bits(gap < 1 - own[3])
    doubtful = bits(gap <= 1 + own[3]) & ~sure & present
    while doubtful:
        lane = lowest_bit(doubtful)
        doubtful &= doubtful - 1
        if _accepts(classes, row, pools.candidates[word * WORD + lane]):
            sure |= 1 << lane
    return int(sure & present)


@lean_inlined
def keys_in_order(arena: Span, classes: Classes | None, positions: Span, count: int) -> Span:
    """For `may_accept`: three planes of the keys of these candidates."""
    if classes is None:
        return singles(arena, 0)
    keys = singles(arena, 3 * classes.plane)
    for at in range(count):
        number = classes.numbers[positions[at]]
        own = classes.keys + (3 * (number & -WORD) + (number & WORD - 1))
        for axis in range(3):
            keys[axis * classes.plane + at] = own[axis * WORD]
    return keys


@lean_inlined
def _gaps(own: Vec, keys: Span, step: int, lanes: Vec) -> Vec:
    gap = maximum(
        absolute(load(keys, 0, lanes) - own[0]), absolute(load(keys, step, lanes) - own[1])
    )
    return maximum(gap, absolute(load(keys, 2 * step, lanes) - own[2]))


@lean_inlined
def may_accept(classes: Classes | None, row: int, keys: Span) -> Vec:
    """A mask that leaves out most of a vector's domains that eq. 11 refuses, and no others."""
    if classes is None:
        return counting(WIDTH) >= 0
    own = load(classes.own_keys, 4 * row, 4)
    return _gaps(own, keys, classes.plane, counting(WIDTH)) <= 1 + own[3]


@lean_inlined
def thinning_of(classes: Classes | None) -> int:
    if classes is None:
        return 1
    return classes.thinning


@lean_inlined
def thinned(classes: Classes | None, mask: int, before: int) -> int:
    """The accepted candidates that a range keeps, if it accepted `before` earlier ones."""
    if classes is None:
        return mask
    return int(deposit(classes.comb << (-before & classes.thinning - 1), mask))


@lean_inlined
def apart(pools: Pools, own: int, positions: Vec) -> Vec:
    """A mask of the domains that do not overlap the range at `own`."""
    shift, width = lowest_bit(pools.tile_side), pools.tile_side - 1
    down, across = (positions >> shift) - (own >> shift), (positions & width) - (own & width)
    return maximum(absolute(down), absolute(across)) >= pools.overlap


@lean
def list_pool(pools: Pools, row: int, own: int, limit: int, out: Span) -> int:
    """The positions in a range's pool, up to a limit. Returns how many there were."""
    count = before = word = 0
    while word * WORD < pools.size:
        mask = accepted(pools, pools.classes, row, word)
        kept = thinned(pools.classes, mask, before)
        while kept:
            out[count] = pools.candidates[word * WORD + lowest_bit(kept)]
            count += bits(apart(pools, own, load(out, count, 1)))
            kept &= kept - 1
            if count == limit:
                return int(count)
        before, word = before + count_bits(mask), word + 1
    return int(count)


@lean
def count_accepted(pools: Pools, classes: Classes | None, row: int) -> int:
    """How many candidates a range accepts. If it thins them, `in_class` needs this first."""
    if classes is None:
        return pools.size
    before = 0
    for word in range((pools.size + WORD - 1) // WORD):
        mask = accepted(pools, classes, row, word)
        classes.words[2 * word], classes.words[2 * word + 1] = mask, before
        before += count_bits(mask)
    classes.counted[0] = row
    return before


@lean_inlined
def in_class(classes: Classes | None, row: int, position: int) -> bool:
    """Whether a range accepts this candidate and keeps it."""
    if classes is None:
        return True
    if classes.thinning == 1:
        return _accepts(classes, row, position)
    number = classes.numbers[position]
    word = classes.words + 2 * (number >> 6)
    up_to_it = word[0] << (63 - (number & 63))
    return bool((up_to_it < 0) & ((word[1] + count_bits(up_to_it) - 1) & classes.thinning - 1 == 0))


@lean_inlined
def is_classified(classes: Classes | None) -> bool:
    return classes is not None
