"""Which map the chaos game picks at each step, fixed down to the random numbers (reading 33)."""

import math
from collections.abc import Iterator
from itertools import accumulate

import numpy as np

from selfsim_spec.arrays import Floats
from selfsim_spec.ifs import SLOTS, SPLITMIX, AffineMap, Ifs


def probabilities(ifs: Ifs) -> Floats:
    """How often the chaos game picks each map: by its weight, or else by area (reading 33)."""

    def area(w: AffineMap) -> float:
        (a, b), (c, d) = w.matrix
        return max(abs(a * d - b * c), (a * a + b * b + c * c + d * d) / 4 + 0.001)

    weights = np.array([w.weight or area(w) for w in ifs.maps])
    weights /= weights.max()
    return np.asarray(weights / math.fsum(weights))


def slots(ifs: Ifs) -> list[AffineMap]:
    """A map for each 16-bit number. Every map has one slot, and the rest go by probability."""
    dealt: list[AffineMap] = []
    for i, P in enumerate(accumulate(probabilities(ifs))):
        end = i + 1 + round(P * (SLOTS - len(ifs.maps)))
        dealt += [ifs.maps[i]] * (end - len(dealt))
    return dealt


def random_slots(seed: int) -> Iterator[int]:
    """16-bit numbers: each output of SplitMix64 gives four, lowest first (reading 33)."""
    increment, first, second = SPLITMIX
    state = seed
    while True:
        state = (state + increment) % 2**64
        z = (state ^ (state >> 30)) * first % 2**64
        z = (z ^ (z >> 27)) * second % 2**64
        z ^= z >> 31
        yield from ((z >> shift) % 2**16 for shift in (0, 16, 32, 48))


def random_maps(ifs: Ifs, seed: int) -> Iterator[AffineMap]:
    """An endless sequence of the system's maps, each about as often as its probability says."""
    dealt = slots(ifs)
    return (dealt[slot] for slot in random_slots(seed))
