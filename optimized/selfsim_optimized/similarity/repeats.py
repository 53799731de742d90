"""Dropping domains that repeat an earlier one but for brightness.

They tie with it, so they cannot win (reading 20), if every range that may see the copy may also
see the first. That fails at i = j and where ranges thin their own lists, and under eq. 11 the two
must have the same statistics. It spares periodic images from judging each tie in float64.
"""

import numpy as np

from selfsim_optimized.compiler import lean, lean_inlined
from selfsim_optimized.memory import Span, doubles, give_back, ints, used
from selfsim_optimized.simd import load, store, view, where
from selfsim_optimized.similarity.blocks import DOUBLES, Domains
from selfsim_optimized.similarity.pools import Classifier


@lean_inlined
def _same_class(classifier: Classifier | None, position: int, other: int) -> bool:
    if classifier is None:
        return True
    same = classifier.thinning == 1
    for at in range(0, 3 * classifier.plane, classifier.plane):
        same &= classifier.of_domains[at + position] == classifier.of_domains[at + other]
    return same


@lean_inlined
def _equal(domains: Domains, position: int, other: int) -> bool:
    (side, step, pitch), gain = domains.grid, domains.gain[position]
    here, there = domains.boxes + position, domains.boxes + other
    if gain != domains.gain[other]:
        return False
    for top in range(side if gain else 0):  # flat ones are all alike
        for left in range(side):
            at = top * pitch + left * step
            if here[at] - here[0] != there[at] - there[0]:
                return False
    return True


@lean
def drop_repeats(
    arena: Span, domains: Domains, classifier: Classifier | None, candidates: Span, count: int
) -> int:
    """Compact the candidates. The hash table forgets on a collision, which only keeps a repeat."""
    (side, step, pitch), boxes, mark = domains.grid, domains.boxes, used(arena)
    stop, slots = candidates[count - 1] + 1, min(domains.tile_side**2 // 4, 2**14)
    digests, seen = doubles(arena, stop), ints(arena, slots)
    for at in range(0, stop, DOUBLES):
        origin, gain = load(boxes, at, DOUBLES), load(domains.gain, at, DOUBLES)
        digest = gain
        for sample in range(1, 8):
            top, left = sample * side >> 3, (3 * sample & 7) * side >> 3
            pixel = load(boxes, at + top * pitch + left * step, DOUBLES) - origin
            digest += pixel * gain * (0.37 + 0.6180339887 * sample * sample * sample)
        store(digests, at, where(gain > 0.0, digest, 0.0))
    for slot in range(slots):
        seen[slot] = candidates[0]
    kept = 1
    for number in range(1, count):
        position = candidates[number]
        slot = view(load(digests, position, 1), np.int64)[0] * 0x2545F4914F6CDD1D >> 48 & slots - 1
        other = seen[slot]
        if not (
            digests[position] == digests[other]
            and _same_class(classifier, position, other)
            and _equal(domains, position, other)
        ):
            seen[slot] = candidates[kept] = position
            kept += 1
    give_back(arena, mark)
    return kept
